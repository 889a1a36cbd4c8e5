//! Prim's algorithm, which compares all pairs. It serves where no tree can bound the distances.

use ml_core::{Context, Features, Result};
use ml_neighbors::{Lineup, NearestNeighbors, Neighbor};
use rayon::prelude::*;

use crate::merges::Edge;

const CELLS_PER_TASK: usize = 1 << 15;
/// The rows whose neighbours are found between two looks at the context.
const ROWS_PER_SEARCH: usize = 1 << 12;

/// A row outside the tree, and its shortest edge into it.
struct Lead {
    core: f64,
    from: usize,
    length: f64,
}

pub(super) fn edges(
    x: Features<'_>,
    measure: &NearestNeighbors,
    min_samples: usize,
    context: &Context<'_>,
) -> Result<Vec<Edge>> {
    let mut outside = measure.lineup(x)?;
    let lead = |core| Lead { core, from: 0, length: f64::INFINITY };
    let mut leads = Vec::from_iter(cores(x, measure, min_samples, context)?.into_iter().map(lead));
    let cells_per_row = (x.n_stored() / x.nrows()).max(4);
    let task = CELLS_PER_TASK.div_ceil(cells_per_row).next_multiple_of(Lineup::STEP);
    let (mut newest, mut core) = (outside.swap_remove(0), leads.swap_remove(0).core);
    let (mut edges, mut distances) = (Vec::new(), vec![0.0; leads.len()]);
    while !leads.is_empty() {
        context.report("edges", edges.len(), x.nrows() - 1)?;
        let shorten = |(index, (leads, distances)): (usize, (&mut [Lead], &mut [f64]))| {
            outside.distances(newest, index * task, distances);
            let mut best = (f64::INFINITY, index * task);
            for (place, (lead, distance)) in (index * task..).zip(leads.iter_mut().zip(distances)) {
                if *distance < lead.length && distance.max(core).max(lead.core) < lead.length {
                    (lead.from, lead.length) = (newest, distance.max(core).max(lead.core));
                }
                best = if lead.length < best.0 { (lead.length, place) } else { best };
            }
            best
        };
        distances.truncate(leads.len());
        let tasks = leads.par_chunks_mut(task).zip(distances.par_chunks_mut(task)).enumerate();
        let first_shortest = |a: (f64, usize), b: (f64, usize)| if b < a { b } else { a };
        let place = tasks.map(shorten).reduce_with(first_shortest).unwrap_or_default().1;
        let lead = leads.swap_remove(place);
        (newest, core) = (outside.swap_remove(place), lead.core);
        edges.push(Edge { ends: [lead.from, newest], length: lead.length });
    }
    Ok(edges)
}

/// The distance from each row to its `count`-th nearest, itself being the first.
fn cores(
    x: Features<'_>,
    measure: &NearestNeighbors,
    count: usize,
    context: &Context<'_>,
) -> Result<Vec<f64>> {
    if count == 1 {
        return Ok(vec![0.0; x.nrows()]);
    }
    let (index, mut cores) = (measure.index(x)?, Vec::new());
    for rows in Vec::from_iter(0..x.nrows()).chunks(ROWS_PER_SEARCH) {
        context.check()?;
        // Precomputed distances may have anything on their diagonal.
        let core = |at: usize, found: &[Neighbor]| {
            let mut others = found.iter().filter(|own| own.index != rows[at]);
            others.nth(count - 2).map_or(0.0, |own| own.distance)
        };
        cores.extend(index.map_kneighbors(&x.select_rows(rows), count, core)?);
    }
    Ok(cores)
}
