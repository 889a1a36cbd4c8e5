//! The Frisch–Newton interior-point method (Portnoy and Koenker, 1997), with Mehrotra's corrector.
//!
//! It solves the dual: maximise Σ yᵢ aᵢ subject to Σ aᵢ xᵢ = 0, with each aᵢ between the two slopes of its
//! row's loss. The multipliers of the constraint are the parameters. An L1 penalty is one more row for
//! each coefficient, whose target is 0.

use std::ops::Range;

use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Convergence, Error, Result, StopReason, check};
use ml_linalg::{Cholesky, Design, Rows, add_scaled};

use crate::coordinate::damped_cholesky;
use crate::passes::ColumnMoments;

pub(super) struct Programme<'a> {
    design: &'a Design<'a>,
    rows: Rows,
    /// The parameters that have a row of their own, and the spread of the column of each.
    penalised: Range<usize>,
    spreads: Vec<f64>,
    targets: Vec<f64>,
    /// For each row, the size of the loss's slope for a negative and for a positive residual.
    slopes: Vec<[f64; 2]>,
}

/// One row's variables, or a step in them. Each pair is for the lower and the upper bound.
#[derive(Clone, Copy)]
struct Pair {
    /// The distance of aᵢ from the bound.
    room: [f64; 2],
    /// The negative and the positive part of the residual.
    part: [f64; 2],
}

impl Pair {
    fn gap(&self) -> f64 {
        self.room[0] * self.part[0] + self.room[1] * self.part[1]
    }

    fn weight(&self) -> f64 {
        (self.part[0] / self.room[0] + self.part[1] / self.room[1]).recip()
    }

    fn moved(&self, step: &Self, [dual, primal]: [f64; 2]) -> Self {
        Self {
            room: [0, 1].map(|side| self.room[side] + dual * step.room[side]),
            part: [0, 1].map(|side| self.part[side] + primal * step.part[side]),
        }
    }
}

/// The longest steps up to 1, in the rooms and in the parts, that stay inside the bounds.
fn step_lengths(pairs: &[Pair], steps: &[Pair]) -> [f64; 2] {
    const CAUTION: f64 = 0.995;
    let mut steepest = [CAUTION; 2];
    for (pair, step) in pairs.iter().zip(steps) {
        for side in 0..2 {
            steepest[0] = steepest[0].max(-step.room[side] / pair.room[side]);
            steepest[1] = steepest[1].max(-step.part[side] / pair.part[side]);
        }
    }
    steepest.map(|rate| CAUTION / rate)
}

impl<'a> Programme<'a> {
    /// `targets` are of about unit size, and the rows' `shares` sum to 1.
    pub(super) fn new(
        design: &'a Design<'a>,
        mut targets: Vec<f64>,
        shares: &[f64],
        quantile: f64,
        alpha: f64,
    ) -> Self {
        let penalised = if alpha > 0.0 { design.features() } else { 0..0 };
        let mut slopes: Vec<_> =
            shares.iter().map(|w| [w * (1.0 - quantile), w * quantile]).collect();
        slopes.resize(shares.len() + penalised.len(), [alpha; 2]);
        targets.resize(slopes.len(), 0.0);
        let squares = ColumnMoments::new(design, Some(shares)).squares;
        let spreads = squares[penalised.clone()].iter().map(|square| square.sqrt()).collect();
        Self { design, rows: Rows::new(design), penalised, spreads, targets, slopes }
    }

    fn scores(&self, parameters: &[f64]) -> Vec<f64> {
        [&self.rows.products(parameters), &parameters[self.penalised.clone()]].concat()
    }

