//! Tests of `ml-data`.

mod features;
mod scale;
mod steps;
