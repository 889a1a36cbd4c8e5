//! `ml explain`

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use ml_workflow::{Explanations, Model, Reason, Task};
use serde_json::{Value, json};

use super::predict::for_each_batch;
use crate::failure::Failure;
use crate::files::{Data, check_output, load_model};
use crate::options::Priors;
use crate::rows::{Cells, Columns, RowOutput, prediction_columns};

#[derive(Args)]
pub(crate) struct Explain {
    /// A file saved by `ml train`
    model: PathBuf,
    /// Give so many of each row's strongest reasons, in words
    #[arg(long, value_name = "K")]
    top: Option<NonZero<usize>>,
    /// The class, target or component to explain [default: the positive or predicted class, or else the first]
    #[arg(long = "for", value_name = "NAME", allow_hyphen_values = true)]
    of: Option<String>,
    #[command(flatten)]
    priors: Priors,
    #[command(flatten)]
    rows: RowOutput,
    #[command(flatten)]
    data: Data,
}

impl Explain {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        check_output(self.rows.output.as_deref(), [&self.model, &self.data.path])?;
        let model = self.priors.apply(load_model(&self.model)?)?;
        let explainer = model.explainer(self.of.as_deref())?;
        let top = self.top.map(|top| top.get().min(model.fields().len()));
        let has_two_classes = model.classes().is_some_and(|own| own.len() == 2);
        let proba = has_two_classes && model.node().has_probabilities();
        for_each_batch(&model, &self.data, &self.rows, json, |table, predictions, output| {
            let (mut all, explanations) =
                (prediction_columns(predictions, proba)?, explainer.explain(table)?);
            let reasons =
                top.map(|top| explainer.reasons(table, &explanations, top)).transpose()?;
            match (output.object(), reasons.as_ref().zip(top)) {
                (Some(object), _) => add_to(object, &model, &explanations, reasons.as_deref()),
                (None, Some((reasons, top))) => all.extend(in_words(reasons, top)),
                (None, None) => all.extend(in_numbers(&model, explanations)),
            }
            Ok(all)
        })
    }
}

/// A column for the strongest reason of each row, one for the next, and so on.
pub(crate) fn in_words(reasons: &[Vec<Reason>], top: usize) -> Columns {
    let of_rank = |rank: usize| {
        let cells =
            reasons.iter().map(|own| own.get(rank).map(Reason::to_string).unwrap_or_default());
        (format!("reason_{}", rank + 1), Cells::Text(cells.collect()))
    };
    (0..top).map(of_rank).collect()
}

fn in_numbers(model: &Model, Explanations { base, contributions, .. }: Explanations) -> Columns {
    let columns = model.fields().iter().zip(contributions.column_iter());
    let columns = columns.map(|(field, own)| {
        (format!("contribution_{}", field.name()), Cells::Numbers(own.as_slice().to_vec()))
    });
    [("base".to_owned(), Cells::Numbers(base))].into_iter().chain(columns).collect()
}

/// Adds a batch to the lists of the JSON `object`.
fn add_to(
    object: &mut Value,
    model: &Model,
    explanations: &Explanations,
    reasons: Option<&[Vec<Reason>]>,
) {
    fn extend(list: &mut Value, items: impl IntoIterator<Item: Into<Value>>) {
        let mut all = if let Value::Array(earlier) = list.take() { earlier } else { Vec::new() };
        all.extend(items.into_iter().map(Into::into));
        *list = all.into();
    }
    let names = model.output_names();
    object["scale"] = json!(match model.task() {
        Task::Classify if model.node().has_probabilities() => "log odds",
        Task::Classify | Task::Outliers => "score",
        Task::Cluster => "membership",
        _ => "prediction",
    });
    extend(&mut object["for"], explanations.outputs.iter().map(|&own| names[own].as_str()));
    extend(&mut object["base"], explanations.base.iter().copied());
    for (field, own) in model.fields().iter().zip(explanations.contributions.column_iter()) {
        extend(&mut object["contributions"][field.name()], own.iter().copied());
    }
    if let Some(reasons) = reasons {
        extend(
            &mut object["reasons"],
            reasons.iter().map(|own| own.iter().map(Reason::to_json).collect::<Value>()),
        );
    }
}
