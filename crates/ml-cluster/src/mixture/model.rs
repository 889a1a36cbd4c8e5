//! A fitted mixture: clusters, density and draws.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::parallel::matrix_by_blocks;
use ml_core::scores::argmax_rows;
use ml_core::{Clusterer, Convergence, Error, Features, Model, Result, Warning, check, random};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::CovarianceType;
use super::component::{BLOCK, Component, Gaussian, expect, load};
use crate::partition::{draw, running_totals};

/// The result of [`GaussianMixture`](super::GaussianMixture). It predicts the likeliest component.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedMixture", into = "SavedMixture")]
pub struct MixtureModel {
    pub(super) covariance_type: CovarianceType,
    pub(super) components: Vec<Component>,
    pub(super) collapsed: Vec<usize>,
    pub(super) convergence: Convergence,
}

impl MixtureModel {
    /// The share of the rows that each component accounts for.
    pub fn weights(&self) -> Vec<f64> {
        self.components.iter().map(|component| component.gaussian.weight).collect()
    }

    /// The means, components × features.
    pub fn means(&self) -> DMatrix<f64> {
        let cell = |c: usize, j: usize| self.components[c].gaussian.mean[j];
        DMatrix::from_fn(self.components.len(), self.n_features(), cell)
    }

    /// The covariance of each component, as a whole matrix whatever its type.
    pub fn covariances(&self) -> Vec<DMatrix<f64>> {
        self.components.iter().map(|own| self.matrix(&own.gaussian.covariance)).collect()
    }

    /// The diagonals of the [`covariances`](Self::covariances), components × features.
    pub fn variances(&self) -> DMatrix<f64> {
        let step = if self.has_correlations() { self.n_features() + 1 } else { 1 };
        let cell = |c: usize, j: usize| self.components[c].gaussian.covariance[j * step];
        DMatrix::from_fn(self.components.len(), self.n_features(), cell)
    }

    /// Whether the covariances are full or tied. Otherwise the [`variances`](Self::variances) say all.
    pub fn has_correlations(&self) -> bool {
        self.covariance_type.has_correlations()
    }

    /// For each component, the upper triangular U for which U Uᵀ is the inverse of its covariance.
    pub fn precision_factors(&self) -> Vec<DMatrix<f64>> {
        self.components.iter().map(|own| self.matrix(&own.whitener).transpose()).collect()
    }

    fn matrix(&self, cells: &[f64]) -> DMatrix<f64> {
        match self.covariance_type.has_correlations() {
            true => DMatrix::from_row_slice(self.n_features(), self.n_features(), cells),
            false => DMatrix::from_diagonal(&DVector::from_column_slice(cells)),
        }
    }

    /// The components that are no wider than `reg_covar` makes them. Their densities, and so the
    /// information criteria, say more about that setting than about the data.
    pub fn collapsed_components(&self) -> &[usize] {
        &self.collapsed
    }

    /// How the best start ended.
    pub fn convergence(&self) -> Convergence {
        self.convergence
    }

    /// The number of free parameters.
    pub fn n_parameters(&self) -> usize {
        let (count, width) = (self.components.len(), self.n_features());
        let covariances = match self.covariance_type {
            CovarianceType::Full => count * width * (width + 1) / 2,
            CovarianceType::Tied => width * (width + 1) / 2,
            CovarianceType::Diagonal => count * width,
            CovarianceType::Spherical => count,
        };
        covariances + count * width + count - 1
    }

