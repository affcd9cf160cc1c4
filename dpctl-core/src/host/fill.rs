//! Fills that the host does itself.

use crate::cl;

/// The size of a cache line.
const LINE: usize = 64;
/// A smaller range may well be in the cache already.
const MIN_PREFETCHED_BYTES: usize = 2 << 20;

/// Repeats `pattern` over `bytes` at `address`.
///
/// # Safety
///
/// The host must be free to write that range, and `bytes` must be a positive multiple of the
/// pattern's size.
pub(crate) unsafe fn fill(address: usize, pattern: &[u8], bytes: usize) {
    let start = cl::pointer(address).cast::<u8>();
    // SAFETY: the caller's promise.
    unsafe {
        if bytes >= MIN_PREFETCHED_BYTES && LINE.is_multiple_of(pattern.len()) && cpu::needs_help()
        {
            by_lines(start, pattern, bytes);
        } else {
            by_doubling(start, pattern, bytes);
        }
    }
}

/// # Safety
///
/// As for [`fill`].
unsafe fn by_doubling(start: *mut u8, pattern: &[u8], bytes: usize) {
    // SAFETY: every write is within the range, and each copy reads only what is already filled.
    unsafe {
        if let [byte] = pattern {
            return start.write_bytes(*byte, bytes);
        }
        start.copy_from(pattern.as_ptr(), pattern.len());
        let mut done = pattern.len();
        while done < bytes {
            // A short source stays in the cache.
            let next = done.min(bytes - done).min(1024 * pattern.len());
            start.add(done).copy_from_nonoverlapping(start, next);
            done += next;
        }
    }
}

/// Writes a line at a time, and asks for each a page before it is needed.
///
/// # Safety
///
/// As for [`fill`], and the pattern's size must divide [`LINE`].
unsafe fn by_lines(start: *mut u8, pattern: &[u8], bytes: usize) {
    const AHEAD: usize = 4096;

    let line: [u8; LINE] = std::array::from_fn(|index| pattern[index % pattern.len()]);
    let whole = bytes - bytes % LINE;
    // SAFETY: every write is within the range, and a line of bytes needs no alignment.
    unsafe {
        for offset in (0..whole).step_by(LINE) {
            cpu::prefetch(start.wrapping_add(offset + AHEAD));
            start.add(offset).cast::<[u8; LINE]>().write(line);
        }
        let rest = bytes - whole;
        start.add(whole).copy_from(line.as_ptr(), rest);
    }
}

#[cfg(target_arch = "x86_64")]
mod cpu {
    use std::arch::x86_64::{__cpuid, _MM_HINT_T1, _mm_prefetch};
    use std::sync::LazyLock;

    /// Whether this is a Xeon of the Skylake family. There prefetched stores are 1.4 times as fast
    /// as `memset`, and non-temporal ones no faster. On a later Xeon prefetching gains nothing.
    pub(super) fn needs_help() -> bool {
        const FAMILY_AND_MODEL: u32 = 0x0fff_0ff0;
        const SKYLAKE_SERVER: u32 = 0x0005_0650;
        // A virtual machine traps this instruction.
        static SIGNATURE: LazyLock<u32> = LazyLock::new(|| __cpuid(1).eax);
        *SIGNATURE & FAMILY_AND_MODEL == SKYLAKE_SERVER
    }

    #[inline]
    pub(super) fn prefetch(address: *const u8) {
        // SAFETY: every x86-64 has SSE, and a prefetch may name any address.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod cpu {
    pub(super) fn needs_help() -> bool {
        false
    }

    pub(super) fn prefetch(_: *const u8) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_fill_the_range_and_nothing_else() {
        for way in [by_doubling, by_lines] {
            for period in [1, 2, 4, 16, 64] {
                let pattern: Vec<u8> = (1..=period).collect();
                for (before, count) in [(0, 1), (3, 33), (64, 64), (1, 5001)] {
                    let filled = pattern.repeat(count);
                    let mut memory = vec![0; before + filled.len() + LINE];
                    // SAFETY: the range lies within `memory`, and the period divides a line.
                    unsafe { way(memory[before..].as_mut_ptr(), &pattern, filled.len()) };
                    assert_eq!(memory, [vec![0; before], filled, vec![0; LINE]].concat());
                }
            }
        }
    }
}
