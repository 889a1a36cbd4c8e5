//! Dot products and distances between two sets of rows, a register tile at a time.

mod nearest;

use ml_core::cache::prefetch;
use pulp::bytemuck::cast_slice;
use pulp::{Arch, Simd, WithSimd};

use crate::Real;
pub use nearest::TwoNearest;

/// Points laid out for repeated comparison with blocks of queries.
///
/// Every dot product is summed from the first column to the last, so its bits depend on its two rows
/// alone and never on the batch. All methods run on the calling thread and take row-major queries;
/// about 256 at a time stay in cache. Distances come from |q|² + |p|² − 2 q·p, so subtract a common
/// centre from points and queries first.
///
/// ```
/// use ml_linalg::PackedRows;
///
/// let points = PackedRows::new(&[0.0, 0.0, 3.0, 4.0], 2);
/// let mut distances = [0.0; 2];
/// points.squared_distances(&[3.0, 0.0], &mut distances);
/// assert_eq!(distances, [9.0, 16.0]);
/// ```
#[derive(Debug, Clone)]
pub struct PackedRows<F> {
    /// Panels of two vectors' worth of points, each stored column after column.
    panels: Vec<F>,
    /// −½ |p|² for each point, padded like the panels.
    offsets: Vec<F>,
    len: usize,
    width: usize,
    arch: Arch,
}

impl<F: Real> PackedRows<F> {
    /// Packs points that are stored row after row, `width` to a row. `width` is at least 1.
    pub fn new(cells: &[F], width: usize) -> Self {
        Self::for_arch(cells, width, Arch::new())
    }

    fn for_arch(cells: &[F], width: usize, arch: Arch) -> Self {
        let height = arch.dispatch(PanelHeight(F::ZERO));
        let norms = cells.chunks_exact(width).map(|point| F::from_f64(-0.5 * squared_norm(point)));
        let mut offsets: Vec<F> = norms.collect();
        let len = offsets.len();
        offsets.resize(len.next_multiple_of(height), F::ZERO);
        Self { panels: interleave(cells, width, height), offsets, len, width, arch }
    }

    /// −½ |p|² for each point.
    pub fn offsets(&self) -> &[F] {
        &self.offsets[..self.len]
    }

    /// Fills the row-major `out`, queries × points, with dot products.
    pub fn dot_products(&self, queries: &[F], out: &mut [F]) {
        assert_eq!(out.len(), queries.len() / self.width * self.len, "one cell for each pair");
        self.sweep(queries, None, Store { out, len: self.len });
    }

    /// Fills the row-major `out`, queries × points, with squared Euclidean distances. Their error is
    /// relative to |q|² + |p|².
    pub fn squared_distances(&self, queries: &[F], out: &mut [F]) {
        assert_eq!(out.len(), queries.len() / self.width * self.len, "one cell for each pair");
        self.sweep(queries, Some(F::from_f64(1.0)), Store { out, len: self.len });
        let rows = out.chunks_exact_mut(self.len.max(1));
        for (query, out) in queries.chunks_exact(self.width).zip(rows) {
            let norm = F::from_f64(squared_norm(query));
            for cell in out {
                let distance = norm - (*cell + *cell);
                *cell = if distance < F::ZERO { F::ZERO } else { distance };
            }
        }
    }

    /// Calls `visit(query, point, bounds)` for every pair whose squared distance may be at most the query's
    /// entry in `limits`, which `visit` replaces by what it returns. The distance lies within the `bounds`.
    /// Each query meets its points in order.
    ///
    /// No pair within its limit is missed, even if the cells were rounded to `F` from more exact ones,
    /// provided that squared norms are far from overflow. Nothing is stored for the other pairs.
    pub fn screen(
        &self,
        queries: &[F],
        limits: &[f64],
        visit: impl FnMut(usize, usize, [f64; 2]) -> f64,
    ) {
        assert_eq!(queries.len(), limits.len() * self.width, "one limit for each query");
        // Bounds the rounding of the cells, the norms and each term of the dot product.
        let shrink = (1.0 - 2.0 * (self.width + 8) as f64 * F::EPSILON).max(0.0);
        let underflow = 8.0 * self.width as f64 * f64::from(f32::MIN_POSITIVE);
        let norm = |query| shrink * squared_norm(query) - underflow;
        let norms: Vec<f64> = queries.chunks_exact(self.width).map(norm).collect();
        let mut bars: Vec<F> = norms.iter().zip(limits).map(|(&n, &limit)| bar(n, limit)).collect();
        bars.resize(bars.len().next_multiple_of(MOST_QUERIES), F::from_f64(f64::INFINITY));
        self.sweep(
            queries,
            Some(F::from_f64(shrink)),
            Screen {
                norms,
                bars,
                offsets: self.offsets(),
                slack: (2.0 * (1.0 - shrink) / shrink, 4.0 * underflow / shrink),

                visit,
            },
        );
    }

