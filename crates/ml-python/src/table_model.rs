//! A model file, and what can be asked of it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ml_workflow::{
    Coverage, MetricName, Model, Predictions, Reason, Slice, Structure, TargetPredictions,
};
use pyo3::prelude::*;

use crate::answer::Answer;
use crate::run::{Threads, exception, run};
use crate::tables::Source;

pub(crate) type Facts = BTreeMap<&'static str, Answer>;

pub(crate) fn texts(texts: impl IntoIterator<Item: ToString>) -> Answer {
    Answer::list(texts.into_iter().map(|text| text.to_string()))
}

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
            ("name", self.0.name().to_owned().into()),
            ("threshold", self.0.threshold().into()),
            ("estimate", self.0.trained().and_then(|own| own.estimate).into()),
            ("task", self.0.task().name().to_owned().into()),
            ("has_probabilities", usize::from(self.0.node().has_probabilities()).into()),
            ("columns", texts(self.0.fields().iter().map(|field| field.name()))),
            ("targets", texts(targets.clone().map(|target| target.name()))),
            (
                "positive",
                Answer::list(targets.clone().map(|target| target.positive().map(str::to_owned))),
            ),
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
                let in_words = |own: Vec<Reason>| texts(own);
                reasons.extend(explainer.reasons(&part, &own, top)?.into_iter().map(in_words));
                cells.extend(own.contributions.transpose().iter());
                outputs.extend(own.outputs.iter().map(|&own| &names[own]));
                base.extend(own.base);
            }
            let all = [base.into(), cells.into(), texts(outputs), Answer::List(reasons)];
            Ok(["base", "contributions", "outputs", "reasons"].into_iter().zip(all).collect())
        })
    }

    fn drift(&self, py: Python<'_>, data: Source, threads: Threads) -> PyResult<Answer> {
        run(py, threads, |_| {
            let columns = self.0.drift(&data.table()?)?.columns.into_iter();
            Ok(Answer::list(columns.map(|own| {
                Answer::List(vec![
                    own.name.into(),
                    own.how.into(),
                    own.distance.into(),
                    own.importance.into(),
                ])
            })))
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
        let named = |all: &[(MetricName, f64)]| {
            Answer::list(all.iter().map(|own| (own.0.name().to_owned(), own.1)))
        };
        let covered = |own: Option<Coverage>| Answer::from(own.map(|own| own.covered));
        let slice = |own: &Slice| {
            let (metrics, errors) = (named(&own.metrics), named(&own.std_errors));
            Answer::List(vec![
                own.value.clone().into(),
                own.nrows.into(),
                metrics,
                errors,
                covered(own.coverage),
            ])
        };
        run(py, threads, |_| {
            let table = &data.table()?;
            let result = match (&by, &weight) {
                (Some(by), weight) => self.0.evaluate_by(table, by, weight.as_deref()),
                (None, Some(weight)) => self.0.evaluate_weighted(table, weight),
                (None, None) => self.0.evaluate(table),
            }?;
            Ok(Facts::from([
                ("rows", result.nrows.into()),
                ("metrics", named(&result.metrics)),
                ("coverage", covered(result.coverage)),
                ("slices", Answer::list(result.slices.iter().map(slice))),
                ("warnings", texts(&result.warnings)),
            ]))
        })
    }

    fn forecast(&self, py: Python<'_>, data: Source, threads: Threads) -> PyResult<Facts> {
        run(py, threads, |_| Ok(crate::forecast::rows(&self.0.forecast(&data.table()?)?)))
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

/// The structure, or for each target its numbers or class indices, any probabilities, and any bounds or sets.
fn answers(predictions: &Predictions<'_>) -> Answer {
    let of_target = |target: TargetPredictions<'_, '_>| {
        let answers = match target.class_indices() {
            Ok(classes) => Answer::Indices(classes.into_iter().map(|class| class as i64).collect()),
            Err(_) => target.numbers().ok().into(),
        };
        let bounds =
            target.bounds().map(|own| own.into_iter().unzip::<_, _, Vec<_>, Vec<_>>().into());
        let cover =
            bounds.or_else(|_| target.sets().map(|own| Answer::list(own.into_iter().map(texts))));
        Answer::List(vec![answers, target.probabilities().ok().into(), cover.ok().into()])
    };
    match predictions.structure() {
        Ok(Structure::Clusters(clusters)) => clusters[..].into(),
        Ok(Structure::Components(components)) => components.into(),
        Ok(Structure::Outliers { scores, flags }) => {
            let flags = Answer::Indices(flags.into_iter().map(i64::from).collect());
            Answer::List(vec![scores.into(), flags])
        }
        _ => Answer::list(predictions.targets().map(of_target)),
    }
}
