//! The page on how new rows differ from those of training.

use maud::html;
use ml_model::Drift;

use crate::chart::{Axis, COLOURS, bar};
use crate::page::page;
use crate::words::{drift_in_words, percent};

const MOST_COLUMNS: usize = 200;

/// Which columns of new rows have drifted, and how. `name` is what the page calls their table.
pub fn drift(drift: &Drift, name: &str) -> String {
    let axis = Axis::covering("", drift.columns.iter().map(|own| own.importance).chain([0.0]));
    let body = html! {
        section {
            h2 { "Columns" }
            p.soft { "The bars show how much the model leans on each." }
            table {
                tr { th { "Column" } th.number { "Importance" } th {} }
                @for own in drift.columns.iter().take(MOST_COLUMNS) {
                    tr.chosen[own.drifted] {
                        td { (own.name) small { (if own.drifted { &own.how } else { "as at training" }) } }
                        td.number { (percent(own.importance)) }
                        td.bar { (bar(&axis, (0.0, own.importance), None, if own.drifted { 3 } else { COLOURS })) }
                    }
                }
            }
        }
    };
    page(
        "Have the rows changed?",
        name,
        drift.nrows,
        &[],
        html! { p.verdict { (drift_in_words(drift)) } },
        body,
    )
}
