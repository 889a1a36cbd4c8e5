//! `ml cluster`, `ml reduce` and `ml outliers`

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use ml_workflow::nalgebra::DMatrix;
use ml_workflow::{ColumnRole, Exploration, Explorer, Findings, Table, report, write_atomically};
use serde_json::json;

use super::assignment;
use crate::failure::Failure;
use crate::files::{Data, Types, check_output};
use crate::render::{json_params, listed};
use crate::rows::{Cells, RowOutput, beside};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Explore {
    /// Use this model (see `ml models`)
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Fix a parameter
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Ignore a column (repeatable); it can still be kept in the output
    #[arg(long, value_name = "COLUMN")]
    drop: Vec<String>,
    /// Leave columns in their own units, and do not standardise them
    #[arg(long)]
    no_scale: bool,
    /// The seed of a random learner
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Save the model here, for `ml predict` on new rows
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write an HTML report with a picture here
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    rows: RowOutput,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    types: Types,
}

impl Explore {
    pub(crate) fn run(self, explorer: Explorer, json: bool) -> Result<(), Failure> {
        let explorer = self.model.iter().fold(self.on_columns(explorer), |e, name| e.model(name));
        let explorer = self.set.iter().fold(explorer, |e, (name, value)| e.set(name, value));
        if !explorer.gives_model()? && self.save.is_some() {
            return Err(Failure::WrongCall(
                "this model cannot place new rows, so there is nothing to save".to_owned(),
            ));
        }
        check_output(self.rows.output.as_deref(), [&self.data.path])?;
        check_output(self.save.as_deref(), self.rows.output.iter().chain([&self.data.path]))?;
        check_output(
            self.report.as_deref(),
            self.rows.output.iter().chain(&self.save).chain([&self.data.path]),
        )?;
        let table = self.data.read()?;
        let kept = self.rows.kept(&table)?;
        let exploration = terminal::with_progress(|context| explorer.run_with(&table, context))?;
        let Exploration { findings, learner, choices, warnings, .. } = &exploration;
        terminal::warn(warnings);
        terminal::note(&summary(&exploration));
        let about = json!({
            "model": learner.model, "params": json_params(&learner.params), "choices": choices, "warnings": warnings,
        });
        let mut output = self.rows.open(json.then_some(about))?;
        let rows = beside(kept, columns(findings))?;
        if let Some(path) = &self.report {
            let (places, kept) = (
                self.places(findings, &table)?,
                self.rows.keep.first().and_then(|name| table.column(name).ok()),
            );
            write_atomically(
                path,
                report::exploration(
                    &exploration,
                    &places,
                    kept,
                    &summary(&exploration),
                    &self.data.path,
                )
                .as_bytes(),
            )?;
        }
        if let Some((model, path)) = exploration.model.as_ref().zip(self.save.as_ref()) {
            model.save(path)?;
        }
        output.write(rows)?;
        output.finish()
    }

    /// Where to draw each row: at its own components, or else at its principal ones.
    fn places(&self, findings: &Findings, table: &Table) -> ml_workflow::Result<DMatrix<f64>> {
        if let Findings::Components(own) = findings {
            return Ok(own.clone());
        }
        let principal = |count: usize| {
            self.on_columns(Explorer::reduce()).set("n_components", count).run(table)
        };
        self.places(&principal(2).or_else(|_| principal(1))?.findings, table)
    }

    fn on_columns(&self, mut explorer: Explorer) -> Explorer {
        explorer = self.drop.iter().fold(explorer.seed(self.seed), |e, name| e.drop(name));
        explorer = self.types.apply(explorer, Explorer::column_type, Explorer::order);
        if self.no_scale { explorer.without_scaling() } else { explorer }
    }
}

fn summary(exploration: &Exploration) -> Vec<String> {
    let features = exploration.columns.iter().filter(|column| column.role == ColumnRole::Feature);
    let names: Vec<_> = features.map(|column| column.name.clone()).collect();
    let mut lines = vec![format!("{} on {}", exploration.learner, listed(&names))];
    lines.extend(exploration.choices.iter().cloned());
    match &exploration.findings {
        Findings::Clusters(clusters) => {
            let mut sizes = BTreeMap::new();
            clusters.iter().for_each(|&cluster| *sizes.entry(cluster).or_insert(0_usize) += 1);
            let noise =
                sizes.remove(&None).map(|rows| format!("; noise (-1): {rows}")).unwrap_or_default();
            let sizes: Vec<_> = sizes.values().map(usize::to_string).collect();
            lines.push(format!("clusters: {}; their rows: {}{noise}", sizes.len(), listed(&sizes)));
        }
        Findings::Outliers { flags, .. } => {
            lines.push(format!(
                "outliers: {} of {} rows",
                flags.iter().filter(|&&flag| flag).count(),
                flags.len()
            ));
        }
        Findings::Components(_) => {}
    }
    lines
}

pub(crate) fn columns(findings: &Findings) -> Vec<(String, Cells)> {
    match findings {
        Findings::Clusters(clusters) => {
            let numbers =
                clusters.iter().map(|cluster| cluster.map_or(-1, |cluster| cluster as i64));
            vec![("cluster".into(), Cells::Integers(numbers.collect()))]
        }
        Findings::Components(x) => {
            let component = |j| {
                (format!("component_{}", j + 1), Cells::Numbers(x.column(j).as_slice().to_vec()))
            };
            (0..x.ncols()).map(component).collect()
        }
        Findings::Outliers { scores, flags } => vec![
            ("score".into(), Cells::Numbers(scores.clone())),
            ("outlier".into(), Cells::Integers(flags.iter().map(|&flag| flag.into()).collect())),
        ],
    }
}
