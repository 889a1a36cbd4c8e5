use ml_testkit::{Conformance, Rule};

use super::*;

#[test]
fn svc() {
    Conformance::classifier(&Svc::new()).assert();
    Conformance::classifier(&Svc::new().class_weight(ClassWeight::Balanced).c(5.0)).assert();
}

#[test]
fn svc_with_other_kernels() {
    Conformance::classifier(&Svc::new().kernel(Kernel::Linear)).assert();
    Conformance::classifier(&Svc::new().kernel(Kernel::Polynomial)).assert();
    // An indefinite kernel has local optima, so equivalent fits need not agree.
    let rules =
        [Rule::NoPanic, Rule::Deterministic, Rule::Degenerate, Rule::Convergence, Rule::Saving];
    Conformance::classifier(&Svc::new().kernel(Kernel::Sigmoid)).only(&rules).assert();
}

#[test]
fn svr() {
    Conformance::regressor(&Svr::new()).assert();
    Conformance::regressor(&Svr::new().kernel(Kernel::Linear)).assert();
}

#[test]
fn one_class_svm() {
    Conformance::outlier_detector(&OneClassSvm::new()).assert();
}

#[test]
fn linear_svc() {
    let default = LinearSvc::new;
    for learner in [default(), default().loss(SvcLoss::Hinge), default().fit_intercept(false)] {
        Conformance::classifier(&learner).assert();
    }
}

#[test]
fn linear_svr() {
    let squared = LinearSvr::new().loss(SvrLoss::SquaredEpsilonInsensitive).epsilon(0.3);
    for learner in [LinearSvr::new(), squared, LinearSvr::new().fit_intercept(false)] {
        Conformance::regressor(&learner).assert();
    }
}
