//! scikit-learn's fitted attributes. A model needs no line here to fit, predict or pickle.

use ml_bayes::{CountModel, DiscriminantModel, LdaProjectionModel, NaiveBayesModel};
use ml_catalog::Node;
use ml_cluster::{AgglomerativeModel, DbscanModel, HdbscanModel, KMeansModel, MixtureModel};
use ml_core::{
    Classes, Convergence, GenerativeClassifier, IndicatorModel, Model, Numbers, Structure, Vectors,
};
use ml_ensemble::panel::{ByProbabilities, ByScores, ByValues, ByVotes};
use ml_ensemble::{
    AdaBoostClassifierModel, AdaBoostRegressorModel, BaggingModel, BoostingClassifierModel,
    BoostingRegressorModel, DecisionTreeModel, ForestModel, StackingModel, VotingModel,
};
use ml_linear::{
    ElasticNetCvModel, LinearModel, LogisticModel, PoissonModel, RidgeCvModel, SgdClassifierModel,
    VectorLinearModel,
};
use ml_neighbors::{LocalOutlierModel, NearestCentroidModel};
use ml_neural::{MlpClassifierModel, MlpRegressorModel};
use ml_reduce::{KernelPcaModel, ProjectionModel, TsneModel};
use ml_svm::{LinearSvcModel, LinearSvrModel, OneClassSvmModel, SvcModel, SvrModel};

use crate::answer::{Answer, Facts};

/// Adds the attributes of each row that lists the type of `$node`. The types share method names, but no trait.
macro_rules! by_type {
    (@ $found:ident, { $($name:ident: $value:expr),+ $(,)? }) => {
        $($found.insert(stringify!($name), $value.into());)+
    };
    ($node:ident as $model:ident, $found:ident; $($($type:ty),+ => $attributes:tt)+) => {
        $($(if let Some($model) = $node.downcast_ref::<$type>() {
            by_type!(@ $found, $attributes);
        })+)+
    };
}

/// The model that averages indicators, if `node` has several yes-or-no targets.
pub(crate) fn unwrapped(node: &Node) -> &Node {
    node.downcast_ref().map_or(node, IndicatorModel::<Node>::model)
}

/// A direct solver counts as one iteration.
fn iterations(end: impl Into<Option<Convergence>>) -> Answer {
    end.into().map_or(Answer::of(1), Answer::from)
}

