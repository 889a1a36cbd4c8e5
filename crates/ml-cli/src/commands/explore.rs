//! `ml cluster`, `ml reduce` and `ml outliers`

use std::path::PathBuf;

use clap::Args;
use ml_workflow::output::{check_replaceable_by_model, write_atomically};
use ml_workflow::{ClusterSummary, Exploration, Explorer, report};
use serde_json::json;

use crate::failure::Failure;
use crate::files::{Data, check_output};
use crate::options::{Types, assignment};
use crate::render::json_params;
use crate::rows::{RowOutput, beside, structure_columns};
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

#[derive(Args)]
pub(crate) struct Outliers {
    /// For each outlier, add so many of the cells that make it odd
    #[arg(long, value_name = "K")]
    pub(crate) top: Option<usize>,
    #[command(flatten)]
    pub(crate) explore: Explore,
}

impl Explore {
    pub(crate) fn run(
        self,
        explorer: Explorer,
        top: Option<usize>,
        json: bool,
    ) -> Result<(), Failure> {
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
        self.save.as_deref().map_or(Ok(()), check_replaceable_by_model)?;
        let table = self.data.read()?;
        let kept = self.rows.kept(&table)?;
        let exploration =
            terminal::with_progress(|context| explorer.explore_with(&table, context))?;
        let Exploration { structure, learner, choices, warnings, notes, .. } = &exploration;
        terminal::note(notes);
        terminal::warn(warnings);
        terminal::note(&report::words::exploration_in_words(&exploration));
        terminal::note(&report::words::findings_in_words(&exploration, &table)?);
        let cluster = |own: &ClusterSummary| json!({ "cluster": own.cluster, "rows": own.nrows, "traits": own.traits });
        let about = json!({
            "model": learner.model, "params": json_params(&learner.params), "choices": choices, "warnings": warnings,
            "notes": notes, "clusters": exploration.clusters.iter().map(cluster).collect::<Vec<_>>(),
        });
        let mut output = self.rows.open(json.then_some(about))?;
        let mut results = structure_columns(structure);
        if let Some(top) = top.map(|top| top.min(table.ncols())) {
            let mut reasons = vec![Vec::new(); table.nrows()];
            exploration
                .oddities(&table, usize::MAX, top)?
                .into_iter()
                .for_each(|(row, own)| reasons[row] = own);
            results.extend(super::explain::in_words(&reasons, top));
        }
        let rows = beside(kept, results)?;
        if let Some(path) = &self.report {
            let (colour, name) = (self.rows.keep.first().map(String::as_str), self.data.name());
            let page = report::exploration(&explorer, &exploration, &table, colour, &name)?;
            write_atomically(path, page.as_bytes())?;
        }
        if let Some((model, path)) = exploration.model.as_ref().zip(self.save.as_ref()) {
            model.save(path)?;
        }
        output.write(rows)?;
        output.finish()
    }

    fn on_columns(&self, mut explorer: Explorer) -> Explorer {
        explorer = self.drop.iter().fold(explorer.seed(self.seed), |e, name| e.drop(name));
        explorer = self.types.apply(explorer, Explorer::column_type, Explorer::order);
        if self.no_scale { explorer.without_scaling() } else { explorer }
    }
}
