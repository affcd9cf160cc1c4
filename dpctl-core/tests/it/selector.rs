//! Selection, on a machine made to have every type of device.

use dpctl_core::{Aspect, Device, ErrorKind, Platform, Selector};
use dpctl_test_utils::{DeviceType, Mode, Setup, cl, isolated};

/// An accelerator, a CPU, two GPUs and a custom device.
fn mixed() -> Setup {
    Setup::new()
        .pocl_devices(5)
        .mode(Mode::DeviceType(0, DeviceType::Accelerator))
        .mode(Mode::DeviceType(2, DeviceType::Gpu))
        .mode(Mode::DeviceType(3, DeviceType::Gpu))
        .mode(Mode::DeviceType(4, DeviceType::Custom))
}

fn chosen(selector: &Selector) -> Option<usize> {
    let device = selector.select().ok()?;
    Device::all()
        .unwrap()
        .iter()
        .position(|listed| *listed == device)
}

#[test]
fn the_best_score_wins_and_ties_go_to_the_first() {
    isolated(mixed(), || {
        let devices = Device::all().unwrap();
        let scores: Vec<_> = devices
            .iter()
            .filter_map(|device| Selector::default().score(device))
            .collect();
        assert_eq!(scores, [1075, 1300, 1500, 1500, 1000]);
        assert_eq!(Selector::cpu().score(&devices[1]), Some(2000));
        assert_eq!(Selector::cpu().score(&devices[0]), None);
        for (selector, expected) in [
            (Selector::default(), Some(2)),
            (Selector::cpu(), Some(1)),
            (Selector::gpu(), Some(2)),
            (Selector::accelerator(), Some(0)),
            (
                Selector::aspects(&[Aspect::OnlineCompiler], &[Aspect::Gpu]),
                Some(1),
            ),
            (Selector::aspects(&[Aspect::Cpu, Aspect::Gpu], &[]), None),
            (
                Selector::from_fn(|device| device.relative_id().map(|id| id as u32)),
                Some(3),
            ),
            (Selector::from_fn(|_| None), None),
        ] {
            assert_eq!(chosen(&selector), expected, "{selector}");
        }
    });
}

#[test]
fn filters_are_stateless_unions() {
    isolated(mixed(), || {
        for (filter, expected) in [
            ("cpu,gpu", Some(2)),
            ("3,2", Some(2)),
            ("1:gpu:opencl", Some(3)),
            ("opencl::1", Some(1)),
            (":", Some(2)),
            ("gpu:2", None),
            ("cuda:gpu:0", None),
            ("cuda,accelerator", Some(0)),
            ("", None),
        ] {
            let selector = filter.parse().unwrap();
            assert_eq!(
                [chosen(&selector), chosen(&selector)],
                [expected; 2],
                "{filter}"
            );
        }
        for (index, device) in Device::all().unwrap().iter().enumerate() {
            assert_eq!(
                chosen(&device.filter_string().unwrap().parse().unwrap()),
                Some(index)
            );
        }
    });
}

#[test]
fn a_miss_says_what_was_asked_what_exists_and_what_to_install() {
    isolated(Setup::new().pocl_devices(1), || {
        let error = "cuda:gpu"
            .parse::<Selector>()
            .unwrap()
            .select()
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoDevice);
        let name = Device::all().unwrap()[0].name();
        for part in [
            "\"cuda:gpu\"",
            "the only backend",
            "opencl:cpu:0",
            name,
            "OpenCL driver",
        ] {
            assert!(error.to_string().contains(part), "{error}");
        }
    });
}

#[test]
fn the_environment_hides_devices_and_the_rest_are_renumbered() {
    isolated(mixed().selector("opencl:gpu,1;!*:2"), || {
        let devices = Device::all().unwrap();
        let raw = cl::devices();
        let natives: Vec<_> = devices
            .iter()
            .map(|device| device.native(false).unwrap())
            .collect();
        assert_eq!(natives, [raw[1], raw[3]]);
        assert_eq!(devices[1].filter_string().unwrap(), "opencl:gpu:0");
        // SAFETY: root devices are always live.
        let hidden = unsafe { Device::from_native(raw[0]) }.unwrap();
        assert_eq!((hidden.is_root(), hidden.relative_id()), (true, None));
    });
    isolated(Setup::new().selector("level_zero:*"), || {
        assert!(Platform::all().unwrap().is_empty());
        let message = Selector::default().select().unwrap_err().to_string();
        assert!(
            message.contains("ONEAPI_DEVICE_SELECTOR=level_zero:* hides"),
            "{message}"
        );
    });
    isolated(Setup::new().selector("cpu"), || {
        assert_eq!(
            Device::all().unwrap_err().kind(),
            ErrorKind::InvalidSelector
        );
    });
}

#[test]
fn each_local_rank_gets_its_own_device_until_they_run_out() {
    for (variables, index) in [
        (&[][..], 0),
        (&[("OMPI_COMM_WORLD_LOCAL_RANK", "2")], 2),
        (&[("MPI_LOCALRANKID", "1"), ("SLURM_LOCALID", "0")], 1),
        (&[("SLURM_LOCALID", "4")], 1),
    ] {
        let with = |setup: Setup, (name, value): &(&str, &str)| setup.env(name, value);
        isolated(
            variables.iter().fold(Setup::new().pocl_devices(3), with),
            || {
                let devices = Device::all().unwrap();
                let of_rank = |among: Selector| among.for_local_rank().unwrap().select();
                assert_eq!(of_rank(Selector::default()).unwrap(), devices[index]);
                assert_eq!(of_rank("cpu:1".parse().unwrap()).unwrap(), devices[1]);
                assert_eq!(
                    of_rank(Selector::gpu()).unwrap_err().kind(),
                    ErrorKind::NoDevice
                );
            },
        );
    }
}

#[test]
fn a_local_rank_that_is_no_number_is_refused() {
    isolated(Setup::new().env("SLURM_LOCALID", "-1"), || {
        let error = Selector::default().for_local_rank().unwrap_err();
        assert!(
            error.to_string().contains("SLURM_LOCALID is `-1`"),
            "{error}"
        );
    });
}
