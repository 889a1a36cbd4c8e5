//! `ml predict`

use std::path::PathBuf;

use clap::Args;
use ml_workflow::{Error, Predictions, Task};

use crate::failure::Failure;
use crate::files::{Data, Priors, check_output, load_model};
use crate::rows::{Cells, RowOutput, beside};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Predict {
    /// A file saved by `ml train`
    model: PathBuf,
    /// Add the probability of each class
    #[arg(long)]
    proba: bool,
    #[command(flatten)]
    priors: Priors,
    #[command(flatten)]
    rows: RowOutput,
    #[command(flatten)]
    data: Data,
}

impl Predict {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        check_output(self.rows.output.as_deref(), [&self.model, &self.data.path])?;
        let model = self.priors.apply(load_model(&self.model)?)?;
        if self.proba && model.task() != Task::Classify {
            let message = format!(
                "--proba needs a classifier, but this model's task is {}",
                model.task().name()
            );
            return Err(Failure::WrongCall(message));
        }
        let (batches, path) = (self.data.batches()?, &self.data.path);
        let mut output = self.rows.open(json.then(|| serde_json::json!({})))?;
        let scored = model.predict_batches(batches, |table, predictions| {
            let results = match predictions.structure() {
                Ok(structure) => super::explore::columns(&structure),
                Err(_) => columns(predictions, self.proba)?,
            };
            let rows = self.rows.kept(table).and_then(|kept| beside(kept, results));
            rows.and_then(|rows| output.write(rows)).map_err(Stop::Output)
        });
        let scored = scored.map_err(|stop| match stop {
            Stop::Input(error) => Failure::in_file(path)(error),
            Stop::Output(failure) => failure,
        })?;
        self.data.check_rows(scored.nrows)?;
        terminal::warn(&scored.warnings);
        output.finish()
    }
}

/// A fault of the input gets its file's name.
enum Stop {
    Input(Error),
    Output(Failure),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Input(error)
    }
}

fn columns(predictions: &Predictions<'_>, proba: bool) -> Result<Vec<(String, Cells)>, Error> {
    let several = predictions.targets().len() > 1;
    let (mut answers, mut probabilities) = (Vec::new(), Vec::new());
    for own in predictions.targets() {
        let (target, classes) = (own.column().name(), own.column().classes());
        let cells = match classes {
            Some(_) => Cells::Text(own.labels()?.into_iter().map(str::to_owned).collect()),
            None => Cells::Numbers(own.numbers()?),
        };
        let name = if several { format!("prediction_{target}") } else { "prediction".into() };
        answers.push((name, cells));
        let Some(classes) = classes.filter(|_| proba) else { continue };
        let all = own.probabilities()?;
        let is_shown = |class: &str| !several || own.column().positive() == Some(class);
        for (class, p) in classes.iter().zip(all.column_iter()).filter(|pair| is_shown(pair.0)) {
            let name = format!("p_{}", if several { target } else { class });
            probabilities.push((name, Cells::Numbers(p.as_slice().to_vec())));
        }
    }
    Ok(answers.into_iter().chain(probabilities).collect())
}
