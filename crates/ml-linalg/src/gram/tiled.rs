//! The lower triangle of a Gram matrix, a register tile at a time.
//!
//! A general product packs its two operands apart and waits for each block of rows to arrive. Here one
//! packing serves both sides, and the next block is fetched during the arithmetic.

use std::ops::Range;

use ml_core::cache::prefetch;
use ml_core::nalgebra::DMatrix;
use pulp::bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use crate::{Design, triangle};

/// The rows that are packed at a time.
const BLOCK: usize = 96;
/// The distance between panels: odd, so that they fall into different sets of the cache.
const PANEL: usize = BLOCK + 1;
/// Beyond so many columns the sums no longer stay in the second-level cache, and are cut into patches.
pub(super) const WIDEST_WHOLE: usize = 384;
/// The columns along each side of such a patch.
const PATCH: usize = 192;
/// The blocks that a patch takes while it is in the cache.
const STACK: usize = 8;

/// Gives nothing where vectors are too short for its tiles to pay.
pub(super) struct TiledGram<'a> {
    pub design: &'a Design<'a>,
    pub rows: Range<usize>,
    pub weights: Option<&'a [f64]>,
}

impl WithSimd for TiledGram<'_> {
    type Output = Option<DMatrix<f64>>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        match size_of::<S::f64s>() / size_of::<f64>() {
            8 => Some(self.run::<S, 8>(simd)),
            4 => Some(self.run::<S, 4>(simd)),
            _ => None,
        }
    }
}

/// The products of some panels with others. A panel is `LANES` columns, with one vector for each row of a block.
struct Patch<S: Simd, const LANES: usize> {
    firsts: Range<usize>,
    seconds: Range<usize>,
    /// For each pair of panels, a vector for each column of the first.
    sums: Vec<[S::f64s; LANES]>,
}

impl<S: Simd, const LANES: usize> Patch<S, LANES> {
    fn new(simd: S, firsts: Range<usize>, seconds: Range<usize>) -> Self {
        let empty = Self { firsts, seconds, sums: Vec::new() };
        Self { sums: vec![[simd.splat_f64s(0.0); LANES]; empty.pairs().count()], ..empty }
    }

    fn partners(&self, first: usize) -> Range<usize> {
        self.seconds.start.max(first)..self.seconds.end
    }

    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.firsts.clone().flat_map(|first| self.partners(first).map(move |own| (first, own)))
    }

    /// Adds a `packed` block of so many rows, and meanwhile fetches the `upcoming` memory.
    #[inline(always)]
    fn add(&mut self, simd: S, packed: &[S::f64s], height: usize, upcoming: &[u8]) {
        let share = upcoming.len().div_ceil(64 * self.sums.len());
        let (mut pair, mut lines) = (0, (0..upcoming.len()).step_by(64));
        for first in self.firsts.clone() {
            let (left, Range { start, end }) =
                (cast_slice(&packed[first * PANEL..][..height]), self.partners(first));
            for right in packed[start * PANEL..end * PANEL].chunks(3 * PANEL) {
                let (count, sums) = (right.len() / PANEL, &mut self.sums[pair..]);
                lines.by_ref().take(count * share).for_each(|at| prefetch(upcoming, at));
                match count {
                    3 => add_tile::<S, LANES, 3>(simd, left, right, sums),
                    2 => add_tile::<S, LANES, 2>(simd, left, right, sums),
                    _ => add_tile::<S, LANES, 1>(simd, left, right, sums),
                }
                pair += count;
            }
        }
    }

    /// Writes it to the `columns` of its first panels, in a matrix of this `width`.
    fn unpack(&self, columns: &mut [f64], width: usize) {
        for ((first, second), tile) in self.pairs().zip(&self.sums) {
            let columns = columns[(first - self.firsts.start) * LANES * width..].chunks_mut(width);
            for (column, cells) in columns.zip(cast_slice::<_, f64>(tile).chunks_exact(LANES)) {
                column[second * LANES..].iter_mut().zip(cells).for_each(|(out, &own)| *out = own);
            }
        }
    }
}

