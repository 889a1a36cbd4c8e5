//! Which columns of new rows differ from those of training.
//!
//! Each column is asked a few questions, such as "is the cell above the training median?". The shares of yes at
//! training and now are compared by a likelihood-ratio test, with Bonferroni's allowance for all questions.

use ml_catalog::guard::{column_of, with_columns};
use ml_core::parallel::try_map;
use ml_core::{Features, Result};
use ml_table::{ColumnType, Field, Table};

use crate::assessment::thinned;
use crate::model::Model;
use crate::record::{ColumnProfile, Distribution, lacks};
use crate::words::{amount, cell_among, cell_in_words, percent};

/// The most that the chance of any alarm on a fresh sample may be.
const FALSE_ALARMS: f64 = 0.001;
/// A smaller change is of no concern, however sure: as a share of the rows, and as Cohen's h, which at one half is
/// a change of 5%.
const LEAST_CHANGE: f64 = 0.01;
const LEAST_EFFECT: f64 = 0.1;
/// More questions than any column is asked.
const QUESTIONS: f64 = 70.0;

/// How new rows compare with those of training.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Drift {
    /// The number of new rows.
    pub nrows: usize,
    /// Each of the model's columns. Those that drifted come first, the most important first.
    pub columns: Vec<ColumnDrift>,
}

/// How one column compares.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ColumnDrift {
    /// Its name.
    pub name: String,
    /// Whether it differs by more than chance, and enough to matter.
    pub drifted: bool,
    /// How it differs, in words. Empty unless it drifted.
    pub how: String,
    /// The largest change in the share of rows that are missing, in a category, or at most some value.
    pub distance: f64,
    /// Its share of all that the model leans on, from 0 to 1.
    pub importance: f64,
}

/// The share of yes to one question, at training and now, each with its number of rows.
#[derive(Clone, Copy)]
struct Change {
    before: (f64, f64),
    now: (f64, f64),
}

impl Change {
    fn size(self) -> f64 {
        if self.now.1 > 0.0 { (self.now.0 - self.before.0).abs() } else { 0.0 }
    }

    /// Half its G statistic, which is above a bar with a chance of at most 2 exp(−bar).
    fn surprise(self) -> f64 {
        let Self { before, now } = self;
        let pooled = (before.0 * before.1 + now.0 * now.1) / (before.1 + now.1);
        let term = |own: f64, all: f64| if own > 0.0 { own * (own / all).ln() } else { 0.0 };
        let part = |(share, rows): (f64, f64)| {
            rows * (term(share, pooled) + term(1.0 - share, 1.0 - pooled))
        };
        part(before) + part(now)
    }

    fn stands_out(self, bar: f64) -> bool {
        let angle = |share: f64| 2.0 * share.clamp(0.0, 1.0).sqrt().asin();
        self.size() >= LEAST_CHANGE
            && (angle(self.now.0) - angle(self.before.0)).abs() >= LEAST_EFFECT
            && self.surprise() > bar
    }

    fn in_words(self, what: &str) -> String {
        format!("{} {what}, against {} at training", percent(self.now.0), percent(self.before.0))
    }
}

/// A column of the new rows.
struct Cells {
    /// The numbers, codes or lengths of the cells that are not missing, in order. An unseen category has none.
    values: Vec<f64>,
    /// The cells that are not missing, and those of them that have nothing which the model knows.
    present: usize,
    unknown: usize,
}

impl Cells {
    fn share_up_to(&self, value: f64) -> f64 {
        self.values.partition_point(|&own| own <= value) as f64 / self.present as f64
    }
}

