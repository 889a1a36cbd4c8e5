//! The conformance suite: choosing what to test, and running the rules on it.

use std::fmt;
use std::sync::Arc;

use ml_core::nalgebra::DMatrix;
use ml_core::{
    Abilities, Classifier, Context, Features, Learner, Model, MultiLabelClassifier, Numbers,
    OutlierDetector, ProbabilisticClassifier, Regressor, Result, Rule, Samples, Step, Transformer,
    VectorRegressor,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::rules::{self, RULES};
use crate::subject::{Answers, Ask, Role, Subject, Typed};
use crate::{Problem, ProblemTarget};

/// The suite, set up for one learner or step: `Conformance::regressor(&learner).assert()`.
///
/// Fits that should agree must do so to 1e-4 of the spread of their output, so give an iterative solver
/// a tolerance that allows it. The memory rule compares 1,000 rows with 4,000, so give a cache a size
/// that is reached by then.
pub struct Conformance<'a> {
    subject: Subject<'a>,
    rules: Vec<Rule>,
}

impl fmt::Debug for Conformance<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conformance").field("rules", &self.rules).finish_non_exhaustive()
    }
}

/// A rule that was broken.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The rule.
    pub rule: Rule,
    /// What was seen, and on which problem.
    pub evidence: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rule {} ({:?}): {}", self.rule as usize + 1, self.rule, self.evidence)
    }
}

/// A learner that the suite can supply with data, and whose model it can save.
///
/// If its model does not implement serde's traits, wrap it in [`Unsaved`](crate::Unsaved).
pub trait Testable: Learner<Target: ProblemTarget, Model: Serialize + DeserializeOwned> {}
impl<L: Learner<Target: ProblemTarget, Model: Serialize + DeserializeOwned>> Testable for L {}

fn column(values: Vec<f64>) -> Answers {
    DMatrix::from_vec(values.len(), 1, values).into()
}

fn decisions(model: &impl Classifier, x: Features<'_>) -> Result<Answers> {
    Ok(Answers { classes: Some(model.class_indices(x)?), ..model.scores(x)?.into() })
}

impl<'a> Conformance<'a> {
    /// Tests a learner of one number a row.
    pub fn regressor<L: Testable<Model: Regressor>>(learner: &'a L) -> Self {
        Self::of_learner(learner, Role::Predictor, |model, x| model.values(x).map(column))
    }

    /// Tests a learner of several numbers a row.
    pub fn vector_regressor<L: Testable<Model: VectorRegressor>>(learner: &'a L) -> Self {
        Self::of_learner(learner, Role::Predictor, |model, x| Ok(model.vectors(x)?.into()))
    }

    /// Tests a classifier, supervised or semi-supervised, by its scores.
    pub fn classifier<L: Testable<Model: Classifier>>(learner: &'a L) -> Self {
        Self::of_learner(learner, Role::Classifier, decisions)
    }

