//! Fitting wide data in the span of its rows.
//!
//! The loss ignores any part of the coefficients outside that span, and the penalty is the same in any
//! orthonormal basis. So the rows' coordinates pose the same problem with one column for each row, which
//! is few enough for the solver to learn the correlations between them.

use ml_core::nalgebra::DMatrix;
use ml_core::{Classes, ColumnKinds, Result, Samples};
use ml_linalg::{Design, LinearPredictor, Qr, View, multiply};

use super::curvature::Detail;
use crate::units::{GradedQr, column_norms};

pub(super) struct RowSpace {
    origin: Vec<f64>,
    /// Features × rows, with orthonormal columns.
    basis: DMatrix<f64>,
}

impl RowSpace {
    /// Whether the solver would keep more of the curvature in the span, or find it much cheaper.
    pub(super) fn helps(data: &Samples<'_, Classes>) -> bool {
        // Sparse rows are made dense only up to this many cells.
        const MOST_SPARSE_CELLS: usize = 1 << 21;
        let (rows, columns, x) = (data.nrows(), data.ncols(), data.x());
        let outputs = super::objective::outputs_for(data.target().n_classes());
        let narrow = Detail::for_shape(rows + 1, outputs, false);
        let gains = columns > 2 * rows
            || Detail::for_shape(columns + 1, outputs, x.is_sparse()) == Detail::Diagonal;
        let affordable = !x.is_sparse() || rows * columns <= MOST_SPARSE_CELLS;
        columns > rows && narrow != Detail::Diagonal && gains && affordable
    }

    /// How many iterations on the features cost less than finding the span, if that is enough for many
    /// problems, which should then try those first.
    pub(super) fn worth_in_iterations(data: &Samples<'_, Classes>) -> Option<usize> {
        const LEAST: usize = 60;
        let outputs = super::objective::outputs_for(data.target().n_classes());
        let detail = Detail::for_shape(data.ncols() + 1, outputs, data.x().is_sparse());
        let worth = data.nrows() * if data.x().is_sparse() { 4 } else { 1 } / (4 + outputs);
        (detail == Detail::Diagonal && worth >= LEAST).then_some(worth)
    }

    /// The span of the rows less `origin`, and the data in its coordinates.
    pub(super) fn new<'a>(
        data: &Samples<'_, Classes>,
        origin: &[f64],
    ) -> Result<(Self, Samples<'a, Classes>)> {
        // Beyond this ratio of lengths, a long column would drown the others in every row.
        const MOST_RATIO: f64 = 1e5;
        let design = Design::shifted(data.x(), origin.to_vec());
        let x = design.to_matrix(None);
        let norms = column_norms(&x);
        let longest = norms.iter().copied().fold(0.0, f64::max);
        let uneven = norms.iter().any(|&norm| norm > 0.0 && norm * MOST_RATIO < longest);
        let spanning =
            if uneven { GradedQr::new(&x)?.rotated().transpose() } else { x.transpose() };
        let basis = Qr::new(spanning)?.q();
        let coordinates = multiply(&x, &basis);
        let kinds = ColumnKinds::numbers(basis.ncols());
        Ok((
            Self { origin: origin.to_vec(), basis },
            data.with_features(coordinates.into(), kinds)?,
        ))
    }

    /// The predictor of the features that equals one of the coordinates.
    pub(super) fn widen(&self, narrow: &LinearPredictor) -> Result<LinearPredictor> {
        let coefficients = multiply(narrow.coefficients(), View::from(&self.basis).transpose());
        LinearPredictor::new(coefficients, &self.origin, narrow.intercepts().to_vec())
    }
}
