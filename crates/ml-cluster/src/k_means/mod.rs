//! k-means: the centres that minimise Σᵢ wᵢ minⱼ ‖xᵢ − cⱼ‖², the inertia.
//!
//! Greedy k-means++ (Arthur and Vassilvitskii, 2007) picks the start. Lloyd's algorithm (1982) or
//! mini-batches (Sculley, 2010) go from there to a local minimum.

mod centers;
mod model;
mod seeding;
mod solver;
mod stream;
mod table;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::reduce_chunks;
use ml_core::random::{self, DEFAULT_SEED};
use ml_core::settings::{IntoSetting, Parameter, Settings, Value};
use ml_core::{
    Abilities, Clusterer, Context, Features, Learner, NoTarget, Result, Samples, ScaleInvariance,
    Step, Target, check,
};

use crate::partition::check_distinct_rows;
use centers::Centers;
pub use model::KMeansModel;
pub use stream::{KMeansCheckpoint, KMeansStream};
use table::Table;

ml_core::settings! {
    /// Finds the centres that minimise the sum of squared distances from each row to its nearest.
    ///
    /// It takes dense or sparse rows and weights. Asking for more clusters than there are distinct rows
    /// is an error.
    ///
    /// ```
    /// use ml_cluster::{KMeans, prelude::*};
    ///
    /// let model = KMeans::new().n_clusters(2).fit(&dmatrix![0.0; 2.0; 10.0; 12.0])?;
    /// assert_eq!(model.inertia(), 4.0);
    /// let cluster = model.predict(&dmatrix![9.0])?[0];
    /// assert_eq!(model.cluster_centers()[(cluster, 0)], 11.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct KMeans {
        /// The number of clusters. Always choose it, for example by comparing the silhouettes of
        /// several counts.
        n_clusters: usize = 8,
        /// Where the centres start: k-means++, random, or given centres. Give centres to go on from
        /// an earlier clustering.
        init: KMeansInit = KMeansInit::PlusPlus,
        /// The number of random starts, of which the best result is kept. Raise it if seeds give
        /// different clusters; scikit-learn's single start often splits one plain cluster and joins
        /// two others.
        #[needs("init=k-means++ or random", |s| !matches!(s.init, KMeansInit::Centers(_)))]
        n_init: usize = 3,
        /// The most rounds from each start; with mini-batches, a round is ten of them. Raise it if
        /// the fit warns that it did not converge.
        max_iter: usize = 300,
        /// The fit stops when the squared moves of the centres sum to this share of a column's
        /// variance within clusters. Raise it for a quicker, rougher fit.
        ///
        /// scikit-learn takes the variance of all rows, so one far cluster stops it early.
        tol: f64 = 1e-4,
        /// The rows in each random batch, or none to use all rows in each round. Set it on large
        /// data for a quicker and slightly less exact fit.
        batch_size: Option<usize> = None,
        /// The number of random rows among which the centres start; by default three batches, or 30
        /// for each cluster if that is more. Raise it if small clusters are missed.
        #[needs("a batch_size", |s| s.batch_size.is_some())]
        init_size: Option<usize> = None,
        /// The fit stops after this many batches, rounded up to whole rounds, that do not lower the
        /// inertia. Raise it for a closer fit, or give none to run all rounds.
        #[needs("a batch_size", |s| s.batch_size.is_some())]
        max_no_improvement: Option<usize> = Some(30),
        /// A centre whose rows so far weigh less than this share of the heaviest centre's moves to
        /// a random row. Raise it a little if centres get stuck on outliers.
        #[needs("a batch_size", |s| s.batch_size.is_some())]
        reassignment_ratio: f64 = 0.0,
        /// The seed of the starts and batches. Change it to see how much the result depends on
        /// chance.
        seed: u64 = DEFAULT_SEED,
    }
}

/// Where the centres of [`KMeans`] start. The builder method takes a matrix of centres too.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum KMeansInit {
    /// At rows drawn in proportion to their squared distance from the centres so far.
    PlusPlus,
    /// At distinct rows drawn in proportion to their weight.
    Random,
    /// At the rows of this matrix, with no restarts. As text, `0 0; 1 5` is two centres.
    Centers(DMatrix<f64>),
}

impl IntoSetting<KMeansInit> for DMatrix<f64> {
    fn into_setting(self) -> KMeansInit {
        KMeansInit::Centers(self)
    }
}

impl Parameter for KMeansInit {
    fn expected() -> String {
        "k-means++, random, or centres such as \"0 0; 1 5\"".to_owned()
    }

    fn to_value(&self) -> Value {
        Value::Text(match self {
            Self::PlusPlus => "k-means++".to_owned(),
            Self::Random => "random".to_owned(),
            Self::Centers(centers) => {
                let rows = centers.row_iter().map(|row| row.iter().copied().collect::<Vec<_>>());
                rows.map(|row| row.to_value().to_string()).collect::<Vec<_>>().join("; ")
            }
        })
    }

    fn from_value(value: &Value) -> Option<Self> {
        if value.is_word("k-means++") {
            return Some(Self::PlusPlus);
        } else if value.is_word("random") {
            return Some(Self::Random);
        }
        let numbers = |row: &str| Vec::<f64>::from_value(&Value::Text(row.to_owned()));
        let rows: Vec<_> = value.to_string().split(';').map(numbers).collect::<Option<_>>()?;
        let even = rows.iter().all(|row| row.len() == rows[0].len());
        even.then(|| Self::Centers(DMatrix::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j])))
    }
}

