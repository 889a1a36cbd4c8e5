//! Decompositions and covariances of nalgebra matrices, and the kernels of the other ml-rs crates.
//!
//! This is the only crate of ml-rs that names faer. It calls faer on one thread and on fixed chunks,
//! so every result has the same bits on any number of threads. Shapes that do not fit are faults of
//! the calling code, and panic.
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
mod factor;
mod gram;
mod kernel;
mod passes;
mod predictor;
mod product;
mod real;
mod rows;
mod saved_sparse;
mod simd;
mod spread;
mod tiles;
mod triangle;
mod vector;
mod wide_columns;

pub use decompose::{Cholesky, Qr, Svd, SymmetricEigen};
pub use gram::Covariance;
pub use kernel::Kernel;
pub use ml_core::{self, nalgebra, prelude};

// For the other ml-rs crates. They may change in any release.
//
// faer picks its code by shape, so the last bits of a row of `multiply` depend on the rows that came with
// it. That suits fitting. Predictions use `PackedRows`, where they do not.
#[doc(hidden)]
pub use self::{
    decompose::{invert_lower, solve_lower, solve_upper},
    design::Design,
    gram::{row_products, self_product},
    predictor::LinearPredictor,
    product::{View, add_large_product, add_product, multiply},
    real::Real,
    rows::Rows,
    saved_sparse::SavedSparse,
    simd::{exp_in_place, fuses_products, vectorised},
    spread::spread_within,
    tiles::{PackedRows, TwoNearest},
    vector::{add_scaled, aligned, dot, load_tile},
    wide_columns::{SparseRows, WideColumns},
};
