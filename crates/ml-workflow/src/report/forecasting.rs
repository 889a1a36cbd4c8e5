//! The report of `ml forecast`: each series with its band, the errors by horizon, and the models compared.

use maud::{Markup, html};
use ml_model::internal::thinned;
use ml_report::chart::{COLOURS, Chart, Mark};
use ml_report::internal::{notes, page};

use super::words::{best_first, forecasting_in_words, maybe_number, percent, spoken};
use crate::{Forecasting, HorizonError, SeriesForecast};

const MOST_SERIES: usize = 12;
const MOST_POINTS: usize = 1000;

/// What is forecast, and how far it can be trusted.
pub fn forecasting(found: &Forecasting, name: &str) -> String {
    let ([setting, verdict], target) = (forecasting_in_words(found), found.model.target_names());
    let size = |own: &SeriesForecast| own.predictions.iter().map(|own| own.abs()).sum::<f64>();
    let mut shown: Vec<_> = found.forecast.series.iter().collect();
    shown.sort_by(|a, b| size(b).total_cmp(&size(a)));
    let summary = html! { p.verdict { "The " (verdict) "." } p { "It found " (setting) "." } };
    let body = html! {
        section {
            h2 { "The forecast" }
            @if shown.len() > MOST_SERIES { p.soft { "The largest " (MOST_SERIES) " of " (shown.len()) " series." } }
            div.figures { @for own in shown.iter().take(MOST_SERIES) { (series(own, &target, &found.step)) } (by_horizon(found)) }
        }
        (candidates(found))
        (notes(&found.forecast.notes))
    };
    page(
        &format!("Forecasting {target}"),
        name,
        found.nrows,
        &found.forecast.warnings,
        summary,
        body,
    )
}

fn series(own: &SeriesForecast, target: &str, step: &str) -> Markup {
    let from = |first: i64, values: &[f64]| {
        let points = (first..)
            .zip(values)
            .filter(|own| !own.1.is_nan())
            .map(|(at, &value)| (at as f64, value));
        thinned(&Vec::from_iter(points), MOST_POINTS)
    };
    let (lower, upper): (Vec<_>, Vec<_>) = own.bounds.iter().flatten().copied().unzip();
    let band = from(1, &lower).into_iter().chain(from(1, &upper).into_iter().rev());
    let mark = if own.predictions.len() <= 12 { Mark::LineWithDots } else { Mark::Line };
    let all = [
        Mark::Band.of("", 0, band),
        Mark::Line.of("history", COLOURS, from(1 - own.recent.len() as i64, &own.recent)),
        mark.of("forecast", 0, from(1, &own.predictions)),
    ];
    let chart =
        Chart::new(&format!("steps of {step} after the last value"), target, all).with_line_at(0.0);
    let title = if own.key.is_empty() { target.to_owned() } else { own.key.join(", ") };
    let caption = format!(
        "From {} to {}. The band shows the bounds.",
        own.times[0],
        own.times[own.times.len() - 1]
    );
    chart.figure(&title, &caption)
}

fn by_horizon(found: &Forecasting) -> Markup {
    let mark = if found.by_horizon.len() <= 30 { Mark::LineWithDots } else { Mark::Line };
    let of = |name: &str, colour, error: fn(&HorizonError) -> f64| {
        let points = found.by_horizon.iter().map(|own| (own.ahead as f64, error(own)));
        mark.of(name, colour, thinned(&Vec::from_iter(points), MOST_POINTS))
    };
    let both =
        [of("seasonal naive", COLOURS, |own| own.naive_error), of("model", 0, |own| own.error)];
    let chart = Chart::new("steps ahead", &spoken(found.metric.name()), both).with_zero_line();
    let caption = "Of forecasts from past origins, each by a model that had seen nothing later.";
    chart.figure("Error by horizon", caption)
}

fn candidates(found: &Forecasting) -> Markup {
    html! {
        section {
            h2 { "Models compared" }
            table {
                tr { th { "Model" } th.number { (spoken(found.metric.name())) } th.number { "In the blend" } }
                @for own in best_first(&found.candidates, found.metric) {
                    tr { td { (own.model) } td.number { (maybe_number(own.score)) } td.number { (own.weight.map(percent).unwrap_or_default()) } }
                }
            }
        }
    }
}
