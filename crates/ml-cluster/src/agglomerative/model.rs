//! The tree of merges, and cuts through it.

use ml_core::{Error, Model, Result, check};
use serde::{Deserialize, Serialize};

use crate::merges::Merge;
use crate::partition::{number_by_first_row, too_few_points};

/// The tree that [`AgglomerativeClustering`](super::AgglomerativeClustering) built over its rows.
/// In every cut, clusters are in order of their first rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedTree", into = "SavedTree")]
pub struct AgglomerativeModel {
    n_features: usize,
    merges: Vec<Merge>,
    labels: Vec<usize>,
}

/// The number of clusters after all merges below `height`.
pub(super) fn count_at(merges: &[Merge], height: f64) -> usize {
    1 + merges.iter().filter(|merge| merge.height >= height).count()
}

fn labels(merges: &[Merge], n_clusters: usize) -> Vec<usize> {
    let rows = merges.len() + 1;
    let mut tops: Vec<Option<usize>> = (0..2 * rows - 1).map(Some).collect();
    for (step, merge) in merges[..rows - n_clusters].iter().enumerate().rev() {
        merge.children.iter().for_each(|&child| tops[child] = tops[rows + step]);
    }
    number_by_first_row(&tops[..rows]).into_iter().flatten().collect()
}

impl AgglomerativeModel {
    pub(super) fn new(n_features: usize, merges: Vec<Merge>, n_clusters: usize) -> Self {
        Self { n_features, labels: labels(&merges, n_clusters), merges }
    }

    /// The cluster of each training row, in the cut that the settings asked for.
    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    /// The number of clusters in that cut.
    pub fn n_clusters(&self) -> usize {
        self.labels.iter().max().map_or(0, |last| last + 1)
    }

    /// The whole tree, in the order of its merges. Their heights rise, unless links held some back.
    pub fn merges(&self) -> &[Merge] {
        &self.merges
    }

    /// The cluster of each training row if there are `n_clusters`. Fails if that would part equal rows.
    pub fn cut(&self, n_clusters: usize) -> Result<Vec<usize>> {
        check::at_least("n_clusters", n_clusters, 1)?;
        match count_at(&self.merges, 0.0_f64.next_up()) {
            distinct if distinct < n_clusters => {
                Err(too_few_points("n_clusters", n_clusters, distinct))
            }
            _ => Ok(labels(&self.merges, n_clusters)),
        }
    }

    /// The cluster of each training row after all merges below `height`.
    pub fn cut_at_height(&self, height: f64) -> Result<Vec<usize>> {
        check::non_negative("height", height)?;
        Ok(labels(&self.merges, count_at(&self.merges, height)))
    }
}

impl Model for AgglomerativeModel {
    fn n_features(&self) -> usize {
        self.n_features
    }
}

#[derive(Serialize, Deserialize)]
struct SavedTree {
    n_features: usize,
    n_clusters: usize,
    /// The children and height of each.
    merges: Vec<([usize; 2], f64)>,
}

impl From<AgglomerativeModel> for SavedTree {
    fn from(model: AgglomerativeModel) -> Self {
        let merges = model.merges.iter().map(|merge| (merge.children, merge.height)).collect();
        Self { n_features: model.n_features, n_clusters: model.n_clusters(), merges }
    }
}

impl TryFrom<SavedTree> for AgglomerativeModel {
    type Error = Error;
    fn try_from(saved: SavedTree) -> Result<Self> {
        let rows = saved.merges.len() + 1;
        check::saved((1..=rows).contains(&saved.n_clusters), "the cut is outside the tree")?;
        // A size is taken when its cluster merges, so that none can merge twice.
        let (mut sizes, mut merges) = (vec![1; rows], Vec::new());
        for (children, height) in saved.merges {
            let [a, b] = children.map(|child| sizes.get_mut(child).map_or(0, std::mem::take));
            let is_height = (0.0..f64::INFINITY).contains(&height);
            check::saved(a > 0 && b > 0 && is_height, "the merges form no tree")?;
            sizes.push(a + b);
            merges.push(Merge { children, height, size: a + b });
        }
        Ok(Self::new(saved.n_features, merges, saved.n_clusters))
    }
}

impl ml_core::Transductive for AgglomerativeModel {
    fn training_structure(&self) -> ml_core::Structure {
        ml_core::Structure::Clusters(self.labels().iter().copied().map(Some).collect())
    }
}
