//! The ensembles of any members, as nodes.

use ml_core::Model;
use ml_ensemble::{panel::*, parts::BoostingModel, *};

use crate::node::{IntoNode, Kind, Loader, Node, Parts, Views};

wrappers! {
    "PerOutput": PerOutputModel<Node>, |m| Parts::PerTarget(m.members().iter().map(Some).collect());
    "PerLabel": PerLabelModel<Node>, |m| label_parts(m), like label_views(m);
    "OneVsRest": OneVsRestModel<Node>, |m| Parts::None, like m.members()[0].views();
    "OneVsOne": OneVsOneModel<Node>;
    "AdaBoostClassifier": AdaBoostClassifierModel<Node>;
    "AdaBoostRegressor": AdaBoostRegressorModel<Node>;
    "VotedValues": VotingModel<Vec<Node>, ByValues>;
    "VotedClasses": VotingModel<Vec<Node>, ByVotes>;
    "VotedProbabilities": VotingModel<Vec<Node>, ByProbabilities>;
    "BaggedValues": BaggingModel<Node, ByValues>;
    "BaggedClasses": BaggingModel<Node, ByVotes>;
    "BaggedProbabilities": BaggingModel<Node, ByProbabilities>;
    "StackedValues": StackingModel<Vec<Node>, Node, ByValues>, |m| Parts::None, like m.final_model().views();
    "StackedScores": StackingModel<Vec<Node>, Node, ByScores>, |m| Parts::None, like m.final_model().views();
    "StackedProbabilities": StackingModel<Vec<Node>, Node, ByProbabilities>,
        |m| Parts::None, like m.final_model().views();
}

fn label_members(model: &PerLabelModel<Node>) -> impl Iterator<Item = Option<&Node>> {
    (0..ml_core::MultiLabelClassifier::n_classes(model)).map(|class| model.member(class))
}

fn label_views(model: &PerLabelModel<Node>) -> Views<'_> {
    let mut views = model.probe();
    let has_probabilities = label_members(model).flatten().all(Node::has_probabilities);
    views.as_probabilistic_multi_label.take_if(|_| !has_probabilities);
    views
}

/// The members of a chain also take each other's answers, so it is no plain list.
fn label_parts(model: &PerLabelModel<Node>) -> Parts<'_> {
    match label_members(model).flatten().all(|member| member.n_features() == model.n_features()) {
        true => Parts::PerTarget(label_members(model).collect()),
        false => Parts::None,
    }
}

into_node!(PerOutputModel<M>, PerLabelModel<M>, OneVsRestModel<M>, OneVsOneModel<M>);
into_node!(AdaBoostClassifierModel<M>, AdaBoostRegressorModel<M>);

impl IntoNode for BoostingModel {
    fn into_node(self) -> Node {
        match self {
            Self::Classifier(own) => own.into_node(),
            Self::Regressor(own) => own.into_node(),
        }
    }
}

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
