//! The lasso and the elastic net with a penalty that cross-validation chooses.

use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::random::DEFAULT_SEED;
use ml_core::scores::argmax;
use ml_core::settings::Settings;
use ml_core::split::{Split, Splitter, inner_splits};
use ml_core::{
    Abilities, Context, Convergence, Delegate, Error, Learner, Model, Numbers, Result, Samples,
    Warning, check,
};
use ml_linalg::{Design, Rows};
use serde::{Deserialize, Serialize};

use super::problem::Problem;
use super::solver::Path;
use super::{ElasticNet, elastic_net_settings};
use crate::LinearModel;

/// Declares a learner that searches along the path of the given `l1_ratio`.
macro_rules! path_search {
    ($(#[$meta:meta])* $name:ident { $($own:tt)* }, |$this:ident| $l1_ratio:expr) => {
        elastic_net_settings! {
            $(#[$meta])*
            $name {
                $($own)*
                /// The penalties to compare; by default `n_alphas` of them, falling geometrically
                /// from the least that makes every coefficient 0. Give a list if you know the range
                /// that matters.
                alphas: Option<Vec<f64>> = None,
                /// How many penalties to compare. Lower it for speed, or raise it for a finer
                /// choice.
                #[needs("alphas=none", |s| s.alphas.is_none())]
                n_alphas: usize = 100,
                /// The weakest penalty as a share of the strongest. Lower it if the weakest one
                /// wins.
                ///
                /// By default it is 0.001, but lower where the units of columns or target would
                /// leave that too strong.
                #[needs("alphas=none", |s| s.alphas.is_none())]
                eps: Option<f64> = None,
                /// The number of folds, or fewer if there are too few rows, groups or times. Raise
                /// it for a steadier choice on a small table.
                ///
                /// Folds are stratified and keep groups whole, or go forward if the data has times.
                cv: usize = 5,
                /// The seed of the folds. Change it to see how much the chosen penalty depends on
                /// chance.
                seed: u64 = DEFAULT_SEED,
            }
        }

        impl $name {
            /// The same search on the splits of `splitter`, in place of the `cv` folds.
            pub fn splitter<S: Splitter>(self, splitter: S) -> WithSplitter<Self, S> {
                WithSplitter { learner: self, splitter }
            }

            fn search(&self) -> Search<'_> {
                let $this @ &Self { fit_intercept, positive, tol, max_iter, n_alphas, eps, .. } = self;
                let net = ElasticNet { alpha: 0.0, l1_ratio: $l1_ratio, fit_intercept, positive, tol, max_iter };
                Search { name: stringify!($name), net, alphas: self.alphas.as_deref(), n_alphas, eps }
            }
        }

        impl Learner for $name {
            type Target = Numbers;
            type Model = ElasticNetCvModel;

            fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<Self::Model> {
                self.check_used()?;
                let splits = inner_splits(data, self.cv, context.seed(self.seed))?;
                self.search().run(data, &splits, context)
            }

            fn abilities(&self) -> Abilities {
                self.search().net.abilities().samples_rows(true)
            }
        }

        impl<S: Splitter> Learner for WithSplitter<$name, S> {
            type Target = Numbers;
            type Model = ElasticNetCvModel;

            fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<Self::Model> {
                self.learner.check_used()?;
                if self.learner.cv != $name::new().cv {
                    return Err(Error::parameter("cv", self.learner.cv, "left as it is beside a splitter"));
                }
                self.learner.search().run(data, &self.splitter.split(data)?, context)
            }

            fn abilities(&self) -> Abilities {
                self.learner.abilities()
            }
        }
    };
}

path_search! {
    /// The [`Lasso`](crate::Lasso) with the penalty that has the least cross-validated squared error.
    ///
    /// Each fold walks the whole path once. A tie goes to the stronger penalty.
    ///
    /// ```
    /// use ml_linear::{LassoCv, prelude::*};
    ///
    /// let x = DMatrix::from_fn(40, 6, |row, column| ((row * (column + 1)) as f64).sin());
    /// let y: Vec<f64> = x.column(2).iter().map(|x| 3.0 * x).collect();
    /// let model = LassoCv::new().fit(&x, &y)?;
    /// assert!((model.coefficients()[2] - 3.0).abs() < 0.01);
    /// assert_eq!(model.mse_path().shape(), (100, 5));
    ///
    /// let on_one_split = LassoCv::new().splitter(HoldOut::new(0.25)).fit(&x, &y)?;
    /// assert_eq!(on_one_split.mse_path().ncols(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    LassoCv {}, |_this| 1.0
}

path_search! {
    /// The [`ElasticNet`] with the penalty that has the least cross-validated squared error.
    ///
    /// Each fold walks the whole path once. A tie goes to the stronger penalty.
    ///
    /// ```
    /// use ml_linear::{ElasticNetCv, prelude::*};
    ///
    /// let x = DMatrix::from_fn(20, 1, |row, _| row as f64);
    /// let model = ElasticNetCv::new().alphas(vec![0.01, 100.0]).fit(&x, x.as_slice())?;
    /// assert_eq!(model.alpha(), 0.01);
    /// # Ok::<(), Error>(())
    /// ```
    ElasticNetCv {
        /// The share of the penalty that is on absolute coefficients; 1 gives the lasso. Raise it
        /// to drop more columns, and lower it to spread weight over similar ones.
        l1_ratio: f64 = 0.5,
    }, |this| this.l1_ratio
}

/// [`LassoCv`] or [`ElasticNetCv`] on the splits of any [`Splitter`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct WithSplitter<L, S> {
    /// The settings of the search.
    pub learner: L,
    /// What divides the rows.
    pub splitter: S,
}

