//! Limits on what a model is asked, and on what it answers.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::{Error, Features, Model, OwnedFeatures, Result, VectorRegressor, Warning, check};
use serde::{Deserialize, Serialize};

use super::{column_of, relayed, with_columns};
use crate::node::Node;

/// The range within which the cells of one column are kept.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// The index of the feature.
    pub column: usize,
    /// The least value.
    pub low: f64,
    /// The greatest.
    pub high: f64,
    /// A cell beyond comes back by a multiple of this, so that a date keeps its hour, weekday and season. With 0,
    /// it stops at the limit.
    pub period: f64,
}

impl Limits {
    /// Whether the `cell` lies beyond.
    pub fn excludes(&self, cell: f64) -> bool {
        cell < self.low || cell > self.high
    }

    fn keep(&self, cell: f64) -> f64 {
        match self.period > 0.0 {
            true if cell > self.high => self.high - (self.high - cell).rem_euclid(self.period),
            true if cell < self.low => self.low + (cell - self.low).rem_euclid(self.period),
            _ => cell.clamp(self.low, self.high),
        }
    }

    /// `x` within `all` limits, unless it is so already.
    pub fn apply(all: &[Self], x: Features<'_>) -> Result<Option<OwnedFeatures>> {
        let changed = |limits: &Self| {
            let cells = column_of(x, limits.column);
            let is_beyond = cells.iter().any(|&cell| limits.excludes(cell));
            is_beyond
                .then(|| (limits.column, cells.iter().map(|&cell| limits.keep(cell)).collect()))
        };
        let columns: Vec<_> = all.iter().filter_map(changed).collect();
        if columns.is_empty() {
            return Ok(None);
        }
        x.check_finite_or_missing()?;
        with_columns(x, &columns).map(Some)
    }
}

/// A model whose features are kept within limits, whose numbers may be shifted, and some of whose outputs are never
/// negative.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "(Node, Vec<Limits>, Vec<usize>, f64)")]
pub struct BoundedModel {
    model: Node,
    limits: Vec<Limits>,
    non_negative: Vec<usize>,
    shift: f64,
}

impl TryFrom<(Node, Vec<Limits>, Vec<usize>, f64)> for BoundedModel {
    type Error = Error;
    fn try_from(
        (model, limits, non_negative, shift): (Node, Vec<Limits>, Vec<usize>, f64),
    ) -> Result<Self> {
        Self::new(model, limits, non_negative)?.shifted(shift)
    }
}

impl BoundedModel {
    /// The `model` behind `limits`, which are in the order of their columns, and with its `non_negative` outputs
    /// raised to 0.
    pub fn new(model: Node, limits: Vec<Limits>, non_negative: Vec<usize>) -> Result<Self> {
        let is_sound = |own: &Limits| {
            own.column < model.n_features() && (0.0..=own.high - own.low).contains(&own.period)
        };
        let are_sound =
            limits.iter().all(is_sound) && limits.is_sorted_by(|a, b| a.column < b.column);
        let has_classes = model.as_classifier().is_some() || model.as_multi_label().is_some();
        check::saved(
            are_sound && non_negative.iter().all(|&own| !has_classes && own < model.n_outputs()),
            "the limits do not fit the model",
        )?;
        Ok(Self { model, limits, non_negative, shift: 0.0 })
    }

    /// The same with `shift` added to the number that the model within predicts.
    pub fn shifted(self, shift: f64) -> Result<Self> {
        let fits = shift == 0.0 || shift.is_finite() && self.model.as_regressor().is_some();
        check::saved(fits, "the shift does not fit the model").map(|()| Self { shift, ..self })
    }

    /// What an `answer` of the model within becomes, for this `output`.
    pub fn bounded(&self, output: usize, answer: f64) -> f64 {
        let answer = if self.shift == 0.0 { answer } else { answer + self.shift };
        if self.non_negative.contains(&output) { answer.max(0.0) } else { answer }
    }

    /// The model within.
    pub fn model(&self) -> &Node {
        &self.model
    }

    /// The limits of the features that have any.
    pub fn limits(&self) -> &[Limits] {
        &self.limits
    }

    fn relay(
        &self,
        x: Features<'_>,
        ask: impl Fn(&Node, Features<'_>) -> Result<DMatrix<f64>>,
    ) -> Result<DMatrix<f64>> {
        x.check_width(self.n_features())?;
        let within = Limits::apply(&self.limits, x)?;
        let mut answers = ask(&self.model, within.as_ref().map_or(x, OwnedFeatures::view))?;
        for (output, mut own) in answers.column_iter_mut().enumerate() {
            own.apply(|y| *y = self.bounded(output, *y));
        }
        Ok(answers)
    }
}

impl Model for BoundedModel {
    fn n_features(&self) -> usize {
        self.model.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.model.warnings()
    }

    fn summary(&self) -> Option<String> {
        self.model.summary()
    }
}

relayed!(BoundedModel);

impl Export for BoundedModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let keep = |&Limits { column, low, high, period }: &Limits| {
            let cells = x.column(column);
            if period == 0.0 {
                return (column, cells.clamp(low, high));
            }
            let raised = cells.below(low).choose((cells - low).modulo(period) + low, cells);
            (column, cells.above(high).choose(-(-cells + high).modulo(period) + high, raised))
        };
        let answers =
            self.model.export(x.replaced(self.n_features(), self.limits.iter().map(keep)))?;
        if self.shift == 0.0 && self.non_negative.is_empty() {
            return Ok(answers);
        }
        let floors =
            (0..self.model.n_outputs()).map(|output| self.bounded(output, f64::NEG_INFINITY));
        Ok((answers.outputs + self.shift).max(Vec::from_iter(floors)).into())
    }
}
