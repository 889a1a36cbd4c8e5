//! Logistic regression, binary and multinomial.

mod curvature;
mod model;
mod objective;
mod proximal;
mod row_space;
mod solver;
mod wald;

use ml_core::nalgebra::DMatrix;
use ml_core::{
    Abilities, Batch, ClassWeight, Classes, Context, Error, Learner, PresentClasses, Result,
    Samples, check,
};

use model::LogisticFit;
pub use model::LogisticModel;
use objective::Objective;
pub(crate) use objective::outputs_for;
use row_space::RowSpace;

use crate::coordinate::Penalty;
use crate::inference::Uncertainty;
use crate::{collinear, passes};

ml_core::settings! {
    /// Logistic regression: minimises C Σ wᵢ (−ln P(yᵢ | xᵢ)) + ρ ‖β‖₁ + ½ (1 − ρ) ‖β‖², where ρ is
    /// `l1_ratio`.
    ///
    /// With two classes, b + x·β is the log odds of the second. With more, each class has such a score
    /// and P is their softmax. Intercepts are not penalised. The objective is scikit-learn's. Without a
    /// penalty, up to 1,000 collinear columns get the shortest coefficients, in units of their spreads.
    ///
    /// ```
    /// use ml_linear::{LogisticRegression, prelude::*};
    ///
    /// let dose = dmatrix![0.0; 0.0; 0.0; 1.0; 1.0; 1.0];
    /// let cured = [false, false, true, false, true, true];
    /// let model = LogisticRegression::new().c(f64::INFINITY).fit(&dose, &cured)?;
    /// assert!((model.predict_proba(&dmatrix![1.0])?[(0, 1)] - 2.0 / 3.0).abs() < 1e-9);
    ///
    /// let log_odds_ratio = model.inference()?.coefficients[0];
    /// assert!((log_odds_ratio.value - 4_f64.ln()).abs() < 1e-9);
    /// assert!((log_odds_ratio.std_error - 3_f64.sqrt()).abs() < 1e-9);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct LogisticRegression {
        /// How closely to fit the training rows: the inverse of the penalty's strength. Lower it if
        /// the model overfits, or give infinity for no penalty and standard errors.
        c: f64 = 1.0,
        /// The share of the penalty that is on absolute coefficients. Raise it towards 1 to give
        /// the useless columns a coefficient of exactly 0.
        l1_ratio: f64 = 0.0,
        /// Whether each class's score has a constant term. Turn it off only if the columns already
        /// include a constant.
        fit_intercept: bool = true,
        /// A factor on the weight of each class's rows. Use balanced if a rare class matters as
        /// much as a common one; the scores then no longer follow the true shares.
        class_weight: ClassWeight = ClassWeight::Uniform,
        /// The solver stops when it expects to gain less than this share of the objective. Raise it
        /// for a quicker, rougher fit.
        ///
        /// scikit-learn's bounds the gradient instead, which depends on the units of the columns.
        tol: f64 = 1e-10,
        /// The most iterations of the solver. Raise it if the fit warns that it did not converge.
        max_iter: usize = 1000,
    }
}

/// Beyond this, a matrix of columns × columns would cost more than the fit.
const MOST_SHORTENED_COLUMNS: usize = 1000;

/// The parameters of the last fit along a path of penalties, from which the next starts.
type Latest = Option<DMatrix<f64>>;

impl LogisticRegression {
    /// The model for each of `cs`, in their order; the setting `c` plays no part. Each fit starts from that
    /// of the next stronger penalty, which is quicker than fitting them apart.
    pub fn path(&self, data: &Samples<'_, Classes>, cs: &[f64]) -> Result<Vec<LogisticModel>> {
        self.path_with(data, cs, &Context::new())
    }

    /// [`path`](Self::path) with progress reports and cancellation.
    pub fn path_with(
        &self,
        data: &Samples<'_, Classes>,
        cs: &[f64],
        context: &Context<'_>,
    ) -> Result<Vec<LogisticModel>> {
        let mut order: Vec<usize> = (0..cs.len()).collect();
        order.sort_by(|&a, &b| cs[a].total_cmp(&cs[b]));
        let (mut latest, mut models) = (None, Vec::new());
        for place in order {
            context.report("penalties", models.len(), cs.len())?;
            // Without a penalty there may be no optimum, and the start would decide the end.
            latest.take_if(|_| cs[place].is_infinite());
            let learner = self.clone().c(cs[place]);
            models.push((place, learner.learn_from(data, &mut latest, &context.quiet())?));
        }
        models.sort_by_key(|model| model.0);
        Ok(models.into_iter().map(|model| model.1).collect())
    }