struct Search<'a> {
    name: &'static str,
    net: ElasticNet,
    alphas: Option<&'a [f64]>,
    n_alphas: usize,
    eps: Option<f64>,
}

impl Search<'_> {
    fn run(
        &self,
        data: &Samples<'_, Numbers>,
        splits: &[Split],
        context: &Context<'_>,
    ) -> Result<ElasticNetCvModel> {
        // The whole problem is built again afterwards, rather than held beside those of the folds.
        let problem = || self.net.problem(self.name, data);
        let alphas = self.penalties(&problem()?)?;
        let finished = AtomicUsize::new(0);
        let folds = try_map(splits.len(), |fold| {
            let outcome = self.validate(data, &splits[fold], &alphas, &context.quiet())?;
            context.report("folds", finished.fetch_add(1, Ordering::Relaxed) + 1, splits.len())?;
            Ok(outcome)
        })?;
        let folds: Vec<Fold> = folds.into_iter().flatten().collect();
        check::at_least("the number of folds with rows to validate on", folds.len(), 1)?;
        let trials = Trials { alphas, folds };
        let model =
            self.net.clone().alpha(trials.best_alpha()).solve(&problem()?, &context.quiet())?;
        Ok(ElasticNetCvModel { model, trials })
    }

    fn penalties(&self, problem: &Problem) -> Result<Vec<f64>> {
        let Some(given) = self.alphas else {
            return self.net.grid(problem, self.n_alphas, self.eps);
        };
        check::at_least("the number of alphas", given.len(), 1)?;
        given.iter().try_for_each(|&alpha| check::non_negative("each of alphas", alpha))?;
        let mut alphas = given.to_vec();
        alphas.sort_by(|a, b| b.total_cmp(a));
        Ok(alphas)
    }

    /// Gives nothing if the rows to validate on have no weight.
    fn validate(
        &self,
        data: &Samples<'_, Numbers>,
        split: &Split,
        alphas: &[f64],
        context: &Context<'_>,
    ) -> Result<Option<Fold>> {
        let test = match data.select(&split.test) {
            Err(Error::Empty(_)) => return Ok(None),
            test => test?.without_weightless_rows()?,
        };
        // Weights pick the training rows without a copy.
        let mut weights = vec![0.0; data.nrows()];
        for &row in &split.train {
            check::between("a row index", row, 0, data.nrows() - 1)?;
            weights[row] += data.weight(row);
        }
        let problem = Problem::new(&data.clone().with_weights(weights)?, self.net.fit_intercept)?;
        let columns = Rows::transposed(&Design::shifted(test.x(), problem.origin.clone()));
        let mut path = Path::new(&problem, self.net.tol, self.net.max_iter);
        let mut fold = Fold { weight: test.total_weight(), errors: Vec::new(), failure: None };
        for &alpha in alphas {
            let end = path.solve(self.net.penalty(alpha), context)?;
            fold.failure = fold.failure.or((!end.converged()).then_some(end));
            let (level, sums) =
                (problem.level(&path.coefficients), columns.combination(&path.coefficients));
            let rows = test.target().values().iter().zip(sums).enumerate();
            let squares = rows.map(|(row, (y, sum))| test.weight(row) * (y - level - sum).powi(2));
            fold.errors.push(squares.sum::<f64>() / fold.weight);
        }
        check::no_overflow(&fold.errors).map(|()| Some(fold))
    }
}

