//! A measure of what one heavy row does to a regression, for tests that go through every loss.

use ml_core::{Dataset, Learner, Numbers, Regressor, Result};

use crate::Problem;

/// The unweighted R² on 1,000 rows of y = 20 + 2a + b + a little noise, after a fit in which `row`
/// has the weight `heavy` and all others 1.
pub fn r2_beside_heavy_row<L>(learner: &L, row: usize, heavy: f64) -> Result<f64>
where
    L: Learner<Target = Numbers, Model: Regressor>,
{
    const ROWS: usize = 1000;
    let cells = Problem::new(0, ROWS, 4, 1).x;
    let x = cells.columns(0, 3).into_owned();
    let y = (x.column(0) * 2.0 + x.column(1) + cells.column(3) * 0.1).add_scalar(20.0);
    let mut weights = vec![1.0; ROWS];
    weights[row] = heavy;
    let data = Dataset::regression(&x, y.as_slice())?.weights(&weights)?;
    let found = learner.learn(&data, &ml_core::Context::new())?.values((&x).into())?;
    let squares: f64 = found.iter().zip(&y).map(|(a, b)| (a - b).powi(2)).sum();
    Ok(1.0 - squares / ROWS as f64 / y.variance())
}
