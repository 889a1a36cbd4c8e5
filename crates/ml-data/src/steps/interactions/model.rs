//! The combinations of columns that were chosen.

use ml_core::graph::{Answers, Element, Export, Operand, Tensor};
use ml_core::random::task_seed;
use ml_core::rowwise;
use ml_core::{
    ColumnKind, ColumnKinds, Error, Features, Model, OwnedFeatures, Result, Source, Transformer,
    check,
};
use serde::{Deserialize, Serialize};

use crate::steps::columnwise;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Operation {
    Difference,
    Sum,
    Product,
    Ratio,
    /// The [`key`] of each combination that has a code, in order.
    Cross(Vec<u64>),
}

impl Operation {
    pub(super) const ARITHMETIC: [Self; 4] =
        [Self::Difference, Self::Ratio, Self::Product, Self::Sum];
}

/// A hash of some category cells. Missing is a level of its own.
pub(super) fn key(cells: impl IntoIterator<Item = f64>) -> u64 {
    cells
        .into_iter()
        .fold(0, |key, cell| task_seed(key, if cell.is_nan() { u64::MAX } else { cell as u64 }))
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Added {
    /// At least two, in order.
    pub columns: Vec<usize>,
    pub operation: Operation,
}

impl Added {
    pub(super) fn value(&self, cell: impl Fn(usize) -> f64) -> f64 {
        let (a, b) = (cell(self.columns[0]), cell(self.columns[1]));
        let value = match &self.operation {
            Operation::Difference => a - b,
            Operation::Sum => a + b,
            Operation::Product => a * b,
            Operation::Ratio => a / b,
            Operation::Cross(keys) => {
                let code =
                    keys.binary_search(&key(self.columns.iter().map(|&column| cell(column))));
                code.map_or(f64::NAN, |code| code as f64)
            }
        };
        // The rows may be of `f32`.
        if (value as f32).is_finite() { value } else { f64::NAN }
    }
}

/// A fitted [`Interactions`](super::Interactions).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "(Vec<ColumnKind>, Vec<Added>)")]
pub struct InteractionsModel {
    kinds: Vec<ColumnKind>,
    added: Vec<Added>,
}

impl InteractionsModel {
    pub(super) fn new(kinds: Vec<ColumnKind>, added: Vec<Added>) -> Result<Self> {
        let is_sound = |Added { columns, operation }: &Added| {
            let are_known = columns.len() > 1
                && columns.is_sorted()
                && columns[columns.len() - 1] < kinds.len();
            are_known && !matches!(operation, Operation::Cross(keys) if !keys.is_sorted())
        };
        check::saved(added.iter().all(is_sound), "a combination of columns is out of order")?;
        Ok(Self { kinds, added })
    }
}

impl TryFrom<(Vec<ColumnKind>, Vec<Added>)> for InteractionsModel {
    type Error = Error;
    fn try_from((kinds, added): (Vec<ColumnKind>, Vec<Added>)) -> Result<Self> {
        Self::new(kinds, added)
    }
}

impl Model for InteractionsModel {
    fn n_features(&self) -> usize {
        self.kinds.len()
    }
}

impl Transformer for InteractionsModel {
    fn output_kinds(&self) -> ColumnKinds {
        let kind = |added: &Added| match &added.operation {
            Operation::Cross(keys) => ColumnKind::Category { levels: keys.len() as u32 },
            _ => ColumnKind::Number,
        };
        self.kinds.iter().copied().chain(self.added.iter().map(kind)).collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        let name = |Added { columns, operation }: &Added| {
            let names: Vec<_> = columns.iter().map(|&column| input[column].as_str()).collect();
            names.join(match operation {
                Operation::Difference => " − ",
                Operation::Sum => " + ",
                Operation::Product => " × ",
                Operation::Ratio => " ÷ ",
                Operation::Cross(_) => " with ",
            })
        };
        input.iter().cloned().chain(self.added.iter().map(name)).collect()
    }

    fn sources(&self) -> Vec<Source> {
        let source = |added: &Added| {
            let mut source = Source::of_few(added.columns.clone(), "");
            source.treatments.clear();
            source
        };
        (0..self.kinds.len()).map(Source::same).chain(self.added.iter().map(source)).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        columnwise::refuse_sparse("Interactions", x)?;
        let width = self.kinds.len();
        rowwise::apply(x, width, width + self.added.len(), |cells, output| {
            output.extend(cells);
            output.extend(
                (width..).zip(self.added.iter().map(|own| own.value(|column| cells[column].1))),
            );
        })
    }
}

impl Export for InteractionsModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let value = |Added { columns, operation }: &Added| {
            let (a, b) = (x.column(columns[0]), x.column(columns[1]));
            let value = match operation {
                Operation::Difference => a - b,
                Operation::Sum => a + b,
                Operation::Product => a * b,
                Operation::Ratio => a / b,
                Operation::Cross(keys) => {
                    let cells =
                        columns.iter().map(|&j| x.column(j).filled(-1.0).cast(Element::Integer));
                    let key = cells.fold(0_i64.within(x.graph), Tensor::task_seed);
                    let (keys, codes) = keys.iter().map(|key| key.cast_signed()).zip(0..).unzip();
                    let code = key.translate(keys, codes, -1).number();
                    code.below(0.0).choose(f64::NAN, code)
                }
            };
            value.cast(Element::Single).number().abs().below(f64::INFINITY).choose(value, f64::NAN)
        };
        Ok(Tensor::beside([x].into_iter().chain(self.added.iter().map(value))).into())
    }
}
