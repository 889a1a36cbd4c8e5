//! Calibrating intervals, sets of classes and quantiles on held-out predictions.

use ml_catalog::guard::{Novelty, column_of};
use ml_catalog::{IntoNode, Outcome};
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::split::inner_splits;
use ml_core::statistics::{Moments, quantile};
use ml_core::{ColumnKind, Context, Learner, Numbers, Regressor, Result, Samples, Target};
use ml_ensemble::{BoostingRegressorLoss, HistGradientBoostingRegressor};
use ml_model::internal::{
    Calibration, Errors, Growth, Noise, STEPS_AHEAD, TELL_OF_NOISE, no_and_yes, thinned,
};
use ml_table::Schema;

use crate::contest::{Validation, feature_named, if_possible};

const MOST_ROWS: usize = 10_000;
const MOST_SCORES: usize = 999;
/// The level for which the shape of the intervals is chosen.
const LEVEL: f64 = 0.9;
/// With fewer rows, intervals are symmetric and equally wide.
const FEWEST_ROWS_FOR_A_SHAPE: usize = 200;
const MOST_TARGETS_WITH_NOISE: usize = 5;
const MOST_COLUMNS_OF_NOISE: usize = 100;
const MOST_LEVELS_OF_NOISE: u32 = 64;
const POWERS: [f64; 3] = [0.5, 0.75, 1.0];
/// A model of the noise must improve the intervals' score by this share.
const LEAST_GAIN: f64 = 0.005;
/// A target's extreme is its limit if this share of the rows lie on it.
const SHARE_AT_A_LIMIT: f64 = 0.02;

/// Some rows of one kind, with what was said of them while they were held out.
pub(super) struct HeldOut {
    /// The feature in which they are new, if there is one that shows it.
    pub only_for: Option<(usize, Novelty)>,
    pub are_forecasts: bool,
    pub rows: Samples<'static, Outcome>,
    pub outputs: DMatrix<f64>,
}

impl HeldOut {
    /// `data` is what the `validation` was of.
    pub(super) fn new(validation: &Validation, data: &Samples<'_, Outcome>) -> Result<Self> {
        let (all, mut is_taken) = (validation.fold_rows.concat(), vec![false; data.nrows()]);
        let has_truth = |row: usize| !matches!(data.target(), Outcome::PartialClasses(y) if y.indices()[row].is_none());
        // Further repeats would count a row again.
        let is_new = |&at: &usize| {
            data.weight(all[at]) > 0.0
                && has_truth(all[at])
                && !std::mem::replace(&mut is_taken[all[at]], true)
        };
        let places = thinned(&Vec::from_iter((0..all.len()).filter(is_new)), MOST_ROWS);
        let rows = data.select(&Vec::from_iter(places.iter().map(|&at| all[at])))?;
        Ok(Self {
            only_for: None,
            are_forecasts: false,
            rows,
            outputs: validation.predictions.0.select_rows(&places),
        })
    }

    /// What to add to the predictions of one number for this `share` of the targets to be at or below them.
    pub(super) fn shift(&self, share: f64) -> Option<f64> {
        let Outcome::Numbers(y) = self.rows.target() else { return None };
        let residual = |(row, y): (usize, &f64)| (y - self.outputs[row], self.rows.weight(row));
        quantile(&mut y.values().iter().enumerate().map(residual).collect::<Vec<_>>(), share)
    }

    /// For a model of this `schema`.
    pub(super) fn calibration(
        &self,
        schema: &Schema,
        context: &Context<'_>,
    ) -> Result<Calibration> {
        let of_classes = |classes: Vec<usize>, probabilities: &DMatrix<f64>| {
            let score = |(row, class)| {
                let own: Vec<_> = probabilities.row(row).iter().copied().collect();
                (Errors::class_score(class, &own).into(), self.rows.weight(row))
            };
            Ok(Errors::new(quantiles(classes.into_iter().enumerate().map(score).collect())))
        };
        let targets = match self.rows.target() {
            Outcome::Classes(y) => vec![of_classes(y.indices().to_vec(), &self.outputs)?],
            Outcome::PartialClasses(y) => {
                vec![of_classes(y.indices().iter().flatten().copied().collect(), &self.outputs)?]
            }
            Outcome::ClassSets(y) => try_map(self.outputs.ncols(), |target| {
                of_classes(y.binary(target).indices().to_vec(), &no_and_yes(&self.outputs, target))
            })?,
            other => {
                let y = other.view().to_columns().unwrap_or_default();
                try_map(y.ncols(), |target| {
                    self.of_numbers(y.column(target).as_slice(), target, schema, context)
                })?
            }
        };
        Ok(Calibration { only_for: self.only_for.clone(), targets })
    }

