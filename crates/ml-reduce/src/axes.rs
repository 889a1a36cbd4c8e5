//! The leading right singular vectors of weighted rows, centred or not, by a method that suits their shape.

use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::statistics::Moments;
use ml_core::{Context, Convergence, Error, Features, Result, check};
use ml_linalg::{Covariance, Design, Rows, Svd, View, add_scaled, dot, multiply, self_product};
use rayon::prelude::*;

use crate::lanczos::{self, DIRECT, Eigenpairs};

ml_core::choice! {
    /// How the components are computed. Each way gives the same ones, to about seven digits.
    pub enum SvdSolver {
        /// Lanczos for a few components of many columns, and otherwise the covariance, or the full
        /// decomposition where the covariance would lose a wanted component to rounding.
        Auto = "auto",
        /// The singular value decomposition, which keeps the most digits of the smallest components.
        Full = "full",
        /// The eigenvectors of the covariance matrix, in one pass over the rows.
        Covariance = "covariance_eigh",
        /// Iteration towards the wanted components alone, which keeps sparse rows sparse.
        Lanczos = "lanczos",
    }
}

pub(crate) struct Axes {
    /// Features × components.
    pub(crate) vectors: DMatrix<f64>,
    /// The root mean square of the rows along each.
    pub(crate) spreads: Vec<f64>,
    pub(crate) convergence: Convergence,
}

impl From<Eigenpairs> for Axes {
    fn from(Eigenpairs { values, vectors, convergence }: Eigenpairs) -> Self {
        Self { vectors, spreads: values.iter().map(|value| value.sqrt()).collect(), convergence }
    }
}

/// The mean and standard deviation of each column.
pub(crate) struct Columns {
    pub(crate) means: Vec<f64>,
    pub(crate) deviations: Vec<f64>,
}

impl Columns {
    pub(crate) fn of(x: Features<'_>, weights: Option<&[f64]>) -> Result<Self> {
        let moments = Moments::of_columns(x, weights)?;
        let (means, deviations) = moments.iter().map(|own| (own.mean, own.deviation)).unzip();
        Ok(Self { means, deviations })
    }

    /// The mean where it is far from zero for its column's spread, and else 0. Subtracting this keeps
    /// every digit, and fills only columns that are more than half full already.
    pub(crate) fn origin(&self) -> Vec<f64> {
        let pairs = self.means.iter().zip(&self.deviations);
        pairs.map(|(&mean, &deviation)| if mean.abs() > deviation { mean } else { 0.0 }).collect()
    }
}

pub(crate) struct Problem<'a> {
    pub(crate) x: Features<'a>,
    pub(crate) weights: Option<&'a [f64]>,
    pub(crate) centered: bool,
    /// At most the number of rows and of columns.
    pub(crate) count: usize,
}

