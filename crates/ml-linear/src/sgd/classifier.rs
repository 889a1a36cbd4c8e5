//! Classification by stochastic gradient descent.

use std::fmt;
use std::sync::Arc;

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::loss::{self, Loss};
use ml_core::nalgebra::DMatrix;
use ml_core::settings::Settings;
use ml_core::{
    Abilities, ClassList, ClassWeight, Classes, Classifier, Context, Convergence, Error, Features,
    Float, IntoTarget, Labelled, Labels, Learner, Model, PresentClasses, Result, Samples,
    ScaleInvariance, Warning, check,
};
use ml_linalg::LinearPredictor;
use serde::{Deserialize, Serialize};

use super::descent::{Effort, Plan, State};
use super::units::{Scale, with_capped_weights};
use super::{SgdCheckpoint, WithLoss, sgd_learner};
use crate::logistic::outputs_for;

ml_core::choice! {
    /// The cost of a margin m.
    pub enum SgdClassifierLoss {
        /// max(0, 1 − m): a linear support vector machine.
        Hinge = "hinge",
        /// max(0, 1 − m)².
        SquaredHinge = "squared_hinge",
        /// ln(1 + exp(−m)): logistic regression.
        LogLoss = "log_loss",
        /// max(0, −m): the averaged perceptron.
        Perceptron = "perceptron",
        /// max(0, 1 − m)² down to m = −1, and linear below (Zhang, 2004).
        ModifiedHuber = "modified_huber",
    }
}

struct ModifiedHuber;

impl Loss for ModifiedHuber {
    fn value(&self, target: f64, score: f64) -> f64 {
        match target * score {
            margin if margin < -1.0 => -4.0 * margin,
            margin => (1.0 - margin).max(0.0).powi(2),
        }
    }

    fn gradient(&self, target: f64, score: f64) -> f64 {
        -2.0 * target * (1.0 - target * score).clamp(0.0, 2.0)
    }
}

sgd_learner! {
    /// A linear classifier for any margin loss: minimises its mean plus an elastic-net penalty by
    /// averaged stochastic gradient descent (Polyak and Juditsky, 1992).
    ///
    /// With more than two classes, each is set against the rest; the loss gets targets of −1 and +1.
    /// Features are standardised internally, so the defaults suit any units. The model has scores; for
    /// probabilities, calibrate it. For data larger than memory, use a [`stream`](Self::stream).
    ///
    /// ```
    /// use ml_linear::{SgdClassifier, SgdClassifierLoss, prelude::*};
    ///
    /// let x = dmatrix![0.0, 0.0; 0.0, 1.0; 1.0, 0.0; 1.0, 1.0];
    /// let both = [false, false, false, true];
    /// let perceptron = SgdClassifier::new().loss(SgdClassifierLoss::Perceptron).fit(&x, &both)?;
    /// assert_eq!(perceptron.predict(&x)?, both);
    /// # Ok::<(), Error>(())
    /// ```
    SgdClassifier(Classes) -> SgdClassifierModel {
        /// What is minimised: hinge, squared_hinge, log_loss, perceptron or modified_huber. Use
        /// log_loss for probabilities, or keep hinge for a support vector machine.
        loss: SgdClassifierLoss = SgdClassifierLoss::Hinge,
        /// A factor on the weight of each class's rows. Use balanced if a rare class matters as
        /// much as a common one; a stream needs the factors themselves.
        class_weight: ClassWeight = ClassWeight::Uniform,
    }
}

impl SgdClassifier {
    /// Starts to learn batch by batch. `classes` lists every label that may come, in any order.
    pub fn stream<L: Ord + Clone>(&self, classes: &[L]) -> Result<SgdClassifierStream<L>> {
        self.check_class_weight()?;
        self.open(classes)
    }

    /// Fits `data` as [`learn`](Learner::learn) does, after any `earlier` progress, and gives a stream that goes on
    /// from there.
    pub fn settled_stream(
        &self,
        earlier: Option<SgdCheckpoint>,
        data: &Samples<'_, Classes>,
        context: &Context<'_>,
    ) -> Result<SgdClassifierStream<usize>> {
        let stream = self.open(&Vec::from_iter(0..data.target().n_classes()))?;
        let mut stream = earlier.into_iter().try_fold(stream, SgdClassifierStream::resume)?;
        stream.learn(data, Effort::UntilSettled, context).map(|()| stream)
    }

