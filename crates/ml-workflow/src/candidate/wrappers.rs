//! Learners that adapt another to what training asks of it. Their models are the library's own.

use ml_catalog::{AnyLearner, IntoNode, Node, Outcome, OutcomeKind};
use ml_core::{
    Abilities, Batch, ClassWeight, Classes, Context, Error, Learner, Numbers, PartialClasses,
    Result, Samples,
};
use ml_eval::{Calibrated, DummyClassifier};

/// Fits a classifier to the rows that have a class.
pub(super) struct OnLabelled(pub(super) AnyLearner);

impl Learner for OnLabelled {
    type Target = PartialClasses;
    type Model = Node;

    fn learn(&self, data: &Samples<'_, PartialClasses>, context: &Context<'_>) -> Result<Node> {
        data.x().check_finite_or_missing()?;
        let (rows, classes) = data.target().labelled();
        self.0.learn(&data.select(&rows)?.with_target(Outcome::Classes(classes))?, context)
    }
}

/// Fits the first learner, or the second if the first refuses the kind of features.
pub(super) struct Fallback(pub(super) AnyLearner, pub(super) AnyLearner);

impl Learner for Fallback {
    type Target = Outcome;
    type Model = Node;

    fn learn(&self, data: &Samples<'_, Outcome>, context: &Context<'_>) -> Result<Node> {
        match self.0.learn(data, context) {
            Err(Error::Unsupported(_) | Error::MissingValue { .. }) => self.1.learn(data, context),
            result => result,
        }
    }
}

/// Calibrates a classifier that turns out to have only scores.
pub(super) struct WithProbabilities {
    pub(super) learner: AnyLearner,
    /// Whether it is calibrated even if it has probabilities.
    pub(super) always: bool,
    /// Its class weights, and itself without them. Calibration would undo them, unless it gets them too.
    pub(super) unweighted: Option<(ClassWeight, AnyLearner)>,
    pub(super) seed: u64,
}

impl WithProbabilities {
    fn finish(
        &self,
        fit: Result<Node>,
        data: &Samples<'_, Outcome>,
        context: &Context<'_>,
    ) -> Result<Node> {
        let calibrated = fit.and_then(|model| {
            if !self.always && model.has_probabilities() || self.abilities().decides {
                return Ok(model);
            }
            let refusal =
                "for several targets, the classifier needs probabilities; wrap it in Calibrated";
            let data = Classes::narrow(data).map_err(|_| Error::Unsupported(refusal.to_owned()))?;
            let (data, learner) = match &self.unweighted {
                Some((class_weight, learner)) => (data.class_weighted(class_weight)?, learner),
                None => (data, &self.learner),
            };
            let calibrated = Calibrated::new(learner.clone().typed()).seed(self.seed);
            Ok(calibrated.calibrate(model, &data, context)?.into_node())
        });
        match (calibrated, data.target()) {
            // A fold can lack every row of a rare class, and then there is nothing to tell apart.
            (Err(Error::SingleClass), Outcome::Classes(_)) => {
                AnyLearner::new(DummyClassifier::new()).learn(data, context)
            }
            (result, _) => result,
        }
    }
}

impl Learner for WithProbabilities {
    type Target = Outcome;
    type Model = Node;

    fn learn(&self, data: &Samples<'_, Outcome>, context: &Context<'_>) -> Result<Node> {
        self.finish(self.learner.learn(data, context), data, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        let (data, queries, context) = (batch.data(), batch.queries(), batch.context());
        let inner: Vec<_> = batch.learners().map(|own| &own.learner).collect();
        batch.delegate_to(inner, data, queries, |own, fit| own.finish(fit, data, context));
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities()
    }
}

/// Weighs each row so that the learner's loss is about errors as shares of the target.
pub(super) struct RelativeErrors {
    pub(super) learner: AnyLearner,
    /// Whether the target that it sees is a logarithm already.
    pub(super) log_target: bool,
}

impl Learner for RelativeErrors {
    type Target = Numbers;
    type Model = Node;

    fn learn(&self, data: &Samples<'_, Numbers>, context: &Context<'_>) -> Result<Node> {
        let is_squared = self.learner.abilities().quantile.is_none() && !self.log_target;
        let data = data.without_weightless_rows()?;
        let y = data.target().values().iter();
        let sizes: Vec<f64> = y.map(|y| if self.log_target { *y } else { y.abs().ln() }).collect();
        let least = sizes.iter().copied().fold(f64::MAX, f64::min);
        if !least.is_finite() {
            return Err(Error::Degenerate(
                "a relative error is undefined where the target is 0".to_owned(),
            ));
        }
        let power = if is_squared { 2.0 } else { 1.0 };
        let weight = |(row, size): (usize, &f64)| data.weight(row) * (power * (least - size)).exp();
        let weights: Vec<f64> = sizes.iter().enumerate().map(weight).collect();
        let unit = weights.iter().sum::<f64>() / data.total_weight();
        let data = data.reweighted(weights.iter().map(|weight| weight / unit).collect())?;
        self.learner.learn(&Numbers::widen(&data)?, context)
    }
}
