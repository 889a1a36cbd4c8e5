//! Clusters, mixtures, projections and isolation forests.

use ml_cluster::{AgglomerativeModel, DbscanModel, HdbscanModel, KMeansModel, MixtureModel};
use ml_core::{OutlierDetector, Result};
use ml_ensemble::IsolationForestModel;
use ml_reduce::{KernelPcaModel, ProjectionModel, TsneModel};

use super::{expose, role};
use crate::answer::Answer;

expose! {
    KMeansModel [clusterer transformer] |m| {
        cluster_centers_: m.cluster_centers(),
        inertia_: m.inertia(),
        n_iter_: m.convergence(),
    };
    DbscanModel [] |m| {
        labels_: m.labels(),
        eps_: m.eps(),
        core_sample_indices_: (0..m.is_core().len()).filter(|&i| m.is_core()[i]).collect::<Vec<_>>(),
    };
    HdbscanModel [] |m| { labels_: m.labels(), probabilities_: m.probabilities() };
    AgglomerativeModel [] |m| {
        labels_: m.labels(),
        n_clusters_: m.n_clusters(),
        n_leaves_: m.labels().len(),
        children_: m.merges().iter().flat_map(|merge| merge.children).collect::<Vec<_>>(),
        distances_: m.merges().iter().map(|merge| merge.height).collect::<Vec<_>>(),
    };
    MixtureModel [clusterer] |m| {
        weights_: m.weights(),
        means_: m.means(),
        covariances_: Answer::list(m.covariances()),
        converged_: usize::from(m.convergence().converged()),
        n_iter_: m.convergence(),
    } methods |x| {
        "predict_proba" => m.predict_proba(x)?,
        "score_samples" => m.log_density(x)?,
        "aic" => m.aic(x)?,
        "bic" => m.bic(x)?,
    } and {
        fn sample(&self, rows: usize, seed: u64) -> Result<Answer> {
            MixtureModel::sample(self, rows, seed).map(Answer::from)
        }
    };
    ProjectionModel [transformer] |m| {
        components_: m.components(),
        n_components_: m.n_components(),
        mean_: m.mean(),
        explained_variance_: m.explained_variance(),
        explained_variance_ratio_: m.explained_variance_ratio(),
        singular_values_: m.singular_values(),
    } methods |x| { "inverse_transform" => m.inverse_transform(x)? };
    KernelPcaModel [transformer] |m| { eigenvalues_: m.eigenvalues(), gamma_: m.gamma() };
    TsneModel [] |m| { embedding_: m.embedding(), kl_divergence_: m.kl_divergence() };
    IsolationForestModel [detector] |m| { offset_: -m.threshold() };
}
