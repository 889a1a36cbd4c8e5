//! From some rows of a table to what one booster learns from.

use std::borrow::Cow;

use ml_catalog::guard::{Limits, column_of, with_columns};
use ml_catalog::{Node, Outcome};
use ml_core::random::task_seed;
use ml_core::settings::{Settings, Value};
use ml_core::{Context, Error, OwnedFeatures, Result, Transformer, fingerprint};
use ml_ensemble::parts::{Bins, Held, Job, Rows, Survey};
use ml_ensemble::{HistGradientBoostingClassifier, HistGradientBoostingRegressor};
use ml_model::TargetColumn;
use ml_model::internal::{read_targets, read_weights};
use ml_table::{Schema, Table};
use serde::{Deserialize, Serialize};

use super::Sampler;

/// The rows that early stopping holds out.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum StoppingRows {
    /// This share of the values of a column.
    Groups { column: String, share: f64, seed: u64 },
    /// Those in which a feature has at least this value.
    From { feature: usize, time: f64 },
}

/// One booster, and how it reads the parts of a table. It travels to where those are.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Coder {
    pub(crate) schema: Schema,
    pub(crate) target: TargetColumn,
    /// The column of the weights, and what they are multiplied by.
    pub(crate) weight: Option<(String, f64)>,
    pub(crate) limits: Vec<Limits>,
    /// A feature that is taken as missing.
    pub(crate) blank: Option<usize>,
    /// The preprocessing, as it was fitted to the sample.
    pub(crate) steps: Vec<Node>,
    pub(crate) are_categories: Vec<bool>,
    pub(crate) settings: Vec<(String, Value)>,
    /// Whether the logarithm of the target is learned, from the rows that have one.
    pub(crate) log_target: bool,
    /// What drew the sample, and its share, if the steps have learned the targets of those rows by heart.
    pub(crate) spared: Option<(Sampler, f64)>,
    pub(crate) held_out: Option<StoppingRows>,
}

/// The rows of a part that have their target.
struct Coded {
    x: OwnedFeatures,
    targets: Vec<f64>,
    weights: Option<Vec<f64>>,
    held_out: Option<Vec<bool>>,
}

impl Coded {
    fn rows(&self, first: u64) -> Rows<'_> {
        let (weights, held_out) = (self.weights.as_deref(), self.held_out.as_deref());
        Rows { first, x: self.x.view(), targets: &self.targets, weights, held_out }
    }
}

impl Coder {
    /// The booster.
    pub fn job(&self) -> Result<Job> {
        fn set<L: Settings>(mut learner: L, settings: &[(String, Value)]) -> Result<L> {
            settings.iter().try_for_each(|(name, value)| learner.set(name, value))?;
            Ok(learner)
        }
        let (settings, context) = (&self.settings, &Context::new());
        match self.target.classes() {
            Some(classes) => {
                set(HistGradientBoostingClassifier::new(), settings)?.job(classes.len(), context)
            }
            None => set(HistGradientBoostingRegressor::new(), settings)?.job(context),
        }
    }

    /// The scores that it keeps for each row.
    pub fn n_scores(&self) -> usize {
        self.target.classes().map(<[_]>::len).filter(|&count| count > 2).unwrap_or(1)
    }

    /// The survey of no rows.
    pub fn new_survey(&self) -> Result<Survey> {
        self.job()?.new_survey(&self.are_categories)
    }

    /// The number of rows in `part` that have their target.
    pub fn count(&self, part: &Table) -> Result<usize> {
        Ok(self.labelled(part)?.map_or(0, |own| own.0.len()))
    }

    /// Adds a `part` to the `survey`, and [counts](Self::count) it. So many rows come `before` it: of all, and of
    /// those that count.
    pub fn survey(
        &self,
        survey: &mut Survey,
        part: &Table,
        before: [u64; 2],
        context: &Context<'_>,
    ) -> Result<usize> {
        let Some(coded) = self.code(part, before[0])? else { return Ok(0) };
        self.job()?.survey(survey, coded.rows(before[1]), context)?;
        Ok(coded.targets.len())
    }

    /// The rows of a `part` in their `bins`, if any count, and their number.
    pub fn hold(
        &self,
        bins: &Bins,
        part: &Table,
        before: [u64; 2],
        context: &Context<'_>,
    ) -> Result<Option<(Held, usize)>> {
        let Some(coded) = self.code(part, before[0])? else { return Ok(None) };
        Ok(Some((self.job()?.hold(bins, coded.rows(before[1]), context)?, coded.targets.len())))
    }

    fn labelled(&self, part: &Table) -> Result<Option<(Vec<usize>, Outcome, Table)>> {
        let part = part.clone().with_missing_of(&self.schema)?;
        match read_targets(std::slice::from_ref(&self.target), &part, false) {
            Err(Error::Empty(_)) => Ok(None),
            read => read.map(|(rows, outcome)| Some((rows, outcome, part))),
        }
    }

    fn code(&self, part: &Table, first: u64) -> Result<Option<Coded>> {
        let Self { schema, weight, limits, blank, .. } = self;
        let Some((rows, outcome, part)) = self.labelled(part)? else { return Ok(None) };
        let part = part.select(&rows)?;
        let mut x = schema.encode(&part)?.x;
        let held_out = match &self.held_out {
            Some(StoppingRows::Groups { column, share, seed }) => {
                let column = part.column(column)?;
                let number =
                    |group: Cow<'_, str>| fingerprint::of_cell(0, group.to_lowercase()) as u64;
                let chance =
                    |row| task_seed(*seed, number(column.written(row))) as f64 / u64::MAX as f64;
                Some(Vec::from_iter((0..rows.len()).map(|row| chance(row) < *share)))
            }
            Some(StoppingRows::From { feature, time }) => {
                Some(column_of(x.view(), *feature).iter().map(|own| own >= time).collect())
            }
            None => None,
        };
        x = Limits::apply(limits, x.view())?.unwrap_or(x);
        if let Some(feature) = *blank {
            x = with_columns(x.view(), &[(feature, vec![f64::NAN; rows.len()])])?;
        }
        let x = self.steps.iter().try_fold(x, |x, step| step.apply(x.view()))?;
        let mut targets = match outcome {
            Outcome::Classes(y) => y.indices().iter().map(|&class| class as f64).collect(),
            Outcome::Numbers(y) => y.values().to_vec(),
            _ => return Err(Error::Empty("target")),
        };
        let weigh = |(name, factor): &(String, f64)| -> Result<Vec<f64>> {
            Ok(read_weights(part.column(name)?)?.iter().map(|own| own * factor).collect())
        };
        let mut weights = weight.as_ref().map(weigh).transpose()?;
        if self.log_target || self.spared.is_some() {
            let weights = weights.get_or_insert_with(|| vec![1.0; rows.len()]);
            for ((&row, target), weight) in rows.iter().zip(&mut targets).zip(weights) {
                let is_spared =
                    self.spared.iter().any(|own| own.0.chance(first + row as u64) < own.1);
                if is_spared || self.log_target && *target <= 0.0 {
                    *weight = 0.0;
                }
                if self.log_target {
                    *target = if *target > 0.0 { target.ln() } else { 0.0 };
                }
            }
        }
        Ok(Some(Coded { x, targets, weights, held_out }))
    }
}
