//! The measures of quality. One function judges every contender's output, and lower is better.

use ml_core::loss::{Loss, Softmax, SquaredHinge};
use ml_core::prelude::*;
use ml_core::statistics::Moments;
use ml_linalg::{LinearPredictor, dot};
use ml_neighbors::NearestNeighbors;
use rayon::prelude::*;
use serde::Serialize;

use crate::arrays::Arrays;
use crate::data::Matrix;
use crate::jobs::Job;

/// How many neighbours a search finds for each query.
pub(crate) const NEIGHBORS: usize = 10;

/// What a contender hands in, row after row. It is about the test rows, if the job has any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Answer {
    /// The predicted classes.
    Classes,
    /// The probability of each class, or of the second of two.
    Probabilities,
    /// The predicted numbers.
    Numbers,
    /// The coefficients, output after output, and then the intercepts.
    Parameters,
    /// The cross-validated error of each penalty.
    Errors,
    /// The indices of the nearest training rows.
    Neighbors,
    /// The cluster of each training row, or −1 for noise.
    Clusters,
    /// The centres of the clusters.
    Centers,
    /// The logarithm of the density.
    Densities,
    /// The axes of a projection.
    Components,
    /// A point in the plane for each training row.
    Embedding,
    /// A score for each training row, higher for outliers.
    Unusualness,
    /// The squared length of each of the first 10,000 rows after a step.
    Transformed,
    /// Whatever the job's call says.
    Own,
}

/// A measure of quality.
#[derive(Clone, Copy)]
pub struct Judge {
    /// Its name in the results.
    pub title: &'static str,
    /// The output that it takes.
    pub asks: Answer,
    /// The quality of an output.
    pub measure: Measure,
}

type Measure = fn(&Job, &Arrays, &[f64]) -> f64;

impl Judge {
    pub(crate) fn named(name: &str) -> Self {
        use Answer::*;
        const OBJECTIVE: &str = "Objective per row";
        let (title, asks, measure): (_, _, Measure) = match name {
            "error" => ("Test error", Classes, test_error),
            "log-loss" => ("Test log loss", Probabilities, test_log_loss),
            "r2" => ("1 − test R²", Numbers, |_, a, out| unexplained(&target(a, "test_y"), out)),
            "squares" => ("1 − R²", Parameters, |_, arrays, out| {
                unexplained(&target(arrays, "y"), lines(arrays, out).1.as_slice())
            }),
            "logistic" => (OBJECTIVE, Parameters, logistic_objective),
            "hinge" => (OBJECTIVE, Parameters, |_, arrays, out| {
                let loss = |y: f64, score: &[f64]| SquaredHinge.value(2.0 * y - 1.0, score[0]);
                objective(arrays, out, loss, 1.0 / arrays.shape("y").0 as f64, 0.0)
            }),
            "lasso" => (OBJECTIVE, Parameters, |job, arrays, out| {
                let loss = |y: f64, score: &[f64]| 0.5 * (y - score[0]).powi(2);
                let l1_ratio = job.learner.number("l1_ratio").unwrap_or(1.0);
                objective(arrays, out, loss, setting(job, "alpha"), l1_ratio)
            }),
            "huber" => (OBJECTIVE, Parameters, huber_objective),
            "poisson" => (OBJECTIVE, Parameters, |job, arrays, out| {
                let loss = |y: f64, score: &[f64]| score[0].exp() - y * score[0];
                objective(arrays, out, loss, setting(job, "alpha"), 0.0)
            }),
            "cv-error" => ("Best CV error", Errors, |_, _, out| {
                out.iter().fold(f64::INFINITY, |a, &b| a.min(b))
            }),
            "accuracies" => ("Mean CV error", Own, |_, _, out| 1.0 - mean(out)),
            "distance" => ("Mean distance", Neighbors, mean_distance),
            "outliers" => ("2 − AUC", Unusualness, missed_outliers),
            "inertia" => ("Inertia a row", Centers, inertia),
            "likelihood" => ("−Log likelihood a row", Densities, |_, _, out| -mean(out)),
            "noise" => ("Rows wrongly noise or not", Clusters, wrong_noise),
            "rand" => ("1 − adjusted Rand", Clusters, |_, arrays, out| {
                let labels: Vec<i32> = out.iter().map(|&label| label as i32).collect();
                1.0 - ml_eval::adjusted_rand_score(arrays.cells::<i32>("y"), &labels)
                    .expect("a label a row")
            }),
            "variance" => ("Share of variance left", Components, |_, a, out| left(a, out, true)),
            "length" => ("Share of squares left", Components, |_, a, out| left(a, out, false)),
            "trust" => ("1 − trustworthiness", Embedding, |_, arrays, out| {
                let points = Features::row_major(out, 2).expect("two cells a row");
                1.0 - ml_eval::trustworthiness(Matrix::new(arrays, "x").view(), points, 10)
                    .expect("a point a row")
            }),
            // A step has one right result, so this only shows that the contenders agree.
            "size" => ("Mean squared length", Transformed, |_, _, out| mean(out)),
            "sums" => ("1 + error of the sums", Own, |_, arrays, out| {
                1.0 + mean_of_pairs(arrays.cells("sums"), out, |truth, sum| {
                    (sum / truth - 1.0).abs()
                })
            }),
            "none" => ("Not judged", Own, |_, _, _| 0.0),
            _ => panic!("there is no judge called {name}"),
        };
        Self { title, asks, measure }
    }
}

