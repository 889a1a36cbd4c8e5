//! Rows that were entered more than once, which would let a model be validated on its own training rows.

use ml_core::Result;
use ml_core::memory::on_huge_pages;
use rayon::prelude::*;

use super::{ColumnSummary, Finding, FindingKind};
use crate::{Column, ColumnType};
use ml_core::fingerprint;

/// Fewer repeats than this share of the rows cannot move an estimate much.
const HARMLESS_SHARE: f64 = 0.01;
const FEWEST_DISTINCT_ROWS: usize = 20;
/// A row that occurs more often than this, and than in a hundredth of the table, may be just a common one.
const MANY_COPIES: usize = 20;

pub(super) struct Repeats {
    /// For each row, the first with the same features.
    firsts: Vec<usize>,
    count: usize,
    /// The same, but itself for a row whose cells are so coarse or common that its equals arise by chance.
    /// New data will have such rows too, and keeping them apart would make an estimate too gloomy.
    groups: Vec<usize>,
}

fn fingerprints(features: &[(&Column, &ColumnSummary)], rows: usize) -> Result<Vec<u128>> {
    // Written before they are read, which spares each page a second fault.
    let mut sums = on_huge_pages(Vec::with_capacity(rows));
    sums.resize(if features.is_empty() { 0 } else { rows }, 0_u128);
    for (index, (column, summary)) in features.iter().enumerate() {
        let Ok(field) = &summary.field else { continue };
        let add = |(row, cell): (usize, u128)| sums[row] = sums[row].wrapping_add(cell);
        let of_number = |(row, value)| (row, fingerprint::of_number(index, value));
        match field.stored(column) {
            Some(cells) => cells.iter().copied().map(of_number).for_each(add),
            None if field.kind().is_some() => {
                let values = field.values(column)?;
                sums.par_chunks_mut(1 << 14).zip(values.par_chunks(1 << 14)).for_each(
                    |(sums, values)| {
                        for (sum, &value) in sums.iter_mut().zip(values) {
                            *sum = sum.wrapping_add(fingerprint::of_number(index, value));
                        }
                    },
                );
            }
            None => {
                let cells = column.map(|text| fingerprint::of_cell(index, text));
                cells.into_iter().enumerate().for_each(add);
            }
        }
    }
    Ok(sums)
}

/// A few features with so many values that they should tell all rows apart that differ at all.
fn finest<'a>(
    features: &[(&'a Column, &'a ColumnSummary)],
    rows: usize,
) -> Vec<(&'a Column, &'a ColumnSummary)> {
    let (mut finest, mut pairs) = (features.to_vec(), 100.0 * (rows as f64).powi(2));
    finest.sort_by_key(|feature| std::cmp::Reverse(feature.1.n_distinct));
    finest.retain(|feature| {
        let is_needed = pairs > 1.0;
        pairs /= feature.1.n_distinct.max(1) as f64;
        is_needed
    });
    finest
}

/// For each row that is the first of its kind, how many there are. The others have 0.
fn sizes(firsts: &[usize]) -> Vec<usize> {
    let mut sizes = vec![0; firsts.len()];
    firsts.iter().for_each(|&first| sizes[first] += 1);
    sizes
}

/// Whether far more rows occur some exact number of times than once more or once less, which chance never does.
fn has_spike(sizes: &[usize]) -> bool {
    let mut kinds = vec![0; sizes.iter().max().map_or(0, |most| most + 2)];
    sizes.iter().for_each(|&size| kinds[size] += 1);
    kinds[1..].windows(3).any(|own| own[1] > 2 * (own[0] + own[2]) + 10)
}

