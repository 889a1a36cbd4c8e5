//! Tests of `ml-data`.

mod describing;
#[cfg(all(feature = "csv", feature = "parquet", feature = "svmlight"))]
mod formats;
#[cfg(feature = "csv")]
mod features;
mod reading;
mod steps;
mod typing;
