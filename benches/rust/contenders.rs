//! One kernel and one small buffer, as each library's users would write them. Every command takes
//! an event, and every launch sets all its arguments.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use dpctl::interop::Native;
use dpctl_test_opencl::{CL_FALSE, CL_MEM_READ_WRITE, CL_TRUE, Library};
use opencl3::kernel::ExecuteKernel;

use crate::Result;

pub(crate) const WORDS: usize = 16;
const SOURCE: &str = "kernel void add(global uint *x, uint k) { x[get_global_id(0)] += k; }";

pub(crate) trait Contender {
    /// Adds `k` to the first word, with one work-item.
    fn add(&mut self, k: u32, wait: bool) -> Result<()>;
    /// Overwrites the buffer, and waits.
    fn write(&mut self, words: &[u32; WORDS]) -> Result<()>;
    fn read(&mut self) -> Result<[u32; WORDS]>;
}

/// Raw OpenCL comes first.
pub(crate) fn all(queue: &dpctl::Queue) -> Result<Vec<(&'static str, Box<dyn Contender>)>> {
    let device = queue.device().as_native()?;
    Ok(vec![
        ("raw OpenCL", Box::new(Raw::new(device)?)),
        ("dpctl-rs", ours(queue)?),
        #[cfg(feature = "typed")]
        ("typed", typed(queue)?),
        ("opencl3", Box::new(OpenCl3::new(device)?)),
        ("ocl", Box::new(Ocl::new(queue.device())?)),
    ])
}

pub(crate) fn ours(queue: &dpctl::Queue) -> Result<Box<dyn Contender>> {
    let kernel = queue.compile(SOURCE)?.kernel("add")?;
    // SAFETY: the kernel touches the first word.
    Dpctl::boxed(queue, move |queue, buffer, k| unsafe {
        queue.launch(&kernel, 1, (buffer, k))
    })
}

#[cfg(feature = "typed")]
fn typed(queue: &dpctl::Queue) -> Result<Box<dyn Contender>> {
    let kernel = queue.compile(SOURCE)?.typed::<(&mut [u32], u32)>("add")?;
    // SAFETY: the kernel touches the first word.
    Dpctl::boxed(queue, move |queue, buffer, k| unsafe {
        kernel.launch(queue, 1, (buffer, k))
    })
}

struct Dpctl<L> {
    queue: dpctl::Queue,
    launch: L,
    buffer: dpctl::DeviceBuffer<u32>,
}

impl<L> Dpctl<L>
where
    L: Fn(&dpctl::Queue, &mut dpctl::DeviceBuffer<u32>, u32) -> dpctl::Result<dpctl::Event>
        + 'static,
{
    fn boxed(queue: &dpctl::Queue, launch: L) -> Result<Box<dyn Contender>> {
        Ok(Box::new(Self {
            queue: queue.clone(),
            launch,
            buffer: queue.upload(&[0; WORDS])?,
        }))
    }
}

impl<L> Contender for Dpctl<L>
where
    L: Fn(&dpctl::Queue, &mut dpctl::DeviceBuffer<u32>, u32) -> dpctl::Result<dpctl::Event>,
{
    fn add(&mut self, k: u32, wait: bool) -> Result<()> {
        let event = (self.launch)(&self.queue, &mut self.buffer, k)?;
        Ok(if wait { event.wait() } else { Ok(()) }?)
    }

    fn write(&mut self, words: &[u32; WORDS]) -> Result<()> {
        Ok(self.queue.copy_from_slice(&mut self.buffer, words)?)
    }

    fn read(&mut self) -> Result<[u32; WORDS]> {
        Ok(self.queue.download(&self.buffer)?[..].try_into()?)
    }
}

struct OpenCl3 {
    queue: opencl3::command_queue::CommandQueue,
    kernel: opencl3::kernel::Kernel,
    buffer: opencl3::memory::Buffer<u32>,
    context: opencl3::context::Context,
}

impl OpenCl3 {
    fn new(device: *mut c_void) -> Result<Self> {
        let context = opencl3::context::Context::from_device(&device.into())?;
        let program =
            opencl3::program::Program::create_and_build_from_source(&context, SOURCE, "")?;
        Ok(Self {
            queue: opencl3::command_queue::CommandQueue::create_default(&context, 0)?,
            kernel: opencl3::kernel::Kernel::create(&program, "add")?,
            // SAFETY: no host memory is passed.
            buffer: unsafe {
                opencl3::memory::Buffer::create(&context, CL_MEM_READ_WRITE, WORDS, null_mut())
            }?,
            context,
        })
    }
}

impl Contender for OpenCl3 {
    fn add(&mut self, k: u32, wait: bool) -> Result<()> {
        // SAFETY: the arguments fit the kernel, which touches the first word.
        let event = unsafe {
            ExecuteKernel::new(&self.kernel)
                .set_arg(&self.buffer)
                .set_arg(&k)
                .set_global_work_size(1)
                .enqueue_nd_range(&self.queue)
        }?;
        Ok(if wait { event.wait() } else { Ok(()) }?)
    }

    fn write(&mut self, words: &[u32; WORDS]) -> Result<()> {
        // SAFETY: the call blocks.
        unsafe {
            self.queue
                .enqueue_write_buffer(&mut self.buffer, CL_TRUE, 0, words, &[])
        }?;
        Ok(())
    }

