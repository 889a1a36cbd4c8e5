//! From a start to a local minimum of the inertia, by all rows or by batches.

use std::ops::Range;

use ml_core::cache::prefetch;
use ml_core::parallel::reduce_chunks;
use ml_core::random::Generator;
use ml_core::{Context, Convergence, Matrix, Result, StopReason, with_matrix};
use ml_linalg::{add_scaled, vectorised};
use rand::RngExt;

use super::table::Picked;
use super::{Centers, KMeans, Table, seeding};
use crate::partition::{draw, running_totals};

/// For each cluster, its weight and then the weighted sum of its rows less the table's origin.
struct Sums<'a> {
    table: &'a Table<'a>,
    cells: Vec<f64>,
    sizes: Vec<isize>,
    buffer: Vec<f64>,
}

impl<'a> Sums<'a> {
    fn empty(table: &'a Table<'a>, n_clusters: usize) -> Self {
        let cells = vec![0.0; n_clusters * table.design.ncols()];
        Self { table, cells, sizes: vec![0; n_clusters], buffer: Vec::new() }
    }

    /// What the sums gain as rows go from their `old` clusters, if they have any, to their `new` ones.
    fn of_moves(table: &'a Table<'a>, n_clusters: usize, old: Option<&[u32]>, new: &[u32]) -> Self {
        let part = |rows: Range<usize>| {
            const AHEAD: usize = 12;
            let mut sums = Self::empty(table, n_clusters);
            let (mut moved, mut count) = (vec![0; rows.len()], 0);
            for row in rows {
                moved[count] = row;
                count += usize::from(old.is_none_or(|old| old[row] != new[row]));
            }
            vectorised(
                #[inline(always)]
                || {
                    for (at, &row) in moved[..count].iter().enumerate() {
                        // The rows are scattered, and each would otherwise be waited for.
                        let later = moved[(at + AHEAD).min(count - 1)];
                        let bytes = table.design.bytes_of_rows(later..later + 1);
                        (0..=bytes.len().min(512)).step_by(64).for_each(|at| prefetch(bytes, at));
                        sums.transfer(row, old.map(|old| old[row]), new[row], table.weight(row));
                    }
                },
            );
            sums
        };
        // Each task clears and merges a whole set of sums.
        let cost = n_clusters * table.design.ncols() / table.design.cells_per_row();
        reduce_chunks(new.len(), (64 * cost).max(8192), part, Self::plus)
    }

    fn plus(mut self, other: Self) -> Self {
        add_scaled(&mut self.cells, 1.0, &other.cells);
        self.sizes.iter_mut().zip(other.sizes).for_each(|(size, gain)| *size += gain);
        self
    }

    #[inline(always)]
    fn transfer(&mut self, row: usize, from: Option<u32>, to: u32, weight: f64) {
        let Table { x, design, .. } = self.table;
        if !x.is_sparse() {
            self.buffer.resize(x.ncols(), 0.0);
            with_matrix!(*x, x => if let Matrix::Dense(x) = x { x.copy_row(row, &mut self.buffer) });
        }
        for (cluster, sign) in [(from, -1), (Some(to), 1)] {
            let Some(cluster) = cluster else { continue };
            let sums = &mut self.cells[cluster as usize * design.ncols()..][..design.ncols()];
            let weight = weight * sign as f64;
            self.sizes[cluster as usize] += sign;
            if x.is_sparse() {
                design.for_each_stored(row, |j, cell| sums[j] += weight * cell);
                continue;
            }
            sums[0] += weight;
            for ((sum, cell), origin) in sums[1..].iter_mut().zip(&self.buffer).zip(design.origin())
            {
                *sum += weight * (cell - origin);
            }
        }
    }

    /// The mean of each cluster, or its `old` centre if it is empty.
    fn means(&self, old: &Centers) -> Centers {
        let (mut cells, origin) = (old.cells().to_vec(), self.table.design.origin());
        let clusters = self.cells.chunks_exact(origin.len() + 1).zip(&self.sizes);
        for (center, (sums, &size)) in cells.chunks_exact_mut(origin.len()).zip(clusters) {
            if size > 0 && sums[0] > 0.0 {
                for ((cell, origin), sum) in center.iter_mut().zip(origin).zip(&sums[1..]) {
                    *cell = origin + sum / sums[0];
                }
            }
        }
        Centers::new(cells, origin.len())
    }
}

/// Moves the centre of each empty cluster to the row that is then farthest from all centres.
fn revive(table: &Table<'_>, mut centers: Centers, sizes: &[isize]) -> Centers {
    let (mut nearest, width) = (vec![f64::INFINITY; table.x.nrows()], centers.width());
    table.lower(&centers, &mut nearest);
    let mut cells = centers.cells().to_vec();
    for (center, _) in cells.chunks_exact_mut(width).zip(sizes).filter(|(_, size)| **size == 0) {
        centers = Centers::at_rows(table.x, &[ml_core::scores::argmax(nearest.iter().copied())]);
        center.copy_from_slice(centers.cells());
        table.lower(&centers, &mut nearest);
    }
    Centers::new(cells, width)
}

