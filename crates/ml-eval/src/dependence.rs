//! How a model's mean output moves with one column (Friedman, 2001).

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::statistics::quantile;
use ml_core::{ColumnKind, Error, Result, Samples, Target, check};

use crate::{Numeric, Predicts};

/// The mean output over some rows, when one column is set to each of some values in all of them.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PartialDependence {
    /// The values, in increasing order.
    pub values: Vec<f64>,
    /// Values × outputs.
    pub means: DMatrix<f64>,
}

/// The partial dependence on `column` at up to `points` values: quantiles from 2% to 98% of numbers, or the
/// commonest categories. `P` is the kind of output, such as [`Values`](crate::Values) or
/// [`Probabilities`](crate::Probabilities).
///
/// Where the column is tied to others, this asks the model about rows that cannot occur.
pub fn partial_dependence<P: Numeric>(
    model: &(impl Predicts<P> + Sync),
    data: &Samples<'_, impl Target>,
    column: usize,
    points: usize,
) -> Result<PartialDependence> {
    check::between("the column", column, 0, data.ncols() - 1)?;
    check::between("the number of points", points, 2, 1000)?;
    if data.x().is_sparse() {
        return Err(Error::Unsupported("partial dependence needs dense features".to_owned()));
    }
    let data = data.without_weightless_rows()?;
    let x = data.x().to_dense();
    let cells = (0..x.nrows())
        .map(|row| (x[(row, column)], data.weight(row)))
        .filter(|cell| !cell.0.is_nan());
    let values = grid(cells.collect(), data.kinds().get(column), points);
    if values.is_empty() {
        return Err(Error::Degenerate(format!("column {column} has no values")));
    }
    let shares = DMatrix::from_fn(1, x.nrows(), |_, row| data.weight(row)) / data.total_weight();
    let means = try_map(values.len(), |point| {
        let mut x = x.clone();
        x.column_mut(column).fill(values[point]);
        Ok(&shares * model.prediction((&x).into())?.into_matrix())
    })?;
    Ok(PartialDependence {
        means: DMatrix::from_fn(values.len(), means[0].ncols(), |i, j| means[i][j]),
        values,
    })
}

fn grid(mut cells: Vec<(f64, f64)>, kind: ColumnKind, points: usize) -> Vec<f64> {
    cells.sort_by(|a, b| a.0.total_cmp(&b.0));
    let total = |run: &[(f64, f64)]| (run[0].0, run.iter().map(|cell| cell.1).sum::<f64>());
    let mut distinct: Vec<_> = cells.chunk_by(|a, b| a.0 == b.0).map(total).collect();
    let mut values: Vec<f64> = if !kind.is_category() && distinct.len() > points {
        let share = |point: usize| 0.02 + 0.96 * point as f64 / (points - 1) as f64;
        (0..points).filter_map(|point| quantile(&mut distinct, share(point))).collect()
    } else {
        distinct.sort_by(|a, b| b.1.total_cmp(&a.1));
        distinct.iter().take(points).map(|level| level.0).collect()
    };
    values.sort_by(f64::total_cmp);
    values.dedup();
    values
}
