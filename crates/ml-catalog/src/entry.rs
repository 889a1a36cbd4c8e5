//! What one line of the catalog says about a learner or step.

use std::any::{Any, TypeId, type_name};
use std::fmt::Debug;

use ml_core::settings::{Settings, Value};
use ml_core::{
    Abilities, Context, Learner, MultiLabelLearner, Result, Samples, Step, VectorLearner,
};
use serde::{Deserialize, Serialize};

use crate::any_learner::AnyLearner;
use crate::node::IntoNode;
use crate::outcome::{Outcome, OutcomeKind};

ml_core::choice! {
    /// What a model does.
    #[derive(Serialize, Deserialize)]
    pub enum Task {
        /// It predicts a class, or yes or no for each of several targets.
        Classify = "classify",
        /// It predicts a number for each target.
        Regress = "regress",
        /// It puts rows into clusters.
        Cluster = "cluster",
        /// It gives each row a few coordinates.
        Reduce = "reduce",
        /// It says how unusual each row is.
        Outliers = "outliers",
        /// It scores rows, so that the best of each group come first.
        Rank = "rank",
        /// It predicts the next steps of time series.
        Forecast = "forecast",
    }
}

impl Task {
    /// Whether the model predicts a column.
    pub fn has_target(self) -> bool {
        matches!(self, Self::Classify | Self::Regress | Self::Rank | Self::Forecast)
    }
}

/// How far a classifier's probabilities can be trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Probabilities {
    /// They were fitted by a proper loss.
    Sound,
    /// They are counts or rest on strong assumptions, so they are calibrated before a decision by costs.
    Rough,
    /// It has none worth the name, so its scores are always calibrated.
    FromScores,
}

/// A setting whose default would mislead on a table without a target.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct TableDefault {
    /// Its name.
    pub name: &'static str,
    /// Its value for so many rows, if the other settings call for one.
    pub value: fn(&dyn Settings, usize) -> Option<Value>,
    /// Why, to follow `name=value`.
    pub reason: &'static str,
}

