//! Transformations in which an output row is a function of the whole input row.

use std::ops::Range;

use nalgebra::DMatrix;
use nalgebra_sparse::CsrMatrix;

use super::sparse::{ROWS_PER_TASK, SparseRows, sparse_by_blocks};
use crate::parallel::any_matrix_by_blocks;
use crate::{
    Error, Features, Float, Matrix, OwnedFeatures, Result, check, sparse_row, with_matrix,
};

/// The most cells in a dense output that is wider than its input: 16 GB of `f64`.
pub const MOST_EXPANDED_CELLS: usize = 2_000_000_000;

/// Fails if a dense output of this shape has more than [`MOST_EXPANDED_CELLS`].
pub fn check_dense_size(rows: usize, columns: usize) -> Result<()> {
    let cells = rows.saturating_mul(columns);
    check::limit("the number of cells after adding columns", cells, MOST_EXPANDED_CELLS)
}

/// The stored cells of a row as (column, value), in order of column.
pub type Cells = Vec<(usize, f64)>;

/// The rows that `map` makes of each row of `x`, which has `width` columns. Omitted cells are zero.
pub fn apply(
    x: Features<'_>,
    width: usize,
    output_width: usize,
    map: impl Fn(&[(usize, f64)], &mut Cells) + Sync,
) -> Result<OwnedFeatures> {
    apply_indexed(x, width, output_width, |_, input, output| map(input, output))
}

/// [`apply`] for a `map` that also takes the index of the row.
pub fn apply_indexed(
    x: Features<'_>,
    width: usize,
    output_width: usize,
    map: impl Fn(usize, &[(usize, f64)], &mut Cells) + Sync,
) -> Result<OwnedFeatures> {
    let stored = x.is_sparse().then(|| x.n_stored());
    map_rows(x, width, Shape { rows: x.nrows(), columns: output_width, stored }, map)
}

/// [`apply`] with a sparse result, also where `x` is dense.
pub fn apply_sparse(
    x: Features<'_>,
    width: usize,
    output_width: usize,
    map: impl Fn(&[(usize, f64)], &mut Cells) + Sync,
) -> Result<OwnedFeatures> {
    let shape = Shape { rows: x.nrows(), columns: output_width, stored: Some(x.n_stored()) };
    map_rows(x, width, shape, |_, input, output| map(input, output))
}

fn map_rows(
    x: Features<'_>,
    width: usize,
    shape: Shape,
    map: impl Fn(usize, &[(usize, f64)], &mut Cells) + Sync,
) -> Result<OwnedFeatures> {
    x.check_width(width)?;
    x.check_finite_or_missing()?;
    shape.fill(matches!(x, Features::F32(_)), |row, input, output| {
        with_matrix!(x, x => match x {
            Matrix::Dense(x) => input.extend((0..width).map(|j| (j, x.get(row, j).to_f64()))),
            Matrix::Sparse(x) => {
                let (columns, values) = sparse_row(x, row);
                input.extend(columns.iter().zip(values).map(|(&j, cell)| (j, cell.to_f64())));
            }
        });
        map(row, input, output);
    })
}

/// The columns of all `parts`, in order. The result is sparse if any part is.
pub fn side_by_side(parts: &[Features<'_>]) -> Result<OwnedFeatures> {
    let rows = parts.first().ok_or(Error::Empty("feature columns"))?.nrows();
    parts.iter().try_for_each(|part| check::count("rows in each part", rows, part.nrows()))?;
    let columns = parts.iter().map(Features::ncols).sum();
    let cells = parts.iter().map(Features::n_stored);
    let stored = parts.iter().any(Features::is_sparse).then(|| cells.sum());
    let single = parts.iter().all(|part| matches!(part, Features::F32(_)));
    Shape { rows, columns, stored }.fill(single, |row, _, output| {
        parts.iter().fold(0, |start, part| {
            part.for_each_stored(row, |column, value| output.push((start + column, value)));
            start + part.ncols()
        });
    })
}

#[derive(Clone, Copy)]
struct Shape {
    rows: usize,
    columns: usize,
    /// If it is sparse, about how many cells it will store.
    stored: Option<usize>,
}

/// Gets a row's index, an empty buffer for its own use, and an empty one for the result.
type Writer<'a> = &'a (dyn Fn(usize, &mut Cells, &mut Cells) + Sync);

fn for_each_row(rows: Range<usize>, write: Writer<'_>, mut visit: impl FnMut(usize, &Cells)) {
    let (mut scratch, mut cells) = (Cells::new(), Cells::new());
    for (at, row) in rows.enumerate() {
        scratch.clear();
        cells.clear();
        write(row, &mut scratch, &mut cells);
        visit(at, &cells);
    }
}

impl Shape {
    fn fill(
        self,
        single_precision: bool,
        write: impl Fn(usize, &mut Cells, &mut Cells) + Sync,
    ) -> Result<OwnedFeatures> {
        if self.stored.is_none() {
            check_dense_size(self.rows, self.columns)?;
        }
        let output: OwnedFeatures = match (self.stored, single_precision) {
            (None, true) => self.dense::<f32>(&write).into(),
            (None, false) => self.dense::<f64>(&write).into(),
            (Some(stored), true) => self.sparse::<f32>(stored, &write).into(),
            (Some(stored), false) => self.sparse::<f64>(stored, &write).into(),
        };
        output.view().check_finite_or_missing().map_err(|_| Error::overflow())?;
        Ok(output)
    }

    fn dense<F: Float>(self, write: Writer<'_>) -> DMatrix<F> {
        any_matrix_by_blocks(self.rows, self.columns, ROWS_PER_TASK, &|rows, block: &mut [F]| {
            for_each_row(rows, write, |row, cells| {
                cells.iter().for_each(|&(j, x)| block[row * self.columns + j] = F::from_f64(x));
            });
        })
    }

    fn sparse<F: Float>(self, stored: usize, write: Writer<'_>) -> CsrMatrix<F> {
        sparse_by_blocks((self.rows, self.columns), stored, &|rows, out: &mut SparseRows<F>| {
            for_each_row(rows, write, |_, cells| {
                out.extend(cells.iter().copied());
                out.end_row();
            });
        })
    }
}
