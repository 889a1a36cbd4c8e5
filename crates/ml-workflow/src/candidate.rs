//! A learner from the catalog together with its preprocessing, for any kind of target.

use ml_core::parallel::try_map;
use ml_core::settings::{Setting, Settings, Value};
use ml_core::{Abilities, Batch, Context, Error, Learner, OwnedFeatures, Result, Samples, Target};
use ml_eval::{Calibration, CalibrationMethod, cross_validate_with};

use crate::MetricName;
use crate::catalog::{Algorithm, Fitted};
use crate::folds::Folds;
use crate::log_target::{Exponential, logarithm};
use crate::metric::Measure;
use crate::outcome::{Form, Outcome};
use crate::predictor::{Predictor, SavedPredictor, as_scores};
use crate::prepare::{Preparation, Preprocessing, Recipe, Texts};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Candidate {
    pub(crate) algorithm: Algorithm,
    pub(crate) preprocessing: Preprocessing,
    /// Whether columns are standardised for a learner that minds their units.
    pub(crate) scales: bool,
    /// Whether the table is sparse, which takes other preprocessing than a dense one.
    pub(crate) for_sparse: bool,
    /// How the probabilities of one target of classes are recalibrated, and on which folds.
    pub(crate) calibration: Option<(CalibrationMethod, Folds)>,
}

/// Training rows after the preprocessing, which candidates of the same [`Recipe`] can share.
pub(crate) struct Prepared<'a> {
    pub(crate) preparation: Preparation,
    data: Samples<'a, Outcome>,
}

impl Learner for Candidate {
    type Target = Outcome;
    type Model = Predictor;

    fn learn(&self, data: &Samples<'_, Outcome>, context: &Context<'_>) -> Result<Predictor> {
        self.learn_prepared(data, &self.prepare(self.read_texts(data, context)?, context)?, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        let (raw, context) = (batch.data(), batch.context());
        // Labelled rows are picked by the learner's form, which is no part of the recipe.
        let alike = |a: &Self, b: &Self| {
            Recipe::of(a) == Recipe::of(b) && a.algorithm.form() == b.algorithm.form()
        };
        let prepare = |first: &Self, _: &Batch<'_, Self>| {
            first.prepare(first.read_texts(raw, context)?, context)
        };
        batch.share(alike, prepare, |group, prepared| {
            if !group.learners().all(|candidate| candidate.is_one_plain_fit(&prepared.data)) {
                return group
                    .fit_each(|candidate| candidate.learn_prepared(raw, &prepared, context));
            }
            let wrap = |_: &Self, fitted| {
                let (preparation, models) = (prepared.preparation.clone(), vec![fitted]);
                SavedPredictor {
                    preparation,
                    models,
                    per_target: false,
                    calibration: None,
                    exponential: None,
                }
                .try_into()
            };
            let queries =
                group.queries().and_then(|x| prepared.preparation.output(x).ok()).flatten();
            let queries = queries.as_ref().map(OwnedFeatures::view);
            group.delegate(|candidate| &candidate.algorithm, &prepared.data, queries, wrap);
        });
    }

    fn abilities(&self) -> Abilities {
        Recipe::of(self).abilities(self.algorithm.abilities())
    }
}

impl Candidate {
    pub(crate) fn new(algorithm: Algorithm) -> Self {
        Self {
            algorithm,
            preprocessing: Preprocessing::new(),
            scales: true,
            for_sparse: false,
            calibration: None,
        }
    }

    /// A parameter of the learner or of its preprocessing.
    pub(crate) fn get(&self, name: &str) -> Option<Value> {
        self.algorithm.get(name).or_else(|| self.preprocessing.get(name))
    }

