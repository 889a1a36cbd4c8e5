//! Metrics, cross-validation, parameter search, calibration and costs, for any learner or pipeline.
//!
//! ```
//! use ml_eval::{Accuracy, DummyClassifier, cross_validate, prelude::*};
//!
//! let x = DMatrix::from_fn(12, 1, |row, _| row as f64);
//! let data = Dataset::classification(&x, &"aaaaaaaaabbb".chars().collect::<Vec<_>>())?;
//! let report = cross_validate(&DummyClassifier::new(), &data, KFold::stratified(3), Accuracy)?;
//! assert_eq!(report.score, 0.75);
//! # Ok::<(), Error>(())
//! ```

mod baseline;
mod calibration;
mod costs;
mod cross_validation;
mod importance;
mod metrics;
mod search;
mod selection;
mod unsupervised;

pub use baseline::{ConstantModel, DummyClassifier, DummyRegressor, PriorModel};
pub use calibration::{Calibrated, CalibratedModel};
pub use costs::{CostMatrix, ExpectedCost};
pub use cross_validation::{CrossValidation, compare, cross_validate, cross_validate_with};
pub use importance::permutation_importance;
pub use metrics::*;
pub use ml_core::{nalgebra, prelude};
pub use search::{GridSearch, RandomSearch, Trial, Tuned};
pub use selection::{Estimate, best_of, estimate_after_selection};
pub use unsupervised::*;
