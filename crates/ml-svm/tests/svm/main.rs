//! The machines against the conformance suite, their optimality conditions and reference values.

mod conformance;
mod hard_cases;
mod optimality;
mod reference;

use ml_svm::prelude::*;
use ml_svm::{Kernel, LinearSvc, LinearSvr, OneClassSvm, Svc, SvcLoss, Svr, SvrLoss};
use ml_testkit::{Problem, assert_close};
