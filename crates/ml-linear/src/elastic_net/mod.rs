//! The lasso and the elastic net.

mod cv;
mod non_negative;
mod problem;
mod solver;
mod subsets;

use ml_core::{Abilities, Batch, Context, Learner, Numbers, Result, Samples, check};

pub use cv::{ElasticNetCv, ElasticNetCvModel, LassoCv, WithSplitter};
pub(crate) use non_negative::non_negative_least_squares;
use problem::Problem;
use solver::Path;

use crate::LinearModel;
use crate::coordinate::Penalty;

/// Declares a learner's own settings followed by those of the solver.
macro_rules! elastic_net_settings {
    ($(#[$meta:meta])* $name:ident { $($own:tt)* }) => {
        ml_core::settings! {
            $(#[$meta])*
            pub struct $name {
                $($own)*
                /// Whether to fit a constant term. Turn it off only if a row of zeros must give 0,
                /// or the columns already include a constant.
                fit_intercept: bool = true,
                /// Whether every coefficient must be 0 or more. Turn it on where no column can
                /// lower the target, as for the parts of a mixture.
                positive: bool = false,
                /// How close to the best objective the solver must get. Raise it for a quicker,
                /// rougher fit.
                ///
                /// It bounds the duality gap, as a share of the objective without any features, or
                /// of a thousand times the objective that is reached if that is less.
                tol: f64 = 1e-7,
                /// The most rounds for one penalty, each of a few sweeps over the columns in use.
                /// Raise it if the fit warns that it did not converge.
                max_iter: usize = 1000,
            }
        }
    };
}
use elastic_net_settings;

elastic_net_settings! {
    /// The lasso: minimises Σ wᵢ (yᵢ − b − xᵢ·β)² / (2 Σ wᵢ) + α ‖β‖₁ (Tibshirani, 1996).
    ///
    /// The penalty makes some coefficients exactly 0. [`LassoCv`] chooses α from the data.
    ///
    /// ```
    /// use ml_linear::{Lasso, prelude::*};
    ///
    /// let x = dmatrix![-1.0, -1.0; -1.0, 1.0; 1.0, -1.0; 1.0, 1.0];
    /// let y = [-3.2, -2.8, 2.8, 3.2];
    /// let model = Lasso::new().alpha(0.5).fit(&x, &y)?;
    /// assert!((model.coefficients()[0] - 2.5).abs() < 1e-9 && model.coefficients()[1] == 0.0);
    ///
    /// let data = Dataset::regression(&x, &y)?;
    /// let path = Lasso::new().path(&data, &[5.0, 0.5, 0.1])?;
    /// let in_use = path.iter().map(|model| model.coefficients().iter().filter(|&&c| c != 0.0).count());
    /// assert!(in_use.eq([0, 1, 2]));
    /// # Ok::<(), Error>(())
    /// ```
    Lasso {
        /// The strength of the penalty on absolute coefficients. Raise it to keep fewer columns,
        /// and lower it if useful ones get 0.
        alpha: f64 = 1.0,
    }
}

elastic_net_settings! {
    /// The elastic net: minimises Σ wᵢ (yᵢ − b − xᵢ·β)² / (2 Σ wᵢ) + α ρ ‖β‖₁ + ½ α (1 − ρ) ‖β‖², where ρ
    /// is `l1_ratio` (Zou and Hastie, 2005).
    ///
    /// Unlike the [`Lasso`], it shares weight among similar columns. [`ElasticNetCv`] chooses α.
    ///
    /// ```
    /// use ml_linear::{ElasticNet, prelude::*};
    ///
    /// let twins = dmatrix![0.0, 0.0; 1.0, 1.0; 2.0, 2.0];
    /// let model = ElasticNet::new().alpha(0.1).fit(&twins, &[0.0, 2.0, 4.0])?;
    /// assert!((model.coefficients()[0] - model.coefficients()[1]).abs() < 1e-4);
    /// # Ok::<(), Error>(())
    /// ```
    ElasticNet {
        /// The strength of the penalty. Raise it if the model overfits, and lower it if useful
        /// columns get 0.
        alpha: f64 = 1.0,
        /// The share of the penalty that is on absolute coefficients; 1 gives the lasso. Raise it
        /// to drop more columns, and lower it to spread weight over similar ones.
        l1_ratio: f64 = 0.5,
    }
}

impl Lasso {
    fn as_elastic_net(&self) -> ElasticNet {
        let Self { alpha, fit_intercept, positive, tol, max_iter } = *self;
        ElasticNet { alpha, l1_ratio: 1.0, fit_intercept, positive, tol, max_iter }
    }

    /// As [`ElasticNet::alpha_grid`].
    pub fn alpha_grid(&self, data: &Samples<'_, Numbers>, count: usize) -> Result<Vec<f64>> {
        self.as_elastic_net().alpha_grid(data, count)
    }

    /// As [`ElasticNet::path`].
    pub fn path(&self, data: &Samples<'_, Numbers>, alphas: &[f64]) -> Result<Vec<LinearModel>> {
        self.path_with(data, alphas, &Context::new())
    }

    /// [`path`](Self::path) with progress reports and cancellation.
    pub fn path_with(
        &self,
        data: &Samples<'_, Numbers>,
        alphas: &[f64],
        context: &Context<'_>,
    ) -> Result<Vec<LinearModel>> {
        self.as_elastic_net().path_with(data, alphas, context)
    }
}

impl ElasticNet {
    /// `count` penalties for a [`path`](Self::path), falling geometrically from the least that makes every
    /// coefficient 0. [`ElasticNetCv`] compares the same ones.
    pub fn alpha_grid(&self, data: &Samples<'_, Numbers>, count: usize) -> Result<Vec<f64>> {
        self.grid(&self.problem("ElasticNet", data)?, count, None)
    }

    /// The model for each of `alphas`, in their order; the setting `alpha` plays no part. Each fit starts
    /// from that of the next larger penalty, which is far quicker than fitting them apart.
    pub fn path(&self, data: &Samples<'_, Numbers>, alphas: &[f64]) -> Result<Vec<LinearModel>> {
        self.path_with(data, alphas, &Context::new())
    }

    /// [`path`](Self::path) with progress reports and cancellation.
    pub fn path_with(
        &self,
        data: &Samples<'_, Numbers>,
        alphas: &[f64],
        context: &Context<'_>,
    ) -> Result<Vec<LinearModel>> {
        alphas.iter().try_for_each(|&alpha| check::non_negative("each of alphas", alpha))?;
        let problem = self.problem("ElasticNet", data)?;
        let mut order: Vec<usize> = (0..alphas.len()).collect();
        order.sort_by(|&a, &b| alphas[b].total_cmp(&alphas[a]));
        let (mut path, mut models) = (Path::new(&problem, self.tol, self.max_iter), Vec::new());
        for place in order {
            context.report("penalties", models.len(), alphas.len())?;
            let end = path.solve(self.penalty(alphas[place]), &context.quiet())?;
            models.push((place, problem.model(&path.coefficients, end)?));
        }
        models.sort_by_key(|model| model.0);
        Ok(models.into_iter().map(|model| model.1).collect())
    }

    fn penalty(&self, alpha: f64) -> Penalty {
        Penalty { positive: self.positive, ..Penalty::new(alpha, self.l1_ratio) }
    }

    fn learn_as(
        &self,
        name: &str,
        data: &Samples<'_, Numbers>,
        context: &Context<'_>,
    ) -> Result<LinearModel> {
        self.check(name, data)?;
        match subsets::solve(self, data, context)? {
            Some(model) => Ok(model),
            None => self.solve(&self.problem(name, data)?, context),
        }
    }

    /// Checks the form of the data and all settings but `alpha`.
    fn check(&self, name: &str, data: &Samples<'_, Numbers>) -> Result<()> {
        check::unit_interval("l1_ratio", self.l1_ratio)?;
        check::positive("tol", self.tol)?;
        check::at_least("max_iter", self.max_iter, 1)?;
        data.check_form(name, &self.abilities())
    }

    /// Checks the data and all settings but `alpha`.
    fn problem<'a>(&self, name: &str, data: &Samples<'a, Numbers>) -> Result<Problem<'a>> {
        self.check(name, data)?;
        if data.weights().is_some() {
            data.x().check_finite()?;
        }
        // The sums of squares reveal bad cells in the rows that have weight, which saves a pass.
        Problem::new(data, self.fit_intercept)
            .or_else(|error| data.x().check_finite().and(Err(error)))
    }

    fn grid(&self, problem: &Problem, count: usize, eps: Option<f64>) -> Result<Vec<f64>> {
        const MOST_PENALTIES: usize = 100_000;
        check::between("n_alphas", count, 1, MOST_PENALTIES)?;
        eps.map_or(Ok(()), |eps| check::share("eps", eps))?;
        // Without an L1 part, no penalty makes the coefficients 0.
        check::share("l1_ratio", self.l1_ratio)?;
        let (highest, weak) = problem.penalty_range(self.penalty(1.0));
        let highest = if highest > 0.0 { highest / self.l1_ratio } else { 1.0 };
        let lowest = (weak.l1 / self.l1_ratio).min(weak.l2 / (1.0 - self.l1_ratio));
        let depth = eps.unwrap_or((lowest / highest).max(1e-15));
        let steps = (count - 1).max(1) as f64;
        Ok((0..count).map(|k| highest * depth.powf(k as f64 / steps)).collect())
    }

    fn solve(&self, problem: &Problem, context: &Context<'_>) -> Result<LinearModel> {
        self.solve_along(problem, &mut Path::new(problem, self.tol, self.max_iter), context)
    }

    /// Continues a `path` that has only been at stronger penalties.
    fn solve_along(
        &self,
        problem: &Problem,
        path: &mut Path<'_>,
        context: &Context<'_>,
    ) -> Result<LinearModel> {
        /// Approaching a weak penalty in steps of this factor keeps the working sets small.
        const STEP: f64 = 0.2;
        const MOST_STEPS: usize = 6;
        check::non_negative("alpha", self.alpha)?;
        let penalty = self.penalty(self.alpha);
        let stops = std::iter::successors(Some(STEP * path.l1()), |l1| Some(STEP * l1));
        for l1 in stops.take(MOST_STEPS).take_while(|&l1| penalty.l1 > 0.0 && l1 > 2.0 * penalty.l1)
        {
            path.solve(Penalty { l1, ..penalty }, &context.quiet())?;
        }
        let end = path.solve(penalty, context)?;
        problem.model(&path.coefficients, end)
    }
}

