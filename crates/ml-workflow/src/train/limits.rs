//! How far beyond its training range each column may lie, so that no one cell carries a model away.

use ml_catalog::guard::{Limits, column_of};
use ml_catalog::{Algorithm, Outcome};
use ml_core::parallel::try_map;
use ml_core::{ColumnKind, ColumnKinds, Context, Learner, Result, Samples, Target};
use ml_linear::Ridge;
use ml_model::internal::thinned;

use crate::candidate::Candidate;
use crate::contest::if_possible;

/// A column may go so many times its range beyond either end, and a date or a time further.
const MARGIN: f64 = 1.25;
const MARGIN_IN_TIME: f64 = 3.0;
const JUST_OUTSIDE: f64 = 0.01;
/// At most this share of the cells at either end can be too far to count as a part of the range.
const MOST_STRAYS: f64 = 0.01;
const FEWEST_ROWS_FOR_STRAYS: usize = 20;
/// 52 weeks, a week and a day.
const PERIODS: [f64; 3] = [364.0, 7.0, 1.0];
const ROWS_TO_FIT: usize = 5000;

/// The range of each column of quantities, as the limits of the training cells. A stray stops just outside it, where
/// a tree can still tell it apart and a line is not turned by it.
pub(super) fn ranges(data: &Samples<'_, Outcome>, context: &Context<'_>) -> Result<Vec<Limits>> {
    let is_quantity =
        |&j: &usize| matches!(data.kinds().get(j), ColumnKind::Number | ColumnKind::Date);
    let columns: Vec<_> = (0..data.ncols()).filter(is_quantity).collect();
    let with = |believed: &[usize]| {
        let of_column = |place: usize| {
            let (column, cells) = (columns[place], column_of(data.x(), columns[place]));
            let counted = cells
                .iter()
                .enumerate()
                .filter(|&(row, cell)| !cell.is_nan() && data.weight(row) > 0.0);
            let Some(own) = range(counted.map(|pair| *pair.1).collect()) else { return Ok(None) };
            let (low, high) = believed
                .iter()
                .fold(own, |(low, high), &row| (low.min(cells[row]), high.max(cells[row])));
            Ok(widened(Limits { column, low, high, period: 0.0 }, JUST_OUTSIDE))
        };
        Ok(try_map(columns.len(), of_column)?.into_iter().flatten().collect::<Vec<_>>())
    };
    let ranges = with(&[])?;
    match real_extremes(data, &ranges, context)? {
        rows if rows.is_empty() => Ok(ranges),
        rows => with(&rows),
    }
}

/// The limits at prediction, which leave a trend room to go on. `time` is the column that orders the rows, and the
/// `monotone` ones never turn back.
pub(super) fn limits(
    ranges: &[Limits],
    kinds: &ColumnKinds,
    time: Option<usize>,
    monotone: &[usize],
) -> Vec<Limits> {
    let of_column = |&own: &Limits| {
        let is_date = kinds.get(own.column) == ColumnKind::Date;
        let fits = |period: &f64| {
            is_date && !monotone.contains(&own.column) && *period <= own.high - own.low
        };
        let period = PERIODS.into_iter().find(fits).unwrap_or(0.0);
        widened(
            Limits { period, ..own },
            if is_date || time == Some(own.column) { MARGIN_IN_TIME } else { MARGIN },
        )
    };
    ranges.iter().filter_map(of_column).collect()
}

/// Further apart by `margin` times their distance at each end, unless that overflows.
fn widened(own: Limits, margin: f64) -> Option<Limits> {
    let reach = margin * (own.high - own.low);
    reach.is_finite().then_some(Limits { low: own.low - reach, high: own.high + reach, ..own })
}

/// The lowest and highest of the `cells`, but for a few that lie over [`MARGIN`] ranges beyond all others.
fn range(mut cells: Vec<f64>) -> Option<(f64, f64)> {
    let count = cells.len();
    let strays = if count < FEWEST_ROWS_FOR_STRAYS {
        0
    } else {
        (MOST_STRAYS * count as f64).ceil() as usize
    };
    let top = count.checked_sub(strays + 1)?;
    let (rest, &mut high, above) = cells.select_nth_unstable_by(top, f64::total_cmp);
    if rest.is_empty() {
        return Some((high, high));
    }
    let (below, &mut low, _) = rest.select_nth_unstable_by(strays, f64::total_cmp);
    let beyond = |cell: f64| (cell - high).max(low - cell);
    let mut ends = [below, above].concat();
    ends.sort_unstable_by(|a, b| beyond(*a).total_cmp(&beyond(*b)));
    // In a column that is nearly all one value, the typical other one gives the scale.
    ends.retain(|&cell| beyond(cell) > 0.0);
    let sure = if low == high { ends.len().div_ceil(2) } else { 0 };
    Some(ends.into_iter().enumerate().fold((low, high), |(low, high), (place, cell)| {
        let is_near = place < sure || (cell - high).max(low - cell) <= MARGIN * (high - low);
        if is_near { (low.min(cell), high.max(cell)) } else { (low, high) }
    }))
}

/// The rows beyond the `limits` whose targets follow them there, by a line through the other rows.
fn real_extremes(
    data: &Samples<'_, Outcome>,
    limits: &[Limits],
    context: &Context<'_>,
) -> Result<Vec<usize>> {
    /// A row must gain so many times the usual squared error from its far cells.
    const LEAST_GAIN: f64 = 9.0;
    let (Outcome::Numbers(_) | Outcome::Vectors(_), Some(y)) =
        (data.target(), data.target().view().to_columns())
    else {
        return Ok(Vec::new());
    };
    let mut is_far = vec![false; data.nrows()];
    for own in limits {
        is_far
            .iter_mut()
            .zip(column_of(data.x(), own.column))
            .for_each(|(far, cell)| *far |= own.excludes(cell));
    }
    let (far, near): (Vec<_>, Vec<_>) =
        (0..data.nrows()).filter(|&row| data.weight(row) > 0.0).partition(|&row| is_far[row]);
    if far.is_empty() || near.len() < FEWEST_ROWS_FOR_STRAYS / 2 {
        return Ok(Vec::new());
    }
    let (near, beyond) = (thinned(&near, ROWS_TO_FIT), data.x().select_rows(&far));
    let (sample, within) = (data.select(&near)?, Limits::apply(limits, beyond.view())?);
    let line = Candidate::new(Algorithm::of(Ridge::new().alpha(0.1).tol(1e-3)));
    let judged = line.learn(&sample, &context.quiet()).and_then(|line| {
        let errors = |x, rows: &[usize]| -> Result<Vec<f64>> {
            Ok((line.outputs(x)? - y.select_rows(rows))
                .row_iter()
                .map(|row| row.norm_squared())
                .collect())
        };
        let usual = errors(sample.x(), &near)?.iter().sum::<f64>() / near.len() as f64;
        let (raw, clipped) = (
            errors(beyond.view(), &far)?,
            errors(within.as_ref().unwrap_or(&beyond).view(), &far)?,
        );
        let is_real = |&place: &usize| clipped[place] > 2.0 * raw[place] + LEAST_GAIN * usual;
        Ok((0..far.len()).filter(is_real).map(|place| far[place]).collect())
    });
    Ok(if_possible(judged)?.unwrap_or_default())
}
