//! Trees, forests and boosting.

use ml_core::Classes;
use ml_core::prelude::*;
use ml_ensemble::{HistGradientBoostingClassifier, RandomForestClassifier};
use ml_tree::DecisionTreeClassifier;

use super::Workload;
use crate::arrays::Arrays;
use crate::data::features;
use crate::quality::{test_error, test_log_loss};
use crate::stopwatch::Stopwatch;

/// The rows that are predicted one at a time.
pub const SINGLE_ROWS: usize = 2000;

pub(super) const WORKLOADS: &[Workload] = &[
    Workload {
        name: "boosting-fit",
        title: "Boosting fit: tangled 500k × 28 f32, 100 trees, 31 leaves",
        data: |source| source.tangled_arrays::<f32>(500_000, 100_000),
        run: |arrays, stopwatch| time_fit(&boosting(), probabilities, arrays, stopwatch),
        quality: "test log loss",
        judge: test_log_loss,
        slack: 0.03,
    },
    Workload {
        name: "boosting-predict",
        title: "Boosting predict: 500k rows, 100 trees grown on 100k",
        data: |source| source.tangled_arrays::<f32>(100_000, 500_000),
        run: |arrays, stopwatch| time_prediction(&boosting(), probabilities, arrays, stopwatch),
        quality: "test log loss",
        judge: test_log_loss,
        slack: 0.05,
    },
    Workload {
        name: "boosting-row",
        title: "Boosting predict: 2,000 rows one at a time, 100 trees grown on 100k",
        data: |source| {
            let (x, y) = source.tangled::<f32>(SINGLE_ROWS, 28);
            source.tangled_arrays::<f32>(100_000, 0).with("test_x", &x, 28).with("test_y", &y, 1)
        },
        run: |arrays, stopwatch| time_prediction(&boosting(), row_by_row, arrays, stopwatch),
        quality: "test log loss",
        judge: test_log_loss,
        slack: 0.05,
    },
    Workload {
        name: "forest-fit",
        title: "Forest fit: tangled 100k × 28 f32, 100 full trees",
        data: |source| source.tangled_arrays::<f32>(100_000, 100_000),
        run: |arrays, stopwatch| {
            time_fit(&RandomForestClassifier::new(), classes, arrays, stopwatch)
        },
        quality: "test error",
        judge: test_error,
        slack: 0.04,
    },
    Workload {
        name: "forest-predict",
        title: "Forest predict: 200k rows, 100 trees grown on 30k",
        data: |source| source.tangled_arrays::<f32>(30_000, 200_000),
        run: |arrays, stopwatch| {
            time_prediction(&RandomForestClassifier::new(), classes, arrays, stopwatch)
        },
        quality: "test error",
        judge: test_error,
        slack: 0.04,
    },
    Workload {
        name: "tree",
        title: "One exact tree: tangled 200k × 28 f32",
        data: |source| source.tangled_arrays::<f32>(200_000, 100_000),
        run: |arrays, stopwatch| {
            time_fit(&DecisionTreeClassifier::new(), classes, arrays, stopwatch)
        },
        quality: "test error",
        judge: test_error,
        slack: 0.04,
    },
];

/// Every contender grows all 100 trees on all rows.
fn boosting() -> HistGradientBoostingClassifier {
    HistGradientBoostingClassifier::new().early_stopping(false)
}

type Ask<M> = fn(&M, &Arrays) -> Result<Vec<f64>>;

fn fit<L: Learner<Target = Classes, Model: Classifier>>(
    learner: &L,
    arrays: &Arrays,
) -> Result<L::Model> {
    Ok(learner.fit(features::<f32>(arrays, "x"), arrays.cells::<i32>("y"))?.into_model())
}

fn time_fit<L: Learner<Target = Classes, Model: Classifier>>(
    learner: &L,
    ask: Ask<L::Model>,
    arrays: &Arrays,
    stopwatch: &mut Stopwatch,
) -> Result<Vec<f64>> {
    ask(&stopwatch.time(|| fit(learner, arrays))?, arrays)
}

fn time_prediction<L: Learner<Target = Classes, Model: Classifier>>(
    learner: &L,
    ask: Ask<L::Model>,
    arrays: &Arrays,
    stopwatch: &mut Stopwatch,
) -> Result<Vec<f64>> {
    let model = fit(learner, arrays)?;
    stopwatch.time(|| ask(&model, arrays))
}

fn classes(model: &impl Classifier, arrays: &Arrays) -> Result<Vec<f64>> {
    let classes = model.class_indices(features::<f32>(arrays, "test_x"))?;
    Ok(classes.into_iter().map(|class| class as f64).collect())
}

fn probabilities(model: &impl ProbabilisticClassifier, arrays: &Arrays) -> Result<Vec<f64>> {
    Ok(model.predict_proba(features::<f32>(arrays, "test_x"))?.column(1).as_slice().to_vec())
}

fn row_by_row(model: &impl ProbabilisticClassifier, arrays: &Arrays) -> Result<Vec<f64>> {
    let rows = arrays.cells::<f32>("test_x").chunks(model.n_features());
    rows.map(|row| Ok(model.predict_proba(Features::row_major(row, row.len())?)?[(0, 1)])).collect()
}
