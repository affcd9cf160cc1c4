//! Builds one SPIR-V module twice, with different values of a specialization constant.

use dpctl::{KernelBundle, Queue};

const MODULE: &[u8] = include_bytes!("kernels/power.spv");
const EXPONENT_ID: u32 = 0;

fn main() -> dpctl::Result<()> {
    let queue = Queue::new()?;
    let device = queue.device();

    for (exponent, expected) in [(3i32, [1.0, 8.0, 27.0]), (5, [1.0, 32.0, 243.0])] {
        let bundle = KernelBundle::from_spirv(MODULE)
            .specialize(EXPONENT_ID, exponent)
            .build(&queue)?;
        let mut data = queue.upload(&[1.0f32, 2.0, 3.0])?;
        // SAFETY: each work-item touches its own element of `data`.
        unsafe { queue.launch(&bundle.kernel("power")?, data.len(), (&mut data,))? };
        let powers = queue.download(&data)?;
        assert_eq!(powers, expected);
        println!("to the power of {exponent} on {device}: {powers:?}");
    }
    Ok(())
}
