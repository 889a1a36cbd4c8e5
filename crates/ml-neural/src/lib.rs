//! Neural networks for tables.
//!
//! They take numbers in any units, categories and missing cells as they are, and choose their own number of epochs.
//!
//! ```
//! use ml_neural::{MlpRegressor, prelude::*};
//!
//! let x = DMatrix::from_fn(400, 2, |row, column| [row % 20, row / 20][column] as f64);
//! let y: Vec<f64> = x.row_iter().map(|row| row[0] * row[1]).collect();
//! let model = MlpRegressor::new().layer_size(32).fit(&x, &y)?;
//! assert!((model.predict(&dmatrix![7.5, 12.0])?[0] - 90.0).abs() < 5.0);
//! # Ok::<(), Error>(())
//! ```

mod adam;
mod export;
mod inputs;
mod mlp;
mod model;
mod network;
mod objective;
mod periodic;
mod plan;
mod run;
#[cfg(test)]
mod tests;

pub use ml_core::{self, nalgebra, prelude};
pub use mlp::{MlpClassifier, MlpLoss, MlpRegressor};
pub use model::{MlpClassifierModel, MlpRegressorModel};
