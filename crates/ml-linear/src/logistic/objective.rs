//! The penalised cross-entropy and its gradient.
//!
//! Both keep their relative precision as the loss of a row nears 0, which is where separable data and
//! weak penalties put the optimum.

use std::ops::Range;

use ml_core::nalgebra::DMatrix;
use ml_core::scores::{from_margins, softmax_rows};
use ml_core::{Classes, Result, Samples};
use ml_linalg::{Design, LinearPredictor, dot, exp_in_place, vectorised};

use crate::passes;

/// Two classes share one score.
pub(crate) fn outputs_for(n_classes: usize) -> usize {
    if n_classes == 2 { 1 } else { n_classes }
}

/// Σ wᵢ (−ln P(yᵢ | xᵢ)) + ½ `penalty` ‖β‖², on data in which every class has weight.
pub(super) struct Objective<'a> {
    pub(super) data: &'a Samples<'a, Classes>,
    pub(super) design: Design<'a>,
    pub(super) outputs: usize,
    pub(super) penalty: f64,
}

/// Parameters, outputs × design columns, with the objective and its gradient there.
pub(super) struct Point {
    pub(super) parameters: DMatrix<f64>,
    pub(super) value: f64,
    pub(super) gradient: DMatrix<f64>,
}

impl<'a> Objective<'a> {
    pub(super) fn new(data: &'a Samples<'a, Classes>, fit_intercept: bool, penalty: f64) -> Self {
        let design = passes::design(data.x(), data.weights(), fit_intercept);
        Self { data, design, outputs: outputs_for(data.target().n_classes()), penalty }
    }

    /// The best parameters among those that ignore the features.
    pub(super) fn start(&self) -> DMatrix<f64> {
        let mut parameters = DMatrix::zeros(self.outputs, self.design.ncols());
        if self.design.features().start > 0 {
            let logs: Vec<f64> = self.data.class_totals().into_iter().map(f64::ln).collect();
            match logs[..] {
                [first, second] => parameters[0] = second - first,
                _ => parameters.column_mut(0).copy_from_slice(&logs),
            }
        }
        center_outputs(parameters)
    }

    pub(super) fn at(&self, parameters: DMatrix<f64>) -> Point {
        let (mut value, mut gradient) =
            self.design.loss_and_gradient(&parameters, |rows, scores| {
                if self.outputs == 1 {
                    self.binary(rows, scores)
                } else {
                    self.multinomial(rows, scores)
                }
            });
        let pairs = gradient.as_mut_slice().iter_mut().zip(parameters.as_slice());
        for (slope, coefficient) in pairs.skip(self.design.features().start * self.outputs) {
            value += 0.5 * self.penalty * coefficient * coefficient;
            *slope += self.penalty * coefficient;
        }
        Point { parameters, value, gradient }
    }

    pub(super) fn predictor(&self, parameters: &DMatrix<f64>) -> Result<LinearPredictor> {
        LinearPredictor::from_parameters(&self.design, parameters)
    }

    /// Rows × classes, or a single row if the parameters ignore the features.
    pub(super) fn probabilities(&self, parameters: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        let predictor = self.predictor(parameters)?;
        let scores = match predictor.coefficients().iter().all(|&coefficient| coefficient == 0.0) {
            true => DMatrix::from_row_slice(1, self.outputs, predictor.intercepts()),
            false => predictor.apply(self.data.x())?,
        };
        Ok(softmax_rows(if self.outputs == 1 { from_margins(scores.as_slice()) } else { scores }))
    }

    fn binary(&self, rows: Range<usize>, scores: &mut [f64]) -> f64 {
        let (classes, mut losses) =
            (&self.data.target().indices()[rows.clone()], vec![0.0; rows.len()]);
        let weights = self
            .data
            .weights()
            .map_or_else(|| vec![1.0; rows.len()], |own| own[rows.clone()].to_vec());
        losses.iter_mut().zip(&*scores).for_each(|(loss, score)| *loss = -score.abs());
        exp_in_place(&mut losses);
        vectorised(
            #[inline(always)]
            || {
                for ((score, loss), (&class, weight)) in
                    scores.iter_mut().zip(&mut losses).zip(classes.iter().zip(&weights))
                {
                    let (decay, sign) = (*loss, if class == 0 { -1.0 } else { 1.0 });
                    let margin = sign * *score;
                    *loss = if margin >= 0.0 { 0.0 } else { -margin } + ln_1p_of_share(decay);
                    *score =
                        -sign * weight * if margin >= 0.0 { decay } else { 1.0 } / (1.0 + decay);
                }
            },
        );
        dot(&losses, &weights)
    }

    /// Works down each class's column of scores, so that the loops vectorise.
    fn multinomial(&self, rows: Range<usize>, scores: &mut [f64]) -> f64 {
        let (height, classes) = (rows.len(), &self.data.target().indices()[rows.clone()]);
        let own = |i: usize| classes[i] * height + i;
        let mut highest = vec![f64::NEG_INFINITY; height];
        for_each_cell(scores, &mut highest, |score, top| {
            *top = if *score > *top { *score } else { *top }
        });
        for_each_cell(scores, &mut highest, |score, top| *score -= *top);
        let shortfalls: Vec<f64> = (0..height).map(|i| -scores[own(i)]).collect();
        exp_in_place(scores);
        // Each row's own term is set aside, so that the sum of the others is not lost beside it.
        let mut factors: Vec<f64> =
            (0..height).map(|i| std::mem::take(&mut scores[own(i)])).collect();
        let mut others = vec![0.0; height];
        for_each_cell(scores, &mut others, |term, sum| *sum += *term);
        let mut loss = 0.0;
        for (i, row) in rows.enumerate() {
            let (weight, own_term) = (self.data.weight(row), factors[i]);
            loss += weight * (shortfalls[i] + (others[i] + (own_term - 1.0)).ln_1p());
            factors[i] = weight / (own_term + others[i]);
            scores[own(i)] = -others[i];
        }
        for_each_cell(scores, &mut factors, |term, factor| *term *= *factor);
        loss
    }
}

/// ln(1 + x) for x from 0 to 1, as 2 artanh(x / (2 + x)), whose series vectorises.
#[inline(always)]
fn ln_1p_of_share(x: f64) -> f64 {
    const TERMS: u32 = 17;
    let (ratio, mut series) = (x / (2.0 + x), 0.0);
    let square = ratio * ratio;
    for k in (0..TERMS).rev() {
        series = series * square + 2.0 / f64::from(2 * k + 1);
    }
    series * ratio
}

/// Calls `visit` with each cell of a column-major matrix and the entry of `by_row` for its row.
#[inline(always)]
fn for_each_cell(cells: &mut [f64], by_row: &mut [f64], visit: impl Fn(&mut f64, &mut f64)) {
    for column in cells.chunks_exact_mut(by_row.len()) {
        column.iter_mut().zip(by_row.iter_mut()).for_each(|(cell, entry)| visit(cell, entry));
    }
}

/// Adding one function to every class's score changes no probability. This picks the parameters that
/// sum to 0 over the classes, which a penalty prefers too.
pub(super) fn center_outputs(mut parameters: DMatrix<f64>) -> DMatrix<f64> {
    let outputs = parameters.nrows();
    if outputs > 1 {
        for column in parameters.as_mut_slice().chunks_exact_mut(outputs) {
            let mean = column.iter().sum::<f64>() / outputs as f64;
            column.iter_mut().for_each(|parameter| *parameter -= mean);
        }
    }
    parameters
}
