//! What depends on the processor's vector instructions.

use ml_core::Float;
use ml_core::exponential::exp;
pub use ml_core::simd::vectorised;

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
