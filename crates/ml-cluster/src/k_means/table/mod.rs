//! Rows laid out for comparison with centres.
//!
//! Dense rows are centred, scaled and rounded to `f32`, so that a block meets all centres in one matrix
//! product. Wherever rounding could matter, the row is measured again from its true cells. So each row
//! gets its truly nearest centre, at any offset and on any processor.

mod assign;
mod distances;

use std::borrow::Cow;

use ml_core::{Features, Matrix, random, with_matrix};
use ml_linalg::{Design, PackedRows, WideColumns, vectorised};
use rayon::prelude::*;

use super::Centers;

/// The most rows in a block, and about the most cells, so that one is packed within the cache.
const BLOCK: usize = 512;
const BLOCK_CELLS: usize = 1 << 16;
/// Those that one thread takes at a time.
const BLOCKS_PER_TASK: usize = 4;
/// Squared lengths above this could overflow `f32` on the way.
const LARGEST: f32 = 1e30;

pub(super) struct Table<'a> {
    pub(super) x: Features<'a>,
    pub(super) weights: Option<&'a [f64]>,
    /// The rows after a column of ones, less a typical row.
    pub(super) design: Design<'a>,
    unit: f64,
    /// The rows in a block.
    height: usize,
    /// Empty if the rows are sparse, or are packed only as they are needed.
    blocks: Vec<PackedRows<f32>>,
    /// The squared distance of each sparse row from the origin.
    norms: Vec<f64>,
}

/// Which rows of a table are meant.
#[derive(Clone, Copy)]
pub(super) enum Picked<'a> {
    From(usize),
    /// These were drawn by their weights, and so count once each.
    Drawn(&'a [usize]),
}

impl Picked<'_> {
    #[inline(always)]
    fn row(self, at: usize) -> usize {
        match self {
            Self::From(start) => start + at,
            Self::Drawn(rows) => rows[at],
        }
    }

    fn skip(self, count: usize) -> Self {
        match self {
            Self::From(start) => Self::From(start + count),
            Self::Drawn(rows) => Self::Drawn(&rows[count..]),
        }
    }
}

/// Centres in the frame and precision of the blocks.
struct Rounded {
    cells: Vec<f32>,
    /// −½ |c|² for each.
    offsets: Vec<f32>,
    /// In place of those, if the rows are sparse.
    wide: Option<WideColumns>,
}

/// Whether a squared `distance` from products is sound, for a sparse row of squared length `norm`.
#[inline(always)]
fn keeps_digits(distance: f64, norm: f64) -> bool {
    distance > 1e-4 * norm + 1e-200 && distance.is_finite()
}

impl<'a> Table<'a> {
    pub(super) fn new(x: Features<'a>, weights: Option<&'a [f64]>) -> Self {
        let table = Self::for_one_pass(x, weights);
        let pack = |cells: &mut Vec<f64>, block: usize| {
            let start = block * table.height;
            table.pack(Picked::From(start), table.height.min(x.nrows() - start), cells)
        };
        let count = if x.is_sparse() { 0 } else { x.nrows().div_ceil(table.height) };
        let blocks = (0..count).into_par_iter().with_min_len(2).map_init(Vec::new, pack).collect();
        Self { blocks, ..table }
    }

    /// A table that keeps no copy of the rows.
    pub(super) fn for_one_pass(x: Features<'a>, weights: Option<&'a [f64]>) -> Self {
        let (design, mut reach) = (Design::centered(x, weights), 0.0_f64);
        for row in rand::seq::index::sample(&mut random::stream(0, 0), x.nrows(), x.nrows().min(64))
        {
            x.for_each_stored(row, |j, cell| reach = reach.max((cell - design.origin()[j]).abs()));
        }
        let unit = if reach.is_normal() { reach.log2().floor().exp2() } else { 1.0 };
        let norm = |row: usize| {
            let mut sum = 0.0;
            design.for_each_stored(row, |j, cell| sum += if j > 0 { cell * cell } else { 0.0 });
            sum
        };
        let sparse_rows = 0..if x.is_sparse() { x.nrows() } else { 0 };
        let norms =
            sparse_rows.into_par_iter().with_min_len(BLOCKS_PER_TASK * BLOCK).map(norm).collect();
        let height = (BLOCK_CELLS / design.cells_per_row()).next_multiple_of(32).clamp(32, BLOCK);
        Self { x, weights, design, unit, height, blocks: Vec::new(), norms }
    }

