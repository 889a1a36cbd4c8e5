//! The report of `ml cluster`, `ml reduce` and `ml outliers`: the rows as a picture.

use std::collections::BTreeMap;

use crate::{Column, Exploration, Explorer, Result, Structure, Table};
use maud::html;

use ml_report::chart::{COLOURS, Chart, Mark, Point};
use ml_report::internal::page;

use super::words::{exploration_in_words, findings_in_words};

const MOST_POINTS: usize = 5000;

/// The rows of `table` as a picture, with what `explorer` found in it.
///
/// Components are coloured by the column called `colour`, if it has few values.
pub fn exploration(
    explorer: &Explorer,
    exploration: &Exploration,
    table: &Table,
    colour: Option<&str>,
    name: &str,
) -> Result<String> {
    let places = explorer.places(&exploration.structure, table)?;
    let (rows, kept) = (places.nrows(), colour.map(|name| table.column(name)).transpose()?);
    let principal =
        "The rows on their first two principal components, which may hide what others show.";
    // Each row's colour and its name in the legend.
    let (title, caption, groups): (_, _, Vec<(usize, String)>) = match &exploration.structure {
        Structure::Clusters(clusters) => {
            let group = |cluster: &Option<usize>| match *cluster {
                Some(cluster) if cluster < COLOURS => (cluster, format!("cluster {cluster}")),
                Some(cluster) => (cluster % COLOURS, String::new()),
                None => (COLOURS, "noise".to_owned()),
            };
            ("Clusters", principal, clusters.iter().map(group).collect())
        }
        Structure::Outliers { flags, .. } => {
            let group = |&flag: &bool| {
                if flag { (3, "outlier".to_owned()) } else { (COLOURS, "usual".to_owned()) }
            };
            ("Outliers", principal, flags.iter().map(group).collect())
        }
        _ => ("Components", "The rows on the first two components.", by_value(kept, rows)),
    };
    let mut points: BTreeMap<&(usize, String), Vec<Point>> = BTreeMap::new();
    for row in (0..rows).step_by(rows.div_ceil(MOST_POINTS)) {
        points
            .entry(&groups[row])
            .or_default()
            .push((places[(row, 0)], places.get((row, 1)).copied().unwrap_or(row as f64)));
    }
    let series = points.into_iter().map(|((colour, name), own)| Mark::Dots.of(name, *colour, own));
    let mut series: Vec<_> = series.collect();
    // Grey goes underneath.
    series.sort_by_key(|series| series.colour != COLOURS);
    let chart =
        Chart::new("component 1", if places.ncols() > 1 { "component 2" } else { "row" }, series);
    let thinned =
        if rows > MOST_POINTS { " Up to 5,000 evenly spaced rows are drawn." } else { "" };
    let body = html! { section.wide { (chart.figure("The table in two dimensions", &format!("{caption}{thinned}"))) } };
    let findings = findings_in_words(exploration, table)?;
    let summary = html! {
        @for line in exploration_in_words(exploration) { p { (line) } }
        @if !findings.is_empty() { ul { @for line in findings { li { (line) } } } }
    };
    Ok(page(title, name, rows, &exploration.warnings, summary, body))
}

fn by_value(column: Option<&Column>, rows: usize) -> Vec<(usize, String)> {
    let cells: Vec<String> = (0..rows)
        .map(|row| column.map(|c| c.written(row).into_owned()).unwrap_or_default())
        .collect();
    let mut distinct = cells.clone();
    distinct.sort_unstable();
    distinct.dedup();
    let group = |cell: String| match distinct.binary_search(&cell) {
        Ok(colour) if distinct.len() <= COLOURS => (colour, cell),
        _ => (0, String::new()),
    };
    cells.into_iter().map(group).collect()
}
