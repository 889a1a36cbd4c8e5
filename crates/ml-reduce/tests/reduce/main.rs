//! Reductions against the conformance suite, their own mathematics and reference values.

mod conformance;

use ml_reduce::prelude::*;
use ml_reduce::*;
