//! Trees of merges.

use crate::partition::Sets;

/// Two rows whose clusters join at some height.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Edge {
    pub(crate) ends: [usize; 2],
    pub(crate) length: f64,
}

/// One step in a tree of clusters, like a row of SciPy's linkage matrix.
///
/// With n rows, clusters 0 to n − 1 are the rows, and merge i makes cluster n + i.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Merge {
    /// The clusters that merge, the lower number first.
    pub children: [usize; 2],
    /// The distance between them.
    pub height: f64,
    /// The number of rows in both.
    pub size: usize,
}

/// The merges that the edges of a spanning tree make, shortest first. Equal ones keep their order.
pub(crate) fn merges(mut edges: Vec<Edge>) -> Vec<Merge> {
    edges.sort_by(|a, b| a.length.total_cmp(&b.length));
    merges_in_order(&edges)
}

pub(crate) fn merges_in_order(edges: &[Edge]) -> Vec<Merge> {
    let (rows, sets) = (edges.len() + 1, Sets::new(edges.len() + 1));
    // The number and size of the cluster at each root.
    let mut clusters: Vec<(usize, usize)> = (0..rows).map(|row| (row, 1)).collect();
    let merge = |(step, edge): (usize, &Edge)| {
        let roots = edge.ends.map(|row| sets.root(row));
        let [a, b] = roots.map(|root| clusters[root]);
        sets.unite(roots[0], roots[1]);
        clusters[roots[0].min(roots[1])] = (rows + step, a.1 + b.1);
        Merge { children: [a.0.min(b.0), a.0.max(b.0)], height: edge.length, size: a.1 + b.1 }
    };
    edges.iter().enumerate().map(merge).collect()
}