impl Problem<'_> {
    /// Fails at a cell that is not finite.
    pub(crate) fn solve(
        &self,
        solver: SvdSolver,
        context: &Context<'_>,
    ) -> Result<(Axes, Columns)> {
        let (rows, width) = (self.x.nrows(), self.x.ncols());
        let side = rows.min(width);
        let few = side > 6 * self.count + 40;
        let iterate = few && (side > 1000 || width > 1000 && self.x.is_sparse());
        context.check()?;
        if solver == SvdSolver::Covariance || solver == SvdSolver::Auto && !iterate && rows >= width
        {
            check_cells(width, width)?;
            let (axes, columns) = self.by_covariance()?;
            // The squares in a covariance leave such a component fewer than six digits.
            let resolved = axes.spreads[self.count - 1] > 1e-5 * axes.spreads[0];
            if resolved || solver == SvdSolver::Covariance {
                return Ok((axes, columns));
            }
        }
        self.x.check_finite()?;
        let columns = Columns::of(self.x, self.weights)?;
        let reach = columns.deviations.iter().fold(0.0, |a: f64, &b| a.max(b));
        if reach > 0.0 && reach < 1e-140 {
            let fault = "the values are too small to compute with; scale them up";
            return Err(Error::Degenerate(fault.to_owned()));
        }
        let axes = match solver {
            SvdSolver::Lanczos => self.by_lanczos(&columns, context)?,
            SvdSolver::Auto if iterate => self.by_lanczos(&columns, context)?,
            _ => self.by_svd(&columns, solver == SvdSolver::Auto)?,
        };
        Ok((axes, columns))
    }

    fn total_weight(&self) -> f64 {
        self.weights.map_or(self.x.nrows() as f64, |weights| weights.iter().sum())
    }

    fn design(&self, center: Vec<f64>) -> Design<'_> {
        Design::shifted(self.x, if self.centered { center } else { vec![0.0; self.x.ncols()] })
    }

    fn by_covariance(&self) -> Result<(Axes, Columns)> {
        let Covariance { mean, mut matrix, .. } = Covariance::new(self.x, self.weights)?;
        let deviations =
            matrix.diagonal().iter().map(|variance| variance.max(0.0).sqrt()).collect();
        if !self.centered {
            matrix.ger(1.0, &mean, &mean, 1.0);
        }
        Ok((
            Eigenpairs::of(&matrix, self.count)?.into(),
            Columns { means: mean.data.into(), deviations },
        ))
    }

    /// With `shortcut`, wide rows are tried through their products with each other first.
    fn by_svd(&self, columns: &Columns, shortcut: bool) -> Result<Axes> {
        let (design, rows) = (self.design(columns.means.clone()), self.x.nrows());
        check_cells(rows.min(design.ncols()), design.ncols())?;
        let root_weight = self.total_weight().sqrt();
        let factor = match rows > design.ncols() {
            true => design.triangular_factor(self.weights)?,
            false => design.block(0..rows, self.weights, &mut Vec::new()).to_matrix(),
        } / root_weight;
        if shortcut && rows < design.ncols() && self.count < rows {
            let transposed = View::from(&factor).transpose();
            let mut axes = Axes::from(Eigenpairs::of(&self_product(transposed), self.count)?);
            if axes.spreads[self.count - 1] > 1e-3 * axes.spreads[0] {
                axes.vectors = multiply(transposed, &axes.vectors);
                axes.vectors.column_iter_mut().zip(&axes.spreads).for_each(|(mut v, &s)| v /= s);
                return Ok(axes);
            }
        }
        let Svd { values, v, .. } = Svd::new(&factor)?;
        let spreads = values.as_slice()[..self.count].to_vec();
        Ok(Axes { vectors: v.columns(0, self.count).into_owned(), spreads, convergence: DIRECT })
    }

    fn by_lanczos(&self, columns: &Columns, context: &Context<'_>) -> Result<Axes> {
        let (height, width, total) = (self.x.nrows(), self.x.ncols(), self.total_weight());
        check_cells(height.max(width), self.count)?;
        if !self.x.is_sparse() {
            let mut buffer = Vec::new();
            let x = self.design(columns.means.clone()).block(0..height, self.weights, &mut buffer);
            let apply = |v: &DMatrix<f64>| multiply(x.transpose(), &multiply(x, v)) / total;
            return Ok(lanczos::leading(width, self.count, apply, context)?.into());
        }
        let design = self.design(columns.origin());
        let rest =
            |j: usize, _| if self.centered { columns.means[j] - design.origin()[j] } else { 0.0 };
        let rest = DVector::from_fn(width, rest);
        let (rows, transposed) = (Rows::new(&design), Rows::transposed(&design));
        let apply = |v: &DMatrix<f64>| {
            let at_mean =
                DVector::from_fn(v.ncols(), |j, _| dot(v.column(j).as_slice(), rest.as_slice()));
            let mut scores = combine(&rows, &v.transpose());
            for (row, mut scores) in scores.column_iter_mut().enumerate() {
                scores -= &at_mean;
                scores *= self.weights.map_or(1.0, |weights| weights[row]) / total;
            }
            // Centred scores sum to zero, so this side needs no centring.
            combine(&transposed, &scores).transpose()
        };
        Ok(lanczos::leading(width, self.count, apply, context)?.into())
    }
}

/// For each of `rows`, the combination of the columns of `vectors` that its cells give.
fn combine(rows: &Rows, vectors: &DMatrix<f64>) -> DMatrix<f64> {
    let (len, cells) = (vectors.nrows(), vectors.as_slice());
    let mut sums = DMatrix::zeros(len, rows.nrows());
    sums.as_mut_slice().par_chunks_mut(len).with_min_len(64).enumerate().for_each(|(row, sums)| {
        rows.for_each_stored(row, |j, cell| add_scaled(sums, cell, &cells[j * len..][..len]));
    });
    sums
}

fn check_cells(rows: usize, columns: usize) -> Result<()> {
    let what = "the number of cells in a dense factor, which fewer n_components can reduce,";
    check::limit(what, rows.saturating_mul(columns), 1 << 28)
}

/// Flips each column so that its largest cell is positive. Of cells that only rounding tells apart, the
/// first counts.
pub(crate) fn fix_signs(vectors: &mut DMatrix<f64>) {
    for mut vector in vectors.column_iter_mut() {
        let bar = (1.0 - 1e-6) * vector.amax();
        if vector.iter().find(|cell| cell.abs() >= bar).is_some_and(|&cell| cell < 0.0) {
            vector.neg_mut();
        }
    }
}
