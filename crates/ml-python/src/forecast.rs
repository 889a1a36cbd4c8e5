//! Forecasts of time series.

use ml_core::Result;
use ml_model::internal::Cells;
use ml_workflow::{Forecast, Forecaster, HorizonError, MetricName, report};
use pyo3::prelude::*;

use crate::answer::Answer;
use crate::run::{Threads, run_showing};
use crate::table_model::{Facts, PyTableModel, texts};
use crate::tables::Source;
use crate::workflow::{candidate, choice};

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
        if let Some(word) = self.metric {
            own = own.metric(MetricName::parse(&word)?);
        }
        if let Some([shortage, surplus]) = self.unit_costs {
            own = own.unit_costs(shortage, surplus);
        }
        if let Some(word) = self.repeats {
            own = own.repeats(choice("repeats", &word)?);
        }
        Ok(if self.zero_gaps { own.zero_gaps() } else { own })
    }
}

pub(crate) fn rows(forecast: &Forecast) -> Facts {
    let column = |(name, cells)| {
        let cells = match cells {
            Cells::Text(cells) => texts(cells),
            Cells::Numbers(cells) => cells.into(),
            Cells::Integers(cells) => Answer::Indices(cells),
            Cells::Lists(cells) => Answer::list(cells.into_iter().map(texts)),
        };
        (name, cells)
    };
    Facts::from([
        ("columns", Answer::list(forecast.columns().into_iter().map(column))),
        ("series", texts(&forecast.series_columns)),
        ("dates", forecast.has_dates.then(|| forecast.time_column.clone()).into()),
        ("notes", texts(&forecast.notes)),
        ("warnings", texts(&forecast.warnings)),
    ])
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
    let ahead = |own: &HorizonError| {
        Answer::List(vec![
            own.ahead.into(),
            own.count.into(),
            own.error.into(),
            own.naive_error.into(),
        ])
    };
    run_showing(py, threads, show, |context| {
        let name = data.name();
        let found = options.forecaster()?.forecast_with(&data.table()?, context)?;
        let mut facts = rows(&found.forecast);
        facts.extend([
            ("step", found.step.clone().into()),
            ("seasons", Answer::list(found.seasons.iter().copied())),
            ("known", texts(&found.known)),
            ("metric", found.metric.name().to_owned().into()),
            ("estimate", found.estimate.value.into()),
            ("naive_error", found.naive_error.into()),
            ("by_horizon", Answer::list(found.by_horizon.iter().map(ahead))),
            ("candidates", Answer::list(found.candidates.iter().map(candidate))),
            ("report", report::forecasting(&found, &name).into()),
        ]);
        Ok((PyTableModel(found.model), facts))
    })
}
