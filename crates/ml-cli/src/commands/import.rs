//! `ml import`

use std::path::PathBuf;

use clap::Args;
use ml_convert::{Imported, Importer};
use ml_workflow::Field;
use ml_workflow::output::check_replaceable_by_model;
use serde_json::json;

use crate::failure::Failure;
use crate::files::check_output;
use crate::terminal;

#[derive(Args)]
pub(crate) struct Import {
    /// What LightGBM's or XGBoost's save_model wrote, as text or JSON
    file: PathBuf,
    /// Where to save the model
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The names of the columns in the order of training, for a model that was trained on an array
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// The names of the classes in the order of their probabilities [default: 0,1,…]
    #[arg(long, value_name = "NAME,…", value_delimiter = ',', allow_hyphen_values = true)]
    classes: Option<Vec<String>>,
    /// The name of the target, which `ml evaluate` looks for
    #[arg(long, value_name = "COLUMN", default_value = "target")]
    target: String,
}

impl Import {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        check_output(Some(&self.output), [&self.file])?;
        check_replaceable_by_model(&self.output)?;
        let importer =
            self.columns.into_iter().fold(Importer::new().target(&self.target), Importer::columns);
        let importer = self.classes.into_iter().fold(importer, Importer::classes);
        let Imported { model, notes, .. } =
            importer.read(&self.file).map_err(Failure::in_file(&self.file))?;
        model.save(&self.output)?;
        terminal::note(&notes);
        let (name, task, columns) = (
            model.name(),
            model.task().name(),
            Vec::from_iter(model.fields().iter().map(Field::name)),
        );
        if json {
            let saved = self.output.to_string_lossy();
            return terminal::print_json(&json!({
                "saved": saved, "model": name, "task": task, "columns": columns, "classes": model.classes(), "notes": notes,
            }));
        }
        terminal::print(&format!(
            "Saved {:?}: a {name} model to {task}, from {} columns\n",
            self.output,
            columns.len()
        ))
    }
}
