//! Transformations in which each output column is a function of one input column.

use std::ops::Range;

use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::row_blocks;
use ml_core::rowwise;
use ml_core::simd::{all, each, vectorised};
use ml_core::statistics::{map_columns, value_counts};
use ml_core::{
    Abilities, ColumnKind, Dense, Error, Features, Float, Matrix, OwnedFeatures, Result, Samples,
    Target, with_matrix,
};
use rayon::prelude::*;

pub(crate) const CELLS_PER_TASK: usize = 1 << 15;
/// So few rows that they stay in the cache while their columns are read in turn.
const ROWS_PER_BLOCK: usize = 256;

/// What a step takes if it passes on whatever it does not handle.
pub(crate) fn any_input() -> Abilities {
    Abilities::new().missing_values(true).categories(true).sparse(true)
}

/// Output column j is `map(j, cell)` of the input column `sources[j]`. The input has `width` columns.
pub(crate) fn apply(
    x: Features<'_>,
    width: usize,
    sources: &[usize],
    map: impl Fn(usize, f64) -> f64 + Sync,
) -> Result<OwnedFeatures> {
    x.check_width(width)?;
    if sources.len() > width && !x.is_sparse() {
        rowwise::check_dense_size(x.nrows(), sources.len())?;
    }
    with_matrix!(x, matrix => match matrix {
        Matrix::Dense(cells) => dense(cells, sources, &map)
            .map(OwnedFeatures::from)
            .ok_or_else(|| x.check_finite_or_missing().err().unwrap_or_else(Error::overflow)),
        Matrix::Sparse(_) => sparse(x, sources, &map),
    })
}

/// With no store between them, the cells of a run share what `map` looks up, and so it vectorises.
#[inline(always)]
pub(crate) fn map_in_place<F: Float>(cells: &mut [F], map: impl Fn(f64) -> f64) {
    vectorised(
        #[inline(always)]
        || {
            let (runs, rest) = cells.as_chunks_mut::<16>();
            for run in runs {
                *run = each(|at| F::from_f64(map(run[at].to_f64())));
            }
            rest.iter_mut().for_each(|cell| *cell = F::from_f64(map(cell.to_f64())));
        },
    );
}

/// `None` if a cell of `x` or of the output is infinite.
fn dense<F: Float>(
    x: Dense<'_, F>,
    sources: &[usize],
    map: &(impl Fn(usize, f64) -> f64 + Sync),
) -> Option<DMatrix<F>> {
    let (mut cells, height) =
        (on_huge_pages(vec![F::ZERO; x.nrows() * sources.len()]), x.nrows().max(1));
    let is_bounded = |rows: Range<usize>| {
        Features::from(&x.view().rows_range(rows)).check_finite_or_missing().is_ok()
    };
    let finish = |output: usize, cells: &mut [F]| {
        map_in_place(cells, |cell| map(output, cell));
        all(cells, |cell| !cell.to_f64().is_infinite())
    };
    let bounded = match x.as_row_major().filter(|_| height > ROWS_PER_BLOCK && x.ncols() > 1) {
        Some(input) => {
            let blocks = input.par_chunks(ROWS_PER_BLOCK * x.ncols());
            let parts = row_blocks(&mut cells, height, ROWS_PER_BLOCK);
            blocks.zip(parts).enumerate().all(|(index, (block, parts))| {
                is_bounded(index * ROWS_PER_BLOCK..height.min((index + 1) * ROWS_PER_BLOCK))
                    && parts.into_iter().zip(sources).enumerate().all(
                        |(output, (part, &source))| {
                            let rows = part.iter_mut().zip(block.chunks_exact(x.ncols()));
                            rows.for_each(|(cell, row)| *cell = row[source]);
                            finish(output, part)
                        },
                    )
            })
        }
        None => {
            let columns =
                cells.par_chunks_mut(height).with_min_len(CELLS_PER_TASK.div_ceil(height));
            Features::from(Matrix::Dense(x)).check_finite_or_missing().is_ok()
                && columns.enumerate().all(|(output, cells)| {
                    x.copy_column(sources[output], 0..x.nrows(), cells);
                    finish(output, cells)
                })
        }
    };
    bounded.then(|| DMatrix::from_vec(x.nrows(), sources.len(), cells))
}

fn sparse(
    x: Features<'_>,
    sources: &[usize],
    map: &(impl Fn(usize, f64) -> f64 + Sync),
) -> Result<OwnedFeatures> {
    // The outputs of each column lie together.
    let mut outputs = Vec::from_iter(0..sources.len() as u32);
    outputs.sort_by_key(|&output| sources[output as usize]);
    let mut starts = vec![0_u32; x.ncols() + 1];
    sources.iter().for_each(|&source| starts[source + 1] += 1);
    (0..x.ncols()).for_each(|column| starts[column + 1] += starts[column]);
    let outputs_of = |column: usize| {
        outputs[starts[column] as usize..starts[column + 1] as usize]
            .iter()
            .map(|&own| own as usize)
    };
    let fills = |&column: &usize| outputs_of(column).any(|output| map(output, 0.0) != 0.0);
    let (filled, is_sorted) = (Vec::from_iter((0..x.ncols()).filter(fills)), sources.is_sorted());
    rowwise::apply(x, x.ncols(), sources.len(), |row, cells| {
        with_zeros(row, &filled, |column, cell| {
            outputs_of(column).for_each(|output| cells.push((output, map(output, cell))));
        });
        if !is_sorted {
            cells.sort_unstable_by_key(|cell| cell.0);
        }
    })
}

