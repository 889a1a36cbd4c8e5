//! A model's metrics on parts of the rows, and how sure those are.

use std::collections::{BTreeMap, BTreeSet};

use ml_catalog::Outcome;
use ml_core::parallel::try_map;
use ml_core::statistics::Moments;
use ml_core::{Error, Result, random};
use ml_table::internal::date_text;
use ml_table::{Column, ColumnType, Levels, Table};
use rand::RngExt;

use crate::assessment::thinned;
use crate::conformal::Cover;
use crate::metric::{Measure, Predicted, std_error};
use crate::metric_name::MetricName;
use crate::predictions::Predictions;

/// Numbers and dates with more values are cut into ranges.
const MOST_VALUES: usize = 12;
const RANGES: usize = 5;
/// The rarer categories share one slice.
const MOST_SLICES: usize = 100;
const RESAMPLES: usize = 100;
const MOST_RESAMPLED_ROWS: usize = 1000;

/// How a model did on the rows that have one value of a column.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Slice {
    /// That value, a range such as `20 to 35`, `(missing)` or `(others)`.
    pub value: String,
    /// The number of those rows.
    pub nrows: usize,
    /// Every metric that applies and is defined on them.
    pub metrics: Vec<(MetricName, f64)>,
    /// The standard errors of the metrics, by the bootstrap, as far as the rows can tell.
    pub std_errors: Vec<(MetricName, f64)>,
    /// How its intervals did there.
    pub coverage: Option<Coverage>,
}

/// How often intervals or sets of classes held the truth. Over several targets, the figures are means.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Coverage {
    /// The share of rows that they were to hold.
    pub level: f64,
    /// The share that they held.
    pub covered: f64,
    /// Their mean width, or their mean number of classes.
    pub mean_size: f64,
}

/// A model's predictions for the rows that have their targets, beside those.
pub(crate) struct Comparison<'a> {
    pub labelled: Table,
    pub predictions: Predictions<'a>,
    pub predicted: Predicted,
    pub usual: Measure<'a>,
    /// That of the model's intervals.
    pub level: Option<f64>,
}

