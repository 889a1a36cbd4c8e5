//! The frame of every page, and the sentences that pages share.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use ml_eval::Direction;
use ml_model::{Assessment, MetricName, Model};

use crate::words::number;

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
                            (notes(warnings))
                        }
                    }
                    (body)
                }
            }
        }
    };
    page.into_string()
}

/// A list, unless there are no `lines`.
pub fn notes(lines: &[String]) -> Markup {
    html! { @if !lines.is_empty() { ul.soft { @for line in lines { li { (line) } } } } }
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

/// Says that a section is about one member only, if the model is a blend.
pub fn heaviest_member(model: &Model) -> Markup {
    html! {
        @if let [heaviest, _, ..] = model.members() {
            p.soft { "For the blend's heaviest member, " (heaviest.model) "." }
        }
    }
}
