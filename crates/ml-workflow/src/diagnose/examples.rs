//! What the saved model says of a few training rows: its reasons, and its intervals.

use ml_core::{Error, Result};
use ml_model::internal::{number, open_cell, percent, thinned};
use ml_model::{Model, Reason};
use ml_table::Table;

const ROWS: usize = 500;
const REASONS: usize = 3;
/// The examples are the rows at these shares of the way from the lowest result to the highest.
const SHARES: [f64; 3] = [0.05, 0.5, 0.95];

/// One row with the reasons for its prediction. Rare categories and words are left out, as in a model file.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Example {
    /// Where it stands, such as `line 12`.
    pub place: String,
    /// The prediction of the first target, in words.
    pub prediction: String,
    /// The strongest first.
    pub reasons: Vec<Reason>,
}

fn some_rows(table: &Table) -> Result<Table> {
    table.select(&thinned(&Vec::from_iter(0..table.nrows()), ROWS))
}

pub(super) fn of(model: &Model, table: &Table) -> Result<Vec<Example>> {
    let table = some_rows(table)?;
    let predictions = model.predict(&table)?;
    let first = predictions.targets().next().ok_or(Error::Empty("target"))?;
    // Each row's result, and its prediction in words.
    let mut results: Vec<(f64, String, usize)> = match first.column().classes() {
        Some(classes) => {
            let (shares, positive) = (first.probabilities()?, first.column().positive());
            let of_row = |(row, label): (usize, &str)| {
                let class = positive.unwrap_or(label);
                let share = shares[(row, classes.iter().position(|own| own == class).unwrap_or(0))];
                (share, format!("{} for {class}", percent(share)), row)
            };
            first.labels()?.into_iter().enumerate().map(of_row).collect()
        }
        None => first
            .numbers()?
            .into_iter()
            .zip(0..)
            .map(|(own, row)| (own, number(own), row))
            .collect(),
    };
    results.sort_by(|a, b| a.0.total_cmp(&b.0));
    let chosen = SHARES.map(|share| results[(share * results.len() as f64) as usize].clone());
    let (table, explainer) =
        (table.select(&chosen.each_ref().map(|own| own.2))?, model.explainer(None)?);
    let all = explainer.reasons(&table, &explainer.explain(&table)?, REASONS)?;
    let example = |(row, ((_, prediction, _), mut reasons)): (usize, (_, Vec<Reason>))| {
        for reason in reasons.iter_mut().filter(|own| own.value.is_some()) {
            let field = model.fields().iter().find(|own| own.name() == reason.column);
            let Some((field, column)) = field.zip(table.column(&reason.column).ok()) else {
                continue;
            };
            let open = open_cell(field, column, row);
            reason.words.retain(|word| open.to_lowercase().contains(word));
            reason.value = Some(open);
        }
        Example { place: table.columns()[0].place(row), prediction, reasons }
    };
    Ok(chosen.into_iter().zip(all).enumerate().map(example).collect())
}

pub(super) fn interval_sizes(model: &Model, table: &Table) -> Result<[f64; 3]> {
    let model = model.clone().with_interval(0.9)?;
    let predictions = model.predict(&some_rows(table)?)?;
    let first = predictions.targets().next().ok_or(Error::Empty("target"))?;
    let mut sizes: Vec<_> = match first.sets() {
        Ok(sets) => sets.iter().map(|set| set.len() as f64).collect(),
        Err(_) => first.bounds()?.iter().map(|(low, high)| high - low).collect(),
    };
    sizes.sort_unstable_by(f64::total_cmp);
    Ok([0.1, 0.5, 0.9].map(|share| sizes[(share * sizes.len() as f64) as usize]))
}