    fn read(&mut self) -> Result<[u32; WORDS]> {
        let mut words = [0; WORDS];
        // SAFETY: the call blocks.
        unsafe {
            self.queue
                .enqueue_read_buffer(&self.buffer, CL_TRUE, 0, &mut words, &[])
        }?;
        Ok(words)
    }
}

/// Calls the driver directly, on SVM. Only its set-up comes from `opencl3`.
struct Raw {
    api: Library,
    objects: OpenCl3,
    memory: *mut c_void,
}

impl Raw {
    fn new(device: *mut c_void) -> Result<Self> {
        // SAFETY: this is the system's OpenCL loader.
        let api = unsafe { Library::open(Library::LOADER.as_ref()) }?;
        let objects = OpenCl3::new(device)?;
        // SAFETY: the context is live.
        let memory =
            unsafe { api.clSVMAlloc(objects.context.get(), CL_MEM_READ_WRITE, 4 * WORDS, 0) };
        if memory.is_null() {
            return Err("the device has no SVM".into());
        }
        Ok(Self {
            api,
            objects,
            memory,
        })
    }

    /// # Safety
    ///
    /// `event` must be a reference of the caller's, if `status` is 0.
    unsafe fn conclude(&self, mut status: i32, event: *mut c_void, wait: bool) -> Result<()> {
        if status == 0 {
            // SAFETY: the caller's promise.
            unsafe {
                status = if wait {
                    self.api.clWaitForEvents(1, &event)
                } else {
                    0
                };
                self.api.clReleaseEvent(event);
            }
        }
        if status == 0 {
            Ok(())
        } else {
            Err(format!("OpenCL error {status}").into())
        }
    }

    /// # Safety
    ///
    /// Each side must be valid for all the words.
    unsafe fn copy(&self, to: *mut c_void, from: *const c_void) -> Result<()> {
        let (queue, mut event) = (self.objects.queue.get(), null_mut());
        // SAFETY: the caller's promise, and we wait for the copy.
        unsafe {
            let status = self.api.clEnqueueSVMMemcpy(
                queue,
                CL_FALSE,
                to,
                from,
                4 * WORDS,
                0,
                null(),
                &mut event,
            );
            self.conclude(status, event, true)
        }
    }
}

impl Contender for Raw {
    fn add(&mut self, k: u32, wait: bool) -> Result<()> {
        let (queue, kernel, mut event) = (
            self.objects.queue.get(),
            self.objects.kernel.get(),
            null_mut(),
        );
        // SAFETY: the arguments fit the kernel, which touches the first word.
        unsafe {
            let status = self.api.clSetKernelArgSVMPointer(kernel, 0, self.memory)
                | self.api.clSetKernelArg(kernel, 1, 4, (&raw const k).cast())
                | self.api.clEnqueueNDRangeKernel(
                    queue,
                    kernel,
                    1,
                    null(),
                    &1,
                    null(),
                    0,
                    null(),
                    &mut event,
                );
            self.conclude(status, event, wait)
        }
    }

    fn write(&mut self, words: &[u32; WORDS]) -> Result<()> {
        // SAFETY: both sides hold all the words.
        unsafe { self.copy(self.memory, words.as_ptr().cast()) }
    }

    fn read(&mut self) -> Result<[u32; WORDS]> {
        let mut words = [0; WORDS];
        // SAFETY: both sides hold all the words.
        unsafe { self.copy(words.as_mut_ptr().cast(), self.memory) }.map(|()| words)
    }
}

struct Ocl {
    kernel: ocl::Kernel,
    buffer: ocl::Buffer<u32>,
}

impl Ocl {
    fn new(device: dpctl::Device) -> Result<Self> {
        // SAFETY: a root device and its platform are always live.
        let (platform, device) = unsafe {
            let platform = ocl::core::PlatformId::from_raw(device.platform().as_native()?);
            (
                ocl::Platform::new(platform),
                ocl::Device::from(ocl::core::DeviceId::from_raw(device.as_native()?)),
            )
        };
        let all = ocl::ProQue::builder()
            .platform(platform)
            .device(device)
            .src(SOURCE)
            .dims(WORDS)
            .build()?;
        let buffer = all.create_buffer()?;
        let kernel = all
            .kernel_builder("add")
            .global_work_size(1)
            .arg(&buffer)
            .arg(0u32)
            .build()?;
        Ok(Self { kernel, buffer })
    }
}

impl Contender for Ocl {
    fn add(&mut self, k: u32, wait: bool) -> Result<()> {
        let mut event = ocl::Event::empty();
        self.kernel.set_arg(0, &self.buffer)?;
        self.kernel.set_arg(1, k)?;
        // SAFETY: the kernel touches the first word.
        unsafe { self.kernel.cmd().enew(&mut event).enq() }?;
        Ok(if wait { event.wait_for() } else { Ok(()) }?)
    }

    fn write(&mut self, words: &[u32; WORDS]) -> Result<()> {
        Ok(self.buffer.write(&words[..]).enq()?)
    }

    fn read(&mut self) -> Result<[u32; WORDS]> {
        let mut words = [0; WORDS];
        self.buffer.read(&mut words[..]).enq()?;
        Ok(words)
    }
}
