//! The main job: read the columns, compare candidates, estimate the error, fit the winner.

mod columns;
mod costs;
mod importance;
mod options;
mod portfolio;
mod report;

use ml_core::split::{ForwardSplit, KFold, Split, Splitter};
use ml_core::{Context, Error, Learner, Model as _, Result, Samples, Warning};
use ml_data::{ColumnType, Table};
use ml_eval::{Estimate, best_of, compare, estimate_after_selection};

pub(crate) use columns::read_weights;
pub use options::{Effort, Trainer};
pub use report::{CandidateReport, ColumnReport, ColumnRole, Training};

use crate::candidate::Candidate;
use crate::catalog::Algorithm;
use crate::metric::Measure;
use crate::model::Contents;
use crate::outcome::{Form, Outcome};
use crate::target::read_targets;
use crate::{MetricName, Model, TargetColumn, Task};

const DEFAULT_FOLDS: usize = 5;

/// The result of comparing the candidates.
struct Selection {
    best: usize,
    folds: Option<usize>,
    estimate: Option<Estimate>,
    candidates: Vec<CandidateReport>,
    warnings: Vec<String>,
}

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
        let targets = self.target_columns(table, &named)?;
        let uses_unlabelled = named.iter().flatten().any(|a| a.form() == Form::PartialClasses);
        let (rows, outcome) = read_targets(&targets, table, uses_unlabelled)?;
        let input = self.read_columns(&table.select(&rows)?, outcome)?;
        let data = &input.data;
        let costs = self.costs.as_ref().map(|costs| costs::read(costs, &targets)).transpose()?;
        let measure = self.measure(data.target(), costs.as_ref())?;
        let candidates = self.candidates(data)?;
        let mut selection = self.select(&candidates, data, measure, context)?;

        let winner = &candidates[selection.best];
        let predictor = winner.learn(data, context)?;
        let importances = self.importances(winner, &predictor, data, context)?;
        let mut warnings = table.notes().to_vec();
        let unlabelled_rows = table.nrows() - rows.len();
        if unlabelled_rows > 0 {
            warnings.push(format!("rows left out because the target is empty: {unlabelled_rows}"));
        }
        warnings.extend(input.warnings);
        let own = predictor.warnings().into_iter().map(|warning| about(winner, &warning));
        selection
            .warnings
            .extend(own.filter(|line| !selection.warnings.contains(line)).collect::<Vec<_>>());
        warnings.extend(selection.warnings);

        let CandidateReport { model: name, params, .. } = CandidateReport::new(winner);
        let (metric, schema) = (measure.name, input.schema);
        let contents = Contents {
            name: name.to_owned(),
            params,
            schema,
            targets,
            costs,
            importances,
            predictor,
        };
        Ok(Training {
            model: Model::new(contents)?,
            rows: rows.len(),
            unlabelled_rows,
            columns: input.columns,
            metric,
            folds: selection.folds,
            candidates: selection.candidates,
            chosen: selection.best,
            estimate: selection.estimate,
            warnings,
        })
    }

    fn target_columns(&self, table: &Table, named: &[Vec<Algorithm>]) -> Result<Vec<TargetColumn>> {
        let columns =
            self.targets.iter().map(|name| table.column(name)).collect::<Result<Vec<_>>>()?;
        let only_task = |forms: &Vec<Algorithm>| {
            Some(forms[0].task()).filter(|&task| forms.iter().all(|form| form.task() == task))
        };
        let declared = |column: &ml_data::Column| self.declared_type(table, column);
        let by_type = declared(columns[0]).map(|column_type| match column_type {
            ColumnType::Category => Task::Classify,
            _ => Task::Regress,
        });
        let stated = (self.task.or(by_type).or(named.iter().find_map(only_task)))
            .or(self.costs.as_ref().map(|_| Task::Classify))
            .or(self.metric.map(MetricName::task));
        let task = match stated {
            Some(task) => task,
            None => Task::suggested_by(&columns)?,
        };
        let exact = |column| declared(column) == Some(ColumnType::Category);
        columns.iter().map(|column| TargetColumn::new(column, task, exact(column))).collect()
    }

    fn measure<'a>(
        &self,
        truth: &Outcome,
        costs: Option<&'a ml_eval::CostMatrix>,
    ) -> Result<Measure<'a>> {
        let applies = |&name: &MetricName| Measure { name, costs }.applies_to(truth);
        let default = [MetricName::Cost, MetricName::LogLoss].into_iter().find(applies);
        let name = self.metric.or(default).unwrap_or(MetricName::Rmse);
        if !applies(&name) {
            let fitting: Vec<_> =
                MetricName::ALL.iter().filter(|name| applies(name)).map(|m| m.name()).collect();
            let expected = format!("one that fits this target: {}", fitting.join(", "));
            return Err(Error::parameter("the metric", name.name(), expected));
        }
        Ok(Measure { name, costs })
    }

    /// By default there are fewer folds where rows, groups or times are few.
    fn splits(&self, data: &Samples<'_, Outcome>, folds: Option<usize>) -> Result<Vec<Split>> {
        if let Some(times) = data.times() {
            let mut distinct = times.to_vec();
            distinct.sort_by(f64::total_cmp);
            distinct.dedup();
            return ForwardSplit::new(
                folds.unwrap_or((distinct.len() - 1).clamp(1, DEFAULT_FOLDS)),
            )
            .split(data);
        }
        let mut most = data.independent_rows();
        if most < 2 {
            let message = "cross-validation needs two rows or groups; to just fit, name a model (--model, --no-cv)";
            return Err(Error::Degenerate(message.to_owned()));
        }
        if let Outcome::Classes(y) = data.target() {
            let mut counts = vec![0; y.n_classes()];
            y.indices().iter().for_each(|&class| counts[class] += 1);
            counts.sort_unstable();
            // Each fold should validate on two classes, but one rare class must not cost the others.
            most = most.min(counts[counts.len() - 2]);
        }
        KFold::stratified(folds.unwrap_or(most.clamp(2, DEFAULT_FOLDS))).seed(self.seed).split(data)
    }

    fn select(
        &self,
        candidates: &[Candidate],
        data: &Samples<'_, Outcome>,
        measure: Measure<'_>,
        context: &Context<'_>,
    ) -> Result<Selection> {
        let mut reports: Vec<_> = candidates.iter().map(CandidateReport::new).collect();
        if !self.cross_validate {
            if candidates.len() > 1 {
                let expected = "1 without cross-validation; name one model and no grid";
                return Err(Error::parameter(
                    "the number of candidates",
                    candidates.len(),
                    expected,
                ));
            }
            return Ok(Selection {
                best: 0,
                folds: None,
                estimate: None,
                candidates: reports,
                warnings: Vec::new(),
            });
        }
        let splits = self.splits(data, self.folds)?;
        let results = compare(candidates, data, &splits, measure, context)?;
        let best = best_of(&results, measure.name.direction())?;
        let mut warnings = Vec::new();
        for ((report, candidate), result) in reports.iter_mut().zip(candidates).zip(&results) {
            match result {
                Ok(result) => {
                    (report.score, report.std_error) = (Some(result.score), result.std_error);
                    warnings
                        .extend(result.warnings.iter().map(|warning| about(candidate, warning)));
                }
                Err(error) => {
                    report.failure = Some(error.to_string());
                    warnings.push(about(candidate, &Warning::Note(format!("failed: {error}"))));
                }
            }
        }
        let estimate = Some(estimate_after_selection(&results, data, measure, self.seed)?);
        Ok(Selection { best, folds: Some(splits.len()), estimate, candidates: reports, warnings })
    }
}

fn about(candidate: &Candidate, warning: &Warning) -> String {
    format!("{}: {warning}", CandidateReport::new(candidate))
}