impl KMeans {
    /// The same settings as a pipeline step, whose output is the distance to each centre.
    pub fn distances(self) -> KMeansDistances {
        KMeansDistances { learner: self }
    }

    /// The model and the cluster of each training row, without a second pass to predict them.
    pub fn fit_predict<'a>(&self, x: impl Into<Features<'a>>) -> Result<(KMeansModel, Vec<usize>)> {
        self.fit_predict_with(&Samples::new(x, NoTarget)?, &Context::new())
    }

    /// [`fit_predict`](Self::fit_predict) on a dataset, with progress reports and cancellation.
    pub fn fit_predict_with(
        &self,
        data: &Samples<'_, NoTarget>,
        context: &Context<'_>,
    ) -> Result<(KMeansModel, Vec<usize>)> {
        let (model, labels) = self.best_start(data, context)?;
        let labels = match labels.len() == data.nrows() {
            true => labels.into_iter().map(|label| label as usize).collect(),
            false => model.clusters(data.x())?,
        };
        Ok((model, labels))
    }

    /// The centres that are to move for their light `weights`, and the weight that each then counts as having, which
    /// is that of the lightest other.
    fn light_centers(&self, weights: &[f64]) -> (Vec<usize>, f64) {
        let least = self.reassignment_ratio * weights.iter().copied().fold(0.0, f64::max);
        let lightest = weights.iter().copied().filter(|&own| own >= least).fold(f64::MAX, f64::min);
        ((0..weights.len()).filter(|&center| weights[center] < least).collect(), lightest)
    }

    /// Where the centres would start, as clusters × features.
    pub(crate) fn starting_centers(
        &self,
        data: &Samples<'_, NoTarget>,
        context: &Context<'_>,
    ) -> Result<DMatrix<f64>> {
        let table = Table::new(data.x(), data.weights());
        let centers = seeding::start(self, &table, &mut random::stream(self.seed, 0), context)?;
        Ok(DMatrix::from_row_slice(centers.len(), centers.width(), centers.cells()))
    }

    /// The best model, and its clusters for the rows that have weight.
    fn best_start(
        &self,
        data: &Samples<'_, NoTarget>,
        context: &Context<'_>,
    ) -> Result<(KMeansModel, Vec<u32>)> {
        self.check_used()?;
        self.check(data.ncols())?;
        data.check("KMeans", &self.abilities())?;
        let data = data.without_weightless_rows()?;
        check_distinct_rows(data.x(), "n_clusters", self.n_clusters)?;
        let table = match self.batch_size {
            None => Table::new(data.x(), data.weights()),
            Some(_) => Table::for_one_pass(data.x(), data.weights()),
        };
        let starts = if matches!(self.init, KMeansInit::Centers(_)) { 1 } else { self.n_init };
        let done = AtomicUsize::new(0);
        let run = |Range { start, .. }| {
            context.check()?;
            let generator = &mut random::stream(self.seed, start as u64);
            // The starts run side by side, and only the first reports its rounds.
            let own = &if start == 0 { *context } else { context.quiet() };
            let (centers, convergence) = match self.batch_size {
                None => solver::lloyd(self, &table, generator, own)?,
                Some(size) => solver::mini_batches(self, size, &table, generator, own)?,
            };
            let (inertia, labels) = table.inertia(&centers);
            check::no_overflow(centers.cells().iter().chain([&inertia]))?;
            context.report("starts", done.fetch_add(1, Ordering::Relaxed) + 1, starts)?;
            Ok((KMeansModel { centers, inertia, convergence }, labels))
        };
        reduce_chunks(starts, 1, run, |first: Result<(KMeansModel, _)>, second| {
            let (first, second) = (first?, second?);
            // Rounding must not choose between starts that found the same clusters.
            Ok(if second.0.inertia < (1.0 - 1e-9) * first.0.inertia { second } else { first })
        })
    }

    fn check(&self, width: usize) -> Result<()> {
        check::at_least("n_init", self.n_init, 1)?;
        check::at_least("max_iter", self.max_iter, 1)?;
        check::non_negative("tol", self.tol)?;
        check::between("batch_size", self.batch_size.unwrap_or(1), 1, 1 << 24)?;
        check::unit_interval("reassignment_ratio", self.reassignment_ratio)?;
        check::between("init_size", self.init_size.unwrap_or(1), 1, 1 << 28)?;
        if let KMeansInit::Centers(centers) = &self.init {
            check::count(
                "initial centres, one for each cluster",
                self.n_clusters,
                centers.nrows(),
            )?;
            check::count("columns in the initial centres", width, centers.ncols())?;
            centers.iter().try_for_each(|&cell| check::finite("a cell of init", cell))?;
        }
        Ok(())
    }
}

impl Learner for KMeans {
    type Target = NoTarget;
    type Model = KMeansModel;

    fn learn(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<KMeansModel> {
        Ok(self.best_start(data, context)?.0)
    }

    fn abilities(&self) -> Abilities {
        let free = !matches!(self.init, KMeansInit::Centers(_));
        let scale = if free { ScaleInvariance::Uniform } else { ScaleInvariance::None };
        Abilities::new().sparse(true).shift_invariant(free).scale_invariance(scale)
    }
}

/// [`KMeans`] as a pipeline step, whose output is the distance to each centre.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct KMeansDistances {
    /// How the centres are found.
    pub learner: KMeans,
}

impl Step for KMeansDistances {
    type Model = KMeansModel;

    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<KMeansModel> {
        self.learner.learn(&data.without_target(), context)
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        self.learner.abilities().and(next.sparse(true).shift_invariant(true).non_negative(false))
    }
}
