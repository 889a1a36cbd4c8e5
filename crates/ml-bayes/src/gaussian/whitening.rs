//! One covariance, kept as the matrix that whitens it, and the columns' standard units.

use std::f64::consts::TAU;
use std::ops::Range;

use ml_core::graph::Tensor;
use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::statistics::Moments;
use ml_core::{Error, Features, Result, check};
use ml_linalg::{Cholesky, Qr, View, add_scaled, dot, solve_lower, solve_upper, vectorised};
use serde::{Deserialize, Serialize};

/// The columns that vary, measured in standard deviations from their means.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Units {
    /// The mean and deviation of every column. A deviation of 0 marks a constant one.
    columns: Vec<(f64, f64)>,
}

impl Units {
    /// From the moments of `width` columns in each class.
    pub(super) fn of(moments: &[Moments], width: usize) -> Result<Self> {
        let overall = |j: usize| Moments::pooled(moments[j..].iter().step_by(width).copied());
        let columns: Vec<_> =
            (0..width).map(overall).map(|own| (own.mean, own.deviation)).collect();
        check::no_overflow(columns.iter().flat_map(|own| [&own.0, &own.1]))?;
        let units = Self { columns };
        if units.width() == 0 {
            return Err(Error::Degenerate("every column is constant".to_owned()));
        }
        Ok(units)
    }

    fn varying(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        self.columns.iter().enumerate().filter(|(_, c)| c.1 > 0.0).map(|(j, c)| (j, c.0, c.1))
    }

    pub(super) fn n_features(&self) -> usize {
        self.columns.len()
    }

    /// The number of columns that vary.
    pub(super) fn width(&self) -> usize {
        self.varying().count()
    }

    /// The standardised rows in a graph.
    pub(super) fn export<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        let (places, means, deviations): (Vec<_>, Vec<_>, Vec<_>) = self.varying().collect();
        (x.columns(places) - means) / deviations
    }

    pub(super) fn is_sound(&self) -> bool {
        self.width() > 0 && self.columns.iter().all(|c| c.0.is_finite() && c.1.is_finite())
    }

    /// ln of the volume of a unit cube of standard units.
    pub(super) fn log_volume(&self, cells: &[f64]) -> f64 {
        self.varying()
            .zip(cells)
            .filter(|(_, cell)| !cell.is_nan())
            .map(|(column, _)| column.2.ln())
            .sum()
    }

    /// The moments of the columns that vary, in standard units. Those without weight stay as they are.
    pub(super) fn standard_moments(&self, columns: &[Moments]) -> Vec<Moments> {
        let standard = |(j, mean, deviation): (usize, f64, f64)| {
            let mut own = columns[j];
            if own.weight > 0.0 {
                (own.mean, own.deviation) =
                    ((own.mean - mean) / deviation, own.deviation / deviation);
            }
            own
        };
        self.varying().map(standard).collect()
    }

    /// The given rows in standard units, row-major.
    pub(super) fn standardise(&self, x: Features<'_>, rows: Range<usize>) -> Vec<f64> {
        let mut standard = vec![0.0; rows.len() * self.width()];
        self.standardise_rows(x, &rows.collect::<Vec<_>>(), &mut standard);
        standard
    }

    /// The same for rows that need not be adjacent.
    pub(super) fn standardise_rows(&self, x: Features<'_>, rows: &[usize], standard: &mut [f64]) {
        let (places, means, deviations): (Vec<_>, Vec<_>, Vec<_>) = self.varying().collect();
        let (width, mut cells) = (places.len(), vec![0.0; x.ncols()]);
        vectorised(
            #[inline(always)]
            || {
                for (&row, out) in rows.iter().zip(standard.chunks_exact_mut(width)) {
                    x.copy_rows(row..row + 1, &mut cells);
                    if width < cells.len() {
                        places.iter().enumerate().for_each(|(at, &j)| cells[at] = cells[j]);
                    }
                    for ((out, cell), (mean, deviation)) in
                        out.iter_mut().zip(&cells).zip(means.iter().zip(&deviations))
                    {
                        *out = (cell - mean) / deviation;
                    }
                }
            },
        );
    }

    /// The slopes and offset, in the columns' own units, of a linear function of standard ones.
    pub(super) fn restore_slopes(&self, standard: &[f64]) -> (Vec<f64>, f64) {
        let (mut slopes, mut offset) = (vec![0.0; self.n_features()], 0.0);
        for ((j, mean, deviation), slope) in self.varying().zip(standard) {
            slopes[j] = slope / deviation;
            offset -= slopes[j] * mean;
        }
        (slopes, offset)
    }

    /// A covariance in standard units, back in the columns' own.
    pub(super) fn restore_covariance(&self, standard: &DMatrix<f64>) -> DMatrix<f64> {
        let (varying, width) = (Vec::from_iter(self.varying()), self.n_features());
        let mut whole = DMatrix::zeros(width, width);
        for (a, first) in varying.iter().enumerate() {
            for (b, second) in varying.iter().enumerate() {
                whole[(first.0, second.0)] = standard[(a, b)] * first.2 * second.2;
            }
        }
        whole
    }

    /// The inverse of [`restore_covariance`](Self::restore_covariance).
    pub(super) fn standard_covariance(&self, whole: &DMatrix<f64>) -> DMatrix<f64> {
        let varying = Vec::from_iter(self.varying());
        let cell =
            |a: usize, b: usize| whole[(varying[a].0, varying[b].0)] / varying[a].2 / varying[b].2;
        DMatrix::from_fn(varying.len(), varying.len(), cell)
    }

    /// One row back in the columns' own units.
    pub(super) fn restore(&self, standard: &[f64]) -> Vec<f64> {
        let mut row: Vec<f64> = self.columns.iter().map(|column| column.0).collect();
        self.varying()
            .zip(standard)
            .for_each(|((j, _, deviation), cell)| row[j] += deviation * cell);
        row
    }
}