impl TiledGram<'_> {
    /// Threads share the packing and the patches, each of which adds its rows in order.
    fn run<S: Simd, const LANES: usize>(self, simd: S) -> DMatrix<f64> {
        let width = self.design.ncols();
        let n_panels = width.div_ceil(LANES);
        let (side, stack) =
            if width <= WIDEST_WHOLE { (n_panels, 1) } else { (PATCH / LANES, STACK) };
        let from = |start: usize| {
            (start..n_panels).step_by(side).map(move |own| own..n_panels.min(own + side))
        };
        let patches = from(0).flat_map(|firsts| {
            from(firsts.start).map(move |own| Patch::<S, LANES>::new(simd, firsts.clone(), own))
        });
        let mut patches = Vec::from_iter(patches);
        let room = |_| (vec![simd.splat_f64s(0.0); n_panels * PANEL], Vec::new());
        let mut blocks = Vec::from_iter((0..stack.min(self.rows.len().div_ceil(BLOCK))).map(room));
        for start in self.rows.clone().step_by(stack * BLOCK) {
            let edge = |block: usize| self.rows.end.min(start + block * BLOCK);
            let blocks = &mut blocks[..(edge(stack) - start).div_ceil(BLOCK)];
            for_each(blocks, |at, (packed, buffer)| {
                simd.vectorize(
                    #[inline(always)]
                    || self.pack::<LANES>(edge(at)..edge(at + 1), cast_slice_mut(packed), buffer),
                );
            });
            let upcoming =
                if stack == 1 { self.design.bytes_of_rows(edge(1)..edge(2)) } else { &[] };
            for_each(&mut patches, |_, patch| {
                simd.vectorize(
                    #[inline(always)]
                    || {
                        for (at, (packed, _)) in blocks.iter().enumerate() {
                            patch.add(simd, packed, edge(at + 1) - edge(at), upcoming);
                        }
                    },
                );
            });
        }
        let mut gram = triangle::square_of_zeros(width);
        let strips = Vec::from_iter(patches.chunk_by(|a, b| a.firsts == b.firsts));
        let columns = gram.as_mut_slice().par_chunks_mut(side * LANES * width);
        columns.zip(strips).for_each(|(columns, patches)| {
            patches.iter().for_each(|patch| patch.unpack(columns, width));
        });
        gram
    }

    #[inline(always)]
    fn pack<const LANES: usize>(&self, rows: Range<usize>, out: &mut [f64], buffer: &mut Vec<f64>) {
        let out = out.as_chunks_mut::<LANES>().0;
        // Short strips of adjacent rows pass through the first-level cache.
        let strip = if self.design.bytes_of_rows(rows.clone()).is_empty() { BLOCK } else { 8 };
        for start in rows.clone().step_by(strip) {
            let block = self.design.block(start..rows.end.min(start + strip), self.weights, buffer);
            let (height, width) = block.0.shape();
            let out = &mut out[start - rows.start..];
            if block.0.col_stride() == 1 {
                for (row, cells) in buffer.chunks_exact(width).enumerate() {
                    let (whole, rest) = cells.as_chunks::<LANES>();
                    whole.iter().enumerate().for_each(|(at, cells)| out[at * PANEL + row] = *cells);
                    for (lane, &cell) in rest.iter().enumerate() {
                        out[whole.len() * PANEL + row][lane] = cell;
                    }
                }
            } else {
                for (j, cells) in buffer.chunks_exact(height).enumerate() {
                    let places = out[j / LANES * PANEL..].iter_mut().zip(cells);
                    places.for_each(|(place, &cell)| place[j % LANES] = cell);
                }
            }
        }
    }
}

/// In parallel, unless there is one item: a narrow block takes less time than starting a parallel loop.
fn for_each<T: Send>(items: &mut [T], work: impl Fn(usize, &mut T) + Sync) {
    match items {
        [only] => work(0, only),
        _ => items.par_iter_mut().with_max_len(1).enumerate().for_each(|(at, own)| work(at, own)),
    }
}

/// Adds the products of the `left` panel with each of the `COUNT` panels in `right`.
#[inline(always)]
fn add_tile<S: Simd, const LANES: usize, const COUNT: usize>(
    simd: S,
    left: &[f64],
    right: &[S::f64s],
    sums: &mut [[S::f64s; LANES]],
) {
    let (left, right) = (left.as_chunks::<LANES>().0, &right[..COUNT * PANEL]);
    let mut tile = [[simd.splat_f64s(0.0); LANES]; COUNT];
    for (row, cells) in (0..BLOCK).zip(left) {
        for lane in 0..LANES {
            let cell = simd.splat_f64s(cells[lane]);
            for at in 0..COUNT {
                tile[at][lane] = simd.mul_add_e_f64s(cell, right[at * PANEL + row], tile[at][lane]);
            }
        }
    }
    let sums = &mut sums[..COUNT];
    for at in 0..COUNT {
        for lane in 0..LANES {
            sums[at][lane] = simd.add_f64s(sums[at][lane], tile[at][lane]);
        }
    }
}

#[cfg(test)]
mod tests {
    use ml_core::Features;
    use pulp::Arch;

    use super::*;

    #[test]
    fn every_instruction_set_gives_the_plain_products() {
        let mut archs = vec![Arch::new()];
        #[cfg(target_arch = "x86_64")]
        archs.extend(pulp::x86::V3::try_new().map(Arch::V3));
        // Small whole numbers make every order of rounding exact.
        for (height, width) in [(2 * BLOCK + 1, 37), (STACK * BLOCK + 5, WIDEST_WHOLE + 13)] {
            let x = DMatrix::from_fn(height, width, |i, j| ((i * j + i * i) % 13) as f64 - 6.0);
            let (plain, by_rows) = ((x.transpose() * &x).lower_triangle(), x.transpose());
            for x in [(&x).into(), Features::row_major(by_rows.as_slice(), width).unwrap()] {
                let design = &Design::shifted(x, vec![0.0; width]);
                for arch in &archs {
                    let gram = arch.dispatch(TiledGram { design, rows: 0..height, weights: None });
                    assert!(gram.is_none_or(|gram| gram.lower_triangle() == plain), "{arch:?}");
                }
            }
        }
    }
}
