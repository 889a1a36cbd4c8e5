//! Kernel PCA (Schölkopf, Smola and Müller, 1998): PCA of the rows' images in the space of a kernel, from
//! the leading eigenvectors of the centred kernel matrix.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::matrix_by_blocks;
use ml_core::settings::Settings;
use ml_core::{
    Abilities, ColumnKinds, Context, Convergence, Error, Features, Model, OwnedFeatures, Result,
    Rule, Samples, ScaleInvariance, Step, Target, Transformer, Warning, check,
};
use ml_linalg::{Cholesky, Kernel, PackedRows, View, add_scaled, dot, exp_in_place, multiply};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::axes::{Columns, fix_signs};
use crate::lanczos;
use crate::projection::mixing_abilities;

/// Rows whose kernel values are computed together.
const BLOCK: usize = 32;

ml_core::settings! {
    /// Replaces the columns by principal components that are curved in the space of the rows.
    ///
    /// A fit keeps the kernel of every pair of rows, 8 × rows² bytes, and so refuses more than `max_rows`.
    ///
    /// ```
    /// use ml_reduce::{KernelPca, prelude::*};
    ///
    /// let x = dmatrix![0.0, 0.0; 0.1, 0.0; 5.0, 5.0; 5.1, 5.0];
    /// let scores = KernelPca::new().n_components(1).fit(&x)?.transform(&x)?.to_dense();
    /// assert!(scores[0] * scores[1] > 0.0 && scores[1] * scores[2] < 0.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct KernelPca {
        /// The number of components; any that have no variance are 0. Raise it if they feed a model
        /// and not a picture.
        n_components: usize = 2,
        /// The measure of likeness between two rows: any kernel but the sigmoid. Try poly for
        /// products of columns; linear, which is scikit-learn's default, is only a slow PCA.
        kernel: Kernel = Kernel::Rbf,
        /// The factor γ of the kernel, or none for 1 over the summed variance of the columns. Raise
        /// it to bring out finer, more local structure.
        ///
        /// On standardised columns the default is scikit-learn's 1 / columns, which ignores their
        /// units.
        #[needs("kernel=rbf or poly", |s| !matches!(s.kernel, Kernel::Linear | Kernel::Precomputed))]
        gamma: Option<f64> = None,
        /// The power of the polynomial kernel. Raise it to let more columns act together.
        #[needs("kernel=poly", |s| s.kernel == Kernel::Polynomial)]
        degree: u32 = 3,
        /// The constant of the polynomial kernel, at least 0. Raise it to give the lower powers
        /// more weight.
        #[needs("kernel=poly", |s| s.kernel == Kernel::Polynomial)]
        coef0: f64 = 1.0,
        /// Whether to leave out the components that have no variance. Turn it on if columns of
        /// zeros would trouble the next step.
        remove_zero_eig: bool = false,
        /// The most rows to accept. Raise it if you have 8 × rows² bytes of memory to spare.
        max_rows: usize = 10_000,
    }
}

/// A kernel with the training rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Basis {
    kernel: Kernel,
    gamma: f64,
    degree: u32,
    coef0: f64,
    origin: Vec<f64>,
    /// Row after row, less the origin.
    rows: Vec<f64>,
}

impl Basis {
    fn check(&self) -> Result<()> {
        if self.kernel == Kernel::Sigmoid {
            return Err(Error::parameter("kernel", "sigmoid", "linear, poly, rbf or precomputed"));
        }
        if self.kernel == Kernel::Precomputed {
            let (what, width) =
                ("columns of a precomputed kernel, one for each row", self.origin.len());
            check::count(what, self.rows.len() / width, width)?;
        }
        check::positive("gamma", self.gamma)?;
        check::between("degree", self.degree as usize, 1, 1000)?;
        check::non_negative("coef0", self.coef0)?;
        check::no_overflow(self.origin.iter().chain(&self.rows))
    }

