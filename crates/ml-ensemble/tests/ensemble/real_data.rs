//! Default settings on public tables, which are read from the folder in `ML_RS_DATA`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use ml_core::{Classes, Numbers, Samples, Target};
use ml_ensemble::prelude::*;
use ml_ensemble::*;

use crate::{log_loss, root_mean_square};

/// The other columns, of which those with text become categories, and the target.
fn read(file: &str, target: &str) -> (DMatrix<f64>, Vec<usize>, Vec<f64>) {
    let folder = std::env::var("ML_RS_DATA").expect("ML_RS_DATA must name the folder of tables");
    let mut source: Box<dyn Read> = Box::new(File::open(Path::new(&folder).join(file)).unwrap());
    if file.ends_with(".gz") {
        source = Box::new(flate2::read::GzDecoder::new(source));
    }
    let mut reader = csv::Reader::from_reader(source);
    let header = reader.headers().unwrap().clone();
    let rows: Vec<_> = reader.records().map(|row| row.unwrap()).collect();
    let (mut cells, mut categories, mut y) = (Vec::new(), Vec::new(), Vec::new());
    for (column, name) in header.iter().enumerate() {
        let texts = || rows.iter().map(|row| &row[column]);
        let number = |text: &str| if text.is_empty() { Ok(f64::NAN) } else { text.parse() };
        let values: Vec<f64> = texts().map(number).collect::<Result<_, _>>().unwrap_or_else(|_| {
            categories.extend((name != target).then_some(cells.len() / rows.len()));
            let levels: Vec<_> = texts().collect::<BTreeSet<_>>().into_iter().collect();
            texts().map(|text| levels.binary_search(&text).unwrap() as f64).collect()
        });
        if name == target { &mut y } else { &mut cells }.extend(values);
    }
    (DMatrix::from_vec(rows.len(), header.len() - 1, cells), categories, y)
}

/// The training rows, and rows 4, 8, … for the test.
fn divide<T: Target>(data: &Samples<T>) -> Result<[Samples<'static, T>; 2]> {
    let (test, train): (Vec<_>, Vec<_>) = (0..data.nrows()).partition(|row| row % 4 == 3);
    Ok([data.select(&train)?, data.select(&test)?])
}

fn test_log_loss(
    learner: impl Learner<Target = Classes, Model: ProbabilisticClassifier>,
    file: &str,
    target: &str,
) -> Result<f64> {
    let (x, categories, y) = read(file, target);
    let y: Vec<i64> = y.iter().map(|&label| label as i64).collect();
    let [train, test] =
        divide(Dataset::classification(&x, &y)?.categories(&categories)?.samples())?;
    let model = learner.learn(&train, &Context::new())?;
    Ok(log_loss(&model.predict_proba(test.x())?, test.target().indices()))
}

fn housing_error(learner: impl Learner<Target = Numbers, Model: Regressor>) -> Result<f64> {
    let (x, categories, y) = read("california_housing.csv", "median_house_value");
    let [train, test] = divide(Dataset::regression(&x, &y)?.categories(&categories)?.samples())?;
    let model = learner.learn(&train, &Context::new())?;
    Ok(root_mean_square(&model.predict(test.x())?, test.target().values()))
}

#[test]
#[ignore = "needs the tables in ML_RS_DATA"]
fn defaults_are_good_on_large_and_small_tables() -> Result<()> {
    let boosting = HistGradientBoostingClassifier::new;
    let found = [
        (test_log_loss(boosting(), "adult_train.csv.gz", "income")?, 0.270),
        (test_log_loss(boosting(), "german_credit.csv", "class")?, 0.53),
        (test_log_loss(boosting(), "titanic.csv", "Survived")?, 0.46),
        (test_log_loss(boosting(), "esl/saheart.csv", "chd")?, 0.60),
        (housing_error(HistGradientBoostingRegressor::new())?, 49_000.0),
        (housing_error(RandomForestRegressor::new())?, 51_000.0),
    ];
    assert!(found.iter().all(|(loss, limit)| loss <= limit), "{found:?}");
    Ok(())
}
