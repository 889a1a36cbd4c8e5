//! Tests of `ml-data`.

mod features;
mod layouts;
mod scale;
mod steps;
