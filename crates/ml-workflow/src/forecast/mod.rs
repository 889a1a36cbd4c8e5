//! Forecasting: table → plan → history → past forecasts to learn from → the usual training → forecast.

mod known;
mod questions;
mod result;
mod seasons;
mod step;

use ml_catalog::Task;
use ml_core::statistics::quantile;
use ml_core::{Context, Error, Result, WeightKind, check};
use ml_eval::Estimate;
use ml_model::internal::{
    Contents, Examples, MOST_STEPS, Measure, Plan, Question, Roles, Series, floor,
};
use ml_model::{MetricName, Model, Repeats, TargetColumn};
use ml_table::{Column, ColumnType, Field, Table};

pub use result::{Forecasting, HorizonError};

use crate::train::{Effort, Trainer, Training};
use result::Tried;
use seasons::Unlikeness;

const USUAL_LEVEL: f64 = 0.9;
/// Where more of the values than this are 0, the median is too, and tells nothing of the demand.
const MOST_ZEROS_FOR_MEDIANS: f64 = 0.4;
/// Columns of the table that is learned from, which are no features.
const STEP: &str = "step of the forecast";
const WEIGHT: &str = "weight of the forecast";

/// The settings of a forecast: the library form of `ml forecast`.
///
/// ```
/// use ml_workflow::{Column, Effort, Forecaster, Table};
///
/// let sales = (0..40).map(|quarter| f64::from(100 + 2 * quarter + [0, 30, 10, -20][quarter as usize % 4]));
/// let table = Table::new(vec![Column::from_numbers("quarter", (0..40).map(f64::from)), Column::from_numbers("sales", sales)])?;
///
/// let found = Forecaster::new("quarter", "sales", 2).effort(Effort::Quick).forecast(&table)?;
/// assert_eq!((&found.seasons[..], &*found.forecast.series[0].times[1]), (&[4][..], "41"));
/// assert!((found.forecast.series[0].predictions[1] - 212.0).abs() < 1.0);
/// # Ok::<(), ml_workflow::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Forecaster {
    time: String,
    target: String,
    horizon: usize,
    series: Vec<String>,
    dropped: Vec<String>,
    level: Option<f64>,
    metric: Option<MetricName>,
    unit_costs: Option<[f64; 2]>,
    repeats: Option<Repeats>,
    zero_gaps: bool,
    effort: Effort,
    seed: u64,
}

impl Forecaster {
    /// For the next `horizon` steps of the column `target`, by the column `time` of dates or numbers.
    pub fn new(time: &str, target: &str, horizon: usize) -> Self {
        let (series, dropped, level, metric, unit_costs, repeats, zero_gaps, seed) =
            Default::default();
        let (time, target, effort) = (time.to_owned(), target.to_owned(), Effort::Normal);
        Self {
            time,
            target,
            horizon,
            series,
            dropped,
            level,
            metric,
            unit_costs,
            repeats,
            zero_gaps,
            effort,
            seed,
        }
    }

    /// Adds a column that tells several series apart, such as the shop or the product.
    pub fn series(mut self, column: &str) -> Self {
        self.series.push(column.to_owned());
        self
    }

    /// Ignores a column, though later rows have it.
    pub fn drop(mut self, column: &str) -> Self {
        self.dropped.push(column.to_owned());
        self
    }

    /// Sets the share of steps that the bounds are to hold, which is otherwise 0.9.
    pub fn interval(self, level: f64) -> Self {
        Self { level: Some(level), ..self }
    }

    /// Aims at the median with `mae`, or at the mean with `rmse`. The default is `mae`, unless many values are 0.
    pub fn metric(self, metric: MetricName) -> Self {
        Self { metric: Some(metric), ..self }
    }

    /// As [`Trainer::unit_costs`].
    pub fn unit_costs(self, shortage: f64, surplus: f64) -> Self {
        Self { unit_costs: Some([shortage, surplus]), ..self }
    }

    /// States what several rows for one time stand for. Otherwise a few are averaged, and many are an error.
    pub fn repeats(self, repeats: Repeats) -> Self {
        Self { repeats: Some(repeats), ..self }
    }

    /// Takes a step without a value for 0, as in a list of sales, and not for unknown.
    pub fn zero_gaps(self) -> Self {
        Self { zero_gaps: true, ..self }
    }

    /// Sets how much is searched.
    pub fn effort(self, effort: Effort) -> Self {
        Self { effort, ..self }
    }

    /// Seeds the choice of past forecasts and every random learner.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Learns from the history in `table`, and forecasts what follows it.
    pub fn forecast(&self, table: &Table) -> Result<Forecasting> {
        self.forecast_with(table, &Context::new())
    }

