//! Measures of clusterings and embeddings. Distances are Euclidean, and memory is linear in the rows.

mod agreement;
mod distances;
mod separation;
mod trustworthiness;

pub use agreement::{adjusted_rand_score, normalized_mutual_info_score};
pub use separation::{
    calinski_harabasz_score, davies_bouldin_score, silhouette_samples, silhouette_score,
};
pub use trustworthiness::trustworthiness;

/// Each label's index among the distinct labels, and how many rows have each.
fn tally<L: Ord>(labels: &[L]) -> (Vec<usize>, Vec<usize>) {
    let mut distinct: Vec<&L> = labels.iter().collect();
    distinct.sort_unstable();
    let sizes = distinct.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
    distinct.dedup();
    (labels.iter().map(|label| distinct.partition_point(|other| *other < label)).collect(), sizes)
}
