//! Platforms, devices, selectors, contexts and queues.

use std::collections::HashSet;

use dpctl::{Aspects, Context, Device, DeviceType, ErrorKind, Platform, Queue, Selector};
use dpctl_test_utils::{DeviceType as Pretend, Mode, Setup, isolated};

use crate::support::refused;

#[test]
fn objects_reached_two_ways_are_equal() {
    let platforms = Platform::all().unwrap();
    let devices = Vec::from_iter(platforms.iter().flat_map(Platform::devices));
    assert_eq!(devices, Device::all().unwrap());
    let queue = Queue::new().unwrap();
    let device = queue.device();
    assert_eq!(
        device
            .filter_string()
            .unwrap()
            .parse::<Selector>()
            .unwrap()
            .select()
            .unwrap(),
        device
    );
    assert_eq!(
        queue.context(),
        device.platform().default_context().unwrap()
    );

    let cached = || Queue::cached(&device).unwrap();
    let queues = [
        queue.after([]),
        queue,
        Queue::new().unwrap(),
        cached(),
        cached(),
    ];
    #[allow(clippy::mutable_key_type, reason = "a queue hashes by identity")]
    let distinct = HashSet::from(queues);
    assert_eq!(distinct.len(), 3);
}

#[test]
fn selectors_and_builders_pick_the_device_asked_for() {
    isolated(
        Setup::new()
            .pocl_devices(2)
            .mode(Mode::DeviceType(1, Pretend::Gpu)),
        || {
            let [cpu, gpu] = <[Device; 2]>::try_from(Device::all().unwrap()).unwrap();
            assert!(
                gpu.aspects().contains(Aspects::GPU | Aspects::FP64)
                    && !gpu.aspects().contains(Aspects::CPU)
            );
            let on = |selector| {
                Queue::builder()
                    .select(selector)
                    .build()
                    .map(|queue| queue.device())
            };
            assert_eq!(on("cpu,gpu".parse().unwrap()).unwrap(), gpu);
            assert_eq!(
                on(Selector::aspects(Aspects::FP64, Aspects::GPU)).unwrap(),
                cpu
            );
            let cpus =
                Selector::from_fn(|device| (device.device_type() == DeviceType::Cpu).then_some(1));
            assert_eq!(on(cpus).unwrap(), cpu);
            refused(
                on(Selector::accelerator()),
                ErrorKind::NoDevice,
                &["accelerator"],
            );
            refused(
                "GPU".parse::<Selector>(),
                ErrorKind::InvalidSelector,
                &["GPU"],
            );

            let inside =
                Queue::builder().context(&Context::new(std::slice::from_ref(&cpu)).unwrap());
            assert_eq!(inside.build().unwrap().device(), cpu);
            refused(
                inside.clone().select(Selector::gpu()).build(),
                ErrorKind::NoDevice,
                &["gpu"],
            );
            refused(
                inside.device(&gpu).build(),
                ErrorKind::ContextMismatch,
                &["not in the context"],
            );
        },
    );
}

#[test]
fn the_builder_sets_the_queues_properties() {
    let properties = |queue: Queue| (queue.is_in_order(), queue.has_profiling());
    assert_eq!(properties(Queue::new().unwrap()), (true, false));
    let other = Queue::builder().out_of_order(true).profiling(true);
    assert_eq!(properties(other.build().unwrap()), (false, true));
}