    fn shifted(&self, x: Features<'_>, rows: std::ops::Range<usize>) -> Vec<f64> {
        let mut cells = vec![0.0; rows.len() * x.ncols()];
        x.copy_rows(rows, &mut cells);
        cells.chunks_exact_mut(x.ncols()).for_each(|row| add_scaled(row, -1.0, &self.origin));
        cells
    }

    /// Fills `out`, queries × training rows, with the kernel.
    fn evaluate(&self, packed: &PackedRows<f64>, queries: &[f64], out: &mut [f64]) {
        let width = self.origin.len();
        if self.kernel == Kernel::Precomputed {
            return out.copy_from_slice(queries);
        } else if self.kernel != Kernel::Rbf {
            packed.dot_products(queries, out);
            return self.kernel.apply_to_products(self.gamma, self.degree, self.coef0, out);
        }
        packed.squared_distances(queries, out);
        for (query, out) in queries.chunks(width).zip(out.chunks_mut(self.rows.len() / width)) {
            // Distances from products lose their digits where they are small beside the lengths.
            let doubtful = 1e-6 * dot(query, query);
            for (square, row) in out.iter_mut().zip(self.rows.chunks_exact(width)) {
                if *square < doubtful {
                    *square = query.iter().zip(row).map(|(a, b)| (a - b) * (a - b)).sum();
                }
                *square *= -self.gamma;
            }
            exp_in_place(out);
        }
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Turns one row's kernel values into those of images that are centred on the training rows'.
fn center(values: &mut [f64], means: &[f64]) {
    add_scaled(values, -1.0, means);
    let own = mean(values);
    values.iter_mut().for_each(|value| *value -= own);
}

impl KernelPca {
    fn ignores_shifts(&self) -> bool {
        matches!(self.kernel, Kernel::Linear | Kernel::Rbf)
    }

    fn basis(&self, x: Features<'_>) -> Result<Basis> {
        let Self { kernel, degree, coef0, .. } = *self;
        let Columns { means, deviations } = Columns::of(x, None)?;
        let variance = dot(&deviations, &deviations);
        check::no_overflow([&variance])?;
        if !variance.is_normal() && deviations.iter().any(|&deviation| deviation > 0.0) {
            let fault = "the values are too small to compute with; scale them up";
            return Err(Error::Degenerate(fault.to_owned()));
        }
        let gamma = self.gamma.unwrap_or(if variance > 0.0 { variance.recip() } else { 1.0 });
        let origin = if self.ignores_shifts() { means } else { vec![0.0; x.ncols()] };
        let mut basis = Basis { kernel, gamma, degree, coef0, origin, rows: Vec::new() };
        basis.rows = basis.shifted(x, 0..x.nrows());
        basis.check().map(|()| basis)
    }
}

impl Step for KernelPca {
    type Model = KernelPcaModel;

    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<Self::Model> {
        self.check_used()?;
        let (len, width) = (data.nrows(), data.ncols());
        check::limit("the number of rows for kernel PCA (max_rows)", len, self.max_rows)?;
        check::between("n_components", self.n_components, 1, len)?;
        data.check("KernelPca", &self.abilities(Abilities::new()))?;
        let basis = self.basis(data.x())?;
        let (packed, mut matrix) =
            (PackedRows::new(&basis.rows, width), on_huge_pages(vec![0.0; len * len]));
        let blocks = matrix.par_chunks_mut(BLOCK * len).zip(basis.rows.par_chunks(BLOCK * width));
        blocks.try_for_each(|(out, rows)| {
            context.check().map(|()| basis.evaluate(&packed, rows, out))
        })?;
        let means: Vec<f64> = matrix.par_chunks(len).map(mean).collect();
        check::no_overflow(&means)?;
        let rounding = 1e-14 * matrix.iter().step_by(len + 1).sum::<f64>();
        matrix.par_chunks_mut(len).for_each(|row| center(row, &means));

        // It is symmetric, and a product reads it faster by columns.
        let apply = |v: &DMatrix<f64>| multiply(View::column_major(&matrix, len, len), v);
        let mut pairs = lanczos::leading(len, self.n_components, apply, context)?;
        fix_signs(&mut pairs.vectors);
        for (mut vector, value) in pairs.vectors.column_iter_mut().zip(&mut pairs.values) {
            *value = if *value > rounding { *value } else { 0.0 };
            vector *= if *value > 0.0 { value.sqrt().recip() } else { 0.0 };
        }
        let (mut coefficients, mut eigenvalues): (Vec<_>, _) =
            (pairs.vectors.data.into(), pairs.values);
        if self.remove_zero_eig {
            eigenvalues.truncate(eigenvalues.partition_point(|&value| value > 0.0).max(1));
            coefficients.truncate(eigenvalues.len() * len);
        }
        let facts =
            Expansion { basis, means, coefficients, eigenvalues, convergence: pairs.convergence };
        Ok(KernelPcaModel { facts, packed })
    }

    fn abilities(&self, mut next: Abilities) -> Abilities {
        if self.gamma.is_some() && self.kernel != Kernel::Linear {
            next.scale_invariance = ScaleInvariance::None;
        }
        let unitless =
            self.gamma.is_none() && matches!(self.kernel, Kernel::Rbf | Kernel::Polynomial);
        mixing_abilities(next, self.ignores_shifts(), unitless).sparse(false).weights(false).exempt(
            Rule::Memory,
            "the components are eigenvectors of a rows × rows matrix, up to max_rows",
        )
    }
}

/// The components from [`KernelPca`]. Along each, the training row that lies farthest out is positive.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Expansion", into = "Expansion")]
pub struct KernelPcaModel {
    facts: Expansion,
    packed: PackedRows<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Expansion {
    basis: Basis,
    /// Each training row's mean kernel value.
    means: Vec<f64>,
    /// For each component in turn, one for each training row.
    coefficients: Vec<f64>,
    eigenvalues: Vec<f64>,
    convergence: Convergence,
}

impl KernelPcaModel {
    /// The eigenvalue of the centred kernel matrix for each component, largest first.
    pub fn eigenvalues(&self) -> &[f64] {
        &self.facts.eigenvalues
    }

    /// The eigenvectors, training rows × components. That of a component without variance is 0.
    pub fn eigenvectors(&self) -> DMatrix<f64> {
        self.scaled_coefficients(f64::sqrt)
    }

    fn scaled_coefficients(&self, factor: fn(f64) -> f64) -> DMatrix<f64> {
        let Expansion { means, coefficients, eigenvalues, .. } = &self.facts;
        let cell =
            |row: usize, k: usize| coefficients[k * means.len() + row] * factor(eigenvalues[k]);
        DMatrix::from_fn(means.len(), eigenvalues.len(), cell)
    }

    /// The kernel between `coordinates` and those of the training rows.
    fn kernel_of_coordinates(&self, coordinates: Features<'_>) -> Result<DMatrix<f64>> {
        let Basis { kernel, gamma, degree, coef0, .. } = self.facts.basis;
        if kernel == Kernel::Precomputed {
            return Err(Error::Unsupported("a precomputed kernel has no inverse".to_owned()));
        }
        let (known, width) =
            (self.scaled_coefficients(|value| value), self.facts.eigenvalues.len());
        coordinates.check_width(width)?;
        coordinates.check_finite()?;
        let (origin, rows) = (vec![0.0; width], known.transpose().data.into());
        let basis = Basis { kernel, gamma, degree, coef0, origin, rows };
        let packed = PackedRows::new(&basis.rows, width);
        Ok(matrix_by_blocks(coordinates.nrows(), known.nrows(), BLOCK, |rows, out| {
            basis.evaluate(&packed, &basis.shifted(coordinates, rows), out);
        }))
    }

    /// The coefficients, training rows × features, of a kernel ridge regression from the components back to the
    /// rows, whose penalty is `alpha` (Bakır, Weston and Schölkopf, 2004).
    pub fn inverse_coefficients(&self, alpha: f64) -> Result<DMatrix<f64>> {
        check::non_negative("alpha", alpha)?;
        let mut matrix =
            self.kernel_of_coordinates((&self.scaled_coefficients(|value| value)).into())?;
        matrix.set_diagonal(&matrix.diagonal().add_scalar(alpha));
        let factor =
            Cholesky::new(matrix).ok_or_else(|| Error::parameter("alpha", alpha, "larger"))?;
        let Basis { origin, rows, .. } = &self.facts.basis;
        let cell = |row: usize, j: usize| rows[row * origin.len() + j] + origin[j];
        Ok(factor.solve(DMatrix::from_fn(self.facts.means.len(), origin.len(), cell)))
    }

    /// Rows that have about these `coordinates`, by the [`inverse_coefficients`](Self::inverse_coefficients).
    pub fn inverse_transform<'a>(
        &self,
        coefficients: &DMatrix<f64>,
        coordinates: impl Into<Features<'a>>,
    ) -> Result<DMatrix<f64>> {
        check::count("rows of coefficients", self.facts.means.len(), coefficients.nrows())?;
        let rows = multiply(&self.kernel_of_coordinates(coordinates.into())?, coefficients);
        check::no_overflow(&rows).map(|()| rows)
    }

    /// The factor γ that the kernel used.
    pub fn gamma(&self) -> f64 {
        self.facts.basis.gamma
    }
}

impl Model for KernelPcaModel {
    fn n_features(&self) -> usize {
        self.facts.basis.origin.len()
    }

    fn warnings(&self) -> Vec<Warning> {
        lanczos::warnings(self.facts.convergence)
    }
}

impl Transformer for KernelPcaModel {
    fn output_kinds(&self) -> ColumnKinds {
        ColumnKinds::numbers(self.facts.eigenvalues.len())
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        x.check_width(self.n_features())?;
        x.check_finite()?;
        let Expansion { basis, means, coefficients, eigenvalues, .. } = &self.facts;
        let scores = matrix_by_blocks(x.nrows(), eigenvalues.len(), BLOCK, |rows, out| {
            let mut values = vec![0.0; rows.len() * means.len()];
            basis.evaluate(&self.packed, &basis.shifted(x, rows), &mut values);
            for (values, out) in
                values.chunks_mut(means.len()).zip(out.chunks_mut(eigenvalues.len()))
            {
                center(values, means);
                let components = out.iter_mut().zip(coefficients.chunks(means.len()));
                components.for_each(|(out, coefficients)| *out = dot(values, coefficients));
            }
        });
        check::no_overflow(scores.as_slice()).map(|()| scores.into())
    }
}

impl From<KernelPcaModel> for Expansion {
    fn from(model: KernelPcaModel) -> Self {
        model.facts
    }
}

impl TryFrom<Expansion> for KernelPcaModel {
    type Error = Error;
    fn try_from(facts: Expansion) -> Result<Self> {
        let Expansion { basis, means, coefficients, eigenvalues, .. } = &facts;
        let fills = |cells: &[f64], each: usize| {
            !cells.is_empty() && means.len().checked_mul(each) == Some(cells.len())
        };
        let fits = fills(&basis.rows, basis.origin.len()) && fills(coefficients, eigenvalues.len());
        let finite = check::no_overflow(means.iter().chain(coefficients).chain(eigenvalues));
        check::saved(fits && finite.and(basis.check()).is_ok(), "the components are not valid")?;
        Ok(Self { packed: PackedRows::new(&basis.rows, basis.origin.len()), facts })
    }
}

impl Export for KernelPcaModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let Expansion { basis, means, coefficients, eigenvalues, .. } = &self.facts;
        let Basis { kernel, gamma, degree, coef0, origin, rows } = basis;
        let points = DMatrix::from_row_slice(means.len(), origin.len(), rows);
        let values = kernel.export(*gamma, *degree, *coef0, x - &origin[..], &points) - &means[..];
        let coefficients = DMatrix::from_column_slice(means.len(), eigenvalues.len(), coefficients);
        Ok((values - values.sum() / means.len() as f64).times(&coefficients).into())
    }
}
