//! What to expect on each kind of new row, and a model that serves them all.

use ml_catalog::guard::{Novelty, RoutedModel, with_columns};
use ml_catalog::{IntoNode, Node};
use ml_core::{ColumnKind, Result};
use ml_eval::{Estimate, cross_validate_with};
use ml_model::{Expectation, NewRows};
use ml_table::Field;
use ml_table::internal::is_named_as_time;

use super::candidates::rows_to_search;
use super::interval::interval;
use super::options::{Effort, Search, Trainer};
use super::probe::{Suspect, probe};
use super::problem::Problem;
use super::solution::Solution;
use crate::columns::ColumnRole;
use crate::contest::{Contest, if_possible};
use crate::folds::Folds;

pub(super) struct Outlook {
    pub(super) node: Node,
    /// Those that the folds were asked for come first.
    pub(super) expectations: Vec<Expectation>,
}

impl Outlook {
    /// `first` is the solution of the `whole` contest.
    pub(super) fn new(
        trainer: &Trainer,
        problem: &Problem,
        first: &Solution<'_>,
        whole: Contest<'_>,
    ) -> Result<Self> {
        let mut outlook = Self { node: first.node.clone(), expectations: Vec::new() };
        let Some(estimate) = first.estimate else { return Ok(outlook) };
        let (rows, column) = match (&trainer.columns.time, &trainer.columns.group) {
            (Some(time), _) => (NewRows::LaterDates, Some(problem.table.column(time)?.name())),
            (_, Some(group)) => (NewRows::NewGroups, Some(problem.table.column(group)?.name())),
            _ => (NewRows::Similar, None),
        };
        outlook.expectations.push(Expectation::new(rows, column, estimate, first.interval));
        if rows != NewRows::Similar || problem.input.is_tabulated {
            return Ok(outlook);
        }
        let whole = Contest { folds: Folds { column: None, ..whole.folds.plain() }, ..whole };
        for suspect in
            probe(whole.data, suspects(trainer, problem), whole.folds.seed, whole.context)?
        {
            if_possible(outlook.add(trainer, problem, first, whole, &suspect))?;
        }
        Ok(outlook)
    }

    /// Automatic training chooses a second model for the rows that are new in the `suspect` column. Where the user
    /// has chosen, or the model will not get that column, the first is validated again.
    fn add(
        &mut self,
        trainer: &Trainer,
        problem: &Problem,
        first: &Solution<'_>,
        whole: Contest<'_>,
        suspect: &Suspect,
    ) -> Result<()> {
        let cells = suspect.cells(whole.data);
        let mut data = suspect.arrange(whole.data.clone(), &cells)?;
        let rows = if suspect.is_date() { NewRows::LaterDates } else { NewRows::NewGroups };
        let expectation = |estimate: Estimate, interval| {
            Expectation::new(rows, Some(&suspect.name), estimate, interval)
        };
        // Two models could break a trend where they meet.
        let is_free = |column: &usize| {
            trainer.is_automatic() && problem.trends.iter().all(|own| own.0 != *column)
        };
        let Some(column) = suspect.feature.filter(is_free) else {
            let (_, searched) = rows_to_search(trainer, &data)?;
            let contest = Contest { data: &searched, ..whole };
            let own = cross_validate_with(
                &first.learner,
                &searched,
                whole.folds,
                whole.measure,
                whole.context,
            )?;
            let mut estimate = own.estimate();
            let interval = interval(&mut estimate, &own, contest, data.nrows())?;
            self.expectations.push(expectation(estimate, interval));
            return Ok(());
        };
        let novelty = match suspect.kind {
            ColumnKind::Date => Novelty::Above(cells.into_iter().fold(f64::MIN, f64::max)),
            ColumnKind::Category { .. } => {
                let blank = with_columns(data.x(), &[(column, vec![f64::NAN; cells.len()])])?;
                data = data.with_features(blank, data.kinds().clone())?;
                Novelty::Missing
            }
            _ => {
                let mut known: Vec<_> = cells.into_iter().filter(|cell| !cell.is_nan()).collect();
                known.sort_unstable_by(f64::total_cmp);
                known.dedup();
                Novelty::NoneOf(known)
            }
        };
        let effort =
            if trainer.effort == Effort::Thorough { Effort::Normal } else { Effort::Quick };
        let lighter = Trainer {
            effort,
            tunes_threshold: false,
            search: Search::Exhaustive,
            ..trainer.clone()
        };
        let second = Solution::new(&lighter, problem, Contest { data: &data, ..whole })?;
        self.node = RoutedModel::new(self.node.clone(), second.node, column, novelty)?.into_node();
        let mut own = second.estimate.map(|estimate| expectation(estimate, second.interval));
        own.iter_mut().for_each(|own| own.members.clone_from(&second.records));
        self.expectations.extend(own);
        Ok(())
    }
}

/// The columns that may hold groups or dates. Leaving one out does not make its rows independent.
fn suspects(trainer: &Trainer, problem: &Problem) -> Vec<Suspect> {
    let schema = &problem.input.schema;
    let suspect = |field: &Field, feature, cells| {
        Some(Suspect { name: field.name().to_owned(), kind: field.kind()?, feature, cells })
    };
    let features = schema.fields().iter().enumerate().filter(|_| !schema.has_sparse_numbers());
    let left_out =
        problem.input.columns.iter().filter(|own| own.role == ColumnRole::Dropped).filter_map(
            |own| {
                let column = problem.table.column(&own.name).ok()?;
                let declared = trainer.columns.declared_type(&problem.table, column);
                let field = declared
                    .map_or_else(|| Field::infer(column), |own| Field::declare(column, own))
                    .ok()?;
                suspect(&field, None, field.values(column).ok()?)
            },
        );
    let of_feature = |(index, field): (usize, &Field)| {
        let own = suspect(field, Some(index), Vec::new())?;
        // Days or years that rise down the file are its dates.
        let is_time = own.kind == ColumnKind::Number
            && is_named_as_time(&own.name)
            && own.cells(&problem.input.data).is_sorted();
        Some(if is_time { Suspect { kind: ColumnKind::Date, ..own } } else { own })
    };
    features.filter_map(of_feature).chain(left_out).collect()
}
