//! Decisions whose errors have different costs.

use ml_core::nalgebra::DMatrix;
use ml_core::scores::argmax_rows;
use ml_core::{Classes, Error, Result, check};
use serde::{Deserialize, Serialize};

use crate::metrics::metric;
use crate::{Decisions, Probabilities};

/// The cost of predicting each class (across) for a row of each true class (down).
///
/// ```
/// use ml_eval::{CostMatrix, Probabilities, prelude::*};
///
/// // Missing the second class costs five times as much as a false alarm.
/// let costs = CostMatrix::new(dmatrix![0.0, 1.0; 5.0, 0.0])?;
/// assert_eq!(costs.decide(&Probabilities(dmatrix![0.9, 0.1; 0.8, 0.2]))?.0, [0, 1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedCosts", into = "SavedCosts")]
pub struct CostMatrix(DMatrix<f64>);

impl CostMatrix {
    /// Takes a square matrix of finite costs, with classes in sorted order. A gain is a negative cost.
    pub fn new(costs: DMatrix<f64>) -> Result<Self> {
        check::count("columns of costs, one for each row", costs.nrows(), costs.ncols())?;
        costs.iter().try_for_each(|&cost| check::finite("a cost", cost))?;
        Ok(Self(costs))
    }

    /// True classes down the rows, predicted classes across the columns.
    pub fn costs(&self) -> &DMatrix<f64> {
        &self.0
    }

    /// The expected cost of predicting each class, rows × classes.
    pub fn expected(&self, Probabilities(p): &Probabilities) -> Result<DMatrix<f64>> {
        check::count("probability columns", self.0.nrows(), p.ncols())?;
        // Plain sums, because a matrix product's rounding depends on the number of rows.
        let cost = |row: usize, said: usize| {
            (0..p.ncols()).map(|truth| p[(row, truth)] * self.0[(truth, said)]).sum()
        };
        Ok(DMatrix::from_fn(p.nrows(), p.ncols(), cost))
    }

    /// The class of least expected cost for each row. A tie goes to the lowest index.
    pub fn decide(&self, probabilities: &Probabilities) -> Result<Decisions> {
        Ok(Decisions(argmax_rows(&-self.expected(probabilities)?)))
    }
}

/// Column after column.
#[derive(Serialize, Deserialize)]
struct SavedCosts(Vec<f64>);

impl TryFrom<SavedCosts> for CostMatrix {
    type Error = Error;
    fn try_from(SavedCosts(cells): SavedCosts) -> Result<Self> {
        let classes = cells.len().isqrt();
        check::saved(classes * classes == cells.len(), "the cost matrix is not square")?;
        Self::new(DMatrix::from_vec(classes, classes, cells))
    }
}

impl From<CostMatrix> for SavedCosts {
    fn from(costs: CostMatrix) -> Self {
        Self(costs.0.data.into())
    }
}

/// The mean cost of the predicted classes.
#[derive(Debug, Clone, PartialEq)]
pub struct ExpectedCost(pub CostMatrix);

metric!(ExpectedCost: Classes, Decisions, Loss; |ExpectedCost(CostMatrix(costs)), y, p, rows| {
    check::count("rows of costs, one for each class", y.n_classes(), costs.nrows())?;
    rows.mean(|row| costs.get((y.indices()[row], p.0[row])).copied().unwrap_or(f64::NAN))
});
