//! Criterion benchmarks of fitting and predicting, on tables small enough to show fixed costs.
#![allow(missing_docs)]

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use ml_benches::data::Source;
use ml_core::Classes;
use ml_core::prelude::*;
use ml_ensemble::{HistGradientBoostingClassifier, RandomForestClassifier};
use ml_linear::LogisticRegression;
use ml_neighbors::KNeighborsClassifier;
use ml_tree::DecisionTreeClassifier;

const COLUMNS: usize = 20;

fn fit_and_predict(
    criterion: &mut Criterion,
    name: &str,
    learner: impl Learner<Target = Classes, Model: Classifier>,
) {
    let mut group = criterion.benchmark_group(name);
    for rows in [200, 5000] {
        let (cells, scores) = Source::new(0, 1.0).tangled(rows, COLUMNS);
        let y: Vec<bool> = scores.iter().map(|&score| score > 0.0).collect();
        let [x, one_row] =
            [&cells[..], &cells[..COLUMNS]].map(|c| Features::row_major(c, COLUMNS).unwrap());
        let model = learner.fit(x, &y).unwrap();
        group.bench_function(BenchmarkId::new("fit", rows), |b| b.iter(|| learner.fit(x, &y)));
        group.bench_function(BenchmarkId::new("predict", rows), |b| b.iter(|| model.predict(x)));
        group.bench_function(BenchmarkId::new("one row", rows), |b| {
            b.iter(|| model.predict(one_row))
        });
    }
}

fn classifiers(criterion: &mut Criterion) {
    fit_and_predict(criterion, "logistic", LogisticRegression::new());
    fit_and_predict(criterion, "tree", DecisionTreeClassifier::new());
    fit_and_predict(criterion, "forest", RandomForestClassifier::new());
    fit_and_predict(criterion, "boosting", HistGradientBoostingClassifier::new());
    fit_and_predict(criterion, "knn", KNeighborsClassifier::new());
}

criterion_group!(name = benches; config = Criterion::default().sample_size(20); targets = classifiers);
criterion_main!(benches);
