//! `ml evaluate`

use std::path::PathBuf;

use clap::Args;
use ml_workflow::output::write_atomically;
use ml_workflow::report;
use serde_json::json;

use crate::failure::Failure;
use crate::files::{Data, Priors, check_output, load_model};
use crate::render::{class_table, number, table};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Evaluate {
    /// A file saved by `ml train`
    model: PathBuf,
    /// Weigh the rows by this column
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// Write an HTML report here
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    priors: Priors,
    #[command(flatten)]
    data: Data,
}

impl Evaluate {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        const MOST_CLASSES_SHOWN: usize = 20;
        check_output(self.report.as_deref(), [&self.model, &self.data.path])?;
        let (model, data) = (self.priors.apply(load_model(&self.model)?)?, self.data.read()?);
        let result = match &self.weight {
            Some(weight) => model.evaluate_weighted(&data, weight),
            None => model.evaluate(&data),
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
        terminal::print(&text)
    }
}
