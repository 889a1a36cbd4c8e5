//! One index, and one search of it, for all the candidates of a parameter search.

use std::ops::Deref;
use std::sync::Arc;

use ml_core::{Features, Result};
use serde::{Deserialize, Serialize, Serializer};

use crate::points::Points;
use crate::{Neighbor, NeighborIndex};

/// The most neighbours that are kept for queries that were announced.
const MOST_KEPT: usize = 1 << 24;

/// An index that may know the answers to some queries already. Only the index is saved.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "NeighborIndex")]
pub(crate) struct SharedIndex {
    index: Arc<NeighborIndex>,
    known: Option<Arc<(Points, Vec<Vec<Neighbor>>)>>,
}

impl SharedIndex {
    /// Finds the `k` nearest rows to each of `queries` now, which answers every smaller k too.
    pub(crate) fn expecting(self, queries: Features<'_>, k: usize) -> Self {
        let k = k.min(self.nrows()).min(MOST_KEPT / queries.nrows().max(1));
        let found = self.kneighbors(queries, k).ok().filter(|found| !found.is_empty());
        Self { known: found.map(|found| Arc::new((Points::new(queries), found))), ..self }
    }

    /// As [`NeighborIndex::map_kneighbors`].
    pub(crate) fn map_nearest<T: Send>(
        &self,
        x: Features<'_>,
        k: usize,
        summarise: impl Fn(usize, &[Neighbor]) -> T + Sync,
    ) -> Result<Vec<T>> {
        match self.known.as_deref() {
            Some((queries, found))
                if k <= found[0].len() && x.ncols() > 0 && Points::new(x) == *queries =>
            {
                Ok(found.iter().enumerate().map(|(row, near)| summarise(row, &near[..k])).collect())
            }
            _ => self.map_kneighbors(x, k, summarise),
        }
    }
}

impl From<NeighborIndex> for SharedIndex {
    fn from(index: NeighborIndex) -> Self {
        Self { index: Arc::new(index), known: None }
    }
}

impl Deref for SharedIndex {
    type Target = NeighborIndex;
    fn deref(&self) -> &NeighborIndex {
        &self.index
    }
}

impl Serialize for SharedIndex {
    fn serialize<S: Serializer>(&self, writer: S) -> std::result::Result<S::Ok, S::Error> {
        NeighborIndex::serialize(self, writer)
    }
}
