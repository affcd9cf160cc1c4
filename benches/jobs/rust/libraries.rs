//! The few calls that the jobs need, in each library's own idiom. Every call but `upload` and
//! `download` returns before its command has run.

use std::collections::HashMap;
use std::ptr::null_mut;

use opencl3::kernel::ExecuteKernel;
use opencl3::memory::CL_MEM_READ_WRITE;
use opencl3::types::CL_BLOCKING;

use crate::Result;

const SOURCE: &str = include_str!("../kernels.cl");
/// Each kernel's name, its number of buffers, and whether a scalar follows them.
const KERNELS: [(&str, usize, bool); 8] = [
    ("relax", 2, false),
    ("poisson", 2, false),
    ("axpy", 2, true),
    ("xpay", 2, true),
    ("scale", 2, true),
    ("blur", 2, false),
    ("products", 3, false),
    ("total", 2, false),
];
pub(crate) const GROUP: usize = 256;

#[derive(Clone, Copy)]
pub(crate) enum Items {
    Line(usize),
    Square(usize),
    /// A line, in groups of [`GROUP`].
    Grouped(usize),
}

pub(crate) trait Library: Sized {
    type Buffer;

    fn open(device_name: &str) -> Result<Self>;
    fn empty(&self, len: usize) -> Result<Self::Buffer>;
    fn upload(&self, to: &mut Self::Buffer, from: &[f32]) -> Result<()>;
    fn download(&self, to: &mut [f32], from: &Self::Buffer) -> Result<()>;
    /// # Safety
    ///
    /// The arguments must fit the kernel, and be large enough for `items`.
    unsafe fn launch(
        &self,
        kernel: &str,
        items: Items,
        inputs: &[&Self::Buffer],
        output: &mut Self::Buffer,
        scalar: Option<f32>,
    ) -> Result<()>;
    fn wait(&self) -> Result<()>;
}

fn each_kernel<K>(
    make: impl Fn(&str, usize, bool) -> Result<K>,
) -> Result<HashMap<&'static str, K>> {
    let entry = |(name, buffers, has_scalar)| Ok((name, make(name, buffers, has_scalar)?));
    KERNELS.into_iter().map(entry).collect()
}

pub(crate) struct Dpctl {
    queue: dpctl::Queue,
    kernels: HashMap<&'static str, dpctl::Kernel>,
}

impl Library for Dpctl {
    type Buffer = dpctl::DeviceBuffer<f32>;

    /// The default device is the one that has been named.
    fn open(_: &str) -> Result<Self> {
        let queue = dpctl::Queue::new()?;
        let bundle = queue.compile(SOURCE)?;
        let kernels = each_kernel(|name, _, _| Ok(bundle.kernel(name)?))?;
        Ok(Self { queue, kernels })
    }

    fn empty(&self, len: usize) -> Result<Self::Buffer> {
        Ok(Self::Buffer::for_overwrite(&self.queue, len)?)
    }

    fn upload(&self, to: &mut Self::Buffer, from: &[f32]) -> Result<()> {
        Ok(self.queue.copy_from_slice(to, from)?)
    }

    fn download(&self, to: &mut [f32], from: &Self::Buffer) -> Result<()> {
        Ok(self.queue.copy_to_slice(to, from)?)
    }

    unsafe fn launch(
        &self,
        name: &str,
        items: Items,
        inputs: &[&Self::Buffer],
        output: &mut Self::Buffer,
        scalar: Option<f32>,
    ) -> Result<()> {
        let (queue, kernel) = (&self.queue, &self.kernels[name]);
        let range: dpctl::NdRange = match items {
            Items::Line(len) => len.into(),
            Items::Square(side) => dpctl::Range::xy(side, side).into(),
            Items::Grouped(len) => dpctl::Range::x(len).in_groups_of(GROUP),
        };
        // SAFETY: the caller's promise, and `scale` writes all of its output.
        unsafe {
            match (inputs, scalar) {
                (&[x], Some(a)) if name == "scale" => {
                    queue.launch(kernel, range, (x, dpctl::Overwrite(output), a))
                }
                (&[x], Some(a)) => queue.launch(kernel, range, (x, output, a)),
                (&[x], None) => queue.launch(kernel, range, (x, output)),
                _ => queue.launch(kernel, range, (inputs[0], inputs[1], output)),
            }
        }?;
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        Ok(self.queue.wait()?)
    }
}

pub(crate) struct OpenCl3 {
    queue: opencl3::command_queue::CommandQueue,
    kernels: HashMap<&'static str, opencl3::kernel::Kernel>,
    context: opencl3::context::Context,
}

impl Library for OpenCl3 {
    type Buffer = opencl3::memory::Buffer<f32>;

