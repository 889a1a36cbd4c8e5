//! Neighbour search against a plain version, and its learners against the suite and reference values.

mod conformance;
mod outliers;
mod reference;
mod search;
mod votes;

use ml_neighbors::prelude::*;
use ml_neighbors::*;
use ml_testkit::{assert_close, to_sparse};
