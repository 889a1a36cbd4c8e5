//! The main job, as a chain of values: table → problem → candidates → standings → choice → estimate → model.

mod adaptive;
mod budget;
mod candidates;
mod choice;
mod costs;
mod counts;
mod fit;
mod options;
mod out_of_fold;
mod portfolio;
mod problem;
mod report;
mod shape;
mod standings;
mod targets;
mod threshold;
mod weights;

use ml_core::{Context, Result};
use ml_model::Model;
use ml_model::internal::Contents;
use ml_table::Table;

pub use options::{Effort, Search, Trainer};
pub use report::Training;

use crate::diagnose::Study;
use choice::Choice;
use problem::Problem;
use standings::Standings;

impl Trainer {
    /// Trains on `table`.
    pub fn train(&self, table: &Table) -> Result<Training> {
        self.train_with(table, &Context::new())
    }

    /// Trains on `table`, with progress reports and cancellation.
    pub fn train_with(&self, table: &Table, context: &Context<'_>) -> Result<Training> {
        let problem = Problem::new(self, table)?;
        let candidates = candidates::list(self, &problem)?;
        let (rows, searched) = candidates::rows_to_search(self, &problem.input.data)?;
        let contest = problem.contest(&searched, context);
        let standings = Standings::new(self, candidates, contest)?;
        let choice = Choice::new(self, &standings, contest)?;
        let (estimate, threshold) = choice.estimate(self, &standings, contest)?;
        let members = fit::members(self, &standings, &choice, &problem, searched.nrows())?;
        let node =
            fit::fit(self, &members, &choice, problem.contest(&problem.input.data, context))?;
        let warnings =
            [problem.input.warnings.clone(), standings.warnings(&choice.members(), &node)].concat();
        let contents = fit::contents(self, &problem, &members, &choice, node, estimate, threshold)?;

        let fold_models = choice.fold_models(&standings, contest)?;
        let study = Study { winner: &members[0], contest, fold_models: &fold_models };
        let importances = match Model::new(contents.clone())?.equations().is_empty() {
            true => study.importances(&contents.schema)?,
            false => None,
        };
        let model = Model::new(Contents { importances, ..contents })?;
        let place = |row: usize| problem.place(rows.as_ref().map_or(row, |rows| rows[row]));
        let diagnose =
            |own| study.diagnose(&model, own, choice.runner_up(&standings, contest), &place);
        let diagnostics =
            choice.validation.as_ref().filter(|_| self.diagnoses).map(diagnose).transpose()?;

        let (candidates, chosen, best_single) = choice.reports(&standings);
        Ok(Training {
            nrows: problem.table.nrows(),
            n_compared: searched.nrows().min(problem.table.nrows()),
            n_unlabelled: table.nrows() - problem.table.nrows(),
            columns: problem.input.columns.clone(),
            metric: contest.measure.name,
            n_folds: choice.validation.as_ref().map(|own| own.fold_rows.len()),
            model,
            candidates,
            chosen,
            best_single,
            threshold,
            estimate,
            diagnostics,
            warnings,
            notes: problem.input.notes.clone(),
        })
    }
}
