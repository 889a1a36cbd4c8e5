//! `ml models`

use clap::Args;
use ml_workflow::{Error, ModelInfo, Setting, Task};
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::render::{json_value, table};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Models {
    /// Only this model
    name: Option<String>,
}

impl Models {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        let mut models = ml_workflow::models();
        if let Some(name) = &self.name {
            let names: Vec<_> = models.iter().map(|model| model.name).collect();
            models.retain(|model| model.name.eq_ignore_ascii_case(name));
            if models.is_empty() {
                return Err(Error::unknown_name("model", name, &names).into());
            }
        }
        if json {
            return terminal::print_json(
                &json!({ "models": models.iter().map(as_json).collect::<Vec<_>>() }),
            );
        }
        let row = |s: Setting| vec![s.name.to_owned(), s.value.to_string(), meaning(&s)];
        let shared = table(
            &["parameter", "default", "meaning"],
            ml_workflow::preprocessing_parameters().into_iter().map(row),
        );
        let shared = format!(
            "With ml train, every model also takes these, which choose its preprocessing.\n{shared}"
        );
        terminal::print(&models.iter().map(as_text).chain([shared]).collect::<Vec<_>>().join("\n"))
    }
}

/// The first sentence of a doc comment, without its markup.
fn meaning(setting: &Setting) -> String {
    let doc = setting.doc.trim().replace("[`", "`").replace("`]", "`").replace('`', "");
    doc.split_once(". ").map_or(doc.trim_end_matches('.'), |(first, _)| first).to_owned()
}

fn as_text(model: &ModelInfo) -> String {
    let tasks: Vec<_> = model.tasks.iter().map(|(task, _)| task.name()).collect();
    let mut rows: Vec<Vec<String>> = Vec::new();
    for (task, settings) in &model.tasks {
        for setting in settings {
            let same = |other: &Setting| other.name == setting.name && other.value == setting.value;
            let shared = model.tasks.iter().all(|(_, others)| others.iter().any(same));
            let name = if shared {
                setting.name.to_owned()
            } else {
                format!("{} ({})", setting.name, task.name())
            };
            if rows.iter().all(|row| row[0] != name) {
                rows.push(vec![name, setting.value.to_string(), meaning(setting)]);
            }
        }
    }
    let parameters = if rows.is_empty() {
        String::new()
    } else {
        table(&["parameter", "default", "meaning"], rows)
    };
    format!("{} ({}): {}\n{parameters}", model.name, tasks.join(", "), model.summary)
}

fn as_json(model: &ModelInfo) -> Value {
    let defaults = |(task, settings): &(Task, Vec<Setting>)| {
        (task.name(), settings.iter().map(|s| (s.name, json_value(&s.value))).collect::<Value>())
    };
    json!({
        "name": model.name,
        "summary": model.summary,
        "params": model.tasks.iter().map(defaults).collect::<Value>(),
    })
}
