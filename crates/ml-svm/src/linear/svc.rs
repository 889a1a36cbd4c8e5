//! Linear support vector classification.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::random::DEFAULT_SEED;
use ml_core::{
    Abilities, ClassWeight, Classes, Classifier, Context, Convergence, Error, Features, Learner,
    PresentClasses, Result, Samples, check,
};
use ml_linalg::LinearPredictor;
use serde::{Deserialize, Serialize};

use super::{Solver, linear_model};
use crate::dual::Dual;

ml_core::choice! {
    /// The cost of a margin m.
    pub enum LinearSvcLoss {
        /// max(0, 1 − m).
        Hinge = "hinge",
        /// max(0, 1 − m)².
        SquaredHinge = "squared_hinge",
    }
}

ml_core::choice! {
    /// The cost of the coefficients β.
    pub enum LinearSvcPenalty {
        /// ½ ‖β‖².
        L2 = "l2",
        /// ‖β‖₁, which makes some exactly 0.
        L1 = "l1",
    }
}

ml_core::settings! {
    /// A linear support vector classifier: minimises C Σ wᵢ loss(yᵢ (b + xᵢ·β)) + ½ ‖β‖².
    ///
    /// With more than two classes, each is set against the rest. The intercept b is not penalised;
    /// scikit-learn's is, which makes its model depend on where each column has its zero.
    ///
    /// ```
    /// use ml_svm::{LinearSvc, LinearSvcLoss, prelude::*};
    ///
    /// let year = dmatrix![2000.0; 2001.0; 2005.0; 2006.0];
    /// let model = LinearSvc::new().loss(LinearSvcLoss::Hinge).fit(&year, &["old", "old", "recent", "recent"])?;
    /// assert!((model.coefficients()[0] - 0.5).abs() < 1e-6);
    /// assert_eq!(model.predict(&dmatrix![2002.9; 2003.1])?, ["old", "recent"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct LinearSvc {
        /// The cost of errors on the training rows. Lower it for smaller coefficients if the model
        /// overfits.
        c: f64 = 1.0,
        /// How a margin below 1 is charged: squared_hinge or hinge. Use hinge if some labels are
        /// wrong, since far errors then weigh less.
        loss: LinearSvcLoss = LinearSvcLoss::SquaredHinge,
        /// How the coefficients are charged: l2 or l1. Use l1, which needs the squared hinge, to
        /// give useless columns a coefficient of 0.
        penalty: LinearSvcPenalty = LinearSvcPenalty::L2,
        /// Whether each class's score has a constant term. Turn it off only if the columns already
        /// include a constant.
        fit_intercept: bool = true,
        /// A factor on the weight of each class's rows. Use balanced if a rare class matters as
        /// much as a common one; the scores then no longer follow the true shares.
        class_weight: ClassWeight = ClassWeight::Uniform,
        /// How far the fit may be from the best, as a share of the objective (the duality gap).
        /// Lower it if you need more digits; the solver already goes further where that is cheap.
        tol: f64 = 1e-4,
        /// The most passes and Newton steps. Raise it if the fit warns that it did not converge.
        max_iter: usize = 1000,
        /// The seed of the order in which rows of wide data are visited. There is seldom a reason
        /// to change it, as every order leads to nearly the same fit.
        seed: u64 = DEFAULT_SEED,
    }
}

/// The class that each machine is positive for. Two classes share one.
fn positive_classes(n_classes: usize) -> std::ops::Range<usize> {
    usize::from(n_classes == 2)..n_classes
}

impl Learner for LinearSvc {
    type Target = Classes;
    type Model = LinearSvcModel;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<LinearSvcModel> {
        let Self { c, fit_intercept, tol, max_iter, seed, .. } = *self;
        check::positive("c", c)?;
        data.check("LinearSvc", &self.abilities())?;
        let (data, classes) = data.class_weighted(&self.class_weight)?.with_present_classes()?;
        let positive = positive_classes(data.target().n_classes());
        let dual = |output: usize| {
            let rows = data.target().indices().iter().enumerate();
            let side = |(row, &class)| (class == positive.start + output, c * data.weight(row));
            Ok(Dual::classification(rows.map(side)))
        };
        let squared = self.loss == LinearSvcLoss::SquaredHinge;
        let is_l1 = self.penalty == LinearSvcPenalty::L1;
        if is_l1 && !squared {
            return Err(Error::parameter("loss", "hinge", "squared_hinge beside penalty=l1"));
        }
        let solver = Solver { squared, is_l1, fit_intercept, tol, max_iter, seed };
        let (predictor, convergence) = solver.fit(&data, positive.len(), dual, context)?;
        Ok(LinearSvcModel { predictor, classes, convergence })
    }

    fn abilities(&self) -> Abilities {
        Abilities::new().sparse(true).shift_invariant(self.fit_intercept)
    }
}

/// Linear margins. Two [fitted classes](Self::fitted_classes) have one output, which is positive for the
/// second; more have one each.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedLinearSvc")]
pub struct LinearSvcModel {
    predictor: LinearPredictor,
    classes: PresentClasses,
    convergence: Convergence,
}

#[derive(Deserialize)]
struct SavedLinearSvc {
    predictor: LinearPredictor,
    classes: PresentClasses,
    convergence: Convergence,
}

linear_model!(LinearSvcModel, "the linear support vector classifier");

impl LinearSvcModel {
    /// The indices of the classes that had weight at training. The others are never predicted.
    pub fn fitted_classes(&self) -> &[usize] {
        self.classes.indices()
    }
}

impl Classifier for LinearSvcModel {
    fn n_classes(&self) -> usize {
        self.classes.n_classes()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.predictor.class_scores(x, &self.classes)
    }
}

impl TryFrom<SavedLinearSvc> for LinearSvcModel {
    type Error = Error;
    fn try_from(
        SavedLinearSvc { predictor, classes, convergence }: SavedLinearSvc,
    ) -> Result<Self> {
        let outputs = positive_classes(classes.indices().len()).len();
        check::saved(predictor.intercepts().len() == outputs, "outputs and classes differ")?;
        Ok(Self { predictor, classes, convergence })
    }
}

impl ml_core::LinearFunctions for LinearSvcModel {
    fn linear_form(&self) -> ml_core::LinearForm {
        ml_core::LinearForm::new(self.coefficients(), self.intercepts())
            .of_classes(self.fitted_classes())
    }
}

impl Export for LinearSvcModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(self.predictor.export_scores(x, &self.classes))
    }
}