/// Walks one path through the penalties of learners that differ in nothing else.
fn learn_along_paths<L: Learner<Target = Numbers, Model = LinearModel>>(
    batch: Batch<'_, L>,
    as_net: fn(&L) -> ElasticNet,
) {
    let (data, context) = (batch.data(), batch.context());
    // Without a penalty there may be many solutions, of which the start would choose one.
    let is_on_path = |net: &ElasticNet| net.alpha > 0.0;
    batch.share(
        |a, b| {
            let (a, b) = (as_net(a), as_net(b));
            is_on_path(&a) && is_on_path(&b) && a.alpha(1.0) == b.alpha(1.0)
        },
        |first, _| Ok((as_net(first), as_net(first).problem("ElasticNet", data)?)),
        |group, (first, problem)| {
            let mut path = Path::new(&problem, first.tol, first.max_iter);
            let fit = |learner: &L| as_net(learner).solve_along(&problem, &mut path, context);
            group.fit_in_turn(|learner| -as_net(learner).alpha, fit);
        },
    );
}

impl Learner for ElasticNet {
    type Target = Numbers;
    type Model = LinearModel;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<LinearModel> {
        self.learn_as("ElasticNet", data, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        learn_along_paths(batch, Self::clone);
    }

    fn abilities(&self) -> Abilities {
        Abilities::new().sparse(true).shift_invariant(self.fit_intercept)
    }
}

impl Learner for Lasso {
    type Target = Numbers;
    type Model = LinearModel;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<LinearModel> {
        self.as_elastic_net().learn_as("Lasso", data, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        learn_along_paths(batch, Self::as_elastic_net);
    }

    fn abilities(&self) -> Abilities {
        self.as_elastic_net().abilities()
    }
}
