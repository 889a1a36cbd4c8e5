//! PCA as a normal distribution: the components' variances along them, and one variance of noise in every other
//! direction (Tipping and Bishop, 1999).

use std::f64::consts::{PI, TAU};

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::matrix_by_blocks;
use ml_core::scores::argmax;
use ml_core::{Error, Features, Model, Result, check};
use ml_linalg::{add_scaled, dot};

use crate::ProjectionModel;

impl ProjectionModel {
    /// The number of training rows, which is what the variances were divided by, and 1.
    fn rows(&self) -> f64 {
        (self.facts.singular_values[0].powi(2) / self.facts.variances[0]).round().max(1.0) + 1.0
    }

    /// The mean variance along the directions that the training rows span and the components leave out.
    pub fn noise_variance(&self) -> f64 {
        let left = self.rows().min(self.n_features() as f64) - self.n_components() as f64;
        let rest = self.facts.total_variance - self.facts.variances.iter().sum::<f64>();
        if left > 0.0 { rest.max(0.0) / left } else { 0.0 }
    }

    /// The covariance of the distribution.
    pub fn covariance(&self) -> DMatrix<f64> {
        self.spectral(|variance| variance)
    }

    /// The inverse of the [`covariance`](Self::covariance). Fails if there is none.
    pub fn precision(&self) -> Result<DMatrix<f64>> {
        self.check_spread().map(|()| self.spectral(f64::recip))
    }

    /// The logarithm of the density at each row.
    pub fn log_density<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<f64>> {
        let (x, width, noise) = (x.into(), self.n_features(), self.noise_variance());
        x.check_width(width)?;
        x.check_finite()?;
        self.check_spread()?;
        let others = (width - self.n_components()) as f64;
        let densities = matrix_by_blocks(x.nrows(), 1, 256, |rows, out| {
            let mut rest = vec![0.0; width];
            for (row, out) in rows.zip(out) {
                x.copy_rows(row..row + 1, &mut rest);
                add_scaled(&mut rest, -1.0, self.mean());
                let mut sum = 0.0;
                for (axis, variance) in
                    self.facts.components.chunks(width).zip(&self.facts.variances)
                {
                    let along = dot(&rest, axis);
                    add_scaled(&mut rest, -along, axis);
                    sum += along * along / variance + (TAU * variance).ln();
                }
                if others > 0.0 {
                    sum += dot(&rest, &rest) / noise + others * (TAU * noise).ln();
                }
                *out = -0.5 * sum;
            }
        });
        check::no_overflow(&densities).map(|()| densities.data.into())
    }

    /// The number of components that has the most evidence (Minka, 2000). The model must have all of them.
    pub fn likeliest_n_components(&self) -> Result<usize> {
        let (all, width, rows) = (&self.facts.variances, self.n_features(), self.rows());
        check::count("components, one for each column", width, all.len())?;
        // ln Γ(k / 2) for each k.
        let mut log_gammas = vec![f64::INFINITY, 0.5 * PI.ln(), 0.0];
        (1..width).for_each(|k| log_gammas.push(log_gammas[k] + (0.5 * k as f64).ln()));
        let evidence = |rank: usize| {
            let (least, left) = (1e-15 * all[0], (width - rank) as f64);
            if all[rank - 1] <= least {
                return f64::NEG_INFINITY;
            }
            let noise = (all[rank..].iter().sum::<f64>() / left).max(least);
            let fitted = |j: usize| if j < rank { all[j] } else { noise };
            let curvature = |i: usize, j: usize| {
                (rows * (all[i] - all[j]) * (fitted(j).recip() - fitted(i).recip())).ln()
            };
            let of_axis = |i: usize| {
                let prior = log_gammas[width - i] - 0.5 * (width - i) as f64 * PI.ln() - 2_f64.ln();
                let turns: f64 = (i + 1..width).map(|j| TAU.ln() - curvature(i, j)).sum();
                prior + 0.5 * (turns + (TAU / rows).ln() - rows * all[i].ln())
            };
            (0..rank).map(of_axis).sum::<f64>() - 0.5 * rows * left * noise.ln()
        };
        Ok(if width > 1 { 1 + argmax((1..width).map(evidence)) } else { 1 })
    }

    fn check_spread(&self) -> Result<()> {
        let is_whole = self.n_components() == self.n_features();
        if self.facts.variances.iter().all(|&own| own > 0.0)
            && (is_whole || self.noise_variance() > 0.0)
        {
            return Ok(());
        }
        let fault = "the rows do not vary in some direction, so they have no density; keep fewer components";
        Err(Error::Degenerate(fault.to_owned()))
    }

    /// The matrix that has the covariance's eigenvectors, and this `function` of its eigenvalues.
    fn spectral(&self, function: fn(f64) -> f64) -> DMatrix<f64> {
        let (axes, width) = (self.components(), self.n_features());
        let rest = if axes.nrows() < width { function(self.noise_variance()) } else { 0.0 };
        let scaled =
            axes.map_with_location(|k, _, cell| cell * (function(self.facts.variances[k]) - rest));
        ml_linalg::multiply(&axes.transpose(), &scaled) + DMatrix::identity(width, width) * rest
    }
}
