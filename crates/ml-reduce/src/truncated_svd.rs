//! The truncated singular value decomposition: the matrix of a given rank that is nearest to the rows in
//! the sum of squares (Eckart and Young, 1936).

use ml_core::{Abilities, Context, Result, Samples, Step, Target, check};
use ml_linalg::{LinearPredictor, dot};

use crate::axes::{Columns, Problem, SvdSolver, fix_signs};
use crate::projection::{Projection, ProjectionModel, mixing_abilities};

ml_core::settings! {
    /// Replaces the columns by coordinates along the leading singular vectors, without centring.
    ///
    /// On sparse word counts or TF-IDF, this is latent semantic analysis.
    ///
    /// ```
    /// use ml_reduce::{TruncatedSvd, prelude::*};
    ///
    /// let x = CsrMatrix::from(&dmatrix![3.0, 4.0, 0.0; 0.0, 0.0, 1.0]);
    /// let model = TruncatedSvd::new().n_components(1).fit(&x)?;
    /// assert!((model.singular_values()[0] - 5.0).abs() < 1e-12);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct TruncatedSvd {
        /// The number of components. Raise it to a hundred or so if they stand for a text in a
        /// model.
        n_components: usize = 2,
        /// How the components are computed: auto, full, covariance_eigh or lanczos. Use full if you
        /// need the most digits of the smallest components.
        svd_solver: SvdSolver = SvdSolver::Auto,
    }
}

impl Step for TruncatedSvd {
    type Model = ProjectionModel;

    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<Self::Model> {
        data.check("TruncatedSvd", &Abilities::new().sparse(true))?;
        let data = data.without_weightless_rows()?;
        let (x, weights, count) = (data.x(), data.weights(), self.n_components);
        check::between("n_components", count, 1, x.nrows().min(x.ncols()))?;
        let problem = Problem { x, weights, centered: false, count };
        let (mut axes, columns) = problem.solve(self.svd_solver, context)?;
        fix_signs(&mut axes.vectors);
        let at_mean =
            axes.vectors.as_slice().chunks_exact(x.ncols()).map(|v| dot(v, &columns.means));
        let squares = axes.spreads.iter().zip(at_mean);
        let mut variances: Vec<f64> =
            squares.map(|(spread, mean)| spread * spread - mean * mean).collect();
        // A mean square less a squared mean loses the digits of a small variance.
        if !variances.iter().all(|&variance| variance > 1e-5 * axes.spreads[0].powi(2)) {
            let map = LinearPredictor::new(
                axes.vectors.transpose(),
                &columns.origin(),
                vec![0.0; count],
            )?;
            let scores = Columns::of((&map.apply(x)?).into(), weights)?;
            variances = scores.deviations.iter().map(|deviation| deviation * deviation).collect();
        }
        let root_weight = data.total_weight().sqrt();
        Projection {
            center: vec![0.0; x.ncols()],
            origin: vec![0.0; x.ncols()],
            components: axes.vectors.data.into(),
            singular_values: axes.spreads.iter().map(|spread| spread * root_weight).collect(),
            variances,
            total_variance: dot(&columns.deviations, &columns.deviations),
            whiten: false,
            convergence: axes.convergence,
        }
        .into_model()
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        mixing_abilities(next, false, false)
    }
}
