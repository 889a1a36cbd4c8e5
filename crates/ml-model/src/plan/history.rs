//! From the rows of a table to a value for each series and step.

use std::collections::BTreeMap;

use ml_core::{Error, Result};
use ml_table::internal::without_impossible;
use ml_table::{Column, Field, Levels, Table};
use serde::{Deserialize, Serialize};

use super::Plan;
use crate::target::TargetColumn;

/// A clock change or a slip repeats a few times with another value. More than this share mean something else.
const MOST_REPEATS: f64 = 0.05;
/// At most this share of the times may lie between steps.
pub const MOST_BETWEEN: f64 = 0.1;
/// A series with fewer rows than one in so many steps, and more than a few steps, has not got that step.
const MOST_STEPS_OF_A_ROW: u64 = 50;
const FEW_STEPS: u64 = 1000;

ml_core::choice! {
    /// What several rows for one series and time stand for.
    #[derive(Serialize, Deserialize)]
    pub enum Repeats {
        /// Readings of one value.
        Mean = "mean",
        /// Parts of a total, as single sales are.
        Sum = "sum",
    }
}

/// The columns that say what was seen where and when.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Roles {
    pub time: Field,
    pub target: TargetColumn,
    pub series: Vec<String>,
    /// The table's further [missing values](Table::with_missing).
    pub missing: Vec<String>,
}

/// The rows of one series: each one's time, target and place in the table, in that order.
#[derive(Debug, Clone)]
pub struct Rows {
    pub key: Vec<String>,
    pub seen: Vec<(f64, f64, usize)>,
    /// Those without a target.
    pub blank: Vec<(f64, usize)>,
}

/// A table, sorted into series.
#[derive(Debug, Clone)]
pub struct Sorted {
    pub table: Table,
    pub series: Vec<Rows>,
    pub warnings: Vec<String>,
}

impl Roles {
    pub fn sort(&self, table: &Table) -> Result<Sorted> {
        let table = table.clone().with_missing_words(&self.missing)?;
        let (table, blanked) = without_impossible(table, self.target.name())?;
        let (time, values) = (table.column(self.time.name())?, self.target.values(&table)?);
        let names = self.series.iter().map(|name| {
            let (column, levels) = (table.column(name)?, Levels::of(table.column(name)?)?);
            Ok((column, levels.codes(column), levels))
        });
        let names = names.collect::<Result<Vec<_>>>()?;
        let mut all = BTreeMap::<Vec<usize>, Rows>::new();
        for (row, (at, value)) in self.time.values(time)?.into_iter().zip(values).enumerate() {
            let blank = names.iter().find(|own| own.1[row].is_none()).map(|own| own.0);
            match blank.or(at.is_nan().then_some(time)) {
                Some(_) if value.is_nan() => continue,
                Some(column) => {
                    return Err(
                        column.fault(row, "does not say which series or time the row is for")
                    );
                }
                None => {}
            }
            let rows = all
                .entry(names.iter().filter_map(|own| own.1[row]).collect())
                .or_insert_with_key(|codes| {
                    let key =
                        codes.iter().zip(&names).map(|(&code, own)| own.2.names()[code].clone());
                    Rows { key: key.collect(), seen: Vec::new(), blank: Vec::new() }
                });
            if value.is_nan() {
                rows.blank.push((at, row))
            } else {
                rows.seen.push((at, value, row))
            }
        }
        let (mut series, unseen): (Vec<_>, Vec<_>) =
            all.into_values().partition(|own| !own.seen.is_empty());
        if series.is_empty() {
            return Err(Error::Empty("row in which the target is filled in"));
        }
        series.iter_mut().for_each(|own| {
            own.seen.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)))
        });
        let unseen = unseen.first().map(|first| {
            format!(
                "series without any history, such as {:?}, get no forecast: {}",
                first.key.join(" "),
                unseen.len()
            )
        });
        let warnings = table.notes().iter().cloned().chain(blanked).chain(unseen).collect();
        Ok(Sorted { table, series, warnings })
    }
}

