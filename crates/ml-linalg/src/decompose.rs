//! Decompositions, all in `f64`. Threads share only a large Cholesky factor and its inverse.
//!
//! They use faer's low-level calls, since its others follow a global setting for threads that any
//! crate in the program could change.

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::qr::no_pivoting::factor as qr;
use faer::linalg::{evd, householder, svd, triangular_solve};
use faer::{Conj, Par};
use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::{Error, Result, check};

use crate::product::writable;
use crate::{View, self_product, triangle};

/// Replaces `b` by the solution of `lower` × x = `b`. Reads only the lower triangle.
pub fn solve_lower(lower: View<'_, f64>, b: &mut DMatrix<f64>) {
    triangular_solve::solve_lower_triangular_in_place(lower.0, writable(b), Par::Seq);
}

/// Replaces `b` by the solution of `upper` × x = `b`. Reads only the upper triangle.
pub fn solve_upper(upper: View<'_, f64>, b: &mut DMatrix<f64>) {
    triangular_solve::solve_upper_triangular_in_place(upper.0, writable(b), Par::Seq);
}

/// The inverse of `lower`. Reads only the lower triangle.
pub fn invert_lower(lower: View<'_, f64>) -> DMatrix<f64> {
    let mut inverse = triangle::square_of_zeros(lower.0.nrows());
    triangle::invert(writable(&mut inverse), lower.0);
    inverse
}

/// A = L Lᵀ, for a symmetric positive definite A.
#[derive(Debug, Clone)]
pub struct Cholesky {
    lower: DMatrix<f64>,
}

impl Cholesky {
    /// Reads the lower triangle of `a`. Gives `None` unless it is finite and positive definite.
    pub fn new(mut a: DMatrix<f64>) -> Option<Self> {
        triangle::factorise(writable(&mut a))?;
        a.fill_upper_triangle(0.0, 1);
        check::no_overflow(a.as_slice()).ok().map(|()| Self { lower: a })
    }

    /// L, with zeros above the diagonal.
    pub fn lower(&self) -> &DMatrix<f64> {
        &self.lower
    }

    /// The solution of A x = `b`, for each column of `b`.
    pub fn solve(&self, mut b: DMatrix<f64>) -> DMatrix<f64> {
        let lower = View::from(&self.lower);
        solve_lower(lower, &mut b);
        solve_upper(lower.transpose(), &mut b);
        b
    }

    /// L⁻¹, which whitens vectors whose covariance is A.
    pub fn inverse_lower(&self) -> DMatrix<f64> {
        invert_lower(View::from(&self.lower))
    }

    /// L⁻ᵀ, whose cells are those of L⁻¹ row after row.
    #[doc(hidden)]
    pub fn inverse_upper(&self) -> DMatrix<f64> {
        let mut inverse = self.inverse_lower();
        triangle::mirror(&mut inverse);
        inverse.fill_lower_triangle(0.0, 1);
        inverse
    }

    /// A⁻¹.
    pub fn inverse(&self) -> DMatrix<f64> {
        self_product(&self.inverse_lower())
    }
}

/// A = Q R by Householder reflections, where Q has min(rows, columns) orthonormal columns.
#[derive(Debug, Clone)]
pub struct Qr {
    /// R on and above the diagonal, and the reflections below it.
    packed: DMatrix<f64>,
    factors: DMatrix<f64>,
}

impl Qr {
    /// Decomposes a matrix of any shape and rank. Fails if it is not finite.
    pub fn new(mut a: DMatrix<f64>) -> Result<Self> {
        check::no_overflow(a.as_slice())?;
        let (m, n) = a.shape();
        let block = qr::recommended_block_size::<f64>(m, n);
        let mut factors = DMatrix::zeros(block, m.min(n));
        let need = qr::qr_in_place_scratch::<f64>(m, n, block, Par::Seq, Default::default());
        qr::qr_in_place(
            writable(&mut a),
            writable(&mut factors),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(need)),
            Default::default(),
        );
        check::no_overflow(a.as_slice())?;
        Ok(Self { packed: a, factors })
    }

    /// The upper triangular R, of min(rows, columns) rows.
    pub fn r(&self) -> DMatrix<f64> {
        self.packed.rows(0, self.factors.ncols()).upper_triangle()
    }

    /// Q.
    pub fn q(&self) -> DMatrix<f64> {
        let (m, size) = (self.packed.nrows(), self.factors.ncols());
        let mut q = DMatrix::identity(m, size);
        let need = householder::apply_block_householder_sequence_on_the_left_in_place_scratch::<f64>(
            m,
            self.factors.nrows(),
            size,
        );
        householder::apply_block_householder_sequence_on_the_left_in_place_with_conj(
            View::from(&self.packed).0.subcols(0, size),
            View::from(&self.factors).0,
            Conj::No,
            writable(&mut q),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(need)),
        );
        q
    }
}

