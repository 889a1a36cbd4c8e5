//! Tests of `ml-table`.

#[cfg(all(feature = "json", feature = "parquet", feature = "svmlight", feature = "workbook"))]
mod containers;
mod describing;
#[cfg(all(feature = "csv", feature = "parquet", feature = "svmlight"))]
mod formats;
#[cfg(all(feature = "json", feature = "parquet", feature = "svmlight", feature = "workbook"))]
mod fuzz;
#[cfg(feature = "csv")]
mod missing;
#[cfg(feature = "csv")]
mod reading;
mod typing;
mod values;