    fn check_class_weight(&self) -> Result<()> {
        if self.class_weight == ClassWeight::Balanced {
            let expected =
                "none or one number for each class, since a stream's totals are not known";
            return Err(Error::parameter("class_weight", "balanced", expected));
        }
        Ok(())
    }

    fn open<L: Ord + Clone>(&self, classes: &[L]) -> Result<SgdClassifierStream<L>> {
        self.check_used()?;
        let mut sorted = classes.to_vec();
        sorted.sort();
        sorted.dedup();
        let (_, labels): (Classes, _) = classes.into_target()?;
        let seen = vec![false; sorted.len()];
        Ok(SgdClassifierStream {
            learner: self.clone(),
            loss: self.named_loss(),
            sorted,
            labels,
            seen,
            state: None,
            convergence: None,
        })
    }

    fn named_loss(&self) -> Arc<dyn Loss> {
        match self.loss {
            SgdClassifierLoss::Hinge => Arc::new(loss::Hinge::default()),
            SgdClassifierLoss::SquaredHinge => Arc::new(loss::SquaredHinge),
            SgdClassifierLoss::LogLoss => Arc::new(loss::Logistic),
            SgdClassifierLoss::Perceptron => Arc::new(loss::Hinge { margin: 0.0 }),
            SgdClassifierLoss::ModifiedHuber => Arc::new(ModifiedHuber),
        }
    }

    fn start(&self, loss: Arc<dyn Loss>, data: &Samples<'_, Classes>) -> Result<State> {
        State::new(self.plan(), loss, data, outputs_for(data.target().n_classes()), 0.0)
    }

    fn learn_with(
        &self,
        own_loss: Option<Arc<dyn Loss>>,
        data: &Samples<'_, Classes>,
        context: &Context<'_>,
    ) -> Result<SgdClassifierModel> {
        self.check_used()?;
        if own_loss.is_some() {
            self.check_no_named_loss()?;
        }
        data.check("SgdClassifier", &self.abilities())?;
        let (data, classes) = with_capped_weights(data)?
            .class_weighted(&self.class_weight)?
            .with_present_classes()?;
        let state = self.start(own_loss.unwrap_or_else(|| self.named_loss()), &data)?;
        let (state, convergence) = state.after(
            &data,
            signs(&data),
            Scale::of_margins(&*state.loss),
            Effort::UntilSettled,
            context,
        )?;
        let outputs: Vec<usize> = (0..outputs_for(classes.indices().len())).collect();
        Ok(SgdClassifierModel { predictor: state.predictor(&outputs)?, classes, convergence })
    }
}

/// The target of each output and row.
fn signs<'a>(data: &'a Samples<'_, Classes>) -> impl Fn(usize, usize) -> f64 + 'a {
    let (y, first) = (data.target().indices(), usize::from(data.target().n_classes() == 2));
    move |output, row| if y[row] == first + output { 1.0 } else { -1.0 }
}

impl WithLoss<SgdClassifier> {
    /// As [`SgdClassifier::stream`].
    pub fn stream<L: Ord + Clone>(&self, classes: &[L]) -> Result<SgdClassifierStream<L>> {
        self.learner.check_no_named_loss()?;
        Ok(SgdClassifierStream { loss: self.loss.clone(), ..self.learner.stream(classes)? })
    }
}

/// A classification in progress, which takes one pass over each batch and keeps none of its rows.
///
/// Batches should come in no particular order, and may come again. One may lack any of the classes, and
/// one that is refused changes nothing.
///
/// ```
/// use ml_linear::{SgdClassifier, prelude::*};
///
/// let mut stream = SgdClassifier::new().stream(&["low", "high"])?;
/// for _ in 0..20 {
///     stream.update(&dmatrix![1.0; 2.0], &["low", "low"])?;
///     stream.update(&dmatrix![8.0; 3.0; 9.0], &["high", "low", "high"])?;
/// }
/// assert_eq!(stream.model()?.predict(&dmatrix![0.0; 10.0])?, ["low", "high"]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct SgdClassifierStream<L> {
    learner: SgdClassifier,
    loss: Arc<dyn Loss>,
    sorted: Vec<L>,
    labels: ClassList<L>,
    /// Whether each class has had weight.
    seen: Vec<bool>,
    state: Option<State>,
    convergence: Option<Convergence>,
}

