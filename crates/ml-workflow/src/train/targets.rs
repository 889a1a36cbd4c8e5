//! What is to be predicted: the task, and the target columns.

use ml_catalog::{Algorithm, Task};
use ml_core::{Error, Result};
use ml_model::internal::{MOST_CLASSES, leave_out, suggested_task};
use ml_model::{MetricName, TargetColumn};
use ml_table::{Column, ColumnType, Table};

use super::options::Trainer;

/// The `table` with the codes in its targets as missing cells, and a warning for each target that had any.
pub(super) fn without_codes(trainer: &Trainer, table: &Table) -> Result<(Table, Vec<String>)> {
    let (mut table, mut warnings) = (table.clone(), Vec::new());
    for name in trainer.columns.targets.iter().filter(|_| trainer.task != Some(Task::Classify)) {
        if trainer.columns.declared_type(&table, table.column(name)?).is_none() {
            let warning;
            (table, warning) = ml_table::internal::without_impossible(table, name)?;
            warnings.extend(warning);
        }
    }
    Ok((table, warnings))
}

/// The task, the targets, and a warning if their task was a close call. `named` has the learners of each named model.
pub(super) fn targets(
    trainer: &Trainer,
    table: &Table,
    named: &[Vec<Algorithm>],
) -> Result<(Task, Vec<TargetColumn>, Option<String>)> {
    let columns = trainer
        .columns
        .targets
        .iter()
        .map(|name| table.column(name))
        .collect::<Result<Vec<_>>>()?;
    let only_task = |forms: &Vec<Algorithm>| {
        Some(forms[0].task()).filter(|&task| forms.iter().all(|form| form.task() == task))
    };
    let declared = |column: &Column| trainer.columns.declared_type(table, column);
    let by_type =
        declared(columns.first().ok_or(Error::Empty("target"))?).map(
            |column_type| match column_type {
                ColumnType::Category | ColumnType::Ordinal => Task::Classify,
                _ => Task::Regress,
            },
        );
    let stated = (trainer.task.or(trainer.unit_costs.map(|_| Task::Regress)))
        .or(trainer.metric.map(MetricName::task).filter(|&own| own == Task::Rank))
        .or(by_type.or(named.iter().find_map(only_task)))
        .or(trainer.costs.as_ref().map(|_| Task::Classify))
        .or(trainer.metric.map(MetricName::task));
    let task = match stated {
        Some(task) => task,
        None => suggested_task(&columns)?,
    };
    if !task.has_target() || task == Task::Forecast {
        let expected = format!(
            "classify, regress or rank, because there is a target (see ml {})",
            task.name()
        );
        return Err(Error::parameter("the task", task.name(), expected));
    }
    for column in columns.iter().filter(|column| declared(column).is_none()) {
        if task == Task::Regress || stated.is_none() {
            ml_table::internal::refuse_sentinels(column)?;
        }
    }
    // Faulty weights are reported later, on the rows that are used.
    let weights =
        trainer.columns.weight.iter().find_map(|name| table.column(name).ok()?.numbers().ok());
    let exact = |column| declared(column) == Some(ColumnType::Category);
    let mut targets = columns
        .iter()
        .map(|column| TargetColumn::new(column, task, exact(column), weights.as_deref()))
        .collect::<Result<Vec<_>>>()?;
    if let Some(class) = &trainer.positive {
        targets.iter_mut().try_for_each(|target| set_positive(target, class))?;
    }
    let doubt = stated.is_none().then(|| doubt_about_task(&columns, &targets[0])).flatten();
    Ok((task, targets, doubt))
}

fn set_positive(target: &mut TargetColumn, class: &str) -> Result<()> {
    let Some(classes) = target.classes.as_ref().filter(|classes| classes.names().len() == 2) else {
        return leave_out("the positive class", "unless there are two classes");
    };
    target.first_is_positive = classes.code_of(class, "class")? == 0;
    Ok(())
}

/// A warning for whole numbers, which may be classes or amounts.
fn doubt_about_task(columns: &[&Column], target: &TargetColumn) -> Option<String> {
    let values =
        columns[0].numbers().ok().filter(|_| ColumnType::of(columns[0]) == ColumnType::Number)?;
    let doubt = |count: usize, taken: &str, other: &str, task: Task| {
        format!(
            "the target's {count} whole numbers are taken as {taken}; if they are {other}, say so \
             (--task {})",
            task.name()
        )
    };
    if let Some(classes) = target.classes() {
        return (classes.len() > 2)
            .then(|| doubt(classes.len(), "classes", "amounts", Task::Regress));
    }
    let (rows, mut counted) = (values.len(), std::collections::BTreeSet::new());
    for value in values.into_iter().filter(|value| !value.is_nan()) {
        let is_small = (0.0..=MOST_CLASSES as f64).contains(&value) && value.fract() == 0.0;
        counted.insert(is_small.then_some(value as usize)?);
    }
    let (first, last, count) = (*counted.first()?, *counted.last()?, counted.len());
    (first <= 1
        && last - first + 1 == count
        && count <= MOST_CLASSES.min(rows / 5)
        && columns.len() == 1)
        .then(|| doubt(count, "amounts", "classes", Task::Classify))
}
