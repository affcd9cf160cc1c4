//! Each job on a device, and its right result.

use std::mem::swap;
use std::time::{Duration, Instant};

use crate::Result;
use crate::libraries::Items::{Grouped, Line, Square};
use crate::libraries::{GROUP, Library};

/// These steps come first, and are not timed.
const WARM_UP: u32 = 2;
/// How many different frames a stream's input holds.
pub(crate) const FRAMES: usize = 4;

#[derive(Clone, Copy)]
pub(crate) enum Job {
    Jacobi,
    ConjugateGradient,
    Frames,
    Temporaries,
    Upload,
    Download,
}

/// The time of each step, after a warm-up.
fn time(
    library: &impl Library,
    steps: u32,
    mut step: impl FnMut(usize) -> Result<()>,
) -> Result<Duration> {
    let mut run = |range: std::ops::Range<u32>| {
        let start = Instant::now();
        { range }.try_for_each(|index| step(index as usize))?;
        library.wait().map(|()| start.elapsed())
    };
    run(0..WARM_UP)?;
    Ok(run(WARM_UP..WARM_UP + steps)? / steps)
}

fn to_device<L: Library>(library: &L, values: &[f32]) -> Result<L::Buffer> {
    let mut buffer = library.empty(values.len())?;
    library.upload(&mut buffer, values).map(|()| buffer)
}

impl Job {
    /// Gives the time of each step, and the result.
    pub(crate) fn run<L: Library>(
        self,
        lib: &L,
        steps: u32,
        input: &[f32],
    ) -> Result<(Duration, Vec<f32>)> {
        let len = match self {
            Self::Frames => input.len() / FRAMES,
            _ => input.len(),
        };
        let (mut x, mut result) = (to_device(lib, &input[..len])?, vec![0.0; len]);
        let each = match self {
            Self::Jacobi => {
                let mut next = to_device(lib, input)?;
                time(lib, steps, |_| {
                    // SAFETY: both buffers hold the whole grid.
                    unsafe { lib.launch("relax", Square(len.isqrt()), &[&x], &mut next, None) }?;
                    swap(&mut x, &mut next);
                    lib.wait()
                })?
            }
            Self::ConjugateGradient => conjugate_gradient(lib, steps, input, &mut x)?,
            Self::Frames => {
                let mut frame = lib.empty(len)?;
                time(lib, steps, |step| {
                    lib.upload(&mut frame, &input[step % FRAMES * len..][..len])?;
                    // SAFETY: both buffers hold a frame.
                    unsafe { lib.launch("blur", Line(len), &[&frame], &mut x, None) }?;
                    lib.download(&mut result, &x)
                })?
            }
            Self::Temporaries => time(lib, steps, |_| {
                let mut temporary = lib.empty(len)?;
                // SAFETY: both buffers have an element for each work-item.
                unsafe {
                    lib.launch("scale", Line(len), &[&x], &mut temporary, Some(0.5))?;
                    lib.launch("axpy", Line(len), &[&temporary], &mut x, Some(0.01))
                }
            })?,
            Self::Upload => {
                lib.upload(&mut x, &result)?;
                time(lib, steps, |_| lib.upload(&mut x, input))?
            }
            Self::Download => time(lib, steps, |_| lib.download(&mut result, &x))?,
        };
        if !matches!(self, Self::Frames | Self::Download) {
            lib.download(&mut result, &x)?;
        }
        Ok((each, result))
    }

    pub(crate) fn right_result(self, steps: u32, input: &[f32]) -> Vec<f32> {
        let (steps, side) = ((WARM_UP + steps) as usize, input.len().isqrt());
        match self {
            Self::Jacobi => (0..steps).fold(input.to_vec(), |old, _| {
                let mut next = old.clone();
                for i in (1..side - 1).flat_map(|y| y * side + 1..(y + 1) * side - 1) {
                    next[i] = (old[i - side] + old[i + side] + old[i - 1] + old[i + 1]) / 4.0;
                }
                next
            }),
            Self::ConjugateGradient => conjugate_gradient_on_host(steps, input),
            Self::Frames => {
                let len = input.len() / FRAMES;
                let x = &input[(steps - 1) % FRAMES * len..][..len];
                let blur = |i: usize| x[i.max(1) - 1] + 2.0 * x[i] + x[(i + 1).min(len - 1)];
                (0..len).map(|i| blur(i) / 4.0).collect()
            }
            Self::Temporaries => (input.iter().map(|x| x * 1.005f32.powi(steps as i32))).collect(),
            Self::Upload | Self::Download => input.to_vec(),
        }
    }
}

/// `b` has `GROUP` squared elements, and so has `x`.
fn conjugate_gradient<L: Library>(
    lib: &L,
    steps: u32,
    b: &[f32],
    x: &mut L::Buffer,
) -> Result<Duration> {
    let len = b.len();
    assert_eq!(len, GROUP * GROUP);
    lib.upload(x, &vec![0.0; len])?;
    let (mut r, mut p, mut q) = (to_device(lib, b)?, to_device(lib, b)?, lib.empty(len)?);
    let (mut parts, mut sum) = (lib.empty(GROUP)?, lib.empty(1)?);
    let mut dot = |u: &L::Buffer, v: &L::Buffer| {
        // SAFETY: there is a part for each group, and one group for the parts.
        unsafe {
            lib.launch("products", Grouped(len), &[u, v], &mut parts, None)?;
            lib.launch("total", Grouped(GROUP), &[&parts], &mut sum, None)?;
        }
        let mut value = [0.0];
        lib.download(&mut value, &sum).map(|()| value[0])
    };
    let mut rr = dot(&r, &r)?;
    // SAFETY: every vector has an element for each work-item.
    time(lib, steps, |_| unsafe {
        lib.launch("poisson", Square(GROUP), &[&p], &mut q, None)?;
        let alpha = rr / dot(&p, &q)?;
        lib.launch("axpy", Line(len), &[&p], x, Some(alpha))?;
        lib.launch("axpy", Line(len), &[&q], &mut r, Some(-alpha))?;
        let previous = std::mem::replace(&mut rr, dot(&r, &r)?);
        lib.launch("xpay", Line(len), &[&r], &mut p, Some(rr / previous))
    })
}

fn conjugate_gradient_on_host(steps: usize, b: &[f32]) -> Vec<f32> {
    let dot = |u: &[f64], v: &[f64]| u.iter().zip(v).map(|(u, v)| u * v).sum::<f64>();
    let plus =
        |u: &[f64], a: f64, v: &[f64]| Vec::from_iter(u.iter().zip(v).map(|(u, v)| u + a * v));
    let mut r = Vec::from_iter(b.iter().copied().map(f64::from));
    let (mut x, mut p) = (vec![0.0; b.len()], r.clone());
    for _ in 0..steps {
        let at = |y: usize, x: usize| {
            if y.max(x) < GROUP {
                p[y * GROUP + x]
            } else {
                0.0
            }
        };
        let q = Vec::from_iter((0..b.len()).map(|i| {
            let (y, x) = (i / GROUP, i % GROUP);
            let before = at(y.wrapping_sub(1), x) + at(y, x.wrapping_sub(1));
            4.0 * p[i] - before - at(y + 1, x) - at(y, x + 1)
        }));
        let rr = dot(&r, &r);
        let alpha = rr / dot(&p, &q);
        (x, r) = (plus(&x, alpha, &p), plus(&r, -alpha, &q));
        p = plus(&r, dot(&r, &r) / rr, &p);
    }
    x.into_iter().map(|x| x as f32).collect()
}
