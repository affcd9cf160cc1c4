//! Fills that the host does itself.

/// Repeats `pattern` over `bytes` at `start`.
///
/// # Safety
///
/// The host must be free to write that range, and `bytes` must be a positive multiple of the
/// pattern's size.
pub(crate) unsafe fn fill(start: *mut u8, pattern: &[u8], bytes: usize) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_fills_the_range_and_nothing_else() {
        for period in [1, 2, 3, 16, 64] {
            let pattern: Vec<u8> = (1..=period).collect();
            for (before, count) in [(0, 1), (3, 33), (64, 64), (1, 5001)] {
                let filled = pattern.repeat(count);
                let mut memory = vec![0; before + filled.len() + 64];
                // SAFETY: the range lies within `memory`.
                unsafe { fill(memory[before..].as_mut_ptr(), &pattern, filled.len()) };
                assert_eq!(memory, [vec![0; before], filled, vec![0; 64]].concat());
            }
        }
    }
}
