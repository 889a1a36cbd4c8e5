//! A trained pipeline that takes tables and gives labels.

mod batches;
mod equations;
mod evaluate;
mod file;
mod predictions;

use ml_core::nalgebra::DMatrix;
use ml_core::settings::Value;
use ml_core::{Error, Model as _, Result, VectorRegressor, check};
use ml_data::{Field, Schema, Table};
use ml_eval::{CostMatrix, Probabilities, adjust_priors};
use serde::{Deserialize, Serialize};

pub use batches::Scored;
pub use equations::{Coefficient, Equation, Significance};
pub use evaluate::Evaluation;
pub use file::FORMAT_VERSION;
pub use predictions::{Predictions, TargetPredictions};

use crate::blend::{BLEND, Blend, Member};
use crate::catalog::Fitted;
use crate::predictor::Predictor;
use crate::{Structure, TargetColumn, Task};

/// The whole trained pipeline: how columns are read, the preprocessing, the model and the labels.
///
/// It is immutable, so one can serve many threads.
#[derive(Debug, Clone)]
pub struct Model(Contents);

/// What a model file holds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub(crate) task: Task,
    pub(crate) schema: Schema,
    pub(crate) targets: Vec<TargetColumn>,
    pub(crate) costs: Option<CostMatrix>,
    /// The weight of each class at training, if the probabilities reflect it.
    pub(crate) class_shares: Option<Vec<f64>>,
    /// The class shares to predict for, if they are others.
    pub(crate) prior_shift: Option<Vec<f64>>,
    pub(crate) importances: Option<ColumnImportances>,
    pub(crate) blend: Blend,
}

/// How much worse the model does on held-out rows when one column is shuffled.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ColumnImportances {
    /// The name of the metric.
    pub metric: String,
    /// How much it worsens for each of the model's [columns](Model::fields).
    pub values: Vec<f64>,
}

impl Model {
    pub(crate) fn new(contents: Contents) -> Result<Self> {
        let Contents { task, schema, targets, costs, importances, blend, .. } = &contents;
        let (width, outputs) = (schema.n_features(), blend.n_outputs());
        check::saved(blend.n_features() == width, "the columns do not fit the model")?;
        check::saved(
            importances.iter().all(|i| i.values.len() == schema.fields().len()),
            "an importance is missing",
        )?;
        let placed = blend.predictors().flat_map(Predictor::models).all(Fitted::places_new_rows);
        check::saved(placed, "a member cannot place new rows")?;
        let are_shares = |shares: &Vec<f64>| {
            shares.len() == outputs && shares.iter().all(|share| share.is_finite() && *share >= 0.0)
        };
        let mut shares = contents.class_shares.iter().chain(&contents.prior_shift);
        check::saved(shares.all(are_shares), "the class shares do not fit the model")?;
        let counts: Vec<_> =
            targets.iter().map(|target| target.classes().map(<[_]>::len)).collect();
        let fits = match counts[..] {
            [] => Structure::fit(*task, outputs),
            _ if *task != if counts[0].is_some() { Task::Classify } else { Task::Regress } => false,
            [Some(classes)] => {
                classes == outputs && costs.iter().all(|c| c.costs().nrows() == classes)
            }
            [first @ (None | Some(2)), ..] => counts == vec![first; outputs] && costs.is_none(),
            _ => false,
        };
        check::saved(fits, "the targets do not fit the model")?;
        Ok(Self(contents))
    }

    /// The name of the learner, as in [`models`](crate::models), or `blend` if there are several.
    pub fn name(&self) -> &str {
        if let [only] = self.members() { &only.model } else { BLEND }
    }

    /// The learner's parameters. A blend has none but those of its [members](Self::members).
    pub fn params(&self) -> &[(String, Value)] {
        if let [only] = self.members() { &only.params } else { &[] }
    }

    /// The learners whose predictions are combined, the heaviest first. There may be just one.
    pub fn members(&self) -> &[Member] {
        self.0.blend.members()
    }

    /// What the model does.
    pub fn task(&self) -> Task {
        self.0.task
    }

    /// The columns that a table must have, and how each is read.
    pub fn fields(&self) -> &[Field] {
        self.0.schema.fields()
    }

    /// The columns that the model predicts.
    pub fn targets(&self) -> &[TargetColumn] {
        &self.0.targets
    }

    /// The classes in sorted order, which is that of the columns of probabilities, if the model has one
    /// target and that holds classes.
    pub fn classes(&self) -> Option<&[String]> {
        if let [only] = self.targets() { only.classes() } else { None }
    }

    /// The costs that its decisions minimise, true classes down and predicted across, if it has any.
    pub fn costs(&self) -> Option<&DMatrix<f64>> {
        self.0.costs.as_ref().map(CostMatrix::costs)
    }

    /// The importance of each column, as measured at training. Linear models have
    /// [`equations`](Self::equations) instead.
    pub fn importances(&self) -> Option<&ColumnImportances> {
        self.0.importances.as_ref()
    }

    /// For each of the [columns](Self::fields), what is done to it before the heaviest member sees it.
    pub fn treatments(&self) -> Vec<String> {
        self.0.blend.leader().preparation().treatments(&self.0.schema)
    }

    /// The model for a population with other class shares, given as (class, share) for every class.
    pub fn with_priors(mut self, priors: &[(impl AsRef<str>, f64)]) -> Result<Self> {
        let classes = self.0.targets.first().and_then(|target| target.classes.as_ref());
        let Some(classes) = classes.filter(|_| self.0.class_shares.is_some()) else {
            let expected = "left out unless the model has one target of classes, and no class weights or priors";
            return Err(Error::parameter("a list of priors", "given", expected));
        };
        let mut shares = vec![f64::NAN; classes.names().len()];
        for (class, share) in priors {
            check::non_negative("a prior", *share)?;
            shares[classes.code_of(class.as_ref(), "class")?] = *share;
        }
        if let Some(class) = shares.iter().position(|share| share.is_nan()) {
            return Err(Error::parameter(
                &format!("the prior of {:?}", classes.names()[class]),
                "missing",
                "given too",
            ));
        }
        self.0.prior_shift = Some(shares);
        Ok(self)
    }

    pub(crate) fn schema(&self) -> &Schema {
        &self.0.schema
    }

    pub(crate) fn blend(&self) -> &Blend {
        &self.0.blend
    }

    pub(crate) fn cost_matrix(&self) -> Option<&CostMatrix> {
        self.0.costs.as_ref()
    }

    /// One prediction for each row of `table`, whose columns are found by name.
    pub fn predict(&self, table: &Table) -> Result<Predictions<'_>> {
        let encoded = self.0.schema.encode(table)?;
        let mut outputs = self.0.blend.vectors(encoded.x.view())?;
        if let Some((before, now)) = self.0.class_shares.as_ref().zip(self.0.prior_shift.as_ref()) {
            outputs = adjust_priors(Probabilities(outputs), before, now)?.0;
        }
        Predictions::new(&self.0, outputs, encoded.unseen)
    }
}
