//! Exact distances from a few rows at a time to all rows.

use ml_core::parallel::try_map;
use ml_core::simd::vectorised;
use ml_core::{Error, Features, Result};

/// Rows whose distances are computed side by side, which lets the compiler vectorise.
pub(super) const LANES: usize = 32;

/// A row-major copy, measured from the first row and in units of the widest span, so that squares
/// neither overflow nor vanish. Every measure here is a ratio of distances.
pub(super) struct Points {
    cells: Vec<f64>,
    pub(super) width: usize,
}

impl Points {
    pub(super) fn new(x: Features<'_>) -> Result<Self> {
        if x.nrows() == 0 || x.ncols() == 0 {
            return Err(Error::Empty("rows or columns"));
        }
        if x.is_sparse() {
            return Err(Error::Unsupported("this measure needs dense features".to_owned()));
        }
        x.check_finite()?;
        let (mut cells, width) = (vec![0.0_f64; x.nrows() * x.ncols()], x.ncols());
        x.copy_rows(0..x.nrows(), &mut cells);
        let origin = cells[..width].to_vec();
        cells.iter_mut().zip(origin.iter().cycle()).for_each(|(cell, origin)| *cell -= origin);
        ml_core::check::no_overflow(&cells)?;
        let unit = cells
            .iter()
            .fold(f64::MIN_POSITIVE, |span, cell| cell.abs().max(span))
            .log2()
            .floor()
            .exp2();
        cells.iter_mut().for_each(|cell| *cell /= unit);
        Ok(Self { cells, width })
    }

    pub(super) fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.cells.chunks_exact(self.width)
    }

    /// For each row in turn, its squared distances from the `LANES` rows that start at `first`.
    pub(super) fn squares_from(&self, first: usize) -> impl Iterator<Item = [f64; LANES]> {
        let cell =
            |row: usize, j: usize| self.cells.get(row * self.width + j).copied().unwrap_or(0.0);
        let columns: Vec<[f64; LANES]> =
            (0..self.width).map(|j| std::array::from_fn(|lane| cell(first + lane, j))).collect();
        self.rows().map(move |row| {
            vectorised(
                #[inline(always)]
                || {
                    let mut squares = [0.0; LANES];
                    for (cell, column) in row.iter().zip(&columns) {
                        for lane in 0..LANES {
                            squares[lane] += (cell - column[lane]) * (cell - column[lane]);
                        }
                    }
                    squares
                },
            )
        })
    }

    /// One value for each row. `block` gets the first of `LANES` rows and gives their values.
    pub(super) fn map_blocks(&self, block: impl Fn(usize) -> Vec<f64> + Sync) -> Result<Vec<f64>> {
        Ok(try_map(self.rows().len().div_ceil(LANES), |index| Ok(block(index * LANES)))?.concat())
    }
}

pub(super) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}
