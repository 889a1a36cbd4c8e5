//! Predictions against the truth: confusion, ROC, reliability and margins, or residuals.

use maud::{Markup, html};
use ml_core::nalgebra::DMatrix;
use ml_model::{Assessment, ClassFit, Model, RocCurve, Task};

use crate::chart::{COLOURS, Chart, Mark, Point, figure};
use crate::words::{count, number};

/// `origin` says where the predictions came from.
pub fn sections(model: &Model, assessment: &Assessment, origin: &str) -> Markup {
    let target = &model.targets()[0];
    let classes = target.classes().unwrap_or_default();
    if model.task() == Task::Rank {
        return html! {};
    }
    html! {
        section {
            h2 { "How the predictions turn out" }
            p.soft { (origin) @if model.targets().len() > 1 { " This shows the first target, " (target.name()) "." } }
            div.figures {
                @match &assessment.classes {
                    Some(fit) => { (confusion(classes, &fit.confusion)) (roc(classes, &fit.roc)) (reliability(classes, fit)) (margins(fit)) }
                    None => (residuals(&assessment.residuals)),
                }
            }
        }
        (suspects(classes, assessment))
    }
}

fn confusion(classes: &[String], counts: &DMatrix<f64>) -> Markup {
    const MOST_CLASSES: usize = 30;
    if classes.len() > MOST_CLASSES {
        return html! {};
    }
    let shade = |truth: usize, said: usize| {
        let share = counts[(truth, said)] / counts.row(truth).sum().max(f64::MIN_POSITIVE);
        let rgb = if truth == said { "31,111,178" } else { "217,115,13" };
        format!("background:rgba({rgb},{:.2})", 0.5 * share.sqrt())
    };
    let table = html! {
        div.scroll {
            table.grid.many[classes.len() > 5] {
                thead { tr { th {} @for class in classes { th { (class) } } } }
                tbody {
                    @for (truth, class) in classes.iter().enumerate() {
                        tr {
                            th { (class) }
                            @for said in 0..classes.len() { td style=(shade(truth, said)) { (count(counts[(truth, said)])) } }
                        }
                    }
                }
            }
        }
    };
    figure("Confusion matrix", "True classes run down, and predicted classes across.", table)
}

fn roc(classes: &[String], curves: &[RocCurve]) -> Markup {
    let mut shown: Vec<_> = curves.iter().collect();
    shown.sort_by(|a, b| a.area.total_cmp(&b.area));
    shown.truncate(COLOURS);
    shown.sort_by_key(|curve| curve.class);
    let series = |(colour, curve): (usize, &RocCurve)| {
        let name = format!("{} ({:.3})", classes[curve.class], curve.area);
        Mark::Line.of(&name, colour, curve.points.clone())
    };
    let which = match curves.len() {
        0 | 1 => "One class",
        2..=COLOURS => "Each class",
        _ => "The ten hardest classes",
    };
    let caption =
        format!("{which} against the rest, with the area under the curve. The diagonal is chance.");
    let series = shown.into_iter().enumerate().map(series);
    let chart = Chart::new("false positive rate", "true positive rate", series);
    chart.unit_square().figure("ROC curve", &caption)
}

fn reliability(classes: &[String], fit: &ClassFit) -> Markup {
    /// An observed share of fewer rows is mostly noise.
    const FEWEST_ROWS: f64 = 5.0;
    let total: f64 = fit.reliability.iter().map(|bin| bin.weight).sum();
    let rows: usize = fit.kinds.iter().map(|kind| kind.1).sum();
    let series = |mark: Mark, is_large: bool| {
        let bins = fit
            .reliability
            .iter()
            .filter(|bin| (bin.weight / total * rows as f64 >= FEWEST_ROWS) == is_large);
        mark.of("", 0, bins.map(|bin| (bin.stated, bin.observed)))
    };
    let both = [series(Mark::Dots, false), series(Mark::LineWithDots, true)];
    let event = if let [_, second] = classes { second } else { "the predicted class" };
    let caption = format!(
        "The probability of {event} against how often it was true. Honest probabilities lie on the diagonal; faint dots rest on fewer than five rows."
    );
    let chart = Chart::new("stated probability", "observed share", both);
    chart.unit_square().figure("Reliability", &caption)
}

fn margins(fit: &ClassFit) -> Markup {
    let kinds: Vec<_> =
        fit.kinds.iter().map(|(kind, rows)| format!("{rows} {}", kind.name())).collect();
    let caption =
        format!("The true class's probability less the best other. Rows: {}.", kinds.join(", "));
    let chart = Chart::new("share of rows", "margin", [Mark::Line.of("", 0, fit.margins.clone())]);
    chart.with_zero_line().figure("Margins", &caption)
}

fn residuals(points: &[Point]) -> Markup {
    let chart = |y, points: Vec<Point>| Chart::new("predicted", y, [Mark::Dots.of("", 0, points)]);
    let truths = points.iter().map(|&(predicted, residual)| (predicted, predicted + residual));
    let truths = chart("true", truths.collect()).with_diagonal();
    let residuals = chart("true − predicted", points.to_vec()).with_zero_line();
    html! {
        (truths.figure("Truth against prediction", "The closer the rows are to the dashed line, the better."))
        (residuals.figure("Residuals", "A bend or a funnel means that something is left to learn."))
    }
}

fn suspects(classes: &[String], assessment: &Assessment) -> Markup {
    let shown = |value: f64| {
        if classes.is_empty() { number(value) } else { classes[value as usize].clone() }
    };
    let numeric = classes.is_empty();
    html! {
        @if !assessment.suspects.is_empty() {
            section {
                h2 { "The most suspicious rows" }
                p.soft { "The model disagrees most with these. Check whether they were recorded correctly." }
                table.short {
                    tr {
                        th { "Where" } th.number[numeric] { "Recorded" } th.number[numeric] { "Predicted" }
                        th.number { (if numeric { "Residual" } else { "Margin" }) }
                    }
                    @for suspect in &assessment.suspects {
                        tr {
                            td.wrap {
                                (suspect.place)
                                small { @for (name, cell) in &suspect.cells { span.cell { (name) " " b { (if cell.is_empty() { "–" } else { cell }) } } " " } }
                            }
                            td.number[numeric] { (shown(suspect.truth)) }
                            td.number[numeric] { (shown(suspect.predicted)) }
                            td.number { (number(suspect.miss)) }
                        }
                    }
                }
            }
        }
    }
}