impl Comparison<'_> {
    /// Of all that was `predicted`, or of a part.
    pub(crate) fn metrics(&self, predicted: &Predicted) -> Result<Vec<(MetricName, f64)>> {
        let names = BTreeSet::from_iter(MetricName::ALL.iter().copied().chain([self.usual.name]));
        let measures = names.into_iter().map(|name| Measure { name, ..self.usual });
        let value = |own: Measure<'_>| match predicted.by(own) {
            Err(Error::Degenerate(_)) => None,
            value => Some(value.map(|value| (own.name, value))),
        };
        measures.filter(|own| own.applies_to(&predicted.truth)).filter_map(value).collect()
    }

    pub(crate) fn coverage(&self, rows: &[usize]) -> Option<Coverage> {
        let (level, covers) = (self.level?, &self.predictions.covers);
        let value = |row: usize, target: usize| match &self.predicted.truth {
            Outcome::Numbers(y) => y.values()[row],
            Outcome::Vectors(y) => y.values()[(row, target)],
            Outcome::Classes(y) => y.indices()[row] as f64,
            Outcome::ClassSets(y) => y.indicators()[(row, target)].into(),
            _ => f64::NAN,
        };
        let (mut covered, mut size, mut total) = (0.0, 0.0, 0.0);
        for (target, cover) in covers.iter().enumerate() {
            for &row in rows {
                let (truth, weight) = (value(row, target), self.predicted.weights[row]);
                let (holds, own) = match cover {
                    Cover::Bounds(all) => {
                        ((all[row].0..=all[row].1).contains(&truth), all[row].1 - all[row].0)
                    }
                    Cover::Sets(all) => {
                        (all[row].contains(&(truth as usize)), all[row].len() as f64)
                    }
                };
                (covered, size, total) =
                    (covered + weight * f64::from(holds), size + weight * own, total + weight);
            }
        }
        Some(Coverage { level, covered: covered / total, mean_size: size / total })
    }

    pub(crate) fn slices(&self, by: &Column) -> Result<Vec<Slice>> {
        let mut parts = parts(by)?;
        parts.iter_mut().for_each(|own| own.1.retain(|&row| self.predicted.weights[row] > 0.0));
        parts.retain(|own| !own.1.is_empty());
        try_map(parts.len(), |index| {
            let (value, rows) = &parts[index];
            let (own, coverage) = (self.predicted.select(rows), self.coverage(rows));
            let (metrics, std_errors) = (self.metrics(&own)?, self.std_errors(&own)?);
            Ok(Slice { value: value.clone(), nrows: rows.len(), metrics, std_errors, coverage })
        })
    }

    /// Fewer rows are drawn than a large `slice` has, and the spread is scaled to all.
    fn std_errors(&self, slice: &Predicted) -> Result<Vec<(MetricName, f64)>> {
        // Drawing rows would tear their groups apart.
        if let Predicted { truth: Outcome::Grades(truth), outputs, weights } = slice {
            let of = |(name, _)| {
                let values =
                    Measure { name, ..self.usual }.of_groups(truth, outputs, Some(weights));
                Some((name, std_error(&values.ok()?)?.0))
            };
            return Ok(self.metrics(slice)?.into_iter().filter_map(of).collect());
        }
        let (mut generator, rows) = (random::stream(random::DEFAULT_SEED, 0), slice.weights.len());
        let drawn = rows.min(MOST_RESAMPLED_ROWS);
        let mut values = BTreeMap::<MetricName, Vec<f64>>::new();
        for _ in (0..RESAMPLES).filter(|_| rows > 1) {
            let sample: Vec<_> = (0..drawn).map(|_| generator.random_range(0..rows)).collect();
            for (name, value) in self.metrics(&slice.select(&sample))? {
                values.entry(name).or_default().push(value);
            }
        }
        let scale = (drawn as f64 / (rows - 1) as f64).sqrt();
        let told = values.into_iter().filter(|own| 2 * own.1.len() >= RESAMPLES);
        Ok(told
            .map(|(name, own)| (name, scale * Moments::of_slice(&own, None).deviation))
            .collect())
    }
}

/// The name and the rows of each slice.
fn parts(by: &Column) -> Result<Vec<(String, Vec<usize>)>> {
    let (quantities, shown): (_, fn(f64) -> String) = match ColumnType::of(by) {
        ColumnType::Number => (by.numbers().ok(), |own| own.to_string()),
        ColumnType::Date => (by.dates().ok(), date_text),
        _ => (None, date_text),
    };
    let mut sorted: Vec<_> =
        quantities.iter().flatten().copied().filter(|own| !own.is_nan()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let (mut names, codes): (Vec<String>, Vec<_>) = match quantities {
        Some(cells) if sorted.chunk_by(|a, b| a == b).count() > MOST_VALUES => {
            let mut ends = thinned(&sorted, RANGES + 1).split_off(1);
            ends.dedup();
            let name = |(index, &end): (usize, &f64)| match sorted[index
                .checked_sub(1)
                .map_or(0, |last| sorted.partition_point(|&own| own <= ends[last]))]
            {
                start if start == end => shown(end),
                start => format!("{} to {}", shown(start), shown(end)),
            };
            let code =
                |&cell: &f64| (!cell.is_nan()).then(|| ends.partition_point(|&end| end < cell));
            (ends.iter().enumerate().map(name).collect(), cells.iter().map(code).collect())
        }
        _ => Levels::of(by).map(|levels| (levels.names().to_vec(), levels.codes(by)))?,
    };
    names.push("(missing)".to_owned());
    let mut parts: Vec<_> = names.into_iter().map(|name| (name, Vec::new())).collect();
    let last = parts.len() - 1;
    codes.into_iter().enumerate().for_each(|(row, code)| parts[code.unwrap_or(last)].1.push(row));
    if parts.len() > MOST_SLICES {
        parts.sort_by_key(|own| std::cmp::Reverse(own.1.len()));
        let others = parts.drain(MOST_SLICES - 1..).flat_map(|own| own.1).collect();
        parts.push(("(others)".to_owned(), others));
    }
    Ok(parts)
}
