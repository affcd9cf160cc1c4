//! Builds one SPIR-V module twice, with different values of a specialization constant.

use dpctl::{KernelBundle, Queue, Selector};

const MODULE: &[u8] = include_bytes!("kernels/power.spv");
const EXPONENT_ID: u32 = 0;

fn main() -> dpctl::Result<()> {
    let takes_spirv = Selector::from_fn(|device| {
        let score = Selector::default().score(device);
        score.filter(|_| !device.info().spirv_versions.is_empty())
    });
    let Ok(device) = takes_spirv.select() else {
        eprintln!("No driver here takes SPIR-V. Intel's drivers and PoCL 7 do.");
        // The status that test runners take as "skipped".
        std::process::exit(77);
    };
    let queue = Queue::builder().device(&device).build()?;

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
