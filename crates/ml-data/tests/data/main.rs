//! Tests of `ml-data`.

#[cfg(feature = "csv")]
mod reading;
mod steps;
mod typing;
