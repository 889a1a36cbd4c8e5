//! Learning from a table that has no target: clusters, components and outliers.

mod cluster_count;
mod structure;

use ml_core::random::DEFAULT_SEED;
use ml_core::settings::Value;
use ml_core::{Context, Error, Learner, Model as _, NoTarget, Result};
use ml_data::{ColumnType, Table};

pub use structure::Structure;

use crate::blend::Blend;
use crate::candidate::Candidate;
use crate::catalog::Algorithm;
use crate::columns::ColumnOptions;
use crate::model::Contents;
use crate::outcome::Outcome;
use crate::{CandidateReport, ColumnReport, Model, Task};

/// The settings of a run without a target: the library form of `ml cluster`, `ml reduce` and `ml outliers`.
///
/// ```
/// use ml_workflow::{Explorer, Structure, Table};
///
/// let table = Table::read("../../data/penguins.csv")?;
/// let exploration = Explorer::reduce().drop("year").explore(&table)?;
/// assert!(matches!(exploration.structure, Structure::Components(x) if x.shape() == (344, 2)));
/// # Ok::<(), ml_workflow::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Explorer {
    task: Task,
    model: String,
    settings: Vec<(String, Value)>,
    columns: ColumnOptions,
    scales: bool,
    seed: u64,
}

/// What a run without a target found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Exploration {
    /// The answer for each row of the table.
    pub structure: Structure,
    /// The model for new rows, unless the learner cannot place any.
    pub model: Option<Model>,
    /// The learner and its parameters.
    pub learner: CandidateReport,
    /// Every column of the table.
    pub columns: Vec<ColumnReport>,
    /// What was decided from the data and how, one line each.
    pub choices: Vec<String>,
    /// What the user should know, one line each.
    pub warnings: Vec<String>,
}

impl Explorer {
    fn new(task: Task, model: &str) -> Self {
        let columns =
            ColumnOptions { keeps_sentinels: task == Task::Outliers, ..Default::default() };
        let model = model.to_owned();
        Self { task, model, settings: Vec::new(), columns, scales: true, seed: DEFAULT_SEED }
    }

    /// Finds clusters, by default with `kmeans`. Unless it is set, their number is chosen from the data.
    pub fn cluster() -> Self {
        Self::new(Task::Cluster, "kmeans")
    }

    /// Gives each row two components unless more are set, by default with `pca`.
    pub fn reduce() -> Self {
        Self::new(Task::Reduce, "pca").set("n_components", 2)
    }

    /// Scores how unusual each row is, by default with `isolation-forest`.
    pub fn outliers() -> Self {
        Self::new(Task::Outliers, "isolation-forest")
    }

    /// Uses the [model](crate::models) of this name.
    pub fn model(self, name: &str) -> Self {
        Self { model: name.to_owned(), ..self }
    }

    /// Fixes a parameter.
    pub fn set(mut self, parameter: &str, value: impl ToString) -> Self {
        self.settings.push((parameter.to_owned(), Value::parse(&value.to_string())));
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

    /// Leaves columns in their own units, as suits pixels or coordinates. They are otherwise standardised.
    pub fn without_scaling(self) -> Self {
        Self { scales: false, ..self }
    }

    /// Seeds a random learner.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Whether the learner can place new rows, and so will give a [model](Exploration::model).
    pub fn gives_model(&self) -> Result<bool> {
        Ok(self.algorithm()?.places_new_rows())
    }

    /// Explores `table`.
    pub fn explore(&self, table: &Table) -> Result<Exploration> {
        self.explore_with(table, &Context::new())
    }

    /// Explores `table`, with progress reports and cancellation.
    pub fn explore_with(&self, table: &Table, context: &Context<'_>) -> Result<Exploration> {
        let mut candidate = Candidate { scales: self.scales, ..Candidate::new(self.algorithm()?) };
        let input = self.columns.read(table, Outcome::None(NoTarget))?;
        candidate.for_sparse = input.schema.is_sparse();
        let (mut choices, mut warnings) =
            (self.suit_to_table(&mut candidate.algorithm, table.nrows())?, input.warnings);
        if let Some(choice) = self.choose_cluster_count(&mut candidate, &input.data, context)? {
            choices.push(choice.explanation);
            warnings.extend(choice.warning);
        }
        let predictor = candidate.learn(&input.data, context)?;
        let fitted = &predictor.models()[0];
        let outputs =
            predictor.preparation().with_output(input.data.x(), |x| fitted.training_output(x))?;
        choices.extend(fitted.summary());
        warnings.extend(predictor.warnings().iter().map(ToString::to_string));
        let learner = CandidateReport::new(&candidate);
        let contents = Contents {
            task: self.task,
            schema: input.schema,
            targets: Vec::new(),
            costs: None,
            class_shares: None,
            prior_shift: None,
            importances: None,
            blend: Blend::single(&candidate, predictor)?,
        };
        let model =
            candidate.algorithm.places_new_rows().then(|| Model::new(contents)).transpose()?;
        let structure = Structure::new(self.task, outputs);
        Ok(Exploration { structure, model, learner, columns: input.columns, choices, warnings })
    }

    /// Where to draw each row: at its own components, or else at its principal ones.
    #[cfg(feature = "report")]
    pub(crate) fn places(
        &self,
        structure: &Structure,
        table: &Table,
    ) -> Result<ml_core::nalgebra::DMatrix<f64>> {
        if let Structure::Components(own) = structure {
            return Ok(own.clone());
        }
        let pca = Self { columns: self.columns.clone(), scales: self.scales, ..Self::reduce() };
        let principal =
            pca.explore(table).or_else(|_| pca.set("n_components", 1).explore(table))?;
        self.places(&principal.structure, table)
    }

    /// Changes those defaults of a learner that would mislead on a table, and says why.
    fn suit_to_table(&self, algorithm: &mut Algorithm, rows: usize) -> Result<Vec<String>> {
        let crowd = Value::Integer((2.0 * (rows as f64).ln() - 5.0).max(5.0) as u64);
        let (parameter, value, reason) = match algorithm.name() {
            "dbscan" if !self.is_set("eps") => {
                ("min_samples", crowd, "grows with the rows, to pass over chance clumps")
            }
            "mixture" => (
                "reg_covar",
                Value::Number(0.01),
                "keeps components from collapsing onto rounded values",
            ),
            "one-class-svm" => {
                ("nu", Value::Number(0.05), "makes about one row in twenty an outlier")
            }
            _ => return Ok(Vec::new()),
        };
        if self.is_set(parameter) {
            return Ok(Vec::new());
        }
        algorithm.set(parameter, &value)?;
        Ok(vec![format!("{parameter}={value} {reason}")])
    }

    fn is_set(&self, name: &str) -> bool {
        self.settings.iter().any(|(given, _)| Value::parse(given).is_word(name))
    }

    fn algorithm(&self) -> Result<Algorithm> {
        let Some(mut algorithm) =
            Algorithm::named(&self.model)?.into_iter().find(|a| a.task() == self.task)
        else {
            let fitting = crate::models().into_iter().filter(|model| model.tasks[0].0 == self.task);
            let names: Vec<_> = fitting.map(|model| model.name).collect();
            return Err(Error::parameter(
                "the model",
                &self.model,
                format!("one of {}", names.join(", ")),
            ));
        };
        if algorithm.has("seed") {
            algorithm.set("seed", &Value::Integer(self.seed))?;
        }
        self.settings.iter().try_for_each(|(name, value)| algorithm.set(name, value))?;
        Ok(algorithm)
    }
}
