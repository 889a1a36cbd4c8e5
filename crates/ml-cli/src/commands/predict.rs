//! `ml predict`

use std::path::PathBuf;

use clap::Args;
use ml_workflow::{Error, Model, Predictions, Table, Task};

use crate::failure::Failure;
use crate::files::{Data, check_output, load_model};
use crate::options::Priors;
use crate::rows::{Columns, RowOutput, RowWriter, beside, prediction_columns};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Predict {
    /// A file saved by `ml train`, or by `ml forecast`, whose DATA is then a history
    model: PathBuf,
    /// Add the probability of each class
    #[arg(long)]
    proba: bool,
    /// Add bounds, or a set of classes, that hold the truth in this share of rows, such as 0.9
    #[arg(long, value_name = "SHARE")]
    interval: Option<f64>,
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
        let model = self.interval.into_iter().try_fold(model, Model::with_interval)?;
        if self.proba && model.task() != Task::Classify {
            let message = format!(
                "--proba needs a classifier, but this model's task is {}",
                model.task().name()
            );
            return Err(Failure::WrongCall(message));
        }
        if model.task() == Task::Forecast {
            if !self.rows.keep.is_empty() {
                return Err(Failure::WrongCall(
                    "a forecast has rows of its own, so no column can be kept".to_owned(),
                ));
            }
            let forecast =
                model.forecast(&self.data.read()?).map_err(Failure::in_file(&self.data.path))?;
            return super::forecast::write(
                &forecast,
                &self.rows,
                json.then(|| serde_json::json!({})),
            );
        }
        for_each_batch(&model, &self.data, &self.rows, json, |_, predictions, _| {
            prediction_columns(predictions, self.proba)
        })
    }
}

/// Writes the kept columns of each batch of the `data`, and beside them its `results`.
pub(crate) fn for_each_batch(
    model: &Model,
    data: &Data,
    rows: &RowOutput,
    json: bool,
    mut results: impl FnMut(&Table, &Predictions<'_>, &mut RowWriter) -> Result<Columns, Error>,
) -> Result<(), Failure> {
    let batches = data.batches()?;
    let mut output = rows.open(json.then(|| serde_json::json!({})))?;
    let scored = model.predict_batches(batches, |table, predictions| {
        let results = results(table, predictions, &mut output)?;
        let all = rows.kept(table).and_then(|kept| beside(kept, results));
        all.and_then(|all| output.write(all)).map_err(Stop::Output)
    });
    let scored = scored.map_err(|stop| match stop {
        Stop::Input(error) => Failure::in_file(&data.path)(error),
        Stop::Output(failure) => failure,
    })?;
    data.check_rows(scored.nrows)?;
    terminal::warn(&scored.warnings);
    output.finish()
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