impl Repeats {
    pub(super) fn of(
        features: &[(&Column, &ColumnSummary)],
        targets: &[(&Column, &ColumnSummary)],
        rows: usize,
    ) -> Result<Self> {
        let firsts_by = |features: &[(&Column, &ColumnSummary)]| -> Result<_> {
            let firsts = fingerprint::firsts(&fingerprints(features, rows)?);
            let distinct = firsts.iter().enumerate().filter(|&(row, &first)| row == first).count();
            Ok(Some((firsts, distinct)).filter(|own| distinct < own.0.len()))
        };
        let finest = finest(features, rows);
        let may_repeat = 2 * finest.len() > features.len() || firsts_by(&finest)?.is_some();
        let Some((firsts, distinct)) =
            may_repeat.then(|| firsts_by(features)).transpose()?.flatten()
        else {
            return Ok(Self { count: 0, groups: Vec::new(), firsts: Vec::new() });
        };
        // A copy repeats the target too.
        let keys =
            firsts.iter().zip(fingerprints(targets, rows)?.into_iter().chain(std::iter::repeat(0)));
        let whole = sizes(&fingerprint::firsts(
            &keys.map(|key| fingerprint::of_cell(0, key)).collect::<Vec<_>>(),
        ));
        let is_fine_text = |summary: &ColumnSummary| {
            summary.column_type == ColumnType::Text
                && 2 * summary.n_distinct > rows - summary.n_missing
        };
        let (texts, others): (Vec<_>, Vec<_>) =
            features.iter().partition(|feature| is_fine_text(feature.1));
        let log_values = |(column, summary): &&(&Column, &ColumnSummary)| {
            ((summary.all_distinct(column) + usize::from(summary.n_missing > 0)) as f64).ln()
        };
        // With more combinations of values than pairs of rows, hardly any two rows are equal by chance.
        let (log_combinations, log_distinct) =
            (others.iter().map(log_values).sum::<f64>(), (distinct as f64).ln());
        let is_coarse = log_combinations < 2.0 * log_distinct - 1e-9;
        // A design that has most combinations repeats each on purpose, and new rows will be among them.
        let is_full = texts.is_empty() && log_combinations < log_distinct + 2.0_f64.ln();
        let (sizes, is_multiplied) = (sizes(&firsts), !is_full && has_spike(&whole));
        // Where most rows stand alone, new rows will too (Good, 1953).
        let are_most_alone = 2 * sizes.iter().filter(|&&size| size == 1).count() > distinct;
        let is_common = |first: usize| {
            let is_oversampled =
                are_most_alone && whole[first] == sizes[first] && 10 * sizes[first] < rows;
            sizes[first] > MANY_COPIES.max(rows / 100) && !is_oversampled
        };
        let by_chance = |row: usize| {
            let is_plain = is_coarse && texts.iter().all(|(column, _)| column.text(row).is_none());
            distinct < FEWEST_DISTINCT_ROWS
                || !is_multiplied && (is_plain || is_common(firsts[row]))
        };
        let group =
            |row: usize| if firsts[row] == row || by_chance(row) { row } else { firsts[row] };
        Ok(Self {
            count: firsts.len() - distinct,
            groups: (0..firsts.len()).map(group).collect(),
            firsts,
        })
    }

    fn copies(&self) -> usize {
        self.groups.iter().enumerate().filter(|&(row, &group)| row != group).count()
    }

    /// `source` is any column, which knows the rows' lines.
    pub(super) fn finding(&self, source: &Column) -> Option<Finding> {
        let (row, &first) = self.firsts.iter().enumerate().find(|&(row, &first)| row != first)?;
        let doubt =
            if self.copies() == 0 { "; with so few values, that may be chance" } else { "" };
        let message = format!(
            "duplicate rows, which repeat an earlier row's features: {} ({} repeats {}){doubt}",
            self.count,
            source.place(row),
            source.place(first)
        );
        Some(Finding { kind: FindingKind::Duplicates, column: None, message })
    }

    pub(super) fn into_groups(self) -> Option<Vec<usize>> {
        (self.copies() as f64 >= (HARMLESS_SHARE * self.groups.len() as f64).max(1.0))
            .then_some(self.groups)
    }
}
