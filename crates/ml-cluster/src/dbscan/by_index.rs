//! DBSCAN by one pass of radius queries, for sparse or wide rows. Only short neighbourhoods are kept.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use ml_core::{Context, NoTarget, Result, Samples};
use ml_neighbors::{Neighbor, NeighborIndex};

use super::Groups;
use crate::partition::Sets;

pub(super) fn groups(
    index: &NeighborIndex,
    data: &Samples<'_, NoTarget>,
    eps: f64,
    needed: f64,
    context: &Context<'_>,
) -> Result<Groups> {
    // A row that is not core has more neighbours than this only if they are light or `needed` is large.
    const MOST_KEPT: usize = 64;
    context.report("passes", 0, 2)?;
    let sets = Sets::new(data.nrows());
    let core: Vec<_> = (0..data.nrows()).map(|_| AtomicBool::new(false)).collect();
    let kept = index.map_radius_neighbors(data.x(), eps, |row, near| {
        // A sparse matrix of distances need not store a row's own.
        let others = near.iter().filter(|other| other.index != row);
        let weight = data.weight(row) + others.map(|other| data.weight(other.index)).sum::<f64>();
        if !(data.weight(row) > 0.0 && weight >= needed) {
            return (near.len() <= MOST_KEPT).then(|| near.to_vec());
        }
        // Of two core rows, the later to be marked sees the other's mark.
        core[row].store(true, SeqCst);
        let cores = near.iter().filter(|other| core[other.index].load(SeqCst));
        cores.for_each(|other| _ = sets.unite(row, other.index));
        Some(Vec::new())
    })?;
    context.report("passes", 1, 2)?;
    let core: Vec<bool> = core.into_iter().map(AtomicBool::into_inner).collect();
    let nearest_core =
        |near: &[Neighbor]| near.iter().map(|other| other.index).find(|&other| core[other]);
    let anchor = |row: usize| if core[row] { Some(row) } else { nearest_core(kept[row].as_ref()?) };
    let mut anchors: Vec<_> = (0..data.nrows()).map(anchor).collect();
    let crowded: Vec<usize> = (0..data.nrows()).filter(|&row| kept[row].is_none()).collect();
    if !crowded.is_empty() {
        let found =
            index.map_radius_neighbors(&data.x().select_rows(&crowded), eps, |_, near| {
                nearest_core(near)
            })?;
        crowded.into_iter().zip(found).for_each(|(row, anchor)| anchors[row] = anchor);
    }
    Ok((anchors.into_iter().map(|anchor| anchor.map(|row| sets.root(row))).collect(), core))
}
