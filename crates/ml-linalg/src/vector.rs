//! Sums over slices, in a fixed order that vectorises.

use std::cmp::Ordering;
use std::ops::Range;

use ml_core::simd::each;
use ml_core::{Dense, Float};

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
        sums = each(|lane| sums[lane] + a[lane] * b[lane]);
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

/// Puts up to `N` rows, a multiple of four, side by side, with an array for each column. Other lanes hold anything.
#[inline(always)]
pub fn load_tile<F: Float, const N: usize>(
    x: Dense<'_, F>,
    rows: Range<usize>,
    tile: &mut [[f64; N]],
) {
    if x.row_slice(0).is_none() {
        for (column, lanes) in tile.iter_mut().enumerate() {
            x.copy_column(column, rows.clone(), lanes);
        }
        return;
    }
    // Four rows at a time make the writes long enough to be quick. The last row fills up the last four.
    for lane in (0..rows.len().min(N)).step_by(4) {
        let row =
            |k: usize| x.row_slice((rows.start + lane + k).min(rows.end - 1)).unwrap_or_default();
        // The processor does not foresee reads that take turns among short rows.
        (lane..lane + 4).for_each(|k| x.prefetch_row(rows.end + k));
        let fours = row(0).iter().zip(row(1)).zip(row(2).iter().zip(row(3)));
        for (lanes, ((a, b), (c, d))) in tile.iter_mut().zip(fours) {
            // Keeps the compiler from scatter instructions, which are slower than plain stores.
            std::hint::black_box(());
            lanes[lane..lane + 4].copy_from_slice(&[
                a.to_f64(),
                b.to_f64(),
                c.to_f64(),
                d.to_f64(),
            ]);
        }
    }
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
