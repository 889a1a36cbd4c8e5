//! From the body of a request to a table.

use axum::http::StatusCode;
use ml_model::ml_table::internal::{JsonValue, folded_name};
use ml_model::{Field, Table};
use serde_json::{Map, Value};

use crate::refusal::Refusal;

/// The object in the `body`, or each of a list of at most `most_rows`.
pub(crate) fn parse(body: &[u8], most_rows: usize) -> Result<Vec<Value>, Refusal> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    match serde_json::from_slice(body).map(|JsonValue(own)| own) {
        Ok(Value::Array(rows)) if rows.len() > most_rows => {
            let message =
                format!("the request has {} rows, above the limit of {most_rows}", rows.len());
            Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message))
        }
        Ok(Value::Array(rows)) => Ok(rows),
        Ok(row) => Ok(vec![row]),
        Err(error) => {
            // Following the path is slower, so it waits for a fault.
            let traced = serde_path_to_error::deserialize::<_, JsonValue>(
                &mut serde_json::Deserializer::from_slice(body),
            );
            let place = traced
                .err()
                .filter(|own| own.path().iter().len() > 0)
                .map(|own| format!(", at {}", own.path()));
            let fault = if error.is_data() { "ambiguous" } else { "not JSON" };
            let message = format!("the body is {fault}{}: {error}", place.unwrap_or_default());
            Err(Refusal::new(StatusCode::BAD_REQUEST, message))
        }
    }
}

/// The `fields` of the `rows`. Each row must have all of them, so that a misspelt one is not taken for missing.
pub(crate) fn table(rows: &[Value], fields: &[Field]) -> Result<Table, Refusal> {
    let cells = |(index, row): (usize, &Value)| {
        let fault = |field, what: &str| Refusal::invalid(field, format!("row {index} {what}"));
        let row =
            row.as_object().ok_or_else(|| fault(None, "is not an object such as {\"age\": 31}"))?;
        let cell = |field| match (field, find(row, field)) {
            (name, None) => Err(fault(
                Some(name),
                &format!("lacks the field {name:?}; send null if it is missing"),
            )),
            (name, Some(Value::Array(_) | Value::Object(_))) => {
                Err(fault(Some(name), &format!("has more than one value in the field {name:?}")))
            }
            (name, Some(cell)) => Ok((name.to_owned(), cell.clone())),
        };
        fields.iter().map(Field::name).map(cell).collect::<Result<Map<_, _>, _>>()
    };
    let rows = rows.iter().enumerate().map(cells).collect::<Result<Vec<_>, _>>()?;
    Table::from_records(rows).map_err(|error| Refusal::invalid(None, error))
}

/// Names find their cells as they find the columns of a file: `outer.inner` is nested, and letter case does not matter.
fn find<'a>(row: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    let nested = || {
        name.match_indices('.').find_map(|(at, _)| match (row.get(&name[..at])?, &name[at + 1..]) {
            (Value::Object(inner), rest) => find(inner, rest),
            (Value::Null, _) => Some(&Value::Null),
            (list, rest) => list.pointer(&format!("/{}", rest.replace('.', "/"))),
        })
    };
    let folded = || {
        let name = folded_name(name);
        let mut alike = row.iter().filter(|own| folded_name(own.0) == name);
        alike.next().filter(|_| alike.next().is_none()).map(|own| own.1)
    };
    row.get(name).or_else(nested).or_else(folded)
}
