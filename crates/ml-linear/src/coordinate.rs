//! Coordinate descent on a quadratic with an elastic-net penalty, within a working set.
//!
//! Sweeps are sped up by Anderson extrapolation (Bertrand and Massias, 2021). Where columns are so alike
//! that this is still slow, Newton steps on the nonzero coefficients finish the job.

use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Result};
use ml_linalg::{Cholesky, dot};

/// Sweeps of the nonzero coordinates between two extrapolations.
const MEMORY: usize = 5;
/// With the first sweep, the extrapolation and the check.
pub(crate) const SWEEPS_IN_A_ROUND: usize = MEMORY + 3;

/// A convex quadratic that keeps track of a current point.
pub(crate) trait Quadratic: Sized {
    /// The first derivative by one coordinate.
    fn slope(&self, j: usize) -> f64;
    /// The second derivative by one coordinate, or a little more.
    fn curvature(&self, j: usize) -> f64;
    /// Says which slope is asked for next, in case its data can be fetched meanwhile.
    fn expect(&self, _j: usize) {}
    /// Moves the point along one coordinate.
    fn shift(&mut self, j: usize, change: f64);
    /// The quadratic with the same curvature that has its minimum at the current point.
    fn levelled(&self) -> Self;
    /// The second derivatives among these coordinates.
    fn hessian(&self, set: &[usize]) -> DMatrix<f64> {
        probed_hessian(self, set)
    }
    /// Moves along several coordinates at once, unless the quadratic would rise by more than
    /// `allowance`. Says whether it moved.
    fn shift_within(&mut self, changes: &[(usize, f64)], allowance: f64) -> bool {
        let along = |at: &Self| changes.iter().map(|&(j, by)| at.slope(j) * by).sum::<f64>();
        let before = along(self);
        changes.iter().for_each(|&(j, change)| self.shift(j, change));
        // The mean slope gives a quadratic's change exactly, where its two values would cancel.
        let is_within = before.midpoint(along(self)) <= allowance;
        if !is_within {
            changes.iter().for_each(|&(j, change)| self.shift(j, -change));
        }
        is_within
    }
}

/// [`Quadratic::hessian`], from the slopes after a step along each coordinate.
pub(crate) fn probed_hessian(quadratic: &impl Quadratic, set: &[usize]) -> DMatrix<f64> {
    let mut hessian = DMatrix::zeros(set.len(), set.len());
    for (a, &j) in set.iter().enumerate() {
        let mut probe = quadratic.levelled();
        probe.shift(j, 1.0);
        (a..set.len()).for_each(|b| hessian[(b, a)] = probe.slope(set[b]));
    }
    hessian.fill_upper_triangle_with_lower_triangle();
    hessian
}

/// `l1` |β| + ½ `l2` β² for each coordinate but the first `free`.
#[derive(Clone, Copy)]
pub(crate) struct Penalty {
    pub(crate) l1: f64,
    pub(crate) l2: f64,
    pub(crate) free: usize,
    /// Whether no coordinate may be negative.
    pub(crate) positive: bool,
}

impl Penalty {
    pub(crate) fn new(strength: f64, l1_ratio: f64) -> Self {
        Self { l1: strength * l1_ratio, l2: strength * (1.0 - l1_ratio), free: 0, positive: false }
    }

    /// The part of a pull on a coordinate at 0 that it may follow.
    pub(crate) fn followed(&self, pull: f64) -> f64 {
        if self.positive { pull.max(0.0) } else { pull.abs() }
    }

    fn on(&self, j: usize) -> (f64, f64) {
        if j < self.free { (0.0, 0.0) } else { (self.l1, self.l2) }
    }

    /// The rise in the penalty, with the digits of a small one.
    pub(crate) fn change(&self, j: usize, from: f64, to: f64) -> f64 {
        let (l1, l2) = self.on(j);
        l1 * (to.abs() - from.abs()) + 0.5 * l2 * (to - from) * (to + from)
    }

    /// The best value of one coordinate.
    pub(crate) fn minimiser(&self, j: usize, value: f64, slope: f64, curvature: f64) -> f64 {
        let ((l1, l2), pull) = (self.on(j), curvature * value - slope);
        let excess = self.followed(pull) - l1;
        if excess > 0.0 && curvature > 0.0 { excess.copysign(pull) / (curvature + l2) } else { 0.0 }
    }

