//! The native half of the `ml_rs` Python package: any learner by name, and any model behind one type.
//!
//! scikit-learn's conventions are kept by the other half, under `python/`. Without the feature
//! `extension` this crate is empty, so that the workspace builds without Python.
#![cfg(feature = "extension")]

mod answer;
mod arrays;
mod attributes;
mod boosting;
mod command;
mod ensembles;
mod forecast;
mod learner;
mod model;
mod parts;
mod queries;
mod run;
mod save;
mod shipping;
mod spread;
mod steps;
mod streams;
mod table_model;
mod tables;
mod trees;
mod workflow;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::arrays::{PySparse, as_counts, is_cross_tabulation};
    #[pymodule_export]
    use crate::boosting::{boost, next_stage, ranking_metric};
    #[pymodule_export]
    use crate::command::command;
    #[pymodule_export]
    use crate::forecast::forecast;
    #[pymodule_export]
    use crate::learner::PyLearner;
    #[pymodule_export]
    use crate::model::PyModel;
    #[pymodule_export]
    use crate::parts::{PyJob, PyStore, merge_surveys};
    #[pymodule_export]
    use crate::save::save;
    #[pymodule_export]
    use crate::shipping::{export, import_model, serve};
    #[pymodule_export]
    use crate::spread::{PyCoder, count_eligible, sample_rows, sampler, train_on_all};
    #[pymodule_export]
    use crate::steps::{chain, column_map, imputer, scaler, side_by_side};
    #[pymodule_export]
    use crate::streams::Checkpoint;
    #[pymodule_export]
    use crate::table_model::PyTableModel;
    #[pymodule_export]
    use crate::tables::Records;
    #[pymodule_export]
    use crate::trees::{PyTrees, pruning_path};
    #[pymodule_export]
    use crate::workflow::{describe_clusters, train};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
