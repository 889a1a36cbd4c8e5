//! The tree of merges read from the top, as clusters that shed rows until they split or vanish.

use super::{ClusterSelection, Hdbscan};
use crate::merges::Merge;

/// Densities are inverse distances.
#[derive(Default)]
struct Cluster {
    parent: usize,
    size: usize,
    birth: f64,
    death: f64,
    /// The sum over its rows of the range of densities in which they belong to it.
    stability: f64,
}

pub(super) struct Condensed {
    /// Parents come before their children, and the first holds all rows.
    clusters: Vec<Cluster>,
    /// For each row, the last cluster that it is in and the density at which it leaves.
    exits: Vec<(usize, f64)>,
    /// The distance whose density is 1.
    unit: f64,
}

impl Condensed {
    pub(super) fn new(merges: &[Merge], min_size: usize) -> Self {
        let rows = merges.len() + 1;
        let merge_at = |node: usize| node.checked_sub(rows).map(|step| &merges[step]);
        let size = |node| merge_at(node).map_or(1, |merge| merge.size);
        // Duplicates count as no denser than the nearest distinct rows, since an infinite density would
        // make each clump of them outlast any true cluster.
        let least = merges.iter().map(|merge| merge.height).find(|&h| h > 0.0).unwrap_or(1.0);
        let clusters = vec![Cluster { size: rows, ..Cluster::default() }];
        let mut tree = Self { clusters, exits: vec![(0, 0.0); rows], unit: least };
        let (mut pending, mut parts, mut below) = (vec![(2 * rows - 2, 0)], Vec::new(), Vec::new());
        while let Some((node, cluster)) = pending.pop() {
            let height = merges[node - rows].height;
            let density = least / height.max(least);
            parts.clear();
            below.push(node);
            while let Some(node) = below.pop() {
                match merge_at(node) {
                    Some(merge) if merge.height == height => below.extend(merge.children),
                    _ => parts.push(node),
                }
            }
            let splits = parts.iter().filter(|&&part| size(part) >= min_size).count() > 1;
            tree.clusters[cluster].death = density;
            for &part in &parts {
                if size(part) >= min_size && !splits {
                    pending.push((part, cluster));
                    continue;
                }
                let own = &mut tree.clusters[cluster];
                own.stability += size(part) as f64 * (density - own.birth);
                if size(part) >= min_size {
                    pending.push((part, tree.clusters.len()));
                    tree.clusters.push(Cluster {
                        parent: cluster,
                        size: size(part),
                        birth: density,
                        ..Cluster::default()
                    });
                    continue;
                }
                below.push(part);
                while let Some(node) = below.pop() {
                    match merge_at(node) {
                        Some(merge) => below.extend(merge.children),
                        None => tree.exits[node] = (cluster, density),
                    }
                }
            }
        }
        tree
    }

    /// For each row, the kept cluster that it is in and how firmly.
    pub(super) fn select(&self, settings: &Hdbscan) -> (Vec<Option<usize>>, Vec<f64>) {
        let (method, allow_root) =
            (settings.cluster_selection_method, settings.allow_single_cluster);
        let (count, densest) =
            (self.clusters.len(), self.unit / settings.cluster_selection_epsilon);
        // The greatest stability that the descendants of each cluster offer, if it has any.
        let (mut offers, mut kept) = (vec![None::<f64>; count], vec![None; count]);
        for (index, cluster) in self.clusters.iter().enumerate().rev() {
            let better = offers[index]
                .filter(|&offer| method == ClusterSelection::Leaf || offer > cluster.stability);
            let is_large = settings.max_cluster_size.is_some_and(|most| cluster.size > most);
            let better = if is_large { Some(offers[index].unwrap_or(0.0)) } else { better };
            kept[index] = (better.is_none() && (index > 0 || allow_root)).then_some(index);
            *offers[cluster.parent].get_or_insert(0.0) += better.unwrap_or(cluster.stability);
        }
        // A cluster that is born at less than epsilon gives way to its parent.
        for (index, cluster) in self.clusters.iter().enumerate().rev() {
            if kept[index].is_some()
                && cluster.birth > densest
                && (cluster.parent > 0 || allow_root)
            {
                kept[cluster.parent] = Some(cluster.parent);
            }
        }
        let end = if densest.is_finite() { densest } else { self.clusters[0].death };
        for (index, cluster) in self.clusters.iter().enumerate() {
            kept[index] = kept[cluster.parent].or(kept[index]);
        }
        let membership = |&(last, density): &(usize, f64)| {
            let share = |cluster: usize| (density / self.clusters[cluster].death).min(1.0);
            // Every row starts in the root, however far out, so only those that stay to its end count.
            let cluster = kept[last].filter(|&own| own > 0 || density >= end);
            (cluster, cluster.map_or(0.0, share))
        };
        self.exits.iter().map(membership).unzip()
    }
}