    fn open(device_name: &str) -> Result<Self> {
        let devices = opencl3::device::get_all_devices(opencl3::device::CL_DEVICE_TYPE_ALL)?;
        let device = (devices.into_iter().map(opencl3::device::Device::new))
            .find(|device| device.name().is_ok_and(|name| name.trim() == device_name));
        let context = opencl3::context::Context::from_device(&device.ok_or("no such device")?)?;
        let program =
            opencl3::program::Program::create_and_build_from_source(&context, SOURCE, "")?;
        Ok(Self {
            queue: opencl3::command_queue::CommandQueue::create_default(&context, 0)?,
            kernels: each_kernel(|name, _, _| {
                Ok(opencl3::kernel::Kernel::create(&program, name)?)
            })?,
            context,
        })
    }

    fn empty(&self, len: usize) -> Result<Self::Buffer> {
        // SAFETY: no host memory is passed.
        Ok(unsafe { Self::Buffer::create(&self.context, CL_MEM_READ_WRITE, len, null_mut()) }?)
    }

    fn upload(&self, to: &mut Self::Buffer, from: &[f32]) -> Result<()> {
        // SAFETY: the call blocks.
        unsafe { (self.queue).enqueue_write_buffer(to, CL_BLOCKING, 0, from, &[]) }?.wait()?;
        Ok(())
    }

    fn download(&self, to: &mut [f32], from: &Self::Buffer) -> Result<()> {
        // SAFETY: the call blocks.
        unsafe { (self.queue).enqueue_read_buffer(from, CL_BLOCKING, 0, to, &[]) }?;
        Ok(())
    }

    unsafe fn launch(
        &self,
        name: &str,
        items: Items,
        inputs: &[&Self::Buffer],
        output: &mut Self::Buffer,
        scalar: Option<f32>,
    ) -> Result<()> {
        let mut launch = ExecuteKernel::new(&self.kernels[name]);
        match items {
            Items::Line(len) => launch.set_global_work_size(len),
            Items::Square(side) => launch.set_global_work_sizes(&[side, side]),
            Items::Grouped(len) => launch.set_global_work_size(len).set_local_work_size(GROUP),
        };
        // SAFETY: the caller's promise.
        unsafe {
            for buffer in inputs.iter().copied().chain([&*output]) {
                launch.set_arg(buffer);
            }
            if let Some(scalar) = scalar {
                launch.set_arg(&scalar);
            }
            launch.enqueue_nd_range(&self.queue)?;
        }
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }
}

pub(crate) struct Ocl {
    all: ocl::ProQue,
    kernels: HashMap<&'static str, ocl::Kernel>,
}

impl Library for Ocl {
    type Buffer = ocl::Buffer<f32>;

    fn open(device_name: &str) -> Result<Self> {
        let devices = ocl::Platform::list().into_iter().flat_map(|platform| {
            let devices = ocl::Device::list_all(platform).into_iter().flatten();
            devices.map(move |device| (platform, device))
        });
        let (platform, device) = { devices }
            .find(|(_, device)| device.name().is_ok_and(|name| name.trim() == device_name))
            .ok_or("no such device")?;
        let all = (ocl::ProQue::builder().platform(platform).device(device))
            .src(SOURCE)
            .build()?;
        let kernels = each_kernel(|name, buffers, has_scalar| {
            let mut kernel = all.kernel_builder(name);
            for _ in 0..buffers {
                kernel.arg(None::<&Self::Buffer>);
            }
            if has_scalar {
                kernel.arg(0f32);
            }
            Ok(kernel.build()?)
        })?;
        Ok(Self { all, kernels })
    }

    fn empty(&self, len: usize) -> Result<Self::Buffer> {
        let builder = Self::Buffer::builder().queue(self.all.queue().clone());
        Ok(builder.len(len).build()?)
    }

    fn upload(&self, to: &mut Self::Buffer, from: &[f32]) -> Result<()> {
        to.write(from).enq()?;
        self.wait()
    }

    fn download(&self, to: &mut [f32], from: &Self::Buffer) -> Result<()> {
        Ok(from.read(to).enq()?)
    }

    unsafe fn launch(
        &self,
        name: &str,
        items: Items,
        inputs: &[&Self::Buffer],
        output: &mut Self::Buffer,
        scalar: Option<f32>,
    ) -> Result<()> {
        let kernel = &self.kernels[name];
        for (index, buffer) in inputs.iter().copied().chain([&*output]).enumerate() {
            kernel.set_arg(index, buffer)?;
        }
        if let Some(scalar) = scalar {
            kernel.set_arg(inputs.len() + 1, scalar)?;
        }
        let launch = match items {
            Items::Line(len) => kernel.cmd().global_work_size(len),
            Items::Square(side) => kernel.cmd().global_work_size([side, side]),
            Items::Grouped(len) => kernel.cmd().global_work_size(len).local_work_size(GROUP),
        };
        // SAFETY: the caller's promise.
        Ok(unsafe { launch.enq() }?)
    }

    fn wait(&self) -> Result<()> {
        Ok(self.all.queue().finish()?)
    }
}
