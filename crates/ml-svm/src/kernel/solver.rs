//! The dual solver: working sets of the worst violators, each solved on its own block of the kernel
//! matrix (Joachims, 1999; Wen and others, 2018).
//!
//! Once most variables have settled at a bound, the others are solved as a smaller problem of the same
//! kind, and the rest of the gradient is then brought up to date in one go.

use ml_core::{Context, Convergence, Features, Result, StopReason, check};
use ml_linalg::add_scaled;

use super::cache::KernelMatrix;
use super::expansion::Machine;
use super::function::Function;
use super::smo::{Subproblem, Variable, extreme_slopes};
use crate::dual::Dual;

/// Up to twice this many rows are solved as one set.
const WORKING_SET: usize = 512;
/// Rounding may stand in for the tolerance while it is below this share of a typical residual.
const HARMLESS_ROUNDING: f64 = 1e-2;

/// The share of the tolerance that the solver goes on to, where that is cheap.
const REFINEMENT: f64 = 0.01;
/// Work that takes about a hundredth of a second.
const CHEAP_WORK: usize = 10_000_000;

/// What a fit has spent. Work is about the number of kernel values visited, whether cached or not.
struct Effort {
    sets: usize,
    work: usize,
    most_work: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Solver {
    pub(super) tol: f64,
    pub(super) max_iter: usize,
    pub(super) cache_bytes: usize,
}

impl Solver {
    /// Solves `dual`, whose variables belong to `rows` of `x`, from the feasible `start`. The last
    /// result is the tolerance that was met.
    pub(super) fn solve(
        &self,
        function: &Function,
        (x, rows): (Features<'_>, &[usize]),
        dual: &Dual,
        start: &[f64],
        context: &Context<'_>,
    ) -> Result<(Machine, Convergence, f64)> {
        let matrix = KernelMatrix::new(function, function.shifted_rows(x, rows), self.cache_bytes);
        let mut state = State::new(matrix, dual);
        for (batch, values) in start.chunks(WORKING_SET).enumerate() {
            context.check()?;
            state
                .set(values.iter().enumerate().map(|(i, &value)| (batch * WORKING_SET + i, value)));
        }
        let tol = self.tol * dual.unit;
        let (mut reason, effort) = self.optimise(&mut state, tol, context)?;
        if state.rounding() > HARMLESS_ROUNDING.max(self.tol) * dual.unit {
            reason = StopReason::Stalled;
        }
        let terms = rows.iter().zip(&state.variables).map(|(&row, variable)| (row, variable.value));
        let terms = terms.filter(|term| term.1 != 0.0).collect();
        let intercept = dual.level + state.intercept();
        let met = state.violation().max(REFINEMENT * tol).min(tol);
        Ok((Machine { terms, intercept }, Convergence { reason, iterations: effort.sets }, met))
    }

    /// Reaches `tol`, and goes on while that is cheap. Where classes overlap in few columns, thousands of
    /// rows lie almost on the margin, and two more digits would cost a hundred times the rest.
    fn optimise(
        &self,
        state: &mut State<'_>,
        tol: f64,
        context: &Context<'_>,
    ) -> Result<(StopReason, Effort)> {
        let mut effort = Effort { sets: 0, work: 0, most_work: usize::MAX };
        let reason = self.descend(state, tol, &mut effort, context)?;
        if reason == StopReason::Converged {
            let (violation, before) =
                (state.violation(), (state.variables.clone(), state.gradient.clone()));
            effort.most_work = effort.work + (effort.work / 4).max(CHEAP_WORK);
            self.descend(state, REFINEMENT * tol, &mut effort, context)?;
            // The violation does not fall at every step.
            if state.violation() > violation {
                (state.variables, state.gradient) = before;
            }
        }
        Ok((reason, effort))
    }

    /// Continues until no violation exceeds `tol`, or the rounding if that is larger.
    fn descend(
        &self,
        state: &mut State<'_>,
        tol: f64,
        effort: &mut Effort,
        context: &Context<'_>,
    ) -> Result<StopReason> {
        let (len, mut set, mut block) = (state.variables.len(), Vec::new(), Vec::new());
        let mut crowded = false;
        loop {
            context.report("working sets", effort.sets, self.max_iter)?;
            check::no_overflow(&state.gradient)?;
            let (lowest, highest) = state.extreme_slopes(|variable| variable);
            let (violation, tol) = (highest - lowest, tol.max(state.rounding()));
            if violation <= tol {
                return Ok(StopReason::Converged);
            } else if effort.sets >= self.max_iter || effort.work >= effort.most_work {
                return Ok(StopReason::IterationLimit);
            }
            // The rest of the gradient is about to change, so a part is not worth solving exactly.
            let goal = |share: f64| (0.5 * tol).max(share * violation);
            let whole = len <= 2 * WORKING_SET;
            if !whole {
                let unsettled = state.unsettled(lowest, highest);
                if 2 * unsettled.len() <= len {
                    let mut part = state.part(&unsettled);
                    self.descend(&mut part, goal(0.02), effort, context)?;
                    if state.merge(&unsettled, part, effort) > 0 {
                        continue;
                    }
                }
            }
            effort.sets += 1;
            if !whole || set.is_empty() {
                set = if whole { (0..len).collect() } else { state.next_set(&set, crowded) };
                state.matrix.block(&set, &mut block);
                effort.work += block.len();
            }
            match state.improve(&set, &block, goal(if whole { 0.0 } else { 0.1 }), effort)? {
                0 => return Ok(StopReason::Stalled),
                moved => crowded = 2 * moved < set.len(),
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

    /// Takes over the values of a [`part`](Self::part), and says how many changed.
    fn merge(
        &mut self,
        set: &[usize],
        Self { matrix, variables, diagonal, .. }: Self,
        effort: &mut Effort,
    ) -> usize {
        drop(matrix);
        set.iter().zip(diagonal).for_each(|(&i, own)| self.diagonal[i] = own);
        self.adopt(set, &variables, effort)
    }

    /// Gives the variables of `set` the values of `solved`, and says how many changed.
    fn adopt(&mut self, set: &[usize], solved: &[Variable], effort: &mut Effort) -> usize {
        let changed = self.set(set.iter().zip(solved).map(|(&i, variable)| (i, variable.value)));
        effort.work += changed * self.variables.len();
        changed
    }

    /// Gives variables new values, and says how many changed.
    fn set(&mut self, values: impl Iterator<Item = (usize, f64)>) -> usize {
        let change = |(i, value): (usize, f64)| {
            (i, value - std::mem::replace(&mut self.variables[i].value, value))
        };
        let (rows, changes): (Vec<_>, Vec<_>) = values.map(change).filter(|c| c.1 != 0.0).unzip();
        if !rows.is_empty() {
            self.matrix.add_rows(&rows, &changes, &mut self.gradient);
        }
        rows.len()
    }

    fn violation(&self) -> f64 {
        let (lowest, highest) = self.extreme_slopes(|variable| variable);
        highest - lowest
    }

    fn extreme_slopes(&self, view: impl Fn(Variable) -> Variable) -> (f64, f64) {
        extreme_slopes(self.variables.iter().map(|&variable| view(variable)), &self.gradient)
    }

    /// About how far rounding has taken the gradient from its true value.
    fn rounding(&self) -> f64 {
        let terms = self.variables.iter().zip(&self.diagonal);
        4.0 * f64::EPSILON * terms.map(|(variable, own)| (variable.value * own).abs()).sum::<f64>()
    }

    /// The newest free variables of the last set, which keep sets from undoing each other's work, and
    /// the worst violators on either side.
    ///
    /// In few columns the worst violators are `crowded` together, so that moving a few satisfies all. Half
    /// of the places then go to variables from all ranks.
    fn next_set(&self, last: &[usize], crowded: bool) -> Vec<usize> {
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
            let order =
                |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
            if keys.len() > each_side && crowded {
                keys.sort_unstable_by(order);
                let worst = each_side / 2;
                let (rest, places) = (keys.len() - worst, each_side - worst);
                (0..places).for_each(|k| keys[worst + k] = keys[worst + k * rest / places]);
            } else if keys.len() > each_side {
                keys.select_nth_unstable_by(each_side, order);
            }
            keys.truncate(each_side);
            keys.sort_unstable_by_key(|key| key.1);
            for (_, i) in keys {
                taken[i] = true;
                set.push(i);
            }
        }
        set
    }

    /// Optimises the variables of `set`, whose kernel matrix is `block`, and says how many moved.
    fn improve(
        &mut self,
        set: &[usize],
        block: &[f64],
        tol: f64,
        effort: &mut Effort,
    ) -> Result<usize> {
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
            work: 0,
        };
        let steps = STEPS_PER_VARIABLE * set.len();
        let left = effort.most_work.saturating_sub(effort.work);
        let first = part.violation();
        for attempt in 1..=ATTEMPTS {
            let steps = steps.min(left.saturating_sub(part.work) / set.len() + 1);
            if part.solve(tol, steps) || part.work >= left {
                break;
            }
            // Where the kernel has low rank, Newton steps cost much and gain little, so they take over
            // only from pairs that get nowhere.
            if part.violation() > first {
                part.minimise_free(left.min(part.work + 10 * steps * set.len()));
            } else if attempt == ATTEMPTS {
                part.minimise_free(left.min(part.work + ATTEMPTS * steps * set.len()));
            }
        }
        effort.work += part.work;
        if set.len() < self.variables.len() {
            return Ok(self.adopt(set, &part.variables, effort));
        }
        // The block is the whole matrix, so no row need be computed again.
        let mut moved = 0;
        for ((own, solved), row) in
            self.variables.iter_mut().zip(&part.variables).zip(block.chunks_exact(set.len()))
        {
            if own.value != solved.value {
                add_scaled(&mut self.gradient, solved.value - own.value, row);
                (own.value, moved) = (solved.value, moved + 1);
            }
        }
        effort.work += moved * set.len();
        Ok(moved)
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

#[cfg(test)]
mod tests {
    use ml_core::nalgebra::DMatrix;
    use ml_core::{Numbers, Samples, random};
    use rand::RngExt;

    use super::*;
    use crate::kernel::{Gamma, Kernel, Svc};

    #[test]
    fn noise_in_few_columns_takes_the_work_of_a_few_kernel_matrices() -> Result<()> {
        const ROWS: usize = 3000;
        let Svc { tol, max_iter, .. } = Svc::new();
        let solver = Solver { tol, max_iter, cache_bytes: 0 };
        let (generator, rows) = (&mut random::stream(0, 0), (0..ROWS).collect::<Vec<_>>());
        for (kernel, columns, matrices) in [
            (Kernel::Rbf, 1, 4),
            (Kernel::Rbf, 3, 10),
            (Kernel::Linear, 3, 4),
            (Kernel::Polynomial, 3, 4),
        ] {
            let x = DMatrix::from_fn(ROWS, columns, |_, _| generator.random_range(-1.0..1.0_f64));
            let y: Vec<f64> = (0..ROWS).map(|_| generator.random_bool(0.3).into()).collect();
            let data = Samples::new(&x, Numbers::new(y.clone())?)?;
            let function = Function::new(kernel, Gamma::Scale, 3, 0.0, &data)?;
            let classes = Dual::classification(y.iter().map(|&y| (y > 0.0, 1.0)));
            for dual in [classes, Dual::regression(&data, None, None, true)?] {
                let matrix =
                    KernelMatrix::new(&function, function.shifted_rows(data.x(), &rows), 0);
                let (mut state, tol) = (State::new(matrix, &dual), tol * dual.unit);
                let (reason, Effort { work, .. }) =
                    solver.optimise(&mut state, tol, &Context::new())?;
                assert!(reason == StopReason::Converged && state.violation() <= tol);
                assert!(work < matrices * ROWS * ROWS, "{kernel:?} in {columns} columns: {work}");
            }
        }
        Ok(())
    }
}
