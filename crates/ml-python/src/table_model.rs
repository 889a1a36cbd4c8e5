//! A model file, and what can be asked of it.

use std::path::PathBuf;

use ml_model::internal::Cells;
use ml_workflow::{
    ColumnDrift, Forecast, MetricName, Model, Predictions, Slice, Structure, TargetPredictions,
};
use pyo3::prelude::*;

use crate::answer::{Answer, Facts, texts};
use crate::run::{Threads, exception, run};
use crate::tables::Source;

/// What a model file holds.
#[pyclass(frozen, name = "TableModel", module = "ml_rs._native")]
pub(crate) struct PyTableModel(pub(crate) Model);

#[pymethods]
impl PyTableModel {
    #[new]
    fn new(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
        run(py, Threads::MIN, |_| Model::from_bytes(saved).map(Self))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(Vec<u8>,)> {
        run(py, Threads::MIN, |_| Ok((self.0.to_bytes()?,)))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        run(py, Threads::MIN, |_| Model::load(path).map(Self))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        run(py, Threads::MIN, |_| self.0.save(path))
    }

    fn facts(&self) -> Facts {
        let targets = self.0.targets().iter();
        Facts::from([
            ("name", self.0.name().into()),
            ("threshold", self.0.threshold().into()),
            ("estimate", self.0.trained().and_then(|own| own.estimate).into()),
            ("task", self.0.task().name().into()),
            ("has_probabilities", Answer::of(self.0.node().has_probabilities())),
            ("columns", texts(self.0.fields().iter().map(|field| field.name()))),
            ("targets", texts(targets.clone().map(|target| target.name()))),
            ("positive", Answer::list(targets.clone().map(|target| target.positive()))),
            ("classes", Answer::list(targets.map(|target| target.classes().map(texts)))),
        ])
    }

    fn with_interval(&self, level: f64) -> PyResult<Self> {
        self.0.clone().with_interval(level).map(Self).map_err(exception)
    }

    fn with_costs(&self, py: Python<'_>, costs: Source) -> PyResult<Self> {
        run(py, Threads::MIN, |_| self.0.clone().with_costs(&costs.table()?).map(Self))
    }

    fn rules(&self, depth: Option<usize>) -> Option<String> {
        self.0.rules(depth)
    }

    fn explain(
        &self,
        py: Python<'_>,
        data: Source,
        output: Option<String>,
        top: usize,
        threads: Threads,
    ) -> PyResult<Facts> {
        const ROWS_BETWEEN_CHECKS: usize = 2048;
        run(py, threads, |context| {
            let (table, explainer, names) =
                (data.table()?, self.0.explainer(output.as_deref())?, self.0.output_names());
            let (mut base, mut cells, mut outputs, mut reasons) =
                (Vec::new(), Vec::<f64>::new(), Vec::<&String>::new(), Vec::new());
            for rows in Vec::from_iter(0..table.nrows()).chunks(ROWS_BETWEEN_CHECKS) {
                context.check()?;
                let part = table.select(rows)?;
                let own = explainer.explain(&part)?;
                reasons.extend(explainer.reasons(&part, &own, top)?.into_iter().map(texts));
                cells.extend(own.contributions.transpose().iter());
                outputs.extend(own.outputs.iter().map(|&own| &names[own]));
                base.extend(own.base);
            }
            let all = [base.into(), cells.into(), texts(outputs), Answer::list(reasons)];
            Ok(["base", "contributions", "outputs", "reasons"].into_iter().zip(all).collect())
        })
    }

    fn drift(&self, py: Python<'_>, data: Source, threads: Threads) -> PyResult<Answer> {
        let column =
            |own: ColumnDrift| Answer::of((own.name, own.how, own.distance, own.importance));
        run(py, threads, |_| {
            Ok(Answer::list(self.0.drift(&data.table()?)?.columns.into_iter().map(column)))
        })
    }

    fn evaluate(
        &self,
        py: Python<'_>,
        data: Source,
        by: Option<String>,
        weight: Option<String>,
        threads: Threads,
    ) -> PyResult<Facts> {
        let named = |all: Vec<(MetricName, f64)>| {
            Answer::list(all.into_iter().map(|own| (own.0.name(), own.1)))
        };
        let slice = |own: Slice| {
            let covered = own.coverage.map(|own| own.covered);
            Answer::of((own.value, own.nrows, named(own.metrics), named(own.std_errors), covered))
        };
        run(py, threads, |_| {
            let result = self.0.measure(&data.table()?, weight.as_deref(), by.as_deref())?;
            Ok(Facts::from([
                ("rows", result.nrows.into()),
                ("metrics", named(result.metrics)),
                ("coverage", result.coverage.map(|own| own.covered).into()),
                ("slices", Answer::list(result.slices.into_iter().map(slice))),
                ("warnings", texts(&result.warnings)),
            ]))
        })
    }

    fn forecast(&self, py: Python<'_>, data: Source, threads: Threads) -> PyResult<Facts> {
        run(py, threads, |_| Ok(forecast_rows(&self.0.forecast(&data.table()?)?)))
    }

    /// The answers and the warnings.
    fn predict(
        &self,
        py: Python<'_>,
        data: Source,
        threads: Threads,
    ) -> PyResult<(Answer, Vec<String>)> {
        run(py, threads, |_| {
            let table = data.table()?;
            let predictions = self.0.predict(&table)?;
            Ok((answers(&predictions), [table.notes(), &predictions.warnings()].concat()))
        })
    }
}

pub(crate) fn forecast_rows(forecast: &Forecast) -> Facts {
    let column = |(name, cells)| {
        let cells = match cells {
            Cells::Text(cells) => Answer::of(cells),
            Cells::Numbers(cells) => cells.into(),
            Cells::Integers(cells) => Answer::array(cells),
            Cells::Lists(cells) => Answer::of(cells),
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

/// The structure, or for each target its numbers or class indices, any probabilities, and any bounds or sets.
fn answers(predictions: &Predictions<'_>) -> Answer {
    let of_target = |target: TargetPredictions<'_, '_>| {
        let answers =
            target.class_indices().map_or_else(|_| target.numbers().ok().into(), Answer::from);
        let bounds =
            target.bounds().map(|own| own.into_iter().unzip::<_, _, Vec<_>, Vec<_>>().into());
        let cover =
            bounds.or_else(|_| target.sets().map(|own| Answer::list(own.into_iter().map(texts))));
        Answer::list([answers, target.probabilities().ok().into(), cover.ok().into()])
    };
    match predictions.structure() {
        Ok(Structure::Clusters(clusters)) => clusters[..].into(),
        Ok(Structure::Components(components)) => components.into(),
        Ok(Structure::Outliers { scores, flags }) => {
            (scores, Answer::array(flags.into_iter().map(i64::from))).into()
        }
        _ => Answer::list(predictions.targets().map(of_target)),
    }
}
