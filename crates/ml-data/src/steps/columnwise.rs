//! Transformations in which each output column is a function of one input column.

use std::ops::Range;

use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;
use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::rowwise::MOST_EXPANDED_CELLS;
use ml_core::statistics::map_columns;
use ml_core::{
    Abilities, ColumnKind, Dense, Error, Features, Float, Matrix, OwnedFeatures, Result, Samples,
    Target, check, sparse_row, with_matrix,
};
use rayon::prelude::*;

const CELLS_PER_TASK: usize = 1 << 15;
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
        let cells = x.nrows().saturating_mul(sources.len());
        check::limit("the number of cells after adding columns", cells, MOST_EXPANDED_CELLS)?;
    }
    let output = with_matrix!(x, matrix => match matrix {
        Matrix::Dense(x) => dense(x, sources, &map).map(OwnedFeatures::from),
        Matrix::Sparse(cells) => {
            x.check_finite_or_missing()?;
            let output = OwnedFeatures::from(sparse(cells, sources, &map));
            output.view().check_finite_or_missing().is_ok().then_some(output)
        }
    });
    output.ok_or_else(|| x.check_finite_or_missing().err().unwrap_or_else(Error::overflow))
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
    let map_in_place = |output: usize, cells: &mut [F]| {
        cells.iter_mut().for_each(|cell| *cell = F::from_f64(map(output, cell.to_f64())));
        cells.iter().fold(true, |bounded, cell| bounded & !cell.to_f64().is_infinite())
    };
    let bounded = match x.as_row_major().filter(|_| height > ROWS_PER_BLOCK && x.ncols() > 1) {
        Some(input) => {
            let blocks = input.par_chunks(ROWS_PER_BLOCK * x.ncols());
            let mut parts: Vec<_> =
                (0..blocks.len()).map(|_| Vec::with_capacity(sources.len())).collect();
            for column in cells.chunks_mut(height) {
                let pieces = parts.iter_mut().zip(column.chunks_mut(ROWS_PER_BLOCK));
                pieces.for_each(|(parts, piece)| parts.push(piece));
            }
            blocks.zip(parts).enumerate().all(|(index, (block, parts))| {
                is_bounded(index * ROWS_PER_BLOCK..height.min((index + 1) * ROWS_PER_BLOCK))
                    && parts.into_iter().zip(sources).enumerate().all(
                        |(output, (part, &source))| {
                            let rows = part.iter_mut().zip(block.chunks_exact(x.ncols()));
                            rows.for_each(|(cell, row)| *cell = row[source]);
                            map_in_place(output, part)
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
                    map_in_place(output, cells)
                })
        }
    };
    bounded.then(|| DMatrix::from_vec(x.nrows(), sources.len(), cells))
}

fn sparse<F: Float>(
    x: &CsrMatrix<F>,
    sources: &[usize],
    map: &impl Fn(usize, f64) -> f64,
) -> CsrMatrix<F> {
    let mut outputs_of = vec![Vec::new(); x.ncols()];
    sources.iter().enumerate().for_each(|(output, &source)| outputs_of[source].push(output));
    let of_zero = (0..sources.len()).map(|output| (output, map(output, 0.0)));
    let nonzero_if_omitted: Vec<_> = of_zero.filter(|cell| cell.1 != 0.0).collect();
    let (mut offsets, mut cells) = (vec![0], Vec::new());
    for row in 0..x.nrows() {
        let ((columns, values), start) = (sparse_row(x, row), cells.len());
        for (&column, value) in columns.iter().zip(values) {
            let mapped =
                outputs_of[column].iter().map(|&output| (output, map(output, value.to_f64())));
            cells.extend(mapped.filter(|cell| cell.1 != 0.0));
        }
        let omitted = |cell: &&(usize, f64)| columns.binary_search(&sources[cell.0]).is_err();
        cells.extend(nonzero_if_omitted.iter().filter(omitted));
        cells[start..].sort_unstable_by_key(|cell| cell.0);
        offsets.push(cells.len());
    }
    let (columns, values) = cells.into_iter().map(|(j, value)| (j, F::from_f64(value))).unzip();
    CsrMatrix::try_from_csr_data(x.nrows(), sources.len(), offsets, columns, values)
        .expect("each row's columns are distinct and sorted")
}

/// Each distinct value that is not NaN, in order, with its total weight.
pub(crate) fn value_weights(pairs: &mut [(f64, f64)]) -> Vec<(f64, f64)> {
    if pairs.iter().all(|pair| pair.1 == 1.0) {
        // Integers in the order of the values sort several times as fast as pairs. `flip` undoes itself.
        let flip = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
        let mut keys = Vec::with_capacity(pairs.len());
        let present = pairs.iter().filter(|pair| !pair.0.is_nan());
        keys.extend(present.map(|pair| flip(pair.0.to_bits() as i64)));
        keys.sort_unstable();
        let value = |key: i64| f64::from_bits(flip(key) as u64);
        let runs = keys.chunk_by(|&a, &b| value(a) == value(b));
        let mut values = Vec::with_capacity(runs.clone().count());
        values.extend(runs.map(|run| (value(run[0]), run.len() as f64)));
        return values;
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
    let mut stored = vec![Vec::new(); x.ncols()];
    (0..x.nrows()).for_each(|row| x.for_each_stored(row, |j, cell| stored[j].push((row, cell))));
    let columns = stored.into_par_iter().with_min_len(CELLS_PER_TASK.div_ceil(x.nrows().max(1)));
    columns.enumerate().map(|(column, cells)| summarise(column, &cells)).collect()
}

/// Fails for sparse `x`, whose zeros the `step` would fill in.
pub(crate) fn refuse_sparse(step: &str, x: Features<'_>) -> Result<()> {
    if x.is_sparse() {
        return Err(Error::Unsupported(format!("{step} would make sparse features dense")));
    }
    Ok(())
}