    /// The nonzero coordinates and about as many of those that are nearest to leaving 0, in order, and
    /// whether that includes all that would leave it now. `squares` holds each one's scale of curvature.
    pub(crate) fn working_set(
        &self,
        values: &[f64],
        slopes: &[f64],
        squares: impl Fn(usize) -> f64,
    ) -> (Vec<usize>, bool) {
        const LEAST_ADDED: usize = 32;
        let usable = (0..values.len()).filter(|&j| squares(j) > 0.0);
        let (mut set, zeros): (Vec<_>, Vec<_>) =
            usable.partition(|&j| j < self.free || values[j] != 0.0);
        let distance = |j: usize| ((self.l1 - self.followed(-slopes[j])) / squares(j).sqrt(), j);
        let mut others: Vec<_> = zeros.into_iter().map(distance).collect();
        let (added, mut complete) = (set.len().max(LEAST_ADDED), true);
        if others.len() > added {
            complete = others.select_nth_unstable_by(added, |a, b| a.0.total_cmp(&b.0)).1.0 >= 0.0;
            others.truncate(added);
        }
        set.extend(others.iter().map(|other| other.1));
        set.sort_unstable();
        (set, complete)
    }
}

/// A quadratic and the values of all coordinates at its current point.
pub(crate) struct Descent<'a, Q> {
    pub(crate) quadratic: &'a mut Q,
    pub(crate) values: &'a mut [f64],
    pub(crate) penalty: Penalty,
}

