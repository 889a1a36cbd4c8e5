//! Newton steps in the free variables, for kernels so ill-conditioned that pairs only zigzag.

use ml_core::nalgebra::DMatrix;
use ml_linalg::{Cholesky, add_scaled, dot};

use super::smo::Subproblem;

impl Subproblem<'_> {
    /// Steps towards the minimum over the free variables, and again whenever one is stopped on the way,
    /// until the [work](Self::work) reaches `limit`.
    pub(super) fn minimise_free(&mut self, limit: usize) {
        let n = self.variables.len();
        loop {
            let free: Vec<usize> = (0..n).filter(|&i| self.variables[i].is_free()).collect();
            let Some(direction) = self.newton_direction(&free) else { return };
            let room = |(&i, &along): (&usize, &f64)| {
                ((self.variables[i].stop(along) - self.variables[i].value) / along).abs()
            };
            let length = free.iter().zip(&direction).map(room).fold(1.0, f64::min);
            for (&i, along) in free.iter().zip(direction) {
                self.variables[i].advance(length * along);
                add_scaled(&mut self.gradient, length * along, &self.kernel[i * n..][..n]);
            }
            // The factorisation takes about ten multiplications in the time of a visit.
            self.work += free.len().pow(3) / 30 + free.len() * (4 * free.len() + n);
            if length == 1.0 || self.work >= limit {
                return;
            }
        }
    }

    /// The last free variable takes up what the others change, which keeps the sum.
    fn newton_direction(&self, free: &[usize]) -> Option<Vec<f64>> {
        let (&last, others) = free.split_last().filter(|(_, others)| !others.is_empty())?;
        let cell = |i: usize, j: usize| self.kernel[i * self.variables.len() + j];
        let slope = |i: usize| self.gradient[i] + self.variables[i].rising();
        let size = others.len();
        let reduced = DMatrix::from_fn(size, size, |a, b| {
            let (i, j) = (others[a], others[b]);
            (cell(i, j) - cell(i, last)) - (cell(last, j) - cell(last, last))
        });
        // Where the matrix is singular, a little damping sends the step to the nearest bound.
        let largest = free.iter().map(|&i| cell(i, i)).fold(0.0, f64::max);
        let damped = |share: f64| {
            Cholesky::new(&reduced + DMatrix::identity(size, size) * (share * largest))
        };
        let factor = [1e-14, 1e-12, 1e-10].into_iter().find_map(damped)?;
        let descent = DMatrix::from_fn(size, 1, |a, _| slope(last) - slope(others[a]));
        let mut direction: Vec<f64> = factor.solve(descent).data.into();
        direction.push(-direction.iter().sum::<f64>());
        dot(&direction, &direction).is_finite().then_some(direction)
    }
}
