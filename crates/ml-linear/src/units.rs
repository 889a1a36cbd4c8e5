//! Working with columns whose units differ by many orders of magnitude.

use ml_core::Result;
use ml_core::nalgebra::DMatrix;
use ml_linalg::Qr;

/// The length of each column, even where its square is out of range.
pub(crate) fn column_norms(matrix: &DMatrix<f64>) -> Vec<f64> {
    let norm = |column: &[f64]| {
        let unit = column.iter().fold(f64::MIN_POSITIVE, |unit, cell| unit.max(cell.abs()));
        unit * column.iter().map(|cell| (cell / unit).powi(2)).sum::<f64>().sqrt()
    };
    matrix.as_slice().chunks_exact(matrix.nrows()).map(norm).collect()
}

/// `matrix` with each row multiplied by its `factor`.
pub(crate) fn scale_rows(mut matrix: DMatrix<f64>, factor: impl Fn(usize) -> f64) -> DMatrix<f64> {
    let factors: Vec<f64> = (0..matrix.nrows()).map(factor).collect();
    for column in matrix.as_mut_slice().chunks_exact_mut(factors.len().max(1)) {
        column.iter_mut().zip(&factors).for_each(|(cell, factor)| *cell *= factor);
    }
    matrix
}

/// A QR decomposition that takes the longest columns first. They then fill only the first rows of R,
/// and the other rows keep the digits of the short columns.
pub(crate) struct GradedQr {
    /// The column that stands at each place.
    pub(crate) order: Vec<usize>,
    pub(crate) qr: Qr,
}

impl GradedQr {
    pub(crate) fn new(x: &DMatrix<f64>) -> Result<Self> {
        let (norms, mut order) = (column_norms(x), (0..x.ncols()).collect::<Vec<_>>());
        order.sort_by(|&a, &b| norms[b].total_cmp(&norms[a]));
        Ok(Self { qr: Qr::new(x.select_columns(&order))?, order })
    }

    /// Qᵀ x: R with its columns back in their places.
    pub(crate) fn rotated(&self) -> DMatrix<f64> {
        let mut places = vec![0; self.order.len()];
        self.order.iter().enumerate().for_each(|(place, &column)| places[column] = place);
        self.qr.r().select_columns(&places)
    }
}