/// The lower triangular W for which W d has unit covariance, row-major.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Whitening(pub(super) Vec<f64>);

/// What the cells that a row has say about those that it lacks.
pub(super) struct Completion {
    pub(super) missing: Vec<usize>,
    /// The expected deviation in each missing column.
    pub(super) expected: DVector<f64>,
    /// The triangular root of the precision of the missing columns.
    root: DMatrix<f64>,
    /// The log density of the cells that the row has.
    pub(super) log_density: f64,
}

impl Completion {
    /// The covariance of the missing columns, given the others.
    pub(super) fn covariance(&self) -> DMatrix<f64> {
        let mut inverse = DMatrix::identity(self.missing.len(), self.missing.len());
        solve_upper((&self.root).into(), &mut inverse);
        &inverse * inverse.transpose()
    }
}

impl Whitening {
    pub(super) fn new(covariance: DMatrix<f64>) -> Result<Self> {
        let factor = Cholesky::new(covariance).ok_or_else(Error::overflow)?;
        Ok(Self(factor.inverse_upper().data.into()))
    }

    pub(super) fn width(&self) -> usize {
        self.0.len().isqrt()
    }

    pub(super) fn is_sound(&self, width: usize) -> bool {
        self.0.len() == width * width
            && check::no_overflow(&self.0).is_ok()
            && self.log_peak().is_finite()
    }

    pub(super) fn view(&self) -> View<'_, f64> {
        View::row_major(&self.0, self.width(), self.width())
    }

    /// The log density at the mean.
    pub(super) fn log_peak(&self) -> f64 {
        self.0.iter().step_by(self.width() + 1).map(|diagonal| diagonal.ln() - 0.5 * TAU.ln()).sum()
    }

    /// W d, where a missing deviation counts as 0.
    pub(super) fn apply(&self, deviations: &[f64]) -> DVector<f64> {
        let known =
            Vec::from_iter(deviations.iter().map(|&own| if own.is_nan() { 0.0 } else { own }));
        DVector::from_fn(known.len(), |i, _| dot(&self.0[i * known.len()..][..=i], &known[..=i]))
    }

    /// Wᵀ z.
    pub(super) fn apply_transposed(&self, white: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.width()];
        self.0
            .chunks_exact(sums.len())
            .zip(white)
            .for_each(|(row, &z)| add_scaled(&mut sums, z, row));
        sums
    }

    /// W⁻¹ z, which gives white noise this covariance.
    pub(super) fn colour(&self, mut noise: DMatrix<f64>) -> DMatrix<f64> {
        solve_lower(self.view(), &mut noise);
        noise
    }

    /// For deviations from the mean of which some are NaN. The expected values of those are the ones that
    /// make the whitened row shortest, which is a least-squares problem in the missing columns of W.
    pub(super) fn complete(&self, deviations: &[f64]) -> Result<Completion> {
        let width = self.width();
        let missing: Vec<usize> = (0..width).filter(|&j| deviations[j].is_nan()).collect();
        let qr =
            Qr::new(DMatrix::from_fn(width, missing.len(), |i, m| self.0[i * width + missing[m]]))?;
        let (q, root, white) = (qr.q(), qr.r(), self.apply(deviations));
        let explained = q.transpose() * &white;
        let distance = (white - q * &explained).norm_squared();
        let mut expected =
            DMatrix::from_iterator(missing.len(), 1, explained.iter().map(|part| -part));
        solve_upper((&root).into(), &mut expected);
        let missing_peak: f64 = root.diagonal().iter().map(|r| r.abs().ln() - 0.5 * TAU.ln()).sum();
        let log_density = self.log_peak() - missing_peak - 0.5 * distance;
        Ok(Completion { missing, expected: expected.column(0).into_owned(), root, log_density })
    }
}
