//! A model file for a pipeline that was fitted by hand.

use ml_catalog::{IntoNode, Node, Task};
use ml_core::{Error, Model as _, Result, VectorRegressor, check};
use ml_table::Schema;

use crate::model::{Contents, Model};
use crate::record::{Member, Trained};
use crate::target::TargetColumn;

impl Model {
    /// The model of any pipeline that was `fitted` to the features of `schema`; see the [example](crate).
    ///
    /// Its target is called `target`, and several are `target_1` and so on or, for sets of classes, those classes.
    /// [`with_target_names`](Self::with_target_names) gives them their own names.
    pub fn from_fitted(schema: Schema, fitted: impl IntoNode) -> Result<Self> {
        let (names, node) = (fitted.class_names(), fitted.into_node());
        let names =
            names.unwrap_or_else(|| (0..node.n_outputs()).map(|class| class.to_string()).collect());
        let targets = if node.as_classifier().is_some() {
            vec![TargetColumn::of_classes("target", names)?]
        } else if node.as_multi_label().is_some() {
            names
                .iter()
                .map(|name| TargetColumn::of_classes(name, [0, 1]))
                .collect::<Result<_>>()?
        } else if node.as_regressor().is_some() {
            vec![TargetColumn::of_numbers("target")]
        } else if node.as_vector_regressor().is_some() {
            (1..=names.len())
                .map(|number| TargetColumn::of_numbers(&format!("target_{number}")))
                .collect()
        } else {
            Vec::new()
        };
        Self::from_node(schema, node, targets)
    }

    /// The model of a `node` that takes the features of `schema` and predicts these `targets`, if any.
    pub fn from_node(schema: Schema, node: Node, targets: Vec<TargetColumn>) -> Result<Self> {
        check::count(
            "columns in the fitted model, one for each feature",
            schema.n_features(),
            node.n_features(),
        )?;
        let task = match targets.first() {
            Some(target) if target.classes().is_some() => Task::Classify,
            Some(_) => Task::Regress,
            None if node.as_clusterer().is_some() => Task::Cluster,
            None if node.as_detector().is_some() => Task::Outliers,
            None => Task::Reduce,
        };
        let contents = Contents::new(task, schema, targets, node);
        let model = Self::new(Contents { trained: Some(Trained::default()), ..contents });
        model.map(|model| model.with_name("custom")).map_err(|error| match error {
            Error::Damaged(fault) => {
                Error::Unsupported(format!("the model cannot be saved: {fault}"))
            }
            other => other,
        })
    }

    /// The same model under this [`name`](Self::name) in place of `custom`.
    #[must_use]
    pub fn with_name(mut self, name: &str) -> Self {
        self.contents.members = vec![Member::new(name, Vec::new(), 1.0, name.to_owned())];
        self
    }

    /// The same model with these `names` for its [targets](Self::targets), as [`evaluate`](Self::evaluate) needs.
    pub fn with_target_names(mut self, names: &[impl AsRef<str>]) -> Result<Self> {
        check::count("names, one for each target", self.targets().len(), names.len())?;
        for (target, name) in self.contents.targets.iter_mut().zip(names) {
            target.name = name.as_ref().to_owned();
        }
        Ok(self)
    }
}
