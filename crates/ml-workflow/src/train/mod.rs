//! The main job: read the columns, compare candidates, estimate the error, fit the winner.

mod adaptive;
mod automatic;
mod blending;
mod budget;
mod candidates;
mod costs;
mod counts;
mod goal;
mod options;
mod portfolio;
mod race;
mod report;
mod selection;
mod shape;
mod threshold;

use std::sync::atomic::{AtomicUsize, Ordering};

use ml_core::parallel::try_map;
use ml_core::split::Splitter;
use ml_core::{Context, Error, Result, Samples};
use ml_data::{Schema, Table};

pub use options::{Effort, Search, Trainer};
pub use report::{CandidateReport, Training};

pub(crate) use goal::differ_in_scale;
pub(crate) use selection::Contest;
use selection::Selection;

use crate::blend::Blend;
use crate::catalog::Algorithm;
use crate::columns::Input;
use crate::diagnose::Study;
use crate::folds::Folds;
use crate::model::Contents;
use crate::outcome::{Form, Outcome};
use crate::predictor::Predictor;
use crate::shared::fit_each;
use crate::target::{read_targets, unlabelled_warning};
use crate::{MetricName, Model, Value};

impl Trainer {
    /// Trains on `table`.
    pub fn train(&self, table: &Table) -> Result<Training> {
        self.train_with(table, &Context::new())
    }

    /// Trains on `table`, with progress reports and cancellation.
    pub fn train_with(&self, table: &Table, context: &Context<'_>) -> Result<Training> {
        self.check_options()?;
        if table.nrows() == 0 {
            return Err(Error::Input("the table has a header but no rows".to_owned()));
        }
        let named =
            self.models.iter().map(|name| Algorithm::named(name)).collect::<Result<Vec<_>>>()?;
        let (mut targets, hint) = self.target_columns(table, &named)?;
        self.set_positive(&mut targets)?;
        let uses_unlabelled = named.iter().flatten().any(|a| a.form() == Form::PartialClasses);
        let (rows, outcome) = read_targets(&targets, table, uses_unlabelled)?;
        let used = table.select(&rows)?;
        let Input { schema, data, columns, is_tabulated, mut warnings } =
            self.columns.read(&used, outcome)?;
        let spread = is_tabulated.then(|| counts::spread(&data)).transpose()?;
        let (data, origins) = spread.map_or((data, None), |(data, origins)| (data, Some(origins)));
        warnings.extend(hint);
        let class_shares = class_totals(&data)?;
        if class_shares
            .as_ref()
            .is_some_and(|totals| totals.iter().filter(|&&total| total > 0.0).count() < 2)
        {
            return Err(Error::Input(
                "only one class has rows of weight above 0, but classification needs two"
                    .to_owned(),
            ));
        }
        let costs = match (&self.costs, &class_shares) {
            (Some(costs), _) => Some(costs::read(costs, &targets)?),
            (None, Some(totals)) if self.balances_classes() => Some(costs::balanced(totals)?),
            _ => None,
        };
        let (measure, folds) =
            (self.measure(&data, costs.as_ref(), &targets)?, self.folds_for(&used, &schema)?);
        let candidates = self.candidates(&data, folds)?;
        let sample = self.rows_to_search(&data)?;
        let searched =
            sample.as_ref().map_or_else(|| Ok(data.clone()), |rows| data.select(rows))?;
        let contest = Contest { data: &searched, folds, measure, context };
        let mut selection = self.select(candidates, contest)?;
        selection.carry_over(&searched, &data)?;
        let blend = self.fit(&selection, Contest { data: &data, ..contest })?;

        let winner = &selection.candidates[selection.mixture.members[0].0];
        let study = Study { winner, contest, fold_models: &selection.fold_models };
        let n_unlabelled = table.nrows() - rows.len();
        warnings.extend(unlabelled_warning(n_unlabelled));
        warnings.extend(selection.warnings(&blend));
        let is_set = |name| winner.algorithm.get(name).is_some_and(|value| value != Value::None);
        let model = Model::new(Contents {
            task: winner.algorithm.task(),
            importances: if blend.only().is_some_and(Predictor::is_linear) {
                None
            } else {
                study.importances(&schema)?
            },
            // Settings that reweigh the classes leave probabilities that no longer reflect the shares.
            class_shares: class_shares.filter(|_| !is_set("class_weight") && !is_set("priors")),
            costs: selection.threshold.map(threshold::as_costs).transpose()?.or(costs.clone()),
            prior_shift: None,
            schema,
            targets: targets.clone(),
            blend,
        })?;
        let place = |row: usize| {
            let row = [&sample, &origins].into_iter().flatten().fold(row, |row, rows| rows[row]);
            used.columns()[0].place(row)
        };
        let diagnose = |own| study.diagnose(&model, own, selection.runner_up(measure), &place);
        let diagnostics =
            selection.own.as_ref().filter(|_| self.diagnoses).map(diagnose).transpose()?;
        Ok(Training {
            n_compared: searched.nrows().min(rows.len()),
            best_single: selection.best_single,
            nrows: rows.len(),
            metric: measure.name,
            n_folds: selection.own.as_ref().map(|own| own.fold_rows.len()),
            candidates: selection.reports,
            chosen: selection.chosen,
            threshold: selection.threshold,
            estimate: selection.estimate,
            model,
            n_unlabelled,
            columns,
            diagnostics,
            warnings,
        })
    }

