//! The report of `ml train`: the verdict, the models compared, and the columns.

use crate::{
    CandidateReport, ColumnReport, ColumnRole, Diagnostics, Difference, Direction, Training,
};
use maud::{Markup, html};
use std::collections::BTreeMap;

use ml_report::chart::{Axis, COLOURS, bar};
use ml_report::internal::{
    against_baseline, assessment, heaviest_member, notes, page, share_right,
};

use super::words::{
    dropped_in_words, maybe_number, number, percent, ranked, role_in_words, spoken,
    threshold_in_words,
};
use super::{explanation, fit};

/// How good the trained model is and why, if the run was asked to [diagnose](crate::Trainer::diagnose).
pub fn training(training: &Training, name: &str) -> Option<String> {
    let (diagnostics, estimate) = training.diagnostics.as_ref().zip(training.estimate)?;
    let (model, metric) = (&training.model, training.metric);
    let summary = html! {
        p.verdict {
            "The chosen model is "
            @if model.members().len() > 1 { "a " b { "blend" } " of " (model.members().len()) " models" } @else { b { (model.name()) } }
            ". Its expected " (spoken(metric.name())) " on new data is "
            b { (number(estimate.value)) }
            @if let Some(error) = estimate.std_error { " (standard error " (number(error)) ")" } ", "
            (against_baseline(metric, estimate.value, diagnostics.assessment.baseline)) "."
        }
        @if let [_, _, ..] = training.estimates() {
            p { "It depends on the new rows, and that is the worst case. The rest of this page is about similar rows." }
            table {
                tr { th { "For" } th.number { (spoken(metric.name())) } th.number { "95% interval" } }
                @for own in training.estimates() {
                    tr { td { (own) } td.number { (number(own.estimate)) } td.number { (range(own.interval)) } }
                }
            }
        } @else if training.interval().is_some() {
            p { "The 95% interval is " (range(training.interval())) "." }
        }
        (share_right(&diagnostics.assessment))
        @if let Some(words) = threshold_in_words(model) { p { "It predicts " (words) "." } }
        @if let Some(test) = diagnostics.against_baseline.filter(|test| test.p_value >= 0.05) {
            p { "These rows cannot tell it from the baseline (" (p_value(test)) ")." }
        }
    };
    let body = html! {
        (candidates(training, diagnostics))
        (assessment(model, &diagnostics.assessment, "Each row was predicted by a model that had not seen it."))
        (fit::section(metric, diagnostics))
        (explanation::section(model, diagnostics))
        (explanation::examples(model, diagnostics))
        (columns(training))
        (notes(&training.notes))
    };
    Some(page(
        &format!("Predicting {}", model.target_names()),
        name,
        training.nrows,
        &training.warnings,
        summary,
        body,
    ))
}

fn range(interval: Option<(f64, f64)>) -> String {
    interval.map(|(low, high)| format!("{} to {}", number(low), number(high))).unwrap_or_default()
}

fn p_value(test: Difference) -> String {
    if test.p_value < 0.001 { "p < 0.001".to_owned() } else { format!("p = {:.3}", test.p_value) }
}

fn candidates(training: &Training, diagnostics: &Diagnostics) -> Markup {
    const MOST_SHOWN: usize = 30;
    let reach = |c: &CandidateReport| {
        c.score.map(|s| (s - c.std_error.unwrap_or(0.0), s + c.std_error.unwrap_or(0.0)))
    };
    let (winner, mut shown) = (&training.candidates[training.chosen], ranked(training));
    shown.truncate(MOST_SHOWN);
    // The baseline is often so far off that the others would shrink to one dot.
    let on_scale = |c: &CandidateReport| !c.is_baseline || c == winner;
    let axis = Axis::covering(
        "",
        shown.iter().filter(|c| on_scale(c)).filter_map(|c| reach(c)).flat_map(|r| [r.0, r.1]),
    );
    html! {
        section {
            h2 { "Models compared" }
            p.soft {
                "Cross-validation on " (training.n_folds.unwrap_or(0)) " folds"
                @if training.n_compared < training.nrows { " of " (training.n_compared) " sampled rows" } "; "
                (if training.metric.direction() == Direction::Loss { "lower" } else { "higher" })
                " is better, and bars are one standard error. The winner's score here is a little optimistic, \
                 because it won by it; the estimate above is corrected for that."
                @if let Some((index, test)) = diagnostics.against_runner_up {
                    " Its difference from " (training.candidates[index].model) " is "
                    (if test.p_value < 0.05 { "more than chance" } else { "within chance" }) " (" (p_value(test)) ")."
                }
                @if training.best_single != training.chosen {
                    " The blend weighs the predictions of the models that show a share; "
                    code { "--no-blend" } " keeps the best single model alone."
                }
                @if let Some(words) = dropped_in_words(training) { " " (words) "." }
            }
            table {
                tr { th { "Model" } th.number { (spoken(training.metric.name())) } th {} }
                @for candidate in shown {
                    @let description = candidate.to_string();
                    tr.chosen[candidate == winner] {
                        td {
                            (candidate.model)
                            @if let Some(weight) = candidate.weight { ", " (percent(weight)) " of the blend" }
                            @if description.len() > candidate.model.len() {
                                details { summary { "settings" } small { (description[candidate.model.len()..]) } }
                            }
                        }
                        td.number { (maybe_number(candidate.score)) @if candidate.score.is_none() { "failed" } }
                        td.bar {
                            @if let Some(reach) = reach(candidate).filter(|_| on_scale(candidate)) {
                                (bar(&axis, reach, candidate.score, if candidate == winner { 0 } else { COLOURS }))
                            }
                        }
                    }
                }
            }
        }
    }
}

fn columns(training: &Training) -> Markup {
    const MOST_OPEN: usize = 25;
    let fields = training.model.fields().iter().map(|field| field.name());
    let treatments: BTreeMap<_, _> = fields.zip(training.model.treatments()).collect();
    let row = |column: &ColumnReport| {
        let treatment =
            treatments.get(column.name.as_str()).filter(|_| column.role == ColumnRole::Feature);
        html! {
            tr {
                td { (column.name) }
                td { (column.column_type.name()) @if let Some(levels) = column.n_levels { " (" (levels) ")" } }
                td.number { (column.n_missing) }
                td { (treatment.map(String::as_str).unwrap_or(role_in_words(column.role))) }
            }
        }
    };
    let rows: Vec<_> = training.columns.iter().map(row).collect();
    let table = html! {
        table {
            tr { th { "Column" } th { "Type" } th.number { "Missing" } th { "Treatment" } }
            @for row in &rows { (row) }
        }
    };
    html! {
        section {
            h2 { "What was done to each column" }
            (heaviest_member(&training.model))
            @if rows.len() > MOST_OPEN { details { summary { "All " (rows.len()) " columns" } (table) } } @else { (table) }
        }
    }
}
