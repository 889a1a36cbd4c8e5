//! Forests, gradient boosting, and learners made of other learners.
//!
//! Forests and boosting take missing values, categories, weights and sparse features as they are, and
//! give the same bits on any number of threads. The others work with any learner:
//!
//! | To | Use |
//! |---|---|
//! | Refit one learner to other rows or weights | [`Bagging`], [`AdaBoostClassifier`], [`AdaBoostRegressor`] |
//! | Combine different learners | [`Voting`], [`Stacking`] |
//! | Reduce several classes to two | [`OneVsRestClassifier`], [`OneVsOneClassifier`] |
//! | Predict several targets | [`MultiOutputRegressor`], [`MultiOutputClassifier`], [`ClassifierChain`] |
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

#[macro_use]
mod wrapper;

mod ada_boost;
mod bagging;
mod boosting;
mod bootstrap;
mod forest;
mod isolation;
mod members;
mod multi_label;
mod multi_output;
mod multiclass;
mod out_of_bag;
pub mod panel;
mod stacking;
mod voting;

pub use ada_boost::{
    AdaBoostClassifier, AdaBoostClassifierModel, AdaBoostRegressor, AdaBoostRegressorLoss,
    AdaBoostRegressorModel,
};
pub use bagging::{Bagging, BaggingClassifier, BaggingModel, BaggingRegressor};
#[doc(hidden)]
pub use boosting::parts;
pub use boosting::{
    BoostingClassifierLoss, BoostingClassifierModel, BoostingFit, BoostingOptions,
    BoostingRegressorLoss, BoostingRegressorModel, Derivatives, GrowPolicy,
    HistGradientBoostingClassifier, HistGradientBoostingRanker, HistGradientBoostingRegressor,
    InteractionConstraints, Monotonic,
};
pub use forest::{
    ExtraTreesClassifier, ExtraTreesRegressor, ForestModel, ForestPart, GrowInParts,
    RandomForestClassifier, RandomForestRegressor,
};
pub use isolation::{FencedForest, FencedForestModel, IsolationForest, IsolationForestModel};
pub use ml_core::{self, nalgebra, prelude};
pub use ml_tree::{
    ClassifierCriterion, DecisionTreeClassifier, DecisionTreeModel, DecisionTreeRegressor,
    ExportOptions, MaxFeatures, PruningPath, RegressorCriterion, ShapValues, TreeModel, TreeNode,
    TreeSplit, TreeSplitter,
};
pub use multi_label::{ClassifierChain, MultiOutputClassifier, PerLabelModel};
pub use multi_output::{MultiOutputRegressor, PerOutputModel};
pub use multiclass::{OneVsOneClassifier, OneVsOneModel, OneVsRestClassifier, OneVsRestModel};
pub use out_of_bag::OutOfBag;
pub use stacking::{Stacking, StackingClassifier, StackingModel, StackingRegressor};
pub use voting::{Voting, VotingClassifier, VotingModel, VotingRegressor};
