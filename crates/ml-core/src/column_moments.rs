//! The moments of all columns at once, in a pass over the rows and without a copy of them.

use std::ops::Range;

use crate::parallel::reduce_chunks;
use crate::simd::{each, vectorised};
use crate::statistics::Moments;
use crate::{Features, Result, check};

const MOST_PASSES: usize = 4;
const LANES: usize = 8;

impl Moments {
    /// The moments of each column of `x`. Fails if one leaves the range of `f64`.
    pub fn of_columns(x: Features<'_>, weights: Option<&[f64]>) -> Result<Vec<Self>> {
        Self::of_columns_in_groups(x, weights, None, 1)
    }

    /// The same within each group of rows: all columns of the first group, then those of the next.
    #[doc(hidden)]
    pub fn of_columns_in_groups(
        x: Features<'_>,
        weights: Option<&[f64]>,
        groups: Option<&[usize]>,
        n_groups: usize,
    ) -> Result<Vec<Self>> {
        let rows = Rows { x, weights, groups, n_groups };
        let mut frame = rows.frame();
        let mut moments: Vec<_> = frame.moments(&rows.sums(&frame)).collect();
        let is_column = |at: usize| at % rows.stride() < x.ncols();
        // Most columns need only the first pass. A sparse one that is far from 0 in every row needs two or three.
        for _ in 1..MOST_PASSES {
            let doubtful: Vec<_> = (0..moments.len())
                .filter(|&at| is_column(at) && !moments[at].1.is_exact())
                .collect();
            if doubtful.is_empty() {
                break;
            }
            doubtful.iter().for_each(|&at| frame.adapt(at, moments[at]));
            moments = frame.moments(&rows.sums(&frame)).collect();
        }
        let moments =
            Vec::from_iter((0..moments.len()).filter(|&at| is_column(at)).map(|at| moments[at].0));
        check::no_overflow(moments.iter().flat_map(|own| [&own.mean, &own.deviation]))?;
        Ok(moments)
    }

    /// The moments of the values of all `parts` together.
    #[doc(hidden)]
    pub fn pooled(parts: impl Iterator<Item = Self> + Clone) -> Self {
        let between = Self::of(parts.clone().map(|part| (part.mean, part.weight)));
        let within = Self::of(parts.map(|part| (part.deviation, part.weight)));
        Self { deviation: between.deviation.hypot(within.mean.hypot(within.deviation)), ..between }
    }
}

/// A cell is measured as (value − origin) × scale. At first the origin is a likely value, so that equal
/// ones give exact zeros.
struct Frame {
    origins: Vec<f64>,
    scales: Vec<f64>,
}

/// For measured cells z of weight w: Σ w, Σ w z, Σ w z² and the largest |z|.
#[derive(Clone, Copy)]
struct Totals([f64; 4]);

/// Each of the [`Totals`] of all columns side by side, so that a row's additions vectorise.
type Sums = [Vec<f64>; 4];

impl Totals {
    /// Whether the squares stayed in range, and the origin was near enough for them not to cancel.
    fn is_exact(self) -> bool {
        let [weight, sum, squares, reach] = self.0;
        let in_range = [squares, squares / weight].iter().all(|own| (1e-200..1e200).contains(own));
        reach == 0.0 || in_range && sum * (sum / weight) < 0.97 * squares
    }
}

impl Frame {
    /// Measures a column from its rough mean, in units of its reach.
    fn adapt(&mut self, at: usize, (rough, Totals([.., reach])): (Moments, Totals)) {
        self.scales[at] =
            (reach / self.scales[at]).max(f64::MIN_POSITIVE).log2().floor().exp2().recip();
        if rough.mean.is_finite() {
            self.origins[at] = rough.mean;
        }
    }

    fn moments(&self, sums: &Sums) -> impl Iterator<Item = (Moments, Totals)> {
        (0..self.origins.len()).map(|at| {
            let totals @ [weight, sum, squares, _] = sums.each_ref().map(|own| own[at]);
            let (rest, scale) = (sum / weight, self.scales[at]);
            let mean = self.origins[at] + rest / scale;
            let deviation = (squares / weight - rest * rest).abs().sqrt() / scale;
            let moments = Moments { weight, mean, deviation };
            (if weight > 0.0 { moments } else { Moments::default() }, Totals(totals))
        })
    }

    /// Adds adjacent `cells`, a vector at a time, of which the first has the place `at`.
    #[inline(always)]
    fn add(&self, sums: &mut Sums, at: usize, cells: &[f64], weight: f64) {
        let (places, [a, b, c, d]) = (at..at + cells.len(), sums);
        let origins = self.origins[places.clone()].as_chunks::<LANES>().0;
        let scales = self.scales[places.clone()].as_chunks::<LANES>().0;
        let weights = a[places.clone()].as_chunks_mut::<LANES>().0;
        let sums = b[places.clone()].as_chunks_mut::<LANES>().0;
        let squares = c[places.clone()].as_chunks_mut::<LANES>().0;
        let reaches = d[places].as_chunks_mut::<LANES>().0;
        for (j, &cells) in cells.as_chunks::<LANES>().0.iter().enumerate() {
            // Without this the compiler vectorises across chunks, by gathers, which takes five times as long.
            std::hint::black_box(());
            let measured: [f64; LANES] = each(|i| (cells[i] - origins[j][i]) * scales[j][i]);
            let z: [f64; LANES] = each(|i| if cells[i].is_nan() { 0.0 } else { measured[i] });
            let own: [f64; LANES] = each(|i| if cells[i].is_nan() { 0.0 } else { weight });
            weights[j] = each(|i| weights[j][i] + own[i]);
            sums[j] = each(|i| sums[j][i] + own[i] * z[i]);
            squares[j] = each(|i| squares[j][i] + own[i] * z[i] * z[i]);
            reaches[j] =
                each(|i| if z[i].abs() > reaches[j][i] { z[i].abs() } else { reaches[j][i] });
        }
    }
}

