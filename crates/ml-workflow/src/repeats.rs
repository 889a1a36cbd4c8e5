//! Rows that were entered more than once, which would let a model be validated on its own training rows.

use ml_core::Features;
use ml_core::statistics::map_columns;

/// Fewer repeats than this share of the rows cannot move an estimate much.
const HARMLESS_SHARE: f64 = 0.01;
const FEWEST_DISTINCT_ROWS: usize = 20;

/// A group for each row that is shared by its repeats, and the number of repeats.
///
/// `None` if there are few, or if every column is so coarse that equal rows arise by chance. New data will
/// then have such rows too, and keeping them apart would make the estimate too gloomy.
pub(crate) fn repeated_rows(x: Features<'_>) -> Option<(Vec<usize>, usize)> {
    let mut cells = vec![0.0_f64; x.nrows() * x.ncols()];
    x.copy_rows(0..x.nrows(), &mut cells);
    let bits = |row: usize| cells[row * x.ncols()..][..x.ncols()].iter().map(|cell| cell.to_bits());
    let mut order: Vec<usize> = (0..x.nrows()).collect();
    order.sort_by(|&a, &b| bits(a).cmp(bits(b)));
    let (mut groups, mut distinct) = (vec![0; x.nrows()], 0);
    for equal in order.chunk_by(|&a, &b| bits(a).eq(bits(b))) {
        equal.iter().for_each(|&row| groups[row] = equal[0]);
        distinct += 1;
    }
    let repeats = x.nrows() - distinct;
    if distinct < FEWEST_DISTINCT_ROWS || (repeats as f64) < HARMLESS_SHARE * x.nrows() as f64 {
        return None;
    }
    let log_values = map_columns(x, None, |_, column| {
        column.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        (column.chunk_by(|a, b| a.0.to_bits() == b.0.to_bits()).count() as f64).ln()
    });
    // With more combinations of values than pairs of rows, hardly any two rows are equal by chance.
    (log_values.iter().sum::<f64>() >= 2.0 * (distinct as f64).ln() - 1e-9)
        .then_some((groups, repeats))
}
