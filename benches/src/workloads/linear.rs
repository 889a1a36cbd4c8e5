//! Linear models. Each contender hands in its coefficients, output after output, then its intercepts;
//! for the lasso, the cross-validated error of each penalty.

use ml_core::loss::Softmax;
use ml_core::nalgebra::DMatrix;
use ml_core::scores::argmax;
use ml_core::{Fit, Result};
use ml_linear::{LassoCv, LogisticRegression, Ridge};
use rand::RngExt;
use rand_distr::Gumbel;

use super::Workload;
use crate::arrays::Arrays;
use crate::data::{Source, features, folds_in_turn};
use crate::stopwatch::Stopwatch;

const COLUMNS: usize = 100;
const CLASSES: usize = 10;

pub(super) const WORKLOADS: &[Workload] = &[
    Workload {
        name: "logistic",
        title: "Logistic regression: 200k × 100 correlated, 10 overlapping classes",
        data: overlapping_classes,
        run: logistic,
        quality: "Objective per row",
        judge: logistic_objective,
        slack: 1e-5,
    },
    Workload {
        name: "ridge",
        title: "Ridge regression: 1M × 100 correlated",
        data: noisy_line,
        run: ridge,
        quality: "1 − R²",
        judge: unexplained_share,
        slack: 1e-8,
    },
    Workload {
        name: "lasso",
        title: "Lasso, 5 folds, 50 penalties down to 1%: 1k × 5k correlated, 50 true",
        data: few_true_columns,
        run: lasso,
        quality: "Best CV error",
        judge: |_, errors| errors.iter().copied().fold(f64::INFINITY, f64::min),
        slack: 0.01,
    },
];

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn parameters(coefficients: &DMatrix<f64>, intercepts: &[f64]) -> Vec<f64> {
    [coefficients.transpose().as_slice(), intercepts].concat()
}

/// The best of several scores with Gumbel noise is a draw from their softmax.
fn overlapping_classes(source: &mut Source) -> Arrays {
    let x = source.correlated(source.rows(200_000), COLUMNS);
    let truth = source.normal::<f64>(CLASSES, COLUMNS);
    let gumbel = Gumbel::new(0.0, 1.0).expect("the scale is positive");
    let class = |row: &[f64]| {
        let score = |weights| 0.3 * dot(row, weights) + source.generator.sample(gumbel);
        argmax(truth.chunks_exact(COLUMNS).map(score)) as i32
    };
    let y: Vec<i32> = x.chunks_exact(COLUMNS).map(class).collect();
    Arrays::default().with("x", &x, COLUMNS).with("y", &y, 1)
}

fn logistic(arrays: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let (x, y) = (features::<f64>(arrays, "x"), arrays.cells::<i32>("y"));
    let model = watch.time(|| LogisticRegression::new().fit(x, y))?;
    Ok(parameters(model.coefficients(), model.intercepts()))
}

fn logistic_objective(arrays: &Arrays, output: &[f64]) -> f64 {
    let (coefficients, intercepts) = output.split_at(CLASSES * COLUMNS);
    let (x, y) = (arrays.cells::<f64>("x"), arrays.cells::<i32>("y"));
    let loss = |(row, &class): (&[f64], &i32)| {
        let score = |k: usize| intercepts[k] + dot(row, &coefficients[k * COLUMNS..]);
        Softmax.value_and_gradient(class as usize, &mut std::array::from_fn::<_, CLASSES, _>(score))
    };
    let total: f64 = x.chunks_exact(COLUMNS).zip(y).map(loss).sum();
    (total + 0.5 * dot(coefficients, coefficients)) / y.len() as f64
}

fn noisy_line(source: &mut Source) -> Arrays {
    let x = source.correlated(source.rows(1_000_000), COLUMNS);
    let truth = source.normal::<f64>(1, COLUMNS);
    let y: Vec<f64> =
        x.chunks_exact(COLUMNS).map(|row| dot(row, &truth) + 3.0 * source.noise()).collect();
    Arrays::default().with("x", &x, COLUMNS).with("y", &y, 1)
}

fn ridge(arrays: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let (x, y) = (features::<f64>(arrays, "x"), arrays.cells::<f64>("y"));
    let model = watch.time(|| Ridge::new().fit(x, y))?;
    Ok(parameters(model.coefficients(), model.intercepts()))
}

fn unexplained_share(arrays: &Arrays, output: &[f64]) -> f64 {
    let (x, y) = (arrays.cells::<f64>("x"), arrays.cells::<f64>("y"));
    let mean = y.iter().sum::<f64>() / y.len() as f64;
    let square = |(row, y): (&[f64], &f64)| (y - output[COLUMNS] - dot(row, output)).powi(2);
    let residual: f64 = x.chunks_exact(COLUMNS).zip(y).map(square).sum();
    residual / y.iter().map(|y| (y - mean).powi(2)).sum::<f64>()
}

fn few_true_columns(source: &mut Source) -> Arrays {
    const WIDTH: usize = 5000;
    let x = source.correlated(source.rows(1000), WIDTH);
    let mut truth = vec![0.0; WIDTH];
    truth.iter_mut().step_by(WIDTH / 50).for_each(|weight| *weight = source.noise());
    let y: Vec<f64> = x.chunks_exact(WIDTH).map(|row| dot(row, &truth) + source.noise()).collect();
    Arrays::default().with("x", &x, WIDTH).with("y", &y, 1)
}

/// Every contender validates on the same folds: row i is in fold i mod 5.
fn lasso(arrays: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let (x, y) = (features::<f64>(arrays, "x"), arrays.cells::<f64>("y"));
    let learner = LassoCv::new().n_alphas(50).eps(0.01).splitter(folds_in_turn(y.len()));
    Ok(watch.time(|| learner.fit(x, y))?.mean_errors())
}
