//! The tree of pipelines and wrappers that a candidate stands for.

use ml_catalog::guard::BoundedModel;
use ml_catalog::{AnyLearner, Blend, Form, IntoNode, Node, Outcome, Pooling, Probabilities};
use ml_core::settings::{Parameter, Settings, Value};
use ml_core::{
    Abilities, Batch, ClassWeight, Classes, ColumnKind, Context, Error, Learner, Result, Samples,
    Step,
};
use ml_data::{SimpleImputer, TargetTransform, TransformedTargetRegressor};
use ml_ensemble::{MultiOutputClassifier, MultiOutputRegressor};
use ml_eval::Calibrated;

use super::Candidate;
use super::monotone::Monotone;
use super::recipe::{Preprocessing, Recipe};
use super::text::TextFeatures;
use super::wrappers::{Fallback, OnLabelled, RelativeErrors, WithProbabilities};

impl Learner for Candidate {
    type Target = Outcome;
    type Model = Node;

    fn learn(&self, data: &Samples<'_, Outcome>, context: &Context<'_>) -> Result<Node> {
        self.floored(self.tree(data)?.learn(data, context)?)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        let (data, queries) = (batch.data(), batch.queries());
        match batch.learners().map(|own| own.tree(data)).collect::<Result<Vec<_>>>() {
            Ok(trees) => batch.delegate_to(&trees, data, queries, |own, model| own.floored(model?)),
            Err(_) => batch.fit_alone(),
        }
    }

    fn abilities(&self) -> Abilities {
        let is_calibrated = self.algorithm.entry().probabilities == Probabilities::FromScores;
        let mut abilities = self.recipe().abilities(self.algorithm.abilities());
        abilities.samples_rows |= is_calibrated || self.calibration.is_some();
        abilities.sparse |= self.for_sparse;
        abilities
    }
}

impl Candidate {
    fn recipe(&self) -> Recipe {
        Recipe::new(&self.algorithm, &self.preprocessing, self.scales)
    }

    fn floored(&self, model: Node) -> Result<Node> {
        if self.non_negative.is_empty() {
            return Ok(model);
        }
        Ok(BoundedModel::new(model, Vec::new(), self.non_negative.clone())?.into_node())
    }

    /// The learner for `data`, from the outside in.
    fn tree(&self, data: &Samples<'_, Outcome>) -> Result<AnyLearner> {
        let (form, settings) = (data.target().form(), &self.preprocessing);
        if form == Form::PartialClasses && self.algorithm.learner(form).is_none() {
            return Ok(AnyLearner::new(OnLabelled(AnyLearner::new(self.clone()))));
        }
        if let Some((method, seed)) = self.calibration {
            if form != Form::Classes {
                return Err(Error::parameter(
                    "calibration",
                    "asked for",
                    "left out unless there is one target of classes",
                ));
            }
            // A blend of one scores by log probabilities, whatever the scores of its member are.
            let plain =
                AnyLearner::new(Self { calibration: None, ..self.clone() }).typed::<Classes>();
            let logarithms = Blend::new(vec![plain], Pooling::geometric(vec![1.0], vec![1.0]));
            return Ok(AnyLearner::new(Calibrated::new(logarithms).method(method).seed(seed)));
        }
        let pipeline = self.pipeline(data)?;
        if !settings.log_target {
            return Ok(pipeline);
        }
        if form != Form::Numbers {
            return Err(Error::parameter(
                "log_target",
                true,
                "false unless there is one target, above 0",
            ));
        }
        // The exponential of a quantile is that quantile, but that of a mean is too low.
        let aims_at_mean =
            self.algorithm.abilities().quantile.is_none() && !settings.relative_errors;
        let logarithm = TransformedTargetRegressor::new(pipeline.typed(), TargetTransform::Log);
        Ok(AnyLearner::new(logarithm.capped(true).unbiased(aims_at_mean)))
    }

