//! Tests of ensembles.

mod conformance;
