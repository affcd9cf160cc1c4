//! The device manager. Its state is the process's, so each test has a process of its own.

use std::thread;

use dpctl_core::manager::*;
use dpctl_core::*;
use dpctl_test_utils::{Setup, isolated};

use crate::interop::Partner;
use crate::rig::*;

#[test]
fn the_current_queue_is_the_stacks_top_or_the_active_pairs_or_the_global_one() {
    isolated(Setup::new(), || {
        let (device, rig) = (default_device(), Rig::new());
        let initial = current_queue().unwrap();
        assert!(initial.is_in_order() && *initial.device() == device);
        assert_eq!(
            *initial.context(),
            Context::default_for(device.platform()).unwrap()
        );

        let (global, pushed) = (rig.queue(false), rig.queue(true));
        set_global_queue(&global).unwrap();
        assert_eq!(current_queue().unwrap(), global);
        add_device_context(&device, &rig.context, Some(&rig.queue)).unwrap();
        set_device_context(&device, &rig.context).unwrap();
        push_queue(&pushed).unwrap();
        assert_eq!(
            (current_queue().unwrap(), stack_size()),
            (pushed.clone(), 1)
        );
        let elsewhere = thread::spawn(|| (current_queue().unwrap(), stack_size()));
        assert_eq!(elsewhere.join().unwrap(), (global, 0));
        assert_eq!(pop_queue().unwrap(), pushed);
        assert_eq!(current_queue().unwrap(), rig.queue);
        assert_refused(pop_queue(), ErrorKind::InvalidArgument, &["empty"]);
        set_device(&device).unwrap();
        assert_eq!(current_queue().unwrap(), initial);
    });
}

#[test]
fn mistakes_are_refused_and_change_nothing() {
    isolated(Setup::new().pocl_devices(2), || {
        let [first, second] = Device::all().unwrap() else {
            panic!("two devices")
        };
        let (both, only_first) = (
            Context::new(Device::all().unwrap(), None).unwrap(),
            Rig::new(),
        );
        let on_second = Queue::new(&both, second, options(true)).unwrap();
        let initial = current_queue().unwrap();
        use ErrorKind::{ContextMismatch, InvalidArgument};
        assert_refused(
            add_device_context(first, &both, Some(&only_first.queue)),
            ContextMismatch,
            &["another context"],
        );
        assert_refused(
            add_device_context(first, &both, Some(&on_second)),
            ContextMismatch,
            &["another device"],
        );
        assert_refused(
            add_device_context(second, &only_first.context, None),
            ContextMismatch,
            &["not in the context"],
        );
        assert_refused(
            set_device_context(first, &both),
            InvalidArgument,
            &["not been added"],
        );
        assert_refused(
            delete_device_context(first, &both),
            InvalidArgument,
            &["not been added"],
        );
        assert_refused(
            delete_device_context(second, initial.context()),
            InvalidArgument,
            &["default pair"],
        );
        assert_refused(
            set_device(&first.partition_equally(1).unwrap()[0]),
            InvalidArgument,
            &["no pair"],
        );
        assert_eq!(current_queue().unwrap(), initial);

        add_device_context(second, &both, None).unwrap();
        add_device_context(second, &both, None).unwrap();
        assert_refused(
            add_device_context(second, &both, Some(&on_second)),
            InvalidArgument,
            &["another queue"],
        );
        set_device_context(second, &both).unwrap();
        assert!(current_queue().unwrap().is_in_order());
        thread::scope(|scope| {
            scope.spawn(|| {
                assert_refused(
                    delete_device_context(second, &both),
                    InvalidArgument,
                    &["active"],
                )
            });
        });
        set_device(second).unwrap();
        assert_eq!(current_queue().unwrap().context(), initial.context());
        delete_device_context(second, &both).unwrap();
    });
}

#[test]
fn nothing_of_a_deleted_pair_is_held() {
    isolated(Setup::new().test_driver(), || {
        let device = default_device();
        set_device(&device).unwrap();
        let before = held();
        let Partner { foreign, rig } = Partner::new();
        drop(rig);
        // SAFETY: `foreign` keeps its handles alive.
        unsafe { add_native(foreign.device(), foreign.context(), foreign.queue()) }.unwrap();
        // SAFETY: as above.
        let context = unsafe { Context::from_native(foreign.context()) }.unwrap();
        drop(foreign);
        set_device_context(&device, &context).unwrap();
        {
            let (queue, rig) = (current_queue().unwrap(), Rig::in_context(context.clone()));
            rig.add(&queue, &rig.words(UsmKind::Shared, 8, 1), 1, &[])
                .wait()
                .unwrap();
        }
        assert!(
            held().0.programs > 0 && held().1 > 0,
            "the context caches while it lives"
        );
        set_device(&device).unwrap();
        delete_device_context(&device, &context).unwrap();
        drop(context);
        eventually(before, held);
    });
}
