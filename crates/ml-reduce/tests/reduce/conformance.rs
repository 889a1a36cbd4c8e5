use ml_testkit::Conformance;

use super::*;

#[test]
fn pca() {
    for &solver in SvdSolver::ALL {
        Conformance::step(&Pca::new().svd_solver(solver)).assert();
    }
    Conformance::step(&Pca::new().n_components(0.8).whiten(true)).assert();
}

#[test]
fn truncated_svd() {
    for solver in [SvdSolver::Auto, SvdSolver::Lanczos] {
        Conformance::step(&TruncatedSvd::new().svd_solver(solver)).assert();
    }
}

#[test]
fn kernel_pca() {
    for kernel in [Kernel::Linear, Kernel::Polynomial, Kernel::Rbf] {
        Conformance::step(&KernelPca::new().kernel(kernel)).assert();
    }
}

#[test]
fn tsne() {
    let brief = Tsne::new().max_iter(60).perplexity(8.0);
    for learner in [brief.clone(), brief.n_components(3).init(TsneInit::Random).max_iter(12)] {
        Conformance::transductive(&learner, |model| model.embedding().clone()).assert();
    }
}
