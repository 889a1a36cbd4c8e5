//! Forecasting: table → plan → history → past forecasts to learn from → the usual training → forecast.

mod backtest;
mod known;
mod plan;
mod questions;
mod result;
mod seasons;
mod step;

use ml_catalog::Task;
use ml_core::{Context, Error, Result, check};
use ml_model::internal::{Contents, MOST_STEPS, Measure, Series};
use ml_model::{MetricName, Model, Repeats};
use ml_table::Table;

pub use result::{Forecasting, HorizonError};

use crate::train::{Effort, Trainer};
use backtest::Backtest;

const USUAL_LEVEL: f64 = 0.9;
/// Where more of the values than this are 0, the median is too, and tells nothing of the demand.
const MOST_ZEROS_FOR_MEDIANS: f64 = 0.4;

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
#[derive(Debug, Clone, Default)]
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
        Self { time: time.to_owned(), target: target.to_owned(), horizon, ..Self::default() }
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
        let backtest = Backtest { series: &series, questions: &questions, examples, measure };
        let mut trainer = Trainer::default().effort(self.effort).seed(self.seed);
        trainer = self.unit_costs.iter().fold(trainer, |all, own| all.unit_costs(own[0], own[1]));
        let mut training = backtest.train(plan.roles.target.name(), trainer, context)?;

        // Training's errors were shares of each series' size, and are restated in the target's own units.
        let (HorizonError { error, naive_error, .. }, by_horizon) = backtest.errors(&training)?;
        let mut estimate = training.estimate.ok_or(Error::Empty("origin to validate from"))?;
        let unit = if estimate.value > 0.0 { error / estimate.value } else { 1.0 };
        (estimate.value, estimate.std_error) = (error, estimate.std_error.map(|own| own * unit));
        let figures =
            training.candidates.iter_mut().flat_map(|own| [&mut own.score, &mut own.std_error]);
        figures.flatten().for_each(|figure| *figure *= unit);
        let (step, seasons, naive_season) = (plan.step(), plan.seasons.clone(), plan.naive_season);
        let known: Vec<_> = plan.known.iter().map(|own| own.name().to_owned()).collect();
        let nrows = series.iter().flat_map(|own| &own.values).filter(|own| !own.is_nan()).count();
        let mut contents =
            Contents { task: Task::Forecast, plan: Some(plan), ..training.model.into_contents() };
        for trained in contents.trained.iter_mut() {
            let interval = trained.interval.map(|(low, high)| (low * unit, high * unit));
            (trained.rows, trained.estimate) = (Some(nrows), Some(error));
            (trained.std_error, trained.interval) = (estimate.std_error, interval);
            for own in &mut trained.estimates {
                (own.estimate, own.std_error, own.interval) = (error, estimate.std_error, interval);
                own.column = Some(self.time.clone());
            }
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
            naive_error,
            by_horizon,
            candidates: training.candidates,
        })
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
}