    /// The preprocessing, and the learner of all targets or of each.
    fn pipeline(&self, data: &Samples<'_, Outcome>) -> Result<AnyLearner> {
        let form = data.target().form();
        let has_text = data.kinds().iter().any(ColumnKind::is_term);
        let recipe = self
            .recipe()
            .for_columns(data.kinds(), self.for_sparse && data.x().is_sparse() && !has_text);
        let text = has_text
            .then(|| TextFeatures::new(&self.algorithm, &self.preprocessing, recipe.clone()));
        let recipe = recipe.filter(|_| text.as_ref().is_none_or(TextFeatures::summarises));
        let is_split =
            self.per_target || self.preprocessing.relative_errors || !self.trends.is_empty();
        let is_whole =
            form == Form::PartialClasses || !is_split && self.algorithm.learner(form).is_some();
        let part = if is_whole { form } else { form.simpler() };
        let for_each_target = |learner: AnyLearner| match form {
            Form::Vectors if !is_whole => {
                AnyLearner::new(MultiOutputRegressor::new(learner.typed()))
            }
            Form::ClassSets if !is_whole => {
                AnyLearner::new(MultiOutputClassifier::new(learner.typed()))
            }
            _ => learner,
        };
        if !self.trends.is_empty() {
            let (own, trends) = (self.clone(), self.trends.clone());
            let learner =
                Box::new(move |algorithm| Self { algorithm, ..own.clone() }.learner(part));
            let monotone =
                Monotone { text, recipe, algorithm: self.algorithm.clone(), trends, learner };
            return Ok(for_each_target(AnyLearner::new(monotone)));
        }
        let learner = for_each_target(self.learner(part)?);
        let prepared = behind(text, behind(recipe, learner.clone()));
        if !self.is_custom || self.preprocessing != Preprocessing::new() {
            return Ok(prepared);
        }
        // Filling leaves complete rows as they are, and serves those to come.
        let may_fill = !learner.abilities().missing_values && data.x().check_finite().is_ok();
        Ok(AnyLearner::new(Fallback(behind(may_fill.then(SimpleImputer::new), learner), prepared)))
    }

    fn without_class_weight(&self, form: Form) -> Option<(ClassWeight, AnyLearner)> {
        let given = self.algorithm.get("class_weight").filter(|own| *own != Value::None)?;
        let mut plain = self.algorithm.clone();
        plain.set("class_weight", &Value::None).ok()?;
        Some((ClassWeight::from_value(&given)?, plain.learner(form)?))
    }

    /// The learner of prepared columns and a target of this `form`.
    fn learner(&self, form: Form) -> Result<AnyLearner> {
        let unfit = || Error::Unsupported("the model does not fit this kind of target".to_owned());
        let learner = self.algorithm.learner(form).ok_or_else(unfit)?;
        let learner =
            self.stand_in.as_ref().map_or(learner, |own| own.in_place_of(&self.algorithm));
        let Preprocessing { relative_errors, log_target, .. } = self.preprocessing;
        match form {
            Form::Numbers if relative_errors => {
                Ok(AnyLearner::new(RelativeErrors { learner, log_target }))
            }
            _ if relative_errors => Err(Error::parameter(
                "relative_errors",
                true,
                "false unless the target is a number",
            )),
            Form::Classes | Form::ClassSets => {
                let always = self.algorithm.entry().probabilities == Probabilities::FromScores;
                Ok(AnyLearner::new(WithProbabilities {
                    learner,
                    always,
                    unweighted: self.without_class_weight(form),
                    seed: self.algorithm.seed(),
                }))
            }
            _ => Ok(learner),
        }
    }
}

fn behind(
    step: Option<impl Step<Model: IntoNode + Clone> + PartialEq + 'static>,
    learner: AnyLearner,
) -> AnyLearner {
    match step {
        Some(step) => AnyLearner::new(step.then(learner)),
        None => learner,
    }
}
