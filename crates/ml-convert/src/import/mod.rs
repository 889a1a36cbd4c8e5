//! A model from the file of another library's boosted trees.

mod booster;
mod lightgbm;
mod xgboost;

use std::path::Path;

use ml_core::{Error, Result, check};
use ml_model::Model;

/// Reads LightGBM's text model and XGBoost's JSON, both as `save_model` writes them.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Importer {
    columns: Option<Vec<String>>,
    classes: Option<Vec<String>>,
    target: Option<String>,
}

/// A model from another library.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Imported {
    /// It predicts what the library does.
    pub model: Model,
    /// What the user should know, one line each.
    pub notes: Vec<String>,
}

impl Importer {
    /// With the file's names for the columns, the classes `0`, `1` and so on, and a target called `target`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the columns, in the order of training. Give them if the model was trained on an array.
    pub fn columns(self, names: impl IntoIterator<Item: ToString>) -> Self {
        Self { columns: Some(names.into_iter().map(|own| own.to_string()).collect()), ..self }
    }

    /// Names the classes, in the order of the library's probabilities.
    pub fn classes(self, names: impl IntoIterator<Item: ToString>) -> Self {
        Self { classes: Some(names.into_iter().map(|own| own.to_string()).collect()), ..self }
    }

    /// Names the target, so that the model can be evaluated.
    pub fn target(self, name: &str) -> Self {
        Self { target: Some(name.to_owned()), ..self }
    }

    /// The model in the file at `path`.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Imported> {
        let path = path.as_ref();
        self.from_bytes(&std::fs::read(path).map_err(|error| Error::io(path, &error))?)
    }

    /// The model in the `bytes` of such a file.
    pub fn from_bytes(&self, bytes: &[u8]) -> Result<Imported> {
        let text =
            str::from_utf8(bytes).unwrap_or_default().trim_start_matches('\u{feff}').trim_start();
        let mut booster = match text.lines().next().map(str::trim_end) {
            Some("tree") => lightgbm::read(text)?,
            _ if text.starts_with('{') && !text.contains("\"tree_structure\"") => {
                xgboost::read(text)?
            }
            _ => {
                return Err(Error::Input(
                    "it is neither LightGBM's text model nor XGBoost's JSON in UTF-8; write it with \
                     save_model(\"model.txt\") or save_model(\"model.json\")"
                        .to_owned(),
                ));
            }
        };
        if let Some(names) = &self.columns {
            check::count("names, one for each column", booster.columns.len(), names.len())?;
            booster
                .columns
                .iter_mut()
                .zip(names)
                .for_each(|(column, name)| column.name.clone_from(name));
        } else if !booster.has_names {
            let first = booster.columns.first().map_or("", |own| &own.name);
            booster.notes.push(format!("the file names no columns, so they are {first} and so on; to name them, give --columns"));
        }
        booster.finish(self.target.as_deref().unwrap_or("target"), self.classes.as_deref())
    }
}