    fn pack(&self, rows: Picked<'_>, len: usize, cells: &mut Vec<f64>) -> PackedRows<f32> {
        let width = self.x.ncols();
        cells.resize(len * width, 0.0);
        match rows {
            Picked::From(start) => self.x.copy_rows(start..start + len, cells),
            Picked::Drawn(rows) => {
                const AHEAD: usize = 8;
                for (at, (&row, out)) in rows.iter().zip(cells.chunks_exact_mut(width)).enumerate()
                {
                    with_matrix!(self.x, x => if let Matrix::Dense(x) = x {
                        x.prefetch_row(rows.get(at + AHEAD).map_or(row, |&later| later));
                    });
                    self.x.copy_rows(row..row + 1, out);
                }
            }
        }
        PackedRows::new(&self.narrow(cells), width)
    }

    /// The block of so many `rows`, unless they are sparse. `cells` is room to pack it in.
    fn block(
        &self,
        rows: Picked<'_>,
        len: usize,
        cells: &mut Vec<f64>,
    ) -> Option<Cow<'_, PackedRows<f32>>> {
        match rows {
            _ if self.x.is_sparse() => None,
            Picked::From(start) if let Some(kept) = self.blocks.get(start / self.height) => {
                Some(Cow::Borrowed(kept))
            }
            _ => Some(Cow::Owned(self.pack(rows, len, cells))),
        }
    }

    pub(super) fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    fn narrow(&self, cells: &[f64]) -> Vec<f32> {
        let (mut narrow, origin) = (vec![0.0; cells.len()], self.design.origin());
        let scale = self.unit.recip();
        vectorised(
            #[inline(always)]
            || {
                for (out, row) in
                    narrow.chunks_exact_mut(origin.len()).zip(cells.chunks(origin.len()))
                {
                    for ((out, cell), origin) in out.iter_mut().zip(row).zip(origin) {
                        *out = ((cell - origin) * scale) as f32;
                    }
                }
            },
        );
        narrow
    }

    fn round(&self, centers: &Centers) -> Rounded {
        let cells = if self.x.is_sparse() { Vec::new() } else { self.narrow(centers.cells()) };
        let offset = |center: &[f32]| {
            center.iter().map(|&c| -0.5 * f64::from(c).powi(2)).sum::<f64>() as f32
        };
        let wide = self.x.is_sparse().then(|| self.widen(centers));
        Rounded { offsets: cells.chunks_exact(self.x.ncols()).map(offset).collect(), cells, wide }
    }

    /// A bound on the error of a rounded squared `distance` from a row of squared length `norm`. It uses
    /// that the centre's squared length is at most twice their sum.
    #[inline(always)]
    fn error_bound(&self) -> impl Fn(f32, f32) -> f32 {
        let terms = (self.x.ncols() + 8) as f32;
        move |norm, distance| {
            let bound = terms * (f32::EPSILON * (3.0 * norm + 2.0 * distance.abs()) + 1e-36);
            if norm < LARGEST { bound } else { f32::INFINITY }
        }
    }

    /// For each centre c, measured from the origin, −½ |c|² and then c. A row of the design scores them.
    fn widen(&self, centers: &Centers) -> WideColumns {
        let origin = self.design.origin();
        let offset = |c: usize| {
            let mut center = centers.get(c).to_vec();
            ml_linalg::add_scaled(&mut center, -1.0, origin);
            -0.5 * ml_linalg::dot(&center, &center)
        };
        let offsets: Vec<f64> = (0..centers.len()).into_par_iter().map(offset).collect();
        let mut wide = WideColumns::zeros(centers.len(), origin.len() + 1);
        wide.fill(
            #[inline(always)]
            |column, out| match column.checked_sub(1) {
                None => out[..offsets.len()].copy_from_slice(&offsets),
                Some(j) => {
                    for (out, cell) in
                        out.iter_mut().zip(centers.cells()[j..].iter().step_by(origin.len()))
                    {
                        *out = cell - origin[j];
                    }
                }
            },
        );
        wide
    }

    /// The sum of `values` for the `rows` of a block, each times its weight.
    fn weighted_sum(&self, rows: Picked<'_>, values: &[f64]) -> f64 {
        let weights = match (rows, self.weights) {
            (Picked::From(start), Some(weights)) => &weights[start..],
            _ => &[1.0; BLOCK],
        };
        ml_linalg::dot(values, &weights[..values.len()])
    }
}
