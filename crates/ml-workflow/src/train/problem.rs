//! A table as something to learn: its rows, its targets, and the rules that a model is judged by.

use ml_catalog::guard::Limits;
use ml_catalog::{Algorithm, Form, Outcome, Task};
use ml_core::settings::{Parameter, Value};
use ml_core::{Context, Error, Learner, Result, Samples, Target};
use ml_eval::CostMatrix;
use ml_model::internal::{
    Measure, STEPS_AHEAD, graded, read_costs, read_targets, unlabelled_warning,
};
use ml_model::{MetricName, TargetColumn};
use ml_table::{Schema, Table};

use super::limits::{limits, ranges};
use super::options::{Effort, Trainer};
use super::{candidates, counts, targets, threshold};
use crate::candidate::Trend;
use crate::columns::{ColumnOptions, Input};
use crate::contest::{Contest, differ_in_scale};
use crate::folds::Folds;

pub(super) struct Problem {
    /// The rows that are used.
    pub(super) table: Table,
    /// Their places in the table that was given.
    pub(super) rows: Vec<usize>,
    pub(super) input: Input,
    pub(super) task: Task,
    pub(super) targets: Vec<TargetColumn>,
    /// The column of the groups, as the table spells it.
    pub(super) group: Option<String>,
    /// The learners of each model that the user named or gave.
    pub(super) named: Vec<Vec<Algorithm>>,
    /// The weight of each class, if there is one target of classes.
    pub(super) class_totals: Option<Vec<f64>>,
    pub(super) costs: Option<CostMatrix>,
    pub(super) folds: Folds,
    /// The features that the last output must move with in one direction.
    pub(super) trends: Vec<(usize, Trend)>,
    /// In automatic training, those within which the saved model keeps its features.
    pub(super) limits: Vec<Limits>,
    /// Without the costs and the targets, which it would have to borrow.
    measure: Measure<'static>,
    /// The row of the table that each row of the data came from, if counts were spread over several.
    origins: Option<Vec<usize>>,
}

impl Problem {
    pub(super) fn new(trainer: &Trainer, table: &Table, context: &Context<'_>) -> Result<Self> {
        trainer.check_options()?;
        if table.nrows() == 0 {
            return Err(Error::Input("the table has a header but no rows".to_owned()));
        }
        let named = trainer.named()?;
        let (table, blanked) = &targets::without_codes(trainer, table)?;
        let (task, targets, doubt) = targets::targets(trainer, table, &named)?;
        let uses_unlabelled =
            named.iter().flatten().any(|own| own.learner(Form::PartialClasses).is_some());
        let (rows, outcome) = read_targets(&targets, table, uses_unlabelled)?;
        let (n_unlabelled, table) = (table.nrows() - rows.len(), table.select(&rows)?);
        let group = trainer
            .columns
            .group
            .as_deref()
            .or(table.default_group().filter(|_| task == Task::Rank));
        let group =
            group.map(|name| Ok::<_, Error>(table.column(name)?.name().to_owned())).transpose()?;
        let outcome = match (task, &group) {
            (Task::Rank, Some(group)) => graded(outcome, &targets[0], &table, group)?,
            (Task::Rank, None) => {
                return Err(Error::parameter(
                    "the column of the groups",
                    "missing",
                    "given, to rank the rows of each (--group)",
                ));
            }
            _ => outcome,
        };
        let mut input = ColumnOptions { group: group.clone(), ..trainer.columns.clone() }
            .read(&table, outcome)?;
        input
            .warnings
            .extend(blanked.iter().cloned().chain(doubt).chain(unlabelled_warning(n_unlabelled)));
        let declared = trainer.columns.types.iter().map(|own| Ok(table.column(&own.0)?.name()));
        let declared = declared.collect::<Result<Vec<_>>>()?;
        if trainer.is_automatic()
            && trainer.effort != Effort::Quick
            && let Some(schema) =
                input.schema.with_spellings(&table, input.data.target().view(), &declared)?
        {
            input.data = input.data.with_features(schema.encode(&table)?.x, schema.kinds())?;
            input.schema = schema;
        }
        let mut origins = None;
        if input.is_tabulated {
            let (data, rows) = counts::spread(&input.data)?;
            (input.data, origins) = (data, Some(rows));
        }
        let class_totals = class_totals(&input.data)?;
        // The most probable class is seldom a rare one, so left to itself the search decides by costs that are
        // best for balanced accuracy.
        let balances = trainer.metric == Some(MetricName::BalancedAccuracy)
            && trainer.is_automatic()
            && !trainer.tunes_threshold;
        let costs = match (&trainer.costs, &class_totals) {
            (Some(costs), _) => Some(read_costs(costs, &targets)?),
            (None, Some(totals)) if balances => Some(threshold::balanced(totals)?),
            _ => None,
        };
        let (measure, folds) = (
            measure(trainer, &input.data, costs.as_ref())?,
            folds(trainer, &table, &input.schema)?,
        );
        let (trends, limits) = Default::default();
        let mut problem = Self {
            table,
            rows,
            input,
            task,
            targets,
            group,
            named,
            class_totals,
            costs,
            folds,
            trends,
            limits,
            measure,
            origins,
        };
        problem.trends = candidates::trends(trainer, &problem)?;
        // Columns that are mostly zeros have too few cells to show their range.
        if trainer.is_automatic() && !problem.input.schema.has_sparse_numbers() {
            problem.limit(trainer, context)?;
        }
        Ok(problem)
    }