    /// Fits what was chosen to all rows, or to each training set if folds are averaged.
    fn fit(
        &self,
        selection: &Selection,
        Contest { data, folds, context, .. }: Contest<'_>,
    ) -> Result<Blend> {
        let Selection { mixture, candidates, .. } = selection;
        let members: Vec<_> = mixture.members.iter().map(|member| &candidates[member.0]).collect();
        let (done, no_rows) = (AtomicUsize::new(0), data.x().select_rows(&[]));
        let splits = if self.averages_folds { folds.split(data)? } else { Vec::new() };
        let total = members.len() * splits.len().max(1);
        let inner = if total > 1 { context.quiet() } else { *context };
        let fit = |data: &Samples<'_, Outcome>| {
            let count =
                || context.report("final fits", done.fetch_add(1, Ordering::Relaxed) + 1, total);
            let fits = fit_each(&members, data, no_rows.view(), &inner, |predictor, _| {
                count().map(|()| predictor)
            });
            fits?.into_iter().collect::<Result<Vec<_>>>()
        };
        let fits = match self.averages_folds {
            true => try_map(splits.len(), |fold| fit(&data.select(&splits[fold].train)?))?,
            false => vec![fit(data)?],
        };
        let mut by_member = vec![Vec::new(); members.len()];
        for fit in fits {
            by_member.iter_mut().zip(fit).for_each(|(own, predictor)| own.push(predictor));
        }
        Blend::of(mixture, candidates, by_member)
    }

    /// The most probable class is seldom a rare one, so left to itself the search decides by costs that
    /// are best for balanced accuracy.
    fn balances_classes(&self) -> bool {
        self.metric == Some(MetricName::BalancedAccuracy)
            && self.models.is_empty()
            && !self.tunes_threshold
    }

    fn folds_for(&self, table: &Table, schema: &Schema) -> Result<Folds> {
        let Some(name) = &self.stratify else { return Ok(self.folds) };
        let name = table.column(name)?.name();
        match schema
            .fields()
            .iter()
            .position(|field| field.name() == name && field.kind().is_some())
        {
            None => {
                Err(Error::parameter("the column to stratify by", format!("{name:?}"), "a feature"))
            }
            column => Ok(Folds { column, ..self.folds }),
        }
    }
}

fn class_totals(data: &Samples<'_, Outcome>) -> Result<Option<Vec<f64>>> {
    let Outcome::Classes(y) = data.target() else { return Ok(None) };
    Ok(Some(data.with_target(y.clone())?.class_totals()))
}

fn absent_classes(data: &Samples<'_, Outcome>) -> Result<Vec<usize>> {
    let totals = class_totals(data)?.unwrap_or_default();
    Ok((0..totals.len()).filter(|&class| totals[class] == 0.0).collect())
}
