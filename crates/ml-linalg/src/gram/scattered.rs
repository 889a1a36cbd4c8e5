//! The lower triangle of the Gram matrix of sparse rows, a stored cell at a time.
//!
//! A table with indicators has a few columns that every row stores. Products with those take vector instructions.

use std::ops::Range;

use ml_core::nalgebra::DMatrix;

use crate::{Design, View, add_product, vectorised};

const LANES: usize = 8;
/// The rows whose full columns stay in the first-level cache.
const BLOCK: usize = 128;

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
    let (mut block, mut others, mut ends) = (Vec::new(), Vec::new(), Vec::new());
    let padded = vectors * LANES;
    let (mut among_full, mut weighted) = (vec![0.0; padded * padded], Vec::new());
    for start in rows.clone().step_by(BLOCK) {
        let rows = start..rows.end.min(start + BLOCK);
        block.resize(rows.len() * vectors, [0.0; LANES]);
        others.clear();
        ends.clear();
        for (i, row) in rows.clone().enumerate() {
            let (mut next, cells) = (0, block[i * vectors..].as_flattened_mut());
            design.for_each_stored(
                row,
                #[inline(always)]
                |column, value| {
                    if full.get(next) == Some(&column) {
                        cells[next] = value;
                        next += 1;
                    } else {
                        others.push((column, value));
                    }
                },
            );
            ends.push(others.len());
        }
        let (cells, height) = (block.as_flattened(), rows.len());
        let weights = weights.map(|own| &own[rows]);
        weighted.clear();
        for (row, weight) in cells.chunks(padded.max(1)).zip(weights.unwrap_or_default()) {
            weighted.extend(row.iter().map(|cell| weight * cell));
        }
        let weighted =
            View::column_major(if weights.is_some() { &weighted } else { cells }, padded, height);
        add_product(&mut among_full, weighted, View::row_major(cells, height, padded));
        let weights = weights.unwrap_or(&[1.0; BLOCK]);
        vectorised(
            #[inline(always)]
            || {
                let mut first = 0;
                for (i, (&end, weight)) in ends.iter().zip(weights).enumerate() {
                    let (own, cells) = (&others[first..end], &block[i * vectors..][..vectors]);
                    for (at, &(j, value)) in own.iter().enumerate() {
                        let (column, weighted) = (&mut sum[j * width..][..width], weight * value);
                        add_scaled(&mut with_full[j * vectors..], weighted, cells);
                        own[at..].iter().for_each(|&(i, other)| column[i] += weighted * other);
                    }
                    first = end;
                }
            },
        );
    }
    for (place, &j) in full.iter().enumerate() {
        with_full[j * vectors..][..vectors]
            .as_flattened_mut()
            .copy_from_slice(&among_full[place * padded..][..padded]);
    }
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
