//! Linear models, support vector machines and generative classifiers.

use ml_bayes::{CountModel, DiscriminantModel, LdaProjectionModel, NaiveBayesModel};
use ml_core::{Convergence, GenerativeClassifier, Model};
use ml_linear::{
    ElasticNetCvModel, LinearModel, LogisticModel, PoissonModel, RidgeCvModel, SgdClassifierModel,
    VectorLinearModel,
};
use ml_svm::{LinearSvcModel, LinearSvrModel, OneClassSvmModel, SvcModel, SvrModel};

use super::{expose, role};
use crate::answer::Answer;

/// A direct solver counts as one iteration.
fn iterations(end: impl Into<Option<Convergence>>) -> Answer {
    end.into().map_or(Answer::Count(1), Answer::from)
}

fn least_error(errors: Vec<f64>) -> f64 {
    errors.into_iter().fold(f64::INFINITY, f64::min)
}

macro_rules! linear {
    ($($type:ty [$($role:ident)+] |$m:ident| { $($own:tt)* })+) => {
        expose! {$(
            $type [$($role)+] |$m| {
                coef_: $m.coefficients(),
                intercept_: $m.intercepts(),
                n_iter_: iterations($m.convergence()),
                $($own)*
            };
        )+}
    };
}

linear! {
    LinearModel [regressor] |m| { rank_: m.rank() }
    VectorLinearModel [vectors] |m| { rank_: m.rank() }
    PoissonModel [regressor] |m| {}
    LinearSvrModel [regressor] |m| {}
    RidgeCvModel [regressor] |m| { alpha_: m.alpha(), best_score_: -least_error(m.mean_errors()) }
    RidgeCvModel<VectorLinearModel> [vectors] |m| {
        alpha_: m.alpha(),
        best_score_: -least_error(m.mean_errors()),
    }
    ElasticNetCvModel [regressor] |m| {
        alpha_: m.alpha(),
        alphas_: m.alphas(),
        mse_path_: m.mse_path(),
    }
    LogisticModel [classifier proba] |m| { present: m.fitted_classes() }
    SgdClassifierModel [classifier] |m| { present: m.fitted_classes() }
    LinearSvcModel [classifier] |m| { present: m.fitted_classes() }
}

macro_rules! kernel {
    ($($type:ty [$role:ident] |$m:ident| { $($own:tt)* })+) => {
        expose! {$(
            $type [$role] |$m| {
                support_: $m.support(),
                support_vectors_: $m.support_vectors(),
                dual_coef_: $m.dual_coefficients(),
                intercept_: $m.intercepts(),
                gamma_: $m.gamma(),
                n_iter_: $m.convergence(),
                $($own)*
            };
        )+}
    };
}

kernel! {
    SvcModel [classifier] |m| { present: m.fitted_classes() }
    SvrModel [regressor] |m| {}
    OneClassSvmModel [detector] |m| {}
}

expose! {
    NaiveBayesModel [classifier proba] |m| {
        class_prior_: m.priors(),
        theta_: m.means(),
        var_: m.variances(),
        feature_log_prob_: Answer::list((0..m.n_features()).map(|j| m.level_log_probabilities(j))),
    };
    CountModel [classifier proba] |m| {
        class_prior_: m.priors(),
        feature_log_prob_: m.feature_log_probabilities(),
    };
    DiscriminantModel [classifier proba] |m| {
        priors_: m.priors(),
        means_: m.means(),
        linear: m.linear_scores().map(|(slopes, levels)| {
            Answer::List(vec![slopes.into(), levels.into()])
        }),
    };
    LdaProjectionModel [transformer] |m| { explained_variance_ratio_: m.explained_variance_ratio() };
}