    /// Gives `sink` each q·p, less ½ |p|² times `offset_share`.
    fn sweep(&self, queries: &[F], offset_share: Option<F>, sink: impl Sink<F>) {
        self.arch.dispatch(Sweep { points: self, queries, offset_share, sink });
    }
}

/// The height of a tile where there are 32 vector registers.
const MOST_QUERIES: usize = 8;

fn squared_norm<F: Real>(row: &[F]) -> f64 {
    // Several sums, so that the additions need not wait for each other.
    let (groups, rest) = row.as_chunks::<4>();
    let square = |cell: &F| cell.to_f64() * cell.to_f64();
    let add = |sums: [f64; 4], cells: &[F; 4]| std::array::from_fn(|k| sums[k] + square(&cells[k]));
    groups.iter().fold([0.0; 4], add).into_iter().chain(rest.iter().map(square)).sum()
}

/// What q·p − ½ |p|² must reach for the squared distance to be within `limit`.
#[inline(always)]
fn bar<F: Real>(query_norm: f64, limit: f64) -> F {
    F::from_f64(0.5 * (query_norm - limit))
}

/// Stores each group of `height` rows column after column, and pads the last with zeros.
fn interleave<F: Real>(cells: &[F], width: usize, height: usize) -> Vec<F> {
    let mut packed = vec![F::ZERO; cells.len().next_multiple_of(width * height)];
    for (group, out) in cells.chunks(width * height).zip(packed.chunks_exact_mut(width * height)) {
        // Four rows at a time make the writes long enough to be quick.
        let mut fours = group.chunks_exact(4 * width);
        for (i, rows) in (0..).step_by(4).zip(&mut fours) {
            let [a, b, c, d] = [0, 1, 2, 3].map(|k| &rows[k * width..][..width]);
            for (j, out) in (0..width).zip(out.chunks_exact_mut(height)) {
                out[i..i + 4].copy_from_slice(&[a[j], b[j], c[j], d[j]]);
            }
        }
        let done = group.len() / (4 * width) * 4;
        for (i, row) in (done..).zip(fours.remainder().chunks_exact(width)) {
            row.iter().zip(out.chunks_exact_mut(height)).for_each(|(&cell, out)| out[i] = cell);
        }
    }
    packed
}

struct PanelHeight<F>(F);

impl<F: Real> WithSimd for PanelHeight<F> {
    type Output = usize;
    fn with_simd<S: Simd>(self, _: S) -> usize {
        2 * size_of::<F::Vector<S>>() / size_of::<F>()
    }
}

/// What becomes of a tile, whose rows are the queries from `query` and whose lanes are the points
/// from `point`. Both may run into padding.
trait Sink<F: Real> {
    fn take<S: Simd, const R: usize>(
        &mut self,
        simd: S,
        query: usize,
        point: usize,
        tile: [[F::Vector<S>; 2]; R],
    );
}

struct Sweep<'a, F, K> {
    points: &'a PackedRows<F>,
    queries: &'a [F],
    offset_share: Option<F>,
    sink: K,
}

impl<F: Real, K: Sink<F>> WithSimd for Sweep<'_, F, K> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if self.queries.len() == self.points.width {
            self.run::<S, 1>(simd);
        } else if S::REGISTER_COUNT >= 32 {
            self.run::<S, MOST_QUERIES>(simd);
        } else {
            self.run::<S, 4>(simd);
        }
    }
}

impl<F: Real, K: Sink<F>> Sweep<'_, F, K> {
    #[inline(always)]
    fn run<S: Simd, const R: usize>(mut self, simd: S) {
        let (width, height) = (self.points.width, PanelHeight(F::ZERO).with_simd(simd));
        let queries = interleave(self.queries, width, R);
        let panels = cast_slice::<F, F::Vector<S>>(&self.points.panels).as_chunks::<2>().0;
        let offsets = cast_slice::<F, F::Vector<S>>(&self.points.offsets).as_chunks::<2>().0;
        let zero = F::splat(simd, F::ZERO);
        let share = width.div_ceil((queries.len() / (R * width)).max(1));
        for (p, (panel, offsets)) in panels.chunks_exact(width).zip(offsets).enumerate() {
            let mut start = [zero; 2];
            if let Some(share) = self.offset_share {
                for half in 0..2 {
                    start[half] =
                        F::multiply_add(simd, [offsets[half], F::splat(simd, share), zero]);
                }
            }
            // Each group of queries fetches its share of the next panel.
            let mut upcoming = (p + 1) * width..(p + 2) * width;
            for (q, group) in queries.as_chunks::<R>().0.chunks_exact(width).enumerate() {
                for column in upcoming.by_ref().take(share) {
                    (0..2).for_each(|half| prefetch(panels.as_flattened(), 2 * column + half));
                }
                let mut tile = [start; R];
                for (&[left, right], cells) in panel.iter().zip(group) {
                    for i in 0..R {
                        let cell = F::splat(simd, cells[i]);
                        tile[i][0] = F::multiply_add(simd, [cell, left, tile[i][0]]);
                        tile[i][1] = F::multiply_add(simd, [cell, right, tile[i][1]]);
                    }
                }
                self.sink.take(simd, q * R, p * height, tile);
            }
        }
    }
}

