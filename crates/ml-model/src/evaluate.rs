//! Measuring a trained model on a labelled table.

use ml_catalog::{Outcome, Task};
use ml_core::nalgebra::DMatrix;
use ml_core::settings::Parameter;
use ml_core::{Context, Error, Learner, Result, Samples};
use ml_eval::{Metric, VectorValues};
use ml_table::Table;

use crate::assessment::Assessment;
use crate::metric::{Measure, Predicted};
use crate::metric_name::MetricName;
use crate::model::Model;
use crate::slices::{Comparison, Coverage, Slice};
use crate::target::{graded, read_targets, read_weights, unlabelled_warning};

/// How a model did on a labelled table.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// The rows that were measured.
    pub nrows: usize,
    /// The rows that were left out because a target was empty.
    pub n_unlabelled: usize,
    /// Every metric that applies and is defined on these rows.
    pub metrics: Vec<(MetricName, f64)>,
    /// The predictions against the truth. Its metric is the one that the model was trained by, and its
    /// baseline is the best constant for these very rows.
    pub assessment: Assessment,
    /// How its intervals did, if it is a model [with one](Model::with_interval).
    pub coverage: Option<Coverage>,
    /// The rows of each value of a column, if that was [asked for](Model::evaluate_by).
    pub slices: Vec<Slice>,
    /// The columns that had categories unseen at training, and in how many cells.
    pub unseen: Vec<(String, usize)>,
    /// What the user should know, one line each.
    pub warnings: Vec<String>,
}

impl Model {
    /// Measures the model on the rows of `table` that have their targets.
    pub fn evaluate(&self, table: &Table) -> Result<Evaluation> {
        self.measure(table, None, None)
    }

    /// Like [`evaluate`](Self::evaluate), with each row weighed by the column called `weight`.
    pub fn evaluate_weighted(&self, table: &Table, weight: &str) -> Result<Evaluation> {
        self.measure(table, Some(weight), None)
    }

    /// The same for any `weight`, and also for the rows of each value of the column called `by`. Numbers and dates
    /// with many values are cut into five ranges.
    pub fn evaluate_by(&self, table: &Table, by: &str, weight: Option<&str>) -> Result<Evaluation> {
        self.measure(table, weight, Some(by))
    }

    /// Any of the three.
    #[doc(hidden)]
    pub fn measure(
        &self,
        table: &Table,
        weight: Option<&str>,
        by: Option<&str>,
    ) -> Result<Evaluation> {
        self.check_by_rows()?;
        if !self.task().has_target() {
            return Err(Error::Unsupported(
                "the model has no target to be measured against".to_owned(),
            ));
        }
        let table = &table.clone().with_missing_of(self.schema())?;
        let compared = self.compare(table, weight)?;
        let Comparison { labelled, predictions, predicted, usual, .. } = &compared;
        let (nrows, metrics) = (labelled.nrows(), compared.metrics(predicted)?);
        let coverage = compared.coverage(&Vec::from_iter(0..nrows));
        let slices =
            by.map(|name| compared.slices(labelled.column(name)?)).transpose()?.unwrap_or_default();
        let trained_by = self.trained().and_then(|trained| trained.metric.as_deref());
        let own =
            metrics.iter().map(|metric| metric.0).find(|name| Some(name.name()) == trained_by);
        let main = Measure { name: own.unwrap_or(usual.name), ..*usual };
        let Predicted { truth, weights, .. } = predicted;
        let baseline =
            main.measure(truth, &best_constants(main, truth, weights)?, Some(weights))?;
        let assessment =
            Assessment::new(self, predicted, main.name, baseline, (labelled, &|row| row))?;
        let (n_unlabelled, unseen) = (table.nrows() - nrows, predictions.unseen().to_vec());
        let mut warnings = [table.notes(), &predictions.warnings()].concat();
        warnings.extend(unlabelled_warning(n_unlabelled));
        // Training may have been told that it is a real number, so this is no error.
        for target in self.targets().iter().filter(|target| target.classes().is_none()) {
            let sentinel = ml_table::internal::refuse_sentinels(table.column(target.name())?);
            warnings.extend(sentinel.err().map(|error| error.to_string()));
        }
        Ok(Evaluation {
            nrows,
            n_unlabelled,
            metrics,
            assessment,
            coverage,
            slices,
            unseen,
            warnings,
        })
    }

    /// Predicts for the rows of `table` that have their targets.
    pub(crate) fn compare(&self, table: &Table, weight: Option<&str>) -> Result<Comparison<'_>> {
        let (rows, truth) = read_targets(self.targets(), table, false)?;
        let labelled = table.select(&rows)?;
        let truth = match &self.contents.group {
            Some(group) => graded(truth, &self.targets()[0], &labelled, group)?,
            None => truth,
        };
        let weights = weight.map(|name| read_weights(labelled.column(name)?)).transpose()?;
        let weights = weights.unwrap_or_else(|| vec![1.0; rows.len()]);
        let (predictions, usual) = (self.predict(&labelled)?, self.usual_measure(&truth));
        let predicted =
            Predicted { truth, outputs: VectorValues(predictions.outputs.clone()), weights };
        Ok(Comparison { labelled, predictions, predicted, usual, level: self.level })
    }

    pub(crate) fn usual_measure(&self, truth: &Outcome) -> Measure<'_> {
        let params = self.members().iter().flat_map(|member| &member.params);
        let quantile = params
            .filter(|param| param.0 == "quantile")
            .find_map(|param| f64::from_value(&param.1));
        let measure = Measure {
            name: MetricName::Rmse,
            costs: self.contents.costs.as_ref(),
            targets: self.targets(),
            quantile: quantile.unwrap_or(0.5),
            unit_cost: None,
            has_probabilities: self.node().has_probabilities(),
        };
        let trained_by =
            self.trained().and_then(|own| MetricName::parse(own.metric.as_ref()?).ok());
        match trained_by {
            Some(name @ MetricName::Ndcg(_)) if self.task() == Task::Rank => {
                Measure { name, ..measure }
            }
            _ => measure.with_unit_costs(self.unit_costs()).usual(truth),
        }
    }
}

/// The outputs of the baseline for each target.
fn best_constants(measure: Measure<'_>, truth: &Outcome, weights: &[f64]) -> Result<VectorValues> {
    let outputs = |target: Outcome| {
        let baseline = measure.baseline(target.form()).learners().remove(0);
        let data = Samples::owned(DMatrix::<f64>::zeros(weights.len(), 1), target)?
            .with_weights(weights.to_vec())?;
        baseline.learn(&data, &Context::new())?.outputs(data.x())
    };
    let parts: Vec<_> = match truth {
        Outcome::Vectors(y) => {
            (0..y.values().ncols()).map(|j| Outcome::Numbers(y.output(j))).collect()
        }
        Outcome::ClassSets(y) => {
            (0..y.indicators().ncols()).map(|j| Outcome::Classes(y.binary(j))).collect()
        }
        whole => return outputs(whole.clone()).map(VectorValues),
    };
    let last_column = |part| outputs(part).map(|own| own.column(own.ncols() - 1).into_owned());
    Ok(VectorValues(DMatrix::from_columns(
        &parts.into_iter().map(last_column).collect::<Result<Vec<_>>>()?,
    )))
}
