//! Parameter search. Each contender hands in the cross-validated accuracy of every candidate.

use ml_core::prelude::*;
use ml_data::StandardScaler;
use ml_eval::{Accuracy, GridSearch};
use ml_neighbors::KNeighborsClassifier;

use super::Workload;
use crate::arrays::Arrays;
use crate::data::{features, folds_in_turn};

pub(super) const WORKLOADS: &[Workload] = &[Workload {
    name: "search",
    title: "Grid search, 5 folds, 30 values of k for scaled k-NN: tangled 20k × 20",
    data: |source| {
        let (x, y) = source.tangled::<f64>(source.rows(20_000), 20);
        Arrays::default().with("x", &x, 20).with("y", &y, 1)
    },
    run: |arrays, watch| {
        let pipeline = StandardScaler::new().then(KNeighborsClassifier::new());
        let search = GridSearch::new(pipeline, folds_in_turn(arrays.shape("x").0), Accuracy)
            .over(1..=30, |pipeline, k| pipeline.learner.n_neighbors = k);
        let (x, y) = (features::<f64>(arrays, "x"), arrays.cells::<i32>("y"));
        let model = watch.time(|| search.fit(x, y))?;
        Ok(model.trials().iter().map(|trial| trial.score.clone().unwrap_or(0.0)).collect())
    },
    quality: "Mean CV error",
    judge: |_, accuracies| 1.0 - accuracies.iter().sum::<f64>() / accuracies.len() as f64,
    slack: 1e-3,
}];
