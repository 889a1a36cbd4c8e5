//! Ranges and sets of classes that hold the truth as often as asked: split conformal prediction (Papadopoulos and
//! others, 2002; Sadinle, Lei and Wasserman, 2019), calibrated on out-of-fold predictions.

use ml_catalog::Node;
use ml_catalog::guard::{Novelty, column_of};
use ml_core::nalgebra::DMatrix;
use ml_core::scores::argmax;
use ml_core::{Error, Features, Model as _, Regressor, Result, check};
use serde::{Deserialize, Serialize};

use crate::metric::no_and_yes;
use crate::model::{Contents, Model};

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
    /// The score of a `residual` that is in units of the noise.
    pub fn score(residual: f64, [below, above]: [f64; 2]) -> f64 {
        (-residual / below).max(residual / above)
    }

    /// The score of a `class`, given the `probabilities` of all. The likeliest is in every set.
    pub fn class_score(class: usize, probabilities: &[f64]) -> f32 {
        let is_likeliest = class == argmax(probabilities.iter().copied());
        if is_likeliest { 0.0 } else { -probabilities[class].max(f64::MIN_POSITIVE).ln() as f32 }
    }

    /// The score that this share of new rows will not exceed.
    fn bound(&self, level: f64) -> Result<f32> {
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

impl Contents {
    pub(crate) fn check_calibrations(&self) -> Result<()> {
        let features = self.schema.n_features();
        let is_sound = |Errors { scores, sides, range, noise, growth }: &Errors| {
            let fits = |own: &Noise| {
                own.columns.iter().all(|&column| column < features)
                    && own.model.n_features() == own.columns.len() + 1
                    && (0.0..=1.0).contains(&own.power)
            };
            scores.is_sorted()
                && scores
                    .iter()
                    .map(|&own| f64::from(own))
                    .chain(*sides)
                    .all(|own| own >= 0.0 && own.is_finite())
                && range[0] <= range[1]
                && noise.iter().all(fits)
                && growth.iter().all(|Growth { column, sizes }| {
                    *column < features
                        && !sizes.is_empty()
                        && sizes.iter().all(|own| own.is_normal() && *own > 0.0)
                })
        };
        let fits = |Calibration { only_for, targets }: &Calibration| {
            only_for.iter().all(|own| own.0 < features)
                && targets.len() == self.targets.len()
                && targets.iter().all(is_sound)
        };
        check::saved(self.calibrations.iter().all(fits), "the intervals do not fit the model")
    }
}

impl Model {
    /// The model whose predictions also have [bounds](crate::TargetPredictions::bounds) or
    /// [sets of classes](crate::TargetPredictions::sets) that hold the truth in this share of new rows, such as 0.9.
    pub fn with_interval(mut self, level: f64) -> Result<Self> {
        check::proper_fraction("the interval", level)?;
        if self.task() == ml_catalog::Task::Rank {
            return Err(Error::Unsupported(
                "the model's scores only order rows, so it gives no intervals".to_owned(),
            ));
        }
        if !self.task().has_target() {
            return Err(Error::Unsupported(
                "the model has no target, so it gives no intervals".to_owned(),
            ));
        }
        if self.contents.calibrations.is_empty() {
            return Err(match self.trained().and_then(|own| own.rows) {
                Some(_) => Error::Unsupported(
                    "intervals need held-out predictions of numbers or probabilities; train the model again, without --no-cv"
                        .to_owned(),
                ),
                None => crate::record::lacks("record of its errors"),
            });
        }
        self.contents
            .calibrations
            .iter()
            .flat_map(|own| &own.targets)
            .try_for_each(|own| own.bound(level).map(drop))?;
        self.level = Some(level);
        self.with_sound_sets()
    }

    /// Errors that were measured at training's class shares do not hold at others.
    pub(crate) fn with_sound_sets(self) -> Result<Self> {
        match self.level.is_some() && self.contents.prior_shift.is_some() {
            true => Err(Error::Unsupported(
                "sets of classes hold only at the class shares of training; leave out the interval or the priors".to_owned(),
            )),
            false => Ok(self),
        }
    }

    /// For each target. A row of several kinds gets the widest.
    pub(crate) fn covers(
        &self,
        x: Features<'_>,
        outputs: &DMatrix<f64>,
        level: f64,
    ) -> Result<Vec<Cover>> {
        let rows_of = |own: &Calibration| match &own.only_for {
            Some((column, novelty)) => column_of(x, *column)
                .into_iter()
                .enumerate()
                .filter(|own| novelty.holds_for(own.1))
                .map(|own| own.0)
                .collect(),
            None => Vec::from_iter(0..x.nrows()),
        };
        let kinds: Vec<_> =
            self.contents.calibrations.iter().map(|own| (own, rows_of(own))).collect();
        let of_target = |target: usize| {
            let kinds = kinds
                .iter()
                .filter(|own| !own.1.is_empty())
                .map(|(own, rows)| (&own.targets[target], &rows[..]));
            match self.targets() {
                own if own[target].classes.is_none() => {
                    bounds(kinds, x, outputs.column(target).as_slice(), level)
                }
                [_] => sets(kinds, outputs, level),
                _ => sets(kinds, &no_and_yes(outputs, target), level),
            }
        };
        (0..self.targets().len()).map(of_target).collect()
    }
}

fn bounds<'a>(
    kinds: impl Iterator<Item = (&'a Errors, &'a [usize])>,
    x: Features<'_>,
    predictions: &[f64],
    level: f64,
) -> Result<Cover> {
    let mut bounds: Vec<_> = predictions.iter().map(|&own| (own, own)).collect();
    for (errors, rows) in kinds {
        let mut noise = match &errors.noise {
            Some(Noise { columns, model, power }) => {
                let sizes = model.values((&Noise::features(columns, x, predictions)).into())?;
                sizes.into_iter().map(|size| Noise::of(size, *power)).collect()
            }
            None => vec![1.0; x.nrows()],
        };
        let growth = errors.growth.iter().flat_map(|own| own.of(x));
        noise.iter_mut().zip(growth).for_each(|(noise, growth)| *noise *= growth);
        let (reach, [least, most]) = (f64::from(errors.bound(level)?), errors.range);
        for &row in rows {
            let ([below, above], (low, high)) =
                (errors.sides.map(|side| side * reach * noise[row]), bounds[row]);
            let own = predictions[row];
            bounds[row] = (low.min((own - below).max(least)), high.max((own + above).min(most)));
        }
    }
    Ok(Cover::Bounds(bounds))
}

fn sets<'a>(
    kinds: impl Iterator<Item = (&'a Errors, &'a [usize])>,
    probabilities: &DMatrix<f64>,
    level: f64,
) -> Result<Cover> {
    let mut reach = vec![0.0_f32; probabilities.nrows()];
    for (errors, rows) in kinds {
        let own = errors.bound(level)?;
        rows.iter().for_each(|&row| reach[row] = reach[row].max(own));
    }
    let of_row = |(row, reach): (usize, f32)| {
        let own: Vec<_> = probabilities.row(row).iter().copied().collect();
        let mut classes = Vec::from_iter(0..own.len());
        classes.sort_by(|&a, &b| own[b].total_cmp(&own[a]));
        classes.into_iter().take_while(|&class| Errors::class_score(class, &own) <= reach).collect()
    };
    Ok(Cover::Sets(reach.into_iter().enumerate().map(of_row).collect()))
}
