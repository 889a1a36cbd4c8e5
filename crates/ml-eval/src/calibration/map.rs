//! A fitted map from scores to log probabilities.

use std::cell::LazyCell;

use ml_core::graph::Tensor;
use ml_core::nalgebra::DMatrix;
use ml_core::{Classes, Error, Result, check};
use serde::{Deserialize, Serialize};

use super::isotonic::Staircase;
use crate::Scores;
use crate::margins::leads;
use crate::metrics::Rows;

ml_core::choice! {
    /// How scores become probabilities.
    pub enum CalibrationMethod {
        /// softmax(a · scoreₖ + bₖ) by maximum likelihood, which for two classes is Platt scaling.
        ///
        /// Each row's target is softened by its class's size, so that separable classes give finite scores.
        /// A score that already means certainty counts no more for being wilder still.
        /// The slope is never negative: scores that carry no signal give each class its share of the rows.
        Platt = "platt",
        /// For each class, any rising function of its lead over the best other class. It needs about a
        /// thousand rows. Of n rows, no probability comes nearer to 0 or 1 than 1 / (n + 2).
        Isotonic = "isotonic",
    }
}

pub(super) struct Scored {
    pub(super) scores: Vec<f64>,
    pub(super) class: usize,
    pub(super) weight: f64,
}

/// Held-out scores, and the weight of each class.
pub(super) struct Evidence {
    pub(super) totals: Vec<f64>,
    /// The observations of each class. However light, a row is one.
    pub(super) counts: Vec<f64>,
    pub(super) rows: Vec<Scored>,
}

/// A map from a classifier's scores to log probabilities, up to a constant for each row.
///
/// [`Calibrated`](crate::Calibrated) fits one out of fold. Fit one directly to scores of rows that the
/// classifier was not trained on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Map>")]
pub struct Calibration(Vec<Map>);

/// The map of one class.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Map {
    Linear { slope: f64, offset: f64 },
    Isotonic(Staircase),
}

impl Calibration {
    /// Fits the map. A class without held-out rows counts as half a row, unless its score is always −∞.
    pub fn fit(
        method: CalibrationMethod,
        truth: &Classes,
        scores: &Scores,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let rows = Rows::new(truth, scores, weights)?;
        let Scores(scores) = scores;
        check::count("score columns", truth.n_classes(), scores.ncols())?;
        check::no_overflow(scores.iter().filter(|&&score| score != f64::NEG_INFINITY))?;
        let mut totals = vec![0.0; truth.n_classes()];
        rows.iter().for_each(|(row, weight)| totals[truth.indices()[row]] += weight);
        if method == CalibrationMethod::Isotonic {
            let leads = leads(scores);
            let of_class = |class| {
                let event = |(row, weight): (usize, f64)| {
                    (leads[(row, class)], truth.indices()[row] == class, weight)
                };
                Map::Isotonic(Staircase::fit(rows.iter().map(event).collect()))
            };
            return Ok(Self((0..totals.len()).map(of_class).collect()));
        }
        let mean_weight = totals.iter().sum::<f64>() / rows.iter().count() as f64;
        totals
            .iter_mut()
            .filter(|total| **total == 0.0)
            .for_each(|total| *total = 0.5 * mean_weight);
        let scored = |(row, weight)| Scored {
            scores: scores.row(row).iter().copied().collect(),
            class: truth.indices()[row],
            weight,
        };
        let mut counts = vec![0.0; totals.len()];
        rows.iter().for_each(|(row, weight)| counts[truth.indices()[row]] += weight.max(1.0));
        let (slope, offsets) =
            Evidence { totals, counts, rows: rows.iter().map(scored).collect() }.platt()?;
        Ok(Self(offsets.into_iter().map(|offset| Map::Linear { slope, offset }).collect()))
    }

    /// The number of classes.
    pub fn n_classes(&self) -> usize {
        self.0.len()
    }

    /// The calibrated scores, whose softmax is the probabilities. A score of −∞ stays.
    pub fn apply(&self, Scores(scores): &Scores) -> Result<Scores> {
        check::count("score columns", self.n_classes(), scores.ncols())?;
        let leads = LazyCell::new(|| leads(scores));
        let calibrated = |row, class: usize| match (&self.0[class], scores[(row, class)]) {
            (_, f64::NEG_INFINITY) => f64::NEG_INFINITY,
            (Map::Linear { slope, offset }, score) => {
                (slope * score + offset).clamp(f64::MIN, f64::MAX)
            }
            (Map::Isotonic(staircase), _) => staircase.at(leads[(row, class)]).ln(),
        };
        Ok(Scores(DMatrix::from_fn(scores.nrows(), scores.ncols(), calibrated)))
    }

    /// As [`apply`](Self::apply), in a graph.
    pub(super) fn export<'g>(&self, scores: Tensor<'g>) -> Tensor<'g> {
        let is_best = scores.is_argmax(self.n_classes());
        let second = is_best.choose(f64::NEG_INFINITY, scores).highest();
        let leads = scores - is_best.choose(second, scores.highest());
        let calibrated = |(class, map): (usize, &Map)| match map {
            Map::Linear { slope, offset } => scores.column(class) * *slope + *offset,
            Map::Isotonic(staircase) => leads.column(class).interpolate(&staircase.0).ln(),
        };
        scores
            .equals(f64::NEG_INFINITY)
            .choose(scores, Tensor::beside(self.0.iter().enumerate().map(calibrated)))
    }
}

impl TryFrom<Vec<Map>> for Calibration {
    type Error = Error;
    fn try_from(maps: Vec<Map>) -> Result<Self> {
        let sound = |map: &Map| match map {
            Map::Linear { slope, offset } => slope.is_finite() && offset.is_finite(),
            Map::Isotonic(staircase) => staircase.is_sound(),
        };
        check::saved(maps.iter().all(sound), "the calibration is not finite")?;
        Ok(Self(maps))
    }
}
