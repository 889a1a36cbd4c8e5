//! Tests of `ml-data`.

mod describing;
#[cfg(feature = "csv")]
mod features;
#[cfg(all(feature = "csv", feature = "parquet", feature = "svmlight"))]
mod formats;
mod reading;
mod steps;
mod typing;