impl<L> fmt::Debug for SgdClassifierStream<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SgdClassifierStream")
            .field("learner", &self.learner)
            .finish_non_exhaustive()
    }
}

impl<L: Ord + Clone> SgdClassifierStream<L> {
    /// Learns from the rows of `x` and their labels `y`.
    pub fn update<'a>(&mut self, x: impl Into<Features<'a>>, y: &[L]) -> Result<()> {
        self.update_with(&Samples::new(x, self.target(y)?)?, &Context::new())
    }

    /// Learns from a batch with one weight for each row.
    pub fn update_weighted<'a, F: Float>(
        &mut self,
        x: impl Into<Features<'a>>,
        y: &[L],
        weights: &[F],
    ) -> Result<()> {
        let weights = weights.iter().map(|weight| weight.to_f64()).collect();
        self.update_with(&Samples::new(x, self.target(y)?)?.with_weights(weights)?, &Context::new())
    }

    /// Learns from rows whose labels are places among the sorted classes, with cancellation.
    pub fn update_with(
        &mut self,
        data: &Samples<'_, Classes>,
        context: &Context<'_>,
    ) -> Result<()> {
        self.learner.check_class_weight()?;
        self.learn(data, Effort::OnePass, context)
    }

    /// What it has learned, unless it has had no batch.
    pub fn checkpoint(&self) -> Option<SgdCheckpoint> {
        let descent = self.state.as_ref()?.progress.clone();
        Some(SgdCheckpoint { descent, seen: self.seen.clone(), baseline: None })
    }

    /// The same stream, as if it had had the batches of `checkpoint` and no others.
    pub fn resume(self, checkpoint: SgdCheckpoint) -> Result<Self> {
        let SgdCheckpoint { descent, seen, .. } = checkpoint;
        check::count("classes in the checkpoint", self.seen.len(), seen.len())?;
        let state = State::resume(
            self.learner.plan(),
            self.loss.clone(),
            descent,
            outputs_for(seen.len()),
        )?;
        Ok(Self { seen, state: Some(state), convergence: None, ..self })
    }

    /// As [`model`](Self::model), but with an output for each class, also those that have had no rows.
    pub fn model_of_all_classes(&self) -> Result<Labelled<SgdClassifierModel, L>> {
        self.model_of(vec![true; self.seen.len()])
    }

    /// The model of the batches so far. Fails until two classes have had rows.
    pub fn model(&self) -> Result<Labelled<SgdClassifierModel, L>> {
        self.model_of(self.seen.clone())
    }

    fn model_of(&self, present: Vec<bool>) -> Result<Labelled<SgdClassifierModel, L>> {
        let state = self.state.as_ref().ok_or(Error::Empty("rows"))?;
        let classes = PresentClasses::try_from(present).map_err(|_| Error::SingleClass)?;
        // Two classes share the output of the second, which has been set against just the first.
        let outputs = match classes.indices() {
            _ if self.seen.len() == 2 => &[0],
            [_, second] => std::slice::from_ref(second),
            all => all,
        };
        let (predictor, convergence) = (state.predictor(outputs)?, self.convergence);
        Ok(self.labels.attach(SgdClassifierModel { predictor, classes, convergence }))
    }

    fn target(&self, y: &[L]) -> Result<Classes> {
        let index = |(row, label): (usize, &L)| {
            self.sorted.binary_search(label).map_err(|_| {
                Error::Input(format!(
                    "the label of row {row} is not among the classes of the stream"
                ))
            })
        };
        Classes::new(y.iter().enumerate().map(index).collect::<Result<_>>()?, self.sorted.len())
    }

    fn learn(
        &mut self,
        data: &Samples<'_, Classes>,
        effort: Effort,
        context: &Context<'_>,
    ) -> Result<()> {
        check::count("classes", self.seen.len(), data.target().n_classes())?;
        data.check("SgdClassifier", &self.learner.abilities())?;
        let data = with_capped_weights(data)?
            .class_weighted(&self.learner.class_weight)?
            .without_weightless_rows()?;
        let pass = |state: &State| {
            state.after(&data, signs(&data), Scale::of_margins(&*state.loss), effort, context)
        };
        let (state, convergence) = match &self.state {
            Some(state) => pass(state)?,
            None => pass(&self.learner.start(self.loss.clone(), &data)?)?,
        };
        (self.state, self.convergence) = (Some(state), convergence);
        data.target().indices().iter().for_each(|&class| self.seen[class] = true);
        Ok(())
    }
}