impl<Q: Quadratic> Descent<'_, Q> {
    const MOST_NEWTON_COORDINATES: usize = 2000;

    /// Runs up to `most_rounds` rounds over `set`, until `done` accepts the slopes of its coordinates.
    /// Returns the rounds that it ran.
    pub(crate) fn run(
        &mut self,
        set: &[usize],
        most_rounds: usize,
        context: &Context<'_>,
        done: impl Fn(&Self, &[f64]) -> bool,
    ) -> Result<usize> {
        let mut since_newton = 0;
        for round in 1..=most_rounds {
            context.check()?;
            self.sweep(set);
            let support: Vec<usize> =
                set.iter().copied().filter(|&j| self.values[j] != 0.0).collect();
            since_newton += 1;
            // Newton's method gets a turn once the sweeps have cost as much as its Hessian.
            if 30 * (since_newton - 1) > support.len()
                && support.len() <= Self::MOST_NEWTON_COORDINATES
            {
                since_newton = 0;
                self.newton(&support);
            } else {
                self.extrapolate(&support);
            }
            if done(self, &self.slopes(set)) {
                return Ok(round);
            }
        }
        Ok(most_rounds)
    }

    fn slopes(&self, set: &[usize]) -> Vec<f64> {
        set.iter().map(|&j| self.quadratic.slope(j)).collect()
    }

    fn gather(&self, set: &[usize]) -> Vec<f64> {
        set.iter().map(|&j| self.values[j]).collect()
    }

    fn set(&mut self, j: usize, value: f64) {
        if value != self.values[j] {
            self.quadratic.shift(j, value - self.values[j]);
            self.values[j] = value;
        }
    }

    fn sweep(&mut self, set: &[usize]) {
        for (at, &j) in set.iter().enumerate() {
            let (slope, curvature) = (self.quadratic.slope(j), self.quadratic.curvature(j));
            self.quadratic.expect(set[(at + 1).min(set.len() - 1)]);
            self.set(j, self.penalty.minimiser(j, self.values[j], slope, curvature));
        }
    }

    /// Moves to `proposal` if the objective is lower there.
    pub(crate) fn attempt(&mut self, set: &[usize], proposal: &[f64]) {
        if proposal.iter().any(|value| !value.is_finite()) {
            return;
        }
        let least = if self.penalty.positive { 0.0 } else { f64::NEG_INFINITY };
        let proposal = &Vec::from_iter(proposal.iter().map(|value| value.max(least)));
        let moves = || set.iter().zip(proposal).filter(|(j, to)| self.values[**j] != **to);
        let changes: Vec<_> = moves().map(|(&j, to)| (j, to - self.values[j])).collect();
        let charge: f64 = moves().map(|(&j, &to)| self.penalty.change(j, self.values[j], to)).sum();
        if self.quadratic.shift_within(&changes, -charge) {
            set.iter().zip(proposal).for_each(|(&j, &value)| self.values[j] = value);
        }
    }

    /// Sweeps several times, and tries the mixture of the results whose steps most nearly cancel.
    fn extrapolate(&mut self, support: &[usize]) {
        let scales: Vec<f64> =
            support.iter().map(|&j| self.quadratic.curvature(j).sqrt()).collect();
        let (mut points, mut steps) = (vec![self.gather(support)], Vec::<Vec<f64>>::new());
        for last in 0..MEMORY {
            self.sweep(support);
            points.push(self.gather(support));
            steps.push(
                (0..scales.len())
                    .map(|k| (points[last + 1][k] - points[last][k]) * scales[k])
                    .collect(),
            );
        }
        let products = DMatrix::from_fn(MEMORY, MEMORY, |a, b| dot(&steps[a], &steps[b]));
        let Some(factor) = damped_cholesky(products) else { return };
        let shares = factor.solve(DMatrix::from_element(MEMORY, 1, 1.0));
        let (shares, newest) = (&shares / shares.sum(), &points[MEMORY]);
        let mixed = |k: usize| {
            let moves = points[1..]
                .iter()
                .zip(&shares)
                .map(|(point, share)| share * (point[k] - newest[k]));
            if newest[k] == 0.0 { 0.0 } else { newest[k] + moves.sum::<f64>() }
        };
        self.attempt(support, &(0..support.len()).map(mixed).collect::<Vec<_>>());
    }

    /// Heads for the minimum with the present signs, leaving at 0 each coordinate that gets there.
    fn newton(&mut self, support: &[usize]) {
        let size = support.len();
        let mut hessian = self.quadratic.hessian(support);
        support.iter().enumerate().for_each(|(a, &j)| hessian[(a, a)] += self.penalty.on(j).1);
        let mut point = self.gather(support);
        let mut descent = DMatrix::from_fn(size, 1, |k, _| {
            let (l1, l2) = self.penalty.on(support[k]);
            -(self.quadratic.slope(support[k]) + l1.copysign(point[k]) + l2 * point[k])
        });
        let most_steps = 4 + (1 << 26) / size.max(1).pow(3);
        for _ in 0..most_steps.min(size) {
            let live: Vec<usize> = (0..size).filter(|&k| point[k] != 0.0).collect();
            let columns = hessian.select_columns(&live);
            let Some(factor) = damped_cholesky(columns.select_rows(&live)) else { break };
            let step = factor.solve(descent.select_rows(&live));
            let stops_at_zero =
                |k: usize| self.penalty.positive || self.penalty.on(support[k]).0 > 0.0;
            let room = |k: usize, along: f64| match -point[k] / along {
                room if room > 0.0 && stops_at_zero(k) => room,
                _ => f64::INFINITY,
            };
            let rooms: Vec<f64> =
                live.iter().zip(&step).map(|(&k, &along)| room(k, along)).collect();
            let length = rooms.iter().copied().fold(1.0, f64::min);
            for ((&k, along), room) in live.iter().zip(&step).zip(rooms) {
                point[k] = if room <= length { 0.0 } else { point[k] + length * along };
            }
            if length == 1.0 {
                break;
            }
            descent -= columns * step * length;
        }
        self.attempt(support, &point);
    }
}

/// The factor of a positive semidefinite matrix, with its diagonal raised just enough. A zero there
/// becomes 1.
pub(crate) fn damped_cholesky(matrix: DMatrix<f64>) -> Option<Cholesky> {
    [1e-14, 1e-11, 1e-8].into_iter().find_map(|share| {
        let mut damped = matrix.clone();
        damped.set_diagonal(
            &matrix.diagonal().map(|cell| if cell == 0.0 { 1.0 } else { cell * (1.0 + share) }),
        );
        Cholesky::new(damped)
    })
}
