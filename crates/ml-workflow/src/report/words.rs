//! Numbers and results as the report words them, for other displays that should agree with it.

use std::collections::BTreeMap;

use crate::{CandidateReport, ColumnRole, Direction, Exploration, Structure, Training};

/// A number to four significant digits, or to the unit where it has more.
pub fn number(value: f64) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    match value.abs().log10().floor() as i32 {
        magnitude @ -4..=8 => format!("{value:.*}", (3 - magnitude).max(0) as usize),
        _ => format!("{value:.3e}"),
    }
}

/// A total weight, which is mostly a whole number of rows.
pub fn count(value: f64) -> String {
    if value.fract() == 0.0 { value.to_string() } else { number(value) }
}

/// A [`number`], or nothing.
pub fn maybe_number(value: Option<f64>) -> String {
    value.map(number).unwrap_or_default()
}

/// A share as a whole percentage.
pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// What a column is used for, or why it is not.
pub fn role_in_words(role: ColumnRole) -> &'static str {
    match role {
        ColumnRole::Constant => "left out: constant",
        ColumnRole::Unused => "left out: identifiers",
        other => other.name(),
    }
}

/// The candidates, best first and failures last.
pub fn ranked(training: &Training) -> Vec<&CandidateReport> {
    let sign = if training.metric.direction() == Direction::Loss { 1.0 } else { -1.0 };
    let rank =
        |candidate: &CandidateReport| candidate.score.map_or(f64::INFINITY, |score| sign * score);
    let mut ranked: Vec<_> =
        training.candidates.iter().filter(|c| c.dropped_after.is_none()).collect();
    ranked.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
    ranked
}

/// A sentence on the candidates that [`ranked`] leaves out, if there are any.
pub fn dropped_in_words(training: &Training) -> Option<String> {
    let dropped = || training.candidates.iter().filter(|c| c.dropped_after.is_some());
    let folds = dropped().find_map(|candidate| candidate.dropped_after)?;
    let mut models: Vec<_> = dropped().map(|candidate| candidate.model).collect();
    models.sort_unstable();
    let counted = models.chunk_by(|a, b| a == b).map(|run| format!("{} {}", run.len(), run[0]));
    let counted = counted.collect::<Vec<_>>().join(", ");
    Some(format!("Dropped after {folds} of the folds: {counted}"))
}

/// The first few names, and how many more there are.
pub fn listed(names: &[String]) -> String {
    const MOST_SHOWN: usize = 8;
    let more =
        names.len().checked_sub(MOST_SHOWN + 1).map(|more| format!(" and {} more", more + 1));
    names[..names.len().min(MOST_SHOWN)].join(", ") + &more.unwrap_or_default()
}

/// What was run, what was chosen and what was found, one line each.
pub fn exploration_in_words(exploration: &Exploration) -> Vec<String> {
    let features = exploration.columns.iter().filter(|column| column.role == ColumnRole::Feature);
    let names: Vec<_> = features.map(|column| column.name.clone()).collect();
    let mut lines = vec![format!("{} on {}", exploration.learner, listed(&names))];
    lines.extend(exploration.choices.iter().cloned());
    match &exploration.structure {
        Structure::Clusters(clusters) => {
            let mut sizes = BTreeMap::new();
            clusters.iter().for_each(|&cluster| *sizes.entry(cluster).or_insert(0_usize) += 1);
            let noise =
                sizes.remove(&None).map(|rows| format!("; noise (-1): {rows}")).unwrap_or_default();
            let sizes: Vec<_> = sizes.values().map(usize::to_string).collect();
            lines.push(format!("clusters: {}; their rows: {}{noise}", sizes.len(), listed(&sizes)));
        }
        Structure::Outliers { flags, .. } => {
            lines.push(format!(
                "outliers: {} of {} rows",
                flags.iter().filter(|&&flag| flag).count(),
                flags.len()
            ));
        }
        Structure::Components(_) => {}
    }
    lines
}
