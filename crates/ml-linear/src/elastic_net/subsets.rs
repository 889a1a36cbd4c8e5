//! One penalty on more dense columns than rows, of which few matter.
//!
//! The solver needs each column adjacent in memory, and copying them all takes longer than the fit. So it gets
//! only the likeliest ones, and then any others that a pass over the rows shows to be pulling harder than the
//! penalty holds. Once there is none, the duality gap of that part is the gap of the whole.

use ml_core::Float;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::matrix_by_blocks;
use ml_core::statistics::Moments;
use ml_core::{ColumnKinds, Context, Matrix, Numbers, Result, Samples, check, with_matrix};
use ml_linalg::LinearPredictor;

use super::ElasticNet;
use super::problem::Problem;
use crate::inference::Uncertainty;
use crate::{LinearModel, passes};

const LEAST_COLUMNS: usize = 1000;
const LEAST_CELLS: usize = 1 << 20;
const LEAST_ADDED: usize = 128;

/// Gives nothing where a copy of all columns is cheap, or where too many of them turn out to matter.
pub(super) fn solve(
    net: &ElasticNet,
    data: &Samples<'_, Numbers>,
    context: &Context<'_>,
) -> Result<Option<LinearModel>> {
    let (x, l1) = (data.x(), net.alpha * net.l1_ratio);
    let is_large =
        x.ncols() >= LEAST_COLUMNS.max(x.nrows()) && x.nrows() * x.ncols() >= LEAST_CELLS;
    if x.is_sparse() || !is_large || !l1.is_normal() || l1 < 0.0 {
        return Ok(None);
    }
    let design = passes::design(x, data.weights(), net.fit_intercept);
    let (y, total, ones) = (data.target().values(), data.total_weight(), design.features().start);
    let mut parameters = DMatrix::zeros(1, design.ncols());
    parameters.columns_mut(0, ones).fill(Moments::of_slice(y, data.weights()).mean);
    let (mut chosen, mut end) = (Vec::new(), None);
    loop {
        let (_, slopes) = design.loss_and_gradient(&parameters, |rows, scores| {
            rows.zip(scores)
                .for_each(|(row, own)| *own = (*own - y[row]) * (data.weight(row) / total));
            0.0
        });
        if check::no_overflow(slopes.as_slice()).is_err() {
            return Ok(None);
        }
        let pull = |j: usize| slopes[ones + j].abs();
        let mut others: Vec<usize> =
            (0..x.ncols()).filter(|j| chosen.binary_search(j).is_err()).collect();
        let pulling = others.iter().filter(|&&j| pull(j) > l1).count();
        if let Some(end) = end.filter(|_| pulling == 0) {
            let predictor = LinearPredictor::from_parameters(&design, &parameters)?;
            return Ok(Some(LinearModel::iterated(predictor, end, Uncertainty::Penalised)));
        }
        let added = (2 * pulling).min(2 * chosen.len()).max(LEAST_ADDED);
        if 3 * (chosen.len() + added) > x.ncols() {
            return Ok(None);
        }
        others.select_nth_unstable_by(added, |&a, &b| pull(b).total_cmp(&pull(a)).then(a.cmp(&b)));
        chosen.extend_from_slice(&others[..added]);
        chosen.sort_unstable();

        let part = data.with_features(
            columns(data, &chosen, design.origin()).into(),
            ColumnKinds::numbers(chosen.len()),
        )?;
        let model = net.solve(&Problem::new(&part, net.fit_intercept)?, context)?;
        parameters.columns_mut(0, ones).fill(model.intercept());
        chosen.iter().zip(model.coefficients()).for_each(|(&j, &own)| parameters[ones + j] = own);
        end = model.convergence();
    }
}

/// The `chosen` columns, less their origins.
fn columns(data: &Samples<'_, Numbers>, chosen: &[usize], origin: &[f64]) -> DMatrix<f64> {
    matrix_by_blocks(data.nrows(), chosen.len(), 64, |rows, out| {
        with_matrix!(data.x(), x => if let Matrix::Dense(x) = x {
            for (row, out) in rows.zip(out.chunks_exact_mut(chosen.len())) {
                out.iter_mut().zip(chosen).for_each(|(out, &j)| *out = x.get(row, j).to_f64() - origin[j]);
            }
        });
    })
}
