//! Joins a program that uses the `opencl3` crate: shares its context and queue, passes events both
//! ways, and uses each side's memory from the other without a copy.

use std::error::Error;
use std::mem::ManuallyDrop;
use std::ptr;

use dpctl::interop::{self, Mem, Native};
use dpctl::{Event, Queue, Selector, SharedBuffer};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

const SOURCE: &str = "
    kernel void twice(global const int *in, global int *out) {
        out[get_global_id(0)] = 2 * in[get_global_id(0)];
    }";
const LEN: usize = 1024;

fn main() -> Result<(), Box<dyn Error>> {
    // Their side: a context, a queue and a buffer that is being filled.
    let device = Device::new(Selector::default().select()?.as_native()?);
    let context = Context::from_device(&device)?;
    let their_queue = CommandQueue::create_default(&context, 0)?;
    let numbers: Vec<i32> = (0..LEN as i32).collect();
    // SAFETY: no host pointer is given.
    let mut theirs = unsafe { Buffer::create(&context, CL_MEM_READ_WRITE, LEN, ptr::null_mut())? };
    // SAFETY: `numbers` outlives the write, which the blocking read below follows.
    let written = unsafe {
        their_queue.enqueue_write_buffer(&mut theirs, CL_NON_BLOCKING, 0, &numbers, &[])?
    };
    their_queue.flush()?;

    // Our side wraps their queue, and with it their context, and adds a queue of its own.
    // SAFETY: both handles are live, and of these types.
    let (shared, written) = unsafe {
        (
            Queue::from_native(their_queue.get())?,
            Event::from_native(written.get())?,
        )
    };
    let own = Queue::builder().context(&shared.context()).build()?;
    assert_eq!(own.context().as_native()?, context.get());
    let twice = own.compile(SOURCE)?.kernel("twice")?;
    let mut ours = SharedBuffer::<i32>::zeroed(&own, LEN)?;

    // Their event and their buffer go into our launch.
    // SAFETY: both buffers have `LEN` elements, and `theirs` is not written again until it ends.
    let doubled = unsafe {
        own.after([&written])
            .launch(&twice, LEN, (Mem(theirs.get()), &mut ours))?
    };

    // Our event and our buffer go into their copy.
    let wait_list = [doubled.as_native()?];
    interop::lend(&shared, &ours, |mem| {
        // The loan owns the reference, so this wrapper must not release it.
        let lent = ManuallyDrop::new(Buffer::<i32>::new(mem));
        // SAFETY: both buffers have that many bytes, and the lent one is only read.
        unsafe {
            their_queue.enqueue_copy_buffer(
                &lent,
                &mut theirs,
                0,
                0,
                LEN * size_of::<i32>(),
                &wait_list,
            )
        }
    })??;
    // This waits for their copy, which reads the buffer.
    own.fill(&mut ours, -1)?;

    let mut result = vec![0; LEN];
    // SAFETY: the read blocks, and `result` is as long as the buffer.
    unsafe { their_queue.enqueue_read_buffer(&theirs, CL_BLOCKING, 0, &mut result, &[])? };
    assert!(
        result
            .iter()
            .zip(&numbers)
            .all(|(result, n)| *result == 2 * n)
    );
    assert_eq!(ours.read()?, [-1; LEN]);
    println!(
        "opencl3 and dpctl agree on {}: {:?} ...",
        own.device(),
        &result[..4]
    );
    Ok(())
}
