//! What to expect on each kind of new row, and a model that serves them all.

use ml_catalog::guard::{Novelty, RoutedModel, with_columns};
use ml_catalog::{IntoNode, Node};
use ml_core::{ColumnKind, Result, fingerprint};
use ml_eval::Estimate;
use ml_model::{Expectation, NewRows};
use ml_table::internal::is_named_as_time;
use ml_table::{ColumnType, Field};

use super::all_rows::Refit;
use super::candidates::rows_to_search;
use super::conformal::HeldOut;
use super::interval::interval;
use super::options::{Effort, Search, Trainer};
use super::probe::{SuspectColumn, probe};
use super::problem::Problem;
use super::solution::Solution;
use crate::columns::{ColumnReport, ColumnRole, Input};
use crate::contest::{Contest, if_possible};
use crate::folds::Folds;

pub(super) struct Outlook {
    pub(super) node: Node,
    /// Those that the folds were asked for come first.
    pub(super) expectations: Vec<Expectation>,
    /// For each kind of row but the first.
    pub(super) held_out: Vec<HeldOut>,
}

impl Outlook {
    /// `first` is the solution of the `whole` contest.
    pub(super) fn new(
        trainer: &Trainer,
        problem: &Problem,
        first: &Solution<'_>,
        whole: Contest<'_>,
    ) -> Result<Self> {
        let mut outlook =
            Self { node: first.node.clone(), expectations: Vec::new(), held_out: Vec::new() };
        let Some(estimate) = first.estimate else { return Ok(outlook) };
        let (rows, column) = match (&trainer.columns.time, &problem.group) {
            (Some(time), _) => (NewRows::LaterDates, Some(problem.table.column(time)?.name())),
            (_, Some(group)) => (NewRows::NewGroups, Some(group.as_str())),
            _ => (NewRows::Similar, None),
        };
        outlook.expectations.push(Expectation::new(rows, column, estimate, first.interval));
        if rows != NewRows::Similar || problem.input.is_tabulated {
            return Ok(outlook);
        }
        let whole = Contest { folds: Folds { column: None, ..whole.folds.plain() }, ..whole };
        for suspect in probe(whole.data, suspects(problem), whole.folds.seed, whole.context)? {
            if_possible(outlook.add(trainer, problem, first, whole, &suspect))?;
        }
        Ok(outlook)
    }

    /// Trains a second model for the rows that are new in the `suspect` column. Where the user's own choice can serve
    /// them, or the model will not get that column, the first is validated again.
    fn add(
        &mut self,
        trainer: &Trainer,
        problem: &Problem,
        first: &Solution<'_>,
        whole: Contest<'_>,
        suspect: &SuspectColumn,
    ) -> Result<()> {
        let cells = suspect.cells(whole.data);
        let mut data = suspect.arrange(whole.data.clone(), &cells)?;
        let rows = if suspect.is_date() { NewRows::LaterDates } else { NewRows::NewGroups };
        let expectation = |estimate: Estimate, interval| {
            Expectation::new(rows, Some(&suspect.name), estimate, interval)
        };
        let novelty = match suspect.kind {
            ColumnKind::Date => Novelty::Above(last(cells.clone())),
            ColumnKind::Category { .. } => Novelty::Missing,
            _ => Novelty::none_of(&cells),
        };
        let only_for = suspect.feature.map(|column| (column, novelty.clone()));
        // Trees send a new category down one side of each split, and which side differs from fit to fit.
        let has_many_trees =
            |leaf: &Node| leaf.as_trees().is_some_and(|own| own.tree_sum().0.trees().len() > 1);
        let is_lost = novelty == Novelty::Missing
            && first.node.leaves().iter().any(|own| has_many_trees(own.1));
        // Two models could break a trend where they meet.
        let is_free = |column: &usize| {
            (trainer.is_automatic() || is_lost) && problem.trends.iter().all(|own| own.0 != *column)
        };
        let Some(column) = suspect.feature.filter(is_free) else {
            let (_, searched) = rows_to_search(trainer, &data)?;
            let contest = Contest { data: &searched, ..whole };
            let own = contest.validate(&first.learner)?;
            let mut estimate = own.estimate();
            let interval = interval(&mut estimate, &own, contest, data.nrows())?;
            self.expectations.push(expectation(estimate, interval));
            self.held_out.push(HeldOut { only_for, ..HeldOut::new(&own, &searched)? });
            return Ok(());
        };
        let blank = (novelty == Novelty::Missing).then_some(column);
        let refit = first.refit.map(|own| Refit { blank, ..own });
        if blank.is_some() {
            let blank = with_columns(data.x(), &[(column, vec![f64::NAN; cells.len()])])?;
            data = data.with_features(blank, data.kinds().clone())?;
        }
        let effort =
            if trainer.effort == Effort::Thorough { Effort::Normal } else { Effort::Quick };
        let lighter = Trainer {
            effort,
            tunes_threshold: false,
            search: if trainer.is_automatic() { Search::Exhaustive } else { trainer.search },
            ..trainer.clone()
        };
        let second = Solution::new(&lighter, problem, Contest { data: &data, ..whole }, refit)?;
        self.node = RoutedModel::new(self.node.clone(), second.node, column, novelty)?.into_node();
        let mut own = second.estimate.map(|estimate| expectation(estimate, second.interval));
        own.iter_mut().for_each(|own| own.members.clone_from(&second.records));
        self.expectations.extend(own);
        self.held_out.extend(second.held_out.map(|own| HeldOut { only_for, ..own }));
        Ok(())
    }
}

