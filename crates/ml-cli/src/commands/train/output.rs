//! What `ml train` prints.

use ml_workflow::{CandidateReport, ColumnReport, ColumnRole, Direction, TargetColumn, Training};
use serde_json::json;

use crate::render::{
    dropped_in_words, expected, json_candidate, json_estimates, json_params, maybe_number, number,
    percent, ranked, role_in_words, table, threshold_in_words, unit_costs_in_words,
};
use crate::terminal::inert;

pub(super) fn columns(training: &Training) -> String {
    const MOST_SHOWN: usize = 40;
    let row = |column: &ColumnReport| {
        let levels = column.n_levels.map(|levels| format!(" ({levels})")).unwrap_or_default();
        let column_type = format!("{}{levels}", column.column_type.name());
        vec![
            column.name.clone(),
            column_type,
            column.n_missing.to_string(),
            role_in_words(column.role).to_owned(),
        ]
    };
    let all = &training.columns;
    let is_shown = |&(index, column): &(usize, &ColumnReport)| {
        index < MOST_SHOWN || column.role == ColumnRole::Target
    };
    let (shown, hidden): (Vec<_>, Vec<_>) = all.iter().enumerate().partition(is_shown);
    let mut text = format!("{} rows, {} columns\n\n", training.nrows, all.len());
    text +=
        &table(&["column", "type", ">missing", "use"], shown.into_iter().map(|pair| row(pair.1)));
    if !hidden.is_empty() {
        let used = hidden.iter().filter(|pair| pair.1.role == ColumnRole::Feature).count();
        text += &format!(
            "  and {} more, of which {used} are features; --json lists all\n",
            hidden.len()
        );
    }
    text
}

pub(super) fn verdict(training: &Training, is_verbose: bool) -> String {
    let describe = |target: &TargetColumn| match target.classes() {
        Some(_) if let Some(positive) = target.positive() => {
            format!("{} (2 classes; positive: {})", inert(target.name()), inert(positive))
        }
        Some(classes) => format!("{} ({} classes)", inert(target.name()), classes.len()),
        None => inert(target.name()),
    };
    let targets: Vec<_> = training.model.targets().iter().map(describe).collect();
    let mut text = format!("Task: {} {}\n", training.model.task().name(), targets.join(", "));
    let (metric, winner) = (training.metric.name(), &training.candidates[training.chosen]);
    let threshold = threshold_in_words(&training.model).filter(|_| training.threshold.is_some());
    let threshold =
        threshold.map(|own| format!("\nThreshold: {}\n", inert(&own))).unwrap_or_default();
    let Some(folds) = training.n_folds else {
        return text + &format!("Fitted: {winner}\n{threshold}");
    };
    text += &comparison(training, folds, is_verbose);
    text += &threshold;
    text.extend(unit_costs_in_words(&training.model).map(|own| format!("\nCosts: {own}\n")));
    text += &format!("\nChosen: {winner}\n");
    if training.best_single != training.chosen {
        let single = &training.candidates[training.best_single];
        text += &format!(
            "Best single model: {}, with {metric} {} against the blend's {}; --no-blend keeps it alone\n",
            single.model,
            maybe_number(single.score),
            maybe_number(winner.score),
        );
    }
    text + &training.model.trained().map(expected).unwrap_or_default()
}

fn comparison(training: &Training, folds: usize, is_verbose: bool) -> String {
    const LEADERS: usize = 5;
    let better = if training.metric.direction() == Direction::Loss { "lower" } else { "higher" };
    let sample = (training.n_compared < training.nrows)
        .then(|| format!(" of {} sampled rows", training.n_compared));
    let mut text =
        format!("Compared on {folds} folds{}; {better} is better\n\n", sample.unwrap_or_default());
    let metric = format!(">{}", training.metric.name());
    let (mut headings, is_blend) =
        (vec![&metric[..], ">std error", "model"], training.best_single != training.chosen);
    headings.splice(2..2, is_blend.then_some(">in blend"));
    // The settings of an automatic search are not the user's own.
    let is_searched = training.is_automatic;
    let row = |candidate: &CandidateReport| {
        let score = candidate.score.map_or("failed".to_owned(), number);
        let weight = is_blend.then(|| candidate.weight.map(percent).unwrap_or_default());
        [score, maybe_number(candidate.std_error)]
            .into_iter()
            .chain(weight)
            .chain([if is_searched && !is_verbose {
                candidate.model.to_owned()
            } else {
                candidate.to_string()
            }])
            .collect()
    };
    let is_shown = |&(rank, own): &(usize, &CandidateReport)| {
        is_verbose || !is_searched || rank < LEADERS || own.weight.is_some() || own.is_baseline
    };
    text += &table(
        &headings,
        ranked(training).into_iter().enumerate().filter(is_shown).map(|own| row(own.1)),
    );
    let rest = match is_searched && !is_verbose {
        true => Some(format!(
            "--verbose lists all {} candidates, with their settings",
            training.candidates.len()
        )),
        false => dropped_in_words(training),
    };
    text + &rest.map(|words| format!("  {words}\n")).unwrap_or_default()
}

pub(super) fn as_json(training: &Training) -> serde_json::Value {
    let column = |c: &ColumnReport| json!({ "name": c.name, "type": c.column_type.name(), "missing": c.n_missing, "use": c.role.name() });
    json!({
        "task": training.model.task().name(),
        "rows": training.nrows,
        "unlabelled_rows": training.n_unlabelled,
        "metric": training.metric.name(),
        "estimate": training.estimate.map(|estimate| estimate.value),
        "std_error": training.estimate.and_then(|estimate| estimate.std_error),
        "interval": training.interval(),
        "estimates": json_estimates(training.estimates()),
        "folds": training.n_folds,
        "threshold": training.threshold,
        "compared_rows": training.n_compared,
        "chosen": training.model.name(),
        "best_single": json_candidate(&training.candidates[training.best_single]),
        "params": json_params(training.model.params()),
        "candidates": training.candidates.iter().map(json_candidate).collect::<Vec<_>>(),
        "columns": training.columns.iter().map(column).collect::<Vec<_>>(),
        "warnings": training.warnings,
        "notes": training.notes,
    })
}
