//! Support vector machines.

use ml_core::loss::{Loss, SquaredHinge};
use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::{Fit, Result, sparse_row};
use ml_svm::{LinearSvc, Svc};
use rand::RngExt;
use rand_distr::Zipf;

use super::Workload;
use crate::arrays::Arrays;
use crate::data::{Source, features};
use crate::quality::test_error;
use crate::stopwatch::Stopwatch;

const VOCABULARY: usize = 50_000;
const WORDS_PER_ROW: usize = 75;

pub(super) const WORKLOADS: &[Workload] = &[
    Workload {
        name: "svm-linear",
        title: "Linear SVM: sparse 200k × 50k, 75 Zipf-drawn words a row",
        data: documents,
        run: linear,
        quality: "Objective per row",
        judge: linear_objective,
        slack: 1e-3,
    },
    Workload {
        name: "svm-rbf",
        title: "RBF SVM: 20k × 28 tangled",
        data: |source| source.tangled_arrays::<f64>(20_000, 10_000),
        run: rbf,
        quality: "Test error",
        judge: test_error,
        slack: 0.02,
    },
];

/// Word counts scaled to unit length, as the three arrays of a CSR matrix, and a noisy linear class.
fn documents(source: &mut Source) -> Arrays {
    let zipf = Zipf::new(VOCABULARY as f64, 1.0).expect("the vocabulary is not empty");
    let truth = source.normal::<f64>(1, VOCABULARY);
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    let mut scores = Vec::new();
    for _ in 0..source.rows(200_000) {
        let mut words = [(); WORDS_PER_ROW].map(|()| source.generator.sample(zipf) as usize - 1);
        words.sort_unstable();
        let runs = words.chunk_by(usize::eq);
        let length = runs.clone().map(|run| run.len().pow(2) as f64).sum::<f64>().sqrt();
        columns.extend(runs.clone().map(|run| run[0] as i32));
        values.extend(runs.map(|run| run.len() as f64 / length));
        starts.push(columns.len() as i32);
        scores.push(
            words.iter().map(|&word| truth[word]).sum::<f64>() / length + 0.3 * source.noise(),
        );
    }
    let mean = scores.iter().sum::<f64>() / scores.len() as f64;
    let y: Vec<i32> = scores.iter().map(|&score| i32::from(score > mean)).collect();
    let matrix = Arrays::default().with("starts", &starts, 1).with("columns", &columns, 1);
    matrix.with("values", &values, 1).with("y", &y, 1).with("width", &[VOCABULARY as i32], 1)
}

fn sparse_matrix(arrays: &Arrays) -> CsrMatrix<f64> {
    let indices = |name| arrays.cells::<i32>(name).iter().map(|&index| index as usize).collect();
    let (rows, values) = (arrays.shape("y").0, arrays.cells("values").to_vec());
    CsrMatrix::try_from_csr_data(rows, VOCABULARY, indices("starts"), indices("columns"), values)
        .expect("each row's words are sorted")
}

/// Hands in the coefficients, then the intercept.
fn linear(arrays: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let (x, y) = (sparse_matrix(arrays), arrays.cells::<i32>("y"));
    let model = watch.time(|| LinearSvc::new().fit(&x, y))?;
    Ok([model.coefficients().as_slice(), model.intercepts()].concat())
}

fn linear_objective(arrays: &Arrays, output: &[f64]) -> f64 {
    let (x, y) = (sparse_matrix(arrays), arrays.cells::<i32>("y"));
    let loss = |row: usize| {
        let (columns, values) = sparse_row(&x, row);
        let score: f64 = columns.iter().zip(values).map(|(&j, value)| value * output[j]).sum();
        SquaredHinge.value(f64::from(2 * y[row] - 1), score + output[VOCABULARY])
    };
    let penalty: f64 = output[..VOCABULARY].iter().map(|weight| 0.5 * weight * weight).sum();
    ((0..y.len()).map(loss).sum::<f64>() + penalty) / y.len() as f64
}

fn rbf(arrays: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let (x, y) = (features::<f64>(arrays, "x"), arrays.cells::<i32>("y"));
    let model = watch.time(|| Svc::new().fit(x, y))?;
    Ok(model.predict(features::<f64>(arrays, "test_x"))?.into_iter().map(f64::from).collect())
}