struct Rows<'a> {
    x: Features<'a>,
    weights: Option<&'a [f64]>,
    groups: Option<&'a [usize]>,
    n_groups: usize,
}

impl Rows<'_> {
    /// The places of one group. A dense row is read on into the next, up to whole vectors.
    fn stride(&self) -> usize {
        self.x.ncols().next_multiple_of(if self.x.is_sparse() { 1 } else { LANES })
    }

    /// The number, weight and group of each of `rows` that has weight.
    fn each(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, f64, usize)> {
        let weight = |row: usize| self.weights.map_or(1.0, |weights| weights[row]);
        let group = |row: usize| self.groups.map_or(0, |groups| groups[row]);
        rows.map(move |row| (row, weight(row), group(row))).filter(|row| row.1 > 0.0)
    }

    /// Takes the first value of each column as its origin. A sparse column has 0, which most of its cells are.
    fn frame(&self) -> Frame {
        let (width, len) = (self.x.ncols(), self.n_groups * self.stride());
        if self.x.is_sparse() {
            return Frame { origins: vec![0.0; len], scales: vec![1.0; len] };
        }
        let (mut origins, mut open) = (vec![f64::NAN; len], vec![width; self.n_groups]);
        let mut open_groups = self.n_groups;
        for (row, _, group) in self.each(0..self.x.nrows()) {
            if open_groups == 0 {
                break;
            } else if open[group] == 0 {
                continue;
            }
            let origins = &mut origins[group * self.stride()..][..width];
            self.x.for_each_stored(row, |column, cell| {
                if origins[column].is_nan() && !cell.is_nan() {
                    (origins[column], open[group]) = (cell, open[group] - 1);
                }
            });
            open_groups -= usize::from(open[group] == 0);
        }
        origins.iter_mut().filter(|origin| origin.is_nan()).for_each(|origin| *origin = 0.0);
        Frame { origins, scales: vec![1.0; len] }
    }

    fn sums(&self, frame: &Frame) -> Sums {
        const CELLS_PER_TASK: usize = 1 << 16;
        const STRIP: usize = 32;
        let (width, empty) = (self.x.ncols(), || [(); 4].map(|()| vec![0.0; frame.origins.len()]));
        if self.x.is_sparse() {
            return self.sparse_sums(frame);
        }
        let part = |rows: Range<usize>| {
            let (mut sums, mut cells) = (empty(), vec![0.0; rows.len().min(STRIP) * width + LANES]);
            let stride = self.stride();
            for start in rows.clone().step_by(STRIP) {
                let strip = start..rows.end.min(start + STRIP);
                self.x.copy_rows(strip.clone(), &mut cells[..strip.len() * width]);
                vectorised(
                    #[inline(always)]
                    || {
                        for (row, weight, group) in self.each(strip) {
                            let cells = &cells[(row - start) * width..][..stride];
                            frame.add(&mut sums, group * stride, cells, weight);
                        }
                    },
                );
            }
            sums
        };
        let merge = |mut sums: Sums, [a, b, c, reaches]: Sums| {
            for (sums, terms) in sums.iter_mut().zip([a, b, c]) {
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
            sums[3].iter_mut().zip(reaches).for_each(|(reach, other)| *reach = reach.max(other));
            sums
        };
        let chunk = (CELLS_PER_TASK / width.max(1)).max(256 * self.n_groups);
        reduce_chunks(self.x.nrows(), chunk, part, merge)
    }

    /// The zeros that a column omits are added as one cell.
    fn sparse_sums(&self, frame: &Frame) -> Sums {
        let width = self.x.ncols();
        let tally = |(&origin, &scale)| Tally { origin, scale, ..Tally::default() };
        let mut tallies = Vec::from_iter(frame.origins.iter().zip(&frame.scales).map(tally));
        let mut all = vec![(0, 0.0); self.n_groups];
        for (row, weight, group) in self.each(0..self.x.nrows()) {
            all[group] = (all[group].0 + 1, all[group].1 + weight);
            self.x.for_each_stored(row, |column, cell| {
                tallies[group * width + column].add(cell, weight)
            });
        }
        for (at, tally) in tallies.iter_mut().enumerate() {
            let (rows, total) = all[at / width];
            if tally.stored.0 < rows {
                tally.add(0.0, (total - tally.stored.1).max(f64::MIN_POSITIVE));
            }
        }
        [0, 1, 2, 3].map(|part| tallies.iter().map(|own| own.totals[part]).collect())
    }
}

/// All that a sparse cell needs of its column, in one cache line.
#[derive(Default)]
#[repr(align(64))]
struct Tally {
    origin: f64,
    scale: f64,
    totals: [f64; 4],
    /// The number and weight of the cells so far, missing ones too.
    stored: (usize, f64),
}

impl Tally {
    #[inline(always)]
    fn add(&mut self, cell: f64, weight: f64) {
        self.stored = (self.stored.0 + 1, self.stored.1 + weight);
        if !cell.is_nan() {
            let (z, [total, sum, squares, reach]) =
                ((cell - self.origin) * self.scale, self.totals);
            self.totals =
                [total + weight, sum + weight * z, squares + weight * z * z, reach.max(z.abs())];
        }
    }
}