/// Linear margins. Two [fitted classes](Self::fitted_classes) have one output, which is positive for the
/// second; more have one each.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedMargins")]
pub struct SgdClassifierModel {
    predictor: LinearPredictor,
    classes: PresentClasses,
    convergence: Option<Convergence>,
}

#[derive(Deserialize)]
struct SavedMargins {
    predictor: LinearPredictor,
    classes: PresentClasses,
    convergence: Option<Convergence>,
}

impl ml_core::LinearFunctions for SgdClassifierModel {
    fn linear_form(&self) -> ml_core::LinearForm {
        ml_core::LinearForm::new(self.coefficients(), self.intercepts())
            .of_classes(self.fitted_classes())
    }
}

impl ml_core::Importances for SgdClassifierModel {
    fn importances(&self, spreads: &[f64]) -> Vec<f64> {
        ml_core::scores::linear_importances(self.coefficients(), spreads)
    }
}

impl SgdClassifierModel {
    /// The coefficients, outputs × features.
    pub fn coefficients(&self) -> &DMatrix<f64> {
        self.predictor.coefficients()
    }

    /// The intercept of each output, which is 0 if none was fitted.
    pub fn intercepts(&self) -> &[f64] {
        self.predictor.intercepts()
    }

    /// The indices of the classes that had weight at training. The others are never predicted.
    pub fn fitted_classes(&self) -> &[usize] {
        self.classes.indices()
    }

    /// The probability of each class, if the model was fitted with this `loss`: the log loss or the modified Huber
    /// loss. Each class is estimated against the rest, and the estimates are scaled to sum to 1.
    pub fn probabilities_under<'a>(
        &self,
        loss: SgdClassifierLoss,
        x: impl Into<Features<'a>>,
    ) -> Result<DMatrix<f64>> {
        let share: fn(f64) -> f64 = match loss {
            SgdClassifierLoss::LogLoss => |margin| (1.0 + (-margin).exp()).recip(),
            SgdClassifierLoss::ModifiedHuber => |margin| margin.clamp(-1.0, 1.0).midpoint(1.0),
            _ => return Err(Error::parameter("loss", loss.name(), "log_loss or modified_huber")),
        };
        let mut margins = self.predictor.apply(x.into())?;
        if margins.ncols() == 1 {
            margins = DMatrix::from_fn(margins.nrows(), 2, |row, j| [-1.0, 1.0][j] * margins[row]);
        }
        let mut shares = margins.map(share);
        for mut row in shares.row_iter_mut() {
            match row.sum() {
                0.0 => row.fill((row.len() as f64).recip()),
                total => row /= total,
            }
        }
        Ok(self.classes.expand(shares, 0.0))
    }

    /// How the slowest output's descent ended, unless its last batch had just one pass.
    pub fn convergence(&self) -> Option<Convergence> {
        self.convergence
    }
}

impl Model for SgdClassifierModel {
    fn n_features(&self) -> usize {
        self.coefficients().ncols()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.convergence.map_or_else(Vec::new, |end| end.warnings("stochastic gradient descent"))
    }
}

impl Classifier for SgdClassifierModel {
    fn n_classes(&self) -> usize {
        self.classes.n_classes()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.predictor.class_scores(x, &self.classes)
    }
}

impl TryFrom<SavedMargins> for SgdClassifierModel {
    type Error = Error;
    fn try_from(SavedMargins { predictor, classes, convergence }: SavedMargins) -> Result<Self> {
        let outputs = outputs_for(classes.indices().len());
        check::saved(predictor.intercepts().len() == outputs, "outputs and classes differ")?;
        Ok(Self { predictor, classes, convergence })
    }
}

impl Export for SgdClassifierModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(self.predictor.export_scores(x, &self.classes))
    }
}
