//! Large buffers.

use crate::Float;

/// `len` zeros that are about to be overwritten.
///
/// On Linux a large buffer asks for huge pages, as numpy's do. Filling a matrix of a million rows
/// otherwise spends more time on page faults than on its cells.
pub fn zeros<F: Float>(len: usize) -> Vec<F> {
    #[allow(unused_mut)]
    let mut cells = vec![F::ZERO; len];
    #[cfg(target_os = "linux")]
    advise_huge_pages(&mut cells);
    cells
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn advise_huge_pages<F>(cells: &mut [F]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = cells.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let length = size_of_val(cells).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies within `cells`, and this advice changes no contents. If it is refused,
        // the pages stay small.
        unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
    }
}
