//! Support vector regression with a kernel.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::statistics::quantile;
use ml_core::{Abilities, Context, Features, Learner, Numbers, Regressor, Result, Samples, check};
use serde::{Deserialize, Serialize};

use super::expansion::{Expansion, Single};
use super::{Gamma, Kernel, abilities, kernel_model, kernel_settings};
use crate::dual::Dual;
use crate::weights::with_capped_weights;

kernel_settings! {
    /// Support vector regression: minimises C Σ wᵢ max(0, |yᵢ − f(xᵢ)| − ε) + ½ ‖f‖² over the functions
    /// that the kernel spans, plus an intercept (Drucker and others, 1997).
    ///
    /// ```
    /// use ml_svm::{Svr, prelude::*};
    ///
    /// let x = DMatrix::from_fn(60, 1, |row, _| row as f64 / 10.0);
    /// let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
    /// let model = Svr::new().c(10.0).epsilon(0.01).fit(&x, &y)?;
    /// assert!((model.predict(&dmatrix![1.55])?[0] - 1.0).abs() < 0.02);
    /// # Ok::<(), Error>(())
    /// ```
    Svr {
        /// The cost of errors on the training rows; by default the target's standard deviation.
        /// Lower it for a smoother fit, and raise it if the model underfits.
        ///
        /// scikit-learn's 1 is the same for a standardised target, but predicts nearly a constant
        /// for one in large units.
        c: Option<f64> = None,
        /// The largest residual that costs nothing, in the target's units. Raise it for a smaller,
        /// quicker model with fewer support vectors.
        ///
        /// By default it is a tenth of the target's standard deviation, where scikit-learn has 0.1
        /// in any units.
        epsilon: Option<f64> = None,
    }
}

impl Learner for Svr {
    type Target = Numbers;
    type Model = SvrModel;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<SvrModel> {
        let (function, solver, data) = self.prepare(data)?;
        let data = data.without_weightless_rows()?;
        let mut dual = Dual::regression(&data, self.c, self.epsilon, true)?;
        // A far group of targets must not loosen the tolerance for the others.
        let bulk = median_deviation(&with_capped_weights(&data)?).max(dual.epsilon);
        if bulk > 0.0 {
            dual.unit = dual.unit.min(10.0 * bulk);
        }
        let (rows, start) = ((0..data.nrows()).collect::<Vec<_>>(), vec![0.0; data.nrows()]);
        let (machine, end, _) =
            solver.solve(&function, (data.x(), &rows), &dual, &start, context)?;
        Expansion::new(function, data.x(), vec![machine], end)?.try_into().map(SvrModel)
    }

    fn abilities(&self) -> Abilities {
        abilities(self.kernel, self.gamma)
    }
}

/// The median distance of a target from the median.
fn median_deviation(data: &Samples<'_, Numbers>) -> f64 {
    let targets = data.target().values().iter().enumerate();
    let mut pairs: Vec<_> = targets.map(|(row, &y)| (y, data.weight(row))).collect();
    let median = quantile(&mut pairs, 0.5).unwrap_or(0.0);
    pairs.iter_mut().for_each(|pair| pair.0 = (pair.0 - median).abs());
    quantile(&mut pairs, 0.5).unwrap_or(0.0)
}

/// A weighted sum of kernel values that predicts a number.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SvrModel(Single);

kernel_model!(SvrModel, "support vector regression", 0.expansion);

impl Regressor for SvrModel {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        self.0.values(x)
    }
}

impl Export for SvrModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(self.0.expansion.export(x).into())
    }
}