    /// The responsibilities, rows × components: the probability that each component made each row.
    pub fn predict_proba<'a>(&self, x: impl Into<Features<'a>>) -> Result<DMatrix<f64>> {
        Ok(self.evaluate(x.into(), self.components.len())?.remove_column(0))
    }

    /// The logarithm of the density at each row, which scikit-learn calls `score_samples`.
    pub fn log_density<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<f64>> {
        Ok(self.evaluate(x.into(), 0)?.data.into())
    }

    /// The Bayesian information criterion on the rows of `x`. Lower is better.
    pub fn bic<'a>(&self, x: impl Into<Features<'a>>) -> Result<f64> {
        let x = x.into();
        self.criterion(x, (x.nrows() as f64).ln())
    }

    /// Akaike's information criterion on the rows of `x`. Lower is better.
    pub fn aic<'a>(&self, x: impl Into<Features<'a>>) -> Result<f64> {
        self.criterion(x.into(), 2.0)
    }

    /// Independent draws from the mixture, with the component that made each.
    pub fn sample(&self, rows: usize, seed: u64) -> Result<(DMatrix<f64>, Vec<usize>)> {
        let (width, totals) = (self.n_features(), running_totals(self.weights().into_iter()));
        check::limit("the number of cells to draw", rows.saturating_mul(width), i32::MAX as usize)?;
        let (mut generator, mut cells) = (random::stream(seed, 0), vec![0.0; rows * width]);
        let fill = |row: &mut [f64]| {
            let component = draw(&totals, [generator.random()])[0];
            row.fill_with(|| generator.sample(StandardNormal));
            self.components[component].colour(row);
            component
        };
        let components = cells.chunks_exact_mut(width).map(fill).collect();
        check::no_overflow(&cells)?;
        Ok((DMatrix::from_row_slice(rows, width, &cells), components))
    }

    fn criterion(&self, x: Features<'_>, cost_of_parameter: f64) -> Result<f64> {
        if x.nrows() == 0 {
            return Err(Error::Empty("rows"));
        }
        let likelihood: f64 = self.log_density(x)?.iter().sum();
        Ok(cost_of_parameter * self.n_parameters() as f64 - 2.0 * likelihood)
    }

    /// For each row, its log density and then its first `n_shares` responsibilities.
    fn evaluate(&self, x: Features<'_>, n_shares: usize) -> Result<DMatrix<f64>> {
        x.check_width(self.n_features())?;
        x.check_finite()?;
        let values = matrix_by_blocks(x.nrows(), 1 + n_shares, 8 * BLOCK, |rows, out| {
            let [mut scratch, mut shares] =
                [x.ncols(), self.components.len()].map(|len| vec![[0.0; BLOCK]; len]);
            let blocks = rows.clone().step_by(BLOCK).zip(out.chunks_mut(BLOCK * (1 + n_shares)));
            for (start, out) in blocks {
                let block = load(x, start..rows.end.min(start + BLOCK));
                let densities = expect(&self.components, &block, &mut scratch, &mut shares);
                for (lane, out) in out.chunks_exact_mut(1 + n_shares).enumerate() {
                    out[0] = densities[lane];
                    out[1..].iter_mut().zip(&shares).for_each(|(out, shares)| *out = shares[lane]);
                }
            }
        });
        check::no_overflow(values.as_slice()).map(|()| values)
    }
}

impl Model for MixtureModel {
    fn n_features(&self) -> usize {
        self.components[0].gaussian.mean.len()
    }

    fn warnings(&self) -> Vec<Warning> {
        let note = |c| {
            Warning::Note(format!("component {c} is a single point, as wide as reg_covar makes it"))
        };
        let mut warnings = self.convergence.warnings("the Gaussian mixture");
        warnings.extend(self.collapsed.iter().map(note));
        warnings
    }
}

impl Clusterer for MixtureModel {
    fn n_clusters(&self) -> usize {
        self.components.len()
    }

    fn clusters(&self, x: Features<'_>) -> Result<Vec<usize>> {
        Ok(argmax_rows(&self.predict_proba(x)?))
    }
}

#[derive(Serialize, Deserialize)]
struct SavedMixture {
    covariance_type: CovarianceType,
    gaussians: Vec<Gaussian>,
    collapsed: Vec<usize>,
    convergence: Convergence,
}

impl From<MixtureModel> for SavedMixture {
    fn from(model: MixtureModel) -> Self {
        let MixtureModel { covariance_type, components, collapsed, convergence } = model;
        let gaussians = components.into_iter().map(|component| component.gaussian).collect();
        Self { covariance_type, gaussians, collapsed, convergence }
    }
}

impl TryFrom<SavedMixture> for MixtureModel {
    type Error = Error;
    fn try_from(saved: SavedMixture) -> Result<Self> {
        let SavedMixture { covariance_type, gaussians, collapsed, convergence } = saved;
        let width = gaussians.first().map_or(0, |first| first.mean.len());
        let shape = (width, covariance_type.cells(width));
        let fits = gaussians.iter().all(|own| (own.mean.len(), own.covariance.len()) == shape);
        let known = collapsed.iter().all(|&component| component < gaussians.len());
        check::saved(width > 0 && fits && known, "the components have the wrong shape")?;
        let components = Component::all(gaussians)
            .ok_or_else(|| Error::Damaged("a component is no Gaussian".to_owned()))?;
        Ok(Self { covariance_type, components, collapsed, convergence })
    }
}

impl ml_core::InformationCriterion for MixtureModel {
    fn information_criterion(&self, x: Features<'_>) -> Result<f64> {
        self.bic(x)
    }
}

impl Export for MixtureModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(Tensor::beside(self.components.iter().map(|own| own.export(x))).argmax().number().into())
    }
}