impl Model {
    /// Compares the rows of `table`, which need no target, with those that the model was trained on.
    pub fn drift(&self, table: &Table) -> Result<Drift> {
        self.check_by_rows()?;
        let profiles = self.profiles().ok_or_else(|| lacks("summary of its training columns"))?;
        let table = &table.clone().with_missing_of(self.schema())?;
        let (fields, encoded) = (self.fields(), self.schema().encode(table)?);
        let (x, ranges) = (encoded.x.view(), self.schema().ranges());
        let bar = (2.0 * QUESTIONS * fields.len() as f64 / FALSE_ALARMS).ln();
        let mut columns = try_map(fields.len(), |index| {
            let field = &fields[index];
            let (mut values, unknown) = if field.kind().is_some() {
                let unseen = encoded
                    .unseen
                    .iter()
                    .find(|own| own.0 == field.name() && field.levels().is_some());
                (column_of(x, index), unseen.map_or(0, |own| own.1))
            } else {
                let lengths = table
                    .column(field.name())?
                    .present()
                    .map(|(row, text)| (row, text.chars().count() as f64));
                let (rows, lengths): (Vec<_>, Vec<_>) = lengths.unzip();
                (
                    lengths,
                    rows.iter().filter(|&&row| stored_within(x, row, &ranges[index]) == 0).count(),
                )
            };
            values.retain(|value| !value.is_nan());
            values.sort_unstable_by(f64::total_cmp);
            let present = match field.levels() {
                Some(levels) if levels.names().is_empty() => {
                    table.column(field.name())?.present().count()
                }
                Some(_) => values.len() + unknown,
                None => values.len(),
            };
            Ok(compare(
                field,
                &profiles[index],
                &Cells { values, present, unknown },
                table.nrows(),
                bar,
            ))
        })?;
        let reliance = self.reliance(x, &columns)?;
        let total = reliance.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        columns.iter_mut().zip(reliance).for_each(|(column, own)| column.importance = own / total);
        columns
            .sort_by(|a, b| b.drifted.cmp(&a.drifted).then(b.importance.total_cmp(&a.importance)));
        Ok(Drift { nrows: table.nrows(), columns })
    }

    /// The stored importances, or else the mean size of each column's contributions to a few rows of `x`, in which
    /// the `columns` that drifted are as they were.
    fn reliance(&self, x: Features<'_>, columns: &[ColumnDrift]) -> Result<Vec<f64>> {
        const ROWS: usize = 60;
        let (None, Some(background), true) = (self.importances(), self.background(), x.nrows() > 0)
        else {
            let stored = self.importances().map_or(&[][..], |own| &own.values);
            return Ok(stored.iter().map(|own| own.max(0.0)).collect());
        };
        let rows = x.select_rows(&thinned(&Vec::from_iter(0..x.nrows()), ROWS));
        let count = rows.view().nrows();
        let before = background.view().select_rows(&Vec::from_iter(
            (0..count).map(|row| row * background.view().nrows() / count),
        ));
        let as_before = |j: usize| (j, column_of(before.view(), j));
        let restored: Vec<_> =
            (0..self.schema().n_singles()).filter(|&j| columns[j].drifted).map(as_before).collect();
        let own = self
            .explainer(None)?
            .of_features(with_columns(rows.view(), &restored)?.view(), None)?;
        Ok(own.contributions.column_iter().map(|own| own.abs().sum()).collect())
    }
}

/// The number of cells that a `row` stores in these `columns`.
pub fn stored_within(x: Features<'_>, row: usize, columns: &std::ops::Range<usize>) -> usize {
    let mut count = 0;
    x.for_each_stored(row, |column, _| count += usize::from(columns.contains(&column)));
    count
}

