//! Comparing lists of numbers.

/// The largest |a − b|. Equal infinities and two NaNs do not differ; unequal lengths differ infinitely.
pub fn largest_difference(a: &[f64], b: &[f64]) -> f64 {
    if a.len() != b.len() {
        return f64::INFINITY;
    }
    a.iter().zip(b).map(|(&a, &b)| difference(a, b)).fold(0.0, f64::max)
}

pub(crate) fn difference(a: f64, b: f64) -> f64 {
    match (a.is_nan(), b.is_nan()) {
        (true, true) => 0.0,
        (false, false) if a == b => 0.0,
        (false, false) => (a - b).abs(),
        _ => f64::INFINITY,
    }
}

/// Whether the two lists are the same bit for bit.
pub fn same_bits(a: &[f64], b: &[f64]) -> bool {
    a.iter().map(|value| value.to_bits()).eq(b.iter().map(|value| value.to_bits()))
}

/// Panics unless each value is within `tolerance` × max(1, |expected|) of the expected one.
#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len(), "the lengths differ");
    for (index, (&actual, &expected)) in actual.iter().zip(expected).enumerate() {
        let size = if expected.is_finite() { expected.abs().max(1.0) } else { 1.0 };
        assert!(
            difference(actual, expected) <= tolerance * size,
            "item {index} is {actual:e}, not within {tolerance:e} of {expected:e}"
        );
    }
}
