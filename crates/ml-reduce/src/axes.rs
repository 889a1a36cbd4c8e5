//! The leading right singular vectors of weighted rows, centred or not, by a method that suits their shape.

use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::parallel::matrix_by_blocks;
use ml_core::statistics::Moments;
use ml_core::{Context, Convergence, Error, Features, Result, check};
use ml_linalg::{
    Covariance, Design, Rows, Svd, View, WideColumns, dot, multiply, row_products, vectorised,
};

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
            let (mut axes, columns) = self.by_covariance()?;
            if solver == SvdSolver::Covariance || self.resolve(&mut axes, &columns) {
                axes.spreads.truncate(self.count);
                let vectors = axes.vectors.resize_horizontally(self.count, 0.0);
                return Ok((Axes { vectors, ..axes }, columns));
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

    /// Whether the wanted ones of all these `axes` are right. The squares in a covariance leave small ones fewer than
    /// six digits, unless the rows have no spread along any of them, as with a full set of indicators.
    fn resolve(&self, axes: &mut Axes, columns: &Columns) -> bool {
        let largest = axes.spreads[0];
        let clear = axes.spreads.partition_point(|&spread| spread > 1e-5 * largest);
        if clear >= self.count || largest < 1e-140 {
            return clear >= self.count;
        }
        // Beside the widest column, one in small units would seem to have none.
        let size = |(deviation, &mean): (&f64, &f64)| {
            deviation.hypot(if self.centered { 0.0 } else { mean })
        };
        let sizes = columns.deviations.iter().zip(&columns.means).map(size);
        let narrowest = sizes.filter(|&own| own > 0.0).fold(largest, f64::min);
        let unclear =
            axes.vectors.columns_range(clear..) / (narrowest * self.total_weight().sqrt());
        let rounding = self.design(columns.means.clone()).rounding_along(&unclear, self.weights);
        rounding.map(|own| axes.spreads[clear..].fill(own.min(f64::EPSILON) * narrowest)).is_some()
    }

    /// All the axes.
    fn by_covariance(&self) -> Result<(Axes, Columns)> {
        let Covariance { mean, mut matrix, .. } = Covariance::new(self.x, self.weights)?;
        let deviations =
            matrix.diagonal().iter().map(|variance| variance.max(0.0).sqrt()).collect();
        if !self.centered {
            matrix.ger(1.0, &mean, &mean, 1.0);
        }
        Ok((
            Eigenpairs::of(&matrix, matrix.nrows())?.into(),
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
            false => design.to_matrix(self.weights),
        } / root_weight;
        if shortcut && rows < design.ncols() && self.count < rows {
            let transposed = View::from(&factor).transpose();
            let mut axes = Axes::from(Eigenpairs::of(&row_products(&factor), self.count)?);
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
        let design = self.design(columns.origin());
        let rest =
            |j: usize, _| if self.centered { columns.means[j] - design.origin()[j] } else { 0.0 };
        let rest = DVector::from_fn(width, rest);
        let at_mean = |v: &DMatrix<f64>| -> Vec<f64> {
            v.as_slice().chunks_exact(width).map(|v| dot(v, rest.as_slice())).collect()
        };
        let share = |row: usize| self.weights.map_or(1.0, |weights| weights[row]) / total;
        // Centred scores sum to zero, so the products with the transpose need no centring.
        if !self.x.is_sparse() {
            let apply = |v: &DMatrix<f64>| {
                let at_mean = at_mean(v);
                let (_, images) = design.loss_and_gradient(&v.transpose(), |rows, scores| {
                    for (scores, at_mean) in scores.chunks_exact_mut(rows.len()).zip(&at_mean) {
                        rows.clone()
                            .zip(scores)
                            .for_each(|(row, own)| *own = (*own - at_mean) * share(row));
                    }
                    0.0
                });
                images.transpose()
            };
            return Ok(lanczos::leading(width, self.count, apply, context)?.into());
        }
        let (rows, transposed) = rayon::join(|| Rows::new(&design), || Rows::transposed(&design));
        // Fresh memory for each product would cost as much as the arithmetic.
        let mut memory = None;
        let apply = |v: &DMatrix<f64>| {
            let (count, at_mean) = (v.ncols(), at_mean(v));
            memory.take_if(|(own, _)| *own != count);
            let (_, [vectors, scores]) = memory.get_or_insert_with(|| {
                (count, [width, height].map(|len| WideColumns::zeros(count, len)))
            });
            vectors.fill(
                #[inline(always)]
                |j, out| (0..count).for_each(|k| out[k] = v[(j, k)]),
            );
            scores.fill(
                #[inline(always)]
                |row, out| {
                    vectors.combine(&rows, row, out);
                    let share = share(row);
                    out.iter_mut()
                        .zip(&at_mean)
                        .for_each(|(own, at_mean)| *own = (*own - at_mean) * share);
                },
            );
            combine(&transposed, scores, count)
        };
        Ok(lanczos::leading(width, self.count, apply, context)?.into())
    }
}

/// For each of `rows`, the combination of the `vectors` of this length that its cells give.
fn combine(rows: &Rows, vectors: &WideColumns, len: usize) -> DMatrix<f64> {
    matrix_by_blocks(rows.nrows(), len, 128, |range, out| {
        let mut sums = vectors.column_of_zeros();
        vectorised(
            #[inline(always)]
            || {
                for (row, out) in range.zip(out.chunks_exact_mut(len)) {
                    sums.fill(0.0);
                    vectors.combine(rows, row, &mut sums);
                    out.copy_from_slice(&sums[..len]);
                }
            },
        );
    })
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