/// The thin singular value decomposition A = U diag(values) Vᵀ.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Svd {
    /// The left singular vectors, as columns.
    pub u: DMatrix<f64>,
    /// The min(rows, columns) singular values, largest first.
    pub values: DVector<f64>,
    /// The right singular vectors, as columns.
    pub v: DMatrix<f64>,
}

impl Svd {
    /// Decomposes a matrix of any shape and rank. Fails if it is not finite.
    pub fn new(a: &DMatrix<f64>) -> Result<Self> {
        let (a, unit) = normalised(a)?;
        let (m, n, size) = (a.nrows(), a.ncols(), a.nrows().min(a.ncols()));
        let (mut u, mut v) = (DMatrix::zeros(m, size), DMatrix::zeros(n, size));
        let mut values = DVector::zeros(size);
        let thin = svd::ComputeSvdVectors::Thin;
        let need = svd::svd_scratch::<f64>(m, n, thin, thin, Par::Seq, Default::default());
        svd::svd(
            View::from(&a).0,
            DiagMut::from_slice_mut(values.as_mut_slice()),
            Some(writable(&mut u)),
            Some(writable(&mut v)),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(need)),
            Default::default(),
        )
        .map_err(|_| not_converged("singular value"))?;
        values *= unit;
        check::no_overflow(values.iter().chain(&u).chain(&v))?;
        // faer's divide and conquer can leave the values of a low-rank matrix out of order.
        for place in 0..size {
            let largest = place + values.rows_range(place..).argmax().0;
            values.swap_rows(place, largest);
            u.swap_columns(place, largest);
            v.swap_columns(place, largest);
        }
        Ok(Self { u, values, v })
    }
}

/// A = vectors × diag(values) × vectorsᵀ, for a symmetric A.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SymmetricEigen {
    /// The eigenvalues, largest first.
    pub values: DVector<f64>,
    /// The orthonormal eigenvectors, as columns.
    pub vectors: DMatrix<f64>,
}

impl SymmetricEigen {
    /// Decomposes the matrix that has the lower triangle of `a`. Fails if `a` is not finite.
    pub fn new(a: &DMatrix<f64>) -> Result<Self> {
        let (a, unit) = normalised(a)?;
        let n = a.nrows();
        let (mut values, mut vectors) = (DVector::zeros(n), DMatrix::zeros(n, n));
        let wanted = evd::ComputeEigenvectors::Yes;
        let need = evd::self_adjoint_evd_scratch::<f64>(n, wanted, Par::Seq, Default::default());
        evd::self_adjoint_evd(
            View::from(&a).0,
            DiagMut::from_slice_mut(values.as_mut_slice()),
            Some(writable(&mut vectors)),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(need)),
            Default::default(),
        )
        .map_err(|_| not_converged("eigenvalue"))?;
        values *= unit;
        values.as_mut_slice().reverse();
        (0..n / 2).for_each(|j| vectors.swap_columns(j, n - 1 - j));
        check::no_overflow(values.iter().chain(&vectors))?;
        Ok(Self { values, vectors })
    }
}

/// `a` divided by a power of two that brings its largest cell near 1, and that power, so that the
/// iterations see the same numbers in any units.
fn normalised(a: &DMatrix<f64>) -> Result<(DMatrix<f64>, f64)> {
    check::no_overflow(a.as_slice())?;
    let unit = a.amax().max(f64::MIN_POSITIVE).log2().floor().min(1023.0).exp2();
    Ok((a / unit, unit))
}

fn not_converged(kind: &str) -> Error {
    Error::Degenerate(format!("the {kind} decomposition did not converge"))
}
