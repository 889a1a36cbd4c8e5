//! Fences around what each column differs by from its linear prediction by the others.
//!
//! Those residuals are, up to their units, the inverse of the correlation matrix times the standardised row.

use ml_core::graph::Tensor;
use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::statistics::Moments;
use serde::{Deserialize, Serialize};

use super::fence::Fence;

/// Columns are related in runs of at most so many, which keeps the cost of a row linear in its width.
const MOST_COLUMNS: usize = 64;
/// With fewer, the relations among the training rows would be largely chance.
const ROWS_PER_COLUMN: f64 = 10.0;
/// Keeps the residuals of an exact relation from being mere rounding.
const RIDGE: f64 = 1e-3;
/// A column with more of its cells missing would leave too few complete rows.
const MOST_MISSING: f64 = 0.05;

/// The relations within one run of columns.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Relations {
    /// Each column's index and mean.
    columns: Vec<(usize, f64)>,
    /// For each residual, the factor on each centred column.
    factors: Vec<f64>,
    fences: Vec<Fence>,
}

impl Relations {
    /// Those among the columns of `x`, which have these `fences`.
    pub(super) fn all(x: &DMatrix<f64>, weights: &[f64], fences: &[Fence]) -> Vec<Self> {
        let total: f64 = weights.iter().sum();
        let share = |column: usize, is_meant: &dyn Fn(f64) -> bool| {
            let cells = x.column(column);
            let meant = cells.iter().zip(weights).filter(|cell| is_meant(*cell.0));
            meant.map(|cell| cell.1).sum::<f64>() / total
        };
        // An indicator, or an amount that is mostly zero, has a far residual wherever it is not.
        let is_measurement = |&column: &usize| {
            share(column, &|cell| cell == fences[column].median) <= 0.5
                && share(column, &f64::is_nan) <= MOST_MISSING
        };
        let columns: Vec<usize> = (0..x.ncols()).filter(is_measurement).collect();
        let most =
            ((total.max(x.nrows() as f64) / ROWS_PER_COLUMN) as usize).clamp(1, MOST_COLUMNS);
        let run = columns.len().div_ceil(columns.len().div_ceil(most).max(1)).max(1);
        let runs = columns.chunks(run).filter(|run| run.len() > 1);
        runs.filter_map(|run| Self::among(run, x, weights, fences)).collect()
    }

    fn among(run: &[usize], x: &DMatrix<f64>, weights: &[f64], fences: &[Fence]) -> Option<Self> {
        let is_usual = |cell: f64, fence: &Fence| !cell.is_nan() && fence.excess(cell) == 0.0;
        let is_usual = |&row: &usize| run.iter().all(|&j| is_usual(x[(row, j)], &fences[j]));
        let rows: Vec<usize> = (0..x.nrows()).filter(is_usual).collect();
        let weights: Vec<f64> = rows.iter().map(|&row| weights[row]).collect();
        let total: f64 = weights.iter().sum();
        if total.max(rows.len() as f64) < ROWS_PER_COLUMN / 2.0 * run.len() as f64 {
            return None;
        }
        let x = x.select_columns(run).select_rows(&rows);
        let of_column = |cells: &[f64]| Moments::of_slice(cells, Some(&weights));
        let moments: Vec<_> = x.as_slice().chunks(rows.len()).map(of_column).collect();
        let per_unit =
            |j: usize| Some(moments[j].deviation.recip()).filter(|f| f.is_finite()).unwrap_or(0.0);
        let standard = x.map_with_location(|_, j, cell| (cell - moments[j].mean) * per_unit(j));
        let weighted = standard.map_with_location(|row, _, cell| cell * weights[row] / total);
        let ridge = DMatrix::from_diagonal(&DVector::repeat(run.len(), RIDGE));
        let inverse = (weighted.transpose() * &standard + ridge).cholesky()?.inverse();
        let fence = |residuals: &[f64]| {
            Fence::of(
                &mut residuals.iter().copied().zip(weights.iter().copied()).collect::<Vec<_>>(),
            )
        };
        Some(Self {
            columns: run.iter().zip(&moments).map(|(&column, own)| (column, own.mean)).collect(),
            factors: inverse.map_with_location(|j, _, factor| factor * per_unit(j)).data.into(),
            fences: (standard * inverse).as_slice().chunks(rows.len()).map(fence).collect(),
        })
    }

    /// The most steps by which a residual of `row` lies beyond its fence; 0 if a cell is missing.
    pub(super) fn excess(&self, row: &[f64], centred: &mut Vec<f64>) -> f64 {
        centred.clear();
        centred.extend(self.columns.iter().map(|&(column, mean)| row[column] - mean));
        let excess = |(factors, fence): (&[f64], &Fence)| {
            fence.excess(factors.iter().zip(&*centred).map(|(factor, cell)| factor * cell).sum())
        };
        self.factors.chunks(centred.len()).zip(&self.fences).map(excess).fold(0.0, f64::max)
    }

    /// The same in a graph.
    pub(super) fn export<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        let (columns, means): (Vec<_>, Vec<_>) = self.columns.iter().copied().unzip();
        let factors = DMatrix::from_column_slice(means.len(), means.len(), &self.factors);
        Fence::export(&self.fences, (x.columns(columns) - means).times(&factors))
    }

    pub(super) fn is_sound(&self, n_features: usize) -> bool {
        let width = self.columns.len();
        (1..=MOST_COLUMNS).contains(&width)
            && (self.factors.len(), self.fences.len()) == (width * width, width)
            && self.columns.iter().all(|&(column, mean)| column < n_features && mean.is_finite())
            && self.factors.iter().all(|factor| factor.is_finite())
            && self.fences.iter().all(Fence::is_sound)
    }
}
