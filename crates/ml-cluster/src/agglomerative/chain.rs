//! The nearest-neighbour chain: follow nearest clusters until two are each other's, and merge those.
//!
//! It finds the same tree as always merging the nearest pair, because with these linkages a merge never
//! brings a cluster nearer to a third than both its parts were.

use ml_core::cache::prefetch;
use ml_core::{Context, Features, Result, check};
use ml_linalg::vectorised;
use ml_neighbors::NearestNeighbors;

use super::Linkage;
use crate::merges::Edge;

/// Clusters in slots `0..live`.
pub(super) trait Clusters {
    /// Fills `keys`, one for each live slot, with numbers that rank their distances from `slot`.
    fn keys(&self, slot: usize, keys: &mut [f64]);
    /// One of those, with the same bits.
    fn key(&self, slot: usize, other: usize) -> f64;
    fn distance(&self, key: f64) -> f64;
    /// Merges slot `gone` into the lower slot `kept`, and then moves slot `last` to `gone`.
    fn merge(&mut self, kept: usize, gone: usize, last: usize);
}

pub(super) fn edges(
    mut clusters: impl Clusters,
    rows: usize,
    context: &Context<'_>,
) -> Result<Vec<Edge>> {
    // A row of the cluster in each slot, and the height at which that was made.
    let mut slots: Vec<(usize, f64)> = (0..rows).map(|row| (row, 0.0)).collect();
    // The last few links keep their keys, for when the chain comes back to them.
    const KEPT: usize = 8;
    let mut chain: Vec<(usize, Option<Vec<f64>>)> = Vec::new();
    let (mut spare, mut edges) = (Vec::<Vec<f64>>::new(), Vec::new());
    while slots.len() > 1 {
        let (tip, known) = chain.pop().unwrap_or_default();
        let keys = known.unwrap_or_else(|| {
            let mut keys = spare.pop().unwrap_or_default();
            keys.resize(slots.len(), 0.0);
            clusters.keys(tip, &mut keys);
            keys[tip] = f64::INFINITY;
            keys
        });
        let (nearest, key) = first_least(&keys);
        check::no_overflow([&key])?;
        // Ties go to the cluster before the tip, so the chain cannot loop.
        let Some((previous, known)) = chain.pop_if(|previous| keys[previous.0] <= key) else {
            // Rounding can bring a merged cluster a hair nearer to an earlier link.
            chain.truncate(chain.iter().position(|link| link.0 == nearest).unwrap_or(chain.len()));
            chain.extend([(tip, Some(keys)), (nearest, None)]);
            spare.extend(chain.iter_mut().nth_back(KEPT).and_then(|link| link.1.take()));
            continue;
        };
        spare.extend(known.into_iter().chain([keys]));
        let (kept, gone, last) = (tip.min(previous), tip.max(previous), slots.len() - 1);
        let length = clusters.distance(key).max(slots[kept].1).max(slots[gone].1);
        edges.push(Edge { ends: [slots[kept].0, slots[gone].0], length });
        clusters.merge(kept, gone, last);
        slots[kept].1 = length;
        slots.swap_remove(gone);
        for (slot, keys) in &mut chain {
            *slot = if *slot == last { gone } else { *slot };
            if let Some(keys) = keys {
                keys.swap_remove(gone);
                keys[kept] = clusters.key(*slot, kept);
            }
        }
        if edges.len() % 64 == 1 {
            context.report("merges", edges.len(), rows - 1)?;
        }
    }
    Ok(edges)
}

fn first_least(keys: &[f64]) -> (usize, f64) {
    // Keys are not negative, so their bits are in their order, and integer minima vectorise.
    let least = |keys: &[f64]| keys.iter().fold(u64::MAX, |least, key| least.min(key.to_bits()));
    const RUN: usize = 256;
    let (mut bits, mut start) = (u64::MAX, 0);
    vectorised(
        #[inline(always)]
        || {
            for (run, keys) in keys.chunks(RUN).enumerate() {
                let own = least(keys);
                if own < bits {
                    (bits, start) = (own, run * RUN);
                }
            }
        },
    );
    let offset = keys[start..].iter().position(|key| key.to_bits() == bits).unwrap_or(0);
    (start + offset, f64::from_bits(bits))
}

/// Slots whose keys are summed side by side, in vector registers.
const LANES: usize = 32;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Column([f64; LANES]);

/// The mean and size of each cluster, which are all that Ward's linkage needs.
pub(super) struct Centroids {
    /// Runs of [`LANES`] slots, each column after column. They are measured from the first row, in units
    /// of `unit`.
    tiles: Vec<Column>,
    width: usize,
    /// Padded to whole runs.
    sizes: Vec<f64>,
    unit: f64,
}

impl Centroids {
    pub(super) fn new(x: Features<'_>) -> Result<Self> {
        let x = x.to_dense();
        let shifted =
            x.column_iter().map(|cells| cells.iter().map(|cell| cell - cells[0]).collect());
        let columns: Vec<Vec<f64>> = shifted.collect();
        let reach = columns.iter().flatten().fold(f64::MIN_POSITIVE, |a, cell| cell.abs().max(a));
        check::no_overflow([&reach])?;
        // Small values are scaled up so that their squares do not vanish.
        let unit = reach.log2().floor().exp2().min(1.0);
        let (width, runs) = (x.ncols(), x.nrows().div_ceil(LANES));
        let tiles = vec![Column([0.0; LANES]); runs * width];
        let mut centroids = Self { tiles, width, sizes: vec![1.0; runs * LANES], unit };
        for (j, column) in columns.iter().enumerate() {
            column
                .iter()
                .enumerate()
                .for_each(|(slot, cell)| *centroids.cell(slot, j) = cell / unit);
        }
        Ok(centroids)
    }

