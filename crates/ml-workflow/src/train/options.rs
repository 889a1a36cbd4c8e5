//! What the user can say about a training run.

use ml_catalog::{Algorithm, AnyLearner, IntoNode, OutcomeKind, Task};
use ml_core::settings::Value;
use ml_core::{Learner, Result, WeightKind};
use ml_eval::CalibrationMethod;
use ml_model::MetricName;
use ml_table::{ColumnType, Table};

use crate::candidate::Trend;
use crate::columns::ColumnOptions;
use crate::folds::Folds;

ml_core::choice! {
    /// How much to search. It is counted in work and not in seconds, so that runs repeat.
    #[derive(Default)]
    pub enum Effort {
        /// A few candidates, and about a quarter of the work.
        Quick = "quick",
        /// A few from each family.
        #[default]
        Normal = "normal",
        /// More candidates with smaller steps, and about four times the work.
        Thorough = "thorough",
    }
}

ml_core::choice! {
    /// How candidates are searched.
    #[derive(Default)]
    pub enum Search {
        /// Each on all folds.
        #[default]
        Exhaustive = "exhaustive",
        /// By successive halving, with an estimate from nested cross-validation.
        Halving = "halving",
        /// By 16, 30 or 60 draws from one model's grid, according to the effort, guided by a tree-structured
        /// Parzen estimator. The estimate comes from nested cross-validation.
        TreeParzen = "tpe",
    }
}

/// The settings of a training run: the library form of `ml train`. The default has no [target](Self::target) yet.
///
/// ```
/// use ml_workflow::{Table, Trainer};
///
/// let table = Table::read("../../data/penguins.csv")?;
/// let trainer = Trainer::new("body_mass_g").drop("year").model("knn").grid("n_neighbors", [5, 15]);
/// assert_eq!(trainer.train(&table)?.candidates.len(), 2);
/// # Ok::<(), ml_workflow::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Trainer {
    pub(super) columns: ColumnOptions,
    pub(super) models: Vec<String>,
    pub(super) learners: Vec<AnyLearner>,
    pub(super) trends: Vec<(String, Trend)>,
    /// A fixed parameter is an axis of one value.
    pub(super) axes: Vec<(String, Vec<Value>)>,
    pub(super) task: Option<Task>,
    pub(super) metric: Option<MetricName>,
    pub(super) folds: Folds,
    pub(super) stratify: Option<String>,
    pub(super) positive: Option<String>,
    pub(super) search: Search,
    pub(super) keeps_one: bool,
    pub(super) may_store_rows: bool,
    pub(super) one_standard_error: bool,
    pub(super) tunes_threshold: bool,
    pub(super) averages_folds: bool,
    pub(super) calibration: Option<CalibrationMethod>,
    pub(super) diagnoses: bool,
    pub(super) keeps_details: bool,
    pub(super) skips_folds: bool,
    pub(super) costs: Option<Table>,
    pub(super) unit_costs: Option<[f64; 2]>,
    /// Whether the table is that of a forecast's features.
    pub(super) forecasts: bool,
    pub(super) effort: Effort,
}

impl Trainer {
    /// A run that predicts the column called `target` from all others.
    pub fn new(target: &str) -> Self {
        Self::default().target(target)
    }

    /// Adds a target. Several must all be numbers, or all have two classes.
    pub fn target(mut self, column: &str) -> Self {
        self.columns.targets.push(column.to_owned());
        self
    }

    /// Compares only the [models](crate::models) named this way, at their defaults.
    pub fn model(mut self, name: &str) -> Self {
        self.models.push(name.to_owned());
        self
    }

