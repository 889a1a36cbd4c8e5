//! The type, missing cells and spread of one column.

use std::cmp::Reverse;

use ml_core::simd::all;
use ml_core::statistics::{Moments, quantile, value_counts};
use ml_core::{Error, Result};

use super::Declared;
use crate::table::number::stands_for_no_number;
use crate::{Column, ColumnType, Field};

const MOST_LISTED: usize = 5;
const SAMPLE: usize = 1 << 13;

/// One column of a table.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// Its name.
    pub name: String,
    /// Its declared or inferred type.
    pub column_type: ColumnType,
    /// The number of its missing cells.
    pub n_missing: usize,
    /// The number of its different values.
    pub n_distinct: usize,
    /// Whether all its cells are the same.
    pub is_constant: bool,
    /// The spread of its numbers, or of its dates in days since 1970.
    pub spread: Option<Spread>,
    /// Unless it has a spread, its five commonest values and their counts.
    pub commonest: Vec<(String, usize)>,
    /// How it is read, or the first cell that does not fit its type.
    pub field: Result<Field>,
    /// Whether it is neither a target nor ignored.
    is_free: bool,
    /// Whether the distinct values, median, mean and deviation are those of a sample.
    is_sampled: bool,
    /// The lowest two and the highest two of its different numbers, each with its count.
    pub(super) ends: Option<[(f64, f64); 4]>,
}

/// Where the numbers of a column lie.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Spread {
    /// The lowest.
    pub min: f64,
    /// The middle.
    pub median: f64,
    /// The highest.
    pub max: f64,
    /// The mean.
    pub mean: f64,
    /// The root of the mean squared distance from the mean.
    pub deviation: f64,
}

/// The values that are not missing, and the number of further zeros that a sparse column leaves out.
fn present(field: &Field, column: &Column) -> Result<(Vec<f64>, usize)> {
    let mut values = match field.stored(column) {
        Some(cells) => cells.iter().map(|cell| cell.1).collect(),
        None => field.values(column)?,
    };
    let zeros = column.len() - values.len();
    if !all(&values, |value| !value.is_nan()) {
        values.retain(|value| !value.is_nan());
    }
    Ok((values, zeros))
}

/// Each different value with its count, in ascending order.
fn counted(values: Vec<f64>, zeros: usize) -> Vec<(f64, f64)> {
    let mut runs = value_counts(values.iter().copied());
    match runs.binary_search_by(|run| run.0.total_cmp(&0.0)) {
        Ok(at) => runs[at].1 += zeros as f64,
        Err(at) if zeros > 0 => runs.insert(at, (0.0, zeros as f64)),
        Err(_) => {}
    }
    runs
}

/// A sample of the `values`, with every one that is among the lowest two or the highest two different ones.
fn sampled(values: &[f64]) -> Vec<f64> {
    let mut sample: Vec<_> = values.iter().copied().step_by((values.len() / SAMPLE) | 1).collect();
    let runs = counted(sample.clone(), 0);
    let [_, (low, _), .., (high, _), _] = runs[..] else { return values.to_vec() };
    sample.retain(|&value| low < value && value < high);
    for values in values.chunks(64).filter(|own| !all(own, |value| (low < value) & (value < high)))
    {
        sample.extend(values.iter().filter(|&&value| (value <= low) | (value >= high)));
    }
    sample
}

impl ColumnSummary {
    pub(super) fn of(column: &Column, declared: &Declared<'_>) -> Result<Self> {
        let column_type = declared.column_type.unwrap_or_else(|| ColumnType::of(column));
        let is_free = !declared.is_target && !declared.is_ignored;
        let field = match (declared.order, declared.column_type) {
            (Some(order), Some(ColumnType::Ordinal)) => Field::ordinal(column, order),
            // Nothing would use the vocabulary.
            _ if column_type == ColumnType::Text && !is_free => {
                Field::declare(column, ColumnType::Id)
            }
            // A target's sentinels are never taken for missing cells.
            _ if column_type == ColumnType::Number && declared.is_target => {
                Field::declare(column, column_type)
            }
            (_, Some(_)) => Field::declare(column, column_type),
            (_, None) => Field::inferred_as(column, column_type),
        };
        if let Err(error @ Error::Parameter { .. }) = field {
            return Err(error);
        }
        let (mut spread, mut ends, mut commonest) = (None, None, Vec::new());
        let mut is_sampled = false;
        let (distinct, n_present) = match &field {
            Ok(field) if let Some(levels) = field.levels() => {
                let (codes, mut counts) =
                    (present(field, column)?.0, vec![0; levels.names().len()]);
                codes.iter().for_each(|&code| counts[code as usize] += 1);
                let named = levels.names().iter().map(String::as_str).zip(counts);
                let named: Vec<_> = named.filter(|level| level.1 > 0).collect();
                let distinct = named.len();
                commonest = most_frequent(named);
                (distinct, codes.len())
            }
            Ok(field) if field.kind().is_some() => {
                let (values, zeros) = present(field, column)?;
                let n_present = values.len() + zeros;
                is_sampled = declared.is_brief && values.len() > 4 * SAMPLE;
                let mut runs = counted(if is_sampled { sampled(&values) } else { values }, zeros);
                ends = runs
                    .first_chunk()
                    .zip(runs.last_chunk())
                    .map(|(&[a, b], &[c, d])| [a, b, c, d]);
                spread = Spread::of(&mut runs);
                (runs.len(), n_present)
            }
            _ => {
                let mut values = column.tally();
                if column_type == ColumnType::Number {
                    values.retain(|value| !stands_for_no_number(&value.text));
                }
                commonest =
                    most_frequent(values.iter().map(|value| (&*value.text, value.count)).collect());
                (values.len(), values.iter().map(|value| value.count).sum::<usize>())
            }
        };
        let missing = column.len() - n_present;
        let has_words = field.as_ref().is_ok_and(|field| field.words().is_some());
        let is_constant =
            !has_words && column.len() > 1 && distinct + usize::from(missing > 0) == 1;
        let name = column.name().to_owned();
        Ok(Self {
            name,
            column_type,
            n_missing: missing,
            n_distinct: distinct,
            is_constant,
            spread,
            commonest,
            field,
            is_free,
            is_sampled,
            ends,
        })
    }

    /// The number of different values in all of its `column`.
    pub(super) fn all_distinct(&self, column: &Column) -> usize {
        let all =
            self.field.iter().filter(|_| self.is_sampled).flat_map(|own| present(own, column));
        all.map(|(values, zeros)| counted(values, zeros).len()).next().unwrap_or(self.n_distinct)
    }

    /// Whether a model would learn from it.
    pub fn is_feature(&self) -> bool {
        self.is_free
            && !self.is_constant
            && self.field.as_ref().is_ok_and(|field| field.width() > 0)
    }
}

pub(super) fn most_frequent(mut values: Vec<(&str, usize)>) -> Vec<(String, usize)> {
    values.sort_by_key(|value| Reverse(value.1));
    values.iter().take(MOST_LISTED).map(|&(text, count)| (text.to_owned(), count)).collect()
}

impl Spread {
    fn of(runs: &mut [(f64, f64)]) -> Option<Self> {
        let (min, max, moments) =
            (runs.first()?.0, runs.last()?.0, Moments::of(runs.iter().copied()));
        Some(Self {
            min,
            max,
            median: quantile(runs, 0.5)?,
            mean: moments.mean,
            deviation: moments.deviation,
        })
    }
}