struct Store<'a, F> {
    out: &'a mut [F],
    len: usize,
}

impl<F: Real> Sink<F> for Store<'_, F> {
    #[inline(always)]
    fn take<S: Simd, const R: usize>(
        &mut self,
        _: S,
        query: usize,
        point: usize,
        tile: [[F::Vector<S>; 2]; R],
    ) {
        for (row, out) in tile.iter().zip(self.out[query * self.len..].chunks_exact_mut(self.len)) {
            let lanes: &[F] = cast_slice(row);
            match out.get_mut(point..point + lanes.len()) {
                Some(out) => out.copy_from_slice(lanes),
                None => out[point..].copy_from_slice(&lanes[..self.len - point]),
            }
        }
    }
}

struct Screen<'a, F, V> {
    norms: Vec<f64>,
    bars: Vec<F>,
    offsets: &'a [F],
    /// The width of the bounds: a share of |q|² + |p|², and a constant.
    slack: (f64, f64),
    visit: V,
}

impl<F: Real, V: FnMut(usize, usize, [f64; 2]) -> f64> Sink<F> for Screen<'_, F, V> {
    #[inline(always)]
    fn take<S: Simd, const R: usize>(
        &mut self,
        simd: S,
        query: usize,
        point: usize,
        tile: [[F::Vector<S>; 2]; R],
    ) {
        let mut excess = [F::splat(simd, F::ZERO); R];
        let mut most = F::splat(simd, F::from_f64(-1.0));
        let bars = &self.bars[query..query + R];
        for i in 0..R {
            let best = F::larger(simd, tile[i][0], tile[i][1]);
            excess[i] = F::subtract(simd, best, F::splat(simd, bars[i]));
            most = F::larger(simd, most, excess[i]);
        }
        if F::largest(simd, most) < F::ZERO {
            return;
        }
        // A copy, so that the loop above keeps its tile in registers.
        let spilled = std::hint::black_box(tile);
        // Bits stand in for branches, which would be guessed wrong.
        let mut rows = 0_u32;
        for (i, &excess) in excess.iter().enumerate() {
            rows |= u32::from(F::largest(simd, excess) >= F::ZERO) << i;
        }
        while rows != 0 {
            let (i, mut lanes) = (rows.trailing_zeros() as usize, 0);
            let (scores, bar) = (cast_slice::<_, F>(&spilled[i]), self.bars[query + i]);
            for (lane, &score) in scores.iter().enumerate() {
                lanes |= u32::from(score >= bar) << lane;
            }
            self.visit_passing(query + i, point, scores, lanes);
            rows &= rows - 1;
        }
    }
}

impl<F: Real, V: FnMut(usize, usize, [f64; 2]) -> f64> Screen<'_, F, V> {
    /// Visits the points from `first` that have a bit in `lanes`.
    #[inline(never)]
    fn visit_passing(&mut self, query: usize, first: usize, scores: &[F], mut lanes: u32) {
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            let score = scores[lane];
            if let Some(offset) = self.offsets.get(first + lane)
                && score >= self.bars[query]
            {
                let norm = self.norms[query];
                let low = norm - 2.0 * score.to_f64();
                let high = low + self.slack.0 * (norm - 2.0 * offset.to_f64()) + self.slack.1;
                self.bars[query] = bar(norm, (self.visit)(query, first + lane, [low, high]));
            }
            lanes &= lanes - 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_gives_the_plain_products() {
        let mut archs = vec![Arch::Scalar, Arch::new()];
        #[cfg(target_arch = "x86_64")]
        archs.extend(pulp::x86::V3::try_new().map(Arch::V3));
        // Small whole numbers make every order of rounding exact.
        let cells: Vec<f32> = (0..37 * 5).map(|i| (i * i % 13) as f32 - 6.0).collect();
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let plain: Vec<f32> =
            cells.chunks(5).flat_map(|a| cells.chunks(5).map(move |b| dot(a, b))).collect();
        for arch in archs {
            let mut out = vec![0.0; plain.len()];
            PackedRows::for_arch(&cells, 5, arch).dot_products(&cells, &mut out);
            assert_eq!(out, plain, "{arch:?}");
        }
    }
}
