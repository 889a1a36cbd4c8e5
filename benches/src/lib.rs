//! The jobs of `cargo xtask bench`, with their data and their judges.

pub mod arrays;
mod command;
pub mod data;
pub mod jobs;
pub mod judges;
mod learners;
pub mod stopwatch;
mod tables;

/// Any failure, which ends a contender's run.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
