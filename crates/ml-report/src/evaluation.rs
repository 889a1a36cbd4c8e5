//! The page of an evaluation.

use maud::{Markup, html};
use ml_model::{Evaluation, Model};

use crate::assessment;
use crate::page::{against_baseline, page, share_right};
use crate::words::*;

/// How well a model does on labelled rows. `name` is what the page calls their table.
pub fn evaluation(model: &Model, result: &Evaluation, name: &str) -> String {
    let (metric, baseline) = (result.assessment.metric, result.assessment.baseline);
    let summary = html! {
        @if let Some(&(_, value)) = result.metrics.iter().find(|(name, _)| *name == metric) {
            p.verdict {
                "On these rows, the " (spoken(metric.name())) " of " b { (model.name()) } " is " b { (number(value)) } ", "
                (against_baseline(metric, value, baseline)) "."
            }
        }
        @if let Some(words) = expectation_in_words(model, result) { p { (words) } }
        (share_right(&result.assessment))
        @if let Some(words) = threshold_in_words(model) { p { "It predicts " (words) "." } }
        @if let Some(coverage) = result.coverage { p { (coverage_in_words(model, coverage)) } }
        table { @for (name, value) in &result.metrics { tr { td { (spoken(name.name())) } td.number { (number(*value)) } } } }
    };
    let body = html! {
        @if !result.slices.is_empty() { (slices(result)) }
        (assessment::sections(model, &result.assessment, "On the rows of this table."))
    };
    page(
        &format!("How well {} is predicted", model.target_names()),
        name,
        result.nrows,
        &result.warnings,
        summary,
        body,
    )
}

fn slices(result: &Evaluation) -> Markup {
    let metrics = slice_metrics(result);
    html! {
        section {
            h2 { "Slices" }
            p.soft { "Each figure has its standard error." }
            div.scroll {
                table.short {
                    tr {
                        th { "Value" } th.number { "Rows" }
                        @for metric in &metrics { th.number { (spoken(metric.name())) } }
                        @if result.coverage.is_some() { th.number { "Covered" } }
                    }
                    @for slice in &result.slices {
                        tr {
                            td { (slice.value) } td.number { (slice.nrows) }
                            @for &metric in &metrics { td.number { (slice_metric(slice, metric)) } }
                            @if let Some(own) = slice.coverage { td.number { (percent(own.covered)) } }
                        }
                    }
                }
            }
        }
    }
}
