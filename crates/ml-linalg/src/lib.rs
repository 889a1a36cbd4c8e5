//! Products, decompositions and distance tiles on nalgebra matrices.
//!
//! This is the only crate of ml-rs that names faer. It calls faer on one thread and on fixed chunks,
//! so every result has the same bits on any number of threads. Shapes that do not fit are faults of
//! the calling code, and panic.
//!
//! faer picks a kernel by shape, so the last bits of a row of [`multiply`] depend on the rows that came
//! with it. That suits fitting. Predictions use [`PackedRows`], where they do not.
//!
//! ```
//! use ml_linalg::{Covariance, SymmetricEigen, prelude::*};
//!
//! let x = dmatrix![0.0, 0.0; 1.0, 2.0; 2.0, 4.0].add_scalar(1.7e9);
//! let covariance = Covariance::new((&x).into(), None)?;
//! let axes = SymmetricEigen::new(&covariance.matrix)?;
//! assert!((axes.values[0] - 10.0 / 3.0).abs() < 1e-12 && axes.values[1].abs() < 1e-12);
//! # Ok::<(), Error>(())
//! ```

mod decompose;
mod design;
mod gram;
mod predictor;
mod product;
mod real;
mod rows;
mod simd;
mod tiles;
mod vector;

pub use decompose::{Cholesky, Qr, Svd, SymmetricEigen, solve_lower, solve_upper};
pub use design::Design;
pub use gram::Covariance;
pub use ml_core::{nalgebra, prelude};
pub use predictor::LinearPredictor;
pub use product::{View, add_product, multiply, self_product};
pub use real::Real;
pub use rows::Rows;
pub use simd::{exp_in_place, vectorised};
pub use tiles::{PackedRows, TwoNearest};
pub use vector::{add_scaled, dot};