/// The last of the `dates`, but for a few that come long after all others and are more likely mistyped.
fn last(mut dates: Vec<f64>) -> f64 {
    dates.retain(|date| !date.is_nan());
    dates.sort_unstable_by(f64::total_cmp);
    let latest = &dates[dates.len() - 1 - dates.len().div_ceil(100)..];
    let longest_gap = 0.05 * (latest[0] - dates[0]);
    latest
        .iter()
        .fold(latest[0], |last, &date| if date - last <= longest_gap { date } else { last })
}

/// The columns that may hold groups or dates. Leaving one out does not make its rows independent.
fn suspects(problem: &Problem) -> Vec<SuspectColumn> {
    let Input { schema, data, columns, .. } = &problem.input;
    let of_feature = |(index, field): (usize, &Field)| {
        let own = SuspectColumn {
            name: field.name().to_owned(),
            kind: field.kind()?,
            feature: Some(index),
            cells: Vec::new(),
        };
        // Days or years in the order of the file are its dates.
        let is_ordered = |cells: Vec<f64>| cells.is_sorted() || cells.iter().rev().is_sorted();
        let is_time = own.kind == ColumnKind::Number
            && is_named_as_time(&own.name)
            && is_ordered(own.cells(data));
        Some(if is_time { SuspectColumn { kind: ColumnKind::Date, ..own } } else { own })
    };
    let of_other = |own: &ColumnReport| {
        let column = problem.table.column(&own.name).ok()?;
        // As whole numbers that an f64 holds.
        let code = |row| {
            column.text(row).map_or(f64::NAN, |text| (fingerprint::of_cell(0, text) >> 80) as f64)
        };
        let (kind, cells) = match own.column_type {
            ColumnType::Date => (ColumnKind::Date, column.dates().ok()?),
            ColumnType::Number => (ColumnKind::Number, column.numbers().ok()?),
            _ => (ColumnKind::Number, (0..column.len()).map(code).collect()),
        };
        Some(SuspectColumn { name: own.name.clone(), kind, feature: None, cells })
    };
    let is_other = |own: &&ColumnReport| match own.role {
        ColumnRole::Feature => own.column_type == ColumnType::Text,
        role => matches!(role, ColumnRole::Dropped | ColumnRole::Unused),
    };
    let features = schema.fields().iter().enumerate().filter(|_| !schema.has_sparse_numbers());
    features
        .filter_map(of_feature)
        .chain(columns.iter().filter(is_other).filter_map(of_other))
        .collect()
}
