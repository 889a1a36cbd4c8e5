//! Borůvka's algorithm on a kd-tree (March, Ram and Gray, 2010).
//!
//! Each round joins every component to its nearest other. A search skips subtrees that lie wholly in its
//! own component, and what a point learns in one round bounds its search in the next.

use std::collections::BTreeMap;

use ml_core::{Context, Result};
use ml_linalg::vectorised;
use ml_neighbors::{PointTree, Subtree};
use rayon::prelude::*;

use crate::merges::Edge;
use crate::partition::Sets;

/// Bounds are shared only within runs of this many points, so that threads cannot change a tie.
const TASK: usize = 512;
const MIXED: u32 = u32::MAX;

/// What is known of the nearest point in another component.
#[derive(Clone, Copy)]
struct Lead {
    /// At most its key, and equal to it if the point is known.
    key: f64,
    place: Option<u32>,
}

struct Round<'a> {
    tree: &'a PointTree,
    core_keys: &'a [f64],
    least_core_keys: &'a [f64],
    components: Vec<u32>,
    node_components: Vec<u32>,
}

/// Whether searches from a sample of the points pass over most others, as they do in few dimensions.
pub(super) fn prunes(tree: &PointTree, min_samples: usize) -> bool {
    // Later rounds search further, and Prim's algorithm takes each pair only once.
    const MOST_SHARE: f64 = 0.04;
    let (count, mut room) = (tree.rows().len(), Default::default());
    let sample = (0..count).step_by(count.div_ceil(24));
    let visits = |place| core_key(tree, min_samples.max(2), place, &mut room).1;
    sample.clone().map(visits).sum::<usize>() as f64 <= MOST_SHARE * (sample.len() * count) as f64
}

pub(super) fn edges(
    tree: &PointTree,
    min_samples: usize,
    context: &Context<'_>,
) -> Result<Vec<Edge>> {
    let (rows, core_keys) = (tree.rows(), core_keys(tree, min_samples));
    let least_core_keys = summarise(tree, &core_keys, f64::min);
    let mut leads: Vec<Lead> = core_keys.iter().map(|&key| Lead { key, place: None }).collect();
    let (sets, mut edges) = (Sets::new(rows.len()), Vec::new());
    while edges.len() + 1 < rows.len() {
        context.report("edges", edges.len(), rows.len() - 1)?;
        let components: Vec<u32> = (0..rows.len()).map(|place| sets.root(place) as u32).collect();
        let node_components = summarise(tree, &components, |a, b| if a == b { a } else { MIXED });
        let (core_keys, least_core_keys) = (&core_keys[..], &least_core_keys[..]);
        let round = Round { tree, core_keys, least_core_keys, components, node_components };
        let known = round.shortest(&mut leads);
        let tasks = leads.par_chunks_mut(TASK).enumerate();
        tasks.for_each(|(task, leads)| round.improve(task * TASK, leads, &known));
        for (key, a, b) in round.shortest(&mut leads) {
            // Equally long edges can close a cycle, of which any one may go.
            if key < f64::INFINITY && sets.unite(a, b) {
                let ends = [rows[a] as usize, rows[b] as usize];
                edges.push(Edge { ends, length: tree.distance(key) });
            }
        }
    }
    Ok(edges)
}