pub(crate) fn attributes(node: &Node) -> Facts {
    let (node, mut found) = (unwrapped(node), Facts::new());
    found.extend(node.as_detector().map(|own| ("offset_", (-own.threshold()).into())));
    found.extend(node.as_boosted().map(|own| ("n_iter_", own.n_rounds().into())));
    found.extend(node.as_transductive().and_then(|own| match own.training_structure() {
        Structure::Clusters(labels) => Some(("labels_", labels[..].into())),
        Structure::Components(points) => Some(("embedding_", points.into())),
        Structure::Outliers { scores, .. } => Some(("unusualness", scores.into())),
        _ => None,
    }));
    by_type! { node as m, found;
        // `as_linear` would also work out a p-value for each coefficient.
        LinearModel, VectorLinearModel, PoissonModel, RidgeCvModel, RidgeCvModel<VectorLinearModel>,
        ElasticNetCvModel, LogisticModel, SgdClassifierModel, LinearSvcModel, LinearSvrModel => {
            coef_: m.coefficients(), intercept_: m.intercepts(), n_iter_: iterations(m.convergence()),
        }
        LinearModel, VectorLinearModel => { rank_: m.rank() }
        RidgeCvModel, RidgeCvModel<VectorLinearModel> => {
            alpha_: m.alpha(), best_score_: -m.mean_errors().into_iter().fold(f64::INFINITY, f64::min),
        }
        ElasticNetCvModel => { alpha_: m.alpha(), alphas_: m.alphas(), mse_path_: m.mse_path() }
        ElasticNetCvModel => { mean_errors: m.mean_errors() }
        LogisticModel, SgdClassifierModel, LinearSvcModel, SvcModel, NearestCentroidModel => {
            present: m.fitted_classes(),
        }
        SvcModel, SvrModel, OneClassSvmModel => {
            fit_status_: usize::from(!m.convergence().converged()),
            support_: m.support(), support_vectors_: m.support_vectors(), gamma_: m.gamma(),
            dual_coef_: m.dual_coefficients(), intercept_: m.intercepts(), n_iter_: m.convergence(),
        }

        NaiveBayesModel => {
            class_prior_: m.priors(), theta_: m.means(), var_: m.variances(),
            feature_log_prob_: Answer::list((0..m.n_features()).map(|j| m.level_log_probabilities(j))),
        }
        CountModel => { class_prior_: m.priors(), feature_log_prob_: m.feature_log_probabilities() }
        DiscriminantModel => { priors_: m.priors(), means_: m.means(), linear: m.linear_scores() }
        NearestCentroidModel => { centroids_: m.centroids() }
        LocalOutlierModel => { n_neighbors_: m.n_neighbors(), n_samples_fit_: m.training_scores().len() }

        DecisionTreeModel<Classes>, DecisionTreeModel<Numbers>, DecisionTreeModel<Vectors> => {
            feature_importances_: m.feature_importances(), depth: m.depth(), n_leaves: m.n_leaves(),
        }
        ForestModel<Classes>, ForestModel<Numbers>, ForestModel<Vectors> => {
            feature_importances_: m.feature_importances(), out_of_bag: m.out_of_bag(),
        }
        BoostingClassifierModel, BoostingRegressorModel => {
            feature_importances_: m.feature_importances(), validation_loss_: m.validation_losses(),
        }
        MlpClassifierModel, MlpRegressorModel => { validation_loss_: m.validation_losses() }
        ml_ensemble::PerOutputModel<Node> => { members: Answer::list(m.members().to_vec()) }
        AdaBoostClassifierModel<Node>, AdaBoostRegressorModel<Node> => {
            members: Answer::list(m.members().to_vec()), estimator_weights_: m.member_weights(),
        }
        BaggingModel<Node, ByProbabilities>, BaggingModel<Node, ByVotes>, BaggingModel<Node, ByValues> => {
            members: Answer::list(m.members().to_vec()), out_of_bag: m.out_of_bag(),
        }
        VotingModel<Vec<Node>, ByProbabilities>, VotingModel<Vec<Node>, ByVotes>,
        VotingModel<Vec<Node>, ByValues> => { members: Answer::list(m.members().to_vec()) }
        StackingModel<Vec<Node>, Node, ByProbabilities>, StackingModel<Vec<Node>, Node, ByScores>,
        StackingModel<Vec<Node>, Node, ByValues> => {
            members: Answer::list(m.members().to_vec()), combiner: m.final_model().clone(),
        }

        KMeansModel => { cluster_centers_: m.cluster_centers(), inertia_: m.inertia(), n_iter_: m.convergence() }
        DbscanModel => {
            eps_: m.eps(), core_sample_indices_: Vec::from_iter((0..m.is_core().len()).filter(|&i| m.is_core()[i])),
        }
        HdbscanModel => { probabilities_: m.probabilities() }
        AgglomerativeModel => {
            n_clusters_: m.n_clusters(), n_leaves_: m.labels().len(),
            children_: Vec::from_iter(m.merges().iter().flat_map(|merge| merge.children)),
            distances_: Vec::from_iter(m.merges().iter().map(|merge| merge.height)),
        }
        MixtureModel => {
            weights_: m.weights(), means_: m.means(),
            covariances_: if m.has_correlations() { Answer::list(m.covariances()) } else { m.variances().into() },
            precisions_cholesky_: m.has_correlations().then(|| Answer::list(m.precision_factors())),
            converged_: usize::from(m.convergence().converged()), n_iter_: m.convergence(),
        }
        ProjectionModel => {
            components_: m.components(), n_components_: m.n_components(), mean_: m.mean(),
            explained_variance_: m.explained_variance(), singular_values_: m.singular_values(),
            noise_variance_: m.noise_variance(),
        }
        ProjectionModel, LdaProjectionModel => { explained_variance_ratio_: m.explained_variance_ratio() }
        LdaProjectionModel => { scalings_: m.axes(), xbar_: m.center() }
        KernelPcaModel => { eigenvalues_: m.eigenvalues(), eigenvectors_: m.eigenvectors(), gamma_: m.gamma() }
        TsneModel => { kl_divergence_: m.kl_divergence() }
    }
    found
}
