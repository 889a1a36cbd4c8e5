//! Values from `tests/reference/generate.py`.

use std::io::read_to_string;

use serde_json::Value;

use super::*;

fn reference() -> Value {
    serde_json::from_str(include_str!("../reference/svm.json")).unwrap()
}

fn list<T: serde::de::DeserializeOwned>(value: &Value) -> Vec<T> {
    serde_json::from_value(value.clone()).unwrap()
}

fn problem(all: &Value) -> Problem {
    let x = DMatrix::from_row_slice(40, 3, &list(&all["x"]));
    Problem {
        queries: x.rows(0, 6).add_scalar(0.25),
        x,
        numbers: list(&all["y"]),
        classes: list(&all["classes"]),
        weights: Some(list(&all["weights"])),
        ..Problem::new(0, 40, 3, 3)
    }
}

#[test]
fn kernel_machines_match_scikit_learn() {
    let (all, context) = (reference(), Context::new());
    let problem = problem(&all);
    for kernel in KERNELS {
        let expected = &all[kernel.name()];
        let gamma = match kernel {
            Kernel::Linear => ml_svm::Gamma::Scale,
            _ => ml_svm::Gamma::Value(expected["gamma"].as_f64().unwrap()),
        };
        let coef0 = if matches!(kernel, Kernel::Linear | Kernel::Rbf) { 0.0 } else { 0.2 };
        // libsvm keeps kernel values in single precision.
        let check = |found: &[f64], name: &str| assert_close(found, &list(&expected[name]), 1e-4);
        let svc = Svc::new().kernel(kernel).gamma(gamma).coef0(coef0).tol(1e-9).c(2.0);
        let model = svc.learn(&problem.classification(), &context).unwrap();
        check(model.pairwise_margins(&problem.queries).unwrap().transpose().as_slice(), "svc");
        let svr = Svr::new().kernel(kernel).gamma(gamma).coef0(coef0).tol(1e-9).c(2.0).epsilon(0.2);
        let model = svr.learn(&problem.regression(), &context).unwrap();
        check(&model.predict(&problem.queries).unwrap(), "svr");
        let moved = problem.map_numbers(|_, cell| cell + 1.0);
        let one_class =
            OneClassSvm::new().kernel(kernel).gamma(gamma).coef0(coef0).tol(1e-9).nu(0.33);
        let model = one_class.learn(&moved.regression().without_target(), &context).unwrap();
        check(&model.outlier_scores(&moved.queries).unwrap(), "one_class");
    }
}

#[test]
fn linear_machines_match_scikit_learn() {
    let (all, context) = (reference(), Context::new());
    let problem = problem(&all);
    for &loss in LinearSvcLoss::ALL {
        let learner = LinearSvc::new().c(0.5).loss(loss).fit_intercept(false);
        let model = learner.learn(&problem.classification(), &context).unwrap();
        assert_close(model.coefficients().transpose().as_slice(), &list(&all[loss.name()]), 1e-5);
    }
    for &loss in LinearSvrLoss::ALL {
        let learner = LinearSvr::new().c(0.5).epsilon(0.2).loss(loss).fit_intercept(false);
        let model = learner.learn(&problem.regression(), &context).unwrap();
        assert_close(model.coefficients().as_slice(), &list(&all[loss.name()]), 1e-5);
    }
}

#[test]
#[ignore = "needs ML_RS_DATA"]
fn mnist_is_within_a_point_of_scikit_learn() {
    let folder = std::env::var("ML_RS_DATA").expect("ML_RS_DATA must name the data folder");
    let file = std::fs::File::open(format!("{folder}/mnist_5k.csv.gz")).unwrap();
    let text = read_to_string(flate2::read::GzDecoder::new(file)).unwrap();
    let cells = text.lines().skip(1).flat_map(|line| line.split(','));
    let table =
        DMatrix::<f64>::from_row_iterator(5000, 785, cells.map(|cell| cell.parse().unwrap()));
    let part = |held_out: bool| {
        let rows: Vec<usize> = (0..5000).filter(|row| (row % 4 == 3) == held_out).collect();
        let digits: Vec<u8> = rows.iter().map(|&row| table[(row, 784)] as u8).collect();
        (table.columns(0, 784).select_rows(&rows), digits)
    };
    let ((x, y), (test_x, test_y)) = (part(false), part(true));
    let figure = |name: &str| reference()["mnist"][name].as_f64().unwrap();
    for learner in [Svc::new().gamma(figure("gamma")), Svc::new()] {
        let predicted = learner.fit(&x, &y).unwrap().predict(&test_x).unwrap();
        let accuracy =
            predicted.iter().zip(&test_y).filter(|(a, b)| a == b).count() as f64 / 1250.0;
        assert!((accuracy - figure("accuracy")).abs() <= 0.01, "{accuracy}");
    }
}
