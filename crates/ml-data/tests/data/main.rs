//! Tests of `ml-data`.

#[cfg(feature = "csv")]
mod features;
mod reading;
mod steps;
mod typing;