/// One series, from its first known target to its last.
#[derive(Debug, Clone)]
pub struct Series {
    pub key: Vec<String>,
    /// The index of its first step in the calendar.
    pub first: i64,
    /// NaN in a gap.
    pub values: Vec<f64>,
    /// For each column that is known ahead, its numbers or codes at those steps and at the steps to forecast.
    pub known: Vec<Vec<f64>>,
}

/// All series, and what was met on the way to them.
#[derive(Debug, Clone)]
pub struct History {
    pub series: Vec<Series>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// Rows and steps of several kinds.
#[derive(Default)]
struct Counts {
    steps: usize,
    closed: usize,
    between: usize,
    /// The rows that repeat a time with another value.
    repeats: Vec<usize>,
}

impl Plan {
    pub fn history(&self, Sorted { table, series: rows, warnings }: &Sorted) -> Result<History> {
        let (time, mut counts) = (table.column(self.roles.time.name())?, Counts::default());
        let end = self.check_times(rows, time, &mut counts)?;
        let mut series = Vec::new();
        for own in rows {
            series.extend(self.series(own, end, &mut counts));
        }
        let Counts { steps, closed, between, repeats } = counts;
        if self.repeats.is_none() && repeats.len() as f64 > (MOST_REPEATS * steps as f64).max(2.0) {
            let complaint = format!(
                "is the time of several rows with different values, as {} others are; name the column that tells the series \
                 apart (--series), or say what repeats stand for (--repeats sum or mean)",
                repeats.len() - 1
            );
            return Err(time.fault(repeats[0], &complaint));
        }
        let (mut warnings, kept) = (
            warnings.clone(),
            rows.iter()
                .filter(|own| own.seen.iter().any(|row| self.calendar.index(row.0).is_some())),
        );
        for (rows, series) in kept.zip(&mut series) {
            series.known = self
                .known
                .iter()
                .map(|field| self.known_values(field, table, rows, series))
                .collect::<Result<_>>()?;
        }
        let gaps = series.iter().flat_map(|own| &own.values).filter(|value| value.is_nan()).count();
        let ended = series.iter().filter(|own| own.end() <= end).count();
        let counted = |count: usize, what: &str| (count > 0).then(|| format!("{what}: {count}"));
        let notes = [
            counted(
                gaps,
                "steps without a value, which count as unknown (if they are 0, say so: --zero-gaps)",
            ),
            counted(repeats.len(), "rows that repeat a time, and are averaged")
                .filter(|_| self.repeats.is_none()),
            counted(
                ended,
                "series that end before the others, and are forecast from their own last value",
            ),
        ];
        warnings
            .extend(counted(between, "rows that lie between two steps, and count for the nearer"));
        warnings.extend(counted(
            closed,
            "rows left out because training had none at that time of the week or year",
        ));
        for (j, field) in self.known.iter().enumerate() {
            let is_blank =
                |own: &&Series| own.known[j][own.values.len()..].iter().any(|cell| cell.is_nan());
            let is_usual = series.iter().any(|own| {
                own.values.iter().zip(&own.known[j]).any(|(y, x)| !y.is_nan() && x.is_nan())
            });
            let mut ahead = series.iter().flat_map(|own| &own.known[j][own.values.len()..]);
            if !is_usual && ahead.all(|cell| cell.is_nan()) {
                return Err(Error::Input(format!(
                    "the model needs {:?} at the steps to forecast; add a row for each, with the target empty",
                    field.name()
                )));
            }
            let what = format!(
                "series in which {:?} is missing or new at a step to forecast",
                field.name()
            );
            warnings.extend(
                counted(series.iter().filter(is_blank).count(), &what).filter(|_| !is_usual),
            );
        }
        Ok(History { series, notes: notes.into_iter().flatten().collect(), warnings })
    }

