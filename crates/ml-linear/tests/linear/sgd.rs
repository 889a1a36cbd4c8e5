use ml_core::settings::{Settings, Value};
use ml_linear::loss::{Loss, Poisson};
use ml_testkit::Problem;

use super::*;

fn unscaled(rows: usize, n_classes: usize) -> Problem {
    let units = [(1.0, TIMESTAMP), (2e4, 6e4), (1e-6, 0.0), (5.0, 2000.0)];
    let mut problem =
        Problem::new(0, rows, 4, n_classes).map_numbers(|j, x| x * units[j].0 + units[j].1);
    problem.numbers.iter_mut().for_each(|y| *y = *y * 1e5 + 1e9);
    problem
}

fn squared_error(model: &impl Regressor, Problem { x, numbers, .. }: &Problem) -> f64 {
    model.predict(x).unwrap().iter().zip(numbers).map(|(a, b)| (a - b).powi(2)).sum()
}

fn accuracy(model: &impl Classifier, Problem { x, classes, .. }: &Problem) -> f64 {
    let predicted = model.class_indices(x.into()).unwrap();
    predicted.iter().zip(classes).filter(|(a, b)| a == b).count() as f64 / classes.len() as f64
}

#[test]
fn every_regression_loss_nears_least_squares_on_unscaled_data() {
    let problem = unscaled(500, 2);
    let least = squared_error(
        &LinearRegression::new().fit(&problem.x, &problem.numbers).unwrap(),
        &problem,
    );
    for &loss in SgdRegressorLoss::ALL {
        let mut learner = SgdRegressor::new();
        learner.set("loss", &Value::parse(loss.name())).unwrap();
        let error = squared_error(&learner.fit(&problem.x, &problem.numbers).unwrap(), &problem);
        assert!(
            error < least * if loss == SgdRegressorLoss::SquaredError { 1.002 } else { 1.03 },
            "{loss:?}"
        );
    }
}

#[test]
fn every_margin_loss_nears_logistic_regression_on_unscaled_data() {
    let problem = unscaled(600, 3);
    let exact =
        LogisticRegression::new().c(f64::INFINITY).fit(&problem.x, &problem.classes).unwrap();
    for &loss in SgdClassifierLoss::ALL {
        let model = SgdClassifier::new().loss(loss).fit(&problem.x, &problem.classes).unwrap();
        assert!(accuracy(&*model, &problem) > accuracy(&*exact, &problem) - 0.03, "{loss:?}");
    }
}

#[test]
fn a_loss_of_ones_own_reaches_its_minimum() {
    struct Expectile;
    impl Loss for Expectile {
        fn value(&self, target: f64, score: f64) -> f64 {
            0.5 * (score - target) * self.gradient(target, score)
        }
        fn gradient(&self, target: f64, score: f64) -> f64 {
            (score - target) * if score < target { 9.0 } else { 1.0 }
        }
    }
    let x = DMatrix::from_fn(200, 1, |row, _| (row % 2) as f64);
    let y: Vec<f64> = (0..200).map(|row| 1e3 * (row % 2 + row / 2 % 2) as f64).collect();
    let model = SgdRegressor::new().with_loss(Expectile).fit(&x, &y).unwrap();
    assert_close(&model.predict(&dmatrix![0.0; 1.0]).unwrap(), &[900.0, 1900.0], 0.02);
    let model = SgdRegressor::new().with_loss(Poisson).fit(&x, &y).unwrap();
    assert_close(
        &model.predict(&dmatrix![0.0; 1.0]).unwrap(),
        &[500_f64.ln(), 1500_f64.ln()],
        0.005,
    );
}

#[test]
fn an_l1_penalty_gives_exact_zeros() {
    let x = noise(500, 20, 0);
    let y = x.column(0) + noise(500, 1, 1) / 2.0;
    let model = SgdRegressor::new().alpha(0.1).l1_ratio(1.0).fit(&x, y.as_slice()).unwrap();
    assert!(model.coefficients()[0] > 0.8 && model.coefficients().columns(1, 19).amax() == 0.0);
}