    fn of_numbers(
        &self,
        y: &[f64],
        target: usize,
        schema: &Schema,
        context: &Context<'_>,
    ) -> Result<Errors> {
        let predictions = self.outputs.column(target);
        let mut residuals: Vec<_> = y.iter().zip(&predictions).map(|(y, own)| y - own).collect();
        let ahead = feature_named(schema, STEPS_AHEAD).filter(|_| self.are_forecasts);
        let growth = ahead.and_then(|column| self.growth(column, &residuals));
        let sizes = growth.iter().flat_map(|own| own.of(self.rows.x()));
        residuals.iter_mut().zip(sizes).for_each(|(residual, size)| *residual /= size);
        let shape = |noise: &[(usize, f64)]| IntervalShape::of(noise, &residuals, &self.rows);
        let (mut best, mut noise) =
            (shape(&Vec::from_iter((0..y.len()).map(|row| (row, 1.0)))), None);
        let may_vary =
            y.len() >= FEWEST_ROWS_FOR_A_SHAPE && self.outputs.ncols() <= MOST_TARGETS_WITH_NOISE;
        let fit = || {
            if_possible(self.noise(&residuals, predictions.as_slice(), schema, &context.quiet()))
        };
        if let Some((model, sizes)) = may_vary.then(fit).transpose()?.flatten() {
            let with = |power| {
                shape(&Vec::from_iter(
                    sizes.iter().map(|&(row, size)| (row, Noise::of(size, power))),
                ))
            };
            let mut bar = (1.0 - LEAST_GAIN) * with(0.0).loss;
            for (power, own) in POWERS.map(|power| (power, with(power))) {
                if own.loss < bar {
                    (bar, best, noise) = (own.loss, own, Some(Noise { power, ..model.clone() }));
                }
            }
        }
        let limit = |end: Option<f64>| {
            end.filter(|end| {
                y.iter().filter(|own| *own == end).count() as f64
                    > (SHARE_AT_A_LIMIT * y.len() as f64).max(4.0)
            })
        };
        let (least, most) =
            (y.iter().copied().reduce(f64::min), y.iter().copied().reduce(f64::max));
        let least = limit(least).or(least.filter(|&own| own >= 0.0).map(|_| 0.0));
        // A forecast's target is relative to its series, whose own limit is applied later.
        let [least, most] = [least, limit(most)].map(|end| end.filter(|_| !self.are_forecasts));
        let range = [least.unwrap_or(f64::MIN), most.unwrap_or(f64::MAX)];
        Ok(Errors { scores: best.scores, sides: best.sides, range, noise, growth })
    }

    /// The mean size of the `residuals` within a fifth of each number of steps ahead, made to rise.
    fn growth(&self, column: usize, residuals: &[f64]) -> Option<Growth> {
        let ahead =
            Vec::from_iter(column_of(self.rows.x(), column).into_iter().map(|own| own as usize));
        let mut sums = vec![[0.0; 2]; ahead.iter().max()? + 1];
        for (row, (&ahead, residual)) in ahead.iter().zip(residuals).enumerate() {
            let ([sizes, weights], weight) = (sums[ahead], self.rows.weight(row));
            sums[ahead] = [sizes + weight * residual.abs(), weights + weight];
        }
        let mean = |ahead: usize| {
            let near = &sums[ahead - ahead / 5..sums.len().min(ahead + ahead / 5 + 1)];
            let [sizes, weights] = [0, 1].map(|part| near.iter().map(|own| own[part]).sum::<f64>());
            sizes / weights
        };
        let means: Vec<_> = (1..sums.len()).map(mean).collect();
        let mut most = *means.iter().find(|own| own.is_normal())?;
        let rising = means.into_iter().map(|own| {
            most = most.max(own);
            most
        });
        Some(Growth { column, sizes: rising.collect() })
    }

