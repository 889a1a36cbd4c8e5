//! The one-class support vector machine.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::{
    Abilities, Context, Error, Features, Learner, NoTarget, OutlierDetector, Result, Samples, check,
};
use serde::{Deserialize, Serialize};

use super::expansion::{Expansion, Single};
use super::{Gamma, Kernel, abilities, kernel_model, kernel_settings};
use crate::dual::Dual;

kernel_settings! {
    /// Finds a region that holds most rows: minimises Σ wᵢ max(0, ρ − f(xᵢ)) − ν ρ Σ wᵢ + ½ ‖f‖²
    /// (Schölkopf and others, 2001).
    ///
    /// A row's score is ρ − f(x), the negative of scikit-learn's `decision_function`, less the solver's
    /// tolerance, so that rows on the boundary count as inside. Outliers score above 0.
    ///
    /// The linear and polynomial kernels set the rows apart from the origin, so a fit fails if the rows
    /// surround it, as centred ones may.
    ///
    /// ```
    /// use ml_svm::{OneClassSvm, prelude::*};
    ///
    /// let x = DMatrix::from_fn(50, 1, |row, _| (row as f64 / 25.0 - 1.0).powi(3));
    /// let model = OneClassSvm::new().nu(0.2).gamma(0.5).fit(&x)?;
    /// assert_eq!(model.is_outlier(&dmatrix![0.0; 3.0])?, [false, true]);
    /// # Ok::<(), Error>(())
    /// ```
    OneClassSvm {
        /// The largest share of the training rows that may be outliers, and the least share that
        /// are support vectors. Set it to the share of outliers that you expect, such as 0.05.
        nu: f64 = 0.5,
    }
}

impl Learner for OneClassSvm {
    type Target = NoTarget;
    type Model = OneClassSvmModel;

    fn learn(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<Self::Model> {
        check::share("nu", self.nu)?;
        let (mut function, solver, data) = self.prepare(data)?;
        if self.kernel == Kernel::Linear {
            // The rows are separated from the origin, which therefore cannot move.
            function.origin.fill(0.0);
        }
        let data = data.without_weightless_rows()?;
        let rows: Vec<usize> = (0..data.nrows()).collect();
        let mut left = self.nu * data.total_weight();
        let dual = Dual {
            targets: vec![0.0; rows.len()],
            bounds: rows.iter().map(|&row| (0.0, data.weight(row))).collect(),
            epsilon: 0.0,
            unit: left.min(data.total_weight() / rows.len() as f64)
                * function.typical_size(data.x()),
            level: 0.0,
        };
        let fill = |&(_, most): &(f64, f64)| {
            let value = left.min(most);
            left -= value;
            value
        };
        let start: Vec<f64> = dual.bounds.iter().map(fill).collect();
        let (mut machine, end, tolerance) =
            solver.solve(&function, (data.x(), &rows), &dual, &start, context)?;
        machine.intercept += tolerance;
        let model: Single = Expansion::new(function, data.x(), vec![machine], end)?.try_into()?;
        if matches!(self.kernel, Kernel::Linear | Kernel::Polynomial) {
            check_apart_from_origin(&model, tolerance)?;
        }
        Ok(OneClassSvmModel(model))
    }

    fn abilities(&self) -> Abilities {
        abilities(self.kernel, self.gamma).shift_invariant(self.kernel == Kernel::Rbf)
    }
}

/// Where the rows surround the origin of the kernel's space the optimum is f = 0, and the scores would be
/// only what the solver left over. ‖f‖² = Σ βᵢ f(xᵢ) is then at most Σ βᵢ times its `tolerance`.
fn check_apart_from_origin(model: &Single, tolerance: f64) -> Result<()> {
    let machine = &model.expansion.machines()[0];
    let values = model.values((&model.expansion.support_vectors()).into())?;
    let (square, total) = machine.terms.iter().fold((0.0, 0.0), |(square, total), &(i, beta)| {
        (square + beta * (values[i] - machine.intercept), total + beta)
    });
    if square.abs() > tolerance * total {
        return Ok(());
    }
    let message = "this kernel cannot separate the rows from the origin, which lies among them; \
                   use the rbf kernel, or leave the columns uncentred";
    Err(Error::Degenerate(message.to_owned()))
}

/// A weighted sum of kernel values that is high where the training rows were.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OneClassSvmModel(Single);

kernel_model!(OneClassSvmModel, "the one-class support vector machine", 0.expansion);

impl OutlierDetector for OneClassSvmModel {
    fn unusualness(&self, x: Features<'_>) -> Result<Vec<f64>> {
        Ok(self.0.values(x)?.into_iter().map(|value| -value).collect())
    }

    fn threshold(&self) -> f64 {
        0.0
    }
}

impl Export for OneClassSvmModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok((-self.0.expansion.export(x)).into())
    }
}
