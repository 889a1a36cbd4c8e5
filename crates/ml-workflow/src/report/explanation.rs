//! Which columns matter, and how the prediction moves with them.

use crate::{
    ColumnImportances, ColumnType, Diagnostics, Field, Model, PartialDependence, date_text,
};
use maud::{Markup, html};

use ml_report::chart::{Axis, COLOURS, Chart, Mark, bar, figure};
use ml_report::words::{number, spoken};

pub(super) fn section(model: &Model, diagnostics: &Diagnostics) -> Markup {
    html! {
        @if let Some(importances) = &diagnostics.importances {
            section {
                h2 { "Which columns matter" }
                p.soft {
                    "How much the " (spoken(&importances.metric)) " on held-out rows worsens when a column is shuffled. \
                     Columns that repeat each other share their credit."
                }
                (ranking(model, importances))
                div.figures.small {
                    @for (column, means) in &diagnostics.dependence { (dependence(model, &model.fields()[*column], means)) }
                }
            }
        }
    }
}

pub(super) fn examples(model: &Model, diagnostics: &Diagnostics) -> Markup {
    html! {
        @if !diagnostics.examples.is_empty() {
            section {
                h2 { "Why, and how sure" }
                p.soft { "The strongest reasons for three training rows. " code { "ml explain --top 3" } " gives them for any row." }
                table.short {
                    tr { th { "Where" } th { "Predicted" } th { "Reasons" } }
                    @for own in &diagnostics.examples {
                        tr { td { (own.place) } td { (own.prediction) } td.wrap { @for reason in &own.reasons { div { (reason) } } } }
                    }
                }
                @if let Some([low, median, high]) = diagnostics.interval_sizes {
                    p {
                        @if model.targets()[0].classes().is_some() {
                            "To hold the true class in 90% of new rows, a set needs " (median)
                            (if median == 1.0 { " class" } else { " classes" }) " for the median row, and at most " (high) " for nine rows in ten. "
                        } @else {
                            "An interval that holds the truth in 90% of new rows is " (number(median)) " wide for the median row"
                            @if low < high { ", and from " (number(low)) " to " (number(high)) " for four rows in five" } ". "
                        }
                        code { "ml predict --interval 0.9" } " gives it."
                    }
                }
            }
        }
    }
}

fn ranking(model: &Model, importances: &ColumnImportances) -> Markup {
    const MOST_SHOWN: usize = 15;
    let mut ranked: Vec<_> =
        model.fields().iter().zip(importances.values.iter().copied()).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let axis = Axis::covering("", [0.0, ranked[0].1]);
    html! {
        table {
            @for (field, rise) in ranked.iter().take(MOST_SHOWN) {
                tr { td { (field.name()) } td.number { (number(*rise)) } td.bar { (bar(&axis, (0.0, rise.max(0.0)), None, 0)) } }
            }
        }
        @if ranked.len() > MOST_SHOWN { p.soft { "The top " (MOST_SHOWN) " of " (ranked.len()) " columns." } }
    }
}

/// What each output is called, and its column. Of two classes, the first adds nothing.
fn outputs(model: &Model) -> Vec<(usize, &str)> {
    match model.targets() {
        [only] if let Some(classes) = only.classes() => classes
            .iter()
            .map(String::as_str)
            .enumerate()
            .skip(usize::from(classes.len() == 2))
            .take(COLOURS)
            .collect(),
        targets => vec![(0, targets[0].name())],
    }
}

fn dependence(
    model: &Model,
    field: &Field,
    PartialDependence { values, means, .. }: &PartialDependence,
) -> Markup {
    let outputs = outputs(model);
    let what = if model.targets()[0].classes().is_some() { "probability" } else { "prediction" };
    // Where no one column moves a probability, as with pixels, the lines would only show noise.
    if what == "probability" && means.column_iter().all(|column| column.max() - column.min() < 0.02)
    {
        return html! {};
    }
    let of = if let [(_, only)] = outputs[..] { format!(" of {only}") } else { String::new() };
    let caption = format!("The mean {what}{of} if every row had this value.");
    if let Some(levels) = field.levels() {
        let named = values
            .iter()
            .enumerate()
            .filter_map(|(point, &code)| Some((point, levels.names().get(code as usize)?)));
        let shown: Vec<_> = named.filter(|own| !ml_table::is_hidden(own.1)).collect();
        if shown.is_empty() {
            return html! {};
        }
        let axis = Axis::covering("", means.column(outputs[0].0).iter().copied().chain([0.0]));
        let table = html! {
            div.scroll {
                table {
                    @if outputs.len() > 1 { tr { th {} @for (_, name) in &outputs { th.number { (name) } } } }
                    @for (point, name) in shown {
                        tr {
                            td { (name) }
                            @for &(output, _) in &outputs { td.number { (number(means[(point, output)])) } }
                            @if let [(only, _)] = outputs[..] { td.bar { (bar(&axis, (0.0, means[(point, only)]), None, 0)) } }
                        }
                    }
                }
            }
        };
        return figure(field.name(), &caption, table);
    }
    let series = |(colour, &(output, name)): (usize, &(usize, &str))| {
        let points = values.iter().copied().zip(means.column(output).into_iter().copied());
        Mark::LineWithDots.of(if outputs.len() > 1 { name } else { "" }, colour, points)
    };
    let chart = Chart::new(field.name(), what, outputs.iter().enumerate().map(series));
    let is_date = field.column_type() == ColumnType::Date;
    let chart = chart.x_axis(|axis| if is_date { axis.labelled(date_text) } else { axis });
    chart.figure(field.name(), &caption)
}
