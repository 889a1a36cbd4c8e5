//! A table of counts, as the cases that it stands for.
//!
//! Holding out a whole row would take every case of one combination away, and leave only the other
//! outcomes of its features to learn from.

use ml_core::{Result, Samples};

use ml_catalog::Outcome;

/// With more cases than this, a row stands for several of them.
const MOST_ROWS: f64 = 20_000.0;

/// Each row cut into rows that share its count, and the row that each of those came from.
pub(super) fn spread(
    data: &Samples<'_, Outcome>,
) -> Result<(Samples<'static, Outcome>, Vec<usize>)> {
    let cases_per_row = (data.total_weight() / MOST_ROWS).max(1.0);
    // The few cases of a rare outcome must reach every fold too.
    let fewest_parts = (MOST_ROWS / data.nrows() as f64).clamp(1.0, 100.0).floor();
    let (mut origins, mut weights) = (Vec::new(), Vec::new());
    for row in 0..data.nrows() {
        let count = data.weight(row);
        let parts = (count / cases_per_row).max(count.min(fewest_parts)).ceil();
        let up_to = |part: usize| match part as f64 / parts {
            1.0 => count,
            share => (count * share).round(),
        };
        origins.extend(std::iter::repeat_n(row, parts as usize));
        weights.extend((0..parts as usize).map(|part| up_to(part + 1) - up_to(part)));
    }
    Ok((data.select(&origins)?.with_weights(weights)?, origins))
}
