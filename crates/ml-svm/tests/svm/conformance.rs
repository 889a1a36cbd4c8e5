use ml_svm::LinearSvcPenalty;
use ml_testkit::Conformance;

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
    Conformance::classifier(&Svc::new().kernel(Kernel::Sigmoid)).assert();
}

#[test]
fn svr() {
    for kernel in KERNELS {
        Conformance::regressor(&Svr::new().kernel(kernel)).assert();
    }
}

#[test]
fn one_class_svm() {
    Conformance::outlier_detector(&OneClassSvm::new()).assert();
    Conformance::outlier_detector(&OneClassSvm::new().kernel(Kernel::Sigmoid)).assert();
    for kernel in [Kernel::Linear, Kernel::Polynomial] {
        // These refuse rows that surround the origin.
        let learner = OneClassSvm::new().kernel(kernel);
        Conformance::outlier_detector(&learner).prepare_cells(f64::abs).assert();
    }
}

#[test]
fn linear_svc() {
    let default = LinearSvc::new;
    for learner in [default(), default().loss(LinearSvcLoss::Hinge), default().fit_intercept(false)]
    {
        Conformance::classifier(&learner).assert();
    }
}

#[test]
fn linear_svc_with_l1_penalty() {
    // The gap is of the second order in the coefficients, so their comparison needs a small one.
    let learner = LinearSvc::new().penalty(LinearSvcPenalty::L1).tol(1e-9);
    Conformance::classifier(&learner).assert();
}

#[test]
fn linear_svr() {
    let squared = LinearSvr::new().loss(LinearSvrLoss::SquaredEpsilonInsensitive).epsilon(0.3);
    for learner in [LinearSvr::new(), squared, LinearSvr::new().fit_intercept(false)] {
        Conformance::regressor(&learner).assert();
    }
}