    /// Tests a classifier by its scores and its probabilities.
    pub fn probabilistic_classifier<L>(learner: &'a L) -> Self
    where
        L: Testable<Model: ProbabilisticClassifier>,
    {
        Self::of_learner(learner, Role::Classifier, |model, x| {
            Ok(Answers { probabilities: Some(model.probabilities(x)?), ..decisions(model, x)? })
        })
    }

    /// Tests a learner of a set of classes a row.
    pub fn multi_label<L: Testable<Model: MultiLabelClassifier>>(learner: &'a L) -> Self {
        Self::of_learner(learner, Role::Predictor, |model, x| Ok(model.label_scores(x)?.into()))
    }

    /// Tests an outlier detector.
    pub fn outlier_detector<L: Testable<Model: OutlierDetector>>(learner: &'a L) -> Self {
        Self::of_learner(learner, Role::Unsupervised, |model, x| model.unusualness(x).map(column))
    }

    /// Tests any other learner without a target by `output`, which gives one row for each row of
    /// features.
    pub fn unsupervised<L: Testable>(
        learner: &'a L,
        output: impl Fn(&L::Model, Features<'_>) -> Result<DMatrix<f64>> + Send + Sync + 'a,
    ) -> Self {
        Self::of_learner(learner, Role::Unsupervised, move |model, x| Ok(output(model, x)?.into()))
    }

    /// Tests a learner that cannot place new rows by `output`, which gives one row for each training row.
    /// Number clusters in the order of their first rows, so that equal clusterings compare equal.
    pub fn transductive<L: Testable>(
        learner: &'a L,
        output: impl Fn(&L::Model) -> DMatrix<f64> + Send + Sync + 'a,
    ) -> Self {
        Self::of_learner(learner, Role::Transductive, move |model, _| Ok(output(model).into()))
    }

    /// Tests a step, fitted with a numeric target.
    pub fn step<S: Step<Model: Serialize + DeserializeOwned>>(step: &'a S) -> Self {
        Self::step_for::<Numbers, S>(step)
    }

    /// Tests a step, fitted with a target of kind `T`.
    pub fn step_for<T, S>(step: &'a S) -> Self
    where
        T: ProblemTarget,
        S: Step<Model: Serialize + DeserializeOwned>,
    {
        // With a next stage that takes anything and forgives nothing, what is left is the step's own.
        let next = Abilities::new().missing_values(true).categories(true).sparse(true);
        Self::new::<T, _>(
            step.abilities(next.shift_invariant(false)),
            Role::Step,
            |data, context| step.learn(data, context),
            Arc::new(|model: &S::Model, x| Ok(model.apply(x)?.to_dense().into())),
        )
    }

    fn of_learner<L: Testable>(
        learner: &'a L,
        role: Role,
        ask: impl Fn(&L::Model, Features<'_>) -> Result<Answers> + Send + Sync + 'a,
    ) -> Self {
        let learn = |data: &Samples<'_, _>, context: &Context<'_>| learner.learn(data, context);
        Self::new(learner.abilities(), role, learn, Arc::new(ask))
    }

    fn new<T: ProblemTarget, M: Model + Serialize + DeserializeOwned + 'a>(
        abilities: Abilities,
        role: Role,
        learn: impl Fn(&Samples<'_, T>, &Context<'_>) -> Result<M> + Sync + 'a,
        ask: Ask<'a, M>,
    ) -> Self {
        let learn = Box::new(move |problem: &Problem, x: Features<'_>, context: &Context<'_>| {
            let model = learn(&problem.samples(x)?, context)?;
            Ok(Box::new(Typed { model, ask: ask.clone() }) as _)
        });
        let subject = Subject { abilities, role, prepare: |cell| cell, learn };
        Self { subject, rules: RULES.iter().map(|(rule, _)| *rule).collect() }
    }

    /// Passes each generated cell through `prepare`, for a learner that takes only, say, whole numbers.
    #[must_use]
    pub fn prepare_cells(mut self, prepare: fn(f64) -> f64) -> Self {
        self.subject.prepare = prepare;
        self
    }

    /// Checks these rules only.
    ///
    /// # Panics
    ///
    /// If one is [`Rule::Memory`] and the feature `memory` is off.
    #[must_use]
    pub fn only(self, rules: &[Rule]) -> Self {
        let can_check = cfg!(feature = "memory") || !rules.contains(&Rule::Memory);
        assert!(can_check, "the memory rule needs the feature `memory` of ml-testkit");
        Self { rules: rules.to_vec(), ..self }
    }

    /// Checks each rule from which the learner is not exempt, and lists those that it breaks.
    pub fn violations(&self) -> Vec<Violation> {
        let exempt = |rule| {
            let mut exemptions = self.subject.abilities.exemptions.iter();
            exemptions.any(|(exempt, reason)| *exempt == rule && !reason.trim().is_empty())
        };
        let checks = RULES.iter().filter(|(rule, _)| self.rules.contains(rule) && !exempt(*rule));
        let violation = |&(rule, check)| {
            Some(Violation { rule, evidence: rules::run(check, &self.subject).err()? })
        };
        checks.filter_map(violation).collect()
    }

    /// Panics with the evidence if any rule is broken.
    #[track_caller]
    pub fn assert(&self) {
        let lines: Vec<_> = self.violations().iter().map(Violation::to_string).collect();
        assert!(lines.is_empty(), "the learner does not conform:\n{}", lines.join("\n"));
    }
}
