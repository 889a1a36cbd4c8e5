//! Trees and ensembles.

use ml_core::{Classes, IndicatorModel, Numbers, Vectors};
use ml_ensemble::panel::{ByProbabilities, ByScores, ByValues, ByVotes};
use ml_ensemble::{
    AdaBoostClassifierModel, AdaBoostRegressorModel, BaggingModel, BoostingClassifierModel,
    BoostingRegressorModel, ForestModel, OutOfBag, StackingModel, VotingModel,
};
use ml_tree::DecisionTreeModel;

use super::{AnyModel, expose, role};
use crate::answer::Answer;

fn out_of_bag(found: &OutOfBag) -> Answer {
    Answer::List(vec![found.score().into(), found.rows().into(), found.predictions().into()])
}

/// A tree and a forest for each kind of target, with the way from the model to its trees.
macro_rules! trees {
    ($($tree:ty, $forest:ty [$($role:ident)+] |$m:ident| $trees:expr;)+) => {
        expose! {$(
            $tree [$($role)+] |$m| {
                feature_importances_: $trees.feature_importances(),
                depth: $trees.depth(),
                n_leaves: $trees.n_leaves(),
            };
            $forest [$($role)+] |$m| {
                feature_importances_: $trees.feature_importances(),
                out_of_bag: $trees.out_of_bag().map(out_of_bag),
            };
        )+}
    };
}

trees! {
    DecisionTreeModel<Classes>, ForestModel<Classes> [classifier proba] |m| m;
    DecisionTreeModel<Numbers>, ForestModel<Numbers> [regressor] |m| m;
    DecisionTreeModel<Vectors>, ForestModel<Vectors> [vectors] |m| m;
    IndicatorModel<DecisionTreeModel<Vectors>>, IndicatorModel<ForestModel<Vectors>> [class_sets]
        |m| m.model();
}

macro_rules! alike {
    ($($type:ty [$($role:ident)+]),+ => |$m:ident| $attributes:tt) => {
        expose! {$($type [$($role)+] |$m| $attributes;)+}
    };
}

alike! {
    BoostingClassifierModel [classifier proba], BoostingRegressorModel [regressor] => |m| {
        n_iter_: m.n_iter(),
        feature_importances_: m.feature_importances(),
        validation_loss_: m.validation_losses(),
    }
}

alike! {
    AdaBoostClassifierModel<AnyModel> [classifier proba],
    AdaBoostRegressorModel<AnyModel> [regressor] => |m| {
        members: m.members(),
        estimator_weights_: m.member_weights(),
    }
}

alike! {
    BaggingModel<AnyModel, ByProbabilities> [classifier proba],
    BaggingModel<AnyModel, ByValues> [regressor] => |m| {
        members: m.members(),
        out_of_bag: m.out_of_bag().map(out_of_bag),
    }
}

expose! {
    BaggingModel<AnyModel, ByVotes> [classifier] |m| {
        members: m.members(),
        out_of_bag: m.out_of_bag().map(out_of_bag),
    } methods |x| { "predict_proba" => ml_core::Classifier::scores(m, x)? };
}

alike! {
    VotingModel<Vec<AnyModel>, ByProbabilities> [classifier proba],
    VotingModel<Vec<AnyModel>, ByVotes> [classifier],
    VotingModel<Vec<AnyModel>, ByValues> [regressor] => |m| { members: &m.members()[..] }
}

alike! {
    StackingModel<Vec<AnyModel>, AnyModel, ByProbabilities> [classifier proba],
    StackingModel<Vec<AnyModel>, AnyModel, ByScores> [classifier proba],
    StackingModel<Vec<AnyModel>, AnyModel, ByValues> [regressor] => |m| {
        members: &m.members()[..],
        combiner: m.final_model().clone(),
    }
}
