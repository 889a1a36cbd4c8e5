//! Forecasts of the next steps of time series, by a model of what their past says.
#![allow(missing_docs)]

use ml_core::{Error, Result, check};
use ml_table::Table;

use crate::columns::{Cells, Columns, bound_columns};
use crate::model::Model;
use crate::plan::{Plan, calendar::Unit, features::Question};

/// The most rows of a forecast.
const MOST_ROWS: usize = 50_000_000;
/// The rows whose features are made at once.
const ROWS_PER_BATCH: usize = 1 << 16;

/// The next steps of each series.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Forecast {
    /// In the order of their names.
    pub series: Vec<SeriesForecast>,
    /// The columns that tell the series apart.
    pub series_columns: Vec<String>,
    /// The column of the times.
    pub time_column: String,
    /// What was done to the rows, one line each.
    pub notes: Vec<String>,
    /// What the user should look into, one line each.
    pub warnings: Vec<String>,
    #[doc(hidden)]
    pub has_dates: bool,
}

/// The next steps of one series.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SeriesForecast {
    /// Its cell in each of the columns that tell the series apart.
    pub key: Vec<String>,
    /// The time of each step, as a number or in ISO 8601.
    pub times: Vec<String>,
    /// The forecast for each.
    pub predictions: Vec<f64>,
    /// The lower and upper end of each, from a model [with an interval](Model::with_interval).
    pub bounds: Option<Vec<(f64, f64)>>,
    /// The last few seasons before them, with NaN in a gap.
    pub recent: Vec<f64>,
}

impl Forecast {
    /// A row for each series and step.
    #[doc(hidden)]
    pub fn columns(&self) -> Columns {
        let key = |(j, name): (usize, &String)| {
            let cells =
                self.series.iter().flat_map(|own| vec![own.key[j].clone(); own.times.len()]);
            (name.clone(), Cells::Text(cells.collect()))
        };
        let times = || self.series.iter().flat_map(|own| &own.times);
        let times = match (self.has_dates, times().map(|own| own.parse()).collect()) {
            (true, _) => Cells::Text(times().cloned().collect()),
            (_, Ok(whole)) => Cells::Integers(whole),
            (_, Err(_)) => {
                Cells::Numbers(times().map(|own| own.parse().unwrap_or(f64::NAN)).collect())
            }
        };
        let predictions =
            Cells::Numbers(self.series.iter().flat_map(|own| own.predictions.clone()).collect());
        let mut columns: Columns = self.series_columns.iter().enumerate().map(key).collect();
        columns.extend([(self.time_column.clone(), times), ("prediction".to_owned(), predictions)]);
        let bounds: Vec<_> =
            self.series.iter().filter_map(|own| own.bounds.clone()).flatten().collect();
        if !bounds.is_empty() {
            columns.extend(bound_columns(bounds, str::to_owned));
        }
        columns
    }
}

impl Model {
    #[doc(hidden)]
    pub fn plan(&self) -> Option<&Plan> {
        self.contents.plan.as_ref()
    }

    /// Fails for a model that forecasts, whose rows are not those of a table.
    #[doc(hidden)]
    pub fn check_by_rows(&self) -> Result<()> {
        let refusal =
            "the model forecasts, so it only takes a history (ml predict, or the method forecast)";
        self.plan().map_or(Ok(()), |_| Err(Error::Unsupported(refusal.to_owned())))
    }

    /// For a model from `ml forecast`: the steps after the last known target of each series in `table`, which may be
    /// newer or other series than those of training. Later rows supply the columns that are known ahead.
    pub fn forecast(&self, table: &Table) -> Result<Forecast> {
        let no_plan = || {
            Error::Unsupported("the model does not forecast; train one with ml forecast".to_owned())
        };
        let plan = self.plan().ok_or_else(no_plan)?;
        let sorted = plan.roles.sort(table)?;
        let history = plan.history(&sorted)?;
        check::limit(
            "the number of rows to forecast",
            history.series.len().saturating_mul(plan.horizon),
            MOST_ROWS,
        )?;
        let time = sorted.table.column(plan.roles.time.name())?;
        let latest = sorted
            .series
            .iter()
            .filter_map(|own| own.seen.last())
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let latest = latest.map(|own| time.written(own.2)).unwrap_or_default();
        let (separator, zone) = (if latest.contains('T') { 'T' } else { ' ' }, zone(&latest));
        let mut series = Vec::new();
        for batch in history.series.chunks(ROWS_PER_BATCH.div_ceil(plan.horizon)) {
            let questions = batch.iter().enumerate().flat_map(|(series, own)| {
                (1..=plan.horizon).map(move |ahead| Question {
                    series,
                    origin: own.values.len() - 1,
                    ahead,
                })
            });
            let examples = plan.examples(batch, &Vec::from_iter(questions))?;
            let answers = self.predict_rows(&examples.table([])?)?;
            let (numbers, bounds) =
                (answers.numbers()?, self.level.map(|_| answers.bounds()).transpose()?);
            for (index, own) in batch.iter().enumerate() {
                let (rows, floor) =
                    (index * plan.horizon..(index + 1) * plan.horizon, floor(&own.values));
                let (level, size) = examples.scales[rows.start];
                let restored = |answer: f64| (level + size * answer).max(floor);
                let shown = (4 * plan.horizon).max(3 * plan.naive_season).max(24);
                series.push(SeriesForecast {
                    key: own.key.clone(),
                    times: (own.end()..)
                        .take(plan.horizon)
                        .map(|at| plan.calendar.text(at, separator, zone))
                        .collect(),
                    predictions: numbers[rows.clone()].iter().copied().map(restored).collect(),
                    bounds: bounds.as_ref().map(|all| {
                        all[rows].iter().map(|own| (restored(own.0), restored(own.1))).collect()
                    }),
                    recent: own.values[own.values.len().saturating_sub(shown)..].to_vec(),
                });
            }
        }
        Ok(Forecast {
            series,
            series_columns: plan.roles.series.clone(),
            time_column: time.name().to_owned(),
            notes: history.notes,
            warnings: history.warnings,
            has_dates: plan.calendar.unit != Unit::Numbers,
        })
    }
}

/// A series that has never been negative is not forecast to be.
pub fn floor(values: &[f64]) -> f64 {
    if values.iter().any(|&value| value < 0.0) { f64::NEG_INFINITY } else { 0.0 }
}

/// The offset that ends a `time` of day, such as `Z` or `+02:00`.
fn zone(time: &str) -> &str {
    let clock = time.split_once(':').map_or("", |own| own.1);
    let offset = clock.find(['Z', '+', '-']).map_or("", |at| &clock[at..]);
    offset
        .split(|own: char| !own.is_ascii_digit() && !"Z+-:".contains(own))
        .next()
        .unwrap_or_default()
}
