//! From discriminant scores to decisions and probabilities, written once for all classifiers.

use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::memory::on_huge_pages;
use crate::parallel::row_blocks;

const ROWS_PER_TASK: usize = 1 << 12;

/// The index of the first maximum, or 0 if there are no values.
#[inline]
pub fn argmax(values: impl IntoIterator<Item = f64>) -> usize {
    let mut best = (0, f64::NEG_INFINITY);
    for (index, value) in values.into_iter().enumerate() {
        if value > best.1 {
            best = (index, value);
        }
    }
    best.0
}

/// The column of the first maximum in each row.
pub fn argmax_rows(scores: &DMatrix<f64>) -> Vec<usize> {
    let (cells, nrows) = (scores.as_slice(), scores.nrows());
    let of_row = |row: usize| argmax((0..scores.ncols()).map(|class| cells[class * nrows + row]));
    if nrows <= ROWS_PER_TASK {
        return (0..nrows).map(of_row).collect();
    }
    (0..nrows).into_par_iter().with_min_len(ROWS_PER_TASK).map(of_row).collect()
}

/// Turns scores into probabilities in place, and returns ln Σ exp(score).
///
/// Scores that differ by less than rounding still give their maximum the largest probability.
#[inline]
pub fn softmax(scores: &mut [f64]) -> f64 {
    let best = argmax(scores.iter().copied());
    let Some(&highest) = scores.get(best) else { return f64::NEG_INFINITY };
    let mut sum = 0.0;
    for score in scores.iter_mut() {
        *score = if *score == highest { 1.0 } else { (*score - highest).exp() };
        sum += *score;
    }
    scores.iter_mut().for_each(|share| *share /= sum);
    let below_best = scores[best].next_down();
    scores[..best].iter_mut().for_each(|share| *share = share.min(below_best));
    highest + sum.ln()
}

/// The [`softmax`] of each row.
pub fn softmax_rows(mut scores: DMatrix<f64>) -> DMatrix<f64> {
    let (nrows, width) = scores.shape();
    if nrows == 1 || width == 0 {
        softmax(scores.as_mut_slice());
        return scores;
    }
    row_blocks(scores.as_mut_slice(), nrows, ROWS_PER_TASK).for_each(|mut columns| {
        let mut buffer = vec![0.0; width];
        for row in 0..columns[0].len() {
            buffer.iter_mut().zip(&columns).for_each(|(cell, column)| *cell = column[row]);
            softmax(&mut buffer);
            columns.iter_mut().zip(&buffer).for_each(|(column, &share)| column[row] = share);
        }
    });
    scores
}

/// The two columns `[−m/2, m/2]` for each margin m in favour of the second class.
///
/// Their difference is the margin, so their softmax is its sigmoid.
pub fn from_margins(margins: &[f64]) -> DMatrix<f64> {
    let mut cells = on_huge_pages(Vec::with_capacity(2 * margins.len()));
    for half in [-0.5, 0.5] {
        cells.extend(margins.iter().map(|margin| half * margin));
    }
    DMatrix::from_vec(margins.len(), 2, cells)
}

/// 1 / (1 + exp(−x)), without overflow.
#[inline]
pub fn sigmoid(x: f64) -> f64 {
    let decay = (-x.abs()).exp();
    (if x >= 0.0 { 1.0 } else { decay }) / (1.0 + decay)
}

/// ln(1 + exp(x)), without overflow.
#[inline]
pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// How far a typical change in each column moves the scores of a linear model: the length of that
/// column's `coefficients` (outputs × features) times its spread.
#[doc(hidden)]
pub fn linear_importances(coefficients: &DMatrix<f64>, spreads: &[f64]) -> Vec<f64> {
    coefficients.column_iter().zip(spreads).map(|(own, &spread)| (own * spread).norm()).collect()
}
