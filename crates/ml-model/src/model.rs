//! A trained pipeline that takes tables and gives labels.

use ml_catalog::{Node, Task};
use ml_core::nalgebra::DMatrix;
use ml_core::settings::Value;
use ml_core::{Error, Features, Model as _, Result, VectorRegressor, check};
use ml_eval::{CostMatrix, Probabilities, adjust_priors};
use ml_table::{Field, Schema, Table};

use crate::conformal::Calibration;
use crate::oddities::Oddities;
use crate::plan::Plan;
use crate::predictions::Predictions;
use crate::record::{ColumnImportances, ColumnProfile, Member, Trained};
use crate::target::TargetColumn;

/// The name of a model that has several different members.
pub const BLEND: &str = "blend";

/// The whole trained pipeline: how columns are read, the preprocessing, the model and the labels.
///
/// It is immutable, so one can serve many threads.
#[derive(Debug, Clone)]
pub struct Model {
    pub(crate) contents: Contents,
    /// The most rows to predict at once, because preprocessing can make them far wider.
    block: usize,
    /// The share of rows that intervals are to hold, if there are to be any.
    pub(crate) level: Option<f64>,
}

/// What a model file holds.
#[doc(hidden)]
#[derive(Debug, Clone)]
pub struct Contents {
    pub task: Task,
    pub schema: Schema,
    pub targets: Vec<TargetColumn>,
    pub node: Node,
    pub costs: Option<CostMatrix>,
    /// The weight of each class at training, if the probabilities reflect it.
    pub class_shares: Option<Vec<f64>>,
    /// The class shares to predict for, if they are others.
    pub prior_shift: Option<Vec<f64>>,
    pub members: Vec<Member>,
    pub importances: Option<ColumnImportances>,
    pub trained: Option<Trained>,
    pub profiles: Option<Vec<ColumnProfile>>,
    pub calibrations: Vec<Calibration>,
    /// What a unit too few and a unit too many cost, if the model aims at the least such cost.
    pub unit_costs: Option<[f64; 2]>,
    /// The column of the groups, if it ranks.
    pub group: Option<String>,
    /// If it forecasts, how a history becomes the columns of the schema.
    pub plan: Option<Plan>,
    /// The version of the file that it was read from, if it was.
    pub format: Option<u32>,
}

impl Contents {
    /// Only what every model has.
    pub fn new(task: Task, schema: Schema, targets: Vec<TargetColumn>, node: Node) -> Self {
        let (costs, class_shares, prior_shift, members, importances, trained, profiles, format) =
            Default::default();
        Self {
            task,
            schema,
            targets,
            node,
            costs,
            class_shares,
            prior_shift,
            members,
            importances,
            trained,
            profiles,
            calibrations: Vec::new(),
            unit_costs: None,
            group: None,
            plan: None,
            format,
        }
    }

    fn check(&self) -> Result<()> {
        let Self { task, schema, targets, costs, node, .. } = self;
        let (outputs, columns) = (node.n_outputs(), schema.fields().len());
        check::saved(node.n_features() == schema.n_features(), "the columns do not fit the model")?;
        check::saved(outputs > 0, "the model cannot place new rows")?;
        let lengths = self
            .importances
            .iter()
            .map(|own| own.values.len())
            .chain(self.profiles.iter().map(Vec::len));
        check::saved(
            lengths.into_iter().all(|length| length == columns),
            "a column's record is missing",
        )?;
        let are_shares = |shares: &Vec<f64>| {
            shares.len() == outputs && shares.iter().all(|share| share.is_finite() && *share >= 0.0)
        };
        let mut shares = self.class_shares.iter().chain(&self.prior_shift);
        check::saved(shares.all(are_shares), "the class shares do not fit the model")?;
        let counts: Vec<_> =
            targets.iter().map(|target| target.classes().map(<[_]>::len)).collect();
        let fits = match counts[..] {
            [] => matches!(
                (task, outputs),
                (Task::Cluster, 1) | (Task::Outliers, 2) | (Task::Reduce, _)
            ),
            [None] if *task == Task::Rank => {
                outputs == 1 && self.group.is_some() && costs.is_none()
            }
            [None] if *task == Task::Forecast => outputs == 1 && costs.is_none(),
            _ if *task != if counts[0].is_some() { Task::Classify } else { Task::Regress } => false,
            [Some(classes)] => {
                classes == outputs && costs.iter().all(|c| c.costs().nrows() == classes)
            }
            [first @ (None | Some(2)), ..] => counts == vec![first; outputs] && costs.is_none(),
            _ => false,
        };
        check::saved(
            fits && self.plan.is_some() == (*task == Task::Forecast),
            "the targets do not fit the model",
        )?;
        check::saved(
            self.unit_costs.iter().flatten().all(|cost| cost.is_normal() && *cost > 0.0),
            "a cost is out of range",
        )?;
        self.plan.iter().try_for_each(Plan::check)?;
        self.check_calibrations()
    }
}

