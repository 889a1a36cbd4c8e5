//! Tests of `ml-data`.

mod describing;
mod features;
#[cfg(all(feature = "csv", feature = "parquet", feature = "svmlight"))]
mod formats;
#[cfg(all(feature = "csv", feature = "parquet", feature = "svmlight"))]
mod fuzz;
#[cfg(feature = "csv")]
mod missing;
#[cfg(feature = "csv")]
mod reading;
mod scale;
mod steps;
mod typing;