    /// The same with progress reports and cancellation.
    pub fn forecast_with(&self, table: &Table, context: &Context<'_>) -> Result<Forecasting> {
        check::between("the horizon", self.horizon, 1, MOST_STEPS)?;
        check::proper_fraction("the interval", self.level.unwrap_or(USUAL_LEVEL))?;
        let (plan, series, unused) = self.plan(table)?;
        let wanted = [15_000, 45_000, 150_000][self.effort as usize];
        let questions = questions::questions(&plan, &series, wanted, self.seed)?;
        let (examples, measure) = (plan.examples(&series, &questions)?, self.measure(&series)?);
        let mut training =
            self.train(&plan, (&series, &questions), &examples, measure.name, context)?;

        let mut tried = held_out(&training, (&series, &questions), &examples, measure)?;
        let overall = HorizonError::of(&tried, measure)?;
        tried.sort_by_key(|own| own.ahead);
        let by_horizon =
            tried.chunk_by(|a, b| a.ahead == b.ahead).map(|own| HorizonError::of(own, measure));
        let estimate = in_own_units(&mut training, overall.error)?;
        let (step, seasons, naive_season) = (plan.step(), plan.seasons.clone(), plan.naive_season);
        let known: Vec<_> = plan.known.iter().map(|own| own.name().to_owned()).collect();
        let nrows = series.iter().flat_map(|own| &own.values).filter(|own| !own.is_nan()).count();
        let mut contents =
            Contents { task: Task::Forecast, plan: Some(plan), ..training.model.into_contents() };
        for trained in contents.trained.iter_mut() {
            trained.rows = Some(nrows);
            trained.estimates.iter_mut().for_each(|own| own.column = Some(self.time.clone()));
        }
        let model = Model::new(contents)?;
        let (banded, doubt) = match model.clone().with_interval(self.level.unwrap_or(USUAL_LEVEL)) {
            Err(_) if self.level.is_none() => {
                (model.clone(), Some("the history is too short to give 90% bounds".to_owned()))
            }
            banded => (banded?, None),
        };
        let mut forecast = banded.forecast(table)?;
        // The other findings are about columns that the user never made.
        let is_about_known =
            |warning: &String| known.iter().any(|name| warning.contains(&format!("{name:?}")));
        forecast.warnings.extend(
            training.warnings.into_iter().filter(is_about_known).chain(unused).chain(doubt),
        );
        Ok(Forecasting {
            forecast,
            model,
            nrows,
            step,
            seasons,
            naive_season,
            known,
            metric: measure.name,
            estimate,
            naive_error: overall.naive_error,
            by_horizon: by_horizon.collect::<Result<_>>()?,
            candidates: training.candidates,
        })
    }

    fn roles(&self, table: &Table) -> Result<Roles> {
        let names = [&self.time, &self.target].into_iter().chain(&self.series);
        let columns = names.map(|name| table.column(name)).collect::<Result<Vec<_>>>()?;
        for (index, own) in columns.iter().enumerate() {
            if columns[..index].iter().any(|other| other.name() == own.name()) {
                return Err(Error::parameter(
                    "a column",
                    format!("{:?}", own.name()),
                    "just one of the time, the target and the series",
                ));
            }
            if index != 1 && ["prediction", "lower", "upper"].contains(&own.name()) {
                return Err(Error::Input(format!(
                    "the forecast has a column {:?} of its own; rename that of the table",
                    own.name()
                )));
            }
        }
        let has_numbers =
            ColumnType::of(columns[0]) != ColumnType::Date && columns[0].numbers().is_ok();
        Ok(Roles {
            time: Field::declare(
                columns[0],
                if has_numbers { ColumnType::Number } else { ColumnType::Date },
            )?,
            target: TargetColumn::new(columns[1], Task::Regress, false, None)?,
            series: columns[2..].iter().map(|own| own.name().to_owned()).collect(),
            missing: table.missing_words().to_vec(),
        })
    }

    /// Nothing here looks at a row beyond the horizon.
    fn plan(&self, table: &Table) -> Result<(Plan, Vec<Series>, Vec<String>)> {
        let roles = self.roles(table)?;
        let sorted = roles.sort(table)?;
        let calendar =
            step::calendar(&sorted.series, roles.time.column_type() == ColumnType::Date)?;
        let (horizon, repeats, zero_gaps) = (self.horizon, self.repeats, self.zero_gaps);
        let mut plan = Plan {
            roles,
            known: Vec::new(),
            calendar,
            seasons: Vec::new(),
            naive_season: 1,
            horizon,
            repeats,
            zero_gaps,
        };
        let series = plan.history(&sorted)?.series;
        let unlikeness = Unlikeness::new(&series);
        plan.seasons = unlikeness.seasons(&plan.calendar);
        plan.naive_season = unlikeness.best_to_repeat(&plan.seasons, horizon);
        let taken = [&self.time, &self.target].into_iter().chain(&self.series).chain(&self.dropped);
        let taken = taken.map(|name| Ok(table.column(name)?.name())).collect::<Result<Vec<_>>>()?;
        let warnings;
        (plan.known, warnings) = known::known(&plan, &sorted, &series, &taken)?;
        let series = if plan.known.is_empty() { series } else { plan.history(&sorted)?.series };
        Ok((plan, series, warnings))
    }

