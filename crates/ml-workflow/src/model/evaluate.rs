//! Measuring a trained model on a labelled table.

use ml_core::nalgebra::DMatrix;
use ml_core::settings::Parameter;
use ml_core::{Context, Error, Learner, Result, Samples};
use ml_data::Table;
use ml_eval::{Metric, VectorValues};

use super::Model;
use crate::candidate::Candidate;
use crate::catalog::Algorithm;
use crate::columns::read_weights;
use crate::metric::Measure;
use crate::target::{read_targets, unlabelled_warning};
use crate::{Assessment, MetricName};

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
    /// The predictions against the truth. Its baseline is the best constant for these very rows.
    pub assessment: Assessment,
    /// The columns that had categories unseen at training, and in how many cells.
    pub unseen: Vec<(String, usize)>,
    /// What the user should know, one line each.
    pub warnings: Vec<String>,
}

impl Model {
    /// Measures the model on the rows of `table` that have their targets.
    pub fn evaluate(&self, table: &Table) -> Result<Evaluation> {
        self.measure(table, None)
    }

    /// Like [`evaluate`](Self::evaluate), with each row weighed by the column called `weight`.
    pub fn evaluate_weighted(&self, table: &Table, weight: &str) -> Result<Evaluation> {
        self.measure(table, Some(weight))
    }

    fn measure(&self, table: &Table, weight: Option<&str>) -> Result<Evaluation> {
        if !self.task().has_target() {
            return Err(Error::Unsupported(
                "the model has no target to be measured against".to_owned(),
            ));
        }
        let table = &table.clone().with_missing_of(self.schema())?;
        let (rows, truth) = read_targets(self.targets(), table, false)?;
        let labelled = table.select(&rows)?;
        let weights = weight.map(|name| read_weights(labelled.column(name)?)).transpose()?;
        let predictions = self.predict(&labelled)?;
        let outputs = VectorValues(predictions.outputs.clone());
        let (usual, mut metrics) =
            (Measure::usual(&truth, self.cost_matrix(), self.targets()), Vec::new());
        let quantile = self
            .params()
            .iter()
            .find(|param| param.0 == "quantile")
            .and_then(|param| f64::from_value(&param.1));
        let usual = Measure { quantile: quantile.unwrap_or(usual.quantile), ..usual };
        for &name in MetricName::ALL {
            let measure = Measure { name, ..usual };
            match measure
                .applies_to(&truth)
                .then(|| measure.measure(&truth, &outputs, weights.as_deref()))
            {
                None | Some(Err(Error::Degenerate(_))) => {}
                Some(value) => metrics.push((name, value?)),
            }
        }
        let weights = weights.unwrap_or_else(|| vec![1.0; rows.len()]);

        let featureless = Samples::owned(DMatrix::<f64>::zeros(rows.len(), 1), truth.clone())?
            .with_weights(weights.clone())?;
        let baseline = Candidate::new(Algorithm::for_form("baseline", truth.form())?)
            .learn(&featureless, &Context::new())?;
        let (baseline, place) =
            (usual.of_model(&baseline, &featureless)?, |row| labelled.columns()[0].place(row));
        let assessment =
            Assessment::new(self, &truth, &outputs.0, &weights, usual.name, baseline, &place)?;
        let (n_unlabelled, unseen) = (table.nrows() - rows.len(), predictions.unseen().to_vec());
        let mut warnings = [table.notes(), &predictions.warnings()].concat();
        warnings.extend(unlabelled_warning(n_unlabelled));
        // Training may have been told that it is a real number, so this is no error.
        for target in self.targets().iter().filter(|target| target.classes().is_none()) {
            let sentinel = ml_data::internal::refuse_sentinels(table.column(target.name())?);
            warnings.extend(sentinel.err().map(|error| error.to_string()));
        }
        Ok(Evaluation { nrows: rows.len(), n_unlabelled, metrics, assessment, unseen, warnings })
    }
}