    fn limit(&mut self, trainer: &Trainer, context: &Context<'_>) -> Result<()> {
        let Input { schema, data, .. } = &mut self.input;
        let time = trainer.columns.time.as_ref().map(|name| self.table.column(name)).transpose()?;
        let time = time
            .and_then(|time| schema.fields().iter().position(|field| field.name() == time.name()));
        let monotone: Vec<_> = self.trends.iter().map(|trend| trend.0).collect();
        let ranges = ranges(data, context)?;
        self.limits = limits(&ranges, data.kinds(), time, &monotone);
        if let Some(within) = Limits::apply(&ranges, data.x())? {
            *data = data.with_features(within, data.kinds().clone())?;
        }
        Ok(())
    }

    pub(super) fn measure(&self) -> Measure<'_> {
        Measure { costs: self.costs.as_ref(), targets: &self.targets, ..self.measure }
    }

    pub(super) fn contest<'a>(
        &'a self,
        data: &'a Samples<'a, Outcome>,
        context: &'a Context<'a>,
    ) -> Contest<'a> {
        Contest { data, folds: self.folds, measure: self.measure(), context }
    }

    /// The row of the table that a row of the data is from.
    pub(super) fn origin(&self, row: usize) -> usize {
        self.origins.as_ref().map_or(row, |origins| origins[row])
    }
}

fn class_totals(data: &Samples<'_, Outcome>) -> Result<Option<Vec<f64>>> {
    let Outcome::Classes(y) = data.target() else { return Ok(None) };
    let totals = data.with_target(y.clone())?.class_totals();
    if totals.iter().filter(|&&total| total > 0.0).count() < 2 {
        let fault = "only one class has rows of weight above 0, but classification needs two";
        return Err(Error::Input(fault.to_owned()));
    }
    Ok(Some(totals))
}

fn measure(
    trainer: &Trainer,
    data: &Samples<'_, Outcome>,
    costs: Option<&CostMatrix>,
) -> Result<Measure<'static>> {
    let (truth, given) = (data.target(), trainer.quantiles());
    let quantile = match given {
        Some([only]) => f64::from_value(only),
        _ => trainer
            .learners
            .iter()
            .find_map(|learner| learner.abilities().quantile)
            .filter(|&own| own != 0.5),
    };
    let has_probabilities = trainer.learners.iter().all(|learner| !learner.abilities().decides);
    if !has_probabilities
        && (costs.is_some() || trainer.tunes_threshold || trainer.calibration.is_some())
    {
        let expected = "left out, because the learner has its own rule of decision";
        return Err(Error::parameter("costs, calibration or a tuned threshold", "given", expected));
    }
    let plain = Measure {
        quantile: quantile.unwrap_or(0.5),
        has_probabilities,
        ..Measure::plain(MetricName::Rmse)
    }
    .with_unit_costs(trainer.unit_costs);
    let of = |name| Measure { name, costs, ..plain };
    let name = match of(plain.name).usual(truth).name {
        _ if let Some(name) = trainer.metric => name,
        MetricName::Rmse if quantile.is_some() => MetricName::Pinball,
        // A mean of RMSEs would look at the target with the largest unit alone.
        _ if differ_in_scale(data) => MetricName::R2,
        usual => usual,
    };
    if !of(name).applies_to(truth) {
        let fitting = MetricName::ALL.iter().filter(|&&name| of(name).applies_to(truth));
        let fitting: Vec<_> = fitting.map(|metric| metric.name()).collect();
        return Err(Error::parameter(
            "the metric",
            name.name(),
            format!("one that fits this target: {}", fitting.join(", ")),
        ));
    }
    // The search would pass over every model that keeps to the quantile.
    if let Some(given) = given.filter(|given| {
        trainer.is_automatic() && (of(name).loss() != MetricName::Pinball || given.len() > 1)
    }) {
        let given: Vec<_> = given.iter().map(Value::to_string).collect();
        return Err(Error::parameter(
            "quantile",
            given.join(","),
            "one number, with the metric pinball, unless a model is named",
        ));
    }
    Ok(Measure { name, ..plain })
}

fn folds(trainer: &Trainer, table: &Table, schema: &Schema) -> Result<Folds> {
    let ahead =
        trainer.forecasts.then(|| schema.fields().iter().position(|own| own.name() == STEPS_AHEAD));
    let Some(name) = &trainer.stratify else { return Ok(Folds { ahead, ..trainer.folds }) };
    let name = table.column(name)?.name();
    match schema.fields().iter().position(|field| field.name() == name && field.kind().is_some()) {
        None => {
            Err(Error::parameter("the column to stratify by", format!("{name:?}"), "a feature"))
        }
        column => Ok(Folds { column, ..trainer.folds }),
    }
}
