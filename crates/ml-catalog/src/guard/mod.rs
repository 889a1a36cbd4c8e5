//! Nodes that stand between a model and rows that are unlike those it was trained on.

mod bounded;
mod routed;

use ml_core::{Features, OwnedFeatures, Result, rowwise};

pub use bounded::{BoundedModel, Limits};
pub use routed::{Novelty, RoutedModel};

/// Gives a type every prediction trait through its `relay`, which puts a question to the nodes within.
macro_rules! relayed {
    ($type:ty) => {
        impl $crate::IntoNode for $type {
            fn into_node(self) -> Node {
                Node::new(self)
            }
        }

        impl ml_core::VectorRegressor for $type {
            fn n_outputs(&self) -> usize {
                ml_core::VectorRegressor::n_outputs(self.model())
            }

            fn vectors(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
                self.relay(x, Node::outputs)
            }
        }

        impl ml_core::Regressor for $type {
            fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
                let ask = |node: &Node, x: Features<'_>| {
                    Ok(DMatrix::from_vec(x.nrows(), 1, ml_core::Regressor::values(node, x)?))
                };
                Ok(self.relay(x, ask)?.data.into())
            }
        }

        impl ml_core::Classifier for $type {
            fn n_classes(&self) -> usize {
                ml_core::Classifier::n_classes(self.model())
            }

            fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
                self.relay(x, ml_core::Classifier::scores)
            }
        }

        impl ml_core::ProbabilisticClassifier for $type {
            fn probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
                self.relay(x, ml_core::ProbabilisticClassifier::probabilities)
            }
        }

        impl ml_core::MultiLabelClassifier for $type {
            fn n_classes(&self) -> usize {
                ml_core::MultiLabelClassifier::n_classes(self.model())
            }

            fn label_scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
                self.relay(x, ml_core::MultiLabelClassifier::label_scores)
            }
        }

        impl ml_core::ProbabilisticMultiLabel for $type {
            fn label_probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
                self.relay(x, ml_core::ProbabilisticMultiLabel::label_probabilities)
            }
        }
    };
}
use relayed;

/// The cells of one `column` of `x`.
pub fn column_of(x: Features<'_>, column: usize) -> Vec<f64> {
    let mut cells = vec![0.0; x.nrows()];
    ml_core::with_matrix!(x, matrix => match matrix {
        ml_core::Matrix::Dense(x) => x.copy_column(column, 0..x.nrows(), &mut cells),
        ml_core::Matrix::Sparse(x) => for (row, cell) in cells.iter_mut().enumerate() {
            let (columns, values) = ml_core::sparse_row(x, row);
            *cell = columns.binary_search(&column).map_or(0.0, |at| ml_core::Float::to_f64(values[at]));
        },
    });
    cells
}

/// `x` with other cells in some of its columns, which are given in rising order.
pub fn with_columns(x: Features<'_>, columns: &[(usize, Vec<f64>)]) -> Result<OwnedFeatures> {
    if !x.is_sparse() {
        let mut dense = x.to_dense();
        columns.iter().for_each(|(j, cells)| dense.column_mut(*j).copy_from_slice(cells));
        return Ok(dense.into());
    }
    rowwise::apply_indexed(x, x.ncols(), x.ncols(), |row, input, output| {
        let is_kept =
            |cell: &&(usize, f64)| columns.binary_search_by_key(&cell.0, |own| own.0).is_err();
        output.extend(columns.iter().map(|(j, cells)| (*j, cells[row])));
        output.extend(input.iter().filter(is_kept));
        output.sort_by_key(|cell| cell.0);
    })
}
