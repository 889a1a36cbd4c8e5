//! The library's pipelines and wrappers, as nodes that hold other nodes.

use ml_core::{IndicatorModel, Labelled, Model, MultiLabelled, PipelineModel, Result};
use ml_data::{Branch, ColumnTransformerModel, TransformedTargetModel};
use ml_eval::{CalibratedModel, FoldEnsembleModel, MinimumCostModel, SearchModel, ThresholdModel};

use crate::blend::BlendModel;
use crate::guard::{BoundedModel, RoutedModel};
use crate::node::{IntoNode, Loader, Node, Parts, Views};
use crate::recoded::{Float32, RecodedModel};
use crate::text::TextModel;

/// Declares each wrapper's kind. `like` gives the abilities that limit its own, if those depend on a member.
macro_rules! wrappers {
    ($(
        $(#[$cfg:meta])? $name:literal: $type:ty $(, |$model:ident| $parts:expr $(, like $like:expr)?)?;
    )+) => {
        $($(#[$cfg])? crate::node!(@kind $type, $name, $(
            #[allow(unused_variables)]
            fn parts(&self) -> Parts<'_> {
                let $model = self;
                $parts
            }

            fn views(&self) -> Views<'_> {
                let $model = self;
                $model.probe() $(.and($like))?
            }
        )?);)+

        pub(super) fn loaders() -> Vec<Loader> {
            vec![$($(#[$cfg])? Loader::of::<$type>()),+]
        }
    };
}

wrappers! {
    "Pipeline": PipelineModel<Node, Node>, |m| Parts::Pipeline(m.step(), m.model()), like m.model().views();
    "ByColumn": ColumnTransformerModel<Vec<(Vec<usize>, Node)>>;
    "Text": TextModel;
    "Float32": RecodedModel<Float32>;
    "Recoded": RecodedModel;
    "ColumnMap": ml_data::ColumnMapModel;
    "TransformedTarget": TransformedTargetModel<Node>, |m| Parts::Transformed(m.transform(), m.model());
    "Search": SearchModel<Node>, |m| Parts::Inner(m.model()), like m.model().views();
    "Calibrated": CalibratedModel<Node>, |m| Parts::Inner(m.model());
    "MinimumCost": MinimumCostModel<Node>, |m| Parts::Inner(m.model());
    "Threshold": ThresholdModel<Node>, |m| Parts::Inner(m.model());
    "FoldEnsemble": FoldEnsembleModel<Node>, |m| Parts::Pooled(m.members()), like m.members()[0].views();
    "Blend": BlendModel, |m| m.made_of(), like m.members()[0].views();
    "Bounded": BoundedModel, |m| Parts::Inner(m.model()), like m.model().views();
    "Routed": RoutedModel, |m| Parts::Either(m.model(), m.novel()), like m.model().views();
    "Indicators": IndicatorModel<Node>, |m| Parts::Inner(m.model());
    #[cfg(feature = "semi")]
    "SelfTraining": ml_semi::SelfTrainingModel<Node>, |m| Parts::Inner(m.model()), like m.model().views();
}

impl Node {
    /// The pipeline of this fitted step and `next`, which was fitted to its output.
    pub fn then(self, next: Self) -> Result<Self> {
        PipelineModel::new(self, next).map(Self::new)
    }
}

/// Lets a wrapper of any models become that wrapper of nodes.
macro_rules! into_node {
    ($($type:ty),+) => {$(
        impl<M: IntoNode> IntoNode for $type {
            fn into_node(self) -> Node {
                Node::new(self.map(M::into_node))
            }
        }
    )+};
}

into_node!(TransformedTargetModel<M>, SearchModel<M>, CalibratedModel<M>, MinimumCostModel<M>);
into_node!(ThresholdModel<M>, FoldEnsembleModel<M>, IndicatorModel<M>);
#[cfg(feature = "semi")]
into_node!(ml_semi::SelfTrainingModel<M>);

impl<S: IntoNode + Clone, M: IntoNode> IntoNode for PipelineModel<S, M> {
    fn into_node(self) -> Node {
        Node::new(self.map(S::into_node, M::into_node))
    }
}

macro_rules! labelled {
    ($($type:ident),+) => {$(
        impl<M: Model + IntoNode, L: ToString> IntoNode for $type<M, L> {
            fn into_node(self) -> Node {
                self.into_model().into_node()
            }

            fn class_names(&self) -> Option<Vec<String>> {
                Some(self.classes().iter().map(L::to_string).collect())
            }
        }
    )+};
}
labelled!(Labelled, MultiLabelled);

/// The fitted branches of a `ColumnTransformer`.
pub trait IntoBranches {
    fn into_branches(self) -> Vec<(Vec<usize>, Node)>;
}

impl IntoBranches for () {
    fn into_branches(self) -> Vec<(Vec<usize>, Node)> {
        Vec::new()
    }
}

impl<E: IntoBranches, M: IntoNode> IntoBranches for Branch<E, Vec<usize>, Option<M>> {
    fn into_branches(self) -> Vec<(Vec<usize>, Node)> {
        let mut branches = self.earlier.into_branches();
        branches.extend(self.step.map(|step| (self.columns, step.into_node())));
        branches
    }
}

impl<B: IntoBranches> IntoNode for ColumnTransformerModel<B> {
    fn into_node(self) -> Node {
        Node::new(self.map(B::into_branches))
    }
}

// It comes after the macros that it uses.
#[cfg(feature = "ensemble")]
mod ensembles;

pub(crate) fn all_loaders() -> Vec<Loader> {
    [
        loaders(),
        #[cfg(feature = "ensemble")]
        ensembles::loaders(),
    ]
    .concat()
}
