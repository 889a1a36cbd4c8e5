//! `ml predict`

use std::path::PathBuf;

use clap::Args;
use ml_workflow::{Model, Predictions, Task};

use crate::failure::Failure;
use crate::files::{Data, Priors, check_output, load_model};
use crate::render::unseen_warnings;
use crate::rows::{Cells, RowOutput};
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
        let table = self.data.read()?;
        let kept = self.rows.kept(&table)?;
        let predictions = model.predict(&table).map_err(Failure::in_file(&self.data.path))?;
        terminal::warn(&[table.notes(), &unseen_warnings(predictions.unseen())].concat());
        let results = match predictions.findings() {
            Some(findings) => super::explore::columns(&findings),
            None => columns(&model, &predictions, self.proba),
        };
        self.rows.write(&self.rows.render(kept, results, json.then(|| serde_json::json!({})))?)
    }
}

fn columns(model: &Model, predictions: &Predictions<'_>, proba: bool) -> Vec<(String, Cells)> {
    let several = model.targets().len() > 1;
    let (mut answers, mut probabilities) = (Vec::new(), Vec::new());
    for (index, target) in model.targets().iter().enumerate() {
        let cells = match predictions.labels(index) {
            Some(labels) => Cells::Text(labels.into_iter().map(str::to_owned).collect()),
            None => Cells::Numbers(predictions.numbers(index).unwrap_or_default().to_vec()),
        };
        answers.push((
            if several { format!("prediction_{}", target.name()) } else { "prediction".into() },
            cells,
        ));
        let Some((classes, p)) =
            target.classes().filter(|_| proba).zip(predictions.probabilities(index))
        else {
            continue;
        };
        for (class, column) in classes.iter().zip(p.column_iter()).skip(several.into()) {
            let name = format!("p_{}", if several { target.name() } else { class });
            probabilities.push((name, Cells::Numbers(column.as_slice().to_vec())));
        }
    }
    answers.into_iter().chain(probabilities).collect()
}
