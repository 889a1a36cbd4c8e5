//! The lower triangle of the Gram matrix of sparse rows, a stored cell at a time.
//!
//! A table with indicators has a few columns that every row stores. Products with those take vector instructions.

use std::ops::Range;

use ml_core::nalgebra::DMatrix;

use crate::{Design, vectorised};

const LANES: usize = 8;

/// The time for a row of so many `stored` cells, some of them in `full` columns, in multiplications of a dense product.
pub(super) fn cost(stored: usize, full: usize) -> usize {
    36 * stored.saturating_sub(full).pow(2) + stored * (100 + 6 * full)
}

pub(super) fn gram(
    design: &Design<'_>,
    full: &[usize],
    rows: Range<usize>,
    weights: Option<&[f64]>,
) -> DMatrix<f64> {
    let (width, vectors) = (design.ncols(), full.len().div_ceil(LANES));
    let (mut sum, mut with_full) = (vec![0.0; width * width], vec![[0.0; LANES]; width * vectors]);
    let (mut cells, mut others) = (vec![[0.0; LANES]; vectors], Vec::new());
    vectorised(
        #[inline(always)]
        || {
            for row in rows {
                let (mut next, flat) = (0, cells.as_flattened_mut());
                others.clear();
                design.for_each_stored(row, |column, value| {
                    if full.get(next) == Some(&column) {
                        flat[next] = value;
                        next += 1;
                    } else {
                        others.push((column, value));
                    }
                });
                let weight = weights.map_or(1.0, |weights| weights[row]);
                for (&j, value) in full.iter().zip(cells.as_flattened()) {
                    add_scaled(&mut with_full[j * vectors..], weight * value, &cells);
                }
                for (at, &(j, value)) in others.iter().enumerate() {
                    let (column, weighted) = (&mut sum[j * width..][..width], weight * value);
                    add_scaled(&mut with_full[j * vectors..], weighted, &cells);
                    others[at..].iter().for_each(|&(i, other)| column[i] += weighted * other);
                }
            }
        },
    );
    for j in 0..width {
        for (&i, &product) in full.iter().zip(with_full[j * vectors..].as_flattened()) {
            sum[i.min(j) * width + i.max(j)] = product;
        }
    }
    DMatrix::from_vec(width, width, sum)
}

#[inline(always)]
fn add_scaled(sums: &mut [[f64; LANES]], factor: f64, terms: &[[f64; LANES]]) {
    for (sums, terms) in sums.iter_mut().zip(terms) {
        let mut own = *sums;
        for lane in 0..LANES {
            own[lane] += factor * terms[lane];
        }
        *sums = own;
    }
}
