//! Ranges and sets of classes that hold the truth as often as asked: split conformal prediction (Papadopoulos and
//! others, 2002; Sadinle, Lei and Wasserman, 2019), calibrated on out-of-fold predictions.

use ml_catalog::Node;
use ml_catalog::guard::{Novelty, column_of};
use ml_core::nalgebra::DMatrix;
use ml_core::scores::argmax;
use ml_core::{Error, Features, Model as _, Result};
use serde::{Deserialize, Serialize};

/// How a model erred on one kind of row.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Calibration {
    /// It is for the rows that are new in this feature, or else for all.
    pub only_for: Option<(usize, Novelty)>,
    /// One for each target.
    pub targets: Vec<Errors>,
}

/// How far the truth was from the predictions of one target.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Errors {
    /// Evenly spaced quantiles of the held-out rows' [scores](Self::score), in rising order.
    pub scores: Vec<f32>,
    /// For numbers, how far a score of 1 reaches below and above the prediction, in units of the noise.
    pub sides: [f64; 2],
    /// The values that the target does not pass.
    pub range: [f64; 2],
    /// Unless it is the same in all rows.
    pub noise: Option<Noise>,
    /// For forecasts, a further factor on the noise.
    pub growth: Option<Growth>,
}

/// How errors grow with the number of steps ahead.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Growth {
    /// The feature that has that number.
    pub column: usize,
    /// Their size at 1 step, 2 steps and so on.
    pub sizes: Vec<f64>,
}

impl Growth {
    /// The size for each row.
    pub fn of(&self, x: Features<'_>) -> Vec<f64> {
        let size = |ahead: f64| self.sizes[(ahead as usize).clamp(1, self.sizes.len()) - 1];
        column_of(x, self.column).into_iter().map(size).collect()
    }
}

/// A model of the size of a row's error.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Noise {
    /// The features that it takes, before the prediction.
    pub columns: Vec<usize>,
    /// It predicts the size as a multiple of the mean.
    pub model: Node,
    /// The power of that which is believed.
    pub power: f64,
}

impl Noise {
    /// What its model takes.
    pub fn features(columns: &[usize], x: Features<'_>, predictions: &[f64]) -> DMatrix<f64> {
        let cells = columns
            .iter()
            .flat_map(|&column| column_of(x, column))
            .chain(predictions.iter().copied());
        DMatrix::from_iterator(x.nrows(), columns.len() + 1, cells)
    }

    /// The noise that a predicted `size` stands for. It is never 0, as no model can be sure of that.
    pub fn of(size: f64, power: f64) -> f64 {
        (size.max(0.0) + 0.02).powf(power)
    }
}

impl Errors {
    /// With these `scores`, the same on both sides and in all rows, and without limits.
    pub fn new(scores: Vec<f32>) -> Self {
        Self { scores, sides: [1.0; 2], range: [f64::MIN, f64::MAX], noise: None, growth: None }
    }

    /// The score of a `residual` that is in units of the noise.
    pub fn score(residual: f64, [below, above]: [f64; 2]) -> f64 {
        (-residual / below).max(residual / above)
    }

    /// The score of a `class`, given the `probabilities` of all. The likeliest is in every set.
    pub fn class_score(class: usize, probabilities: &[f64]) -> f32 {
        let is_likeliest = class == argmax(probabilities.iter().copied());
        if is_likeliest { 0.0 } else { -probabilities[class].max(f64::MIN_POSITIVE).ln() as f32 }
    }

    /// Whether they fit a model of so many `features`.
    pub(crate) fn is_sound(&self, features: usize) -> bool {
        let Self { scores, sides, range, noise, growth } = self;
        let fits = |own: &Noise| {
            own.columns.iter().all(|&column| column < features)
                && own.model.n_features() == own.columns.len() + 1
                && (0.0..=1.0).contains(&own.power)
        };
        let mut sizes = scores.iter().map(|&own| f64::from(own)).chain(*sides);
        scores.is_sorted()
            && sizes.all(|own| own >= 0.0 && own.is_finite())
            && range[0] <= range[1]
            && noise.iter().all(fits)
            && growth.iter().all(|Growth { column, sizes }| {
                *column < features
                    && !sizes.is_empty()
                    && sizes.iter().all(|own| own.is_normal() && *own > 0.0)
            })
    }

    /// The score that this share of new rows will not exceed.
    pub(crate) fn bound(&self, level: f64) -> Result<f32> {
        let count = self.scores.len() as f64;
        let rank = (level * (count + 1.0) - 1e-9).ceil().max(1.0) as usize;
        self.scores.get(rank - 1).copied().ok_or_else(|| {
            let most = (1000.0 * count / (count + 1.0)).floor() / 1000.0;
            Error::parameter(
                "the interval",
                level,
                format!("at most {most}, which is all that the held-out rows can tell"),
            )
        })
    }
}

/// What holds the truth, for each row of one target.
#[derive(Debug, Clone)]
pub(crate) enum Cover {
    Bounds(Vec<(f64, f64)>),
    /// Indices of classes, the likeliest first.
    Sets(Vec<Vec<usize>>),
}
