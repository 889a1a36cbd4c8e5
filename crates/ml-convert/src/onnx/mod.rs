//! Writing a model's graph as an ONNX file.

mod proto;

use std::collections::HashMap;
use std::path::Path;

use ml_core::graph::{Attribute, Cells, Element, Graph, Operation, Value};
use ml_core::{Error, Result, check};
use ml_model::output::write_atomically;
use ml_model::{Model, internal};
use prost::Message;

/// Those of ONNX 1.15, the first that can trim a text.
const IR_VERSION: i64 = 9;
const OPERATOR_SETS: [(&str, i64); 3] = [("", 20), ("ai.onnx.ml", 3), (RUNTIME_DOMAIN, 1)];
const RUNTIME_DOMAIN: &str = "com.microsoft";

/// A model with its preprocessing, as an ONNX file.
///
/// ```
/// use ml_model::{Error, Model, Schema, prelude::*};
///
/// let table = ml_data::examples::penguins();
/// let schema = Schema::of_columns(&table, &["island", "bill_length_mm"])?;
/// let tree = ml_ensemble::DecisionTreeClassifier::new().fit_dataset(&schema.classification(&table, "species")?)?;
///
/// let onnx = ml_convert::Onnx::of(&Model::from_fitted(schema, tree)?)?;
/// assert_eq!((onnx.inputs[0].element, onnx.inputs[1].element), ("string", "double"));
/// assert_eq!((&*onnx.outputs[1].name, onnx.outputs[1].width), ("probabilities", Some(3)));
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Onnx {
    /// The file.
    pub bytes: Vec<u8>,
    /// One for each of the model's columns.
    pub inputs: Vec<Port>,
    /// `prediction`, and for classes `probabilities`.
    pub outputs: Vec<Port>,
    /// Whether only ONNX Runtime runs it. The model then knows rare values by their hashes, which no standard
    /// operator computes.
    pub needs_onnx_runtime: bool,
}

/// An input or output of an ONNX file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Port {
    /// Its name.
    pub name: String,
    /// `double`, `string` or `int64`.
    pub element: &'static str,
    /// Its shape is rows × this, or else just rows.
    pub width: Option<usize>,
    /// What it holds, in words.
    pub meaning: String,
}

impl Onnx {
    /// Fails, with its name, at a column or a part of the `model` that ONNX cannot express.
    pub fn of(model: &Model) -> Result<Self> {
        let graph = Graph::default();
        let [inputs, mut outputs] = model.export(&graph)?;
        if let Some(input) =
            inputs.iter().find(|input| outputs.iter().any(|own| own.name == input.name))
        {
            return Err(Error::Unsupported(format!(
                "the ONNX file has an output called {:?}, so no column can be; rename it and train again",
                input.name
            )));
        }
        // Each output needs a value of its own to bear its name.
        outputs.iter_mut().for_each(|own| own.tensor = own.tensor.apply("Identity", Vec::new()));
        let node = nodes(graph.finish(), &inputs, &outputs);
        let is_used = |domain: &str| node.iter().any(|own| own.domain == domain);
        let sets = OPERATOR_SETS.into_iter().filter(|set| is_used(set.0));
        let opset_import = sets
            .map(|(domain, version)| proto::OperatorSet { domain: domain.to_owned(), version })
            .collect();
        let needs_onnx_runtime = is_used(RUNTIME_DOMAIN);
        let [input, output] =
            [&inputs, &outputs].map(|ports| ports.iter().map(value_info).collect());
        let file = proto::Model {
            ir_version: IR_VERSION,
            producer_name: "ml-rs".to_owned(),
            producer_version: env!("CARGO_PKG_VERSION").to_owned(),
            graph: proto::Graph { node, name: "model".to_owned(), input, output },
            opset_import,
        };
        check::limit("the ONNX file's bytes", file.encoded_len(), i32::MAX as usize)?;
        let [inputs, outputs] =
            [inputs, outputs].map(|ports| ports.into_iter().map(Port::of).collect());
        Ok(Self { bytes: file.encode_to_vec(), inputs, outputs, needs_onnx_runtime })
    }

