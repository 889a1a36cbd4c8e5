//! Preprocessing steps and feature selection.
//!
//! Whatever learns from the values is a [step](ml_core::Step), so that it is fitted inside each fold.
//! With its default features this crate also offers the tables and readers of `ml-table`.
//!
//! ```
//! use ml_data::{Column, OneHotEncoder, Schema, SimpleImputer, StandardScaler, Table, prelude::*};
//!
//! let table = Table::new(vec![
//!     Column::from_text("age", ["20", "?", "40"]),
//!     Column::from_text("town", ["Oslo", "Lima", "Oslo"]),
//! ])?;
//! let data = Schema::infer(&table)?.samples(&table)?;
//! let steps = (StandardScaler::new(), OneHotEncoder::new(), SimpleImputer::new());
//! let x = steps.learn(&data, &Context::new())?.transform(data.x())?;
//! assert_eq!(x.to_dense(), dmatrix![-1.0, 0.0, 1.0; 0.0, 1.0, 0.0; 1.0, 0.0, 1.0]);
//! # Ok::<(), Error>(())
//! ```

pub mod generate;
mod select;
mod steps;

pub use ml_core::{self, nalgebra, prelude};
#[cfg(feature = "table")]
pub use ml_table::*;
pub use select::*;
pub use steps::*;
