//! Forecasts of time series.

use ml_core::Result;
use ml_workflow::{Forecaster, HorizonError, MetricName, report};
use pyo3::prelude::*;

use crate::answer::{Answer, Facts, texts};
use crate::run::{Threads, run_showing};
use crate::table_model::{PyTableModel, forecast_rows};
use crate::tables::Source;
use crate::words::{any_choice, choice};
use crate::workflow::candidate;

/// The arguments of Python's `forecast`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Options {
    time: String,
    target: String,
    horizon: usize,
    series: Vec<String>,
    drop: Vec<String>,
    interval: Option<f64>,
    metric: Option<String>,
    unit_costs: Option<[f64; 2]>,
    repeats: Option<String>,
    zero_gaps: bool,
    effort: String,
    seed: u64,
}

impl Options {
    fn forecaster(self) -> Result<Forecaster> {
        let mut own = Forecaster::new(&self.time, &self.target, self.horizon)
            .effort(choice("effort", &self.effort)?)
            .seed(self.seed);
        own = self.series.iter().map(String::as_str).fold(own, Forecaster::series);
        own = self.drop.iter().map(String::as_str).fold(own, Forecaster::drop);
        own = self.interval.into_iter().fold(own, Forecaster::interval);
        let metric = self.metric.as_deref().map(MetricName::parse).transpose()?;
        own = metric.into_iter().fold(own, Forecaster::metric);
        own = self.unit_costs.iter().fold(own, |all, costs| all.unit_costs(costs[0], costs[1]));
        own = any_choice("repeats", &self.repeats)?.into_iter().fold(own, Forecaster::repeats);
        Ok(if self.zero_gaps { own.zero_gaps() } else { own })
    }
}

/// The model, its forecast, and what was found on the way.
#[pyfunction]
pub(crate) fn forecast(
    py: Python<'_>,
    data: Source,
    options: Options,
    show: Option<Py<PyAny>>,
    threads: Threads,
) -> PyResult<(PyTableModel, Facts)> {
    let ahead = |own: &HorizonError| Answer::of((own.ahead, own.count, own.error, own.naive_error));
    run_showing(py, threads, show, |context| {
        let name = data.name();
        let found = options.forecaster()?.forecast_with(&data.table()?, context)?;
        let mut facts = forecast_rows(&found.forecast);
        facts.extend([
            ("step", found.step.clone().into()),
            ("seasons", Answer::list(found.seasons.iter().copied())),
            ("known", texts(&found.known)),
            ("metric", found.metric.name().into()),
            ("estimate", found.estimate.value.into()),
            ("naive_error", found.naive_error.into()),
            ("by_horizon", Answer::list(found.by_horizon.iter().map(ahead))),
            ("candidates", Answer::list(found.candidates.iter().map(candidate))),
            ("report", report::forecasting(&found, &name).into()),
        ]);
        Ok((PyTableModel(found.model), facts))
    })
}
