//! Sums over slices, in a fixed order that vectorises.

use std::cmp::Ordering;

use crate::vectorised;

/// Below this length, choosing the instruction set costs more than it gains.
const SHORT: usize = 32;

/// Σ aᵢ bᵢ, with the same bits on every processor.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len(), "vectors of one length");
    if a.len() < SHORT {
        return dot_in_lanes::<4>(a, b);
    }
    vectorised(
        #[inline(always)]
        || dot_in_lanes::<16>(a, b),
    )
}

#[inline(always)]
fn dot_in_lanes<const LANES: usize>(a: &[f64], b: &[f64]) -> f64 {
    let (a, b) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.0.iter().zip(b.0) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    a.1.iter().zip(b.1).map(|(a, b)| a * b).chain(sums).sum()
}

/// Adds `factor` × `terms` to `sums`, as far as the shorter goes.
#[inline]
pub fn add_scaled(sums: &mut [f64], factor: f64, terms: &[f64]) {
    #[inline(always)]
    fn add(sums: &mut [f64], factor: f64, terms: &[f64]) {
        for (sum, term) in sums.iter_mut().zip(terms) {
            *sum += factor * term;
        }
    }
    if sums.len() < SHORT {
        return add(sums, factor, terms);
    }
    vectorised(
        #[inline(always)]
        || add(sums, factor, terms),
    );
}

/// The pairs of cells in the columns that either sparse row stores, from left to right.
#[inline]
pub fn aligned(
    a: (&[usize], &[f64]),
    b: (&[usize], &[f64]),
) -> impl Iterator<Item = (f64, f64)> + Clone {
    let (mut i, mut j) = (0, 0);
    std::iter::from_fn(move || {
        let order = match (a.0.get(i), b.0.get(j)) {
            (None, None) => return None,
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (Some(left), Some(right)) => left.cmp(right),
        };
        let pair =
            (if order.is_le() { a.1[i] } else { 0.0 }, if order.is_ge() { b.1[j] } else { 0.0 });
        i += usize::from(order.is_le());
        j += usize::from(order.is_ge());
        Some(pair)
    })
}
