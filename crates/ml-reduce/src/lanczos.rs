//! The leading eigenpairs of a positive semidefinite matrix that is known only by its products: block
//! Lanczos with thick restarts (Wu and Simon, 2000).
//!
//! The basis grows by a small block of vectors at a time, and is cut back to the best estimates when it is
//! full. It stops on the residuals, where a randomised SVD makes a fixed number of passes.

use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;
use ml_core::random::{self, DEFAULT_SEED, Generator};
use ml_core::{Context, Convergence, Result, StopReason, Warning, check};
use ml_linalg::{Cholesky, Qr, SymmetricEigen, View, add_large_product, multiply};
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
    mut apply: impl FnMut(&DMatrix<f64>) -> DMatrix<f64>,
    context: &Context<'_>,
) -> Result<Eigenpairs> {
    // A product with so many vectors costs little more than reading the matrix.
    const BLOCK: usize = 16;
    // Spare vectors keep a close next eigenvalue from slowing the last wanted one.
    let whole = count + 6;
    if size <= (5 * whole).max(96 + whole) {
        return Eigenpairs::of(&apply(&DMatrix::identity(size, size)), count);
    }
    let pairs = iterate(size, count, whole.min(BLOCK), &mut apply, context)?;
    // A block finds no more copies of an eigenvalue than it has vectors.
    let (values, last) = (&pairs.values, pairs.values[count - 1]);
    let hides_more = |run: &[f64]| {
        run[0] - run[BLOCK - 1] <= 1e-4 * run[0]
            && run[0] - last > 1e-7 * run[0] + 1e-13 * values[0]
    };
    match values.windows(BLOCK).any(hides_more) {
        true => iterate(size, count, whole, &mut apply, context),
        false => Ok(pairs),
    }
}

fn iterate(
    size: usize,
    count: usize,
    block: usize,
    apply: &mut impl FnMut(&DMatrix<f64>) -> DMatrix<f64>,
    context: &Context<'_>,
) -> Result<Eigenpairs> {
    let (capacity, generator) = ((4 * (count + 6)).max(96), &mut random::stream(DEFAULT_SEED, 0));
    let most_steps = MAX_ITER * (count + 6).div_ceil(block);
    let mut basis = on_huge_pages(Vec::with_capacity(size * capacity));
    let mut new = Qr::new(noise(size, block, generator))?.q();
    // The matrix within the basis, of which only the lower triangle is read.
    let mut projected = DMatrix::zeros(capacity, capacity);
    // The images of the new vectors have no part along the vectors before this one.
    let (mut coupled, mut next_test, mut iterations) = (0, count, 0);
    loop {
        context.report("Lanczos steps", iterations, most_steps)?;
        iterations += 1;
        basis.extend_from_slice(new.as_slice());
        let (len, mut rest) = (basis.len() / size, apply(&new));
        check::no_overflow(rest.as_slice())?;
        let parts = remove_parts(&basis[coupled * size..], &mut rest);
        projected.view_mut((len - block, coupled), (block, len - coupled)).tr_copy_from(&parts);
        new = orthonormal_to(&basis, &rest, generator)?;
        coupled = len - block;
        let (full, last) = (len + block > capacity, iterations == most_steps);
        if len < next_test && !full && !last {
            continue;
        }
        next_test = len + len / 10;
        let kept = if full { 2 * (count + 6) } else { count };
        let small = Eigenpairs::of(&projected.view((0, 0), (len, len)).into_owned(), kept)?;
        // In units of the largest eigenvalue, squares stay in range.
        let unit = small.values[0].max(f64::MIN_POSITIVE);
        let residuals = multiply(View::from(&new).transpose(), &rest) / unit
            * small.vectors.rows(coupled, block);
        let settled =
            |j: usize| residuals.column(j).norm() <= 1e-7 * small.values[j] / unit + 1e-13;
        let estimates = |count: usize| {
            let shares = View::column_major(&small.vectors.as_slice()[..len * count], len, count);
            multiply(View::column_major(&basis, size, len), shares)
        };
        let converged = (0..count).all(settled);
        if converged || last {
            let reason = if converged { StopReason::Converged } else { StopReason::IterationLimit };
            let (values, convergence) =
                (small.values[..count].to_vec(), Convergence { reason, iterations });
            return Ok(Eigenpairs { values, vectors: estimates(count), convergence });
        } else if full {
            let vectors = estimates(kept);
            basis.clear();
            basis.extend_from_slice(vectors.as_slice());
            projected.fill(0.0);
            projected.set_partial_diagonal(small.values.into_iter());
            (coupled, next_test) = (0, 0);
        }
    }
}

fn noise(rows: usize, columns: usize, generator: &mut Generator) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| generator.random::<f64>() - 0.5)
}

/// Takes from `vectors` their parts along the orthonormal columns of `basis`, and returns the sizes of those.
fn remove_parts(basis: &[f64], vectors: &mut DMatrix<f64>) -> DMatrix<f64> {
    let basis = View::column_major(basis, vectors.nrows(), basis.len() / vectors.nrows());
    let parts = multiply(basis.transpose(), &*vectors);
    add_large_product(vectors.as_mut_slice(), basis, (&-&parts).into());
    parts
}

/// An orthonormal basis of what `new` adds to `basis`, filled up with other directions if it adds too few.
fn orthonormal_to(
    basis: &[f64],
    new: &DMatrix<f64>,
    generator: &mut Generator,
) -> Result<DMatrix<f64>> {
    const MOST_ROUNDS: usize = 4;
    let mut new = orthonormal(new)?;
    for _ in 0..MOST_ROUNDS {
        // Where much is removed, rounding is a large share of what is left.
        if remove_parts(basis, &mut new).norm() < 0.5 {
            return orthonormal(&new);
        }
        new += noise(new.nrows(), new.ncols(), generator) * (1e-15 / (new.nrows() as f64).sqrt());
        new = Qr::new(new)?.q();
    }
    Ok(new)
}

/// An orthonormal basis of the columns, from their products if they are far from dependent.
fn orthonormal(vectors: &DMatrix<f64>) -> Result<DMatrix<f64>> {
    let products = multiply(View::from(vectors).transpose(), vectors);
    let trace = products.trace();
    let inverse = Cholesky::new(products).map(|factor| factor.inverse_lower());
    match inverse.filter(|inverse| trace > 1e-200 && inverse.norm_squared() * trace < 1e8) {
        Some(inverse) => Ok(multiply(vectors, View::from(&inverse).transpose())),
        None => Ok(Qr::new(vectors.clone())?.q()),
    }
}

/// No setting bounds the iteration, so the usual advice to raise `max_iter` would mislead.
pub(crate) fn warnings(convergence: Convergence) -> Vec<Warning> {
    let note = "the Lanczos iteration did not converge, so the last components are approximate";
    (!convergence.converged()).then(|| Warning::Note(note.to_owned())).into_iter().collect()
}
