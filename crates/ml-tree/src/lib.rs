//! Decision trees for classes, numbers, vectors and sets of classes.
//!
//! They take missing values, categories, weights and sparse features as they are, can be pruned, and
//! can be exported as rules or as a graph. Forests and boosting are in `ml-ensemble`.
//!
//! ```
//! use ml_tree::{DecisionTreeClassifier, prelude::*};
//!
//! // A size, and a colour as a category code.
//! let x = dmatrix![1.0, 0.0; 2.0, 1.0; 3.0, 2.0; 4.0, 1.0; 5.0, 0.0; 6.0, 2.0];
//! let data = Dataset::classification(&x, &["a", "b", "a", "b", "a", "a"])?.categories(&[1])?;
//! let model = DecisionTreeClassifier::new().max_depth(3).fit_dataset(&data)?;
//! assert_eq!(model.predict(&dmatrix![9.0, 1.0])?, ["b"]);
//! assert_eq!(model.feature_importances(), [0.0, 1.0]);
//! # Ok::<(), Error>(())
//! ```

#[macro_use]
mod choices;
mod decision_tree;
#[doc(hidden)]
pub mod engine;
mod export;
mod inspect;
mod model;

pub use choices::{ClassifierCriterion, MaxFeatures, RegressorCriterion, TreeSplitter};
pub use decision_tree::{DecisionTreeClassifier, DecisionTreeRegressor, PruningPath};
pub use export::ExportOptions;
pub use inspect::{ShapValues, TreeModel, TreeNode, TreeSplit};
pub use ml_core::{self, nalgebra, prelude};
pub use model::DecisionTreeModel;
