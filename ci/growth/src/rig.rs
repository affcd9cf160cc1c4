//! A context of its own for each run, and short names for what the scenarios do in it.

use std::sync::{Arc, mpsc};

use dpctl_core::*;

pub(crate) type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub(crate) struct Rig {
    pub(crate) device: Device,
    pub(crate) context: Context,
    /// In order.
    pub(crate) queue: Queue,
    add: Kernel,
}

impl Rig {
    pub(crate) fn new() -> Result<Self> {
        let device = Selector::default().select()?;
        let context = Context::new(std::slice::from_ref(&device), Some(Arc::new(|_| {})))?;
        let source = "kernel void add(global uint *x) { atomic_inc(x); }";
        Ok(Self {
            add: KernelBundle::from_source(&context, &device, source, "")?.kernel("add")?,
            queue: Queue::new(&context, &device, options(true))?,
            device,
            context,
        })
    }

    pub(crate) fn queue(&self, in_order: bool) -> Result<Queue> {
        Ok(Queue::new(&self.context, &self.device, options(in_order))?)
    }

    pub(crate) fn other_context(&self) -> Result<Queue> {
        let context = Context::new(self.context.devices(), None)?;
        Ok(Queue::new(&context, &self.device, options(true))?)
    }

    pub(crate) fn shared(&self, bytes: usize) -> Result<Allocation> {
        Ok((self.queue).allocate(AllocationRequest::new(UsmKind::Shared, bytes))?)
    }

    pub(crate) fn launch(&self, queue: &Queue, x: &Allocation, after: &[&Event]) -> Result<Event> {
        let range = NdRange {
            global: Extents::new(&[1], AxisOrder::FastestFirst)?,
            local: None,
            offset: None,
        };
        // SAFETY: the kernel touches one word, atomically, and a free waits for it.
        Ok(unsafe { queue.launch(&self.add, &range, &[Arg::Pointer(x.as_ptr())], after) }?)
    }

    /// Does a little of everything `count` times, with nothing that a scenario has made.
    pub(crate) fn ordinary_work(&self, count: usize) -> Result<()> {
        for _ in 0..count {
            let (queue, x, mut word) = (self.queue(true)?, self.shared(4)?, [0u8; 4]);
            self.launch(&queue, &x, &[])?.wait()?;
            // SAFETY: the copy is waited for.
            unsafe { queue.copy(word.as_mut_ptr().cast(), x.as_ptr(), 4, &[]) }?.wait()?;
            queue.host_task(&[], |_| Ok(()))?;
            queue.wait()?;
            self.context.pool_stats()?;
        }
        Ok(())
    }
}

fn options(in_order: bool) -> QueueOptions {
    QueueOptions {
        in_order,
        ..QueueOptions::default()
    }
}

pub(crate) fn many<T>(count: usize, make: impl FnMut(usize) -> Result<T>) -> Result<Vec<T>> {
    (0..count).map(make).collect()
}

/// Submits a host task that ends when the sender is dropped.
pub(crate) fn block(queue: &Queue) -> Result<(Event, mpsc::Sender<()>)> {
    let (sender, receiver) = mpsc::channel();
    let task = move |_| {
        _ = receiver.recv();
        Ok(())
    };
    Ok((queue.host_task(&[], task)?, sender))
}