    pub(crate) fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        match self.preprocessing.get(name) {
            Some(_) => self.preprocessing.set(name, value),
            None => self.algorithm.set(name, value),
        }
    }

    /// Puts parameters of the learner back to their defaults.
    pub(crate) fn reset(&mut self, names: &[&str]) -> Result<()> {
        let defaults = Algorithm::for_form(self.algorithm.name(), self.algorithm.form())?;
        names
            .iter()
            .try_for_each(|name| defaults.get(name).map_or(Ok(()), |value| self.set(name, &value)))
    }

    /// All parameters of the learner, and those of the preprocessing that were changed.
    pub(crate) fn parameters(&self) -> Vec<Setting> {
        let (defaults, mut own) = (Preprocessing::new().settings(), self.preprocessing.settings());
        own.retain(|setting| !defaults.contains(setting));
        [self.algorithm.parameters(), own].concat()
    }

    pub(crate) fn read_texts<'a>(
        &self,
        data: &Samples<'a, Outcome>,
        context: &Context<'_>,
    ) -> Result<Texts<'a>> {
        let data = match data.target() {
            Outcome::PartialClasses(y) if self.algorithm.form() != Form::PartialClasses => {
                data.x().check_finite_or_missing()?;
                let (rows, classes) = y.labelled();
                data.select(&rows)?.with_target(Outcome::Classes(classes))?
            }
            _ if self.preprocessing.log_target => logarithm(data)?,
            _ => data.clone(),
        };
        Recipe::of(self).learn_texts(data, context)
    }

    pub(crate) fn prepare<'a>(
        &self,
        texts: Texts<'a>,
        context: &Context<'_>,
    ) -> Result<Prepared<'a>> {
        let (preparation, data) = Recipe::of(self).learn(texts, context)?;
        Ok(Prepared { preparation, data })
    }

    /// Fits the learner to `prepared`, which [`prepare`](Self::prepare) made of `raw`.
    pub(crate) fn learn_prepared(
        &self,
        raw: &Samples<'_, Outcome>,
        Prepared { preparation, data }: &Prepared<'_>,
        context: &Context<'_>,
    ) -> Result<Predictor> {
        let calibration = self
            .calibration
            .map(|(method, folds)| self.calibrate(method, folds, raw, context))
            .transpose()?;
        let native = data.target().form() == self.algorithm.form();
        let parts: Vec<Outcome> = match data.target() {
            Outcome::Vectors(y) if !native => {
                (0..y.values().ncols()).map(|j| Outcome::Numbers(y.output(j))).collect()
            }
            Outcome::ClassSets(y) if !native => {
                (0..y.indicators().ncols()).map(|j| Outcome::Classes(y.binary(j))).collect()
            }
            whole => vec![whole.clone()],
        };
        let per_target = !native && matches!(data.target().form(), Form::Vectors | Form::ClassSets);
        let models = try_map(parts.len(), |j| {
            self.learn_part(&data.with_target(parts[j].clone())?, context)
        })?;
        let exponential = || Exponential::new(data, &models[0].output(data.x())?);
        let exponential = self.preprocessing.log_target.then(exponential).transpose()?;
        SavedPredictor {
            preparation: preparation.clone(),
            models,
            per_target,
            calibration,
            exponential,
        }
        .try_into()
    }

    /// Whether fitting it to the `prepared` rows takes nothing but its learner.
    fn is_one_plain_fit(&self, prepared: &Samples<'_, Outcome>) -> bool {
        let has_two_classes = match prepared.target() {
            Outcome::Classes(y) => prepared
                .with_target(y.clone())
                .is_ok_and(|data| data.with_present_classes().is_ok()),
            _ => true,
        };
        let is_native = prepared.target().form() == self.algorithm.form();
        is_native && has_two_classes && self.calibration.is_none() && !self.preprocessing.log_target
    }

    fn calibrate(
        &self,
        method: CalibrationMethod,
        folds: Folds,
        data: &Samples<'_, Outcome>,
        context: &Context<'_>,
    ) -> Result<Calibration> {
        let Outcome::Classes(y) = data.target() else {
            return Err(Error::parameter(
                "calibration",
                "asked for",
                "left out unless there is one target of classes",
            ));
        };
        let (plain, brier) =
            (Self { calibration: None, ..self.clone() }, Measure::plain(MetricName::Brier));
        let report = cross_validate_with(&plain, data, folds, brier, context)?;
        let rows = report.fold_rows.concat();
        let weights: Vec<_> = rows.iter().map(|&row| data.weight(row)).collect();
        Calibration::fit(method, &y.select(&rows), &as_scores(report.predictions.0), Some(&weights))
    }

    fn learn_part(&self, data: &Samples<'_, Outcome>, context: &Context<'_>) -> Result<Fitted> {
        match self.algorithm.learn(data, context) {
            // A fold can lack every row of a rare class, and then there is nothing to tell apart.
            Err(Error::SingleClass) if data.target().form() == Form::Classes => {
                Algorithm::for_form("baseline", Form::Classes)?.learn(data, context)
            }
            result => result,
        }
    }
}