fn squared_moves(from: &Centers, to: &Centers) -> f64 {
    from.cells().iter().zip(to.cells()).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// Alternates between assigning rows and averaging clusters. Only rows that change cluster are summed
/// again.
pub(super) fn lloyd(
    settings: &KMeans,
    table: &Table<'_>,
    generator: &mut Generator,
    context: &Context<'_>,
) -> Result<(Centers, Convergence)> {
    let mut centers = seeding::start(settings, table, generator, context)?;
    let (rows, n_clusters) = (table.x.nrows(), centers.len());
    let cells = (0..rows).map(|row| table.weight(row)).sum::<f64>() * centers.width() as f64;
    let (mut labels, mut previous) = (vec![0; rows], vec![0; rows]);
    let (mut sums, mut iterations) = (Sums::empty(table, n_clusters), 0);
    loop {
        context.report("rounds", iterations, settings.max_iter)?;
        let inertia = table.assign(&centers, &mut labels);
        let old = (iterations > 0).then_some(&previous[..]);
        sums = sums.plus(Sums::of_moves(table, n_clusters, old, &labels));
        iterations += 1;
        let (mut moved, emptied) = (sums.means(&centers), sums.sizes.contains(&0));
        if emptied {
            moved = revive(table, moved, &sums.sizes);
        }
        let settled = !emptied && squared_moves(&centers, &moved) <= settings.tol * inertia / cells;
        if settled || iterations == settings.max_iter {
            let reason = if settled { StopReason::Converged } else { StopReason::IterationLimit };
            // Fresh sums shed the rounding that rows left behind as they passed through.
            let centers = Sums::of_moves(table, n_clusters, None, &labels).means(&moved);
            return Ok((centers, Convergence { reason, iterations }));
        }
        centers = moved;
        std::mem::swap(&mut labels, &mut previous);
    }
}

/// Keeps each centre at the mean of all rows that were ever drawn into its cluster, and stops when the
/// inertia of the batches no longer falls.
pub(super) fn mini_batches(
    settings: &KMeans,
    size: usize,
    table: &Table<'_>,
    generator: &mut Generator,
    context: &Context<'_>,
) -> Result<(Centers, Convergence)> {
    const BATCHES_PER_ROUND: usize = 10;
    let patience = settings.max_no_improvement.map(|own| own.div_ceil(BATCHES_PER_ROUND));
    let totals = running_totals((0..table.x.nrows()).map(|row| table.weight(row)));
    let batch =
        |size: usize, generator: &mut Generator| draw(&totals, generator.random_iter().take(size));
    // A sample can have too few distinct rows where the whole has enough.
    let sample_size = settings.init_size.unwrap_or((3 * size).max(30 * settings.n_clusters));
    let sample = table.x.select_rows(&batch(sample_size, generator));
    let mut centers =
        seeding::start(settings, &Table::new(sample.view(), None), generator, context)
            .or_else(|_| seeding::start(settings, table, generator, context))?;
    drop(sample);
    let (mut sums, mut labels) = (Sums::empty(table, centers.len()), vec![0; size]);
    let (mut least, mut last_gain) = (f64::INFINITY, 0);
    for iterations in 1..=settings.max_iter {
        context.report("rounds", iterations - 1, settings.max_iter)?;
        let each = table.design.ncols();
        let (light, weight) =
            settings.light_centers(&Vec::from_iter(sums.cells.iter().step_by(each).copied()));
        for center in light {
            sums.cells[center * each..][..each].fill(0.0);
            sums.transfer(batch(1, generator)[0], None, center as u32, weight);
            centers = sums.means(&centers);
        }
        let mut inertia = 0.0;
        for _ in 0..BATCHES_PER_ROUND {
            let rows = batch(size, generator);
            inertia += table.assign_some(Picked::Drawn(&rows), &centers, &mut labels);
            vectorised(
                #[inline(always)]
                || {
                    for (&row, &label) in rows.iter().zip(&labels) {
                        sums.transfer(row, None, label, 1.0);
                    }
                },
            );
            centers = sums.means(&centers);
        }
        if sums.sizes.contains(&0) {
            centers = revive(table, centers, &sums.sizes);
        }
        if inertia < (1.0 - settings.tol) * least {
            (least, last_gain) = (inertia, iterations);
        } else if patience.is_some_and(|patience| iterations - last_gain >= patience) {
            return Ok((centers, Convergence { reason: StopReason::Converged, iterations }));
        }
    }
    let reason =
        if patience.is_some() { StopReason::IterationLimit } else { StopReason::Converged };
    Ok((centers, Convergence { reason, iterations: settings.max_iter }))
}
