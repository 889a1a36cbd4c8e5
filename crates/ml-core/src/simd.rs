//! Plain loops compiled for the widest vector instructions that the processor has.

/// Runs `work` with AVX-512, AVX2 or NEON enabled, chosen at run time.
///
/// Only inlined code gains, so mark the closure and what it calls `#[inline(always)]`. Rust never
/// reorders or fuses arithmetic, so the bits are the same on every processor.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// [`std::array::from_fn`], which is not always inlined.
#[inline(always)]
pub fn each<T: Copy + Default, const N: usize>(value: impl Fn(usize) -> T) -> [T; N] {
    let mut all = [T::default(); N];
    for (lane, own) in all.iter_mut().enumerate() {
        *own = value(lane);
    }
    all
}

/// Whether `test` holds for all `items`. It never exits early, so that it vectorises.
#[inline]
pub fn all<T: Copy>(items: &[T], test: impl Fn(T) -> bool) -> bool {
    vectorised(
        #[inline(always)]
        || {
            let mut failures = 0_usize;
            for &item in items {
                failures += usize::from(!test(item));
            }
            failures == 0
        },
    )
}
