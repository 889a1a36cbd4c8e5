//! The bodies of answers.

use ml_model::internal::{prediction_columns, record};
use ml_model::{Error, Field, Model, Reason, TargetColumn, Task};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::loaded::Loaded;
use crate::refusal::Refusal;
use crate::{MOST_BYTES, MOST_EXPLAINED_ROWS, MOST_ROWS, MOST_WAITING, records};

/// What a request asks for besides predictions.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Extras {
    interval: Option<f64>,
    pub reasons: Option<std::num::NonZero<usize>>,
}

pub(crate) fn predictions(loaded: &Loaded, body: &[u8], extras: &Extras) -> Result<Value, Refusal> {
    let rows = records::parse(
        body,
        if extras.reasons.is_some() { MOST_EXPLAINED_ROWS } else { MOST_ROWS },
    )?;
    let with_interval = extras.interval.map(|level| loaded.model().clone().with_interval(level));
    let with_interval =
        with_interval.transpose().map_err(|error| Refusal::invalid(Some("interval"), error))?;
    let model = with_interval.as_ref().unwrap_or(loaded.model());
    if rows.is_empty() {
        return Ok(json!({ "predictions": [], "warnings": [] }));
    }
    let table = records::table(&rows, model.fields())?;
    let refuse = |error: Error| {
        let message = error.to_string();
        let is_named = |name: &&str| message.contains(&format!("column {name:?}"));
        Refusal::invalid(model.fields().iter().map(Field::name).find(is_named), &message)
    };
    let predictions = model.predict(&table).map_err(refuse)?;
    let proba = model.task() == Task::Classify && model.node().has_probabilities();
    let columns = prediction_columns(&predictions, proba).map_err(refuse)?;
    let mut answers: Vec<_> = (0..rows.len()).map(|row| record(&columns, row)).collect();
    if let Some(top) = extras.reasons {
        let reasons = loaded
            .reasons(&table, top.get())
            .map_err(|error| Refusal::invalid(Some("reasons"), error))?;
        for (answer, reasons) in answers.iter_mut().zip(reasons) {
            answer["reasons"] = reasons.iter().map(Reason::to_json).collect();
        }
    }
    Ok(Value::from_iter([
        ("predictions", Value::from(answers)),
        ("warnings", predictions.warnings().into()),
    ]))
}

pub(crate) fn schema(model: &Model) -> Value {
    let column = |field: &Field| {
        let levels = field.levels().map(|own| Vec::from_iter(own.shown()));
        json!({ "name": field.name(), "type": field.column_type().name(), "levels": levels })
    };
    let target = |own: &TargetColumn| json!({ "name": own.name(), "classes": own.classes() });
    json!({
        "model": model.name(),
        "task": model.task().name(),
        "columns": Value::from_iter(model.fields().iter().map(column)),
        "targets": Value::from_iter(model.targets().iter().map(target)),
        "limits": {
            "bytes": MOST_BYTES, "rows": MOST_ROWS, "rows_with_reasons": MOST_EXPLAINED_ROWS, "waiting": MOST_WAITING,
        },
    })
}
