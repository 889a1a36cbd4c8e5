//! Merging only along given links: always the nearest two clusters that are linked.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use ml_core::{Abilities, Context, Learner, NoTarget, Result, Samples, check};

use super::{AgglomerativeClustering, AgglomerativeModel, Linkage};
use crate::merges::{Edge, merges_in_order};
use crate::partition::Sets;

/// [`AgglomerativeClustering`] that merges only clusters which are linked, as neighbouring pixels or regions are.
///
/// Ward's linkage compares whole clusters; the others compare them by the lengths of their links. Parts that no
/// link joins are linked by their nearest rows.
///
/// ```
/// use ml_cluster::{AgglomerativeClustering, prelude::*};
///
/// let in_a_row = AgglomerativeClustering::new().connectivity(vec![[0, 1], [1, 2], [2, 3]]);
/// assert_eq!(in_a_row.fit(&dmatrix![0.0; 9.0; 8.0; 1.0])?.labels(), [0, 1, 1, 1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ConnectedClustering {
    /// The other settings.
    pub learner: AgglomerativeClustering,
    /// Pairs of rows, in either order.
    pub links: Vec<[usize; 2]>,
}

#[derive(Default)]
struct Cluster {
    /// Any one of its rows.
    row: usize,
    /// 0 once it has been merged.
    size: f64,
    /// Only for Ward's linkage.
    mean: Vec<f64>,
    /// The distance to each cluster that it is linked to.
    links: BTreeMap<usize, f64>,
}

impl Cluster {
    fn ward(&self, other: &Self) -> f64 {
        let squares: f64 = self.mean.iter().zip(&other.mean).map(|(a, b)| (a - b) * (a - b)).sum();
        (2.0 * self.size * other.size / (self.size + other.size) * squares).sqrt()
    }

    fn merged(mut self, other: Self, linkage: Linkage) -> Self {
        self.size += other.size;
        let share = other.size / self.size;
        self.mean.iter_mut().zip(other.mean).for_each(|(a, b)| *a += share * (b - *a));
        for (neighbor, b) in other.links {
            let combine = |a: &mut f64| {
                *a = match linkage {
                    Linkage::Single => a.min(b),
                    Linkage::Complete => a.max(b),
                    Linkage::Average | Linkage::Ward => *a + share * (b - *a),
                }
            };
            self.links.entry(neighbor).and_modify(combine).or_insert(b);
        }
        self
    }
}

impl ConnectedClustering {
    /// A link between the nearest rows of each two parts that the given links leave apart.
    fn bridges(
        &self,
        rows: usize,
        between: impl Fn(usize, usize) -> f64,
        context: &Context<'_>,
    ) -> Result<Vec<[usize; 2]>> {
        const MOST_PARTS: usize = 2000;
        let (sets, mut parts) = (Sets::new(rows), BTreeMap::<_, Vec<_>>::new());
        self.links.iter().for_each(|&[a, b]| _ = sets.unite(a, b));
        (0..rows).for_each(|row| parts.entry(sets.root(row)).or_default().push(row));
        check::limit("the number of parts that the links leave apart", parts.len(), MOST_PARTS)?;
        let (parts, mut bridges) = (Vec::from_iter(parts.into_values()), Vec::new());
        for (at, part) in parts.iter().enumerate() {
            for earlier in &parts[..at] {
                let mut best = (f64::INFINITY, [part[0], earlier[0]]);
                for &a in part {
                    context.check()?;
                    let pairs = earlier.iter().map(|&b| (between(a, b), [a, b]));
                    best = pairs.fold(best, |best, own| if own.0 < best.0 { own } else { best });
                }
                bridges.push(best.1);
            }
        }
        Ok(bridges)
    }

    fn edges(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<Vec<Edge>> {
        let (x, rows, linkage) = (data.x(), data.nrows(), self.learner.linkage);
        let between = self.learner.measure().distance_between(x)?;
        let single = |row: usize| {
            let mut mean = Vec::new();
            if linkage == Linkage::Ward {
                mean.resize(x.ncols(), 0.0);
                x.copy_rows(row..row + 1, &mut mean);
            }
            Cluster { row, size: 1.0, mean, links: BTreeMap::new() }
        };
        let (mut clusters, mut queue) = (Vec::from_iter((0..rows).map(single)), BinaryHeap::new());
        // Distances are not negative, so their bits are in their order.
        let entry =
            |distance: f64, a: usize, b: usize| Reverse((distance.to_bits(), a.max(b), a.min(b)));
        for &[a, b] in self.links.iter().chain(&self.bridges(rows, &between, context)?) {
            let distance = between(a, b);
            if a != b && clusters[a].links.insert(b, distance).is_none() {
                clusters[b].links.insert(a, distance);
                queue.push(entry(distance, a, b));
            }
        }
        let mut edges = Vec::new();
        while let Some(Reverse((bits, a, b))) = queue.pop() {
            if clusters[a].size == 0.0 || clusters[b].size == 0.0 {
                continue;
            }
            context.report("merges", edges.len(), rows - 1)?;
            let [first, second] = [a, b].map(|own| std::mem::take(&mut clusters[own]));
            edges.push(Edge { ends: [first.row, second.row], length: f64::from_bits(bits) });
            let (mut new, number) = (first.merged(second, linkage), clusters.len());
            let mut links = std::mem::take(&mut new.links);
            links.retain(|&neighbor, _| neighbor != a && neighbor != b);
            for (&neighbor, distance) in &mut links {
                let other = &mut clusters[neighbor];
                if linkage == Linkage::Ward {
                    *distance = new.ward(other);
                }
                other.links.remove(&a);
                other.links.remove(&b);
                other.links.insert(number, *distance);
                queue.push(entry(*distance, number, neighbor));
            }
            clusters.push(Cluster { links, ..new });
            // A cluster of many links would otherwise fill the queue with stale entries.
            if queue.len() > 4 * (self.links.len() + rows) + (1 << 22) {
                queue
                    .retain(|&Reverse((_, a, b))| clusters[a].size > 0.0 && clusters[b].size > 0.0);
            }
        }
        Ok(edges)
    }
}

impl Learner for ConnectedClustering {
    type Target = NoTarget;
    type Model = AgglomerativeModel;

    fn learn(&self, data: &Samples<'_, NoTarget>, context: &Context<'_>) -> Result<Self::Model> {
        self.learner.check(data, usize::MAX)?;
        let last = self.links.as_flattened().iter().copied().max().unwrap_or(0);
        check::between("a linked row", last, 0, data.nrows() - 1)?;
        self.learner.model(data.ncols(), merges_in_order(&self.edges(data, context)?))
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities()
    }
}