    /// Writes the file, which appears whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), &self.bytes)
    }
}

impl Port {
    fn of(internal::Port { name, element, width, meaning, .. }: internal::Port<'_>) -> Self {
        let element = match element {
            Element::Text => "string",
            Element::Integer => "int64",
            _ => "double",
        };
        Self { name, element, width, meaning }
    }
}

/// The `operations` that the `outputs` depend on.
fn nodes(
    operations: Vec<Operation>,
    inputs: &[internal::Port<'_>],
    outputs: &[internal::Port<'_>],
) -> Vec<proto::Node> {
    let mut is_needed = vec![false; operations.len()];
    outputs.iter().for_each(|own| is_needed[own.tensor.value.0] = true);
    for (index, operation) in operations.iter().enumerate().rev() {
        if is_needed[index] {
            operation.inputs.iter().for_each(|input| is_needed[input.0] = true);
        }
    }
    let named: HashMap<_, _> =
        inputs.iter().chain(outputs).map(|own| (own.tensor.value, &own.name)).collect();
    // No column's name starts with a space.
    let name = |value: Value| {
        named.get(&value).map_or_else(|| format!(" {}.{}", value.0, value.1), |&own| own.clone())
    };
    let node = |(index, operation): (usize, Operation)| {
        let (domain, op_type) = operation.name.rsplit_once('.').unwrap_or(("", operation.name));
        proto::Node {
            input: operation.inputs.into_iter().map(name).collect(),
            output: (0..operation.n_outputs).map(|place| name((index, place))).collect(),
            op_type: op_type.to_owned(),
            attribute: operation.attributes.into_iter().map(attribute).collect(),
            domain: domain.to_owned(),
        }
    };
    operations
        .into_iter()
        .enumerate()
        .filter(|own| is_needed[own.0] && !own.1.name.is_empty())
        .map(node)
        .collect()
}

fn attribute((name, value): (&str, Attribute)) -> proto::Attribute {
    let named = proto::Attribute { name: name.to_owned(), ..Default::default() };
    match value {
        Attribute::Integer(own) => proto::Attribute { kind: 2, i: Some(own), ..named },
        Attribute::Text(own) => proto::Attribute { kind: 3, s: Some(own.to_owned()), ..named },
        Attribute::Tensor(shape, cells) => {
            proto::Attribute { kind: 4, t: Some(tensor(&shape, cells)), ..named }
        }
        Attribute::Integers(ints) => proto::Attribute { kind: 7, ints, ..named },
        Attribute::Texts(strings) => proto::Attribute { kind: 8, strings, ..named },
    }
}

fn tensor(shape: &[usize], cells: Cells) -> proto::Tensor {
    let of = |element: Element| proto::Tensor {
        dims: shape.iter().map(|&size| size as i64).collect(),
        data_type: element as i32,
        ..Default::default()
    };
    match cells {
        Cells::Numbers(double_data) => proto::Tensor { double_data, ..of(Element::Number) },
        Cells::Integers(int64_data) => proto::Tensor { int64_data, ..of(Element::Integer) },
        Cells::Texts(string_data) => proto::Tensor { string_data, ..of(Element::Text) },
    }
}

fn value_info(port: &internal::Port<'_>) -> proto::ValueInfo {
    let rows = proto::Dimension { dim_value: None, dim_param: Some("rows".to_owned()) };
    let columns =
        port.width.map(|width| proto::Dimension { dim_value: Some(width as i64), dim_param: None });
    let shape = proto::Shape { dim: [rows].into_iter().chain(columns).collect() };
    let tensor_type = proto::TensorType { elem_type: port.element as i32, shape };
    proto::ValueInfo {
        name: port.name.clone(),
        kind: proto::Type { tensor_type },
        doc_string: port.meaning.clone(),
    }
}
