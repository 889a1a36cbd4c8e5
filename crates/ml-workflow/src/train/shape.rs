//! What the portfolio needs to know of a table.

use ml_core::Samples;
use ml_core::statistics::{Moments, map_columns};

use ml_catalog::Outcome;

use crate::candidate::{CategoryCoding, MOST_INDICATORS, Preprocessing, levels_of};

/// A candidate may spread any table over so many cells (256 MiB), and a larger one over thrice its own.
pub(super) const AFFORDABLE_CELLS: usize = 1 << 25;
const ROWS_TO_COUNT_VALUES_IN: usize = 1000;

#[derive(Debug, Clone, Copy)]
pub(super) struct Shape {
    pub(super) rows: usize,
    /// The columns that a tree gets.
    pub(super) columns: usize,
    /// The trees in one round of boosting.
    pub(super) outputs: usize,
    /// The mean number of different values in a column, counting up to 255.
    pub(super) values: f64,
    pub(super) most_levels: usize,
    /// The most columns that one-hot encoding makes.
    pub(super) indicators: usize,
    pub(super) has_classes: bool,
    pub(super) has_text: bool,
    /// Whether there is text and nothing else.
    pub(super) is_all_text: bool,
    /// Whether the numbers themselves are sparse, and too many to be made dense.
    pub(super) is_sparse: bool,
    /// Whether there is one target, above 0, with a long upper tail.
    pub(super) is_skewed: bool,
    /// The standard deviation of the target if it is one number, and else 0.
    pub(super) spread: f64,
}

impl Shape {
    pub(super) fn of(data: &Samples<'_, Outcome>) -> Self {
        let plain = data.kinds().iter().filter(|kind| !kind.is_term()).count();
        let outputs = match data.target() {
            Outcome::Classes(y) if y.n_classes() > 2 => y.n_classes(),
            Outcome::Vectors(y) => y.values().ncols(),
            Outcome::ClassSets(y) => y.indicators().ncols(),
            _ => 1,
        };
        let has_text = plain < data.ncols();
        Self {
            rows: data.nrows(),
            columns: plain + usize::from(has_text) * (1 + outputs),
            outputs,
            values: if has_text { 255.0 } else { mean_values(data) },
            most_levels: data.kinds().iter().map(levels_of).max().unwrap_or(0),
            indicators: data.kinds().iter().map(|kind| levels_of(kind).min(MOST_INDICATORS)).sum(),
            has_classes: matches!(data.target(), Outcome::Classes(_) | Outcome::ClassSets(_)),
            has_text,
            is_all_text: plain == 0,
            is_sparse: data.x().is_sparse() && !has_text,
            is_skewed: is_skewed(data),
            spread: match data.target() {
                Outcome::Numbers(y) => Moments::of_slice(y.values(), data.weights()).deviation,
                _ => 0.0,
            },
        }
    }

    /// Means of the target for the categories of at least so many `levels`. Each takes a column for each
    /// output, which is too many with many classes.
    pub(super) fn means(&self, levels: usize) -> Preprocessing {
        let has_means = self.most_levels >= levels && self.outputs <= 10;
        Preprocessing::new().categories(if has_means {
            CategoryCoding::Target
        } else {
            CategoryCoding::Auto
        })
    }

    /// Whether the fit to all rows has room for so many prepared columns.
    pub(super) fn affords(&self, width: usize) -> bool {
        width <= (AFFORDABLE_CELLS / self.rows).max(3 * self.columns)
    }

    /// Whether rows are too few for a network to be relied on, and one more simple model costs next to nothing.
    pub(super) fn is_small(&self) -> bool {
        self.rows < 1000
    }

    pub(super) fn is_wide(&self) -> bool {
        self.columns > 150
    }
}

fn mean_values(data: &Samples<'_, Outcome>) -> f64 {
    let rows: Vec<_> =
        (0..data.nrows()).step_by(data.nrows().div_ceil(ROWS_TO_COUNT_VALUES_IN)).collect();
    let counts = map_columns(data.x().select_rows(&rows).view(), None, |_, pairs| {
        pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        pairs.chunk_by(|a, b| a.0.total_cmp(&b.0).is_eq()).count().min(255)
    });
    counts.iter().sum::<usize>() as f64 / counts.len() as f64
}

fn is_skewed(data: &Samples<'_, Outcome>) -> bool {
    let Outcome::Numbers(y) = data.target() else { return false };
    let Moments { mean, deviation, .. } = Moments::of_slice(y.values(), data.weights());
    let cubes = y
        .values()
        .iter()
        .enumerate()
        .map(|(row, y)| data.weight(row) * ((y - mean) / deviation).powi(3));
    y.values().iter().all(|&y| y > 0.0) && cubes.sum::<f64>() / data.total_weight() > 1.0
}