    /// Compares a learner or pipeline of your own, alone or with [named](Self::model) models. It is called
    /// `custom`, and is estimated and saved like any other.
    ///
    /// It gets the features as the table's [`Schema`](crate::Schema) gives them. If it refuses those, for their
    /// categories, missing cells or sparse terms, it gets the preprocessing of a named model first. A classifier
    /// that has only scores is calibrated.
    ///
    /// ```
    /// use ml_data::{SelectKBest, SimpleImputer, StandardScaler};
    /// use ml_workflow::{Table, Trainer, prelude::*};
    ///
    /// let pipeline = (SimpleImputer::new(), StandardScaler::new(), SelectKBest::new().k(4)).then(ml_svm::Svc::new());
    /// let training = Trainer::new("species").learner(pipeline).train(&Table::read("../../data/penguins.csv")?)?;
    /// assert!(training.estimate.unwrap().value < 0.3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn learner(
        mut self,
        learner: impl Learner<Target: OutcomeKind, Model: IntoNode> + 'static,
    ) -> Self {
        self.learners.push(AnyLearner::new(learner));
        self
    }

    /// Binds the whole model to move only one way as a column of numbers, dates or ordered levels rises. For two
    /// classes, it is the probability of the [positive](Self::positive) one that moves. Only boosting and linear
    /// models can be bound, so the search keeps to those.
    pub fn monotone(mut self, column: &str, trend: Trend) -> Self {
        self.trends.push((column.to_owned(), trend));
        self
    }

    /// Fixes a parameter in every candidate where it has an effect. It is an error if there is none.
    pub fn set(self, parameter: &str, value: impl ToString) -> Self {
        self.grid(parameter, [value])
    }

    /// Tries each value of a parameter in every candidate where it has an effect. It is an error if there is none.
    pub fn grid(mut self, parameter: &str, values: impl IntoIterator<Item: ToString>) -> Self {
        let values = values.into_iter().map(|value| Value::parse(&value.to_string())).collect();
        self.axes.push((parameter.to_owned(), values));
        self
    }

    /// States the task, which is otherwise inferred from the models, the metric and the target.
    pub fn task(self, task: Task) -> Self {
        Self { task: Some(task), ..self }
    }

    /// Chooses by this metric, and not by log loss, cost or RMSE.
    pub fn metric(self, metric: MetricName) -> Self {
        Self { metric: Some(metric), ..self }
    }

    /// Of two classes, names the one that precision and recall are about. It is otherwise the affirmative one
    /// (`1`, `yes`, `true`), or else the rarer.
    pub fn positive(self, class: &str) -> Self {
        Self { positive: Some(class.to_owned()), ..self }
    }

    /// Sets the number of folds, which is otherwise 5, or fewer where rows are few.
    pub fn folds(self, folds: usize) -> Self {
        Self { folds: Folds { count: Some(folds), ..self.folds }, ..self }
    }

    /// Deals the folds this many times, which steadies the choice on a small table.
    pub fn repeats(self, repeats: usize) -> Self {
        Self { folds: Folds { repeats: Some(repeats), ..self.folds }, ..self }
    }

    /// With a [time](Self::time) column, trains only on rows more than `gap` before those validated on.
    pub fn gap(self, gap: f64) -> Self {
        Self { folds: Folds { gap: Some(gap), ..self.folds }, ..self }
    }

    /// Stratifies the folds by a feature, and not by the target.
    pub fn stratify(self, column: &str) -> Self {
        Self { stratify: Some(column.to_owned()), ..self }
    }

    /// Keeps the best single candidate, where no model is named and several would otherwise be blended.
    pub fn without_blending(self) -> Self {
        Self { keeps_one: true, ..self }
    }

    /// Where no model is named, tries neighbours and kernel SVMs in place of random Fourier features. They are otherwise left out,
    /// because their model file holds training rows.
    pub fn allow_stored_rows(self) -> Self {
        Self { may_store_rows: true, ..self }
    }

    /// Takes the earliest candidate within one standard error of the best. Simpler models are listed first.
    pub fn one_standard_error(self) -> Self {
        Self { one_standard_error: true, ..self }
    }

    /// Sets how candidates are searched.
    pub fn search(self, search: Search) -> Self {
        Self { search, ..self }
    }

    /// Validates on each row or group in turn.
    pub fn leave_one_out(self) -> Self {
        Self { folds: Folds { leave_one_out: true, ..self.folds }, ..self }
    }

    /// For two classes, moves the winner's threshold to where the metric is best. The model keeps it as
    /// the equivalent [costs](crate::Model::costs).
    pub fn tune_threshold(self) -> Self {
        Self { tunes_threshold: true, ..self }
    }

    /// Makes the model the mean of the winner's fold models, and not one fit to all rows.
    pub fn average_folds(self) -> Self {
        Self { averages_folds: true, ..self }
    }

    /// Recalibrates every candidate's probabilities on inner folds.
    pub fn calibrate(self, method: CalibrationMethod) -> Self {
        Self { calibration: Some(method), ..self }
    }

    /// Also computes the winner's [`Diagnostics`](crate::Diagnostics), which takes about 40 more fits.
    pub fn diagnose(self) -> Self {
        Self { diagnoses: true, ..self }
    }

    /// Also gives the [out-of-fold predictions](crate::Training::out_of_fold), and
    /// [importances](crate::Training::importances) for a linear model too.
    pub fn keep_details(self) -> Self {
        Self { keeps_details: true, ..self }
    }

    /// Just fits the one named model, and so gives no estimate.
    pub fn without_cross_validation(self) -> Self {
        Self { skips_folds: true, ..self }
    }

    /// Keeps rows that have the same value in this column on one side of every split. For [`Task::Rank`], those are the
    /// rows to order.
    pub fn group(mut self, column: &str) -> Self {
        self.columns.group = Some(column.to_owned());
        self
    }

    /// Validates on rows that are later, by this column of numbers or dates, than those trained on.
    pub fn time(mut self, column: &str) -> Self {
        self.columns.time = Some(column.to_owned());
        self
    }

    /// Weighs the rows by this column, whose [kind](Self::weight_kind) is told from the table.
    pub fn weight(mut self, column: &str) -> Self {
        self.columns.weight = Some(column.to_owned());
        self
    }

    /// States whether the [weights](Self::weight) are counts or relative, which [`WeightKind::of`]
    /// otherwise infers.
    pub fn weight_kind(mut self, kind: WeightKind) -> Self {
        self.columns.weight_kind = Some(kind);
        self
    }

    /// Ignores a column.
    pub fn drop(mut self, column: &str) -> Self {
        self.columns.dropped.push(column.to_owned());
        self
    }

    /// Declares a column's type, which is otherwise inferred.
    pub fn column_type(mut self, column: &str, column_type: ColumnType) -> Self {
        self.columns.types.push((column.to_owned(), column_type));
        self
    }

    /// Declares a column to be ordinal, with these levels from lowest to highest.
    pub fn order(mut self, column: &str, levels: impl IntoIterator<Item = impl ToString>) -> Self {
        self.columns.order(column, levels);
        self
    }

    /// Makes the model minimise expected cost. `costs` has the true classes down its first column and
    /// the predicted classes as the names of the others.
    pub fn costs(self, costs: Table) -> Self {
        Self { costs: Some(costs), ..self }
    }

    /// Makes a model of numbers minimise the cost of its errors, where each unit that it predicts too few costs
    /// `shortage` and each too many `surplus`. It then predicts the quantile shortage / (shortage + surplus).
    pub fn unit_costs(self, shortage: f64, surplus: f64) -> Self {
        Self {
            unit_costs: Some([shortage, surplus]),
            ..self.set("quantile", shortage / (shortage + surplus))
        }
    }

    pub(crate) fn for_forecasts(self) -> Self {
        Self { forecasts: true, ..self }
    }

    /// Sets how much is searched where no model is named.
    pub fn effort(self, effort: Effort) -> Self {
        Self { effort, ..self }
    }

    /// Seeds the folds and every random learner.
    pub fn seed(self, seed: u64) -> Self {
        Self { folds: Folds { seed, ..self.folds }, ..self }
    }

    /// Whether the models are left to the search.
    pub(super) fn is_automatic(&self) -> bool {
        self.models.is_empty() && self.learners.is_empty()
    }

    /// The learners of each model that the user named or gave.
    pub(super) fn named(&self) -> Result<Vec<Vec<Algorithm>>> {
        let custom =
            self.learners.iter().map(|learner| Ok(vec![Algorithm::custom(learner.clone())]));
        self.models.iter().map(|name| Algorithm::named(name)).chain(custom).collect()
    }

    /// Whether the best candidates are blended.
    pub(super) fn is_blended(&self) -> bool {
        self.is_automatic()
            && !self.keeps_one
            && self.search == Search::Exhaustive
            && !self.one_standard_error
    }

    /// The values that were last given for the parameter called `name`.
    pub(super) fn axis(&self, name: &str) -> Option<&[Value]> {
        self.axes.iter().rfind(|axis| Value::parse(&axis.0).is_word(name)).map(|axis| &axis.1[..])
    }

    /// The quantiles that were asked for, unless they come with a loss that has no use for them.
    pub(super) fn quantiles(&self) -> Option<&[Value]> {
        let mut losses = ["loss", "strategy"].into_iter().filter_map(|name| self.axis(name));
        self.axis("quantile")
            .filter(|_| losses.all(|values| values.iter().any(|own| own.is_word("quantile"))))
    }
}
