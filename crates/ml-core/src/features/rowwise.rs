//! Transformations in which an output row is a function of the whole input row.

use nalgebra_sparse::CsrMatrix;
use rayon::prelude::*;

use crate::memory::on_huge_pages;
use crate::parallel::any_matrix_by_blocks;
use crate::{Error, Features, Float, OwnedFeatures, Result, check};

/// The most cells in a dense output that is wider than its input: 16 GB of `f64`.
pub const MOST_EXPANDED_CELLS: usize = 2_000_000_000;
const ROWS_PER_TASK: usize = 256;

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
    x.check_width(width)?;
    x.check_finite_or_missing()?;
    let shape = Shape { rows: x.nrows(), columns: output_width, sparse: x.is_sparse() };
    shape.fill(matches!(x, Features::F32(_)), |row, input, output| {
        x.for_each_stored(row, |column, value| input.push((column, value)));
        map(row, input, output);
    })
}

/// The columns of all `parts`, in order. The result is sparse if any part is.
pub fn side_by_side(parts: &[Features<'_>]) -> Result<OwnedFeatures> {
    let rows = parts.first().ok_or(Error::Empty("feature columns"))?.nrows();
    parts.iter().try_for_each(|part| check::count("rows in each part", rows, part.nrows()))?;
    let (columns, sparse) =
        (parts.iter().map(Features::ncols).sum(), parts.iter().any(Features::is_sparse));
    let single = parts.iter().all(|part| matches!(part, Features::F32(_)));
    Shape { rows, columns, sparse }.fill(single, |row, _, output| {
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
    sparse: bool,
}

impl Shape {
    /// `write` gets a row's index, an empty buffer for its own use, and an empty one for the result.
    fn fill(
        self,
        single_precision: bool,
        write: impl Fn(usize, &mut Cells, &mut Cells) + Sync,
    ) -> Result<OwnedFeatures> {
        if !self.sparse {
            let cells = self.rows.saturating_mul(self.columns);
            check::limit("the number of cells after adding columns", cells, MOST_EXPANDED_CELLS)?;
        }
        let output =
            if single_precision { self.build::<f32>(&write) } else { self.build::<f64>(&write) };
        output.view().check_finite_or_missing().map_err(|_| Error::overflow())?;
        Ok(output)
    }

    fn build<F: Float>(
        self,
        write: &(dyn Fn(usize, &mut Cells, &mut Cells) + Sync),
    ) -> OwnedFeatures {
        let each_row = |task: usize, visit: &mut dyn FnMut(usize, &Cells)| {
            let (mut scratch, mut cells) = (Cells::new(), Cells::new());
            for row in task * ROWS_PER_TASK..self.rows.min((task + 1) * ROWS_PER_TASK) {
                scratch.clear();
                cells.clear();
                write(row, &mut scratch, &mut cells);
                visit(row % ROWS_PER_TASK, &cells);
            }
        };
        if !self.sparse {
            let fill = |rows: std::ops::Range<usize>, block: &mut [F]| {
                each_row(rows.start / ROWS_PER_TASK, &mut |row, cells| {
                    cells.iter().for_each(|&(j, x)| block[row * self.columns + j] = F::from_f64(x));
                });
            };
            return any_matrix_by_blocks(self.rows, self.columns, ROWS_PER_TASK, &fill).into();
        }
        let block = |task| {
            let (mut ends, mut columns, mut values) = (Vec::new(), Vec::new(), Vec::new());
            each_row(task, &mut |_, cells| {
                for &(column, value) in cells.iter().filter(|cell| cell.1 != 0.0) {
                    columns.push(column);
                    values.push(F::from_f64(value));
                }
                ends.push(columns.len());
            });
            (ends, columns, values)
        };
        let blocks: Vec<_> =
            (0..self.rows.div_ceil(ROWS_PER_TASK)).into_par_iter().map(block).collect();
        let (mut offsets, stored) = (vec![0], blocks.iter().map(|block| block.1.len()).sum());
        let mut columns = on_huge_pages(Vec::with_capacity(stored));
        let mut values = on_huge_pages(Vec::with_capacity(stored));
        for (ends, block_columns, block_values) in blocks {
            offsets.extend(ends.iter().map(|end| end + columns.len()));
            columns.extend(block_columns);
            values.extend(block_values);
        }
        CsrMatrix::try_from_csr_data(self.rows, self.columns, offsets, columns, values)
            .expect("each row's columns are distinct and sorted")
            .into()
    }
}
