//! The main job: read the columns, compare candidates, estimate the error, fit the winner.

mod adaptive;
mod costs;

mod options;
mod portfolio;
mod report;
mod selection;
mod threshold;

use ml_core::{Context, Error, Learner, Model as _, Result, Samples};
use ml_data::{ColumnType, Schema, Table};
use ml_eval::FoldEnsemble;

pub use options::{Effort, Search, Trainer};
pub use report::{CandidateReport, Training};

use crate::catalog::Algorithm;
use crate::columns::Input;
use crate::diagnose::Study;
use crate::folds::Folds;
use crate::metric::Measure;
use crate::model::Contents;
use crate::outcome::{Form, Outcome};
use crate::target::read_targets;
use crate::{MetricName, Model, TargetColumn, Task, Value};

impl Trainer {
    /// Trains on `table`.
    pub fn train(&self, table: &Table) -> Result<Training> {
        self.train_with(table, &Context::new())
    }

    /// Trains on `table`, with progress reports and cancellation.
    pub fn train_with(&self, table: &Table, context: &Context<'_>) -> Result<Training> {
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
        let Input { schema, data, columns, mut warnings } = self.columns.read(&used, outcome)?;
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
        let costs = self.costs.as_ref().map(|costs| costs::read(costs, &targets)).transpose()?;
        let (measure, folds) = (
            self.measure(data.target(), costs.as_ref(), &targets)?,
            self.folds_for(&used, &schema)?,
        );
        let candidates = self.candidates(&data, folds)?;
        let (winner, selection) = self.select(&candidates, &data, folds, measure, context)?;

        let winner = &winner;
        let study = Study { winner, data: &data, folds, measure, context };
        let mut members = match self.averages_folds {
            true => FoldEnsemble::new(winner, folds).learn(&data, context)?.members().to_vec(),
            false => vec![winner.learn(&data, context)?],
        };
        let predictor = members.remove(0);
        let unlabelled_rows = table.nrows() - rows.len();
        warnings.extend(
            (unlabelled_rows > 0)
                .then(|| format!("rows left out because the target is empty: {unlabelled_rows}")),
        );
        warnings.extend(selection.warnings(&predictor.warnings()));
        let CandidateReport { model: name, params, .. } = CandidateReport::new(winner);
        let is_set = |name| winner.algorithm.get(name).is_some_and(|value| value != Value::None);
        let model = Model::new(Contents {
            task: winner.algorithm.task(),
            name: name.to_owned(),
            importances: if predictor.models()[0].linear_form().is_some() && members.is_empty() {
                None
            } else {
                study.importances(&schema)?
            },
            // Settings that reweigh the classes leave probabilities that no longer reflect the shares.
            class_shares: class_shares.filter(|_| !is_set("class_weight") && !is_set("priors")),
            costs: selection.threshold.map(threshold::as_costs).transpose()?.or(costs.clone()),
            further_members: members,
            prior_shift: None,
            params,
            schema,
            targets: targets.clone(),
            predictor,
        })?;
        let diagnose =
            |own| study.diagnose(&model, own, selection.runner_up(measure), &used.columns()[0]);
        let diagnostics = selection.own().filter(|_| self.diagnoses).map(diagnose).transpose()?;
        Ok(Training {
            rows: rows.len(),
            metric: measure.name,
            folds: selection.own().map(|own| own.fold_rows.len()),
            candidates: selection.reports,
            chosen: selection.chosen,
            threshold: selection.threshold,
            estimate: selection.estimate,
            model,
            unlabelled_rows,
            columns,
            diagnostics,
            warnings,
        })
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

    fn set_positive(&self, targets: &mut [TargetColumn]) -> Result<()> {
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
    fn target_columns(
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
        let declared = |column: &ml_data::Column| self.columns.declared_type(table, column);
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
        let exact = |column| declared(column) == Some(ColumnType::Category);
        let targets = columns
            .iter()
            .map(|column| TargetColumn::new(column, task, exact(column)))
            .collect::<Result<Vec<_>>>()?;
        let numbered = targets[0].classes().filter(|classes| {
            classes.len() > 2 && stated.is_none() && columns[0].numbers().is_ok()
        });
        let hint = numbered.map(|classes| format!("the target's {} whole numbers are taken as classes; if they are amounts, say so (--task regress)", classes.len()));
        Ok((targets, hint))
    }

    fn measure<'a>(
        &self,
        truth: &Outcome,
        costs: Option<&'a ml_eval::CostMatrix>,
        targets: &'a [TargetColumn],
    ) -> Result<Measure<'a>> {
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
        let name = self.metric.unwrap_or(usual.name);
        if !applies(&name) {
            let fitting: Vec<_> =
                MetricName::ALL.iter().filter(|name| applies(name)).map(|m| m.name()).collect();
            let expected = format!("one that fits this target: {}", fitting.join(", "));
            return Err(Error::parameter("the metric", name.name(), expected));
        }
        Ok(Measure { name, ..usual })
    }
}

fn class_totals(data: &Samples<'_, Outcome>) -> Result<Option<Vec<f64>>> {
    let Outcome::Classes(y) = data.target() else { return Ok(None) };
    Ok(Some(data.with_target(y.clone())?.class_totals()))
}
