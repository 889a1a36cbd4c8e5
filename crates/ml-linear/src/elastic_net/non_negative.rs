//! Least squares without negative coefficients, as an elastic net that has no L1 part.

use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Numbers, Result, Samples, Vectors, check};
use ml_linalg::LinearPredictor;

use super::ElasticNet;
use super::solver::Path;
use crate::inference::Uncertainty;
use crate::least_squares::LeastSquares;
use crate::model::LinearFit;

pub(crate) fn non_negative_least_squares(
    settings: &LeastSquares,
    data: &Samples<'_, Vectors>,
    context: &Context<'_>,
) -> Result<LinearFit> {
    let LeastSquares { alpha, fit_intercept, tol, max_iter } = *settings;
    check::non_negative("alpha", alpha)?;
    let alpha = alpha / data.total_weight();
    let net = ElasticNet { alpha, l1_ratio: 0.0, fit_intercept, positive: true, tol, max_iter };
    let (mut cells, mut levels, mut ends, mut origin) = <(Vec<f64>, Vec<_>, Vec<_>, _)>::default();
    for y in data.target().values().column_iter() {
        let data = data.with_target(Numbers::new(y.iter().copied().collect())?)?;
        let problem = net.problem("non-negative least squares", &data)?;
        let mut path = Path::new(&problem, tol, max_iter);
        ends.push(path.solve(net.penalty(alpha), context)?);
        levels.push(problem.level(&path.coefficients));
        cells.extend(&path.coefficients);
        origin = Some(problem.origin);
    }
    let coefficients = DMatrix::from_row_slice(levels.len(), data.ncols(), &cells);
    Ok(LinearFit {
        predictor: LinearPredictor::new(coefficients, &origin.unwrap_or_default(), levels)?,
        rank: None,
        convergence: ends.into_iter().max_by_key(|end| (!end.converged(), end.iterations)),
        uncertainty: Uncertainty::NotDerived,
    })
}
