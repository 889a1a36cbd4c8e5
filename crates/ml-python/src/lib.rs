//! The native half of the `ml_rs` Python package: any learner by name, and any model behind one type.
//!
//! scikit-learn's conventions are kept by the other half, under `python/`. Without the feature
//! `extension` this crate is empty, so that the workspace builds without Python.
#![cfg(feature = "extension")]

mod answer;
mod arrays;
mod attributes;
mod command;
mod ensembles;
mod learner;
mod model;
mod run;
mod save;
mod shipping;
mod table_model;
mod tables;
mod workflow;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::arrays::{PySparse, as_counts, is_cross_tabulation};
    #[pymodule_export]
    use crate::command::command;
    #[pymodule_export]
    use crate::learner::PyLearner;
    #[pymodule_export]
    use crate::model::PyModel;
    #[pymodule_export]
    use crate::save::save;
    #[pymodule_export]
    use crate::shipping::{export, import_model, serve};
    #[pymodule_export]
    use crate::table_model::PyTableModel;
    #[pymodule_export]
    use crate::tables::Records;
    #[pymodule_export]
    use crate::workflow::{describe_clusters, train};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
