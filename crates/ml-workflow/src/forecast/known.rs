//! Finding the columns that are known ahead.

use ml_core::Result;
use ml_model::internal::{Plan, Series, Sorted};
use ml_table::{Column, ColumnType, Field};

/// This share of the steps to forecast need a row.
const FEWEST_SUPPLIED: f64 = 0.8;
/// A column may be filled in so much less often at those steps than before.
const MOST_SHORTFALL: f64 = 0.3;
/// This share of the past steps need a row.
const FEWEST_PAST: f64 = 0.99;

/// The columns of numbers and categories, but for those `taken`, that vary and are filled in at the steps to forecast as
/// they were before. Those that are filled in but cannot be used get a warning.
pub(super) fn known(
    plan: &Plan,
    Sorted { table, series: rows, .. }: &Sorted,
    series: &[Series],
    taken: &[&str],
) -> Result<(Vec<Field>, Vec<String>)> {
    let end = series.iter().map(Series::end).max().unwrap_or(0);
    let (mut past, mut future, mut n_past, mut n_future) = (Vec::new(), Vec::new(), 0, 0);
    for (rows, series) in rows.iter().zip(series) {
        let mut places = plan.places(rows, series);
        places.sort_unstable();
        places.dedup_by_key(|own| own.0);
        let (before, after) =
            places.split_at(places.partition_point(|own| own.0 < series.values.len()));
        past.extend(before.iter().filter(|own| !series.values[own.0].is_nan()).map(|own| own.1));
        future.extend(after.iter().map(|own| own.1));
        n_past += series.values.iter().filter(|own| !own.is_nan()).count();
        // No one supplies rows for a series that has ended.
        n_future += if after.is_empty() && series.end() < end { 0 } else { plan.horizon };
    }
    let (mut known, mut warnings) = (Vec::new(), Vec::new());
    for column in table.columns().iter().filter(|own| !taken.contains(&own.name())) {
        let filled =
            |rows: &[usize]| rows.iter().filter(|&&row| column.text(row).is_some()).count() as f64;
        let Some(before) =
            (filled(&future) > 0.0).then(|| column.of_rows(&past)).filter(is_feature)
        else {
            continue;
        };
        let shortfall = filled(&past) / past.len() as f64 - filled(&future) / n_future as f64;
        let fault = if (future.len() as f64) < FEWEST_SUPPLIED * n_future as f64
            || shortfall > MOST_SHORTFALL
        {
            format!("only {} of the {n_future} steps to forecast have it", filled(&future))
        } else if (past.len() as f64) < FEWEST_PAST * n_past as f64 {
            "the steps that count as 0 have no row, so having it would give the target away; add those rows".to_owned()
        } else {
            known.push(Field::infer(&before)?.concealed(&before));
            continue;
        };
        warnings.push(format!("column {:?} is not used: {fault}", column.name()));
    }
    Ok((known, warnings))
}

fn is_feature(column: &Column) -> bool {
    (1..column.len()).any(|row| column.text(row) != column.text(0))
        && matches!(ColumnType::of(column), ColumnType::Number | ColumnType::Category)
}
