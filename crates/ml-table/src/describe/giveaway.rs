//! A column that alone predicts the target, as one that is filled in afterwards does.
//!
//! Each half of the rows is predicted from the other by looking up the same or the nearest values. A column
//! with a level for every row thus learns nothing, although it would fit its own rows perfectly.

use std::collections::BTreeMap;

use ml_core::parallel::try_map;
use ml_core::{Result, random};
use rand::seq::SliceRandom;

use super::{ColumnSummary, Finding, FindingKind, formula};
use crate::{Column, ColumnType};

const MOST_ROWS: usize = 4000;
const ROWS_FOR_A_FORMULA: usize = 300;
/// With fewer rows, or fewer outside the commonest class, one of many columns would match by chance.
const FEWEST_ROWS: usize = 30;
const FEWEST_MISTAKES: f64 = 10.0;
/// The share of a constant guess's error that a column must remove.
const TELLING_SHARE: f64 = 0.98;
const MOST_NUMBERED_CLASSES: usize = 20;

/// A column's value in one row, and the target's.
type Pair = (f64, f64);

#[derive(Clone, Copy)]
struct Judge {
    has_classes: bool,
}

impl Judge {
    /// The commonest class or the mean.
    fn guess(self, pairs: &[Pair]) -> f64 {
        if !self.has_classes {
            return pairs.iter().map(|pair| pair.1).sum::<f64>() / pairs.len() as f64;
        }
        let mut counts = BTreeMap::new();
        pairs.iter().for_each(|pair| *counts.entry(pair.1.to_bits()).or_insert(0_usize) += 1);
        counts
            .into_iter()
            .max_by_key(|class| class.1)
            .map_or(f64::NAN, |class| f64::from_bits(class.0))
    }

    fn error(self, guess: f64, truth: f64) -> f64 {
        if self.has_classes { f64::from(guess != truth) } else { (guess - truth).powi(2) }
    }

    /// The error on `asked` of looking values up in `known`.
    fn lookup_error(self, known: &mut [Pair], asked: &[Pair], is_ordered: bool) -> f64 {
        known.sort_by(|a, b| a.0.total_cmp(&b.0));
        let runs = known.chunk_by(|a, b| a.0.to_bits() == b.0.to_bits());
        let table: Vec<Pair> = runs.map(|run| (run[0].0, self.guess(run))).collect();
        let fallback = self.guess(known);
        let predict = |value: f64| match table.binary_search_by(|entry| entry.0.total_cmp(&value)) {
            Ok(at) => table[at].1,
            Err(at @ 1..)
                if is_ordered
                    && !self.has_classes
                    && table.get(at).is_some_and(|e| (e.0 - table[at - 1].0).is_finite()) =>
            {
                let (below, above) = (table[at - 1], table[at]);
                below.1 + (above.1 - below.1) * ((value - below.0) / (above.0 - below.0))
            }
            Err(at) if is_ordered && !value.is_nan() => {
                let around =
                    table[at.saturating_sub(1)..].iter().take(2).filter(|entry| !entry.0.is_nan());
                around
                    .min_by(|a, b| (a.0 - value).abs().total_cmp(&(b.0 - value).abs()))
                    .map_or(fallback, |e| e.1)
            }
            Err(_) => fallback,
        };
        asked.iter().map(|&(value, truth)| self.error(predict(value), truth)).sum()
    }
}

/// Rows of one of the `groups` stay in one half.
pub(super) fn find(
    (target, summary): (&Column, &ColumnSummary),
    features: &[(&Column, &ColumnSummary)],
    groups: Option<&[usize]>,
) -> Result<Vec<Finding>> {
    let Ok(field) = &summary.field else { return Ok(Vec::new()) };
    let truth = field.values(target)?;
    let judge = Judge {
        has_classes: field.levels().is_some() || summary.n_distinct <= MOST_NUMBERED_CLASSES,
    };
    let is_usable =
        |&row: &usize| !truth[row].is_nan() && groups.is_none_or(|firsts| firsts[row] == row);
    let mut usable: Vec<_> = (0..truth.len()).filter(is_usable).collect();
    let rows = &*usable.partial_shuffle(&mut random::stream(random::DEFAULT_SEED, 0), MOST_ROWS).0;
    let mut moves: Vec<_> = rows.iter().copied().zip(0..).collect();
    moves.sort_unstable();
    let plain: Vec<Pair> = rows.iter().map(|&row| (0.0, truth[row])).collect();
    let constant = judge.guess(&plain);
    let baseline: f64 = plain.iter().map(|pair| judge.error(constant, pair.1)).sum();
    if rows.len() < FEWEST_ROWS || judge.has_classes && baseline < FEWEST_MISTAKES {
        return Ok(Vec::new());
    }
    let (half_of_mistakes, few) = (0.5 * baseline, &rows[..rows.len().min(ROWS_FOR_A_FORMULA)]);
    let judged = try_map(features.len(), |index| {
        let (column, summary) = features[index];
        let Some(field) = summary.field.as_ref().ok().filter(|field| field.kind().is_some()) else {
            return Ok((None, None));
        };
        // A sparse column cannot correct more rows than it has cells.
        let fewest = if judge.has_classes { half_of_mistakes } else { 0.5 * rows.len() as f64 };
        if field.stored(column).is_some_and(|cells| (cells.len() as f64) < fewest) {
            return Ok((None, None));
        }
        let values = field.values(&column.select(rows, &moves))?;
        // Adding 0 makes the two zeros one value.
        let mut pairs: Vec<Pair> =
            values.iter().zip(rows).map(|(value, &row)| (value + 0.0, truth[row])).collect();
        let (first, second) = pairs.split_at_mut(rows.len() / 2);
        let is_ordered = summary.column_type != ColumnType::Category;
        let allowed = (1.0 - TELLING_SHARE) * baseline;
        let error = judge.lookup_error(first, second, is_ordered);
        let tells =
            error < allowed && error + judge.lookup_error(second, first, is_ordered) < allowed;
        let remark = || {
            format!(
                "alone gives the target {:?} away; if it is not known at the time of prediction, leave it out (--drop {})",
                target.name(),
                column.name().escape_debug()
            )
        };
        let may_add = summary.column_type == ColumnType::Number;
        let part = may_add.then(|| (index, values[..few.len()].to_vec()));
        Ok((tells.then(|| Finding::about(column, FindingKind::Giveaway, &remark())), part))
    })?;
    let (alone, columns): (Vec<_>, Vec<_>) = judged.into_iter().unzip();
    let (alone, columns): (Vec<_>, Vec<_>) =
        (alone.into_iter().flatten().collect(), columns.into_iter().flatten().collect());
    if !alone.is_empty() || field.levels().is_some() {
        return Ok(alone);
    }
    let finding = |parts: Vec<usize>| {
        let names: Vec<_> =
            parts.iter().map(|&index| format!("{:?}", features[index].0.name())).collect();
        let message = format!(
            "the target {:?} can be computed from the columns {}; leave out any that is not known at the time of prediction (--drop)",
            target.name(),
            names.join(" and ")
        );
        Finding {
            kind: FindingKind::Giveaway,
            column: Some(features[parts[0]].0.name().to_owned()),
            message,
        }
    };
    let target: Vec<_> = few.iter().map(|&row| truth[row]).collect();
    Ok(formula::parts(&target, &columns)
        .filter(|parts| parts.len() > 1)
        .map(finding)
        .into_iter()
        .collect())
}
