//! Clustering against the conformance suite, plain versions, hard cases and reference values.

mod conformance;

use ml_cluster::prelude::*;
use ml_cluster::*;
