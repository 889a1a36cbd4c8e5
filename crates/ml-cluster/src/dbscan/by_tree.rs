//! DBSCAN on a kd-tree, without listing neighbours.
//!
//! Counting stops as soon as a point is known to be core. Core points are then united from the leaves
//! up, and two subtrees that are already one set are never opened, so a large `eps` costs no more.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ml_core::{Context, NoTarget, Result, Samples};
use ml_linalg::vectorised;
use ml_neighbors::{PointTree, Subtree};
use rayon::prelude::*;

use super::Groups;
use crate::partition::Sets;

/// Points that are worth a task of their own.
const TASK: usize = 1024;

pub(super) fn groups(
    tree: &PointTree,
    data: &Samples<'_, NoTarget>,
    eps: f64,
    needed: f64,
    context: &Context<'_>,
) -> Result<Groups> {
    let (rows, limit) = (tree.rows(), tree.key_within(eps));
    let weights: Vec<f64> = rows.iter().map(|&row| data.weight(row as usize)).collect();
    let places = || (0..rows.len()).into_par_iter().with_min_len(TASK);

    context.report("passes", 0, 3)?;
    let is_core = |pending: &mut Vec<Subtree>, place: usize| {
        let mut weight = 0.0;
        search(tree, place, limit, pending, |leaf| {
            let add = |other: usize, key| weight += if key <= limit { weights[other] } else { 0.0 };
            tree.for_each_key(place, leaf, add);
            weight < needed
        });
        weights[place] > 0.0 && weight >= needed
    };
    let core: Vec<bool> = places().map_init(Vec::new, is_core).collect();

    context.report("passes", 1, 3)?;
    let members = (0..tree.n_nodes()).map(|_| AtomicU32::new(NO_CORE)).collect();
    let linker = Linker { tree, limit, core: &core, sets: Sets::new(rows.len()), members };
    linker.connect(tree.root(), context)?;

    context.report("passes", 2, 3)?;
    let nearest_core = |pending: &mut Vec<Subtree>, place: usize| {
        let mut best = ((limit, u32::MAX), None);
        search(tree, place, limit, pending, |leaf| {
            tree.for_each_key(place, leaf, |other, key| {
                if core[other] && (key, rows[other]) < best.0 {
                    best = ((key, rows[other]), Some(other));
                }
            });
            true
        });
        best.1
    };
    let group = |pending: &mut Vec<Subtree>, place: usize| {
        let anchor = if core[place] { Some(place) } else { nearest_core(pending, place) };
        anchor.map(|anchor| linker.sets.root(anchor))
    };
    let found: Vec<Option<usize>> = places().map_init(Vec::new, group).collect();
    let mut by_row = (vec![None; rows.len()], vec![false; rows.len()]);
    for (place, &row) in rows.iter().enumerate() {
        (by_row.0[row as usize], by_row.1[row as usize]) = (found[place], core[place]);
    }
    Ok(by_row)
}

/// Visits the leaves within `limit` of a point, its own first, for as long as `visit` says to go on.
#[inline(always)]
fn search(
    tree: &PointTree,
    place: usize,
    limit: f64,
    pending: &mut Vec<Subtree>,
    mut visit: impl FnMut(Subtree) -> bool,
) {
    pending.clear();
    pending.push(tree.root());
    while let Some(subtree) = pending.pop() {
        if !subtree.places().contains(&place) && tree.key_to(place, subtree) > limit {
            continue;
        }
        match subtree.halves() {
            Some([left, right]) if place < right.places().start => pending.extend([right, left]),
            Some(halves) => pending.extend(halves),
            None if visit(subtree) => {}
            None => return,
        }
    }
}

const NO_CORE: u32 = u32::MAX;
const SEVERAL_SETS: u32 = u32::MAX - 1;

struct Linker<'a> {
    tree: &'a PointTree,
    limit: f64,
    core: &'a [bool],
    sets: Sets,
    /// For each subtree, one of its core points if all are known to be in one set.
    members: Vec<AtomicU32>,
}

impl Linker<'_> {
    fn member(&self, subtree: Subtree) -> u32 {
        self.members[subtree.index()].load(Relaxed)
    }

    fn one_set(&self, a: u32, b: u32) -> bool {
        a.max(b) < SEVERAL_SETS && self.sets.root(a as usize) == self.sets.root(b as usize)
    }

    /// What stands for the core points of two parts together.
    fn joint(&self, a: u32, b: u32) -> u32 {
        if a.max(b) == NO_CORE || self.one_set(a, b) { a.min(b) } else { SEVERAL_SETS }
    }

    /// Unites all neighbouring core points within `subtree`.
    fn connect(&self, subtree: Subtree, context: &Context<'_>) -> Result<()> {
        let member = if let Some([left, right]) = subtree.halves() {
            let half = |half| move || self.connect(half, context);
            let done = match subtree.places().len() > TASK {
                true => rayon::join(half(left), half(right)),
                false => (half(left)(), half(right)()),
            };
            done.0.and(done.1).and(context.check())?;
            self.link(left, right);
            self.joint(self.member(left), self.member(right))
        } else {
            self.link_leaves(subtree, subtree);
            let cores = subtree.places().filter(|&place| self.core[place]);
            cores.fold(NO_CORE, |member, place| self.joint(member, place as u32))
        };
        self.members[subtree.index()].store(member, Relaxed);
        Ok(())
    }

    /// Unites core points of `a` with their neighbours in `b`, which is of the same height.
    fn link(&self, a: Subtree, b: Subtree) {
        let members = (self.member(a), self.member(b));
        if members.0.max(members.1) == NO_CORE
            || self.one_set(members.0, members.1)
            || self.tree.key_between(a, b) > self.limit
        {
            return;
        }
        match a.halves().zip(b.halves()) {
            Some((a, b)) => a.iter().for_each(|&a| b.iter().for_each(|&b| self.link(a, b))),
            None => self.link_leaves(a, b),
        }
    }

    fn link_leaves(&self, a: Subtree, b: Subtree) {
        let member = self.member(b);
        for place in a.places().filter(|&place| self.core[place]) {
            if self.one_set(place as u32, member) || self.tree.key_to(place, b) > self.limit {
                continue;
            }
            vectorised(
                #[inline(always)]
                || {
                    self.tree.for_each_key(place, b, |other, key| {
                        if key <= self.limit && other > place && self.core[other] {
                            self.sets.unite(place, other);
                        }
                    });
                },
            );
        }
    }
}