/// Visits the cells of `row` and, in their places, the zeros that it omits in these ascending `columns`.
#[inline]
pub(crate) fn with_zeros(
    row: &[(usize, f64)],
    mut columns: &[usize],
    mut visit: impl FnMut(usize, f64),
) {
    for &(stored, cell) in row {
        while let [first, rest @ ..] = columns
            && *first <= stored
        {
            if *first < stored {
                visit(*first, 0.0);
            }
            columns = rest;
        }
        visit(stored, cell);
    }
    columns.iter().for_each(|&column| visit(column, 0.0));
}

/// Each distinct value that is not NaN, in order, with its total weight.
pub(crate) fn value_weights(pairs: &mut [(f64, f64)]) -> Vec<(f64, f64)> {
    // Codes and other small whole numbers are counted, which needs no sort.
    let room = pairs.len().min(1 << 16);
    let is_small = |value: f64| f64::from(value as u32) == value && value < room as f64;
    if pairs.iter().all(|pair| is_small(pair.0) || pair.0.is_nan()) {
        let mut weights = vec![None; room];
        for &(value, weight) in pairs.iter().filter(|pair| !pair.0.is_nan()) {
            *weights[value as usize].get_or_insert(0.0) += weight;
        }
        return (0..)
            .zip(weights)
            .filter_map(|(code, own)| Some((f64::from(code), own?)))
            .collect();
    }
    if pairs.iter().all(|pair| pair.1 == 1.0) {
        return value_counts(pairs.iter().map(|pair| pair.0));
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let runs = pairs.chunk_by(|a, b| a.0 == b.0).filter(|run| !run[0].0.is_nan());
    runs.map(|run| (run[0].0, run.iter().map(|pair| pair.1).sum())).collect()
}

/// Output column j is `map(j, cell)` of input column j.
pub(crate) fn apply_each(
    x: Features<'_>,
    width: usize,
    map: impl Fn(usize, f64) -> f64 + Sync,
) -> Result<OwnedFeatures> {
    apply(x, width, &(0..width).collect::<Vec<_>>(), map)
}

/// A copy of the columns `sources`, in that order. The input has `width` columns.
pub(crate) fn pick(x: Features<'_>, width: usize, sources: &[usize]) -> Result<OwnedFeatures> {
    apply(x, width, sources, |_, cell| cell)
}

/// What `summarise` makes of the (value, weight) pairs of each category column, in order.
pub(crate) fn map_categories<T: Target, R: Send>(
    data: &Samples<'_, T>,
    summarise: impl Fn(&mut [(f64, f64)]) -> R + Sync,
) -> Result<Vec<(usize, R)>> {
    let columns = Vec::from_iter((0..data.ncols()).filter(|&j| data.kinds().get(j).is_category()));
    let summarise = |at: usize, pairs: &mut [(f64, f64)]| (columns[at], summarise(pairs));
    Ok(match columns.len() {
        0 => Vec::new(),
        count if count == data.ncols() => map_columns(data.x(), data.weights(), summarise),
        _ => map_columns(pick(data.x(), data.ncols(), &columns)?.view(), data.weights(), summarise),
    })
}

/// The rows with only the given columns, in that order.
pub(crate) fn restricted<T: Target>(
    data: &Samples<'_, T>,
    columns: &[usize],
) -> Result<Samples<'static, T>> {
    let kinds = columns.iter().map(|&column| data.kinds().get(column)).collect();
    data.with_features(pick(data.x(), data.ncols(), columns)?, kinds)
}

/// The kind of a column whose quantities a step has changed.
pub(crate) fn changed(kind: ColumnKind) -> ColumnKind {
    if kind.is_category() { kind } else { ColumnKind::Number }
}

/// Calls `summarise`, in parallel, with the index and the stored (row, value) cells of each column.
/// Cells that a sparse column omits are zeros.
pub(crate) fn map_cells<T: Send>(
    x: Features<'_>,
    summarise: impl Fn(usize, &[(usize, f64)]) -> T + Sync,
) -> Vec<T> {
    if !x.is_sparse() {
        return map_columns(x, None, |column, pairs| {
            summarise(column, &Vec::from_iter(pairs.iter().map(|pair| pair.0).enumerate()))
        });
    }
    // Each column is filled from its end, which leaves its start.
    let mut starts = vec![0; x.ncols() + 1];
    (0..x.nrows()).for_each(|row| x.for_each_stored(row, |j, _| starts[j] += 1));
    (0..x.ncols()).for_each(|j| starts[j + 1] += starts[j]);
    let mut stored = on_huge_pages(vec![(0, 0.0); x.n_stored()]);
    for row in (0..x.nrows()).rev() {
        x.for_each_stored(row, |j, cell| {
            starts[j] -= 1;
            stored[starts[j]] = (row, cell);
        });
    }
    let columns = starts.par_windows(2).with_min_len(CELLS_PER_TASK.div_ceil(x.nrows().max(1)));
    columns.enumerate().map(|(j, ends)| summarise(j, &stored[ends[0]..ends[1]])).collect()
}

/// Fails for sparse `x`, whose zeros the `step` would fill in.
pub(crate) fn refuse_sparse(step: &str, x: Features<'_>) -> Result<()> {
    if x.is_sparse() {
        return Err(Error::Unsupported(format!("{step} would make sparse features dense")));
    }
    Ok(())
}
