//! Tests of single trees.

mod conformance;
