//! Numbers, tables and JSON values as the commands print them.

use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Table};
use ml_workflow::Value;
use ml_workflow::nalgebra::DMatrix;
pub(crate) use ml_workflow::report::words::{
    count, dropped_in_words, maybe_number, number, percent, ranked, role_in_words,
    threshold_in_words, unit_costs_in_words,
};
use ml_workflow::{CandidateReport, Expectation, Member, Model, Trained};
use serde_json::json;

use crate::terminal::inert;

/// An indented table without borders. A heading that starts with `>` aligns its column to the right.
pub(crate) fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING);
    table.set_header(
        headings.iter().map(|heading| inert(heading.strip_prefix('>').unwrap_or(heading))),
    );
    table.add_rows(
        rows.into_iter().map(|row| row.iter().map(|cell| inert(cell)).collect::<Vec<_>>()),
    );
    for (column, _) in table.column_iter_mut().zip(headings).filter(|pair| pair.1.starts_with('>'))
    {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.lines().map(|line| format!(" {}\n", line.trim_end())).collect()
}

/// A parameter's value. JSON has no infinity, so that is the text `inf`.
pub(crate) fn json_value(value: &Value) -> serde_json::Value {
    match value {
        Value::None => json!(null),
        Value::Flag(flag) => json!(flag),
        Value::Integer(integer) => json!(integer),
        Value::Number(number) if number.is_finite() => json!(number),
        other => json!(other.to_string()),
    }
}

pub(crate) fn json_params(params: &[(String, Value)]) -> serde_json::Value {
    params.iter().map(|(name, value)| (name, json_value(value))).collect()
}

/// A table of true classes (down) against predicted ones (across).
pub(crate) fn class_table(classes: &[String], cells: &DMatrix<f64>) -> String {
    let across: Vec<_> = classes.iter().map(|class| format!(">{class}")).collect();
    let headings: Vec<_> =
        ["true \\ predicted"].into_iter().chain(across.iter().map(String::as_str)).collect();

    let row = |(index, class): (usize, &String)| {
        [class.clone()].into_iter().chain(cells.row(index).iter().copied().map(count)).collect()
    };
    table(&headings, classes.iter().enumerate().map(row))
}

/// The first few names, and how many more there are.
pub(crate) fn listed(names: &[String]) -> String {
    inert(&ml_workflow::report::words::listed(names))
}

/// What to expect on new data, and on each kind of new row where those differ.
pub(crate) fn expected(trained: &Trained) -> String {
    let Some((metric, estimate)) = trained.metric.as_ref().zip(trained.estimate) else {
        return String::new();
    };
    let range = |(low, high)| format!("{} to {}", number(low), number(high));
    let spread = trained
        .std_error
        .map(|own| format!(" ± {} (standard error)", number(own)))
        .unwrap_or_default();
    let text = format!("Expected {} on new data: {}{spread}\n", inert(metric), number(estimate));
    if trained.estimates.len() < 2 {
        return text
            + &trained
                .interval
                .map(|own| format!("95% interval: {}\n", range(own)))
                .unwrap_or_default();
    }
    let row = |own: &Expectation| {
        vec![number(own.estimate), own.interval.map(range).unwrap_or_default(), own.to_string()]
    };
    let rows =
        table(&[&format!(">{metric}"), ">95% interval", "for"], trained.estimates.iter().map(row));
    format!("{text}That is the worst of these:\n\n{rows}")
}

pub(crate) fn json_candidate(own: &CandidateReport) -> serde_json::Value {
    json!({
        "model": own.model, "params": json_params(&own.params),
        "score": own.score, "std_error": own.std_error, "error": own.failure,
        "weight": own.weight, "dropped_after": own.dropped_after,
    })
}

pub(crate) fn json_members(members: &[Member]) -> serde_json::Value {
    let member = |own: &Member| json!({ "model": own.model, "params": json_params(&own.params), "weight": own.weight });
    members.iter().map(member).collect()
}

pub(crate) fn json_estimates(estimates: &[Expectation]) -> serde_json::Value {
    let estimate = |own: &Expectation| {
        json!({
            "for": own.rows.name(), "column": own.column, "estimate": own.estimate, "std_error": own.std_error,
            "interval": own.interval, "members": json_members(&own.members),
        })
    };
    estimates.iter().map(estimate).collect()
}

pub(crate) fn json_trained(model: &Model) -> serde_json::Value {
    json!(model.trained().map(|own| {
        json!({
            "release": own.release, "rows": own.rows, "metric": own.metric, "estimate": own.estimate,
            "std_error": own.std_error, "interval": own.interval, "estimates": json_estimates(&own.estimates),
        })
    }))
}
