//! Tests of `ml-table`.

mod describing;
#[cfg(all(feature = "csv", feature = "parquet", feature = "svmlight"))]
mod formats;
#[cfg(all(feature = "csv", feature = "parquet", feature = "svmlight"))]
mod fuzz;
#[cfg(feature = "csv")]
mod missing;
#[cfg(feature = "csv")]
mod reading;
mod typing;
