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

pub mod ab;
mod baseline;
mod bias_variance;
mod calibration;
mod costs;
mod cross_validation;
mod curves;
mod decision;
mod dependence;
mod difference;
mod fold_ensemble;
mod importance;
mod margins;
mod metrics;
mod race;
mod search;
mod selection;
mod subsample;
mod unsupervised;

pub use baseline::{ConstantModel, DummyClassifier, DummyRegressor, DummyStrategy, PriorModel};
pub use bias_variance::{BiasVariance, bias_variance, bias_variance_with};
pub use calibration::{Calibrated, CalibratedModel, Calibration, CalibrationMethod};
pub use costs::{CostMatrix, ExpectedCost};
pub use cross_validation::{
    CrossValidation, compare, compare_with, cross_validate, cross_validate_with,
};
pub use curves::{
    ComplexityReading, CurvePoint, DataReading, FitCurve, complexity_curve, complexity_curve_with,
    learning_curve, learning_curve_with,
};
pub use decision::{MinimumCost, MinimumCostModel, ThresholdModel, TunedThreshold, adjust_priors};
pub use dependence::{PartialDependence, partial_dependence};
pub use difference::{Difference, paired_test};
pub use fold_ensemble::{FoldEnsemble, FoldEnsembleModel};
pub use importance::permutation_importance;
pub use margins::{MarginKind, Margins};
pub use metrics::*;
pub use ml_core::{self, nalgebra, prelude};
pub use race::{Race, Runner};
pub use search::{GridSearch, RandomSearch, SearchModel, Trial};
pub use selection::{Estimate, best_of, estimate_after_selection, within_one_standard_error};
pub use unsupervised::*;

/// What other crates of ml-rs need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::subsample::subsample;
}