    /// The index of the last step. Fails if the times do not have the calendar's step.
    fn check_times(&self, series: &[Rows], time: &Column, counts: &mut Counts) -> Result<i64> {
        let (rows, step) = (|| series.iter().flat_map(|own| &own.seen), self.calendar.in_words());
        let between: Vec<_> = rows().filter(|row| !self.calendar.nearest(row.0).1).collect();
        if between.len() as f64 > MOST_BETWEEN * rows().count() as f64 {
            return Err(time.fault(between[0].2, &format!("lies between the steps of {step}, as {} others do; round the times to one step", between.len() - 1)));
        }
        counts.between = between.len();
        let indices = |own: &Rows| {
            Vec::from_iter(
                own.seen.iter().filter_map(|row| Some((self.calendar.index(row.0)?, row.2))),
            )
        };
        let all: Vec<_> = series.iter().map(indices).filter(|own| !own.is_empty()).collect();
        let end = all
            .iter()
            .map(|own| own[own.len() - 1].0)
            .max()
            .ok_or(Error::Empty("row at a time of the week or year that training had"))?;
        let span = |own: &Vec<(i64, usize)>| {
            own[0].0.abs_diff(if self.zero_gaps { end } else { own[own.len() - 1].0 })
        };
        let room =
            all.iter().map(|own| (MOST_STEPS_OF_A_ROW * own.len() as u64).max(FEW_STEPS)).sum();
        if all.iter().map(span).fold(0, u64::saturating_add) > room {
            let widest =
                all.iter().flat_map(|own| own.windows(2)).max_by_key(|pair| pair[1].0 - pair[0].0);
            let (before, after) =
                widest.map_or((all[0][0].1, all[0][0].1), |pair| (pair[0].1, pair[1].1));
            let complaint = format!(
                "is followed by {:?}, and hardly any step of {step} has a row; correct a stray time, or round the times to a longer step",
                time.written(after)
            );
            return Err(time.fault(before, &complaint));
        }
        Ok(end)
    }

    fn series(&self, rows: &Rows, end: i64, counts: &mut Counts) -> Option<Series> {
        let open: Vec<_> = rows
            .seen
            .iter()
            .filter_map(|&(time, value, row)| Some((self.calendar.index(time)?, value, row)))
            .collect();
        counts.closed += rows.seen.len() - open.len();
        let (first, last) = (open.first()?.0, open.last()?.0);
        let (last, gap) = if self.zero_gaps { (end, 0.0) } else { (last, f64::NAN) };
        let mut values = vec![gap; (last - first + 1) as usize];
        for same in open.chunk_by(|a, b| a.0 == b.0) {
            let (sum, others) = (
                same.iter().map(|own| own.1).sum::<f64>(),
                same.iter().find(|own| own.1 != same[0].1),
            );
            values[(same[0].0 - first) as usize] = match (self.repeats, others) {
                (Some(Repeats::Sum), _) => sum,
                (_, Some(_)) => sum / same.len() as f64,
                (_, None) => same[0].1,
            };
            counts.steps += 1;
            counts.repeats.extend(others.map(|own| own.2));
        }
        Some(Series { key: rows.key.clone(), first, values, known: Vec::new() })
    }

    /// The step of `series`, counted from its first, and the place in the table, of each of its `rows` up to the horizon.
    pub fn places(&self, rows: &Rows, series: &Series) -> Vec<(usize, usize)> {
        let all = rows.seen.iter().map(|own| (own.0, own.2)).chain(rows.blank.iter().copied());
        let step = |time: f64| usize::try_from(self.calendar.index(time)? - series.first).ok();
        let placed = all.filter_map(|(time, row)| Some((step(time)?, row)));
        placed.filter(|own| own.0 < series.values.len() + self.horizon).collect()
    }

    /// Of repeated rows the greatest value counts, whatever their order.
    fn known_values(
        &self,
        field: &Field,
        table: &Table,
        rows: &Rows,
        series: &Series,
    ) -> Result<Vec<f64>> {
        let (steps, places): (Vec<_>, Vec<_>) = self.places(rows, series).into_iter().unzip();
        let cells = field.values(&table.column(field.name())?.of_rows(&places))?;
        let mut values = vec![f64::NAN; series.values.len() + self.horizon];
        steps.into_iter().zip(cells).for_each(|(step, cell)| values[step] = cell.max(values[step]));
        Ok(values)
    }
}

impl Series {
    /// The index in the calendar of the first step to forecast.
    pub fn end(&self) -> i64 {
        self.first + self.values.len() as i64
    }
}