fn compare(
    field: &Field,
    profile: &ColumnProfile,
    cells: &Cells,
    nrows: usize,
    bar: f64,
) -> ColumnDrift {
    let (rows, present) = (profile.rows as f64, cells.present as f64);
    let of_present = |before: f64, now: f64| Change {
        before: (before, rows * (1.0 - profile.missing)),
        now: (now, present),
    };
    let missing = Change {
        before: (profile.missing, rows),
        now: (1.0 - present / nrows as f64, nrows as f64),
    };
    // Each kind of question with its plainest change, and that in words.
    let mut found = vec![(missing, missing.in_words("are missing"))];
    let unknown =
        of_present(profile.unknown, (cells.unknown as f64 / present).max(profile.unknown));
    let mut distance = missing.size().max(unknown.size());
    let mut plainest = |changes: Vec<(Change, f64)>| {
        distance = changes.iter().map(|own| own.0.size()).fold(distance, f64::max);
        let rank = |own: &(Change, f64)| (own.0.stands_out(bar), own.0.surprise());
        changes.into_iter().reduce(|best, own| if rank(&own) > rank(&best) { own } else { best })
    };
    match &profile.distribution {
        Distribution::Levels(levels) => {
            found.push((
                unknown,
                format!("{} are categories that the model does not know", percent(unknown.now.0)),
            ));
            let of_level = |&(code, share): &(u32, f32)| {
                let code = f64::from(code);
                (
                    of_present(
                        share.into(),
                        cells.share_up_to(code) - cells.share_up_to(code - 0.5),
                    ),
                    code,
                )
            };
            let words = |(own, code): (Change, f64)| {
                (own, own.in_words(&format!("are {}", cell_in_words(field, code))))
            };
            found.extend(plainest(levels.iter().map(of_level).collect()).map(words));
        }
        Distribution::Quantities(marks) | Distribution::Lengths(marks)
            if let Some(&(lowest, _)) = marks.first() =>
        {
            if field.kind().is_none() {
                found.push((
                    unknown,
                    format!("{} have no word that the model knows", percent(unknown.now.0)),
                ));
            }
            let marks = [(lowest.next_down(), 0.0)].into_iter().chain(marks.iter().copied());
            let changes = marks
                .map(|(value, share)| (of_present(share.into(), cells.share_up_to(value)), value));
            found.extend(
                plainest(changes.collect())
                    .map(|(own, value)| (own, shift(field, profile, cells, own, value))),
            );
        }
        _ => {}
    }
    found.retain(|own| own.0.stands_out(bar));
    let how = found.into_iter().map(|own| own.1).collect::<Vec<_>>().join("; ");
    ColumnDrift {
        name: field.name().to_owned(),
        drifted: !how.is_empty(),
        how,
        distance,
        importance: 0.0,
    }
}

/// How quantities have moved, whose plainest `change` is that up to `value`.
fn shift(
    field: &Field,
    profile: &ColumnProfile,
    cells: &Cells,
    change: Change,
    value: f64,
) -> String {
    const CLEAR: f64 = 0.25;
    let (Some(before), Some(&now)) =
        (profile.distribution.usual(), cells.values.get(cells.values.len() / 2))
    else {
        return String::new();
    };
    let unit = if field.kind().is_none() { " characters" } else { "" };
    let shown = |value: f64| cell_among(field, value, profile.spread()) + unit;
    let has_moved = (cells.share_up_to(before) - 0.5).abs() >= CLEAR
        && change.size() >= CLEAR
        && shown(now) != shown(before);
    if !has_moved {
        let flipped = Change {
            before: (1.0 - change.before.0, change.before.1),
            now: (1.0 - change.now.0, change.now.1),
        };
        return match change.now.0 > change.before.0 {
            true if change.before.0 == 0.0 => {
                change.in_words(&format!("are below {}", shown(value.next_up())))
            }
            true => change.in_words(&format!("are {} or less", shown(value))),
            false => flipped.in_words(&format!("are above {}", shown(value))),
        };
    }
    let medians = format!("the median is {}, against {} at training", shown(now), shown(before));
    match now / before {
        factor
            if field.column_type() != ColumnType::Number
                || !(factor > 0.0 && factor.is_finite()) =>
        {
            medians
        }
        factor if factor >= 2.0 => format!("{medians}: about {} times as large", amount(factor)),
        factor if factor <= 0.5 => {
            format!("{medians}: about {} times as small", amount(factor.recip()))
        }
        _ => medians,
    }
}
