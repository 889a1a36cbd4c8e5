//! Matrix products.

use faer::reborrow::ReborrowMut;
use faer::{MatMut, MatRef};
use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;

use crate::Real;

/// Multiplications that are worth a task of their own.
pub(crate) const WORK_PER_TASK: usize = 1 << 22;

/// A borrowed operand of a product: a `&DMatrix`, or a slice in either order.
#[derive(Debug, Clone, Copy)]
pub struct View<'a, F>(pub(crate) MatRef<'a, F>);

impl<'a, F: Real> View<'a, F> {
    /// Borrows cells that are stored row after row.
    pub fn row_major(cells: &'a [F], nrows: usize, ncols: usize) -> Self {
        Self(MatRef::from_row_major_slice(cells, nrows, ncols))
    }

    /// Borrows cells that are stored column after column.
    pub fn column_major(cells: &'a [F], nrows: usize, ncols: usize) -> Self {
        Self(MatRef::from_column_major_slice(cells, nrows, ncols))
    }

    /// The transpose, without a copy.
    #[must_use]
    pub fn transpose(self) -> Self {
        Self(self.0.transpose())
    }

    /// An owned copy.
    pub fn to_matrix(self) -> DMatrix<F> {
        DMatrix::from_fn(self.0.nrows(), self.0.ncols(), |i, j| self.0[(i, j)])
    }
}

impl<'a, F: Real> From<&'a DMatrix<F>> for View<'a, F> {
    fn from(matrix: &'a DMatrix<F>) -> Self {
        Self::column_major(matrix.as_slice(), matrix.nrows(), matrix.ncols())
    }
}

pub(crate) fn writable<F: Real>(matrix: &mut DMatrix<F>) -> MatMut<'_, F> {
    let (nrows, ncols) = matrix.shape();
    MatMut::from_column_major_slice_mut(matrix.as_mut_slice(), nrows, ncols)
}

/// Adds `a` × `b` to the column-major `out`, on the calling thread.
pub fn add_product<F: Real>(out: &mut [F], a: View<'_, F>, b: View<'_, F>) {
    F::add_product(MatMut::from_column_major_slice_mut(out, a.0.nrows(), b.0.ncols()), a.0, b.0);
}

/// `a` × `b`, in parallel if it is large.
pub fn multiply<'a, F: Real>(a: impl Into<View<'a, F>>, b: impl Into<View<'a, F>>) -> DMatrix<F> {
    let (a, b) = (a.into(), b.into());
    let mut cells = on_huge_pages(vec![F::ZERO; a.0.nrows() * b.0.ncols()]);
    add_large_product(&mut cells, a, b);
    DMatrix::from_vec(a.0.nrows(), b.0.ncols(), cells)
}

/// [`add_product`], in parallel if it is large.
pub fn add_large_product<F: Real>(out: &mut [F], a: View<'_, F>, b: View<'_, F>) {
    divide(MatMut::from_column_major_slice_mut(out, a.0.nrows(), b.0.ncols()), a.0, b.0);
}

pub(crate) fn divide<F: Real>(mut out: MatMut<'_, F>, a: MatRef<'_, F>, b: MatRef<'_, F>) {
    const LEAST_SIDE: usize = 512;
    let (nrows, ncols, depth) = (out.nrows(), out.ncols(), a.ncols());
    let is_short = nrows.max(ncols) <= LEAST_SIDE;
    if is_short && depth <= 8 * LEAST_SIDE || nrows * ncols * depth <= WORK_PER_TASK {
        F::add_product(out, a, b);
    } else if is_short {
        let (a, b) = (a.split_at_col(depth / 2), b.split_at_row(depth / 2));
        let (first, rest) = (out.rb_mut(), || multiply(View(a.1), View(b.1)));
        let ((), rest) = rayon::join(|| divide(first, a.0, b.0), rest);
        (0..ncols).for_each(|j| (0..nrows).for_each(|i| out[(i, j)] += rest[(i, j)]));
    } else if nrows < ncols {
        let (out, b) = (out.split_at_col_mut(ncols / 2), b.split_at_col(ncols / 2));
        rayon::join(|| divide(out.0, a, b.0), || divide(out.1, a, b.1));
    } else {
        let (out, a) = (out.split_at_row_mut(nrows / 2), a.split_at_row(nrows / 2));
        rayon::join(|| divide(out.0, a.0, b), || divide(out.1, a.1, b));
    }
}
