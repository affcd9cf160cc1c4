//! What the test driver says about platforms and devices.

use std::ptr::{null, null_mut};

use dpctl_test_utils::cl::*;
use dpctl_test_utils::{DeviceType, Driver, Mode, Setup, isolated, skip, test_driver};

use crate::rig::{Rig, ok};

fn devices_of(platform: cl_platform_id, kind: cl_device_type) -> Result<Vec<cl_device_id>, cl_int> {
    // SAFETY: the tests pass listed platforms, and `handles` an array of the capacity it states.
    query::handles(|n, ids, count| unsafe { api().clGetDeviceIDs(platform, kind, n, ids, count) })
}

#[test]
fn types_are_set_by_index_and_filter_the_list() {
    let setup = Setup::new()
        .pocl_devices(4)
        .mode(Mode::DeviceType(0, DeviceType::Accelerator))
        .mode(Mode::DeviceType(2, DeviceType::Gpu))
        .mode(Mode::DeviceType(3, DeviceType::Custom));
    // SAFETY: root devices are always alive.
    isolated(setup, || unsafe {
        let kinds = [
            CL_DEVICE_TYPE_ACCELERATOR,
            CL_DEVICE_TYPE_CPU,
            CL_DEVICE_TYPE_GPU,
            CL_DEVICE_TYPE_CUSTOM,
        ];
        let (api, all) = (api(), devices());
        assert_eq!(all.len(), kinds.len());
        for (device, kind) in all.into_iter().zip(kinds) {
            assert_eq!(
                info!(value, api.clGetDeviceInfo(device, CL_DEVICE_TYPE)),
                Ok(kind)
            );
            assert_eq!(devices_of(platforms()[0], kind), Ok(vec![device]));
            let context =
                create(|e| api.clCreateContextFromType(null(), kind, None, null_mut(), e));
            assert_eq!(
                info!(list, api.clGetContextInfo(context, CL_CONTEXT_DEVICES)),
                Ok(vec![device])
            );
        }
    });
}

#[test]
fn fake_platforms_come_first() {
    isolated(
        Setup::new()
            .mode(Mode::EmptyPlatform)
            .mode(Mode::BrokenPlatform),
        || {
            let (api, all) = (api(), platforms());
            // SAFETY: the library listed the platforms.
            let name = |index: usize| unsafe {
                info!(string, api.clGetPlatformInfo(all[index], CL_PLATFORM_NAME))
            };
            assert_eq!(name(0), Err(CL_OUT_OF_HOST_MEMORY));
            assert_eq!(
                devices_of(all[0], CL_DEVICE_TYPE_ALL),
                Err(CL_OUT_OF_HOST_MEMORY)
            );
            assert_eq!(name(1).unwrap(), "Empty Platform");
            assert_eq!(
                devices_of(all[1], CL_DEVICE_TYPE_ALL),
                Err(CL_DEVICE_NOT_FOUND)
            );
            assert_eq!(
                devices_of(all[2], CL_DEVICE_TYPE_ALL).unwrap()[0],
                default_device()
            );
        },
    );
}

#[test]
fn odd_strings_are_padded_and_not_utf8() {
    // SAFETY: the handles are alive.
    isolated(Setup::new().mode(Mode::OddStrings), || unsafe {
        let (api, foreign) = (api(), Foreign::new());
        let (device, program) = (foreign.device(), foreign.program(crate::rig::SOURCE));
        for bytes in [
            info!(
                list::<u8>,
                api.clGetPlatformInfo(platforms()[0], CL_PLATFORM_NAME)
            ),
            info!(list::<u8>, api.clGetDeviceInfo(device, CL_DEVICE_VENDOR)),
            info!(
                list::<u8>,
                api.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG)
            ),
        ] {
            assert!(bytes.unwrap().ends_with(b" \xFF\0\0\0\0"));
        }
    });
}

#[test]
fn numa_domains_are_halves() {
    // SAFETY: each sub-device is released once, after its last use.
    isolated(
        Setup::new().driver(Driver::Pocl).mode(Mode::Numa),
        || unsafe {
            let (api, device) = (api(), default_device());
            let units = |device| {
                info!(
                    value::<u32>,
                    api.clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS)
                )
                .unwrap()
            };
            if units(device) < 2 {
                skip!("the device has one compute unit");
            }
            let request = [
                CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
                CL_DEVICE_AFFINITY_DOMAIN_NUMA as isize,
                0,
            ];
            let ways = info!(
                list::<isize>,
                api.clGetDeviceInfo(device, CL_DEVICE_PARTITION_PROPERTIES)
            );
            assert!(ways.unwrap().contains(&request[0]));

            let parts = query::handles(|n, ids, count| {
                api.clCreateSubDevices(device, request.as_ptr(), n, ids, count)
            })
            .unwrap();
            assert!(parts.len() >= 2);
            assert_eq!(test_driver::counters().live.sub_devices, parts.len() as i64);
            for part in parts {
                assert_eq!(units(part), units(device) / 2);
                assert_eq!(
                    info!(list, api.clGetDeviceInfo(part, CL_DEVICE_PARTITION_TYPE)),
                    Ok(request.to_vec())
                );
                ok(api.clReleaseDevice(part));
            }
            ok(api.clRetainDevice(device));
            assert_eq!(test_driver::counters().live.sub_devices, 0);
        },
    );
}

#[test]
fn opencl_1_2_has_no_svm() {
    // SAFETY: the handles are alive.
    isolated(Setup::new().mode(Mode::OpenCl12), || unsafe {
        let (api, rig) = (api(), Rig::new());
        let device = rig.0.device();
        for version in [
            info!(
                string,
                api.clGetPlatformInfo(platforms()[0], CL_PLATFORM_VERSION)
            ),
            info!(string, api.clGetDeviceInfo(device, CL_DEVICE_VERSION)),
        ] {
            assert!(version.unwrap().starts_with("OpenCL 1.2 "));
        }
        let svm = info!(
            value::<u64>,
            api.clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES)
        );
        assert_eq!(svm, Err(CL_INVALID_VALUE));
        assert!(rig.alloc::<u8>(64).is_null());
        let mut status = CL_SUCCESS;
        api.clCreateCommandQueueWithProperties(rig.0.context(), device, null(), &mut status);
        assert_eq!(status, CL_INVALID_OPERATION);
    });
}
