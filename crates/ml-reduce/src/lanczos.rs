//! The leading eigenpairs of a positive semidefinite matrix that is known only by its products: block
//! Lanczos with thick restarts (Wu and Simon, 2000).
//!
//! The basis grows by the residuals of the current estimates, and is cut back to the best estimates when
//! it is full. It stops on the residuals, where a randomised SVD makes a fixed number of passes.

use ml_core::nalgebra::DMatrix;
use ml_core::random::{self, DEFAULT_SEED, Generator};
use ml_core::{Context, Convergence, Result, StopReason, Warning, check};
use ml_linalg::{Qr, SymmetricEigen, View, multiply};
use rand::RngExt;

const MAX_ITER: usize = 500;

pub(crate) struct Eigenpairs {
    /// Largest first, and not negative.
    pub(crate) values: Vec<f64>,
    /// As columns.
    pub(crate) vectors: DMatrix<f64>,
    pub(crate) convergence: Convergence,
}

pub(crate) const DIRECT: Convergence = Convergence { reason: StopReason::Converged, iterations: 0 };

impl Eigenpairs {
    pub(crate) fn of(matrix: &DMatrix<f64>, count: usize) -> Result<Self> {
        let all = SymmetricEigen::new(matrix)?;
        let values = all.values.iter().take(count).map(|value| value.max(0.0)).collect();
        Ok(Self {
            values,
            vectors: all.vectors.columns(0, count).into_owned(),
            convergence: DIRECT,
        })
    }
}

/// The first `count` eigenpairs of the matrix of `size` rows that `apply` multiplies by.
pub(crate) fn leading(
    size: usize,
    count: usize,
    apply: impl Fn(&DMatrix<f64>) -> DMatrix<f64>,
    context: &Context<'_>,
) -> Result<Eigenpairs> {
    // Spare estimates keep a close next eigenvalue from slowing the last wanted one.
    let block = count + 6;
    let capacity = (4 * block).max(96);
    if size <= capacity + block {
        return Eigenpairs::of(&apply(&DMatrix::identity(size, size)), count);
    }
    let generator = &mut random::stream(DEFAULT_SEED, 0);
    let mut basis = Qr::new(noise(size, block, generator))?.q();
    let mut images = apply(&basis);
    let mut projected = inner_products(&basis, &images);
    let mut iterations = 0;
    loop {
        context.report("Lanczos steps", iterations, MAX_ITER)?;
        iterations += 1;
        let full = basis.ncols() + block > capacity;
        let small = Eigenpairs::of(&projected, if full { 2 * block } else { block })?;
        let (vectors, products) =
            (multiply(&basis, &small.vectors), multiply(&images, &small.vectors));
        let mut open = Vec::new();
        for (j, value) in small.values.iter().enumerate().take(block) {
            // In units of the largest eigenvalue, squares stay in range.
            let unit = small.values[0].max(f64::MIN_POSITIVE);
            let residual = (products.column(j) - vectors.column(j) * *value) / unit;
            let length = residual.norm();
            check::no_overflow([&length])?;
            if length > 1e-7 * value / unit + 1e-13 && (j < count || !open.is_empty()) {
                open.push(residual / length);
            }
        }
        if open.is_empty() || iterations == MAX_ITER {
            let reason =
                if open.is_empty() { StopReason::Converged } else { StopReason::IterationLimit };
            return Ok(Eigenpairs {
                values: small.values[..count].to_vec(),
                vectors: vectors.columns(0, count).into_owned(),
                convergence: Convergence { reason, iterations },
            });
        }
        if full {
            (basis, images) = (vectors, products);
            projected = DMatrix::from_diagonal(&small.values.into());
        }
        let new = orthonormal_to(&basis, DMatrix::from_columns(&open), generator)?;
        let (old, new_images) = (basis.ncols(), apply(&new));
        basis.extend(new.iter().copied());
        images.extend(new_images.iter().copied());
        // Only the lower triangle is read.
        projected.resize_mut(basis.ncols(), basis.ncols(), 0.0);
        projected.rows_mut(old, new.ncols()).copy_from(&inner_products(&new_images, &basis));
    }
}

fn inner_products(a: &DMatrix<f64>, b: &DMatrix<f64>) -> DMatrix<f64> {
    multiply(View::from(a).transpose(), b)
}

fn noise(rows: usize, columns: usize, generator: &mut Generator) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| generator.random::<f64>() - 0.5)
}

/// An orthonormal basis of what the unit vectors `new` add to `basis`.
fn orthonormal_to(
    basis: &DMatrix<f64>,
    mut new: DMatrix<f64>,
    generator: &mut Generator,
) -> Result<DMatrix<f64>> {
    // Where the vectors depend on each other, the noise supplies fresh directions.
    new += noise(new.nrows(), new.ncols(), generator) * (1e-10 / (new.nrows() as f64).sqrt());
    for _ in 0..2 {
        new -= multiply(basis, &inner_products(basis, &new));
        new = Qr::new(new)?.q();
    }
    Ok(new)
}

/// No setting bounds the iteration, so the usual advice to raise `max_iter` would mislead.
pub(crate) fn warnings(convergence: Convergence) -> Vec<Warning> {
    let note = "the Lanczos iteration did not converge, so the last components are approximate";
    (!convergence.converged()).then(|| Warning::Note(note.to_owned())).into_iter().collect()
}
