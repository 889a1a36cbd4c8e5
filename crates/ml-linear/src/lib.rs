//! Linear and logistic models, for dense and sparse features.
//!
//! Solvers centre and scale their problem themselves, so defaults work on raw columns, timestamps
//! included. Every model has `coefficients()`, a matrix of outputs × features, and `intercepts()`, one
//! for each output. A regressor of one output has `intercept()` too.
//!
//! ```
//! use ml_linear::{LogisticRegression, prelude::*};
//!
//! let hours = dmatrix![0.5; 1.0; 2.0; 2.5; 3.0; 4.0; 5.0];
//! let result = ["fail", "fail", "pass", "fail", "pass", "pass", "pass"];
//! let model = LogisticRegression::new().fit(&hours, &result)?;
//! assert_eq!(model.predict(&dmatrix![1.0; 4.5])?, ["fail", "pass"]);
//! assert!(model.coefficients()[0] > 0.0);
//! # Ok::<(), Error>(())
//! ```

mod collinear;
mod coordinate;
mod elastic_net;
mod huber;
mod inference;
mod least_squares;
mod linear_regression;
mod logistic;
mod model;
mod passes;
mod poisson;
mod precondition;
mod quantile;
mod reweighted;
mod ridge;
mod ridge_cv;
mod sgd;
mod units;

pub use elastic_net::{ElasticNet, ElasticNetCv, ElasticNetCvModel, Lasso, LassoCv, WithSplitter};
pub use huber::HuberRegressor;
pub use inference::{CoefficientEstimate, Inference};
pub use linear_regression::LinearRegression;
pub use logistic::{LogisticModel, LogisticRegression};
pub use ml_core::{self, loss, nalgebra, prelude};
pub use model::{LinearModel, VectorLinearModel};
pub use poisson::{PoissonModel, PoissonRegressor};
pub use quantile::QuantileRegressor;
pub use ridge::Ridge;
pub use ridge_cv::{RidgeCv, RidgeCvModel};
pub use sgd::{
    SgdCheckpoint, SgdClassifier, SgdClassifierLoss, SgdClassifierModel, SgdClassifierStream,
    SgdRegressor, SgdRegressorLoss, SgdRegressorStream, SgdSchedule, WithLoss,
};
