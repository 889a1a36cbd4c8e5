//! Work on triangles. A large one is cut into pieces for threads, at places that depend on its size alone.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};
use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;

use crate::product::divide;

/// A triangle with a longer side is cut.
const LONGEST_SIDE: usize = 512;
/// The most columns that one task solves for.
const COLUMNS: usize = 256;

pub(crate) fn square_of_zeros(side: usize) -> DMatrix<f64> {
    DMatrix::from_vec(side, side, on_huge_pages(vec![0.0; side * side]))
}

/// Copies the lower triangle to the upper, by tiles that stay in the cache.
pub(crate) fn mirror(matrix: &mut DMatrix<f64>) {
    const TILE: usize = 32;
    let (side, cells) = (matrix.nrows(), matrix.as_mut_slice());
    for first in (0..side).step_by(TILE) {
        for j in first + 1..side {
            (first..j.min(first + TILE)).for_each(|i| cells[j * side + i] = cells[i * side + j]);
        }
    }
}

/// Adds `a` × `b` to the lower triangle of `sum`.
pub(crate) fn add_product(sum: MatMut<'_, f64>, a: MatRef<'_, f64>, b: MatRef<'_, f64>) {
    use BlockStructure::{Rectangular, TriangularLower};
    let half = sum.nrows() / 2;
    if sum.nrows() <= LONGEST_SIDE {
        let (shape, add) = (TriangularLower, Accum::Add);
        return triangular::matmul(sum, shape, add, a, Rectangular, b, Rectangular, 1.0, Par::Seq);
    }
    let (first, _, between, second) = sum.split_at_mut(half, half);
    let (a, b) = (a.split_at_row(half), b.split_at_col(half));
    rayon::join(
        || rayon::join(|| add_product(first, a.0, b.0), || add_product(second, a.1, b.1)),
        || divide(between, a.1, b.0),
    );
}

/// Replaces the lower triangle of `a` by its Cholesky factor, if it has one.
pub(crate) fn factorise(a: MatMut<'_, f64>) -> Option<()> {
    let half = a.nrows() / 2;
    if a.nrows() <= LONGEST_SIDE {
        let need = llt::cholesky_in_place_scratch::<f64>(a.nrows(), Par::Seq, Default::default());
        let mut room = MemBuffer::new(need);
        let (plain, stack) = (Default::default(), MemStack::new(&mut room));
        return llt::cholesky_in_place(a, plain, Par::Seq, stack, Default::default())
            .ok()
            .map(drop);
    }
    let (mut first, mut spare, mut between, mut second) = a.split_at_mut(half, half);
    factorise(first.rb_mut())?;
    solve(first.rb(), between.rb_mut().transpose_mut());
    // The upper triangle is free, and has the shape of the transpose.
    spare.copy_from(between.rb().transpose());
    (0..spare.ncols())
        .for_each(|j| spare.rb_mut().col_mut(j).iter_mut().for_each(|cell| *cell = -*cell));
    add_product(second.rb_mut(), between.rb(), spare.rb());
    factorise(second)
}

/// Replaces `b` by the solution of `lower` × x = `b`.
fn solve(lower: MatRef<'_, f64>, b: MatMut<'_, f64>) {
    if b.ncols() <= COLUMNS {
        return solve_lower_triangular_in_place(lower, b, Par::Seq);
    }
    let half = b.ncols() / 2;
    let (left, right) = b.split_at_col_mut(half);
    rayon::join(|| solve(lower, left), || solve(lower, right));
}

/// Sets `inverse`, which is zero, to that of `lower`.
pub(crate) fn invert(inverse: MatMut<'_, f64>, lower: MatRef<'_, f64>) {
    if lower.nrows() <= LONGEST_SIDE {
        return invert_lower_triangular(inverse, lower, Par::Seq);
    }
    let (mut first, rest) = inverse.split_at_col_mut(COLUMNS);
    (0..COLUMNS).for_each(|j| first[(j, j)] = 1.0);
    rayon::join(
        || solve(lower, first),
        || invert(rest.split_at_row_mut(COLUMNS).1, lower.split_at(COLUMNS, COLUMNS).3),
    );
}
