//! Telling which combinations of columns explain something that the columns do not explain one by one.

use std::collections::HashMap;

use ml_core::nalgebra::DMatrix;
use ml_core::random::task_seed;
use ml_core::statistics::Moments;
use ml_core::{ColumnKinds, Result, Samples, Target};
use rayon::prelude::*;

use super::model::{Added, Operation, key};
use crate::steps::target_columns;

const BINS: usize = 32;
/// The mean of a bin is shrunk as if it had so many more rows without an error.
const PRIOR_ROWS: f64 = 10.0;
const PRIOR_ROWS_OF_LEVELS: f64 = 300.0;
const PASSES: usize = 4;
/// The evidence that a combination needs, in standard errors.
const LEAST_EVIDENCE: f64 = 3.0;
/// More classes or targets are mixed into so many.
const MOST_OUTPUTS: usize = 4;

/// The bin of each row, and the number of bins.
pub(super) struct Bins(Vec<u32>, usize);

impl Bins {
    /// Of about equal size, and one for NaN.
    fn of_numbers(cells: &[f64]) -> Self {
        let sample = cells.iter().step_by(cells.len().div_ceil(16 * BINS));
        let mut sample: Vec<_> = sample.copied().filter(|cell| !cell.is_nan()).collect();
        sample.sort_unstable_by(f64::total_cmp);
        let count = BINS.min(cells.len() / 40).max(2);
        let edges = (1..count).filter_map(|bin| sample.get(bin * sample.len() / count));
        let edges: Vec<_> = edges.copied().collect();
        let bin = |cell: &f64| match cell.is_nan() {
            true => count as u32,
            false => edges.iter().map(|edge| u32::from(edge < cell)).sum(),
        };
        Self(cells.iter().map(bin).collect(), count + 1)
    }

    fn of_keys(keys: impl Iterator<Item = u64>) -> Self {
        let mut known = HashMap::new();
        let bin = |key| {
            let next = known.len() as u32;
            *known.entry(key).or_insert(next)
        };
        Self(keys.map(bin).collect(), known.len())
    }

    fn sums(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.1];
        self.0.iter().zip(values).for_each(|(&bin, value)| sums[bin as usize] += value);
        sums
    }
}

/// Some rows, and the errors that a sum of step functions of single columns leaves on them.
pub(super) struct Screen {
    x: DMatrix<f64>,
    kinds: ColumnKinds,
    /// Their mean is 1.
    weights: Vec<f64>,
    /// For each output, times the weights.
    errors: Vec<Vec<f64>>,
    /// The sum of squares of each column's function.
    sizes: Vec<f64>,
}

impl Screen {
    pub(super) fn new<T: Target>(data: &Samples<'_, T>, most_rows: usize) -> Result<Self> {
        let mut rows: Vec<_> = (0..data.nrows()).filter(|&row| data.weight(row) > 0.0).collect();
        if rows.len() > most_rows {
            rows.select_nth_unstable_by_key(most_rows, |&row| task_seed(0, row as u64));
            rows.truncate(most_rows);
        }
        let data = data.select(&rows)?;
        let (x, y) = (data.x().to_dense(), target_columns("Interactions", data.target())?);
        let unit = data.total_weight() / rows.len() as f64;
        let weights: Vec<_> = (0..rows.len()).map(|row| data.weight(row) / unit).collect();
        let mut errors = vec![vec![0.0; rows.len()]; y.ncols().min(MOST_OUTPUTS)];
        for (output, y) in y.as_slice().chunks(rows.len()).enumerate() {
            let Moments { mean, deviation, .. } = Moments::of_slice(y, Some(&weights));
            // A few far targets must not decide alone.
            let scaled =
                y.iter().map(|y| ((y - mean) / deviation.max(f64::MIN_POSITIVE)).clamp(-5.0, 5.0));
            let sums = errors[output % MOST_OUTPUTS].iter_mut().zip(&weights);
            sums.zip(scaled).for_each(|((sum, weight), y)| *sum += weight * y);
        }
        let bins = |(cells, column): (&[f64], usize)| match data.kinds().get(column).is_category() {
            true => Bins::of_keys(cells.iter().map(|&cell| key([cell]))),
            false => Bins::of_numbers(cells),
        };
        let bins: Vec<_> = x.as_slice().chunks(rows.len()).zip(0..).map(bins).collect();
        let mut screen =
            Self { sizes: vec![0.0; x.ncols()], x, kinds: data.kinds().clone(), weights, errors };
        for _ in 0..PASSES {
            for (column, bins) in bins.iter().enumerate() {
                screen.sizes[column] += screen.explain(bins);
            }
        }
        Ok(screen)
    }