fn setting(job: &Job, name: &str) -> f64 {
    job.learner.number(name).unwrap_or_else(|| panic!("the judge of {} needs {name}", job.name))
}

fn target(arrays: &Arrays, name: &str) -> Vec<f64> {
    match arrays.has::<i32>(name) {
        true => arrays.cells::<i32>(name).iter().map(|&class| class.into()).collect(),
        false => arrays.cells(name).to_vec(),
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn mean_of_pairs(truth: &[f64], output: &[f64], loss: impl Fn(f64, f64) -> f64) -> f64 {
    assert_eq!(truth.len(), output.len(), "one output for each true value");
    truth.iter().zip(output).map(|(&y, &out)| loss(y, out)).sum::<f64>() / truth.len() as f64
}

fn test_error(_: &Job, arrays: &Arrays, classes: &[f64]) -> f64 {
    mean_of_pairs(&target(arrays, "test_y"), classes, |y, class| f64::from(y != class))
}

fn test_log_loss(_: &Job, arrays: &Arrays, probabilities: &[f64]) -> f64 {
    let truth = arrays.cells::<i32>("test_y");
    let loss = |(row, &class): (&[f64], &i32)| match row {
        [second] => -(if class == 1 { *second } else { 1.0 - second }).ln(),
        _ => -row[class as usize].ln(),
    };
    let rows = probabilities.chunks_exact(probabilities.len() / truth.len());
    rows.zip(truth).map(loss).sum::<f64>() / truth.len() as f64
}

fn unexplained(truth: &[f64], predictions: &[f64]) -> f64 {
    mean_of_pairs(truth, predictions, |y, own| (y - own).powi(2))
        / Moments::of_slice(truth, None).deviation.powi(2)
}

/// The training rows times the row-major `coefficients`, plus the `intercepts`.
fn project(arrays: &Arrays, coefficients: &[f64], intercepts: &[f64]) -> DMatrix<f64> {
    let x = Matrix::new(arrays, "x");
    let origin = vec![0.0; x.view().ncols()];
    let coefficients = DMatrix::from_row_slice(intercepts.len(), origin.len(), coefficients);
    let lines = LinearPredictor::new(coefficients, &origin, intercepts.to_vec());
    lines.and_then(|lines| lines.apply(x.view())).expect("finite parameters")
}

/// The coefficients among these parameters, and the scores of the training rows, as outputs × rows.
fn lines<'a>(arrays: &Arrays, parameters: &'a [f64]) -> (&'a [f64], DMatrix<f64>) {
    let outputs = parameters.len() / (arrays.shape("levels").0 + 1);
    let (coefficients, intercepts) = parameters.split_at(parameters.len() - outputs);
    (coefficients, project(arrays, coefficients, intercepts).transpose())
}

/// The mean loss plus `alpha` times the elastic net's penalty.
fn objective(
    arrays: &Arrays,
    parameters: &[f64],
    loss: impl Fn(f64, &[f64]) -> f64,
    alpha: f64,
    l1_ratio: f64,
) -> f64 {
    let ((coefficients, scores), y) = (lines(arrays, parameters), target(arrays, "y"));
    let rows = scores.as_slice().chunks_exact(scores.nrows()).zip(&y);
    let penalty = |w: &f64| l1_ratio * w.abs() + 0.5 * (1.0 - l1_ratio) * w * w;
    rows.map(|(scores, &y)| loss(y, scores)).sum::<f64>() / y.len() as f64
        + alpha * coefficients.iter().map(penalty).sum::<f64>()
}

fn logistic_objective(job: &Job, arrays: &Arrays, parameters: &[f64]) -> f64 {
    let loss = |class: f64, scores: &[f64]| {
        let mut scores = if let [margin] = scores { vec![0.0, *margin] } else { scores.to_vec() };
        Softmax.value_and_gradient(class as usize, &mut scores)
    };
    let l1_ratio = job.learner.number("l1_ratio").unwrap_or(0.0);
    objective(arrays, parameters, loss, 1.0 / arrays.shape("y").0 as f64, l1_ratio)
}

/// At the best scale for these parameters, and at the default ε.
fn huber_objective(job: &Job, arrays: &Arrays, parameters: &[f64]) -> f64 {
    const EPSILON: f64 = 1.35;
    let (y, scores) = (target(arrays, "y"), lines(arrays, parameters).1);
    let lower = |scale: f64, _| {
        mean_of_pairs(&y, scores.as_slice(), |y, own| (y - own).abs().min(EPSILON * scale).powi(2))
            .sqrt()
    };
    let scale = (0..200).fold(f64::INFINITY, lower).max(f64::MIN_POSITIVE);
    let loss = |y: f64, own: &[f64]| {
        let size = (y - own[0]).abs();
        let inner = (size / scale).min(EPSILON);
        scale + inner * (2.0 * size - inner * scale)
    };
    objective(arrays, parameters, loss, 2.0 * setting(job, "alpha") / y.len() as f64, 0.0)
}

/// The true distances of the rows found, whatever the contender made of them.
fn mean_distance(job: &Job, arrays: &Arrays, found: &[f64]) -> f64 {
    let (x, queries) = (Matrix::new(arrays, "x"), Matrix::new(arrays, "test_x"));
    let (x, queries, p) = (x.view(), queries.view(), job.learner.number("p").unwrap_or(2.0));
    assert_eq!(found.len(), queries.nrows() * NEIGHBORS, "the neighbours of each query");
    let mut gaps = vec![0.0; x.ncols()];
    let distance = |(place, &row): (usize, &f64)| {
        queries.copy_rows(place / NEIGHBORS..place / NEIGHBORS + 1, &mut gaps);
        x.for_each_stored(row as usize, |column, cell| gaps[column] -= cell);
        gaps.iter().map(|gap| gap.abs().powi(p as i32)).sum::<f64>().powf(p.recip())
    };
    found.iter().enumerate().map(distance).sum::<f64>() / found.len() as f64
}

/// It starts at 1, so that the slack is one of the area itself.
fn missed_outliers(_: &Job, arrays: &Arrays, scores: &[f64]) -> f64 {
    let mut rows: Vec<_> = scores.iter().zip(arrays.cells::<i32>("y")).collect();
    rows.sort_by(|a, b| a.0.total_cmp(b.0));
    let (mut outliers, mut wrong_pairs) = (0.0, 0.0);
    for (_, &class) in rows {
        if class < 0 { outliers += 1.0 } else { wrong_pairs += outliers }
    }
    1.0 + wrong_pairs / f64::max(outliers * (scores.len() as f64 - outliers), 1.0)
}

fn inertia(_: &Job, arrays: &Arrays, centers: &[f64]) -> f64 {
    let x = Matrix::new(arrays, "x");
    let halves: Vec<_> = centers.chunks(x.view().ncols()).map(|own| -0.5 * dot(own, own)).collect();
    let scores = project(arrays, centers, &halves);
    let nearest = |row: usize| {
        let mut square = -2.0 * scores.row(row).max();
        x.view().for_each_stored(row, |_, cell| square += cell * cell);
        square
    };
    mean(&(0..scores.nrows()).into_par_iter().map(nearest).collect::<Vec<_>>())
}

/// By the definition, from plain radius queries.
fn wrong_noise(job: &Job, arrays: &Arrays, labels: &[f64]) -> f64 {
    let (x, eps) = (Matrix::new(arrays, "x"), setting(job, "eps"));
    let (x, least) = (x.view(), setting(job, "min_samples") as usize);
    let count = || -> Result<usize> {
        let index = NearestNeighbors::new().fit(x)?;
        let core = index.map_radius_neighbors(x, eps, |_, near| near.len() >= least)?;
        let wrong = index.map_radius_neighbors(x, eps, |row, near| {
            near.iter().any(|other| core[other.index]) == (labels[row] < 0.0)
        })?;
        Ok(wrong.into_iter().filter(|&wrong| wrong).count())
    };
    count().expect("finite rows") as f64
}

/// The share of the squares, around the mean or around zero, that the components miss.
fn left(arrays: &Arrays, components: &[f64], centred: bool) -> f64 {
    let squares = |x: Features<'_>| {
        let (mut total, mut sums) = (0.0, vec![0.0; x.ncols()]);
        for row in 0..x.nrows() {
            x.for_each_stored(row, |column, cell| {
                total += cell * cell;
                sums[column] += cell;
            });
        }
        total - if centred { dot(&sums, &sums) / x.nrows() as f64 } else { 0.0 }
    };
    let x = Matrix::new(arrays, "x");
    let projected = project(arrays, components, &vec![0.0; components.len() / x.view().ncols()]);
    1.0 - squares((&projected).into()) / squares(x.view())
}
