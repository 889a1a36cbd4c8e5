//! Rows laid out for comparison with centres.
//!
//! Dense rows are centred, scaled and rounded to `f32`, so that a block meets all centres in one matrix
//! product. Wherever rounding could matter, the row is measured again from its true cells. So each row
//! gets its truly nearest centre, at any offset and on any processor.

use std::borrow::Cow;
use std::ops::Range;

use ml_core::Features;
use ml_core::parallel::reduce_chunks;
use ml_core::random;
use ml_core::scores::argmax;
use ml_linalg::{Design, PackedRows, TwoNearest, WideColumns, vectorised};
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
                for (&row, out) in rows.iter().zip(cells.chunks_exact_mut(width)) {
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

    /// Gives each row its nearest centre, and returns a rough inertia.
    pub(super) fn assign(&self, centers: &Centers, labels: &mut [u32]) -> f64 {
        self.assign_some(Picked::From(0), centers, labels)
    }

    /// The same for as many of these `rows` as there are `labels`.
    pub(super) fn assign_some(
        &self,
        rows: Picked<'_>,
        centers: &Centers,
        labels: &mut [u32],
    ) -> f64 {
        let (height, task_rows) = (self.height, BLOCKS_PER_TASK * self.height);
        let rounded = self.round(centers);
        // Products with a centre that is so far out could overflow.
        let in_range = rounded.offsets.iter().all(|&offset| offset > -LARGEST);
        // With fewer cells, a doubtful row is measured against all centres as quickly.
        let is_large = rounded.cells.len() >= 4096 && centers.len() >= 16;
        let packed = is_large.then(|| PackedRows::new(&rounded.cells, self.x.ncols()));
        let task = |(index, labels): (usize, &mut [u32])| {
            let (mut found, mut buffer, mut inertia) = (TwoNearest::default(), Vec::new(), 0.0);
            for (start, labels) in
                (index * task_rows..).step_by(height).zip(labels.chunks_mut(height))
            {
                let rows = rows.skip(start);
                let distances = &mut [f64::NAN; BLOCK][..labels.len()];
                if in_range && let Some(block) = &self.block(rows, labels.len(), &mut buffer) {
                    block.two_nearest(&rounded.cells, &rounded.offsets, &mut found);
                    labels.copy_from_slice(&found.centers[..labels.len()]);
                    vectorised(
                        #[inline(always)]
                        || self.screen(block, &found, distances),
                    );
                    if let Some(packed) = &packed {
                        self.settle_doubts((centers, packed), (rows, block), labels, distances);
                    }
                } else if let Some(wide) = &rounded.wide {
                    vectorised(
                        #[inline(always)]
                        || self.screen_sparse((wide, centers.len()), rows, labels, distances),
                    );
                }
                let mut sum = self.weighted_sum(rows, distances);
                if sum.is_nan() {
                    for (i, cell) in distances.iter_mut().enumerate().filter(|(_, d)| d.is_nan()) {
                        let nearest = centers.nearest(self.x, rows.row(i), &mut buffer);
                        (labels[i], *cell) = (nearest.0 as u32, nearest.1);
                    }
                    sum = self.weighted_sum(rows, distances);
                }
                inertia += sum;
            }
            inertia
        };
        labels.par_chunks_mut(task_rows).enumerate().map(task).collect::<Vec<f64>>().iter().sum()
    }

    /// Measures each row of a `block` whose distance is NaN against the few centres that may be its nearest.
    fn settle_doubts(
        &self,
        (centers, packed): (&Centers, &PackedRows<f32>),
        (rows, block): (Picked<'_>, &PackedRows<f32>),
        labels: &mut [u32],
        distances: &mut [f64],
    ) {
        let (width, offsets) = (self.x.ncols(), block.offsets());
        let is_doubtful = |&i: &usize| distances[i].is_nan() && -2.0 * offsets[i] < LARGEST;
        let places: Vec<usize> = (0..labels.len()).filter(is_doubtful).collect();
        let mut cells = vec![0.0; places.len() * width];
        for (&i, out) in places.iter().zip(cells.chunks_exact_mut(width)) {
            self.x.copy_rows(rows.row(i)..rows.row(i) + 1, out);
        }
        let (mut limits, mut pairs) = (vec![f64::INFINITY; places.len()], Vec::new());
        packed.screen(&self.narrow(&cells), &limits.clone(), |at, center, [low, high]| {
            pairs.push((at, center, low));
            limits[at] = limits[at].min(high);
            limits[at]
        });
        for (at, center, _) in pairs.into_iter().filter(|pair| pair.2 <= limits[pair.0]) {
            let gaps = cells[at * width..].iter().zip(centers.get(center)).map(|(a, b)| a - b);
            let (distance, i) = (gaps.map(|gap| gap * gap).sum::<f64>(), places[at]);
            if distances[i].is_nan() || distance < distances[i] {
                (labels[i], distances[i]) = (center as u32, distance);
            }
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

    /// As [`screen`](Self::screen), for sparse `rows` and so many centres.
    #[inline(always)]
    fn screen_sparse(
        &self,
        (wide, count): (&WideColumns, usize),
        rows: Picked<'_>,
        labels: &mut [u32],
        distances: &mut [f64],
    ) {
        let (mut scores, share) =
            (wide.column_of_zeros(), 8.0 * (self.x.ncols() + 8) as f64 * f64::EPSILON);
        for (at, (label, out)) in labels.iter_mut().zip(distances).enumerate() {
            let row = rows.row(at);
            scores.fill(0.0);
            wide.combine(&self.design, row, &mut scores);
            let (scores, norm) = (&mut scores[..count], self.norms[row]);
            let (best, is_finite) =
                (argmax(scores.iter().copied()), scores.iter().all(|own| own.is_finite()));
            let near = norm - 2.0 * std::mem::replace(&mut scores[best], f64::NEG_INFINITY);
            let next = norm
                - 2.0 * scores.iter().fold(f64::NEG_INFINITY, |a, &b| if b > a { b } else { a });
            if is_finite
                && keeps_digits(near, norm)
                && (1.0 - share) * next - near > share * (norm + near)
            {
                (*label, *out) = (best as u32, near);
            }
        }
    }

    /// The sum of `values` for the `rows` of a block, each times its weight.
    fn weighted_sum(&self, rows: Picked<'_>, values: &[f64]) -> f64 {
        let weights = match (rows, self.weights) {
            (Picked::From(start), Some(weights)) => &weights[start..],
            _ => &[1.0; BLOCK],
        };
        ml_linalg::dot(values, &weights[..values.len()])
    }

    /// Gives each row its squared distance from the centre that was `found`, or NaN where there is doubt.
    #[inline(always)]
    fn screen(&self, block: &PackedRows<f32>, found: &TwoNearest, distances: &mut [f64]) {
        let (error, square) = (self.error_bound(), self.unit * self.unit);
        let scores = found.first.iter().zip(&found.second);
        for ((out, offset), (first, second)) in
            distances.iter_mut().zip(block.offsets()).zip(scores)
        {
            let norm = -2.0 * offset;
            let (near, next) = (norm - 2.0 * first, (norm - 2.0 * second).min(LARGEST));
            let doubt = error(norm, near);
            let sure = (next - near > doubt + error(norm, next)) & (near > 16.0 * doubt);
            *out = if sure { f64::from(near) * square } else { f64::NAN };
        }
    }

    /// Calls `visit(first row, center, squared distances)` for each centre and each block of `rows`.
    /// The distances are rough, but 0 exactly where the row is the centre.
    fn for_each_distance(
        &self,
        (centers, rounded): (&Centers, &Rounded),
        rows: Range<usize>,
        mut visit: impl FnMut(usize, usize, &[f64]),
    ) {
        let (mut products, mut buffer, error) = (Vec::new(), Vec::new(), self.error_bound());
        let (mut distances, square) =
            (vec![f64::NAN; centers.len() * BLOCK], self.unit * self.unit);
        for start in rows.clone().step_by(self.height) {
            let (len, mut doubtful) = (self.height.min(rows.end - start), [false; BLOCK]);
            if let Some(block) = self.block(Picked::From(start), len, &mut buffer) {
                products.resize(centers.len() * len, 0.0);
                block.dot_products(&rounded.cells, &mut products);
                let offsets = &block.offsets()[..len];
                let tiles = products.chunks_exact(len).zip(distances.chunks_exact_mut(BLOCK));
                vectorised(
                    #[inline(always)]
                    || {
                        for ((products, out), offset) in tiles.zip(&rounded.offsets) {
                            for i in 0..len {
                                let distance = -2.0 * (offset + products[i] + offsets[i]);
                                let sure = distance > 16.0 * error(-2.0 * offsets[i], distance);
                                doubtful[i] |= !sure;
                                out[i] = f64::from(distance) * square;
                            }
                        }
                    },
                );
            } else if let Some(wide) = &rounded.wide {
                let mut scores = wide.column_of_zeros();
                vectorised(
                    #[inline(always)]
                    || {
                        for (i, &norm) in self.norms[start..start + len].iter().enumerate() {
                            scores.fill(0.0);
                            wide.combine(&self.design, start + i, &mut scores);
                            for (out, score) in distances.chunks_exact_mut(BLOCK).zip(&scores) {
                                out[i] = norm - 2.0 * score;
                                doubtful[i] |= !keeps_digits(out[i], norm);
                            }
                        }
                    },
                );
            }
            for i in (0..len).filter(|&i| doubtful[i]) {
                let exact = centers.squared_distances(self.x, start + i, &mut buffer);
                exact.iter().enumerate().for_each(|(c, &exact)| distances[c * BLOCK + i] = exact);
            }
            let each = distances.chunks_exact(BLOCK).enumerate();
            each.for_each(|(center, distances)| visit(start, center, &distances[..len]));
        }
    }

    /// The inertia if each of `candidates` in turn joined the centres that are `nearest` away, squared.
    pub(super) fn inertia_with_each(&self, candidates: &Centers, nearest: &[f64]) -> Vec<f64> {
        let rounded = self.round(candidates);
        let part = |rows| {
            let (mut sums, mut terms) = (vec![0.0; candidates.len()], [0.0; BLOCK]);
            self.for_each_distance((candidates, &rounded), rows, |start, center, distances| {
                let len = distances.len();
                for ((term, &new), &old) in terms.iter_mut().zip(distances).zip(&nearest[start..]) {
                    *term = if new < old { new } else { old };
                }
                sums[center] += self.weighted_sum(Picked::From(start), &terms[..len]);
            });
            sums
        };
        let add = |a: Vec<f64>, b: Vec<f64>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        reduce_chunks(self.x.nrows(), BLOCKS_PER_TASK * self.height, part, add)
    }

    /// Lowers each row's squared distance in `nearest` to that from any of `centers`.
    pub(super) fn lower(&self, centers: &Centers, nearest: &mut [f64]) {
        let (rounded, task) = (self.round(centers), BLOCKS_PER_TASK * self.height);
        nearest.par_chunks_mut(task).enumerate().for_each(|(index, nearest)| {
            let rows = index * task..index * task + nearest.len();
            self.for_each_distance((centers, &rounded), rows, |start, _, distances| {
                let pairs = nearest[start % task..].iter_mut().zip(distances);
                pairs.for_each(|(old, new)| *old = old.min(*new));
            });
        });
    }

    /// The inertia, from the true cells, and each row's nearest centre.
    pub(super) fn inertia(&self, centers: &Centers) -> (f64, Vec<u32>) {
        let mut labels = vec![0; self.x.nrows()];
        let rough = self.assign(centers, &mut labels);
        let part = |rows: Range<usize>| {
            let mut cells = vec![0.0; rows.len() * self.x.ncols()];
            self.x.copy_rows(rows.clone(), &mut cells);
            let term = |(row, gaps): (usize, &mut [f64])| {
                ml_linalg::add_scaled(gaps, -1.0, centers.get(labels[row] as usize));
                self.weight(row) * ml_linalg::dot(gaps, gaps)
            };
            rows.zip(cells.chunks_exact_mut(self.x.ncols())).map(term).sum()
        };
        let inertia = match self.x.is_sparse() {
            true => rough,
            false => reduce_chunks(labels.len(), self.height, part, |a, b| a + b),
        };
        (inertia, labels)
    }
}
