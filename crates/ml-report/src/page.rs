//! The frame of every page, the sentences that pages share, and the page of an evaluation.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use ml_eval::Direction;
use ml_model::{Assessment, Evaluation, MetricName, Model};

use crate::assessment;
use crate::words::{number, spoken};

/// A whole page about `rows` rows of the table called `name`.
pub fn page(
    title: &str,
    name: &str,
    rows: usize,
    warnings: &[String],
    summary: Markup,
    body: Markup,
) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                main {
                    h1 { (title) }
                    p.soft { (name) ", " (rows) " rows" }
                    section {
                        (summary)
                        @if !warnings.is_empty() {
                            h3 { "Warnings" }
                            ul.soft { @for warning in warnings { li { (warning) } } }
                        }
                    }
                    (body)
                }
            }
        }
    };
    page.into_string()
}

/// For classes, the sentence that anyone can read.
pub fn share_right(assessment: &Assessment) -> Markup {
    html! {
        @if let Some(fit) = &assessment.classes {
            @let commonest = fit.confusion.column_sum().max();
            @let [own, plain] = [fit.confusion.trace(), commonest].map(|right| 100.0 * right / fit.confusion.sum());
            p { (format!("It gets {own:.1}% of the rows right. Always naming the commonest class gets {plain:.1}%.")) }
        }
    }
}

/// The targets, for a title.
pub fn target_names(model: &Model) -> String {
    model.targets().iter().map(|target| target.name()).collect::<Vec<_>>().join(", ")
}

/// Finishes a sentence that has just given `value`.
pub fn against_baseline(metric: MetricName, value: f64, baseline: f64) -> String {
    let comparison = match metric.direction() {
        direction if !direction.prefers(value, baseline) => "no better than".to_owned(),
        Direction::Loss if value >= 0.0 => {
            format!("{:.0}% below", (100.0 * (1.0 - value / baseline)).floor())
        }
        _ => "better than".to_owned(),
    };
    format!("{comparison} the {} of a baseline that ignores every column", number(baseline))
}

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
        (share_right(&result.assessment))
        table { @for (name, value) in &result.metrics { tr { td { (spoken(name.name())) } td.number { (number(*value)) } } } }
    };
    let body = assessment::sections(model, &result.assessment, "On the rows of this table.");
    page(
        &format!("How well {} is predicted", target_names(model)),
        name,
        result.nrows,
        &result.warnings,
        summary,
        body,
    )
}

/// Says that a section is about one member only, if the model is a blend.
pub fn heaviest_member(model: &Model) -> Markup {
    html! {
        @if let [heaviest, _, ..] = model.members() {
            p.soft { "For the blend's heaviest member, " (heaviest.model) "." }
        }
    }
}
