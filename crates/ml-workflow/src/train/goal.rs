//! What is to be predicted, and by which metric.

use ml_core::statistics::Moments;
use ml_core::{Error, Result, Samples};
use ml_data::{Column, ColumnType, Table};

use super::Trainer;
use crate::catalog::Algorithm;
use crate::metric::Measure;
use crate::outcome::Outcome;
use crate::target::MOST_CLASSES;
use crate::{MetricName, TargetColumn, Task, Value};

impl Trainer {
    pub(super) fn set_positive(&self, targets: &mut [TargetColumn]) -> Result<()> {
        let Some(class) = &self.positive else { return Ok(()) };
        for target in targets {
            let Some(classes) =
                target.classes.as_ref().filter(|classes| classes.names().len() == 2)
            else {
                return Err(Error::parameter(
                    "the positive class",
                    "given",
                    "left out unless there are two classes",
                ));
            };
            target.first_is_positive = classes.code_of(class, "class")? == 0;
        }
        Ok(())
    }

    /// The targets, and a warning if their task was a close call.
    pub(super) fn target_columns(
        &self,
        table: &Table,
        named: &[Vec<Algorithm>],
    ) -> Result<(Vec<TargetColumn>, Option<String>)> {
        let columns = self
            .columns
            .targets
            .iter()
            .map(|name| table.column(name))
            .collect::<Result<Vec<_>>>()?;
        let only_task = |forms: &Vec<Algorithm>| {
            Some(forms[0].task()).filter(|&task| forms.iter().all(|form| form.task() == task))
        };
        let declared = |column: &Column| self.columns.declared_type(table, column);
        let by_type = declared(columns[0]).map(|column_type| match column_type {
            ColumnType::Category | ColumnType::Ordinal => Task::Classify,
            _ => Task::Regress,
        });
        let stated = (self.task.or(by_type).or(named.iter().find_map(only_task)))
            .or(self.costs.as_ref().map(|_| Task::Classify))
            .or(self.metric.map(MetricName::task));
        let task = match stated {
            Some(task) => task,
            None => Task::suggested_by(&columns)?,
        };
        if !task.has_target() {
            let expected =
                format!("classify or regress, because there is a target (see ml {})", task.name());
            return Err(Error::parameter("the task", task.name(), expected));
        }
        for column in columns.iter().filter(|column| declared(column).is_none()) {
            if task == Task::Regress || stated.is_none() {
                ml_data::internal::refuse_sentinels(column)?;
            }
        }
        // Faulty weights are reported later, on the rows that are used.
        let weights =
            self.columns.weight.iter().find_map(|name| table.column(name).ok()?.numbers().ok());
        let exact = |column| declared(column) == Some(ColumnType::Category);
        let targets = columns
            .iter()
            .map(|column| TargetColumn::new(column, task, exact(column), weights.as_deref()))
            .collect::<Result<Vec<_>>>()?;
        let doubt = stated.is_none().then(|| doubt_about_task(&columns, &targets[0])).flatten();
        Ok((targets, doubt))
    }

    pub(super) fn measure<'a>(
        &self,
        data: &Samples<'_, Outcome>,
        costs: Option<&'a ml_eval::CostMatrix>,
        targets: &'a [TargetColumn],
    ) -> Result<Measure<'a>> {
        let truth = data.target();
        let quantile = match self
            .axes
            .iter()
            .rfind(|axis| axis.0.eq_ignore_ascii_case("quantile"))
            .map(|axis| &axis.1[..])
        {
            Some(&[Value::Number(quantile)]) => quantile,
            _ => 0.5,
        };
        let usual = Measure { quantile, ..Measure::usual(truth, costs, targets) };
        let applies = |&name: &MetricName| Measure { name, ..usual }.applies_to(truth);
        // A mean of RMSEs would look at the target with the largest unit alone.
        let name =
            self.metric.unwrap_or(if differ_in_scale(data) { MetricName::R2 } else { usual.name });
        if !applies(&name) {
            let fitting: Vec<_> =
                MetricName::ALL.iter().filter(|name| applies(name)).map(|m| m.name()).collect();
            let expected = format!("one that fits this target: {}", fitting.join(", "));
            return Err(Error::parameter("the metric", name.name(), expected));
        }
        Ok(Measure { name, ..usual })
    }
}

/// Whether there are several numeric targets, of which one varies over ten times as much as another.
pub(crate) fn differ_in_scale(data: &Samples<'_, Outcome>) -> bool {
    let Outcome::Vectors(y) = data.target() else { return false };
    let spread = |values: &[f64]| Moments::of_slice(values, data.weights()).deviation;
    let spreads = y.values().as_slice().chunks(data.nrows()).map(spread);
    let (least, most) =
        spreads.fold((f64::MAX, 0.0), |(least, most), own| (own.min(least), own.max(most)));
    least > 0.0 && most > 10.0 * least
}

/// A warning for whole numbers, which may be classes or amounts.
fn doubt_about_task(columns: &[&Column], target: &TargetColumn) -> Option<String> {
    let mut values = columns[0].numbers().ok()?;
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
    let rows = values.len();
    values.retain(|value| !value.is_nan());
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    let count_up = [0.0, 1.0].contains(values.first()?)
        && values.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    (count_up && values.len() <= MOST_CLASSES && 5 * values.len() <= rows && columns.len() == 1)
        .then(|| doubt(values.len(), "amounts", "classes", Task::Classify))
}