    fn measure(&self, series: &[Series]) -> Result<Measure<'static>> {
        let values = || series.iter().flat_map(|own| &own.values).filter(|own| !own.is_nan());
        let zeros = values().filter(|&&own| own == 0.0).count() as f64 / values().count() as f64;
        let name = match (self.metric, self.unit_costs) {
            (None, Some(_)) => MetricName::Cost,
            (None, None) if zeros > MOST_ZEROS_FOR_MEDIANS => MetricName::Rmse,
            (None, None) => MetricName::Mae,
            (Some(name @ (MetricName::Mae | MetricName::Rmse)), None) => name,
            (Some(other), _) => {
                return Err(Error::parameter(
                    "the metric",
                    other.name(),
                    "mae or rmse, and left out with costs",
                ));
            }
        };
        Ok(Measure::plain(name).with_unit_costs(self.unit_costs))
    }

    /// Each row weighs so much that its error counts as it does in the target's own units.
    fn train(
        &self,
        plan: &Plan,
        (series, questions): (&[Series], &[Question]),
        examples: &Examples,
        metric: MetricName,
        context: &Context<'_>,
    ) -> Result<Training> {
        let (target, largest) = (
            plan.roles.target.name(),
            examples.scales.iter().fold(f64::MIN_POSITIVE, |most, own| own.1.max(most)),
        );
        let scaled = |(own, &(level, size)): (&Question, &(f64, f64))| {
            if size > 0.0 {
                (series[own.series].values[own.origin + own.ahead] - level) / size
            } else {
                0.0
            }
        };
        let weight = |own: &(f64, f64)| {
            (own.1 / largest).max(1e-9).powi(if metric == MetricName::Rmse { 2 } else { 1 })
        };
        let step =
            |own: &Question| (series[own.series].first + (own.origin + own.ahead) as i64) as f64;
        let table = examples.table([
            Column::from_numbers(target, questions.iter().zip(&examples.scales).map(scaled)),
            Column::from_numbers(WEIGHT, examples.scales.iter().map(weight)),
            Column::from_numbers(STEP, questions.iter().map(step)),
        ])?;
        let mut trainer =
            Trainer::new(target).column_type(target, ColumnType::Number).time(STEP).drop(STEP);
        trainer = trainer
            .weight(WEIGHT)
            .weight_kind(WeightKind::Relative)
            .metric(metric)
            .effort(self.effort)
            .seed(self.seed);
        trainer = self
            .unit_costs
            .into_iter()
            .fold(trainer, |own, [shortage, surplus]| own.unit_costs(shortage, surplus));
        trainer = examples
            .columns
            .iter()
            .fold(trainer, |own, (column, kind)| own.column_type(column.name(), *kind));
        trainer.for_forecasts().keep_details().train_with(&table, context)
    }
}

fn held_out(
    training: &Training,
    (series, questions): (&[Series], &[Question]),
    examples: &Examples,
    measure: Measure<'_>,
) -> Result<Vec<Tried>> {
    let held_out = training.out_of_fold.as_ref().ok_or(Error::Empty("origin to validate from"))?;
    let floors: Vec<_> = series.iter().map(|own| floor(&own.values)).collect();
    // With costs, the naive forecast gets the safety stock that would have suited it best.
    let shortage = |&row: &usize| {
        let (Question { series: index, origin, ahead }, size) =
            (questions[row], examples.scales[row].1);
        (size > 0.0)
            .then(|| ((series[index].values[origin + ahead] - examples.naive[row]) / size, size))
    };
    let mut shortages: Vec<_> = held_out.rows.iter().filter_map(shortage).collect();
    let stock =
        quantile(&mut shortages, measure.quantile).filter(|_| measure.name == MetricName::Cost);
    let tried = held_out.rows.iter().zip(&held_out.outputs).map(|(&row, answer)| {
        let (Question { series: index, origin, ahead }, (level, size)) =
            (questions[row], examples.scales[row]);
        let (truth, forecast) =
            (series[index].values[origin + ahead], (level + size * answer).max(floors[index]));
        Tried {
            ahead,
            truth,
            forecast,
            naive: (examples.naive[row] + size * stock.unwrap_or(0.0)).max(floors[index]),
        }
    });
    Ok(tried.collect())
}

/// Restates the figures of a `training`, whose errors were shares of each series' size, so that its own is this `error`.
fn in_own_units(training: &mut Training, error: f64) -> Result<Estimate> {
    let mut estimate = training.estimate.ok_or(Error::Empty("origin to validate from"))?;
    let unit = if estimate.value > 0.0 { error / estimate.value } else { 1.0 };
    (estimate.value, estimate.std_error) = (error, estimate.std_error.map(|own| own * unit));
    for own in &mut training.candidates {
        [&mut own.score, &mut own.std_error]
            .into_iter()
            .flatten()
            .for_each(|figure| *figure *= unit);
    }
    let mut contents = training.model.clone().into_contents();
    for trained in contents.trained.iter_mut() {
        let interval = trained.interval.map(|(low, high)| (low * unit, high * unit));
        (trained.estimate, trained.std_error, trained.interval) =
            (Some(error), estimate.std_error, interval);
        trained.estimates.iter_mut().for_each(|own| {
            (own.estimate, own.std_error, own.interval) = (error, estimate.std_error, interval)
        });
    }
    training.model = Model::new(contents)?;
    Ok(estimate)
}