/// What one split says of each penalty.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Fold {
    /// Of the rows that were validated on.
    weight: f64,
    errors: Vec<f64>,
    /// The end of the first fit that did not converge.
    failure: Option<Convergence>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Trials {
    alphas: Vec<f64>,
    folds: Vec<Fold>,
}

impl Trials {
    fn mean_errors(&self) -> Vec<f64> {
        let total: f64 = self.folds.iter().map(|fold| fold.weight).sum();
        let mean =
            |k: usize| self.folds.iter().map(|fold| fold.weight / total * fold.errors[k]).sum();
        (0..self.alphas.len()).map(mean).collect()
    }

    fn best_alpha(&self) -> f64 {
        self.alphas[argmax(self.mean_errors().into_iter().map(|error| -error))]
    }
}

/// A lasso or elastic-net model, to which it dereferences, and how its penalty was chosen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedSearch")]
pub struct ElasticNetCvModel {
    model: LinearModel,
    trials: Trials,
}

#[derive(Deserialize)]
struct SavedSearch {
    model: LinearModel,
    trials: Trials,
}

impl ElasticNetCvModel {
    /// The chosen penalty.
    pub fn alpha(&self) -> f64 {
        self.trials.best_alpha()
    }

    /// The penalties that were compared, strongest first.
    pub fn alphas(&self) -> Vec<f64> {
        self.trials.alphas.clone()
    }

    /// The mean squared validation errors, penalties × folds.
    pub fn mse_path(&self) -> DMatrix<f64> {
        let Trials { alphas, folds } = &self.trials;
        DMatrix::from_fn(alphas.len(), folds.len(), |k, fold| folds[fold].errors[k])
    }

    /// The error of each penalty over all folds, each counting by the weight of its rows.
    pub fn mean_errors(&self) -> Vec<f64> {
        self.trials.mean_errors()
    }

    /// The fit to all rows at the chosen penalty.
    pub fn model(&self) -> &LinearModel {
        &self.model
    }
}

impl Deref for ElasticNetCvModel {
    type Target = LinearModel;
    fn deref(&self) -> &LinearModel {
        &self.model
    }
}

impl Model for ElasticNetCvModel {
    fn n_features(&self) -> usize {
        self.model.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        let failure = self.trials.folds.iter().find_map(|fold| fold.failure);
        let mut warnings =
            failure.map_or_else(Vec::new, |end| end.warnings("a fold's penalty path"));
        warnings.extend(self.model.warnings());
        warnings
    }
}

impl Delegate for ElasticNetCvModel {
    type Inner = LinearModel;
    fn inner(&self) -> &LinearModel {
        &self.model
    }
}

impl TryFrom<SavedSearch> for ElasticNetCvModel {
    type Error = Error;
    fn try_from(SavedSearch { model, trials }: SavedSearch) -> Result<Self> {
        let Trials { alphas, folds } = &trials;
        let is_whole = |fold: &Fold| fold.errors.len() == alphas.len() && fold.weight > 0.0;
        let filled = !alphas.is_empty() && !folds.is_empty() && folds.iter().all(is_whole);
        check::saved(filled, "the errors do not match the penalties")?;
        let finite = check::no_overflow(alphas.iter().chain(&trials.mean_errors())).is_ok();
        check::saved(finite, "a penalty or its error is not finite")?;
        Ok(Self { model, trials })
    }
}

impl ml_core::LinearFunctions for ElasticNetCvModel {
    fn linear_form(&self) -> ml_core::LinearForm {
        self.inner().linear_form()
    }
}

impl Export for ElasticNetCvModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        self.model.export(x)
    }
}
