//! Under- and overfitting: the learning curve, the complexity curve, and bias against variance.

use crate::{
    Complexity, ComplexityReading, CurvePoint, DataReading, Diagnostics, FitCurve, MetricName,
};
use maud::{Markup, html};

use ml_report::chart::{Axis, Chart, Mark};
use ml_report::words::spoken;

pub(super) fn section(metric: MetricName, diagnostics: &Diagnostics) -> Markup {
    let Diagnostics { learning_curve, complexity, bias_variance, .. } = diagnostics;
    html! {
        @if learning_curve.is_some() || complexity.is_some() {
            section {
                h2 { (if complexity.is_some() { "Too simple, or too complex?" } else { "Would more rows help?" }) }
                @if let Some(parts) = bias_variance.filter(|parts| parts.variance + parts.bias_and_noise > 0.0) {
                    @let share = 100.0 * parts.variance / (parts.variance + parts.bias_and_noise);
                    p.soft {
                        "When the training rows are resampled, "
                        (format!("{share:.0}%")) " of the squared error is variance, which comes from the luck of the sample. The rest is bias and noise."
                    }
                }
                div.figures {
                    @if let Some(curve) = learning_curve { (by_rows(metric, curve)) }
                    @if let Some(complexity) = complexity { (by_complexity(metric, complexity)) }
                }
            }
        }
    }
}

fn chart(metric: MetricName, curve: &FitCurve, x: Axis) -> Chart {
    let series = |name: &str, colour, value: fn(&CurvePoint) -> f64| {
        let points = curve.points.iter().enumerate().map(|(at, point)| (at as f64, value(point)));
        Mark::LineWithDots.of(name, colour, points)
    };
    let both = [
        series("rows trained on", 1, |point| point.training),
        series("held-out rows", 0, |point| point.validation),
    ];
    Chart::new("", &spoken(metric.name()), both).x_axis(|_| x)
}

fn by_rows(metric: MetricName, curve: &FitCurve) -> Markup {
    let caption = match curve.data_reading() {
        Some(DataReading::WouldHelp) => {
            "More data would help: the last doubling still paid on held-out rows."
        }
        _ => {
            "More data would not help much: the last doubling made no clear difference on held-out rows."
        }
    };
    let x = Axis::of_labels(
        "training rows",
        curve.points.iter().map(|point| format!("{:.0}", point.nrows)),
    );
    chart(metric, curve, x).figure("Learning curve", caption)
}

fn by_complexity(metric: MetricName, complexity: &Complexity) -> Markup {
    let reading = match complexity.reading {
        ComplexityReading::TooSimple => {
            "The model is too simple: a more complex setting does clearly better."
        }
        ComplexityReading::TooComplex => {
            "The model is too complex: a simpler setting does clearly better."
        }
        _ => "The complexity is about right: no other setting does clearly better.",
    };
    let labels =
        complexity.values.iter().map(|value| value.to_string().trim_end_matches(".0").to_owned());
    let x = Axis::of_labels(&format!("{} (simpler to more complex)", complexity.parameter), labels);
    let chart = chart(metric, &complexity.curve, x).with_line_at(complexity.own as f64);
    chart.figure(
        "Complexity curve",
        &format!("{reading} The chosen {} is dashed.", complexity.parameter),
    )
}
