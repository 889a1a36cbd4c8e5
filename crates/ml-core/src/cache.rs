//! Bringing memory into the cache ahead of its use. Neither function has any other effect.

/// Reads `items` from front to back, which is several times faster than missing on each at random.
pub fn warm<T>(items: &[T], bits: impl Fn(&T) -> u64) {
    let one_a_line = items.iter().step_by((64 / size_of::<T>()).max(1));
    std::hint::black_box(one_a_line.fold(0, |all, item| all ^ bits(item)));
}

/// Starts to fetch `items[index]` without waiting for it. Does nothing on other processors.
///
/// A plain load would stall. With this hint, the histogram of a leaf that has one row in sixteen
/// was measured to take a third of the time.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn prefetch<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults, whatever its address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(index).cast());
    }
}
