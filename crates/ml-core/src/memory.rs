//! Large buffers.

/// The same `buffer`, which on Linux asks for huge pages as numpy's arrays do. Give it one that has not
/// been written to: `vec![0.0; len]`, or an empty one with capacity.
///
/// Filling a matrix of a million rows otherwise spends more time on page faults than on its cells, and
/// scattered reads miss the cache of addresses.
#[allow(unsafe_code, unused_mut)]
pub fn on_huge_pages<T>(mut buffer: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = buffer.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(HUGE_PAGE);
        let length =
            (buffer.capacity() * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            // SAFETY: the range lies within the allocation, and this advice changes no contents. If it is
            // refused, the pages stay small.
            unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
    buffer
}
