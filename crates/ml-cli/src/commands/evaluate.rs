//! `ml evaluate`

use std::path::PathBuf;

use clap::Args;
use ml_workflow::output::write_atomically;
use ml_workflow::report::{self, words};
use ml_workflow::{Coverage, Evaluation, MetricName, Slice};
use serde_json::json;

use crate::failure::Failure;
use crate::files::{Data, Memory, check_output, load_model};
use crate::options::Priors;
use crate::render::{class_table, json_trained, number, percent, table};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Evaluate {
    /// A file saved by `ml train`
    model: PathBuf,
    /// Weigh the rows by this column
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// Also measure the rows of each value of this column
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// Decide by the costs in this CSV: true classes down the first column, predicted across the header
    #[arg(long, value_name = "FILE")]
    costs: Option<PathBuf>,
    /// Measure the intervals or sets that are to hold this share of rows [default: 0.9, if the model has them]
    #[arg(long, value_name = "SHARE")]
    interval: Option<f64>,
    /// Write an HTML report here
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    priors: Priors,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    memory: Memory,
}

impl Evaluate {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        const MOST_CLASSES_SHOWN: usize = 20;
        check_output(
            self.report.as_deref(),
            self.costs.iter().chain([&self.model, &self.data.path]),
        )?;
        let model = self.priors.apply(load_model(&self.model)?)?;
        let costs = self.costs.as_ref().map(|path| self.data.read_alike(path)).transpose()?;
        let model = costs.iter().try_fold(model, |model, costs| model.with_costs(costs))?;
        let model = match self.interval {
            Some(level) => model.with_interval(level)?,
            None => model.clone().with_interval(0.9).unwrap_or(model),
        };
        let (by, weight) = (self.by.as_deref(), self.weight.as_deref());
        let result = match self.memory.large(&self.data)? {
            Some(file) => file.evaluate(&model, by, weight),
            None => model.measure(&self.data.read()?, weight, by),
        };
        let result = result.map_err(Failure::in_file(&self.data.path))?;
        terminal::warn(&result.warnings);
        if let Some(path) = &self.report {
            write_atomically(
                path,
                report::evaluation(&model, &result, &self.data.name()).as_bytes(),
            )?;
        }
        let metrics = result.metrics.iter().map(|&(metric, value)| (metric.name(), value));
        let confusion = result
            .assessment
            .classes
            .as_ref()
            .filter(|_| model.targets().len() == 1)
            .map(|fit| &fit.confusion)
            .zip(model.targets()[0].classes());
        let positive = confusion.and(model.targets()[0].positive());
        if json {
            let rows = |counts: &ml_workflow::nalgebra::DMatrix<f64>| -> Vec<Vec<f64>> {
                counts.row_iter().map(|row| row.iter().copied().collect()).collect()
            };
            return terminal::print_json(&json!({
                "rows": result.nrows,
                "metrics": metrics.collect::<serde_json::Value>(),
                "classes": confusion.map(|pair| pair.1),
                "positive": positive,
                "confusion": confusion.map(|pair| rows(pair.0)),
                "trained": json_trained(&model),
                "threshold": model.threshold(),
                "coverage": result.coverage.map(|own| own.covered),
                "interval": result.coverage.map(json_coverage),
                "slices": result.slices.iter().map(json_slice).collect::<Vec<_>>(),
                "warnings": result.warnings,
            }));
        }
        let about =
            positive.map(|class| format!("; the positive class is {}", terminal::inert(class)));
        let mut text = format!("{} rows{}\n\n", result.nrows, about.unwrap_or_default());
        text += &table(
            &["metric", ">value"],
            metrics.map(|(name, value)| vec![name.to_owned(), number(value)]),
        );
        if let Some((counts, classes)) = confusion.filter(|pair| pair.1.len() <= MOST_CLASSES_SHOWN)
        {
            text += &format!("\n{}", class_table(classes, counts));
        }
        let sentences = [
            words::expectation_in_words(&model, &result),
            words::threshold_in_words(&model).map(|own| format!("Threshold: {own}")),
            result.coverage.map(|own| words::coverage_in_words(&model, own)),
        ];
        let lines: String =
            sentences.iter().flatten().map(|own| terminal::inert(own) + "\n").collect();
        text.extend((!lines.is_empty()).then(|| format!("\n{lines}")));
        text.extend(self.by.as_ref().map(|by| format!("\n{}", slices(by, &result))));
        terminal::print(&text)
    }
}

fn slices(by: &str, result: &Evaluation) -> String {
    let metrics = words::slice_metrics(result);
    let headings: Vec<_> = metrics.iter().map(|own| format!(">{}", own.name())).collect();
    let headings = [by, ">rows"].into_iter().chain(headings.iter().map(String::as_str));
    let row = |own: &Slice| {
        let metrics = metrics.iter().map(|&metric| words::slice_metric(own, metric));
        let covered = own.coverage.map(|own| percent(own.covered));
        [own.value.clone(), own.nrows.to_string()]
            .into_iter()
            .chain(metrics)
            .chain(covered)
            .collect()
    };
    let headings: Vec<_> = headings.chain(result.coverage.map(|_| ">covered")).collect();
    table(&headings, result.slices.iter().map(row)) + "  ± is one standard error\n"
}

fn json_coverage(own: Coverage) -> serde_json::Value {
    json!({ "level": own.level, "coverage": own.covered, "mean_size": own.mean_size })
}

fn json_slice(own: &Slice) -> serde_json::Value {
    let by_name = |all: &[(MetricName, f64)]| {
        all.iter().map(|own| (own.0.name(), own.1)).collect::<serde_json::Value>()
    };
    json!({
        "value": own.value, "rows": own.nrows, "metrics": by_name(&own.metrics), "std_errors": by_name(&own.std_errors),
        "coverage": own.coverage.map(|own| own.covered),
    })
}
