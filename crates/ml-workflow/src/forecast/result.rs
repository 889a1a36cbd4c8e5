//! What a forecasting run found.

use ml_eval::Estimate;
use ml_model::{Forecast, MetricName, Model};

use crate::candidate::CandidateReport;

/// A forecast, the model that made it, and how far it can be trusted.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Forecasting {
    /// The next steps of each series.
    pub forecast: Forecast,
    /// It [forecasts](Model::forecast) from newer history too.
    pub model: Model,
    /// The rows that had a target.
    pub nrows: usize,
    /// The time from one step to the next, such as `1 hour`.
    pub step: String,
    /// The lengths of the seasons in steps, the shortest first.
    pub seasons: Vec<usize>,
    /// The one that the seasonal naive forecast repeats. Without seasons it is 1, for the last value.
    pub naive_season: usize,
    /// The columns that were known ahead, and so were used.
    pub known: Vec<String>,
    /// What the errors are.
    pub metric: MetricName,
    /// The error of forecasts from past origins, each by a model that had seen nothing later.
    pub estimate: Estimate,
    /// That of the seasonal naive forecast from the same origins.
    pub naive_error: f64,
    /// Both, for each number of steps ahead.
    pub by_horizon: Vec<HorizonError>,
    /// Every candidate. If a blend was chosen, it comes last.
    pub candidates: Vec<CandidateReport>,
}

/// The errors of the forecasts for one number of steps ahead.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct HorizonError {
    /// From 1 to the horizon.
    pub ahead: usize,
    /// The number of forecasts.
    pub count: usize,
    /// The model's.
    pub error: f64,
    /// That of the seasonal naive forecast.
    pub naive_error: f64,
}
