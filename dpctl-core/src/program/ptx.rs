//! NVIDIA's binaries, which are assembly text.

/// Whether `binary` is PTX text that declares nothing in global memory but kernels' parameters.
pub(super) fn lacks_variables(binary: &[u8]) -> bool {
    let text = String::from_utf8_lossy(binary);
    let declares_variable = |line: &str| {
        let mut words = line.split_whitespace().take_while(|&word| word != ".param");
        words.any(|word| word == ".global")
    };
    text.contains("\n.target ") && !text.lines().any(declares_variable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_found_in_ptx_and_assumed_in_anything_else() {
        let plain = ".version 9.0\n.target sm_90\n.const .align 4 .b8 T[8] = {1};\n.entry k(\n\
                     \t.param .u64 .ptr .global .align 4 p\n)\n{\n\tst.global.u32 [%rd1], %r1;\n}\n";
        assert!(lacks_variables(plain.as_bytes()));
        for variable in [".global .align 4 .u32 n = 100;", ".visible .global .u32 m;"] {
            assert!(!lacks_variables(format!("{plain}{variable}").as_bytes()));
        }
        assert!(!lacks_variables(b"\x7fELF"));
    }
}
