//! Gaussian mixtures: the density Σⱼ πⱼ N(μⱼ, Σⱼ) of greatest likelihood, by expectation-maximisation
//! (Dempster, Laird and Rubin, 1977) from the clusters of k-means, with split-and-merge moves.

mod component;
mod em;
mod model;
mod products;
mod split_merge;
mod start;

use ml_core::random::{DEFAULT_SEED, task_seed};
use ml_core::{
    Abilities, Context, Error, Learner, NoTarget, Result, Samples, ScaleInvariance, check,
};
use serde::{Deserialize, Serialize};

use crate::partition::check_distinct_rows;
use em::Problem;
pub use model::MixtureModel;
pub use start::MixtureInit;

ml_core::choice! {
    /// The shapes that the components of a mixture may have.
    #[derive(Serialize, Deserialize)]
    pub enum CovarianceType {
        /// Each has a covariance matrix of its own.
        Full = "full",
        /// All share one covariance matrix.
        Tied = "tied",
        /// Each has its own variance in each column, and no correlations.
        Diagonal = "diag",
        /// Each has one variance for all columns.
        Spherical = "spherical",
    }
}

impl CovarianceType {
    /// The numbers that a component keeps of its covariance: the whole matrix, or the diagonal.
    fn cells(self, width: usize) -> usize {
        if self.has_correlations() { width.saturating_mul(width) } else { width }
    }

    fn has_correlations(self) -> bool {
        matches!(self, Self::Full | Self::Tied)
    }
}

ml_core::settings! {
    /// Models the rows as drawn from several Gaussians, which are soft, elliptical clusters.
    ///
    /// Except with spherical components, the units of the columns change no cluster. To choose the
    /// number of components, take the lowest [`bic`](MixtureModel::bic).
    ///
    /// ```
    /// use ml_cluster::{GaussianMixture, prelude::*};
    ///
    /// let x = dmatrix![0.0; 0.5; 1.0; 1.5; 20.0; 21.0; 22.0; 23.0];
    /// let two = GaussianMixture::new().n_components(2).fit(&x)?;
    /// assert!(two.bic(&x)? < GaussianMixture::new().fit(&x)?.bic(&x)?);
    /// assert!(two.predict_proba(&dmatrix![21.0])?.max() > 0.99);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct GaussianMixture {
        /// The number of Gaussians. Always choose it, for example by fitting several counts and
        /// taking the lowest BIC.
        n_components: usize = 1,
        /// The shapes that the Gaussians may have: full, tied, diag or spherical. Use diag where
        /// there are many columns or few rows.
        covariance_type: CovarianceType = CovarianceType::Full,
        /// The share of a typical starting cluster's variance in each column that is added to every
        /// component's. Raise it if a component shrinks to a point, as on rounded values.
        ///
        /// scikit-learn adds the number itself, which swamps columns in small units. A constant
        /// column counts as having variance 1.
        reg_covar: f64 = 1e-6,
        /// The fit stops when a round raises the mean log likelihood by less than this. Raise it
        /// for speed, although scikit-learn's 1e-3 often stops on a plateau.
        tol: f64 = 1e-4,
        /// The most rounds from each start; with 0, the model is the start. Raise it if the fit
        /// warns that it did not converge.
        max_iter: usize = 1000,
        /// The number of starts, of which the likeliest result is kept. Raise it if seeds give
        /// different clusters.
        n_init: usize = 1,
        /// Where the components start: kmeans, k-means++, random or random_from_data. Try another,
        /// with several starts, if the clusters are far from round.
        init_params: MixtureInit = MixtureInit::KMeans,
        /// The share of each component at the start. Give it to go on from an earlier fit;
        /// components of which anything is given are never split or merged.
        weights_init: Option<Vec<f64>> = None,
        /// The means at the start, component after component. Give them if you know roughly where
        /// the clusters are.
        means_init: Option<Vec<f64>> = None,
        /// The inverse covariances at the start, one after another, with only the numbers that
        /// their type has. Give them to go on from an earlier fit.
        precisions_init: Option<Vec<f64>> = None,
        /// The seed of the starts. Change it to see how much the result depends on chance.
        seed: u64 = DEFAULT_SEED,
    }
}

impl GaussianMixture {
    fn check(&self, width: usize) -> Result<()> {
        const MOST_CELLS: usize = 1 << 27;
        check::non_negative("reg_covar", self.reg_covar)?;
        check::non_negative("tol", self.tol)?;
        check::at_least("n_init", self.n_init, 1)?;
        let cells = self.covariance_type.cells(width).saturating_mul(self.n_components);
        check::limit("the number of covariances, which diag makes fewer,", cells, MOST_CELLS)
    }
}

impl Learner for GaussianMixture {
    type Target = NoTarget;
    type Model = MixtureModel;

    fn learn(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<MixtureModel> {
        data.check("GaussianMixture", &self.abilities())?;
        let data = data.without_weightless_rows()?;
        check_distinct_rows(data.x(), "n_components", self.n_components)?;
        self.check(data.ncols())?;
        let problem = Problem::new(self, &data)?;
        let mut best: Option<(f64, MixtureModel)> = None;
        let mut floors = None;
        for start in 0..self.n_init {
            let seed = task_seed(self.seed, start as u64);
            let starts = problem.starts(seed, context)?;
            // Likelihoods compare only under the same floors.
            let floors = floors.get_or_insert_with(|| problem.floors(&starts[starts.len() - 1]));
            let found = problem.solve(problem.as_asked(starts, seed, context)?, floors, context)?;
            // Rounding must not choose between starts that found the same mixture.
            if best.as_ref().is_none_or(|best| found.0 > best.0 + 1e-6) {
                best = Some(found);
            }
        }
        best.map(|best| best.1).ok_or(Error::Empty("starts"))
    }

    fn abilities(&self) -> Abilities {
        let is_free = self.means_init.is_none() && self.precisions_init.is_none();
        Abilities::new().shift_invariant(self.means_init.is_none()).scale_invariance(
            match self.covariance_type {
                _ if !is_free => ScaleInvariance::None,
                CovarianceType::Spherical => ScaleInvariance::Uniform,
                _ => ScaleInvariance::PerColumn,
            },
        )
    }
}