#[test]
fn one_pass_of_a_stream_nears_a_whole_fit_whatever_the_batch_size() {
    let problem = unscaled(6000, 3);
    let least = squared_error(
        &LinearRegression::new().fit(&problem.x, &problem.numbers).unwrap(),
        &problem,
    );
    let whole =
        accuracy(&*SgdClassifier::new().fit(&problem.x, &problem.classes).unwrap(), &problem);
    for size in [1, 7, 1000] {
        let mut numbers = SgdRegressor::new().stream();
        let mut classes = SgdClassifier::new().stream(&[2, 0, 1]).unwrap();
        for rows in (0..6000).collect::<Vec<_>>().chunks(size) {
            let batch = problem.select(rows);
            numbers.update(&batch.x, &batch.numbers).unwrap();
            classes.update(&to_sparse(&batch.x), &batch.classes).unwrap();
        }
        assert!(squared_error(&numbers.model().unwrap(), &problem) < 1.02 * least, "{size}");
        assert!(accuracy(&*classes.model().unwrap(), &problem) > whole - 0.02, "{size}");
    }
}

#[test]
fn a_stream_refuses_bad_batches_and_stays_as_it_was() {
    let mut stream = SgdClassifier::new().stream(&['a', 'b', 'c']).unwrap();
    assert_eq!(stream.model().unwrap_err(), Error::Empty("rows"));
    stream.update(&dmatrix![0.0], &['a']).unwrap();
    assert_eq!(stream.model().unwrap_err(), Error::SingleClass);
    for _ in 0..20 {
        stream
            .update_weighted(&dmatrix![0.0; 5.0; 9.0], &['a', 'b', 'c'], &[1.0, 0.0, 1.0])
            .unwrap();
    }
    let before = stream.model().unwrap();
    assert_eq!(before.predict(&dmatrix![0.0; 9.0]).unwrap(), ['a', 'c']);
    assert_eq!(before.fitted_classes(), [0, 2]);
    assert!(stream.update(&dmatrix![1.0], &['z']).is_err());
    for x in [dmatrix![1.0, 2.0], dmatrix![f64::NAN], dmatrix![1e300]] {
        assert!(stream.update(&x, &['b']).is_err());
    }
    assert_eq!(stream.model().unwrap(), before);
}

#[test]
fn small_nearly_separable_problems_converge() {
    for seed in 3_480_796_484..3_480_796_492 {
        let problem = Problem::new(seed, 75, 6, 4);
        for &loss in SgdClassifierLoss::ALL {
            let model = SgdClassifier::new().loss(loss).fit(&problem.x, &problem.classes).unwrap();
            assert_eq!(model.warnings(), [], "{loss:?} on {problem:?}");
        }
    }
}

#[test]
fn one_heavy_row_spoils_no_loss() {
    for &loss in SgdRegressorLoss::ALL {
        let learner = SgdRegressor::new().loss(loss);
        for (row, heavy) in (1..).zip([300.0, 1e4, 1e5, 1e8, 1e30]) {
            let r2 = ml_testkit::r2_beside_heavy_row(&learner, row, heavy).unwrap();
            assert!(r2 > 0.98, "{loss:?}, {heavy}: {r2}");
        }
    }
}

#[test]
fn one_heavy_row_spoils_no_margin_loss() -> Result<()> {
    let x = noise(1000, 3, 0);
    let y: Vec<bool> = x.row_iter().map(|row| row[0] > row[1]).collect();
    let weights: Vec<f64> = (0..1000).map(|row| if row == 1 { 1e8 } else { 1.0 }).collect();
    let data = Dataset::classification(&x, &y)?.weights(&weights)?;
    for &loss in SgdClassifierLoss::ALL {
        let found = SgdClassifier::new().loss(loss).fit_dataset(&data)?.predict(&x)?;
        let right = found.iter().zip(&y).filter(|(a, b)| a == b).count();
        assert!(right > 950, "{loss:?}: {right}");
    }
    Ok(())
}

#[test]
fn many_rare_columns_are_penalised_as_a_row_of_length_two() -> Result<()> {
    // 40 of 2,000 flags are on in each row, so their penalty is 40 × 0.98² / 4 times the usual one.
    let x = noise(1500, 2000, 0).map(|cell| f64::from(cell.abs() < 0.02));
    let y = &x * noise(2000, 1, 1) + noise(1500, 1, 2);
    let x = to_sparse(&x);
    let found = SgdRegressor::new().alpha(2e-3).tol(1e-6).fit(&x, y.as_slice())?;
    let ridge = Ridge::new().alpha(1500.0 * 2e-3 * 9.6).fit(&x, y.as_slice())?;
    assert!(
        (found.coefficients() - ridge.coefficients()).norm() < 0.05 * ridge.coefficients().norm()
    );
    Ok(())
}
