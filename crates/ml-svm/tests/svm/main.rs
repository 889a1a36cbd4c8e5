//! The machines against the conformance suite, their optimality conditions and reference values.

mod conformance;
mod hard_cases;
mod optimality;
mod reference;

use ml_svm::prelude::*;
use ml_svm::{Kernel, LinearSvc, LinearSvcLoss, LinearSvr, LinearSvrLoss, OneClassSvm, Svc, Svr};
use ml_testkit::{Problem, assert_close};

/// Those that are computed from the rows.
const KERNELS: [Kernel; 4] = [Kernel::Linear, Kernel::Polynomial, Kernel::Rbf, Kernel::Sigmoid];
