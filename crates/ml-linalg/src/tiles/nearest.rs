//! The two nearest centres of each point, reduced while their tile is still in registers.

use pulp::Simd;
use pulp::bytemuck::{cast_slice, cast_slice_mut};

use super::{MOST_QUERIES, PackedRows, Sink};

/// For each point p, the two highest scores c·p − ½ |c|² among centres c, and the centre of the highest.
/// The lists may run on into padding. Keep one value for many calls, to reuse its memory.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct TwoNearest {
    /// The first centre with the highest score.
    pub centers: Vec<u32>,
    /// The highest score.
    pub first: Vec<f32>,
    /// The next, or −∞ if there is one centre.
    pub second: Vec<f32>,
}

impl PackedRows<f32> {
    /// Scores the row-major `centers`, each of which has its −½ |c|² in `offsets`, for every point. The
    /// result for a point is arbitrary if one of its scores is NaN.
    ///
    /// ```
    /// use ml_linalg::{PackedRows, TwoNearest};
    ///
    /// let mut found = TwoNearest::default();
    /// PackedRows::new(&[0.0, 3.0], 1).two_nearest(&[1.0, 2.0], &[-0.5, -2.0], &mut found);
    /// assert_eq!((found.centers[1], found.first[1], found.second[1]), (1, 4.0, 2.5));
    /// ```
    pub fn two_nearest(&self, centers: &[f32], offsets: &[f32], found: &mut TwoNearest) {
        assert_eq!(centers.len(), offsets.len() * self.width, "one offset for each centre");
        let mut offsets = offsets.to_vec();
        offsets.resize(offsets.len().next_multiple_of(MOST_QUERIES), f32::NEG_INFINITY);
        for scores in [&mut found.first, &mut found.second] {
            scores.clear();
            scores.resize(self.offsets.len(), f32::NEG_INFINITY);
        }
        found.centers.clear();
        found.centers.resize(self.offsets.len(), 0);
        self.sweep(centers, None, Rank { offsets, found });
    }
}

struct Rank<'a> {
    offsets: Vec<f32>,
    found: &'a mut TwoNearest,
}

impl Sink<f32> for Rank<'_> {
    #[inline(always)]
    fn take<S: Simd, const R: usize>(
        &mut self,
        simd: S,
        center: usize,
        point: usize,
        tile: [[S::f32s; 2]; R],
    ) {
        let points = point..point + cast_slice::<_, f32>(&tile[0]).len();
        let offsets = &self.offsets[center..center + R];
        let firsts: &mut [S::f32s] = cast_slice_mut(&mut self.found.first[points.clone()]);
        let seconds: &mut [S::f32s] = cast_slice_mut(&mut self.found.second[points.clone()]);
        let centers: &mut [S::u32s] = cast_slice_mut(&mut self.found.centers[points]);
        for half in 0..2 {
            let (mut first, mut second, mut best) = (firsts[half], seconds[half], centers[half]);
            for i in 0..R {
                let score = simd.add_f32s(tile[i][half], simd.splat_f32s(offsets[i]));
                let wins = simd.greater_than_f32s(score, first);
                best = simd.select_u32s(wins, simd.splat_u32s((center + i) as u32), best);
                second = simd.max_f32s(second, simd.min_f32s(score, first));
                first = simd.max_f32s(score, first);
            }
            (firsts[half], seconds[half], centers[half]) = (first, second, best);
        }
    }
}

#[cfg(test)]
mod tests {
    use pulp::Arch;

    use super::*;

    #[test]
    fn every_instruction_set_gives_the_plain_ranking() {
        let mut archs = vec![Arch::Scalar, Arch::new()];
        #[cfg(target_arch = "x86_64")]
        archs.extend(pulp::x86::V3::try_new().map(Arch::V3));
        let cells: Vec<f32> = (0..37 * 3).map(|i| (i * i % 17) as f32 - 8.0).collect();
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let centers = &cells[..11 * 3];
        let offsets: Vec<f32> = centers.chunks(3).map(|c| -0.5 * dot(c, c)).collect();
        for arch in archs {
            let mut found = TwoNearest::default();
            PackedRows::for_arch(&cells, 3, arch).two_nearest(centers, &offsets, &mut found);
            for (i, point) in cells.chunks(3).enumerate() {
                let scores = centers.chunks(3).zip(&offsets).map(|(c, o)| dot(c, point) + o);
                let mut ranked: Vec<(f32, u32)> = scores.zip(0..).collect();
                ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
                assert_eq!((found.first[i], found.centers[i]), ranked[0], "{arch:?}");
                assert_eq!(found.second[i], ranked[1].0, "{arch:?}");
            }
        }
    }
}
