//! Starts other than the clusters of k-means: random ones, and those that the user gives.

use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Error, Result, check, random};
use ml_linalg::Cholesky;
use rand::RngExt;

use super::component::{BLOCK, Gaussian};
use super::em::Problem;
use super::{CovarianceType, GaussianMixture};
use crate::{KMeans, KMeansInit};

ml_core::choice! {
    /// Where the components of a mixture start.
    pub enum MixtureInit {
        /// At the clusters that k-means finds.
        KMeans = "kmeans",
        /// Around the rows that k-means would start from.
        PlusPlus = "k-means++",
        /// Each at a random share of every row.
        Random = "random",
        /// Around random rows.
        RandomRows = "random_from_data",
    }
}

impl GaussianMixture {
    pub(super) fn has_given_start(&self) -> bool {
        self.weights_init.is_some() || self.means_init.is_some() || self.precisions_init.is_some()
    }
}

impl Problem<'_> {
    /// The starts that the settings ask for, given those of k-means.
    pub(super) fn as_asked(
        &self,
        mut starts: Vec<Vec<Gaussian>>,
        seed: u64,
        context: &Context<'_>,
    ) -> Result<Vec<Vec<Gaussian>>> {
        let (settings, width) = (self.settings, self.units.len());
        let (count, spreads) = (settings.n_components, self.spreads(&starts[starts.len() - 1]));
        let rows_by = |init: KMeansInit| {
            let seeding = KMeans::new().n_clusters(count).init(init).seed(seed);
            let centers = seeding.starting_centers(&self.standard_rows(&self.units)?, context)?;
            Ok::<_, Error>(vec![self.around(self.restored(&centers, &self.units), &spreads)])
        };
        match (&settings.means_init, settings.init_params) {
            (Some(means), _) => {
                check::count("numbers in means_init", count * width, means.len())?;
                means.iter().try_for_each(|&cell| check::finite("a cell of means_init", cell))?;
                starts =
                    vec![self.around(means.chunks(width).map(<[f64]>::to_vec).collect(), &spreads)];
            }
            (None, MixtureInit::KMeans) => {}
            (None, MixtureInit::PlusPlus) => starts = rows_by(KMeansInit::PlusPlus)?,
            (None, MixtureInit::RandomRows) => starts = rows_by(KMeansInit::Random)?,
            (None, MixtureInit::Random) => starts = vec![self.of_random_shares(seed)?],
        }
        if let Some(weights) = &settings.weights_init {
            check::count("numbers in weights_init", count, weights.len())?;
            weights.iter().try_for_each(|&own| check::positive("each of weights_init", own))?;
            let total: f64 = weights.iter().sum();
            let pairs = starts.iter_mut().flatten().zip(weights.iter().cycle());
            pairs.for_each(|(own, weight)| own.weight = weight / total);
        }
        if let Some(precisions) = &settings.precisions_init {
            let covariances = self.inverted(precisions)?;
            let pairs = starts.iter_mut().flatten().zip(covariances.iter().cycle());
            pairs.for_each(|(own, covariance)| own.covariance.clone_from(covariance));
        }
        Ok(starts)
    }

    /// Equal components with these means, whose columns are independent and have these `spreads`.
    fn around(&self, means: Vec<Vec<f64>>, spreads: &[f64]) -> Vec<Gaussian> {
        let mut covariance = vec![0.0; self.settings.covariance_type.cells(spreads.len())];
        let variances = covariance.iter_mut().step_by(self.diagonal_step());
        variances.zip(spreads).for_each(|(variance, spread)| *variance = spread * spread);
        let weight = (means.len() as f64).recip();
        means
            .into_iter()
            .map(|mean| Gaussian { weight, mean, covariance: covariance.clone() })
            .collect()
    }

    fn of_random_shares(&self, seed: u64) -> Result<Vec<Gaussian>> {
        let mean = Vec::from_iter(self.columns.iter().map(|column| column.mean));
        let means = vec![mean; self.settings.n_components];
        let (sums, _) = self.accumulate(&means, |block, _, shares| {
            let mut generator = random::stream(seed, block as u64);
            for lane in 0..BLOCK {
                shares.iter_mut().for_each(|own| own[lane] = 1.0 - generator.random::<f64>());
                let total: f64 = shares.iter().map(|own| own[lane]).sum();
                shares.iter_mut().for_each(|own| own[lane] /= total);
            }
            [0.0; BLOCK]
        });
        self.maximise(&means, &sums)
    }

    /// The covariance of each component, or the one that all share.
    fn inverted(&self, precisions: &[f64]) -> Result<Vec<Vec<f64>>> {
        let (shape, width) = (self.settings.covariance_type, self.units.len());
        let each = if shape == CovarianceType::Spherical { 1 } else { shape.cells(width) };
        let count = if shape == CovarianceType::Tied { 1 } else { self.settings.n_components };
        check::count("numbers in precisions_init", count * each, precisions.len())?;
        let invert = |cells: &[f64]| match shape.has_correlations() {
            true => Some(
                Cholesky::new(DMatrix::from_row_slice(width, width, cells))?.inverse().data.into(),
            ),
            false => (0..width)
                .map(|j| Some(cells[j % each].recip()).filter(|own| own.is_normal() && *own > 0.0))
                .collect(),
        };
        let inverted: Option<_> = precisions.chunks(each).map(invert).collect();
        inverted.ok_or_else(|| Error::Input("precisions_init must be positive definite".to_owned()))
    }
}
