//! Reductions against the conformance suite, their own mathematics and reference values.

mod conformance;
mod properties;
mod rbf_sampler;
mod reference;

use ml_reduce::prelude::*;
use ml_reduce::*;
use ml_testkit::{assert_close, to_sparse};