    /// A model of the size of the `residuals`, and what such a model says of each row that it has not seen.
    fn noise(
        &self,
        residuals: &[f64],
        predictions: &[f64],
        schema: &Schema,
        context: &Context<'_>,
    ) -> Result<(Noise, Vec<(usize, f64)>)> {
        // Earlier folds had fewer rows to learn from, which a date would take for a trend.
        let tells = |&column: &usize| match schema.fields()[column].kind() {
            Some(ColumnKind::Category { levels }) => (1..=MOST_LEVELS_OF_NOISE).contains(&levels),
            _ if self.are_forecasts => {
                TELL_OF_NOISE.iter().any(|start| schema.fields()[column].name().starts_with(start))
            }
            kind => kind == Some(ColumnKind::Number) && schema.n_singles() <= MOST_COLUMNS_OF_NOISE,
        };
        let columns: Vec<_> =
            (0..schema.n_singles()).filter(tells).take(MOST_COLUMNS_OF_NOISE).collect();
        let kinds =
            columns.iter().map(|&column| self.rows.kinds().get(column)).chain([ColumnKind::Number]);
        let sizes: Vec<_> = residuals.iter().map(|own| own.abs()).collect();
        let mean = Moments::of_slice(&sizes, self.rows.weights()).mean;
        let data = (self.rows.with_features(
            Noise::features(&columns, self.rows.x(), predictions).into(),
            kinds.collect(),
        )?)
        .with_target(Numbers::new(sizes.iter().map(|own| own / mean).collect())?)?;
        let learner = HistGradientBoostingRegressor::new()
            .loss(BoostingRegressorLoss::Poisson)
            .early_stopping(false)
            .max_iter((sizes.len() / 25).clamp(20, 80))
            .max_leaf_nodes(if sizes.len() < 3000 { 4 } else { 10 })
            .min_samples_leaf(30)
            .max_bins(63);
        let splits = inner_splits(&data, 3, 0)?;
        let by_fold = try_map(splits.len(), |fold| {
            let (train, test) = (data.select(&splits[fold].train)?, &splits[fold].test);
            let sizes =
                learner.learn(&train, context)?.values(data.x().select_rows(test).view())?;
            Ok(test.iter().copied().zip(sizes).collect::<Vec<_>>())
        })?;
        Ok((
            Noise { columns, model: learner.learn(&data, context)?.into_node(), power: 1.0 },
            by_fold.concat(),
        ))
    }
}

/// Intervals for one choice of the noise.
struct IntervalShape {
    sides: [f64; 2],
    scores: Vec<f32>,
    /// Their width, with a penalty for each miss that makes the true quantiles best (Gneiting and Raftery, 2007).
    loss: f64,
}

impl IntervalShape {
    /// `noise` has a row and its noise.
    fn of(noise: &[(usize, f64)], residuals: &[f64], rows: &Samples<'_, Outcome>) -> Self {
        let scaled: Vec<_> =
            noise.iter().map(|&(row, own)| (residuals[row] / own, rows.weight(row))).collect();
        let size =
            Moments::of(scaled.iter().map(|own| (own.0.abs(), own.1))).mean.max(f64::MIN_POSITIVE);
        let at = |share: f64| quantile(&mut scaled.clone(), share).unwrap_or(0.0);
        // Of a few ways to share the misses between the two sides, the shortest.
        let ends = [0.5, 0.3, 0.7, 0.1, 0.9]
            .map(|below| below * (1.0 - LEVEL))
            .map(|low| [-at(low), at(low + LEVEL)]);
        let shortest = ends.into_iter().reduce(|best, own| {
            if own[0] + own[1] < 0.98 * (best[0] + best[1]) { own } else { best }
        });
        // Even a few rows show that a model of a high or low quantile errs to one side.
        let is_lopsided = at(0.2) > 0.0 || at(0.8) < 0.0;
        let plain = if is_lopsided { ends[0] } else { [size; 2] };
        let sides = shortest.filter(|_| scaled.len() >= FEWEST_ROWS_FOR_A_SHAPE).unwrap_or(plain);
        let sides = sides.map(|side| side.max(0.05 * size));
        let mut scores: Vec<_> =
            scaled.iter().map(|own| (Errors::score(own.0, sides), own.1)).collect();
        let reach = quantile(&mut scores, LEVEL).unwrap_or(0.0);
        let loss = |(&(_, noise), &(residual, weight)): (&(usize, f64), &(f64, f64))| {
            let miss = (-residual - reach * sides[0]).max(residual - reach * sides[1]).max(0.0);
            weight * noise * (reach * (sides[0] + sides[1]) + 2.0 / (1.0 - LEVEL) * miss)
        };
        Self { sides, loss: noise.iter().zip(&scaled).map(loss).sum(), scores: quantiles(scores) }
    }
}

/// Evenly spaced quantiles of weighted `scores`. A few of equal weight are their own.
fn quantiles(mut scores: Vec<(f64, f64)>) -> Vec<f32> {
    scores.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut total, mut squares) = (0.0, 0.0);
    for pair in &mut scores {
        (total, squares) = (total + pair.1, squares + pair.1 * pair.1);
        pair.1 = total;
    }
    // Uneven weights tell as much as fewer rows would (Kish, 1965).
    let count = ((total * total / squares).round() as usize).min(MOST_SCORES);
    let at = |index: usize| {
        scores.partition_point(|own| own.1 < total * (index as f64 + 0.5) / count as f64)
    };
    (0..count).map(|index| scores[at(index)].0.clamp(0.0, f32::MAX.into()) as f32).collect()
}
