//! One row's outputs, each as a base and a share for every column, and how those pass through functions.

use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::scores::softmax;

/// A probability of 0 has no logarithm, so it counts as this.
pub(super) const LEAST_PROBABILITY: f64 = 1e-9;
/// The score of a class that had no training rows.
pub(super) const ABSENT: f64 = -700.0;

#[derive(Debug, Clone)]
pub(super) struct Shares {
    pub base: DVector<f64>,
    /// Outputs × columns.
    pub parts: DMatrix<f64>,
    /// Whether they are scores, whose softmax is the model's outputs.
    pub are_scores: bool,
}

impl Shares {
    pub(super) fn new(base: DVector<f64>, columns: usize, are_scores: bool) -> Self {
        Self { parts: DMatrix::zeros(base.len(), columns), base, are_scores }
    }

    pub(super) fn credit(&mut self, output: usize, column: usize, value: f64) {
        self.parts[(output, column)] += value;
    }

    /// Scales the shares of one `output` to lead from `base` to `end`.
    pub(super) fn stretch(
        &mut self,
        output: usize,
        base: f64,
        end: f64,
        slope_if_level: impl FnOnce() -> f64,
    ) {
        let mut own = self.parts.row_mut(output);
        let is_level = own.sum().abs() <= 1e-9 * own.iter().map(|part| part.abs()).sum::<f64>();
        let slope = if is_level { slope_if_level() } else { (end - base) / own.sum() };
        own *= slope;
        self.base[output] = if is_level { end - own.sum() } else { base };
    }

    /// The shares of a rising `function` of each output: all are scaled alike (Shrikumar and others, 2017).
    pub(super) fn map(mut self, function: impl Fn(usize, f64) -> f64) -> Self {
        for output in 0..self.base.len() {
            let (base, own) = (self.base[output], self.parts.row(output));
            let (end, step) = (base + own.sum(), 1e-6 * own.amax());
            let slope = || match step > 0.0 {
                true => (function(output, base + step) - function(output, base)) / step,
                false => 0.0,
            };
            self.stretch(output, function(output, base), function(output, end), slope);
        }
        self
    }

    /// The base and the shares of ln Σ exp(score) over these `classes`. Each class weighs by its mean probability
    /// on the way from the base to the row, corrected so that the shares add up (Gonzalez, 1996).
    fn log_total(&self, classes: &[usize]) -> (f64, DMatrix<f64>) {
        const POINTS: usize = 8;
        let (base, parts) = (self.base.select_rows(classes), self.parts.select_rows(classes));
        let way = parts.column_sum();
        let at = |share: f64| {
            let mut scores = &base + share * &way;
            (softmax(scores.as_mut_slice()), scores)
        };
        let along = (0..POINTS).map(|point| at((point as f64 + 0.5) / POINTS as f64).1);
        let mut weights = along.sum::<DVector<f64>>() / POINTS as f64;
        // Only classes that have any weight take up the correction.
        let direction = way.add_scalar(-weights.dot(&way)).component_mul(&weights);
        let (start, length) = (at(0.0).0, direction.dot(&way));
        if length > 1e-9 {
            weights += (at(1.0).0 - start - weights.dot(&way)) / length * direction;
        }
        (start, DMatrix::from_row_slice(1, classes.len(), weights.as_slice()) * parts)
    }

    /// As shares of the model's own outputs.
    pub(super) fn into_outputs(mut self) -> Self {
        if !std::mem::take(&mut self.are_scores) {
            return self;
        }
        let (base, parts) = self.log_total(&Vec::from_iter(0..self.base.len()));
        self.base.add_scalar_mut(-base);
        self.parts.row_iter_mut().for_each(|mut own| own -= parts.row(0));
        self.map(|_, logarithm| logarithm.exp())
    }

    /// As shares of the logarithms of the probabilities, to which `floor` is added.
    pub(super) fn into_logarithms(self, floor: f64) -> Self {
        let logarithm = |_, probability: f64| (probability + floor).max(LEAST_PROBABILITY).ln();
        Self { are_scores: true, ..self.into_outputs().map(logarithm) }
    }

    /// The base and the shares of one `output`.
    pub(super) fn of(&self, output: usize) -> (f64, Vec<f64>) {
        (self.base[output], self.parts.row(output).iter().copied().collect())
    }

    /// The same for the log odds of a `class` against the rest, from scores.
    pub(super) fn log_odds(&self, class: usize) -> (f64, Vec<f64>) {
        let (base, parts) =
            self.log_total(&Vec::from_iter((0..self.base.len()).filter(|&own| own != class)));
        (self.base[class] - base, (self.parts.row(class) - parts.row(0)).iter().copied().collect())
    }
}
