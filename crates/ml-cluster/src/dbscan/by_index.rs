//! DBSCAN by two passes of radius queries, for sparse or wide rows. No neighbourhood is kept.

use ml_core::{Context, NoTarget, Result, Samples};
use ml_neighbors::NeighborIndex;

use super::Groups;
use crate::partition::Sets;

pub(super) fn groups(
    index: &NeighborIndex,
    data: &Samples<'_, NoTarget>,
    eps: f64,
    needed: f64,
    context: &Context<'_>,
) -> Result<Groups> {
    context.report("passes", 0, 2)?;
    let core = index.map_radius_neighbors(data.x(), eps, |row, near| {
        let weight: f64 = near.iter().map(|other| data.weight(other.index)).sum();
        data.weight(row) > 0.0 && weight >= needed
    })?;
    context.report("passes", 1, 2)?;
    let sets = Sets::new(data.nrows());
    let anchors = index.map_radius_neighbors(data.x(), eps, |row, near| {
        let mut cores = near.iter().map(|other| other.index).filter(|&other| core[other]);
        if !core[row] {
            return cores.next();
        }
        cores.filter(|&other| other < row).for_each(|other| _ = sets.unite(row, other));
        Some(row)
    })?;
    Ok((anchors.into_iter().map(|anchor| anchor.map(|row| sets.root(row))).collect(), core))
}
