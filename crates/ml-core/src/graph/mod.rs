//! A fitted model as a graph of ONNX operators, which `ml-convert` writes to a file.
//!
//! All arithmetic is in `f64`, so that a cell on a threshold goes the same way as it does here.

mod codes;
mod tensor;

use std::cell::RefCell;

pub use tensor::{Operand, Tensor};

use crate::{Model, PresentClasses, Result};

/// A model or fitted step that can say how it computes.
pub trait Export: Model {
    /// Its answers for `x`, which is rows × features.
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>>;
}

/// What a model makes of some rows. Each has a row for each of them.
#[derive(Debug, Clone, Copy)]
pub struct Answers<'g> {
    /// Probabilities, numbers, the cluster, or the outlier score.
    pub outputs: Tensor<'g>,
    /// A classifier's scores, or the columns that a step gives.
    pub scores: Tensor<'g>,
}

impl<'g> Answers<'g> {
    /// For scores whose softmax is the probabilities.
    pub fn of_logits(scores: Tensor<'g>) -> Self {
        Self { outputs: scores.softmax(), scores }
    }

    /// The same for scores of the present `classes`, of which a single column is the margin of the second.
    pub fn of_classes(scores: Tensor<'g>, width: usize, classes: &PresentClasses) -> Self {
        let scores = if width == 1 { scores * vec![-0.5, 0.5] } else { scores };
        Self::of_logits(scores.expand(classes, f64::NEG_INFINITY))
    }
}

impl<'g> From<Tensor<'g>> for Answers<'g> {
    fn from(outputs: Tensor<'g>) -> Self {
        Self { outputs, scores: outputs }
    }
}

/// Operations, each of which takes only results of earlier ones.
#[derive(Debug, Default)]
pub struct Graph(RefCell<Vec<Operation>>);

/// One result: the index of its operation, and its place among that operation's outputs.
pub type Value = (usize, usize);

/// One use of an operator.
#[derive(Debug, Clone)]
pub struct Operation {
    /// The operator, after its domain and a point if it has one. Empty for an input of the graph.
    pub name: &'static str,
    pub inputs: Vec<Value>,
    pub attributes: Vec<(&'static str, Attribute)>,
    pub n_outputs: usize,
}

/// A setting of an operator.
#[derive(Debug, Clone)]
pub enum Attribute {
    Integer(i64),
    Text(&'static str),
    Integers(Vec<i64>),
    Texts(Vec<String>),
    /// A shape, and its cells with the last index running fastest.
    Tensor(Vec<usize>, Cells),
}

/// The cells of a constant.
#[derive(Debug, Clone)]
pub enum Cells {
    Numbers(Vec<f64>),
    Integers(Vec<i64>),
    Texts(Vec<String>),
}

/// The types of cell, with the numbers that ONNX gives them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Single = 1,
    Integer = 7,
    Text = 8,
    Number = 11,
    Unsigned = 13,
}

impl Graph {
    /// A value that the caller of the graph will supply.
    pub fn input(&self) -> Tensor<'_> {
        self.add::<1>("", &[], Vec::new())[0]
    }

    /// The `N` results of the operator called `name`.
    pub fn add<const N: usize>(
        &self,
        name: &'static str,
        inputs: &[Tensor<'_>],
        attributes: Vec<(&'static str, Attribute)>,
    ) -> [Tensor<'_>; N] {
        let (mut all, inputs) = (self.0.borrow_mut(), inputs.iter().map(|own| own.value).collect());
        all.push(Operation { name, inputs, attributes, n_outputs: N });
        std::array::from_fn(|place| Tensor { graph: self, value: (all.len() - 1, place) })
    }

    /// A constant of this `shape`.
    pub fn constant(&self, shape: &[usize], cells: Cells) -> Tensor<'_> {
        self.add::<1>("Constant", &[], vec![("value", Attribute::Tensor(shape.to_vec(), cells))])[0]
    }

    /// Takes out all operations, in order.
    pub fn finish(&self) -> Vec<Operation> {
        self.0.take()
    }
}
