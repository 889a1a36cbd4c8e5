//! What candidates said of rows that they had not seen, and the blend that suits those.

use std::collections::BTreeMap;

use ml_catalog::Outcome;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::split::Split;
use ml_core::{Result, Samples, Target};
use ml_eval::{Metric, VectorValues};
use ml_model::MetricName;
use ml_model::internal::Measure;

use super::blend_weights::{Evidence, Weights};
use crate::contest::Contest;

/// A blend is slower and harder to read than one model, so it must gain this share of the loss.
const LEAST_GAIN: f64 = 0.001;
const PARTS: usize = 5;

/// The out-of-fold outputs of several candidates on the same folds.
pub(super) struct OutOfFold<'a> {
    data: &'a Samples<'a, Outcome>,
    measure: Measure<'a>,
    truth: Outcome,
    /// The rows' weights in the metric.
    weights: Vec<f64>,
    /// The same, scaled to add up to the number of different rows, which is how much they can tell.
    worth: Vec<f64>,
    /// For each row, one of [`PARTS`]. Repeated folds put a row into the same part each time.
    parts: Vec<usize>,
    outputs: BTreeMap<usize, VectorValues>,
}

impl<'a> OutOfFold<'a> {
    /// `outputs` has each candidate's on the validation rows of `splits`, if it is still in.
    pub(super) fn new(
        Contest { data, measure, .. }: Contest<'a>,
        splits: &[Split],
        outputs: impl Iterator<Item = Option<VectorValues>>,
    ) -> Self {
        let (mut part_of, mut rows) = (vec![None; data.nrows()], Vec::new());
        for (fold, split) in splits.iter().enumerate() {
            split.test.iter().for_each(|&row| _ = part_of[row].get_or_insert(fold % PARTS));
            rows.extend(&split.test);
        }
        let weights: Vec<_> = rows.iter().map(|&row| data.weight(row)).collect();
        let counted =
            (0..data.nrows()).filter(|&row| part_of[row].is_some() && data.weight(row) > 0.0);
        let scale = counted.count() as f64 / weights.iter().sum::<f64>();

        Self {
            data,
            measure,
            truth: data.target().select(&rows),
            worth: weights.iter().map(|weight| weight * scale).collect(),
            weights,
            parts: rows.iter().filter_map(|&row| part_of[row]).collect(),
            outputs: outputs.enumerate().filter_map(|(index, own)| Some((index, own?))).collect(),
        }
    }

    /// The blend that suits all rows.
    pub(super) fn blend(&self) -> Result<Weights> {
        self.blend_on(&self.worth)
    }

    fn blend_on(&self, worth: &[f64]) -> Result<Weights> {
        let outputs = self.outputs.iter().map(|(&index, outputs)| (index, &outputs.0)).collect();
        let Weights { members, pooling } =
            Evidence { truth: &self.truth, outputs, weights: worth }.weigh(self.measure)?;
        Ok(Weights { members, pooling: pooling.fitted_to(self.data) })
    }

    /// The best `count` candidates, and those that the blend needs.
    pub(super) fn finalists(&self, count: usize) -> Vec<usize> {
        let best = self.ranked(None).into_iter().take(count).map(|best| best.0);
        best.chain(self.blend().into_iter().flat_map(|blend| blend.members)).collect()
    }

    pub(super) fn outputs_of(&self, blend: &Weights) -> VectorValues {
        VectorValues(blend.pooling.pool(blend.members.iter().map(|index| &self.outputs[index].0)))
    }

    /// The candidates from best to worst on the rows that have `weights`.
    fn ranked(&self, weights: Option<&[f64]>) -> Vec<(usize, f64)> {
        let (weights, better) = (weights.unwrap_or(&self.weights), self.measure.name.direction());
        let score = |(&index, outputs)| {
            Some((index, self.measure.measure(&self.truth, outputs, Some(weights)).ok()?))
        };
        let mut ranked: Vec<_> = self.outputs.iter().filter_map(score).collect();
        ranked.sort_by(|a, b| better.prefers(b.1, a.1).cmp(&better.prefers(a.1, b.1)));
        ranked
    }

    /// Whether `blend` is to be chosen over the `single` best candidate.
    pub(super) fn prefers(&self, blend: &Weights, single: usize, weights: Option<&[f64]>) -> bool {
        use MetricName::*;
        // These are at their best with the true probabilities or means, which a proper loss finds with
        // less noise than they do.
        let name = match self.measure.loss() {
            Accuracy | BalancedAccuracy | RocAuc | AveragePrecision | Cost | HammingLoss => LogLoss,
            R2 if self.outputs[&single].0.ncols() == 1 => Rmse,
            other => other,
        };
        let (measure, weights) =
            (Measure { name, ..self.measure }, weights.unwrap_or(&self.weights));
        let score = |outputs| measure.measure(&self.truth, outputs, Some(weights)).ok();
        let blended = self.outputs_of(blend);
        score(&blended).zip(score(&self.outputs[&single])).is_some_and(|(blend, single)| {
            name.direction().prefers(blend, single)
                && (blend - single).abs() > LEAST_GAIN * single.abs()
        })
    }

    /// For each row, the output of what would have been blended and chosen without the rows of its part.
    /// `None` if there is only one part.
    pub(super) fn nested(&self) -> Result<Option<VectorValues>> {
        let count = self.parts.iter().max().map_or(0, |last| last + 1);
        let by_part = try_map(count, |part| {
            let without = |weights: &[f64]| -> Vec<f64> {
                weights
                    .iter()
                    .zip(&self.parts)
                    .map(|(&w, &own)| if own == part { 0.0 } else { w })
                    .collect()
            };
            let weights = without(&self.weights);
            let Some(&(single, _)) = self.ranked(Some(&weights)).first() else { return Ok(None) };
            let blend = self.blend_on(&without(&self.worth))?;
            let is_blended = self.prefers(&blend, single, Some(&weights));
            Ok(Some(if is_blended {
                self.outputs_of(&blend).0
            } else {
                self.outputs[&single].0.clone()
            }))
        })?;
        let by_part = by_part.into_iter().collect::<Option<Vec<_>>>();
        Ok(by_part.map(|by_part| {
            let (rows, columns) = by_part[0].shape();
            VectorValues(DMatrix::from_fn(rows, columns, |row, j| {
                by_part[self.parts[row]][(row, j)]
            }))
        }))
    }
}
