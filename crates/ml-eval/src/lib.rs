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

mod ab;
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
mod search;
mod selection;
mod subsample;
mod unsupervised;
mod validated;

pub use ab::{Arm, assign, compare_means, compare_rates, rows_to_detect_mean, rows_to_detect_rate};
pub use baseline::{ConstantModel, DummyClassifier, DummyRegressor, PriorModel};
pub use bias_variance::{BiasVariance, bias_variance};
pub use calibration::{Calibrated, CalibratedModel, Calibration, CalibrationMethod};
pub use costs::{CostMatrix, ExpectedCost};
pub use cross_validation::{CrossValidation, compare, cross_validate, cross_validate_with};
pub use curves::{
    ComplexityReading, CurvePoint, DataReading, FitCurve, complexity_curve, learning_curve,
};
pub use decision::{MinimumCost, MinimumCostModel, ThresholdModel, TunedThreshold, adjust_priors};
pub use dependence::{PartialDependence, partial_dependence};
pub use difference::{Difference, paired_test};
pub use fold_ensemble::{FoldEnsemble, FoldEnsembleModel};
pub use importance::permutation_importance;
pub use margins::{MarginKind, Margins};
pub use metrics::*;
pub use ml_core::{nalgebra, prelude};
pub use search::{GridSearch, RandomSearch, Trial, Tuned};
pub use selection::{Estimate, best_of, estimate_after_selection, within_one_standard_error};
pub use subsample::subsample;
pub use unsupervised::*;
