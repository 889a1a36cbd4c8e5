//! A model's bounds and sets of classes, from its [calibrations](crate::conformal).

use ml_catalog::Task;
use ml_catalog::guard::column_of;
use ml_core::nalgebra::DMatrix;
use ml_core::{Error, Features, Regressor, Result, check};

use crate::conformal::{Calibration, Cover, Errors, Noise};
use crate::metric::no_and_yes;
use crate::model::{Contents, Model};

impl Contents {
    pub(crate) fn check_calibrations(&self) -> Result<()> {
        let features = self.schema.n_features();
        let fits = |Calibration { only_for, targets }: &Calibration| {
            only_for.iter().all(|own| own.0 < features)
                && targets.len() == self.targets.len()
                && targets.iter().all(|own| own.is_sound(features))
        };
        check::saved(self.calibrations.iter().all(fits), "the intervals do not fit the model")
    }
}

impl Model {
    /// The model whose predictions also have [bounds](crate::TargetPredictions::bounds) or
    /// [sets of classes](crate::TargetPredictions::sets) that hold the truth in this share of new rows, such as 0.9.
    pub fn with_interval(mut self, level: f64) -> Result<Self> {
        check::proper_fraction("the interval", level)?;
        let calibrations = &self.contents.calibrations;
        if calibrations.is_empty() {
            let refusal = match self.task() {
                Task::Rank => "the model's scores only order rows, so it gives no intervals",
                task if !task.has_target() => "the model has no target, so it gives no intervals",
                _ if self.trained().is_some_and(|own| own.rows.is_some()) => {
                    "intervals need held-out predictions of numbers or probabilities; train the model again, without --no-cv"
                }
                _ => return Err(crate::record::lacks("record of its errors")),
            };
            return Err(Error::Unsupported(refusal.to_owned()));
        }
        for errors in calibrations.iter().flat_map(|own| &own.targets) {
            errors.bound(level)?;
        }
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
