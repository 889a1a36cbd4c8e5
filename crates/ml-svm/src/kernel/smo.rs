//! Sequential minimal optimisation on a working set, with the second-order choice of pairs of Fan,
//! Chen and Lin (2005).

use ml_linalg::vectorised;

/// One variable of the dual, with what is needed to move it.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub(super) value: f64,
    pub(super) bounds: (f64, f64),
    pub(super) epsilon: f64,
}

impl Variable {
    /// What ε |β| adds to the slope just above the value; +∞ at the upper bound.
    pub(super) fn rising(&self) -> f64 {
        match self.value {
            value if value >= self.bounds.1 => f64::INFINITY,
            value if value >= 0.0 => self.epsilon,
            _ => -self.epsilon,
        }
    }

    /// What ε |β| adds to the slope just below the value; −∞ at the lower bound.
    pub(super) fn falling(&self) -> f64 {
        match self.value {
            value if value <= self.bounds.0 => f64::NEG_INFINITY,
            value if value > 0.0 => self.epsilon,
            _ => -self.epsilon,
        }
    }

    /// Whether it is at neither a bound nor the kink.
    pub(super) fn is_free(&self) -> bool {
        self.value != 0.0 && self.bounds.0 < self.value && self.value < self.bounds.1
    }

    /// The first bound or kink in the direction of `sign`.
    pub(super) fn stop(&self, sign: f64) -> f64 {
        match sign > 0.0 {
            _ if sign * self.value < 0.0 => 0.0,
            true => self.bounds.1,
            false => self.bounds.0,
        }
    }

    /// Moves by `change`, landing exactly on the next stop if that is reached but for rounding.
    pub(super) fn advance(&mut self, change: f64) {
        let stop = self.stop(change);
        let arrives = change != 0.0 && change.abs() >= (stop - self.value).abs() * (1.0 - 1e-14);
        self.value = if arrives { stop } else { self.value + change };
    }
}

/// The lowest slope of a variable that can rise, and the highest of one that can fall. At the optimum the
/// second does not exceed the first.
pub(super) fn extreme_slopes(
    variables: impl Iterator<Item = Variable>,
    gradient: &[f64],
) -> (f64, f64) {
    variables.zip(gradient).fold(
        (f64::INFINITY, f64::NEG_INFINITY),
        |(lowest, highest), (variable, slope)| {
            (lowest.min(slope + variable.rising()), highest.max(slope + variable.falling()))
        },
    )
}

/// The dual in a few variables, with the others held.
pub(super) struct Subproblem<'a> {
    /// Their kernel matrix.
    pub(super) kernel: &'a [f64],
    pub(super) variables: Vec<Variable>,
    /// Of the smooth part of the objective.
    pub(super) gradient: Vec<f64>,
    /// About how many kernel values have been visited.
    pub(super) work: usize,
}

impl Subproblem<'_> {
    pub(super) fn violation(&self) -> f64 {
        let (lowest, highest) = extreme_slopes(self.variables.iter().copied(), &self.gradient);
        highest - lowest
    }

    /// Moves pairs of variables until no violation exceeds `tol`, and says whether that was reached.
    pub(super) fn solve(&mut self, tol: f64, most_steps: usize) -> bool {
        vectorised(
            #[inline(always)]
            || self.run(tol, most_steps),
        )
    }

    #[inline(always)]
    fn run(&mut self, tol: f64, most_steps: usize) -> bool {
        let (n, kernel) = (self.variables.len(), self.kernel);
        let diagonal: Vec<f64> = kernel.iter().step_by(n + 1).copied().collect();
        // Stands in for the curvature between equal rows, or under an indefinite kernel.
        let flat = 1e-15 * diagonal.iter().fold(1e-100, |most, cell| cell.abs().max(most));
        let mut rising: Vec<f64> = self.variables.iter().map(Variable::rising).collect();
        let mut falling: Vec<f64> = self.variables.iter().map(Variable::falling).collect();
        // Keeps the square of a slope in range.
        let per_tol = tol.recip().min(f64::MAX);
        let mut merits = vec![0.0; n];
        let (rising, falling, merits) = (&mut rising[..n], &mut falling[..n], &mut merits[..n]);
        let (gradient, diagonal) = (&mut self.gradient[..n], &diagonal[..n]);
        for _ in 0..most_steps {
            self.work += n;
            for k in 0..n {
                merits[k] = -(gradient[k] + rising[k]);
            }
            let (i, descent) = largest(merits);
            let row = &kernel[i * n..][..n];
            let (own, mut violated) = (diagonal[i], false);
            for k in 0..n {
                let excess = larger(gradient[k] + falling[k] + descent, 0.0);
                let curvature = larger(own + diagonal[k] - 2.0 * row[k], flat);
                violated |= excess > tol;
                merits[k] = excess / curvature * (excess * per_tol);
            }
            if !violated {
                return true;
            }
            let (j, _) = largest(merits);
            let (up, down) = (self.variables[i], self.variables[j]);
            let free_step = (gradient[j] + falling[j] + descent)
                / larger(own + diagonal[j] - 2.0 * row[j], flat);
            let step = free_step.min(up.stop(1.0) - up.value).min(down.value - down.stop(-1.0));
            for (k, change) in [(i, step), (j, -step)] {
                self.variables[k].advance(change);
                (rising[k], falling[k]) = (self.variables[k].rising(), self.variables[k].falling());
            }
            let other = &kernel[j * n..][..n];
            for k in 0..n {
                gradient[k] += step * (row[k] - other[k]);
            }
        }
        false
    }
}

/// Unlike `f64::max`, this is one instruction. It gives `b` if `a` is NaN.
#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// The place and value of a maximum; the same one on every processor.
#[inline(always)]
fn largest(values: &[f64]) -> (usize, f64) {
    const LANES: usize = 16;
    let (groups, rest) = values.as_chunks::<LANES>();
    let mut tops = [f64::NEG_INFINITY; LANES];
    for group in groups {
        for lane in 0..LANES {
            tops[lane] = larger(group[lane], tops[lane]);
        }
    }
    let top = tops.iter().chain(rest).fold(f64::NEG_INFINITY, |top, &value| larger(value, top));
    let place = match tops.iter().position(|&lane| lane == top).filter(|_| !groups.is_empty()) {
        Some(lane) => {
            groups.iter().position(|group| group[lane] == top).map(|at| at * LANES + lane)
        }
        None => rest.iter().position(|&value| value == top).map(|at| groups.len() * LANES + at),
    };
    (place.unwrap_or(0), top)
}