    /// Takes each bin's shrunken mean out of the errors. Returns the sum of squares that this moved them by.
    pub(super) fn explain(&mut self, bins: &Bins) -> f64 {
        // The few rows of a rare level would be fitted exactly, and leave its crosses nothing to show.
        let prior = if bins.1 > BINS + 1 { PRIOR_ROWS_OF_LEVELS } else { PRIOR_ROWS };
        let (totals, mut size) = (bins.sums(self.weights.iter().copied()), 0.0);
        for errors in &mut self.errors {
            let mut means = bins.sums(errors.iter().copied());
            means.iter_mut().zip(&totals).for_each(|(sum, total)| *sum /= total + prior);
            size += means.iter().zip(&totals).map(|(mean, total)| total * mean * mean).sum::<f64>();
            let rows = errors.iter_mut().zip(&self.weights).zip(&bins.0);
            rows.for_each(|((error, weight), &bin)| *error -= weight * means[bin as usize]);
        }
        size
    }

    /// At most `count` columns of categories, or of the other kinds, in their own order.
    pub(super) fn most_telling(&self, count: usize, categories: bool) -> Vec<usize> {
        let is_wanted = |&column: &usize| self.kinds.get(column).is_category() == categories;
        let mut columns: Vec<_> = (0..self.sizes.len()).filter(is_wanted).collect();
        columns.sort_by(|&a, &b| self.sizes[b].total_cmp(&self.sizes[a]));
        columns.truncate(count);
        columns.sort_unstable();
        columns
    }

    /// How well the other rows of its bin predict each row's error, in standard errors of that under chance.
    fn evidence(&self, bins: &Bins) -> f64 {
        let (totals, mut gain, mut variance) = (bins.sums(self.weights.iter().copied()), 0.0, 0.0);
        for errors in &self.errors {
            let [sums, squares, fourths] =
                [1, 2, 4].map(|power| bins.sums(errors.iter().map(|own| own.powi(power))));
            for bin in 0..bins.1 {
                let shrinkage = totals[bin] + PRIOR_ROWS;
                gain += (sums[bin].powi(2) - squares[bin]) / shrinkage;
                variance +=
                    2.0 * (squares[bin].powi(2) - fourths[bin]).max(0.0) / shrinkage.powi(2);
            }
        }
        if variance > 0.0 { gain / variance.sqrt() } else { 0.0 }
    }

    /// The `candidates` that have enough evidence, the best first.
    pub(super) fn ranked(&self, candidates: Vec<Added>) -> Vec<(Added, Bins)> {
        let with_bins = |added: Added| {
            let (x, rows, columns) = (&self.x, 0..self.x.nrows(), &added.columns);
            let bins = match added.operation {
                Operation::Cross(_) => {
                    Bins::of_keys(rows.map(|row| key(columns.iter().map(|&j| x[(row, j)]))))
                }
                _ => Bins::of_numbers(
                    &rows.map(|row| added.value(|j| x[(row, j)])).collect::<Vec<_>>(),
                ),
            };
            (added, bins)
        };
        self.ranked_again(candidates.into_par_iter().map(with_bins).collect())
    }

    pub(super) fn ranked_again(&self, candidates: Vec<(Added, Bins)>) -> Vec<(Added, Bins)> {
        let scored = candidates.into_par_iter().map(|own| (self.evidence(&own.1), own));
        let mut scored: Vec<_> = scored.filter(|own| own.0 > LEAST_EVIDENCE).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().map(|own| own.1).collect()
    }
}
