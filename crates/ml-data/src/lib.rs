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
#[cfg(feature = "csv")]
pub mod examples;
mod fingerprint;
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
pub use ml_core::{self, nalgebra, prelude};
#[cfg(feature = "read")]
pub use read::{Batches, Format, TableReader};
pub use schema::{ColumnType, Encoded, Field, Levels, Schema};
pub use select::*;
pub use steps::*;
pub use table::{Column, DateOrder, DecimalMark, Table};
pub use text::{CountVectorizer, HashingVectorizer, Terms, Vocabulary};

/// What other crates of ml-rs need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::schema::sentinel::refuse_sentinels;
    pub use crate::steps::one_hot::Indicator;
    pub use crate::steps::rowwise::side_by_side;
    pub use crate::table::date::date_text;
    pub use crate::table::notation::Notation;
}