    fn check(&self) -> Result<()> {
        if self.c.is_nan() || self.c < f64::MIN_POSITIVE {
            return Err(Error::parameter("c", self.c, "above 0, or infinity for no penalty"));
        }
        check::unit_interval("l1_ratio", self.l1_ratio)?;
        check::non_negative("tol", self.tol)?;
        check::at_least("max_iter", self.max_iter, 1)
    }

    fn solve_with_l1(
        &self,
        data: &Samples<'_, Classes>,
        classes: PresentClasses,
        latest: &mut Latest,
        context: &Context<'_>,
    ) -> Result<LogisticFit> {
        let objective = Objective::new(data, self.fit_intercept, 0.0);
        let penalty = Penalty::new(self.c.recip(), self.l1_ratio);
        let (parameters, convergence) = proximal::minimise(
            &objective,
            penalty,
            latest.take(),
            self.tol,
            self.max_iter,
            context,
        )?;
        let predictor = objective.predictor(latest.insert(parameters))?;
        Ok(LogisticFit { predictor, classes, convergence, uncertainty: Uncertainty::Penalised })
    }

    fn solve(
        &self,
        data: &Samples<'_, Classes>,
        classes: PresentClasses,
        latest: &mut Latest,
        context: &Context<'_>,
    ) -> Result<LogisticFit> {
        let objective = Objective::new(data, self.fit_intercept, self.c.recip());
        let (mut optimum, convergence) =
            solver::minimise(&objective, latest.take(), self.tol, self.max_iter, context)?;
        let uncertainty = wald::uncertainty(&objective, &optimum, convergence, context)?;
        let may_be_collinear =
            !matches!(uncertainty, Uncertainty::Known { .. } | Uncertainty::Penalised);
        if may_be_collinear && data.ncols() <= MOST_SHORTENED_COLUMNS {
            collinear::shorten(&objective.design, data.weights(), &mut optimum.parameters)?;
        }
        Ok(LogisticFit {
            predictor: objective.predictor(latest.insert(optimum.parameters))?,
            classes,
            convergence,
            uncertainty,
        })
    }

    fn learn_from(
        &self,
        data: &Samples<'_, Classes>,
        latest: &mut Latest,
        context: &Context<'_>,
    ) -> Result<LogisticModel> {
        self.check()?;
        data.check("LogisticRegression", &self.abilities())?;
        let (data, classes) = data.class_weighted(&self.class_weight)?.with_present_classes()?;
        if self.l1_ratio > 0.0 && self.c.is_finite() {
            return self.solve_with_l1(&data, classes, latest, context).map(LogisticModel);
        } else if self.c.is_infinite() || !RowSpace::helps(&data) {
            // Only a penalty makes the fit the same in any basis.
            return self.solve(&data, classes, latest, context).map(LogisticModel);
        }
        if let Some(worth) = RowSpace::worth_in_iterations(&data) {
            let max_iter = worth.min(self.max_iter);
            let mut direct =
                latest.take_if(|own| own.ncols() == data.ncols() + usize::from(self.fit_intercept));
            let fit = self.clone().max_iter(max_iter).solve(
                &data,
                classes.clone(),
                &mut direct,
                context,
            )?;
            if fit.convergence.converged() {
                *latest = direct;
                return Ok(LogisticModel(fit));
            }
        }
        let design = passes::design(data.x(), data.weights(), self.fit_intercept);
        let (space, coordinates) = RowSpace::new(&data, design.origin())?;
        let fit = self.solve(&coordinates, classes, latest, context)?;

        Ok(LogisticModel(LogisticFit { predictor: space.widen(&fit.predictor)?, ..fit }))
    }
}

impl Learner for LogisticRegression {
    type Target = Classes;
    type Model = LogisticModel;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<LogisticModel> {
        self.learn_from(data, &mut None, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        let (data, context) = (batch.data(), batch.context());
        batch.share(
            // Without a penalty there may be no optimum, and the start would decide the end.
            |a, b| a.c.is_finite() && b.c.is_finite() && a.clone().c(b.c) == *b,
            |_, _| Ok(None),
            |group, mut latest| {
                group.fit_in_turn(|one| one.c, |one| one.learn_from(data, &mut latest, context));
            },
        );
    }

    fn abilities(&self) -> Abilities {
        Abilities::new()
            .sparse(true)
            .shift_invariant(self.fit_intercept)
            .unpenalised(self.c == f64::INFINITY)
    }
}
