//! Plain loops compiled for the widest vector instructions that the processor has.

use ml_core::Float;
use ml_core::exponential::exp;

/// Runs `work` with AVX-512, AVX2 or NEON enabled, chosen at run time.
///
/// Only inlined code gains, so mark the closure and what it calls `#[inline(always)]`. Rust never
/// reorders or fuses arithmetic, so the bits are the same on every processor.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// Whether this processor's tiles round a product and its sum only once.
pub fn fuses_products() -> bool {
    !matches!(pulp::Arch::new(), pulp::Arch::Scalar)
}

/// Replaces each value by its exponential, to within two units in the last place.
///
/// ```
/// let mut values = [0.0, f64::NEG_INFINITY, 1000.0];
/// ml_linalg::exp_in_place(&mut values);
/// assert_eq!(values, [1.0, 0.0, f64::INFINITY]);
/// ```
pub fn exp_in_place<F: Float>(values: &mut [F]) {
    vectorised(
        #[inline(always)]
        || {
            for value in values {
                *value = F::from_f64(exp::<F>(value.to_f64()));
            }
        },
    );
}
