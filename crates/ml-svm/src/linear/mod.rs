//! Linear machines: two learners that state a [`Dual`], and the choice of their solver.

mod coordinate;
mod newton;
mod problem;
mod sparse_weights;
mod svc;
mod svr;

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::{Context, Convergence, Result, Samples, StopReason, Target, check};
use ml_linalg::{Design, LinearPredictor, Rows};

use problem::{Point, Problem};
pub use svc::{LinearSvc, LinearSvcLoss, LinearSvcModel, LinearSvcPenalty};
pub use svr::{LinearSvr, LinearSvrLoss, LinearSvrModel};

use crate::dual::{Dual, worst};

/// Up to this many columns, Newton's method is quicker from the start.
const NARROW: usize = 200;

/// The settings that both learners have.
struct Solver {
    squared: bool,
    /// Whether the penalty is on absolute weights, which only squared hinges may have.
    is_l1: bool,
    fit_intercept: bool,
    tol: f64,
    max_iter: usize,
    seed: u64,
}

impl Solver {
    /// Fits one output for each of `outputs` problems on the same rows, which all have weight.
    fn fit<T: Target>(
        &self,
        data: &Samples<'_, T>,
        outputs: usize,
        dual: impl Fn(usize) -> Result<Dual> + Sync,
        context: &Context<'_>,
    ) -> Result<(LinearPredictor, Convergence)> {
        check::proper_fraction("tol", self.tol)?;
        check::at_least("max_iter", self.max_iter, 1)?;
        let x = data.x();
        let origin = match self.fit_intercept {
            true => Design::centered(x, data.weights()).origin().to_vec(),
            false => vec![0.0; x.ncols()],
        };
        let rows = Rows::new(&Design::shifted(x, origin.clone()));
        let norms = rows.squared_norms();
        check::no_overflow(&norms)?;
        let inner = if outputs == 1 { *context } else { context.quiet() };
        let fits = try_map(outputs, |output| {
            let dual = dual(output)?;
            let problem =
                Problem { x, origin: &origin, rows: &rows, norms: &norms, dual, solver: self };
            let (point, end) = self.solve(&problem, &inner)?;
            context.report("machines", output + 1, outputs)?;
            Ok((point.weights, problem.dual.level + point.intercept, end))
        })?;
        let coefficients = DMatrix::from_fn(outputs, x.ncols(), |output, j| fits[output].0[j]);
        let levels = fits.iter().map(|fit| fit.1).collect();
        let predictor = LinearPredictor::new(coefficients, &origin, levels)?;
        Ok((predictor, worst(fits.iter().map(|fit| fit.2))))
    }

    fn solve(&self, problem: &Problem<'_>, context: &Context<'_>) -> Result<(Point, Convergence)> {
        if self.is_l1 {
            return sparse_weights::minimise(problem, context);
        }
        let (mut point, mut spent) = (problem.start(), 0);
        if problem.rows.ncols() > NARROW {
            let end = coordinate::descend(problem, &mut point, context)?;
            if end.reason != StopReason::Stalled {
                return Ok((point, end));
            }
            spent = end.iterations;
        }
        let end = newton::minimise(problem, &mut point, spent, context)?;
        Ok((point, end))
    }
}

/// The accessors that both linear models have.
macro_rules! linear_model {
    ($model:ident, $solver:literal) => {
        impl ml_core::Importances for $model {
            fn importances(&self, spreads: &[f64]) -> Vec<f64> {
                ml_core::scores::linear_importances(self.coefficients(), spreads)
            }
        }

        impl $model {
            /// The coefficients, outputs × features.
            pub fn coefficients(&self) -> &ml_core::nalgebra::DMatrix<f64> {
                self.predictor.coefficients()
            }

            /// The intercept of each output, which is 0 if none was fitted.
            pub fn intercepts(&self) -> &[f64] {
                self.predictor.intercepts()
            }

            /// How the solver ended; with several outputs, for the one that fared worst.
            pub fn convergence(&self) -> Convergence {
                self.convergence
            }
        }

        impl ml_core::Model for $model {
            fn n_features(&self) -> usize {
                self.coefficients().ncols()
            }

            fn warnings(&self) -> Vec<ml_core::Warning> {
                self.convergence.warnings($solver)
            }
        }
    };
}
use linear_model;
