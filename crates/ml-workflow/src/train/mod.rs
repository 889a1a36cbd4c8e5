//! The main job, as a chain of values: table → problem → solution → outlook → model.

mod adaptive;
mod all_rows;
mod blend_weights;
mod budget;
mod candidates;
mod checks;
mod choice;
mod conformal;
mod counts;
mod fit;
mod interval;
mod limits;
mod options;
mod out_of_fold;
mod outlook;
mod portfolio;
mod probe;
mod problem;
mod record;
mod report;
mod shape;
mod solution;
mod standings;
mod targets;
mod threshold;

use ml_core::{Context, Result};
use ml_model::internal::Contents;
use ml_model::{Model, Task};
use ml_table::Table;

pub use options::{Effort, Search, Trainer};
pub use record::Record;
pub use report::{OutOfFoldPredictions, Training};

use crate::contest::Contest;
use crate::diagnose::Study;
use crate::unused::without_unused_names;
use all_rows::{Refit, Whole};
use outlook::Outlook;
use problem::Problem;
use solution::Solution;

impl Trainer {
    /// Trains on `table`.
    pub fn train(&self, table: &Table) -> Result<Training> {
        self.train_with(table, &Context::new())
    }

    /// Trains on `table`, with progress reports and cancellation.
    pub fn train_with(&self, table: &Table, context: &Context<'_>) -> Result<Training> {
        self.train_within(table, None, context)
    }

    /// `all` has the rows that the `table` is a sample of.
    fn train_within(
        &self,
        table: &Table,
        all: Option<&Whole<'_>>,
        context: &Context<'_>,
    ) -> Result<Training> {
        let problem = Problem::new(self, table, context)?;
        let whole = problem.contest(&problem.input.data, context);
        let first =
            Solution::new(self, &problem, whole, all.map(|whole| Refit { whole, blank: None }))?;
        let costs = first.threshold.map(threshold::as_costs).transpose()?;
        let mut outlook = Outlook::new(self, &problem, &first, whole.deciding_by(costs.as_ref()))?;
        let others = std::mem::take(&mut outlook.held_out);
        let contents = fit::contents(self, &problem, &first, outlook)?;

        let (Solution { searched, standings, choice, members, learner, .. }, mut estimate) =
            (&first, first.estimate);
        if let (Some(estimate), Some(worst)) = (&mut estimate, &contents.trained) {
            (estimate.value, estimate.std_error) =
                (worst.estimate.unwrap_or(estimate.value), worst.std_error);
        }
        let warnings =
            [problem.input.warnings.clone(), standings.warnings(&choice.members(), &first.node)]
                .concat();
        let contest = Contest { data: searched, ..whole };
        let fold_models = choice.fold_models(standings, contest)?;
        let study = Study { members, learner, contest, fold_models: &fold_models };
        let importances = match Model::new(contents.clone())?.equations().is_empty() {
            true => study.importances(&contents.schema)?,
            false => None,
        };
        let contents = without_unused_names(Contents { importances, ..contents }, &problem.table)?;
        let kinds = first
            .held_out
            .iter()
            .chain(&others)
            .filter(|_| contest.measure.has_probabilities && problem.task != Task::Rank);
        let calibrations =
            kinds.map(|own| own.calibration(&contents.schema, context)).collect::<Result<_>>()?;
        let model = Model::new(Contents { calibrations, ..contents })?;
        let origin = |row: usize| problem.origin(first.rows.as_ref().map_or(row, |rows| rows[row]));
        let runner_up = choice.runner_up(standings, contest);
        let diagnose = |own| study.diagnose(&model, own, runner_up, (&problem.table, &origin));
        let diagnostics =
            choice.validation.as_ref().filter(|_| self.diagnoses).map(diagnose).transpose()?;

        let known =
            model.importances().or(diagnostics.as_ref().and_then(|own| own.importances.as_ref()));
        let validation = first.validation.as_ref().filter(|_| self.keeps_details);
        let importances = match known {
            None if validation.is_some() => study.importances(model.schema())?,
            known => known.cloned(),
        };
        let out_of_fold =
            validation.map(|own| OutOfFoldPredictions::new(own, |row| problem.rows[origin(row)]));

        let (candidates, chosen, best_single) = choice.reports(standings);
        Ok(Training {
            nrows: problem.table.nrows(),
            n_compared: searched.nrows().min(problem.table.nrows()),
            n_unlabelled: table.nrows() - problem.table.nrows(),
            columns: problem.input.columns.clone(),
            metric: contest.measure.name,
            n_folds: choice.validation.as_ref().map(|own| own.fold_rows.len()),
            threshold: model.threshold().filter(|_| self.costs.is_some() || self.tunes_threshold),
            model,
            candidates,
            is_automatic: self.is_automatic(),
            chosen,
            best_single,
            estimate,
            diagnostics,
            importances,
            out_of_fold,
            warnings,
            notes: problem.input.notes.clone(),
        })
    }
}
