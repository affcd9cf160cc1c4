//! Draws the Mandelbrot set into a new PNG file: `mandelbrot.png`, or the first argument.

use std::env;
use std::error::Error;
use std::fs::File;

use dpctl::{Queue, Range, SharedBuffer, Value};

const SOURCE: &str = "
    typedef struct { float left, top, step; uint limit; } Frame;

    kernel void mandelbrot(Frame frame, global uchar4 *pixels) {
        size_t x = get_global_id(0), y = get_global_id(1);
        float2 c = (float2)(frame.left + x * frame.step, frame.top - y * frame.step), z = 0;
        uint n = 0;
        for (; n < frame.limit && dot(z, z) < 256; n++) {
            z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
        }
        float smooth = sqrt(max(0.0f, n + 1 - log2(log2(dot(z, z)))));
        float3 colour = 127.5f + 127.5f * cos(3 + 0.9f * smooth + (float3)(0, 0.6f, 1));
        uchar3 rgb = n == frame.limit ? (uchar3)0 : convert_uchar3_sat(colour);
        pixels[y * get_global_size(0) + x] = (uchar4)(rgb, 255);
    }";

#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
struct Frame {
    left: f32,
    top: f32,
    step: f32,
    limit: u32,
}

fn main() -> Result<(), Box<dyn Error>> {
    let queue = Queue::new()?;
    // Oclgrind interprets kernels, so it gets a small problem.
    let is_slow = queue.device().platform().name() == "Oclgrind";
    let (width, height) = if is_slow { (120, 90) } else { (1200, 900) };
    let mandelbrot = queue.compile(SOURCE)?.kernel("mandelbrot")?;
    let mut pixels = SharedBuffer::<[u8; 4]>::zeroed(&queue, width * height)?;
    let frame = Frame {
        left: -2.2,
        top: 1.2,
        step: 3.2 / width as f32,
        limit: 300,
    };

    // SAFETY: `Frame` has the kernel's layout, and each work-item writes its own pixel.
    unsafe {
        queue.launch(
            &mandelbrot,
            Range::xy(width, height),
            (Value(frame), &mut pixels),
        )?
    };
    let pixels = pixels.read()?;

    // The set's area is about 1.51.
    let inside = pixels
        .iter()
        .filter(|pixel| **pixel == [0, 0, 0, 255])
        .count();
    let area = inside as f32 * frame.step * frame.step;
    assert!((1.48..1.56).contains(&area), "the area came out as {area}");

    let path = env::args()
        .nth(1)
        .unwrap_or_else(|| "mandelbrot.png".to_owned());
    let file = File::create_new(&path).map_err(|error| format!("cannot create {path}: {error}"))?;
    let mut encoder = png::Encoder::new(file, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;
    println!(
        "{} drew {path}; the set's area is {area:.3}",
        queue.device()
    );
    Ok(())
}