impl Round<'_> {
    /// Drops leads that now stay within a component, and gives each component's shortest as (key, from,
    /// to).
    fn shortest(&self, leads: &mut [Lead]) -> Vec<(f64, usize, usize)> {
        let mut shortest = vec![(f64::INFINITY, 0, 0); leads.len()];
        for (place, (lead, &own)) in leads.iter_mut().zip(&self.components).enumerate() {
            lead.place = lead.place.filter(|&other| self.components[other as usize] != own);
            if let Some(other) = lead.place
                && lead.key < shortest[own as usize].0
            {
                shortest[own as usize] = (lead.key, place, other as usize);
            }
        }
        shortest
    }

    /// Searches from those points, from `start` on, that could beat their component's shortest edge.
    fn improve(&self, start: usize, leads: &mut [Lead], known: &[(f64, usize, usize)]) {
        let (mut bounds, mut pending) = (BTreeMap::new(), Vec::new());
        for (place, lead) in (start..).zip(leads) {
            let own = self.components[place];
            if lead.key >= known[own as usize].0 {
                continue;
            }
            let bound = bounds.entry(own).or_insert(known[own as usize].0);
            if lead.key < *bound {
                *lead = vectorised(
                    #[inline(always)]
                    || self.search(place, *bound, &mut pending),
                );
                *bound = lead.key;
            }
        }
    }

    #[inline(always)]
    fn search(&self, place: usize, bound: f64, pending: &mut Vec<(f64, Subtree)>) -> Lead {
        let (own, floor) = (self.components[place], self.core_keys[place]);
        let mut best = Lead { key: bound, place: None };
        descend(
            self.tree,
            pending,
            bound,
            #[inline(always)]
            |subtree| match self.node_components[subtree.index()] == own {
                true => f64::INFINITY,
                false => {
                    self.tree.key_to(place, subtree).max(self.least_core_keys[subtree.index()])
                }
            },
            #[inline(always)]
            |leaf| {
                self.tree.for_each_key(place, leaf, |other, key| {
                    if key < best.key && self.components[other] != own {
                        let key = key.max(self.core_keys[other]).max(floor);
                        if key < best.key {
                            best = Lead { key, place: Some(other as u32) };
                        }
                    }
                });
                // Nothing is nearer than the point's own core distance.
                if best.key > floor { best.key } else { 0.0 }
            },
        );
        best
    }
}

/// Visits leaves, nearer ones first, while their keys are below `bound`, which `visit` replaces.
#[inline(always)]
fn descend(
    tree: &PointTree,
    pending: &mut Vec<(f64, Subtree)>,
    mut bound: f64,
    key_to: impl Fn(Subtree) -> f64,
    mut visit: impl FnMut(Subtree) -> f64,
) {
    pending.push((0.0, tree.root()));
    while let Some((mut key, mut subtree)) = pending.pop() {
        while key < bound {
            let Some([left, right]) = subtree.halves() else {
                bound = visit(subtree);
                break;
            };
            let (left, right) = ((key_to(left), left), (key_to(right), right));
            let (near, far) = if left.0 <= right.0 { (left, right) } else { (right, left) };
            pending.push(far);
            (key, subtree) = near;
        }
    }
}

/// The key from a point to its `count`-th nearest, itself being the first, and how many points the search met.
#[inline(always)]
fn core_key(
    tree: &PointTree,
    count: usize,
    place: usize,
    (pending, keys): &mut (Vec<(f64, Subtree)>, Vec<f64>),
) -> (f64, usize) {
    let (mut bound, mut visits) = (f64::INFINITY, 0);
    keys.clear();
    descend(
        tree,
        pending,
        f64::INFINITY,
        #[inline(always)]
        |subtree| tree.key_to(place, subtree),
        #[inline(always)]
        |leaf| {
            visits += leaf.places().len();
            tree.for_each_key(place, leaf, |_, key| keys.extend((key < bound).then_some(key)));
            if keys.len() >= count {
                bound = *keys.select_nth_unstable_by(count - 1, f64::total_cmp).1;
                keys.truncate(count);
            }
            bound
        },
    );
    (bound, visits)
}

fn core_keys(tree: &PointTree, count: usize) -> Vec<f64> {
    let of_place = |room: &mut _, place| {
        vectorised(
            #[inline(always)]
            || core_key(tree, count, place, room).0,
        )
    };
    let places = (0..tree.rows().len()).into_par_iter().with_min_len(TASK);
    places.map_init(Default::default, of_place).collect()
}

/// For each subtree, the `values` of its points merged into one.
fn summarise<T: Copy>(tree: &PointTree, values: &[T], merge: fn(T, T) -> T) -> Vec<T> {
    fn fill<T: Copy>(subtree: Subtree, values: &[T], merge: fn(T, T) -> T, out: &mut [T]) -> T {
        let own = &values[subtree.places()];
        out[subtree.index()] = match subtree.halves() {
            Some([a, b]) => merge(fill(a, values, merge, out), fill(b, values, merge, out)),
            None => own.iter().copied().fold(own[0], merge),
        };
        out[subtree.index()]
    }
    let mut out = vec![values[0]; tree.n_nodes()];
    fill(tree.root(), values, merge, &mut out);
    out
}
