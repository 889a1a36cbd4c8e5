//! The lasso workload for libraries that fit one penalty at a time.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use crate::Result;
use crate::arrays::Arrays;

const FOLDS: usize = 5;
const PENALTIES: usize = 50;

/// The cross-validated error of each penalty. `fit` gives the coefficients and the intercept, and gets
/// centred columns.
pub fn errors(
    data: &Arrays,
    fit: impl Fn(&Array2<f64>, &Array1<f64>, f64) -> Result<(Array1<f64>, f64)>,
) -> Result<Vec<f64>> {
    let x = ArrayView2::<f64>::from_shape(data.shape("x"), data.cells("x"))?;
    let y = ArrayView1::from(data.cells::<f64>("y"));
    let pulls = x.t().dot(&(&y - y.mean().ok_or("no rows")?)) / y.len() as f64;
    let highest = pulls.fold(0.0, |most, pull| pull.abs().max(most));
    let mut errors = vec![0.0; PENALTIES];
    for fold in 0..FOLDS {
        let (test, train): (Vec<_>, Vec<_>) = (0..y.len()).partition(|row| row % FOLDS == fold);
        let centre = x.select(Axis(0), &train).mean_axis(Axis(0)).ok_or("no rows")?;
        let part = |rows: &[usize]| (x.select(Axis(0), rows) - &centre, y.select(Axis(0), rows));
        let (train, test) = (part(&train), part(&test));
        // Coordinate descent reads a column at a time.
        let by_columns = train.0.t().as_standard_layout().into_owned().reversed_axes();
        for (k, error) in errors.iter_mut().enumerate() {
            let alpha = highest * 0.01_f64.powf(k as f64 / (PENALTIES - 1) as f64);
            let (coefficients, intercept) = fit(&by_columns, &train.1, alpha)?;
            let residuals = test.0.dot(&coefficients) + intercept - &test.1;
            *error += residuals.dot(&residuals) / y.len() as f64;
        }
    }
    Ok(errors)
}
