//! Making the description of a sample exact, as far as sums over the whole table can.

use ml_core::Result;
use ml_core::statistics::Moments;
use rayon::prelude::*;

use super::summary::most_frequent;
use super::{ColumnSummary, Description, Finding, FindingKind, Spread};
use crate::{Column, ColumnType, Table};

/// What the cells of one column have shown so far.
#[derive(Default)]
struct Tally {
    n_missing: usize,
    /// The rows of each level that the sample has.
    counts: Vec<usize>,
    ends: Option<(f64, f64)>,
    moments: Vec<Moments>,
    fault: Option<Finding>,
}

impl Tally {
    fn add(&mut self, column: &Column, summary: &ColumnSummary) {
        let field = summary.field.as_ref().ok().filter(|own| own.kind().is_some());
        let levels = field.and_then(|own| own.levels());
        match field.map(|own| own.values(column)) {
            Some(Ok(codes)) if let Some(levels) = levels => {
                self.counts.resize(levels.names().len(), 0);
                for (row, code) in codes.into_iter().enumerate() {
                    match code.is_nan() {
                        true => self.n_missing += usize::from(column.text(row).is_none()),
                        false => self.counts[code as usize] += 1,
                    }
                }
            }
            Some(Ok(mut values)) => {
                values.retain(|value| !value.is_nan());
                self.n_missing += column.len() - values.len();
                for &value in &values {
                    let (min, max) = self.ends.unwrap_or((value, value));
                    self.ends = Some((min.min(value), max.max(value)));
                }
                self.moments.push(Moments::of_slice(&values, None));
            }
            unread => {
                self.n_missing += column.len() - column.present().count();
                if let (Some(Err(error)), None) = (unread, &self.fault) {
                    self.fault = Some(Finding::of_error(column, FindingKind::Unreadable, &error));
                }
            }
        }
    }

    fn apply(&self, summary: &mut ColumnSummary) {
        summary.n_missing = self.n_missing;
        if let Some((sampled, (min, max))) =
            summary.spread.zip(self.ends).filter(|_| self.fault.is_none())
        {
            let between = Moments::of(self.moments.iter().map(|own| (own.mean, own.weight)));
            let within =
                self.moments.iter().map(|own| own.deviation * (own.weight / between.weight).sqrt());
            let deviation = within.fold(between.deviation, f64::hypot);
            summary.spread = Some(Spread { min, max, mean: between.mean, deviation, ..sampled });
        }
        if let Some(levels) = summary.field.as_ref().ok().and_then(|own| own.levels()) {
            let named = levels.names().iter().map(String::as_str).zip(self.counts.iter().copied());
            summary.commonest = most_frequent(named.filter(|level| level.1 > 0).collect());
        } else if summary.column_type != ColumnType::Number {
            // Counts in the sample would be taken for those of the table.
            summary.commonest.clear();
        }
    }
}

impl Description {
    /// This description of a sample, with the rows, missing cells, ends, means, deviations and counts of categories
    /// of the table that has these `batches`, and with its first cell in each column that cannot be read.
    #[doc(hidden)]
    pub fn recounted(mut self, batches: impl Iterator<Item = Result<Table>>) -> Result<Self> {
        let mut tallies = Vec::from_iter(self.columns.iter().map(|_| Tally::default()));
        (self.nrows, self.repeat_groups) = (0, None);
        for batch in batches {
            let batch = batch?;
            self.nrows += batch.nrows();
            let all = tallies.par_iter_mut().zip(batch.columns()).zip(&self.columns);
            all.for_each(|((tally, column), summary)| tally.add(column, summary));
        }
        for (tally, summary) in tallies.into_iter().zip(&mut self.columns) {
            tally.apply(summary);
            self.findings.extend(tally.fault);
        }
        self.findings.sort_by_key(|finding| finding.kind as usize);
        Ok(self)
    }
}
