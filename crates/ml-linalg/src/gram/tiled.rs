//! The lower triangle of a Gram matrix of moderate width, a register tile at a time.
//!
//! A general product packs its two operands apart and waits for each block of rows to arrive. Here one
//! packing serves both sides, and the next block is fetched during the arithmetic.

use std::ops::Range;

use ml_core::cache::prefetch;
use ml_core::nalgebra::DMatrix;
use pulp::bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use crate::Design;

/// The rows that are packed at a time.
const BLOCK: usize = 96;
/// The distance between panels: odd, so that they fall into different sets of the cache.
const PANEL: usize = BLOCK + 1;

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

impl TiledGram<'_> {
    /// A panel is `LANES` columns, with one vector for each row of the block.
    #[inline(always)]
    fn run<S: Simd, const LANES: usize>(self, simd: S) -> DMatrix<f64> {
        let (width, zero) = (self.design.ncols(), simd.splat_f64s(0.0));
        let n_panels = width.div_ceil(LANES);
        let n_pairs = n_panels * (n_panels + 1) / 2;
        let (mut packed, mut buffer) = (vec![zero; n_panels * PANEL], Vec::new());
        // For each pair of panels, a vector for each column of the first.
        let mut sums = vec![[zero; LANES]; n_pairs];
        for start in self.rows.clone().step_by(BLOCK) {
            let end = self.rows.end.min(start + BLOCK);
            self.pack::<LANES>(start..end, cast_slice_mut(&mut packed), &mut buffer);
            let upcoming = self.design.bytes_of_rows(end..self.rows.end.min(end + BLOCK));
            let (share, mut lines) =
                (upcoming.len().div_ceil(64 * n_pairs), (0..upcoming.len()).step_by(64));
            let mut pair = 0;
            for first in 0..n_panels {
                let left = cast_slice(&packed[first * PANEL..][..end - start]);
                for right in packed[first * PANEL..].chunks(3 * PANEL) {
                    let (count, sums) = (right.len() / PANEL, &mut sums[pair..]);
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
        let mut gram = DMatrix::zeros(width, width);
        let pairs = (0..n_panels).flat_map(|first| (first..n_panels).map(move |i| (first, i)));
        for ((first, second), tile) in pairs.zip(&sums) {
            let columns = cast_slice::<_, f64>(tile).chunks_exact(LANES);
            for (j, cells) in (first * LANES..width).zip(columns) {
                (second * LANES..width).zip(cells).for_each(|(i, &cell)| gram[(i, j)] = cell);
            }
        }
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
        let x = DMatrix::from_fn(2 * BLOCK + 1, 37, |i, j| ((i * j + i * i) % 13) as f64 - 6.0);
        let (plain, by_rows) = (x.tr_mul(&x).lower_triangle(), x.transpose());
        for x in [(&x).into(), Features::row_major(by_rows.as_slice(), 37).unwrap()] {
            let design = &Design::shifted(x, vec![0.0; 37]);
            for arch in &archs {
                let gram = arch.dispatch(TiledGram { design, rows: 0..x.nrows(), weights: None });
                assert!(gram.is_none_or(|gram| gram.lower_triangle() == plain), "{arch:?}");
            }
        }
    }
}
