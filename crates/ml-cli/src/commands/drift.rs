//! `ml drift`

use std::path::PathBuf;

use clap::Args;
use ml_workflow::output::write_atomically;
use ml_workflow::{ColumnDrift, report};
use serde_json::json;

use crate::failure::Failure;
use crate::files::{Data, check_output, load_model};
use crate::render::{percent, table};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Drift {
    /// A file saved by `ml train`
    model: PathBuf,
    /// Write an HTML report here
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    data: Data,
}

impl Drift {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        const MOST_SHOWN: usize = 40;
        check_output(self.report.as_deref(), [&self.model, &self.data.path])?;
        let (model, data) = (load_model(&self.model)?, self.data.read()?);
        let drift = model.drift(&data).map_err(Failure::in_file(&self.data.path))?;
        terminal::warn(data.notes());
        if let Some(path) = &self.report {
            write_atomically(path, report::drift(&drift, &self.data.name()).as_bytes())?;
        }
        if json {
            let column = |own: &ColumnDrift| {
                json!({
                    "name": own.name, "drifted": own.drifted, "how": own.how, "distance": own.distance,
                    "importance": own.importance,
                })
            };
            let columns: Vec<_> = drift.columns.iter().map(column).collect();
            return terminal::print_json(
                &json!({ "rows": drift.nrows, "columns": columns, "warnings": data.notes() }),
            );
        }
        let mut text = format!("{}\n", report::words::drift_in_words(&drift));
        let drifted: Vec<_> = drift.columns.iter().filter(|own| own.drifted).collect();
        if !drifted.is_empty() {
            let row = |own: &&ColumnDrift| {
                vec![own.name.clone(), percent(own.importance), own.how.clone()]
            };
            text += &format!(
                "\n{}",
                table(&["column", ">importance", "how"], drifted.iter().take(MOST_SHOWN).map(row))
            );
        }
        if let more @ 1.. = drifted.len().saturating_sub(MOST_SHOWN) {
            text += &format!("  and {more} more; --json lists all\n");
        }
        terminal::print(&text)
    }
}
