//! The Hessian of the objective, in as much detail as its size allows.

use std::cell::OnceCell;

use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Result, check};
use rayon::prelude::*;

use super::objective::{Objective, center_outputs};
use crate::passes::ColumnMoments;
use crate::precondition::{Factor, FullColumns, MOST_CELLS, Preconditioner};

/// The most parameters whose whole Hessian is factorised.
const MOST_PARAMETERS: usize = 1200;
/// The most dense columns for which each output has a factor.
const MOST_DENSE_WIDTH: usize = 2100;

/// Which second derivatives are kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// All of them.
    Full,
    /// Those within each output.
    ByOutput,
    /// Those of each centred column with itself, and those among the few that most rows fill.
    Diagonal,
}

impl Detail {
    pub(super) fn of(objective: &Objective<'_>) -> Self {
        Self::for_shape(objective.design.ncols(), objective.outputs, objective.design.is_sparse())
    }

    pub(super) fn for_shape(width: usize, outputs: usize, sparse: bool) -> Self {
        let most_width = if sparse { MOST_PARAMETERS } else { MOST_DENSE_WIDTH };
        if width * outputs <= MOST_PARAMETERS {
            Self::Full
        } else if width <= most_width && width * width * outputs <= MOST_CELLS {
            Self::ByOutput
        } else {
            Self::Diagonal
        }
    }

    /// How many iterations cost as much as one new [`Curvature`], counted in operations so that the fit
    /// does not depend on a clock.
    pub(super) fn cost_in_iterations(self, objective: &Objective<'_>) -> usize {
        let design = &objective.design;
        let [rows, width, stored, outputs] =
            [design.nrows(), design.ncols(), design.cells_per_row(), objective.outputs]
                .map(|n| n as f64);
        // Work that is bound by memory counts as the multiplications that would fit in its time.
        let gram = rows * ((width * width).min(36.0 * stored * stored) + 30.0 * stored);
        let pass = rows * stored * (30.0 + outputs * if design.is_sparse() { 30.0 } else { 6.0 });
        let (grams, side, factors) = match self {
            Self::Full => ((outputs * (outputs - 1.0) / 2.0).max(1.0), width * outputs, 1.0),
            Self::ByOutput => (outputs, width, outputs),
            // Cheap, but each renewal forgets the correlations that the iterations have learned.
            Self::Diagonal => return 50,
        };
        let renewal = grams * gram + factors * side.powi(3) / 3.0;
        (renewal / (pass + 32.0 * factors * side * side + 1e6)).ceil() as usize
    }
}

/// A factorised approximation of the Hessian.
pub(super) enum Curvature {
    Full(Factor),
    ByOutput(Vec<Factor>),
    Diagonal(Vec<Preconditioner>),
}

impl Curvature {
    pub(super) fn new(
        objective: &Objective<'_>,
        parameters: &DMatrix<f64>,
        context: &Context<'_>,
    ) -> Result<Self> {
        let probabilities = objective.probabilities(parameters)?;
        let rows = Rows { objective, probabilities, plain_gram: OnceCell::new(), context };
        let outputs = 0..objective.outputs;
        Ok(match Detail::of(objective) {
            Detail::Full => Self::Full(Factor::new(rows.hessian()?)?),
            Detail::ByOutput => {
                let block = |k| Factor::new(rows.penalised(rows.gram(|i| rows.variance(i, k))?));
                Self::ByOutput(outputs.map(block).collect::<Result<_>>()?)
            }
            Detail::Diagonal => {
                let full = FullColumns::of(&objective.design, objective.outputs);
                let penalty = objective.penalty;
                let preconditioner = |k| {
                    context.check()?;
                    let weights = rows.weights(|i| rows.variance(i, k));
                    let moments = ColumnMoments::new(&objective.design, Some(&weights));
                    check::no_overflow(&moments.squares)?;
                    // Unscaled steps stay in the span of the rows, where wide data has far less to learn.
                    if objective.design.ncols() > weights.len() && moments.are_alike() {
                        Preconditioner::new(moments.without_scaling(), None, None, penalty)
                    } else {
                        Preconditioner::new(moments, Some(&weights), full.as_ref(), penalty)
                    }
                };
                Self::Diagonal(outputs.map(preconditioner).collect::<Result<_>>()?)
            }
        })
    }