/// Settings of any type.
pub(crate) trait Configured: Settings + Debug + Any + Send + Sync {
    fn copy(&self) -> Box<dyn Configured>;
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<L: Settings + Debug + Clone + PartialEq + Any + Send + Sync> Configured for L {
    fn copy(&self) -> Box<dyn Configured> {
        Box::new(self.clone())
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

/// A learner or step of the catalog.
#[derive(Debug)]
#[non_exhaustive]
pub struct Entry {
    /// Its Rust type, with the path.
    pub type_name: &'static str,
    /// Its name on the command line, if it has one. A classifier and a regressor may share it.
    pub name: Option<&'static str>,
    /// What it is, in a line. Of two that share a name, the first has it.
    pub summary: &'static str,
    /// Its name in scikit-learn, if it has one.
    pub scikit_learn: &'static str,
    /// Its task, if it has no target.
    pub task: Option<Task>,
    /// Whether its model can answer for rows that it was not fitted to.
    pub places_new_rows: bool,
    /// Whether it ignores the features.
    pub is_baseline: bool,
    /// How far its probabilities can be trusted.
    pub probabilities: Probabilities,
    /// Whether it learns well from many sparse terms. Other learners get a summary of each text.
    pub suits_terms: bool,
    /// Whether centring its columns would change its meaning.
    pub keeps_origin: bool,
    /// A default that suits tables better than the learner's own.
    pub table_default: Option<TableDefault>,
    pub(crate) type_id: TypeId,
    pub(crate) defaults: Option<Box<dyn Configured>>,
    /// The learner for each form of target, given its settings.
    pub(crate) forms: fn(&dyn Any) -> Vec<AnyLearner>,
}

// A build without some families leaves the methods of their lines unused.
#[allow(dead_code)]
impl Entry {
    pub(crate) fn new<L: Configured>(
        defaults: Option<L>,
        forms: fn(&dyn Any) -> Vec<AnyLearner>,
    ) -> Self {
        Self {
            type_name: type_name::<L>(),
            name: None,
            summary: "",
            scikit_learn: "",
            task: None,
            places_new_rows: true,
            is_baseline: false,
            probabilities: Probabilities::Sound,
            suits_terms: false,
            keeps_origin: false,
            table_default: None,
            type_id: TypeId::of::<L>(),
            defaults: defaults.map(|own| Box::new(own) as _),
            forms,
        }
    }

    pub(crate) fn named(self, name: &'static str, summary: &'static str) -> Self {
        Self { name: Some(name), summary, ..self }
    }

    /// Shares the name of an earlier line.
    pub(crate) fn also(self, name: &'static str) -> Self {
        self.named(name, "")
    }

    pub(crate) fn like(self, scikit_learn: &'static str) -> Self {
        Self { scikit_learn, ..self }
    }

    pub(crate) fn does(self, task: Task) -> Self {
        Self { task: Some(task), ..self }
    }

    /// It does the `task` for its training rows only.
    pub(crate) fn describes(self, task: Task) -> Self {
        Self { places_new_rows: false, ..self.does(task) }
    }

    pub(crate) fn baseline(self) -> Self {
        Self { is_baseline: true, ..self.terms() }
    }

    pub(crate) fn rough(self) -> Self {
        Self { probabilities: Probabilities::Rough, ..self }
    }

    pub(crate) fn calibrated(self) -> Self {
        Self { probabilities: Probabilities::FromScores, ..self }
    }

    pub(crate) fn terms(self) -> Self {
        Self { suits_terms: true, ..self }
    }

    pub(crate) fn uncentred(self) -> Self {
        Self { keeps_origin: true, ..self }
    }

    pub(crate) fn on_tables(
        self,
        name: &'static str,
        value: fn(&dyn Settings, usize) -> Option<Value>,
        reason: &'static str,
    ) -> Self {
        Self { table_default: Some(TableDefault { name, value, reason }), ..self }
    }
}

impl Entry {
    /// The name of its Rust type, without path or parameters.
    pub fn short_name(&self) -> &'static str {
        self.type_name
            .split('<')
            .next()
            .and_then(|path| path.rsplit("::").next())
            .unwrap_or_default()
    }
}

/// Finds the forms of target that a concrete type takes, as [`Probe`](crate::Probe) finds a model's traits.
pub(crate) struct Forms<'a, L>(pub(crate) &'a L);

pub(crate) trait NoForm: Sized {
    fn plain(self) -> Option<AnyLearner> {
        None
    }
    fn step(self) -> Option<AnyLearner> {
        None
    }
    fn vectors(self) -> Option<AnyLearner> {
        None
    }
    fn class_sets(self) -> Option<AnyLearner> {
        None
    }
}

impl<L> NoForm for Forms<'_, L> {}

impl<L: Learner<Target: OutcomeKind, Model: IntoNode> + Clone + 'static> Forms<'_, L> {
    pub(crate) fn plain(self) -> Option<AnyLearner> {
        Some(AnyLearner::new(self.0.clone()))
    }
}

impl<S: Step<Model: IntoNode> + Clone + 'static> Forms<'_, S> {
    pub(crate) fn step(self) -> Option<AnyLearner> {
        Some(AnyLearner::new(StepAlone(self.0.clone())))
    }
}

#[allow(dead_code)]
impl<L: VectorLearner<VectorModel: IntoNode> + Clone + 'static> Forms<'_, L> {
    pub(crate) fn vectors(self) -> Option<AnyLearner> {
        Some(AnyLearner::new(self.0.clone().multi_output()))
    }
}

#[allow(dead_code)]
impl<L: MultiLabelLearner<MultiLabelModel: IntoNode> + Clone + 'static> Forms<'_, L> {
    pub(crate) fn class_sets(self) -> Option<AnyLearner> {
        Some(AnyLearner::new(self.0.clone().multi_label()))
    }
}

/// A step as a learner, which takes any target or none.
struct StepAlone<S>(S);

impl<S: Step> Learner for StepAlone<S> {
    type Target = Outcome;
    type Model = S::Model;

    fn learn(&self, data: &Samples<'_, Outcome>, context: &Context<'_>) -> Result<S::Model> {
        self.0.learn(data, context)
    }

    fn abilities(&self) -> Abilities {
        self.0.abilities(Abilities::new().sparse(true).shift_invariant(false))
    }
}
