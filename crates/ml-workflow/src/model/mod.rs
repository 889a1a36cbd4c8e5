//! A trained pipeline that takes tables and gives labels.

mod equations;
mod evaluate;
mod file;
mod predictions;

use ml_core::nalgebra::DMatrix;
use ml_core::settings::Value;
use ml_core::{Model as _, Result, VectorRegressor, check};
use ml_data::{Field, Schema, Table};
use ml_eval::CostMatrix;
use serde::{Deserialize, Serialize};

pub use equations::{Coefficient, Equation, Significance};
pub use evaluate::Evaluation;
pub use file::FORMAT_VERSION;
pub use predictions::Predictions;

use crate::candidate::Predictor;
use crate::{TargetColumn, Task};

/// The whole trained pipeline: how columns are read, the preprocessing, the model and the labels.
///
/// It is immutable, so one can serve many threads.
#[derive(Debug, Clone)]
pub struct Model(Contents);

/// What a model file holds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub(crate) name: String,
    /// By name, as a record only, so that learners can gain settings without a new format.
    pub(crate) params: Vec<(String, Value)>,
    pub(crate) schema: Schema,
    pub(crate) targets: Vec<TargetColumn>,
    pub(crate) costs: Option<CostMatrix>,
    pub(crate) importances: Option<Importances>,
    pub(crate) predictor: Predictor,
}

/// How much worse the model does on held-out rows when one column is shuffled.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Importances {
    /// The name of the metric that rises.
    pub metric: String,
    /// The rise for each of the model's [columns](Model::columns).
    pub values: Vec<f64>,
}

impl Model {
    pub(crate) fn new(contents: Contents) -> Result<Self> {
        let Contents { schema, targets, costs, importances, predictor, .. } = &contents;
        let (width, outputs) = (schema.fields().len(), predictor.n_outputs());
        check::saved(predictor.n_features() == width, "the columns do not fit the model")?;
        check::saved(
            importances.iter().all(|i| i.values.len() == width),
            "an importance is missing",
        )?;
        let counts: Vec<_> =
            targets.iter().map(|target| target.classes().map(<[_]>::len)).collect();
        let fits = match counts[..] {
            [] => false,
            [Some(classes)] => {
                classes == outputs && costs.iter().all(|c| c.costs().nrows() == classes)
            }
            [first @ (None | Some(2)), ..] => counts == vec![first; outputs] && costs.is_none(),
            _ => false,
        };
        check::saved(fits, "the targets do not fit the model")?;
        Ok(Self(contents))
    }

    /// The name of the learner, as in [`models`](crate::models).
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The learner's parameters.
    pub fn params(&self) -> &[(String, Value)] {
        &self.0.params
    }

    /// What the model does.
    pub fn task(&self) -> Task {
        if self.0.targets[0].classes().is_some() { Task::Classify } else { Task::Regress }
    }

    /// The columns that a table must have.
    pub fn columns(&self) -> &[Field] {
        self.0.schema.fields()
    }

    /// The columns that the model predicts.
    pub fn targets(&self) -> &[TargetColumn] {
        &self.0.targets
    }

    /// The costs that its decisions minimise, true classes down and predicted across, if it has any.
    pub fn costs(&self) -> Option<&DMatrix<f64>> {
        self.0.costs.as_ref().map(CostMatrix::costs)
    }

    /// The importance of each column, as measured at training. Linear models have
    /// [`equations`](Self::equations) instead.
    pub fn importances(&self) -> Option<&Importances> {
        self.0.importances.as_ref()
    }

    /// One prediction for each row of `table`, whose columns are found by name.
    pub fn predict(&self, table: &Table) -> Result<Predictions<'_>> {
        let encoded = self.0.schema.encode(table)?;
        let outputs = self.0.predictor.vectors((&encoded.x).into())?;
        Predictions::new(&self.0, outputs, encoded.unseen)
    }
}
