//! Workloads and their data, shared by `cargo xtask bench` and the criterion benchmarks.

pub mod arrays;
pub mod data;
pub mod quality;
pub mod stopwatch;
pub mod workloads;