    /// The inverse Hessian times each of the `gradients`.
    pub(super) fn solve<const N: usize>(&self, gradients: [&DMatrix<f64>; N]) -> [DMatrix<f64>; N] {
        let (outputs, width) = gradients[0].shape();
        let count = if let Self::Full(_) = self { 1 } else { outputs };
        let mut steps = gradients.map(DMatrix::transpose);
        let mut parts =
            steps.each_mut().map(|own| own.as_mut_slice().chunks_mut(outputs * width / count));
        let parts = (0..count).map(|_| parts.each_mut().map(|own| own.next().unwrap_or_default()));
        Vec::from_iter(parts).into_par_iter().enumerate().for_each(|(k, mut parts)| match self {
            Self::Full(factor) => factor.solve(&mut parts),
            Self::ByOutput(factors) => factors[k].solve(&mut parts),
            Self::Diagonal(each) => parts.into_iter().for_each(|own| each[k].solve(own)),
        });
        steps.map(|own| center_outputs(DMatrix::from_row_slice(outputs, width, own.as_slice())))
    }
}

/// The rows with their current probabilities.
struct Rows<'a> {
    objective: &'a Objective<'a>,
    probabilities: DMatrix<f64>,
    plain_gram: OnceCell<DMatrix<f64>>,
    context: &'a Context<'a>,
}

impl Rows<'_> {
    fn variance(&self, row: usize, class: usize) -> f64 {
        let p = self.probabilities[(row, class)];
        // 1 − p is lost to rounding where p is near 1.
        let others = (0..self.probabilities.ncols()).filter(|&other| other != class);
        p * if p < 0.5 { 1.0 - p } else { others.map(|k| self.probabilities[(row, k)]).sum() }
    }

    fn weights(&self, factor: impl Fn(usize) -> f64) -> Vec<f64> {
        let (data, last) = (self.objective.data, self.probabilities.nrows() - 1);
        (0..data.nrows()).map(|row| data.weight(row) * factor(row.min(last))).collect()
    }

    /// The Gram matrix with a further `factor` on each row's weight. While all rows have the same
    /// probabilities, one pass serves every class.
    fn gram(&self, factor: impl Fn(usize) -> f64) -> Result<DMatrix<f64>> {
        self.context.check()?;
        let Objective { design, data, .. } = self.objective;
        Ok(match self.probabilities.nrows() {
            1 => self.plain_gram.get_or_init(|| design.gram(data.weights())) * factor(0),
            _ => design.gram(Some(&self.weights(factor))),
        })
    }

    fn penalised(&self, mut hessian: DMatrix<f64>) -> DMatrix<f64> {
        let design = &self.objective.design;
        for start in (0..hessian.nrows()).step_by(design.ncols()) {
            design
                .features()
                .for_each(|j| hessian[(start + j, start + j)] += self.objective.penalty);
        }
        hessian
    }

    /// The lower triangle of the whole Hessian, with the parameters of each output together.
    fn hessian(&self) -> Result<DMatrix<f64>> {
        let (width, outputs) = (self.objective.design.ncols(), self.objective.outputs);
        let pair = |k, l| self.gram(|i| self.probabilities[(i, k)] * self.probabilities[(i, l)]);
        if outputs == 1 {
            return Ok(self.penalised(pair(0, 1)?));
        }
        let mut hessian = DMatrix::zeros(width * outputs, width * outputs);
        let pairs = (0..outputs).flat_map(|k| (0..k).map(move |l| (k, l)));
        for (k, l) in pairs {
            let gram = pair(k, l)?;
            for (row, column, sign) in [(k, k, 1.0), (l, l, 1.0), (k, l, -1.0)] {
                let mut block = hessian.view_mut((row * width, column * width), (width, width));
                block.zip_apply(&gram, |sum, term| *sum += sign * term);
            }
        }
        // Moving all outputs together has no curvature. No step goes that way, so any will do there.
        for j in 0..width {
            let own = (0..outputs).map(|k| hessian[(k * width + j, k * width + j)]);
            let filler = own.sum::<f64>() / (outputs * outputs) as f64;
            for (k, l) in (0..outputs).flat_map(|k| (0..=k).map(move |l| (k, l))) {
                hessian[(k * width + j, l * width + j)] += filler;
            }
        }
        Ok(self.penalised(hessian))
    }
}
