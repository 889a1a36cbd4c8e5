//! Tests of `ml-core`.

mod data;
mod features;
mod losses;
mod optimizers;
mod splitters;