impl Model {
    #[doc(hidden)]
    pub fn new(contents: Contents) -> Result<Self> {
        const CELLS_PER_BLOCK: usize = 1 << 22;
        const FEWEST_ROWS: usize = 1024;
        contents.check()?;
        let widths = contents.node.leaves().into_iter().map(|(_, leaf)| leaf.n_features());
        let block =
            (CELLS_PER_BLOCK / widths.fold(contents.node.n_outputs(), usize::max)).max(FEWEST_ROWS);
        Ok(Self { contents, block, level: None })
    }

    #[doc(hidden)]
    pub fn into_contents(self) -> Contents {
        self.contents
    }

    /// The name of the learner, as on the command line, or `blend` if there are several.
    pub fn name(&self) -> &str {
        if let [only] = self.members() { &only.model } else { BLEND }
    }

    /// The learner's parameters. A blend has none but those of its [members](Self::members).
    pub fn params(&self) -> &[(String, Value)] {
        if let [only] = self.members() { &only.params } else { &[] }
    }

    /// The learners whose predictions are combined, the heaviest first. There may be just one.
    pub fn members(&self) -> &[Member] {
        &self.contents.members
    }

    /// What the model does.
    pub fn task(&self) -> Task {
        self.contents.task
    }

    /// The columns that a table must have, and how each is read.
    pub fn fields(&self) -> &[Field] {
        self.contents.schema.fields()
    }

    /// The columns that the model predicts.
    pub fn targets(&self) -> &[TargetColumn] {
        &self.contents.targets
    }

    /// The classes in sorted order, which is that of the columns of probabilities, if the model has one
    /// target and that holds classes.
    pub fn classes(&self) -> Option<&[String]> {
        if let [only] = self.targets() { only.classes() } else { None }
    }

    /// The costs that its decisions minimise, true classes down and predicted across, if it has any.
    pub fn costs(&self) -> Option<&DMatrix<f64>> {
        self.contents.costs.as_ref().map(CostMatrix::costs)
    }

    /// What a unit too few and a unit too many cost, if its predictions aim at the least such cost.
    pub fn unit_costs(&self) -> Option<[f64; 2]> {
        self.contents.unit_costs
    }

    /// The importance of each column, as measured at training. Linear models have
    /// [`equations`](Self::equations) instead.
    pub fn importances(&self) -> Option<&ColumnImportances> {
        self.contents.importances.as_ref()
    }

    /// When and how well it was trained. A file of format 1 does not tell.
    pub fn trained(&self) -> Option<&Trained> {
        self.contents.trained.as_ref()
    }

    /// What each of the [columns](Self::fields) looked like at training. A file of format 1 does not tell, nor
    /// does a model that was fitted by hand.
    pub fn profiles(&self) -> Option<&[ColumnProfile]> {
        self.contents.profiles.as_deref()
    }

    /// The model for a population with other class shares, given as (class, share) for every class.
    pub fn with_priors(mut self, priors: &[(impl AsRef<str>, f64)]) -> Result<Self> {
        let classes = self.contents.targets.first().and_then(|target| target.classes.as_ref());
        let Some(classes) = classes.filter(|_| self.contents.class_shares.is_some()) else {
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
        self.contents.prior_shift = Some(shares);
        self.with_sound_sets()
    }

    /// How the columns become features.
    pub fn schema(&self) -> &Schema {
        &self.contents.schema
    }

    /// The fitted tree, which takes those features.
    pub fn node(&self) -> &Node {
        &self.contents.node
    }

    /// One prediction for each row of `table`, whose columns are found by name.
    pub fn predict(&self, table: &Table) -> Result<Predictions<'_>> {
        self.check_by_rows()?;
        self.predict_rows(table)
    }

    pub(crate) fn predict_rows(&self, table: &Table) -> Result<Predictions<'_>> {
        let Contents { task, targets, costs, class_shares, prior_shift, .. } = &self.contents;
        let encoded = self.schema().encode(table)?;
        let mut outputs = self.outputs(encoded.x.view())?;
        let covers =
            self.level.map(|level| self.covers(encoded.x.view(), &outputs, level)).transpose()?;
        if let Some((before, now)) = class_shares.as_ref().zip(prior_shift.as_ref()) {
            outputs = adjust_priors(Probabilities(outputs), before, now)?.0;
        }
        let has_probabilities = self.node().has_probabilities();
        let oddities = Oddities::of(self.schema(), self.profiles(), table, &encoded);
        let mut predictions =
            Predictions::new(*task, targets, costs.as_ref(), has_probabilities, outputs, oddities)?;
        predictions.covers = covers.unwrap_or_default();
        Ok(predictions)
    }

    fn outputs(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        if x.nrows() <= self.block {
            return self.node().outputs(x);
        }
        let mut outputs = DMatrix::zeros(x.nrows(), self.node().n_outputs());
        for first in (0..x.nrows()).step_by(self.block) {
            let rows: Vec<_> = (first..x.nrows().min(first + self.block)).collect();
            let own = self.node().outputs(x.select_rows(&rows).view())?;
            outputs.rows_mut(first, rows.len()).copy_from(&own);
        }
        Ok(outputs)
    }
}
