//! Forests, gradient boosting, and learners made of other learners.
//!
//! Forests and boosting take missing values, categories, weights and sparse features as they are, and
//! give the same bits on any number of threads.
//!
//! ```
//! use ml_ensemble::{RandomForestClassifier, prelude::*};
//!
//! let x = dmatrix![1.0, 0.2; 1.5, 0.1; 2.0, 0.3; 6.0, 2.1; 6.5, 1.8; 7.0, 2.4];
//! let y = ["small", "small", "small", "large", "large", "large"];
//! let model = RandomForestClassifier::new().n_estimators(500).seed(7).fit(&x, &y)?;
//!
//! let new_x = dmatrix![1.2, 0.2; 6.8, f64::NAN];
//! assert_eq!(model.predict(&new_x)?, ["small", "large"]);
//! assert_eq!(model.predict_proba(&new_x)?.shape(), (2, model.classes().len()));
//! # Ok::<(), Error>(())
//! ```

mod boosting;
mod bootstrap;
mod forest;
mod members;
mod out_of_bag;

pub use boosting::{
    BoostingClassLoss, BoostingClassifierModel, BoostingRegressionLoss, BoostingRegressorModel,
    HistGradientBoostingClassifier, HistGradientBoostingRegressor, Monotonic,
};
pub use forest::{
    ExtraTreesClassifier, ExtraTreesRegressor, ForestModel, RandomForestClassifier,
    RandomForestRegressor,
};
pub use ml_core::{nalgebra, prelude};
pub use ml_tree::{
    ClassCriterion, DecisionTreeClassifier, DecisionTreeRegressor, MaxFeatures, RegressionCriterion,
};
pub use out_of_bag::OutOfBag;
