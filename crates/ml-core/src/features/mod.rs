//! Feature matrices: borrowed, dense or sparse, `f32` or `f64`.

mod dense;
mod float;
mod matrix;
mod owned;
pub mod rowwise;
pub mod sparse;

use std::ops::Range;

use nalgebra::{DMatrix, DMatrixView, Dim, Dyn, RawStorage};
use nalgebra_sparse::CsrMatrix;

pub use dense::Dense;
pub use float::Float;
pub use matrix::{Matrix, sparse_row};
pub use owned::{OwnedFeatures, OwnedMatrix};

use crate::{Error, Result, check};

/// The rows that a learner is fitted on or a model is asked about, borrowed without a copy.
///
/// Calls take `impl Into<Features>`, so pass a reference to a nalgebra matrix or view of any strides,
/// or to a [`CsrMatrix`]. The float type is part of the value, so that algorithms are compiled once, in
/// their own crate; [`with_matrix!`](crate::with_matrix) enters code that is generic over it.
///
/// ```
/// use ml_core::Features;
///
/// let cells = [1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0];
/// let x = Features::row_major(&cells, 3)?;
/// assert_eq!(x.to_dense(), ml_core::nalgebra::dmatrix![1.0, 2.0, 3.0; 4.0, 5.0, 6.0]);
/// # Ok::<(), ml_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub enum Features<'a> {
    /// Single precision.
    F32(Matrix<'a, f32>),
    /// Double precision.
    F64(Matrix<'a, f64>),
}

/// Evaluates one expression for either float type of [`Features`]:
/// `with_matrix!(features, x => generic_function(x))`, where `x` is a [`Matrix`].
#[macro_export]
macro_rules! with_matrix {
    ($features:expr, $matrix:ident => $body:expr) => {
        match $features {
            $crate::Features::F32($matrix) => $body,
            $crate::Features::F64($matrix) => $body,
        }
    };
}

impl<'a> Features<'a> {
    /// Borrows `cells` that are stored row after row, `ncols` to a row.
    pub fn row_major<F: Float>(cells: &'a [F], ncols: usize) -> Result<Self> {
        if ncols == 0 {
            return Err(Error::Empty("columns"));
        }
        let nrows = cells.len().div_ceil(ncols);
        check::count("cells to fill whole rows", nrows * ncols, cells.len())?;
        let view = DMatrixView::from_slice_with_strides(cells, nrows, ncols, ncols, 1);
        Ok(F::wrap(Matrix::Dense(Dense::new(view))))
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        with_matrix!(self, x => x.nrows())
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        with_matrix!(self, x => x.ncols())
    }

    /// Whether zeros are left out of storage.
    pub fn is_sparse(&self) -> bool {
        with_matrix!(self, x => matches!(x, Matrix::Sparse(_)))
    }

    /// The number of cells that are stored.
    pub fn n_stored(&self) -> usize {
        with_matrix!(self, x => match x {
            Matrix::Dense(x) => x.nrows() * x.ncols(),
            Matrix::Sparse(x) => x.nnz(),
        })
    }

    /// Copies `rows` into the row-major `out`, which has room for exactly those.
    pub fn copy_rows<G: Float>(&self, rows: Range<usize>, out: &mut [G]) {
        with_matrix!(self, x => x.copy_rows(rows, out));
    }

    /// Calls `visit` with the column and value of each stored cell of `row`, from left to right.
    #[inline]
    pub fn for_each_stored(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        with_matrix!(self, x => x.for_each_stored(row, |j, value| visit(j, value.to_f64())));
    }

    /// A copy of the given rows, in that order. Rows may repeat.
    pub fn select_rows(&self, rows: &[usize]) -> OwnedFeatures {
        with_matrix!(self, x => x.select_rows(rows).into())
    }

    /// A dense `f64` copy.
    pub fn to_dense(&self) -> DMatrix<f64> {
        let mut dense = DMatrix::zeros(self.nrows(), self.ncols());
        with_matrix!(self, x => match x {
            Matrix::Dense(x) if x.column_slice(0).is_some() => {
                let columns = dense.as_mut_slice().chunks_mut(x.nrows().max(1)).enumerate();
                columns.for_each(|(column, out)| x.copy_column(column, 0..x.nrows(), out));
            }
            _ => for row in 0..x.nrows() {
                self.for_each_stored(row, |column, value| dense[(row, column)] = value);
            },
        });
        dense
    }

    /// Fails unless there are `expected` columns.
    pub fn check_width(&self, expected: usize) -> Result<()> {
        check::count("feature columns", expected, self.ncols())
    }

    /// Fails at the first cell that is NaN or infinite.
    pub fn check_finite(&self) -> Result<()> {
        self.check_cells("a finite number", f64::is_finite)
    }

    /// Fails at the first infinite cell. NaN passes, as a missing value.
    pub fn check_finite_or_missing(&self) -> Result<()> {
        self.check_cells("a finite number, or NaN if it is missing", |value| !value.is_infinite())
    }

    /// Fails at the first stored cell that is not `valid`, saying that it must be `expected`.
    pub fn check_cells(&self, expected: &str, valid: impl Fn(f64) -> bool + Sync) -> Result<()> {
        let failing = with_matrix!(self, x => x
            .first_failing(|value| valid(value.to_f64()))
            .map(|(row, column, value)| (row, column, value.to_f64())));
        match failing {
            None => Ok(()),
            Some((row, column, value)) if value.is_nan() => {
                Err(Error::MissingValue { row, column })
            }
            Some((row, column, value)) => {
                Err(Error::Feature { row, column, value, expected: expected.to_owned() })
            }
        }
    }
}

impl<'a, F, R, C, S> From<&'a nalgebra::Matrix<F, R, C, S>> for Features<'a>
where
    F: Float,
    R: Dim,
    C: Dim,
    S: RawStorage<F, R, C>,
{
    fn from(x: &'a nalgebra::Matrix<F, R, C, S>) -> Self {
        let shape = (Dyn(x.nrows()), Dyn(x.ncols()));
        let view = x.generic_view_with_steps((0, 0), shape, (0, 0));
        F::wrap(Matrix::Dense(Dense::new(view)))
    }
}

impl<'a, F: Float> From<&'a CsrMatrix<F>> for Features<'a> {
    fn from(x: &'a CsrMatrix<F>) -> Self {
        F::wrap(Matrix::Sparse(x))
    }
}

impl<'a, F: Float> From<Matrix<'a, F>> for Features<'a> {
    fn from(x: Matrix<'a, F>) -> Self {
        F::wrap(x)
    }
}

impl<'a> From<&Features<'a>> for Features<'a> {
    fn from(x: &Features<'a>) -> Self {
        *x
    }
}
