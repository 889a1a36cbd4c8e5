//! A model's metrics on parts of the rows, and how sure those are.

use std::collections::{BTreeMap, BTreeSet};

use ml_catalog::Outcome;
use ml_core::parallel::try_map;
use ml_core::statistics::Moments;
use ml_core::{Error, Result, Target, random};
use ml_eval::{Metric, VectorValues};
use ml_table::internal::date_text;
use ml_table::{Column, ColumnType, Levels};
use rand::RngExt;

use crate::assessment::thinned;
use crate::conformal::Cover;
use crate::metric::{Measure, std_error};
use crate::metric_name::MetricName;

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

/// Predictions beside their truth.
#[derive(Clone, Copy)]
pub(crate) struct Judged<'a> {
    pub usual: Measure<'a>,
    pub truth: &'a Outcome,
    pub outputs: &'a VectorValues,
    pub weights: &'a [f64],
    pub covers: Option<(f64, &'a [Cover])>,
}

impl Judged<'_> {
    pub(crate) fn metrics(&self) -> Result<Vec<(MetricName, f64)>> {
        let names = BTreeSet::from_iter(MetricName::ALL.iter().copied().chain([self.usual.name]));
        let measures = names.into_iter().map(|name| Measure { name, ..self.usual });
        let value =
            |own: Measure<'_>| match own.measure(self.truth, self.outputs, Some(self.weights)) {
                Err(Error::Degenerate(_)) => None,
                value => Some(value.map(|value| (own.name, value))),
            };
        measures.filter(|own| own.applies_to(self.truth)).filter_map(value).collect()
    }

    fn metrics_of(&self, rows: &[usize]) -> Result<Vec<(MetricName, f64)>> {
        let (truth, outputs) =
            (&self.truth.select(rows), &VectorValues(self.outputs.0.select_rows(rows)));
        let weights = &rows.iter().map(|&row| self.weights[row]).collect::<Vec<_>>();
        Judged { truth, outputs, weights, ..*self }.metrics()
    }

    pub(crate) fn coverage(&self, rows: &[usize]) -> Option<Coverage> {
        let (level, covers) = self.covers?;
        let value = |row: usize, target: usize| match self.truth {
            Outcome::Numbers(y) => y.values()[row],
            Outcome::Vectors(y) => y.values()[(row, target)],
            Outcome::Classes(y) => y.indices()[row] as f64,
            Outcome::ClassSets(y) => y.indicators()[(row, target)].into(),
            _ => f64::NAN,
        };
        let (mut covered, mut size, mut total) = (0.0, 0.0, 0.0);
        for (target, cover) in covers.iter().enumerate() {
            for &row in rows {
                let (truth, weight) = (value(row, target), self.weights[row]);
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
        parts.iter_mut().for_each(|own| own.1.retain(|&row| self.weights[row] > 0.0));
        parts.retain(|own| !own.1.is_empty());
        try_map(parts.len(), |index| {
            let (value, rows) = &parts[index];
            let (metrics, std_errors) = (self.metrics_of(rows)?, self.std_errors(rows)?);
            Ok(Slice {
                value: value.clone(),
                nrows: rows.len(),
                metrics,
                std_errors,
                coverage: self.coverage(rows),
            })
        })
    }

    /// Fewer rows are drawn than a large slice has, and the spread is scaled to all.
    fn std_errors(&self, rows: &[usize]) -> Result<Vec<(MetricName, f64)>> {
        // Drawing rows would tear their groups apart.
        if let Outcome::Grades(truth) = self.truth.select(rows) {
            let (scores, weights) = (
                VectorValues(self.outputs.0.select_rows(rows)),
                Vec::from_iter(rows.iter().map(|&row| self.weights[row])),
            );
            let of = |(name, _)| {
                Some((
                    name,
                    std_error(
                        &Measure { name, ..self.usual }
                            .of_groups(&truth, &scores, Some(&weights))
                            .ok()?,
                    )?
                    .0,
                ))
            };
            return Ok(self.metrics_of(rows)?.into_iter().filter_map(of).collect());
        }
        let (mut generator, drawn) =
            (random::stream(random::DEFAULT_SEED, 0), rows.len().min(MOST_RESAMPLED_ROWS));
        let mut values = BTreeMap::<MetricName, Vec<f64>>::new();
        for _ in (0..RESAMPLES).filter(|_| rows.len() > 1) {
            let sample: Vec<_> =
                (0..drawn).map(|_| rows[generator.random_range(0..rows.len())]).collect();
            for (name, value) in self.metrics_of(&sample)? {
                values.entry(name).or_default().push(value);
            }
        }
        let scale = (drawn as f64 / (rows.len() - 1) as f64).sqrt();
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
