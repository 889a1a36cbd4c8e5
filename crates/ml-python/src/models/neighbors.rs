//! Neighbour search, and the models built on it.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};

use ml_core::{Features, IndicatorModel, OutlierDetector, Result, check};
use ml_neighbors::{
    LocalOutlierModel, NearestCentroidModel, Neighbor, NeighborIndex, NeighborsClassifierModel,
    NeighborsRegressorModel, NeighborsVectorModel,
};

use super::{expose, role};
use crate::answer::Answer;

macro_rules! searchable {
    ($($type:ty [$($role:ident)*] |$m:ident| $index:expr;)+) => {
        expose! {$(
            $type [$($role)*] |$m| { n_samples_fit_: $index.nrows() } and {
                fn index(&self) -> Option<&NeighborIndex> {
                    let $m = self;
                    Some($index)
                }
            };
        )+}
    };
}

searchable! {
    NeighborIndex [] |m| m;
    NeighborsClassifierModel [classifier proba] |m| m.index();
    NeighborsRegressorModel [regressor] |m| m.index();
    NeighborsVectorModel [vectors] |m| m.index();
    IndicatorModel<NeighborsVectorModel> [class_sets] |m| m.model().index();
}

expose! {
    NearestCentroidModel [classifier] |m| { centroids_: m.centroids(), present: m.fitted_classes() };
    LocalOutlierModel [detector] |m| {
        offset_: -m.threshold(),
        n_neighbors_: m.n_neighbors(),
        n_samples_fit_: m.training_scores().len(),
        unusualness: m.training_scores(),
    };
}

/// The distances and indices of the `k` nearest rows, query after query. Without queries, those of the
/// index's own rows.
pub(crate) fn nearest(index: &NeighborIndex, x: Option<Features<'_>>, k: usize) -> Result<Answer> {
    let Some(x) = x else { return Ok(flattened(&index.kneighbors_of_rows(k)?)) };
    check::between("n_neighbors", k, 1, index.nrows())?;
    // Each query writes its own cells, which saves a vector for each and a serial pass over them.
    let distances: Vec<_> = (0..x.nrows() * k).map(|_| AtomicU64::new(0)).collect();
    let indices: Vec<_> = (0..x.nrows() * k).map(|_| AtomicI64::new(0)).collect();
    index.map_kneighbors(x, k, |query, found| {
        for (at, neighbor) in (query * k..).zip(found) {
            distances[at].store(neighbor.distance.to_bits(), Ordering::Relaxed);
            indices[at].store(neighbor.index as i64, Ordering::Relaxed);
        }
    })?;
    Ok(Answer::List(vec![
        Answer::Numbers(distances.into_iter().map(|d| f64::from_bits(d.into_inner())).collect()),
        Answer::Indices(indices.into_iter().map(AtomicI64::into_inner).collect()),
    ]))
}

/// The distances and indices of the rows within `radius`, and how many each query has.
pub(crate) fn within(index: &NeighborIndex, x: Features<'_>, radius: f64) -> Result<Answer> {
    let found = index.radius_neighbors(x, radius)?;
    let counts: Vec<usize> = found.iter().map(Vec::len).collect();
    Ok(Answer::List(vec![flattened(&found), counts.into()]))
}

fn flattened(found: &[Vec<Neighbor>]) -> Answer {
    let (distances, indices): (Vec<f64>, Vec<usize>) =
        found.iter().flatten().map(|neighbor| (neighbor.distance, neighbor.index)).unzip();
    Answer::List(vec![distances.into(), indices.into()])
}