    /// Returns one parameter for each column of the design.
    pub(super) fn solve(
        &self,
        tol: f64,
        max_iter: usize,
        context: &Context<'_>,
    ) -> Result<(Vec<f64>, Convergence)> {
        let start = |(&room, y): (&[f64; 2], &f64)| Pair {
            room,
            part: [1.0 + (-y).max(0.0), 1.0 + y.max(0.0)],
        };
        let mut pairs: Vec<Pair> = self.slopes.iter().zip(&self.targets).map(start).collect();
        // A coefficient is measured in the inverse units of its column.
        for (pair, spread) in pairs[self.rows.nrows()..].iter_mut().zip(&self.spreads) {
            pair.part = [spread.max(pair.room[0]).recip(); 2];
        }
        // Aiming each row at its share of the first gap makes weights act as copies do.
        let first: Vec<f64> = pairs
            .iter()
            .map(|pair| (pair.room[0] + pair.room[1]) * pair.part[0].min(pair.part[1]))
            .collect();
        let total = 2.0 * first.iter().sum::<f64>();
        let (mut parameters, mut iterations) = (vec![0.0; self.design.ncols()], 0);
        let reason = loop {
            context.report("iterations", iterations, max_iter)?;
            let mut residuals = self.targets.clone();
            add_scaled(&mut residuals, -1.0, &self.scores(&parameters));
            let losses = residuals
                .iter()
                .zip(&self.slopes)
                .map(|(r, slopes)| (-r * slopes[0]).max(r * slopes[1]));
            let (value, gap) = (losses.sum::<f64>(), pairs.iter().map(Pair::gap).sum::<f64>());
            check::no_overflow([&value, &gap])?;
            if gap <= (tol * value).max(1e-15) {
                break StopReason::Converged;
            } else if iterations == max_iter {
                break StopReason::IterationLimit;
            }
            iterations += 1;
            let factor = self.factor(&pairs)?;
            let (_, trial) = self.newton(&factor, &pairs, &residuals, |_, _| 0.0);
            let lengths = step_lengths(&pairs, &trial);
            let left: f64 =
                pairs.iter().zip(&trial).map(|(pair, step)| pair.moved(step, lengths).gap()).sum();
            let aim = (left / gap).powi(3) * gap / total;
            let corrected =
                |i: usize, side: usize| aim * first[i] - trial[i].room[side] * trial[i].part[side];
            let (change, steps) = self.newton(&factor, &pairs, &residuals, corrected);
            let lengths = step_lengths(&pairs, &steps);
            pairs.iter_mut().zip(&steps).for_each(|(pair, step)| *pair = pair.moved(step, lengths));
            add_scaled(&mut parameters, lengths[1], &change);
        };
        self.round_to_zero(&mut parameters, &pairs[self.rows.nrows()..]);
        Ok((parameters, Convergence { reason, iterations }))
    }

    fn factor(&self, pairs: &[Pair]) -> Result<Cholesky> {
        let weights: Vec<f64> = pairs.iter().map(Pair::weight).collect();
        let (own, extra) = weights.split_at(self.rows.nrows());
        let mut gram = self.design.gram(Some(own));
        self.penalised.clone().zip(extra).for_each(|(j, weight)| gram[(j, j)] += weight);
        damped_cholesky(gram).ok_or_else(Error::overflow)
    }

    /// The step in the parameters and in each row after which room × part would be `aim(row, side)`.
    fn newton(
        &self,
        factor: &Cholesky,
        pairs: &[Pair],
        residuals: &[f64],
        aim: impl Fn(usize, usize) -> f64,
    ) -> (Vec<f64>, Vec<Pair>) {
        let pull =
            |i: usize| residuals[i] + aim(i, 0) / pairs[i].room[0] - aim(i, 1) / pairs[i].room[1];
        let force = |i: usize| pairs[i].weight() * pull(i) + (pairs[i].room[0] - self.slopes[i][0]);
        let forces: Vec<f64> = (0..pairs.len()).map(force).collect();
        let mut sums = self.rows.combination(&forces);
        add_scaled(&mut sums[self.penalised.clone()], 1.0, &forces[self.rows.nrows()..]);
        let change: Vec<f64> = factor.solve(DMatrix::from_vec(sums.len(), 1, sums)).data.into();
        let step = |(i, moved): (usize, f64)| {
            let (Pair { room, part }, rise) = (pairs[i], pairs[i].weight() * (pull(i) - moved));
            let shift = [rise, -rise];
            let own =
                |side: usize| (aim(i, side) - part[side] * shift[side]) / room[side] - part[side];
            Pair { room: shift, part: [0, 1].map(own) }
        };
        let steps = self.scores(&change).into_iter().enumerate().map(step).collect();
        (change, steps)
    }

    /// An interior method only nears 0. A coefficient belongs there if its row's aᵢ stays off the bounds.
    fn round_to_zero(&self, parameters: &mut [f64], pairs: &[Pair]) {
        for ((j, Pair { room, .. }), spread) in self.penalised.clone().zip(pairs).zip(&self.spreads)
        {
            let clearance = room[0].min(room[1]) / (room[0] + room[1]);
            if parameters[j].abs() * spread <= clearance.min(1e-7) {
                parameters[j] = 0.0;
            }
        }
    }
}
