//! The dual solver: working sets of the worst violators, each solved on its own block of the kernel
//! matrix (Joachims, 1999; Wen and others, 2018).
//!
//! Once most variables have settled at a bound, the others are solved as a smaller problem of the same
//! kind, and the rest of the gradient is then brought up to date in one go.

use ml_core::{Context, Convergence, Features, Result, StopReason, check};

use super::cache::KernelMatrix;
use super::expansion::Machine;
use super::function::Function;
use super::smo::{Subproblem, Variable};
use crate::dual::Dual;

/// Up to twice this many rows are solved as one set.
const WORKING_SET: usize = 512;
/// Rounding may stand in for the tolerance while it is below this share of a typical residual.
const HARMLESS_ROUNDING: f64 = 1e-2;

#[derive(Clone, Copy)]
pub(super) struct Solver {
    pub(super) tol: f64,
    pub(super) max_iter: usize,
    pub(super) cache_bytes: usize,
}

impl Solver {
    /// Solves `dual`, whose variables belong to `rows` of `x`, from the feasible `start`.
    pub(super) fn solve(
        &self,
        function: &Function,
        (x, rows): (Features<'_>, &[usize]),
        dual: &Dual,
        start: &[f64],
        context: &Context<'_>,
    ) -> Result<(Machine, Convergence)> {
        let matrix = KernelMatrix::new(function, function.shifted_rows(x, rows), self.cache_bytes);
        let mut state = State::new(matrix, dual);
        for (batch, values) in start.chunks(WORKING_SET).enumerate() {
            context.check()?;
            state
                .set(values.iter().enumerate().map(|(i, &value)| (batch * WORKING_SET + i, value)));
        }
        let mut iterations = 0;
        let mut reason =
            self.descend(&mut state, self.tol * dual.unit, &mut iterations, context)?;
        if state.rounding() > HARMLESS_ROUNDING.max(self.tol) * dual.unit {
            reason = StopReason::Stalled;
        }
        let terms = rows.iter().zip(&state.variables).map(|(&row, variable)| (row, variable.value));
        let terms = terms.filter(|term| term.1 != 0.0).collect();
        let intercept = dual.level + state.intercept();
        Ok((Machine { terms, intercept }, Convergence { reason, iterations }))
    }

    /// Continues until no violation exceeds `tol`, or the rounding if that is larger.
    fn descend(
        &self,
        state: &mut State<'_>,
        tol: f64,
        iterations: &mut usize,
        context: &Context<'_>,
    ) -> Result<StopReason> {
        let (len, mut set, mut block) = (state.variables.len(), Vec::new(), Vec::new());
        loop {
            context.report("working sets", *iterations, self.max_iter)?;
            check::no_overflow(&state.gradient)?;
            let (lowest, highest) = state.extreme_slopes(|variable| variable);
            let (violation, tol) = (highest - lowest, tol.max(state.rounding()));
            if violation <= tol {
                return Ok(StopReason::Converged);
            } else if *iterations >= self.max_iter {
                return Ok(StopReason::IterationLimit);
            }
            // The rest of the gradient is about to change, so a part is not worth solving exactly.
            let goal = |share: f64| (0.5 * tol).max(share * violation);
            let whole = len <= 2 * WORKING_SET;
            if !whole {
                let unsettled = state.unsettled(lowest, highest);
                if 2 * unsettled.len() <= len {
                    let mut part = state.part(&unsettled);
                    self.descend(&mut part, goal(0.02), iterations, context)?;
                    if state.merge(&unsettled, part) {
                        continue;
                    }
                }
            }
            *iterations += 1;
            if !whole || set.is_empty() {
                set = if whole { (0..len).collect() } else { state.next_set(&set) };
                state.matrix.block(&set, &mut block);
            }
            if !state.improve(&set, &block, goal(if whole { 0.0 } else { 0.1 }))? {
                return Ok(StopReason::Stalled);
            }
        }
    }
}

struct State<'a> {
    matrix: KernelMatrix<'a>,
    variables: Vec<Variable>,
    /// Kβ − targets.
    gradient: Vec<f64>,
    /// The kernel's value between each row and itself, once the row has been in a working set.
    diagonal: Vec<f64>,
}

impl<'a> State<'a> {
    fn new(matrix: KernelMatrix<'a>, dual: &Dual) -> Self {
        let variable = |&bounds| Variable { value: 0.0, bounds, epsilon: dual.epsilon };
        Self {
            matrix,
            variables: dual.bounds.iter().map(variable).collect(),
            gradient: dual.targets.iter().map(|target| -target).collect(),
            diagonal: vec![0.0; dual.targets.len()],
        }
    }

    /// The variables that are free, or near to violating the conditions with some other.
    fn unsettled(&self, lowest: f64, highest: f64) -> Vec<usize> {
        let reach = 0.1 * (highest - lowest);
        let may_move = |&i: &usize| {
            let (variable, slope) = (self.variables[i], self.gradient[i]);
            slope + variable.rising() <= highest + reach
                || slope + variable.falling() >= lowest - reach
        };
        (0..self.variables.len()).filter(may_move).collect()
    }

