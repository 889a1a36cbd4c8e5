//! Results as the report words them, for other displays that should agree with it.

use std::collections::BTreeMap;

pub use ml_report::words::*;

use crate::{
    CandidateReport, ClusterSummary, ColumnRole, Direction, Exploration, Forecasting, MetricName,
    Reason, Result, Structure, Table, Training,
};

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
    best_first(&training.candidates, training.metric)
}

pub(super) fn best_first(all: &[CandidateReport], metric: MetricName) -> Vec<&CandidateReport> {
    let sign = if metric.direction() == Direction::Loss { 1.0 } else { -1.0 };
    let rank =
        |candidate: &CandidateReport| candidate.score.map_or(f64::INFINITY, |score| sign * score);
    let mut ranked: Vec<_> = all.iter().filter(|c| c.dropped_after.is_none()).collect();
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
        _ => {}
    }
    lines
}

/// What sets each cluster apart, or what makes the most unusual rows of `table` so, one line each.
pub fn findings_in_words(exploration: &Exploration, table: &Table) -> Result<Vec<String>> {
    const MOST_CLUSTERS: usize = 30;
    /// Rows take time by the square of the columns.
    const MOST_COLUMNS: usize = 1000;
    let of_cluster = |own: &ClusterSummary| {
        let traits = if own.traits.is_empty() {
            "no column stands out".to_owned()
        } else {
            own.traits.join("; ")
        };
        format!("cluster {} ({} rows): {traits}", own.cluster, own.nrows)
    };
    let of_outlier = |(row, mut reasons): (usize, Vec<Reason>)| {
        let strongest = reasons.first().map_or(0.0, |own| own.contribution);
        reasons.retain(|own| own.contribution >= 0.2 * strongest);
        let cells: Vec<_> = reasons.iter().map(Reason::cause).collect();
        format!("{} is odd for {}", table.columns()[0].place(row), cells.join(" and "))
    };
    let odd = exploration.oddities(table, if table.ncols() <= MOST_COLUMNS { 5 } else { 0 }, 3)?;
    let odd = odd.into_iter().filter(|own| !own.1.is_empty()).map(of_outlier);
    Ok(exploration.clusters.iter().take(MOST_CLUSTERS).map(of_cluster).chain(odd).collect())
}

/// What a forecast found in the table, and how it did.
pub fn forecasting_in_words(found: &Forecasting) -> [String; 2] {
    let Forecasting { step, seasons, known, naive_error, estimate, .. } = found;
    let seasons = match &seasons[..] {
        [] => "no season".to_owned(),
        own => format!(
            "seasons of {} steps",
            listed(&Vec::from_iter(own.iter().map(usize::to_string)))
        ),
    };
    let known = if known.is_empty() {
        "no column is known ahead".to_owned()
    } else {
        format!("known ahead: {}", listed(known))
    };
    let naive = match found.naive_season {
        1 => "the last value".to_owned(),
        season => format!("the last {season} steps"),
    };
    let gain = (estimate.value < *naive_error)
        .then(|| format!("{} below", percent(1.0 - estimate.value / naive_error)));
    let verdict = format!(
        "expected {} is {}, {} the {} of repeating {naive}",
        spoken(found.metric.name()),
        number(estimate.value),
        gain.as_deref().unwrap_or("no better than"),
        number(*naive_error)
    );
    [
        format!(
            "{} series in steps of {step}, with {seasons}; {known}",
            found.forecast.series.len()
        ),
        verdict,
    ]
}
