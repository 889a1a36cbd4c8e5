//! The repulsion between all points, by the method of Barnes and Hut (1986) on a balanced tree.
//!
//! The points of a leaf walk the tree together, side by side in vector lanes. A cell counts as one body
//! only if it is far enough from all of them.

use ml_linalg::vectorised;
use rayon::prelude::*;

const LEAF: usize = 16;

#[derive(Clone)]
struct Cell<const D: usize> {
    center: [f64; D],
    corners: [[f64; D]; 2],
    /// The squared distance from which it counts as one body.
    far: f64,
    start: usize,
    len: usize,
}

/// The tree, whose order of points is kept from step to step because it changes little.
pub(super) struct Field<const D: usize> {
    bodies: Vec<([f64; D], u32)>,
    /// In preorder.
    cells: Vec<Cell<D>>,
    angle: f64,
}

/// The cells of a subtree over `len` points. All leaves but the last are full.
fn n_cells(len: usize) -> usize {
    2 * len.div_ceil(LEAF) - 1
}

impl<const D: usize> Field<D> {
    pub(super) fn new(len: usize, angle: f64) -> Self {
        let cell = Cell { center: [0.0; D], corners: [[0.0; D]; 2], far: 0.0, start: 0, len: 0 };
        let bodies = (0..len as u32).map(|row| ([0.0; D], row)).collect();
        Self { bodies, cells: vec![cell; n_cells(len)], angle }
    }

    /// Σⱼ qᵢⱼ² (yᵢ − yⱼ) for each point, and the sum of qᵢⱼ = 1 / (1 + ‖yᵢ − yⱼ‖²) over all i ≠ j.
    pub(super) fn repulsion(&mut self, points: &[[f64; D]]) -> (Vec<[f64; D]>, f64) {
        self.bodies.iter_mut().for_each(|body| body.0 = points[body.1 as usize]);
        build(&mut self.cells, &mut self.bodies, 0, self.angle);
        let leaves: Vec<_> = self.cells.iter().filter(|cell| cell.len <= LEAF).collect();
        let feel = |leaf: &&Cell<D>| {
            vectorised(
                #[inline(always)]
                || self.felt_by(leaf),
            )
        };
        let felt: Vec<_> = leaves.par_iter().with_min_len(16).map(feel).collect();
        let (mut pushes, mut total) = (vec![[0.0; D]; points.len()], 0.0);
        for (bodies, group) in self.bodies.chunks(LEAF).zip(&felt) {
            for (lane, body) in bodies.iter().enumerate() {
                pushes[body.1 as usize] = std::array::from_fn(|j| group.pushes[j][lane]);
                // Each point has met itself too.
                total += group.totals[lane] - 1.0;
            }
        }
        (pushes, total.max(f64::MIN_POSITIVE))
    }

    #[inline(always)]
    fn felt_by(&self, leaf: &Cell<D>) -> Group<D> {
        let bodies = |cell: &Cell<D>| &self.bodies[cell.start..cell.start + cell.len];
        let mut points = [[0.0; LEAF]; D];
        for (lane, body) in bodies(leaf).iter().enumerate() {
            (0..D).for_each(|j| points[j][lane] = body.0[j]);
        }
        let mut group = Group { points, pushes: [[0.0; LEAF]; D], totals: [0.0; LEAF] };
        let ([low, high], mut at) = (leaf.corners, 0);
        while let Some(cell) = self.cells.get(at) {
            let gap = |j: usize| (low[j] - cell.center[j]).max(cell.center[j] - high[j]).max(0.0);
            if (0..D).map(|j| gap(j) * gap(j)).sum::<f64>() >= cell.far {
                group.meet(cell.center, cell.len as f64);
                at += n_cells(cell.len);
                continue;
            }
            if cell.len <= LEAF {
                for body in bodies(cell) {
                    group.meet(body.0, 1.0);
                }
            }
            at += 1;
        }
        group
    }
}

/// The points of a leaf and their sums, coordinate by coordinate.
struct Group<const D: usize> {
    points: [[f64; LEAF]; D],
    pushes: [[f64; LEAF]; D],
    totals: [f64; LEAF],
}

impl<const D: usize> Group<D> {
    #[inline(always)]
    fn meet(&mut self, place: [f64; D], mass: f64) {
        for lane in 0..LEAF {
            let gap: [f64; D] = std::array::from_fn(|j| self.points[j][lane] - place[j]);
            let q = gap.iter().fold(1.0, |sum, gap| sum + gap * gap).recip();
            self.totals[lane] += mass * q;
            for (pushes, gap) in self.pushes.iter_mut().zip(gap) {
                pushes[lane] += mass * q * q * gap;
            }
        }
    }
}

/// Fills `cells` with the subtree over `bodies`, which start at `start` in the whole.
fn build<const D: usize>(
    cells: &mut [Cell<D>],
    bodies: &mut [([f64; D], u32)],
    start: usize,
    angle: f64,
) {
    const LEAST_PARALLEL: usize = 1024;
    let (mut low, mut high, mut sum, len) = (bodies[0].0, bodies[0].0, [0.0; D], bodies.len());
    for (point, _) in &*bodies {
        for j in 0..D {
            low[j] = if point[j] < low[j] { point[j] } else { low[j] };
            high[j] = if point[j] > high[j] { point[j] } else { high[j] };
            sum[j] += point[j];
        }
    }
    let axis = ml_core::scores::argmax((0..D).map(|j| high[j] - low[j]));
    let (center, far) =
        (sum.map(|sum| sum / len as f64), ((high[axis] - low[axis]) / angle).powi(2));
    cells[0] = Cell { center, corners: [low, high], far, start, len };
    if len <= LEAF {
        return;
    }
    let half = len.div_ceil(LEAF) / 2 * LEAF;
    bodies.select_nth_unstable_by(half, |a, b| a.0[axis].total_cmp(&b.0[axis]));
    let (cells, bodies) = (cells[1..].split_at_mut(n_cells(half)), bodies.split_at_mut(half));
    let mut left = || build(cells.0, bodies.0, start, angle);
    let mut right = || build(cells.1, bodies.1, start + half, angle);
    if len >= LEAST_PARALLEL {
        rayon::join(left, right);
    } else {
        left();
        right();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tree_gives_the_plain_sums_with_an_error_of_second_order_in_the_angle() {
        let points: Vec<[f64; 2]> =
            (0..701).map(|i| [20.0 * f64::from(i).sin(), 9.0 * f64::from(i * i).cos()]).collect();
        let (mut plain, mut plain_total) = (vec![[0.0; 2]; points.len()], -(points.len() as f64));
        for (a, push) in points.iter().zip(&mut plain) {
            for b in &points {
                let q = 1.0 / (1.0 + (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2));
                plain_total += q;
                (0..2).for_each(|j| push[j] += q * q * (a[j] - b[j]));
            }
        }
        for angle in [0.0, 0.1, 0.25, 0.5] {
            // The centre of mass cancels the first order in a cell's half side over its distance.
            let tolerance = angle * angle / 4.0 + 1e-11;
            let (pushes, total) = Field::new(points.len(), angle).repulsion(&points);
            ml_testkit::assert_close(pushes.as_flattened(), plain.as_flattened(), tolerance);
            ml_testkit::assert_close(&[total], &[plain_total], tolerance);
        }
    }
}
