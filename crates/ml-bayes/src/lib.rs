//! Generative classifiers: naive Bayes, and linear and quadratic discriminant analysis.
//!
//! Each models p(x, y), so its model is a [`GenerativeClassifier`](ml_core::GenerativeClassifier): it
//! draws samples, takes new class priors without a refit, integrates out missing features, and scores
//! outliers by ln p(x).
//!
//! ```
//! use ml_bayes::{GaussianNb, prelude::*};
//!
//! let x = dmatrix![1.0, 5.0; 2.0, 6.0; 3.0, 4.0; 7.0, 1.0; 8.0, 0.0; 9.0, 2.0];
//! let model = GaussianNb::new().fit(&x, &["a", "a", "a", "b", "b", "b"])?;
//! assert_eq!(model.predict(&dmatrix![f64::NAN, 1.0])?, ["b"]);
//!
//! let density = model.log_density(&dmatrix![2.0, 5.0; 2.0, 50.0])?;
//! assert!(density[1] < density[0]);
//!
//! let (rows, labels) = model.with_priors(&[1.0, 0.0])?.sample(100, 7)?;
//! assert!(rows.nrows() == 100 && labels.iter().all(|&label| label == "a"));
//! # Ok::<(), Error>(())
//! ```

mod gaussian;
mod model;
mod naive;

pub use gaussian::{
    DiscriminantModel, LdaProjection, LdaProjectionModel, LinearDiscriminantAnalysis,
    QuadraticDiscriminantAnalysis, Shrinkage,
};
pub use ml_core::{self, nalgebra, prelude};
pub use naive::{
    BernoulliNb, CategoricalNb, CountModel, GaussianNb, MixedNb, MultinomialNb, NaiveBayes,
    NaiveBayesModel, NaiveBayesStream, NaiveBayesSums,
};
