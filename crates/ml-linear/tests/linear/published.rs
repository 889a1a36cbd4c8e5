//! NIST's certified values, and results from *The Elements of Statistical Learning* (2nd edition).
//! The files are in the folder that `ML_RS_DATA` names.

use std::path::Path;

use ml_linear::{CoefficientEstimate, Inference};
use serde_json::Value;

use super::reference::numbers;
use super::*;

fn read(file: &str) -> String {
    let folder = std::env::var("ML_RS_DATA").expect("ML_RS_DATA must name the data folder");
    std::fs::read_to_string(Path::new(&folder).join(file)).unwrap()
}

fn json(file: &str) -> Value {
    serde_json::from_str(&read(file)).unwrap()
}

fn table(file: &str) -> DMatrix<f64> {
    let text = read(file);
    let cell = |cell: &str| match cell {
        "T" | "Present" => 1.0,
        "F" | "Absent" => 0.0,
        number => number.parse().unwrap(),
    };
    let cells: Vec<f64> = text.lines().skip(1).flat_map(|line| line.split(',')).map(cell).collect();
    let rows = text.lines().count() - 1;
    DMatrix::from_row_slice(rows, cells.len() / rows, &cells)
}

fn rows_where(table: &DMatrix<f64>, column: usize, value: f64) -> DMatrix<f64> {
    table.select_rows(
        &(0..table.nrows()).filter(|&i| table[(i, column)] == value).collect::<Vec<_>>(),
    )
}

fn labels(table: &DMatrix<f64>, column: usize) -> Vec<u8> {
    table.column(column).iter().map(|&label| label as u8).collect()
}

fn each(inference: &Inference, property: impl Fn(&CoefficientEstimate) -> f64) -> Vec<f64> {
    inference.intercepts.iter().chain(&inference.coefficients).map(property).collect()
}

#[track_caller]
fn assert_printed(found: &[f64], printed: &Value, unit: f64) {
    let difference = ml_testkit::largest_difference(found, &numbers(printed));
    assert!(difference <= 0.5 * unit, "{found:?} against {printed}");
}

fn error_rate(truth: &[u8], predicted: &[u8]) -> f64 {
    truth.iter().zip(predicted).filter(|(a, b)| a != b).count() as f64 / truth.len() as f64
}

#[test]
#[ignore = "needs ML_RS_DATA"]
fn nist_certified_values() {
    for (name, certified) in json("nist/certified.json").as_object().unwrap() {
        let table = table(&format!("nist/{name}.csv"));
        let x = match certified["polynomial_degree"].as_u64().filter(|_| table.ncols() == 2) {
            Some(degree) => DMatrix::from_fn(table.nrows(), degree as usize, |i, j| {
                table[(i, 1)].powi(j as i32 + 1)
            }),
            None => table.columns_range(1..).into_owned(),
        };
        let learner = LinearRegression::new().fit_intercept(certified["intercept"] == true);
        let model = learner.fit(&x, table.column(0).as_slice()).unwrap();
        assert_eq!(model.rank(), Some(x.ncols()), "{name}");
        let inference = model.inference().unwrap();
        let needed = if name == "filip" || name.starts_with("wampler") { 5.0 } else { 9.0 };
        for (key, found) in [
            ("estimates", each(&inference, |estimate| estimate.value)),
            ("standard_errors", each(&inference, |estimate| estimate.std_error)),
        ] {
            let error = |(found, exact): (&f64, f64)| {
                if exact == 0.0 { *found } else { found / exact - 1.0 }
            };
            let errors = found.iter().zip(numbers(&certified[key])).map(error);
            let digits = -errors.map(f64::abs).fold(0.0, f64::max).log10();
            assert!(digits >= needed, "{name}: {digits:.1} digits of the {key}");
        }
    }
}

#[test]
#[ignore = "needs ML_RS_DATA"]
fn prostate_table_3_2() {
    let mut all = table("esl/prostate.csv");
    for mut column in all.column_iter_mut().take(8) {
        column.add_scalar_mut(-column.mean());
        column /= column.norm() / 96_f64.sqrt();
    }
    let train = rows_where(&all, 9, 1.0);
    let model =
        LinearRegression::new().fit(&train.columns(0, 8), train.column(8).as_slice()).unwrap();
    let (inference, book) = (model.inference().unwrap(), &json("esl/published.json")["table_3_2"]);
    assert_printed(&each(&inference, |estimate| estimate.value), &book["coefficients"], 0.01);
    assert_printed(&each(&inference, |estimate| estimate.std_error), &book["std_errors"], 0.01);
    assert_printed(&each(&inference, CoefficientEstimate::statistic), &book["z_scores"], 0.01);
}

#[test]
#[ignore = "needs ML_RS_DATA"]
fn heart_disease_table_4_2() {
    let all = table("esl/saheart.csv");
    let x = all.select_columns(&[0, 1, 2, 4, 6, 7, 8]);
    let model = LogisticRegression::new().c(f64::INFINITY).fit(&x, &labels(&all, 9)).unwrap();
    let (inference, book) = (model.inference().unwrap(), &json("esl/published.json")["table_4_2"]);
    assert_printed(&each(&inference, |estimate| estimate.value), &book["coefficients"], 0.001);
    assert_printed(&each(&inference, |estimate| estimate.std_error), &book["std_errors"], 0.001);
}

#[test]
#[ignore = "needs ML_RS_DATA"]
fn vowel_table_4_1() {
    let (train, test) = (table("esl/vowel_train.csv"), table("esl/vowel_test.csv"));
    let model =
        LogisticRegression::new().c(f64::INFINITY).fit(&train.columns(1, 10), &labels(&train, 0));
    let model = model.unwrap();
    let rates = [train, test]
        .map(|part| error_rate(&labels(&part, 0), &model.predict(&part.columns(1, 10)).unwrap()));
    assert_close(&rates, &[0.22, 0.51], 0.005);
}

#[test]
#[ignore = "needs ML_RS_DATA"]
fn spam_test_error() {
    let all = table("esl/spam.csv");
    let (train, test) = (rows_where(&all, 0, 0.0), rows_where(&all, 0, 1.0));
    let model =
        LogisticRegression::new().c(f64::INFINITY).fit(&train.columns(1, 57), &labels(&train, 58));
    let model = model.unwrap();
    assert!(model.convergence().converged());
    let rate = error_rate(&labels(&test, 58), &model.predict(&test.columns(1, 57)).unwrap());
    assert_close(&[rate], &[0.076], 0.0005);
}
