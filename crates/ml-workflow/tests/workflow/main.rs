//! Tests of `ml-workflow`.

mod blending;
mod composition;
mod diagnosis;
mod drifting;
mod explaining;
mod exploring;
mod far_values;
mod files;
mod forecasting;
mod honesty;
mod intervals;
mod new_rows;
mod privacy;
mod ranking;
mod saved;
mod settings;
mod training;

use ml_workflow::{Column, MetricName, Model, Table};
use rand::RngExt;

fn penguins() -> Table {
    Table::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../data/penguins.csv")).unwrap()
}

/// A table of numbers whose cells are `cell(row, uniform noise)`, one for each name.
fn numbers<const N: usize>(
    rows: usize,
    names: [&str; N],
    cells: impl Fn(f64, [f64; 3]) -> [f64; N],
) -> Table {
    let mut generator = ml_core::random::stream(1, 0);
    let rows: Vec<_> = (0..rows).map(|row| cells(row as f64, generator.random())).collect();
    let column = |(j, name)| Column::from_numbers(name, rows.iter().map(|row: &[f64; N]| row[j]));
    Table::new(names.into_iter().enumerate().map(column).collect()).unwrap()
}

fn rmse(model: &Model, table: &Table) -> f64 {
    let metrics = model.evaluate(table).unwrap().metrics;
    metrics.iter().find(|own| own.0 == MetricName::Rmse).unwrap().1
}
