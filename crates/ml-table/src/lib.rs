//! Tables, file readers, column types, and what a table gives away about itself.
//!
//! A [`Table`] holds cells as they were written. A [`Schema`] is inferred from it once, at training,
//! and turns that table and every later one into the same feature columns.
//!
//! ```
//! use ml_table::{Column, Schema, Table, prelude::*};
//!
//! let table = Table::new(vec![
//!     Column::from_text("price", ["$1,200.50", "$80.00"]),
//!     Column::from_text("town", ["Oslo", "Lima"]),
//! ])?;
//! let x = Schema::infer(&table)?.encode(&table)?.x;
//! assert_eq!(x.to_dense(), dmatrix![1200.5, 1.0; 80.0, 0.0]);
//! # Ok::<(), Error>(())
//! ```

mod describe;
#[cfg(feature = "csv")]
pub mod examples;
mod hidden;
#[cfg(feature = "read")]
mod read;
mod schema;
mod table;
mod text;

#[cfg(feature = "arrow")]
pub use arrow_array;
pub use describe::{ColumnSummary, Describer, Description, Finding, FindingKind, Spread};
pub use hidden::is_hidden;
pub use ml_core::{self, nalgebra, prelude};
#[cfg(feature = "read")]
pub use read::{Batches, Format, TableReader};
pub use schema::{ColumnType, Encoded, Field, Levels, Schema};
pub use table::{Column, DateOrder, DecimalMark, Table};
#[cfg(feature = "hashing")]
pub use text::HashingVectorizer;
pub use text::{CountVectorizer, Terms, Vocabulary};

/// What other crates of ml-rs need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::schema::is_named_as_time;
    pub use crate::schema::sentinel::{refuse_sentinels, without_impossible};
    pub use crate::table::date::date_text;
    pub use crate::table::folded_name;
    pub use crate::table::json_value::JsonValue;
    pub use crate::table::notation::Notation;
    #[cfg(feature = "arrow")]
    pub use crate::table::single::widened;
}
