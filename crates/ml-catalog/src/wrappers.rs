//! The library's pipelines and wrappers, as nodes that hold other nodes.

use ml_core::{IndicatorModel, Labelled, Model, MultiLabelled, PipelineModel, Result};
use ml_data::{Branch, ColumnTransformerModel, TransformedTargetModel};
#[cfg(feature = "ensemble")]
use ml_ensemble::{panel::*, *};
use ml_eval::{CalibratedModel, FoldEnsembleModel, MinimumCostModel, SearchModel, ThresholdModel};

use crate::blend::BlendModel;
use crate::float32::Float32Model;
use crate::guard::{BoundedModel, RoutedModel};
#[cfg(feature = "ensemble")]
use crate::kind::Kind;
use crate::kind::Views;
use crate::node::{IntoNode, Node, Parts};
use crate::recoded::RecodedModel;
use crate::registry::Loader;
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

        pub(crate) fn loaders() -> Vec<Loader> {
            vec![$($(#[$cfg])? Loader::of::<$type>()),+]
        }
    };
}

wrappers! {
    "Pipeline": PipelineModel<Node, Node>, |m| Parts::Pipeline(m.step(), m.model()), like m.model().views();
    "ByColumn": ColumnTransformerModel<Vec<(Vec<usize>, Node)>>;
    "Text": TextModel;
    "Float32": Float32Model;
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
    #[cfg(feature = "ensemble")]
    "PerOutput": PerOutputModel<Node>, |m| Parts::PerTarget(m.members().iter().map(Some).collect());
    #[cfg(feature = "ensemble")]
    "PerLabel": PerLabelModel<Node>, |m| label_parts(m), like label_views(m);
    #[cfg(feature = "ensemble")]
    "OneVsRest": OneVsRestModel<Node>, |m| Parts::None, like m.members()[0].views();
    #[cfg(feature = "ensemble")]
    "OneVsOne": OneVsOneModel<Node>;
    #[cfg(feature = "ensemble")]
    "AdaBoostClassifier": AdaBoostClassifierModel<Node>;
    #[cfg(feature = "ensemble")]
    "AdaBoostRegressor": AdaBoostRegressorModel<Node>;
    #[cfg(feature = "ensemble")]
    "VotedValues": VotingModel<Vec<Node>, ByValues>;
    #[cfg(feature = "ensemble")]
    "VotedClasses": VotingModel<Vec<Node>, ByVotes>;
    #[cfg(feature = "ensemble")]
    "VotedProbabilities": VotingModel<Vec<Node>, ByProbabilities>;
    #[cfg(feature = "ensemble")]
    "BaggedValues": BaggingModel<Node, ByValues>;
    #[cfg(feature = "ensemble")]
    "BaggedClasses": BaggingModel<Node, ByVotes>;
    #[cfg(feature = "ensemble")]
    "BaggedProbabilities": BaggingModel<Node, ByProbabilities>;
    #[cfg(feature = "ensemble")]
    "StackedValues": StackingModel<Vec<Node>, Node, ByValues>, |m| Parts::None, like m.final_model().views();
    #[cfg(feature = "ensemble")]
    "StackedScores": StackingModel<Vec<Node>, Node, ByScores>, |m| Parts::None, like m.final_model().views();
    #[cfg(feature = "ensemble")]
    "StackedProbabilities": StackingModel<Vec<Node>, Node, ByProbabilities>,
        |m| Parts::None, like m.final_model().views();
}

#[cfg(feature = "ensemble")]
fn label_members(model: &PerLabelModel<Node>) -> impl Iterator<Item = Option<&Node>> {
    (0..ml_core::MultiLabelClassifier::n_classes(model)).map(|class| model.member(class))
}

#[cfg(feature = "ensemble")]
fn label_views(model: &PerLabelModel<Node>) -> Views<'_> {
    let mut views = model.probe();
    let has_probabilities = label_members(model).flatten().all(Node::has_probabilities);
    views.as_probabilistic_multi_label.take_if(|_| !has_probabilities);
    views
}

/// The members of a chain also take each other's answers, so it is no plain list.
#[cfg(feature = "ensemble")]
fn label_parts(model: &PerLabelModel<Node>) -> Parts<'_> {
    match label_members(model).flatten().all(|member| member.n_features() == model.n_features()) {
        true => Parts::PerTarget(label_members(model).collect()),
        false => Parts::None,
    }
}

impl Node {
    /// The pipeline of this fitted step and `next`, which was fitted to its output.
    pub fn then(self, next: Self) -> Result<Self> {
        PipelineModel::new(self, next).map(Self::new)
    }
}

/// Lets a wrapper of any models become that wrapper of nodes.
macro_rules! into_node {
    ($($(#[$cfg:meta])? $type:ty),+ $(,)?) => {$(
        $(#[$cfg])?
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
#[cfg(feature = "ensemble")]
into_node!(PerOutputModel<M>, PerLabelModel<M>, OneVsRestModel<M>, OneVsOneModel<M>);
#[cfg(feature = "ensemble")]
into_node!(AdaBoostClassifierModel<M>, AdaBoostRegressorModel<M>);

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

/// Ensembles whose members may differ in type.
#[cfg(feature = "ensemble")]
mod panels {
    use super::*;

    /// A tuple or a `Vec` of members.
    pub trait IntoNodes {
        fn into_nodes(self) -> Vec<Node>;
    }

    impl<M: IntoNode> IntoNodes for Vec<M> {
        fn into_nodes(self) -> Vec<Node> {
            self.into_iter().map(M::into_node).collect()
        }
    }

    macro_rules! tuples {
        ($(($($member:ident $at:tt),+))+) => {$(
            impl<$($member: IntoNode),+> IntoNodes for ($($member),+) {
                fn into_nodes(self) -> Vec<Node> {
                    vec![$(self.$at.into_node()),+]
                }
            }
        )+};
    }
    tuples! {
        (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
    }

    impl<P: IntoNodes + Panel<O>, O> IntoNode for VotingModel<P, O>
    where
        VotingModel<Vec<Node>, O>: Kind,
    {
        fn into_node(self) -> Node {
            Node::new(self.map(P::into_nodes))
        }
    }

    impl<M: IntoNode + Model, O: Opinion<M>> IntoNode for BaggingModel<M, O>
    where
        BaggingModel<Node, O>: Kind,
    {
        fn into_node(self) -> Node {
            Node::new(self.map(M::into_node))
        }
    }

    impl<P: IntoNodes, M: IntoNode, O> IntoNode for StackingModel<P, M, O>
    where
        StackingModel<Vec<Node>, Node, O>: Kind,
    {
        fn into_node(self) -> Node {
            Node::new(self.map(P::into_nodes, M::into_node))
        }
    }
}
