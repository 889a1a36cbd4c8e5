//! Saved files: those of every release, their layout, and damage to them.

mod by_hand;
mod fuzz;
mod layout;
mod samples;

const HEADER_BYTES: usize = 28;
