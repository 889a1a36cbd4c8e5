//! The native half of the `ml_rs` Python package: any learner by name, and any model behind one type.
//!
//! scikit-learn's conventions are kept by the other half, under `python/`. Without the feature
//! `extension` this crate is empty, so that the workspace builds without Python.
#![cfg(feature = "extension")]

mod all_rows;
mod answer;
mod arrays;
mod attributes;
mod boosting;
mod command;
mod forecast;
mod learner;
mod model;
mod parts;
mod queries;
mod run;
mod save;
mod shipping;
mod steps;
mod streams;
mod table_model;
mod tables;
mod trees;
mod words;
mod workflow;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        all_rows::{PyCoder, count_eligible, sample_rows, sampler, train_on_all},
        arrays::{PySparse, as_counts, is_cross_tabulation},
        boosting::{boost, next_stage, ranking_metric},
        command::command,
        forecast::forecast,
        learner::PyLearner,
        model::PyModel,
        parts::{PyJob, PyStore, merge_surveys},
        save::save,
        shipping::{export, import_model, serve},
        steps::{chain, column_map, imputer, scaler, side_by_side},
        streams::Checkpoint,
        table_model::PyTableModel,
        tables::{Records, widen},
        trees::{PyTrees, pruning_path},
        workflow::{describe_clusters, train},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
