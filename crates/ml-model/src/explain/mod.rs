//! Why a model answers as it does for a row: how much each of its columns moved the result.

mod background;
mod nodes;
mod reasons;
mod sampling;
mod shares;

use std::fmt;

use ml_catalog::Task;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::scores::argmax;
use ml_core::{Error, Features, Result, VectorRegressor};
use ml_table::Table;

pub use reasons::Reason;

use crate::model::Model;
use nodes::{Input, Method, method};
use shares::{LEAST_PROBABILITY, Shares};

/// Each row's result as a base and a contribution from every column, which add up to it.
///
/// The result is the predicted number, the log odds of a class, an outlier score or a component; for a cluster it
/// is 1, for being in it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Explanations {
    /// For each row, the result before any of its cells is known.
    pub base: Vec<f64>,
    /// Rows × the model's [columns](Model::fields).
    pub contributions: DMatrix<f64>,
    /// For each row, the index of the class, target, cluster or component that is explained.
    pub outputs: Vec<usize>,
}

/// A model that is ready to explain its answers. It can serve many threads.
pub struct Explainer<'m> {
    model: &'m Model,
    method: Method<'m>,
    /// Unless each row's own class or cluster is explained.
    output: Option<usize>,
}

impl fmt::Debug for Explainer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Explainer").field("output", &self.output).finish_non_exhaustive()
    }
}

impl Model {
    /// How much each column moved the result of each row of `table`; see [`explainer`](Self::explainer).
    pub fn explain(&self, table: &Table) -> Result<Explanations> {
        self.explainer(None)?.explain(table)
    }

    /// What explains the class, target or component called `output`. By default that is the positive one of two
    /// classes, the predicted one of more, or else the first.
    ///
    /// Trees and linear models get exact Shapley values, and others seeded estimates.
    ///
    /// ```
    /// use ml_model::{Error, Model, Schema, prelude::*};
    ///
    /// let table = ml_data::examples::penguins();
    /// let schema = Schema::of_columns(&table, &["species", "flipper_length_mm", "sex"])?;
    /// let trees = ml_ensemble::RandomForestRegressor::new().fit_dataset(&schema.regression(&table, "body_mass_g")?)?;
    /// let model = Model::from_fitted(schema, trees)?;
    ///
    /// let explainer = model.explainer(None)?;
    /// let explanations = explainer.explain(&table)?;
    /// let sum = explanations.base[0] + explanations.contributions.row(0).sum();
    /// assert!((sum - model.predict(&table)?.numbers()?[0]).abs() < 1e-6);
    /// println!("{}", explainer.reasons(&table, &explanations, 3)?[0][0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn explainer(&self, output: Option<&str>) -> Result<Explainer<'_>> {
        self.check_by_rows()?;
        let (schema, names) = (self.schema(), self.output_names());
        let output = match (output, self.targets()) {
            (Some(name), [only]) if let Some(classes) = &only.classes => {
                Some(classes.code_of(name, "class")?)
            }
            (Some(name), _) => {
                let place = names.iter().position(|own| own == name);
                Some(place.ok_or_else(|| Error::unknown_name("output", name, &names))?)
            }
            (None, [only]) if only.classes.is_some() => {
                only.positive().map(|_| usize::from(!only.first_is_positive))
            }
            (None, _) => (self.task() != Task::Cluster).then_some(0),
        };
        let terms = schema
            .vocabularies()
            .flat_map(|(field, terms)| std::iter::repeat_n(field, terms.len()));
        let owners = (0..schema.n_singles()).chain(schema.word_fields()).chain(terms);
        let input = Input {
            owners: owners.collect::<Vec<_>>().into(),
            n_columns: schema.fields().len(),
            background: self.background().map(Into::into),
        };
        Ok(Explainer { model: self, method: method(self.node(), &input)?, output })
    }

    /// The name of each class, target, cluster or component that can be explained.
    pub fn output_names(&self) -> Vec<String> {
        let node = self.node();
        match self.task() {
            _ if let Some(classes) = self.classes() => classes.to_vec(),
            task if task.has_target() => {
                self.targets().iter().map(|own| own.name().to_owned()).collect()
            }
            Task::Cluster => {
                (0..ml_core::Clusterer::n_clusters(node)).map(|own| own.to_string()).collect()
            }
            Task::Outliers => vec!["score".to_owned()],
            _ => (1..=node.n_outputs()).map(|number| format!("component_{number}")).collect(),
        }
    }
}

impl Explainer<'_> {
    /// The contributions for each row of `table`. They do not depend on its other rows.
    pub fn explain(&self, table: &Table) -> Result<Explanations> {
        let decides = self.output.is_none() && self.model.task() == Task::Classify;
        let classes = || self.model.predict(table)?.only()?.class_indices();
        self.of_features(
            self.model.schema().encode(table)?.x.view(),
            decides.then(classes).transpose()?.as_deref(),
        )
    }

    /// Without `classes`, and unless one output was asked for, each row's highest is explained.
    pub(crate) fn of_features(
        &self,
        x: Features<'_>,
        classes: Option<&[usize]>,
    ) -> Result<Explanations> {
        const CELLS_PER_TASK: usize = 1 << 20;
        let columns = self.model.fields().len();
        let height = (CELLS_PER_TASK / (columns * self.model.node().n_outputs())).clamp(1, 64);
        let blocks = try_map(x.nrows().div_ceil(height), |block| {
            let rows = Vec::from_iter(block * height..x.nrows().min((block + 1) * height));
            let of_row = |(&row, own): (&usize, Shares)| {
                let highest = || argmax((&own.base + own.parts.column_sum()).iter().copied());
                let output =
                    self.output.or(classes.map(|classes| classes[row])).unwrap_or_else(highest);
                (output, self.result(own, output))
            };
            Ok(rows
                .iter()
                .zip((self.method)(x.select_rows(&rows).view())?)
                .map(of_row)
                .collect::<Vec<_>>())
        })?;
        let rows: Vec<_> = blocks.into_iter().flatten().collect();
        Ok(Explanations {
            base: rows.iter().map(|own| own.1.0).collect(),
            // Adding 0 takes the sign off a zero.
            contributions: DMatrix::from_fn(rows.len(), columns, |row, column| {
                rows[row].1.1[column] + 0.0
            }),
            outputs: rows.iter().map(|own| own.0).collect(),
        })
    }

    /// The base and the contributions of one `output`, in the scale of the result.
    fn result(&self, own: Shares, output: usize) -> (f64, Vec<f64>) {
        let contents = &self.model.contents;
        match &contents.targets[..] {
            _ if contents.task != Task::Classify => own.of(output),
            [_] => {
                let mut scores = if own.are_scores { own } else { own.into_logarithms(0.0) };
                if let Some((before, now)) =
                    contents.class_shares.as_ref().zip(contents.prior_shift.as_ref())
                {
                    for ((score, before), now) in scores.base.iter_mut().zip(before).zip(now) {
                        *score +=
                            if before * now > 0.0 { (now / before).ln() } else { shares::ABSENT };
                    }
                }
                scores.log_odds(output)
            }
            targets => {
                let sign = if targets[output].first_is_positive { -1.0 } else { 1.0 };
                let log_odds = |yes: f64| {
                    (yes.max(LEAST_PROBABILITY) / (1.0 - yes).max(LEAST_PROBABILITY)).ln()
                };
                own.map(|_, yes| sign * log_odds(yes)).of(output)
            }
        }
    }
}