    fn mean(&self, slot: usize) -> Vec<f64> {
        let tile = &self.tiles[slot / LANES * self.width..][..self.width];
        tile.iter().map(|column| column.0[slot % LANES]).collect()
    }

    /// The keys of the slots from this `run` on, to a cluster of this mean and size.
    fn keys_from(&self, run: usize, (own, own_size): (&[f64], f64), keys: &mut [f64]) {
        // Fewer take less time than handing them to another thread.
        const SHARED_CELLS: usize = 1 << 17;
        let half = keys.len() / LANES / 2;
        if half > 0 && keys.len() * self.width >= SHARED_CELLS {
            let (first, second) = keys.split_at_mut(half * LANES);
            rayon::join(
                || self.keys_from(run, (own, own_size), first),
                || self.keys_from(run + half, (own, own_size), second),
            );
            return;
        }
        let tiles =
            self.tiles.chunks_exact(own.len()).zip(self.sizes.as_chunks::<LANES>().0).skip(run);
        vectorised(
            #[inline(always)]
            || {
                for (keys, (tile, sizes)) in keys.chunks_mut(LANES).zip(tiles) {
                    let mut sums = [0.0; LANES];
                    for (Column(cells), own) in tile.iter().zip(own) {
                        for lane in 0..LANES {
                            sums[lane] += (cells[lane] - own) * (cells[lane] - own);
                        }
                    }
                    for lane in 0..LANES {
                        sums[lane] *= sizes[lane] * own_size / (sizes[lane] + own_size);
                    }
                    match keys.as_mut_array() {
                        Some(whole) => *whole = sums,
                        None => keys.copy_from_slice(&{ sums }[..keys.len()]),
                    }
                }
            },
        );
    }

    fn cell(&mut self, slot: usize, column: usize) -> &mut f64 {
        &mut self.tiles[slot / LANES * self.width + column].0[slot % LANES]
    }
}

impl Clusters for Centroids {
    fn keys(&self, slot: usize, keys: &mut [f64]) {
        self.keys_from(0, (&self.mean(slot), self.sizes[slot]), keys);
    }

    fn key(&self, slot: usize, other: usize) -> f64 {
        let mut keys = [0.0; LANES];
        self.keys_from(other / LANES, (&self.mean(slot), self.sizes[slot]), &mut keys);
        keys[other % LANES]
    }

    fn distance(&self, key: f64) -> f64 {
        (2.0 * key).sqrt() * self.unit
    }

    fn merge(&mut self, kept: usize, gone: usize, last: usize) {
        self.sizes[kept] += self.sizes[gone];
        let share = self.sizes[gone] / self.sizes[kept];
        for j in 0..self.width {
            let [from, to, moved] = [kept, gone, last].map(|slot| *self.cell(slot, j));
            *self.cell(kept, j) += share * (to - from);
            *self.cell(gone, j) = moved;
        }
        self.sizes[gone] = self.sizes[last];
    }
}

/// The distance between each two clusters, updated by the formulas of Lance and Williams (1967).
pub(super) struct Pairs {
    /// The lower triangle, row after row.
    distances: Vec<f64>,
    sizes: Vec<f64>,
    linkage: Linkage,
}

/// How many rows ahead a column of the triangle is fetched, since each of its cells misses the cache.
const AHEAD: usize = 32;

/// Where a row of the triangle begins.
fn start(row: usize) -> usize {
    (row * row - row) / 2
}

fn pair(a: usize, b: usize) -> usize {
    start(a.max(b)) + a.min(b)
}

impl Pairs {
    pub(super) fn new(
        measure: &NearestNeighbors,
        x: Features<'_>,
        linkage: Linkage,
        context: &Context<'_>,
    ) -> Result<Self> {
        let distances = measure.pairwise_distances_with(x, context)?;
        Ok(Self { distances, sizes: vec![1.0; x.nrows()], linkage })
    }
}

impl Clusters for Pairs {
    fn keys(&self, slot: usize, keys: &mut [f64]) {
        let (before, after) = keys.split_at_mut(slot);
        before.copy_from_slice(&self.distances[start(slot)..][..slot]);
        for (other, key) in (slot + 1..).zip(&mut after[1..]) {
            prefetch(&self.distances, pair(slot, other + AHEAD));
            *key = self.distances[pair(slot, other)];
        }
    }

    fn key(&self, slot: usize, other: usize) -> f64 {
        self.distances[pair(slot, other)]
    }

    fn distance(&self, key: f64) -> f64 {
        key
    }

    fn merge(&mut self, kept: usize, gone: usize, last: usize) {
        self.sizes[kept] += self.sizes[gone];
        let share = self.sizes[gone] / self.sizes[kept];
        let is_complete = self.linkage == Linkage::Complete;
        let merged = |a: f64, b: f64| if is_complete { a.max(b) } else { a + share * (b - a) };
        let cells = &mut self.distances[..];
        let (above, row) = cells.split_at_mut(start(gone));
        let own = above[start(kept)..][..kept].iter_mut().zip(&*row);
        own.for_each(|(a, &b)| *a = merged(*a, b));
        for other in kept + 1..gone {
            prefetch(above, start(other + AHEAD) + kept);
            above[start(other) + kept] = merged(above[start(other) + kept], row[other]);
        }
        for other in gone + 1..=last {
            [kept, gone].iter().for_each(|slot| prefetch(cells, start(other + AHEAD) + slot));
            let row = start(other);
            cells[row + kept] = merged(cells[row + kept], cells[row + gone]);
            // For the last row itself, which is dropped, any cell will do.
            cells[row + gone] = cells[start(last) + other.min(last - 1)];
        }
        cells.copy_within(start(last)..start(last) + gone, start(gone));
        self.sizes[gone] = self.sizes[last];
    }
}
