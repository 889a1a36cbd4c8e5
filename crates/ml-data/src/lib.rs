//! Tables, file readers and preprocessing steps.
//!
//! A [`Table`] holds cells as they were written. A [`Schema`] is inferred from it once, at training,
//! and turns that table and every later one into the same feature columns. Whatever learns from the
//! values is a [step](ml_core::Step), so that it is fitted inside each fold.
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

mod describe;
pub mod generate;
#[cfg(feature = "read")]
mod read;
mod schema;
mod select;
mod steps;
mod table;
mod text;

#[cfg(feature = "arrow")]
pub use arrow_array;
pub use describe::{ColumnSummary, Describer, Description, Finding, FindingKind, Spread};
pub use ml_core::{nalgebra, prelude};
#[cfg(feature = "read")]
pub use read::{Batches, Format, TableReader};
pub use schema::{ColumnType, Encoded, Field, Levels, Schema};
pub use select::*;
pub use steps::*;
pub use table::date::date_text;
pub use table::{Column, DateOrder, DecimalMark, Table};
pub use text::{CountVectorizer, HashingVectorizer, Terms, Vocabulary};
