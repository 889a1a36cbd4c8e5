//! Learning from a table that has no target: clusters, components and outliers.

mod cluster_count;
mod summaries;

use ml_catalog::{Algorithm, Outcome, TableDefault, Task};
use ml_core::random::DEFAULT_SEED;
use ml_core::settings::{Settings, Value};
use ml_core::{Context, Error, Learner, Model as _, NoTarget, Result, Structure};
use ml_model::internal::{Contents, structure};
use ml_model::{Model, Reason, Trained};
use ml_table::{ColumnType, Table};

pub use summaries::{ClusterSummary, describe_clusters};

use crate::candidate::{Candidate, CandidateReport};
use crate::columns::{ColumnOptions, ColumnReport};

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
    /// What sets each cluster apart, if there are clusters.
    pub clusters: Vec<ClusterSummary>,
    /// The model for new rows, unless the learner cannot place any.
    pub model: Option<Model>,
    /// The learner and its parameters.
    pub learner: CandidateReport,
    /// Every column of the table.
    pub columns: Vec<ColumnReport>,
    /// What was decided from the data and how, one line each.
    pub choices: Vec<String>,
    /// What the user should look into, one line each.
    pub warnings: Vec<String>,
    /// What was done to columns and rows, one line each.
    pub notes: Vec<String>,
}

impl Exploration {
    /// The `most` unusual of the outliers of `table`, which is what was explored, each with the `top` cells that make
    /// it so. There are none after another task.
    pub fn oddities(
        &self,
        table: &Table,
        most: usize,
        top: usize,
    ) -> Result<Vec<(usize, Vec<Reason>)>> {
        let (Structure::Outliers { scores, flags }, Some(model)) = (&self.structure, &self.model)
        else {
            return Ok(Vec::new());
        };
        let mut rows: Vec<_> = (0..flags.len()).filter(|&row| flags[row]).collect();
        rows.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        rows.truncate(most);
        let (odd, explainer) = (table.select(&rows)?, model.explainer(None)?);
        Ok(rows.into_iter().zip(explainer.reasons(&odd, &explainer.explain(&odd)?, top)?).collect())
    }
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

    /// Scores how unusual each row is, by default with `fenced-forest`.
    pub fn outliers() -> Self {
        Self::new(Task::Outliers, "fenced-forest")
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
        Ok(self.algorithm()?.entry().places_new_rows)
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
        let mut choices =
            Vec::from_iter(self.suit_to_table(&mut candidate.algorithm, table.nrows())?);
        let count = self.choose_cluster_count(&mut candidate, &input.data, context)?;
        let (explanation, doubt) = count.unzip();
        choices.extend(explanation);
        let mut warnings = [input.warnings, Vec::from_iter(doubt.flatten())].concat();
        let node = candidate.learn(&input.data, context)?;
        let leaf = node.leaves().first().map_or(&node, |leaf| leaf.1);
        let structure = match leaf.as_transductive() {
            Some(model) => model.training_structure(),
            None => structure(self.task, node.outputs(input.data.x())?),
        };
        let clusters = match &structure {
            Structure::Clusters(clusters) => {
                summaries::summaries(&input.schema, input.data.x(), clusters)
            }
            _ => Vec::new(),
        };
        choices.extend(leaf.summary());
        warnings.extend(node.warnings().iter().map(ToString::to_string));
        let (learner, mut trained) = (CandidateReport::new(&candidate), Trained::default());
        trained.rows = Some(table.nrows());
        let contents = Contents {
            members: vec![learner.member(1.0)],
            trained: Some(trained),
            profiles: Some(input.profiles),
            ..Contents::new(self.task, input.schema, Vec::new(), node)
        };
        let model = candidate
            .algorithm
            .entry()
            .places_new_rows
            .then(|| Model::new(contents))
            .transpose()?;
        Ok(Exploration {
            structure,
            clusters,
            model,
            learner,
            columns: input.columns,
            choices,
            warnings,
            notes: input.notes,
        })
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

    /// Changes a default of the learner that would mislead on a table, and says why.
    fn suit_to_table(&self, algorithm: &mut Algorithm, rows: usize) -> Result<Option<String>> {
        let Some(TableDefault { name, value, reason, .. }) = algorithm.entry().table_default else {
            return Ok(None);
        };
        let Some(value) = value(algorithm, rows).filter(|_| !self.is_set(name)) else {
            return Ok(None);
        };
        algorithm.set(name, &value)?;
        Ok(Some(format!("{name}={value} {reason}")))
    }

    fn is_set(&self, name: &str) -> bool {
        self.settings.iter().any(|(given, _)| Value::parse(given).is_word(name))
    }

    fn algorithm(&self) -> Result<Algorithm> {
        let Some(mut algorithm) =
            Algorithm::named(&self.model)?.into_iter().find(|a| a.task() == self.task)
        else {
            let fitting =
                ml_catalog::models().into_iter().filter(|model| model.tasks[0].0 == self.task);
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
