//! A whole model as a graph, from its columns to its decisions.
#![allow(missing_docs)]

use ml_catalog::Task;
use ml_core::graph::{Element, Export, Graph, Tensor};
use ml_core::{OutlierDetector, Result, VectorRegressor};
use ml_table::{ColumnType, Field};

use crate::model::{Contents, Model};

/// An input or output of a graph.
#[derive(Debug, Clone)]
pub struct Port<'g> {
    pub name: String,
    pub tensor: Tensor<'g>,
    pub element: Element,
    /// Its columns, unless it has just a cell for each row.
    pub width: Option<usize>,
    /// What it holds, in words.
    pub meaning: String,
}

impl<'g> Port<'g> {
    fn new(
        name: &str,
        tensor: Tensor<'g>,
        element: Element,
        width: Option<usize>,
        meaning: &str,
    ) -> Self {
        let tensor = if width.is_none() { tensor.reshape(&[0]) } else { tensor };
        Self { name: name.to_owned(), tensor, element, width, meaning: meaning.to_owned() }
    }

    fn input((field, tensor): (&Field, Tensor<'g>)) -> Self {
        let (element, meaning) = match field.column_type() {
            ColumnType::Number => (Element::Number, "a number, or NaN if it is missing"),
            ColumnType::Date => (Element::Number, "days since 1970-01-01, or NaN if it is missing"),
            _ => (Element::Text, "a category, or \"\" if it is missing"),
        };
        Self::new(field.name(), tensor, element, Some(1), meaning)
    }
}

impl Model {
    /// Adds the model to a `graph`, and gives its inputs and outputs.
    #[doc(hidden)]
    pub fn export<'g>(&self, graph: &'g Graph) -> Result<[Vec<Port<'g>>; 2]> {
        self.check_by_rows()?;
        let (inputs, features) = self.schema().export(graph)?;
        let inputs = self.fields().iter().zip(inputs).map(Port::input).collect();
        let (outputs, width) = (self.node().export(features)?.outputs, self.node().n_outputs());
        let names = self.target_names();
        let (tensor, element, width, meaning) = match self.task() {
            Task::Classify => return Ok([inputs, self.export_classes(outputs)]),
            Task::Cluster => {
                (outputs.cast(Element::Integer), Element::Integer, None, "the cluster")
            }
            Task::Outliers => (outputs, Element::Number, None, "the outlier score"),
            Task::Reduce => (outputs, Element::Number, Some(width), "the components"),
            _ => (outputs, Element::Number, (width > 1).then_some(width), names.as_str()),
        };
        let flags = (self.task() == Task::Outliers)
            .then(|| outputs.above(self.node().threshold()).cast(Element::Integer));
        let mut ports = vec![Port::new("prediction", tensor, element, width, meaning)];
        ports.extend(
            flags.map(|own| Port::new("outlier", own, Element::Integer, None, "1 for an outlier")),
        );
        Ok([inputs, ports])
    }

    /// The names of the targets, between commas.
    #[doc(hidden)]
    pub fn target_names(&self) -> String {
        self.targets().iter().map(|own| own.name()).collect::<Vec<_>>().join(", ")
    }

    fn export_classes<'g>(&self, mut shares: Tensor<'g>) -> Vec<Port<'g>> {
        let Contents { targets, costs, class_shares, prior_shift, node, .. } = &self.contents;
        if let Some((before, now)) = class_shares.as_ref().zip(prior_shift.as_ref()) {
            let factors = before
                .iter()
                .zip(now)
                .map(|(&before, now)| if before > 0.0 { now / before } else { 0.0 });
            shares = shares * Vec::from_iter(factors);
            shares = shares.sum().equals(0.0).choose(&now[..], shares);
            shares = shares / shares.sum();
        }
        let labels =
            Vec::from_iter(targets.iter().filter_map(|own| own.classes()).flatten().cloned());
        let (places, width, columns) = match targets.len() {
            1 => (
                costs.iter().fold(shares, |p, own| -p.times(own.costs())).argmax(),
                None,
                labels.clone(),
            ),
            count => {
                let firsts = Vec::from_iter((0..count as i64).map(|target| 2 * target));
                let seconds = labels.iter().skip(1).step_by(2).zip(targets);
                let columns = seconds.map(|(class, target)| format!("{}={class}", target.name()));
                (shares.above(0.5).cast(Element::Integer) + firsts, Some(count), columns.collect())
            }
        };
        let mut ports = vec![Port::new(
            "prediction",
            places.pick(labels),
            Element::Text,
            width,
            &self.target_names(),
        )];
        let meaning = format!("the probabilities of {}", serde_json::Value::from(columns));
        let probabilities =
            Port::new("probabilities", shares, Element::Number, Some(node.n_outputs()), &meaning);
        ports.extend(node.has_probabilities().then_some(probabilities));
        ports
    }
}
