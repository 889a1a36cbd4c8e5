//! Support vector machines.
//!
//! [`Svc`], [`Svr`] and [`OneClassSvm`] take a [`Kernel`]. The time of [`LinearSvc`] and
//! [`LinearSvr`] grows only linearly with the rows. All take dense or sparse rows. Classifiers
//! give scores; for probabilities, wrap one in `ml_eval::Calibrated`.
//!
//! ```
//! use ml_svm::{Svc, prelude::*};
//!
//! let x = dmatrix![0.0, 0.0; 1.0, 1.0; 0.0, 1.0; 1.0, 0.0];
//! let model = Svc::new().fit(&x, &["same", "same", "differ", "differ"])?;
//! assert_eq!(model.predict(&dmatrix![0.9, 0.8; 0.1, 0.9])?, ["same", "differ"]);
//! # Ok::<(), Error>(())
//! ```

mod dual;
mod kernel;
mod linear;
mod weights;

pub use kernel::{Gamma, Kernel, OneClassSvm, OneClassSvmModel, Svc, SvcModel, Svr, SvrModel};
pub use linear::{
    LinearSvc, LinearSvcLoss, LinearSvcModel, LinearSvcPenalty, LinearSvr, LinearSvrLoss,
    LinearSvrModel,
};
pub use ml_core::{self, nalgebra, prelude};