    /// The problem in the given variables, with the others held.
    fn part(&mut self, set: &[usize]) -> Self {
        let (variables, gradient) = (pick(&self.variables, set), pick(&self.gradient, set));
        Self {
            matrix: self.matrix.part(set),
            variables,
            gradient,
            diagonal: pick(&self.diagonal, set),
        }
    }

    /// Takes over the values of a [`part`](Self::part), and says whether any changed.
    fn merge(&mut self, set: &[usize], Self { matrix, variables, diagonal, .. }: Self) -> bool {
        drop(matrix);
        set.iter().zip(diagonal).for_each(|(&i, own)| self.diagonal[i] = own);
        self.set(set.iter().zip(variables).map(|(&i, variable)| (i, variable.value)))
    }

    /// Gives variables new values, and says whether any changed.
    fn set(&mut self, values: impl Iterator<Item = (usize, f64)>) -> bool {
        let change = |(i, value): (usize, f64)| {
            (i, value - std::mem::replace(&mut self.variables[i].value, value))
        };
        let (rows, changes): (Vec<_>, Vec<_>) = values.map(change).filter(|c| c.1 != 0.0).unzip();
        if !rows.is_empty() {
            self.matrix.add_rows(&rows, &changes, &mut self.gradient);
        }
        !rows.is_empty()
    }

    /// The lowest slope of a variable that can rise, and the highest of one that can fall. At the
    /// optimum the second does not exceed the first.
    fn extreme_slopes(&self, view: impl Fn(Variable) -> Variable) -> (f64, f64) {
        let pairs = self.variables.iter().map(|&variable| view(variable)).zip(&self.gradient);
        pairs.fold((f64::INFINITY, f64::NEG_INFINITY), |(lowest, highest), (variable, slope)| {
            (lowest.min(slope + variable.rising()), highest.max(slope + variable.falling()))
        })
    }

    /// About how far rounding has taken the gradient from its true value.
    fn rounding(&self) -> f64 {
        let terms = self.variables.iter().zip(&self.diagonal);
        4.0 * f64::EPSILON * terms.map(|(variable, own)| (variable.value * own).abs()).sum::<f64>()
    }

    /// The newest free variables of the last set, which keep sets from undoing each other's work, and
    /// the worst violators on either side.
    fn next_set(&self, last: &[usize]) -> Vec<usize> {
        let free = last.iter().rev().copied().filter(|&i| self.variables[i].is_free());
        let mut set: Vec<usize> = free.take(WORKING_SET / 2).collect();
        set.reverse();
        let mut taken = vec![false; self.variables.len()];
        set.iter().for_each(|&i| taken[i] = true);
        let each_side = (WORKING_SET - set.len()) / 2;
        for rising in [true, false] {
            let key = |i: usize| match rising {
                true => (self.gradient[i] + self.variables[i].rising(), i),
                false => (-(self.gradient[i] + self.variables[i].falling()), i),
            };
            let others = (0..taken.len()).filter(|&i| !taken[i]);
            let mut keys: Vec<_> = others.map(key).filter(|key| key.0.is_finite()).collect();
            if keys.len() > each_side {
                keys.select_nth_unstable_by(each_side, |a, b| {
                    a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))
                });
                keys.truncate(each_side);
            }
            keys.sort_unstable_by_key(|key| key.1);
            for (_, i) in keys {
                taken[i] = true;
                set.push(i);
            }
        }
        set
    }

    /// Optimises the variables of `set`, whose kernel matrix is `block`, and says whether any moved.
    fn improve(&mut self, set: &[usize], block: &[f64], tol: f64) -> Result<bool> {
        const STEPS_PER_VARIABLE: usize = 10;
        const ATTEMPTS: usize = 4;
        check::no_overflow(block.iter().step_by(set.len() + 1))?;
        set.iter()
            .zip(block.iter().step_by(set.len() + 1))
            .for_each(|(&i, &own)| self.diagonal[i] = own);
        let mut part = Subproblem {
            kernel: block,
            variables: pick(&self.variables, set),
            gradient: pick(&self.gradient, set),
        };
        let steps = STEPS_PER_VARIABLE * set.len();
        for _ in 0..ATTEMPTS {
            if part.solve(tol, steps) {
                break;
            }
            part.minimise_free(100 * steps * set.len());
        }
        Ok(self.set(set.iter().zip(&part.variables).map(|(&i, variable)| (i, variable.value))))
    }

    /// The middle of the intercepts that the optimality conditions allow.
    fn intercept(&self) -> f64 {
        // A variable that only rounding keeps from its bound would pin the intercept to one end.
        let largest =
            self.variables.iter().map(|variable| variable.value.abs()).fold(0.0, f64::max);
        let (lowest, highest) = self.extreme_slopes(|variable| {
            let Variable { value, bounds: (low, high), .. } = variable;
            let is_near = |stop: &f64| (stop - value).abs() <= 1e-12 * largest.min(high - low);
            Variable {
                value: [0.0, low, high].into_iter().find(is_near).unwrap_or(value),
                ..variable
            }
        });
        match (lowest.is_finite(), highest.is_finite()) {
            (true, true) => -lowest.midpoint(highest),
            (true, false) => -lowest,
            (false, _) => -highest,
        }
    }
}

fn pick<T: Copy>(values: &[T], set: &[usize]) -> Vec<T> {
    set.iter().map(|&i| values[i]).collect()
}
