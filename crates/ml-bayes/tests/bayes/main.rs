//! Tests of `ml-bayes`.

mod properties;
mod reference;

use ml_bayes::*;
use ml_testkit::Conformance;

#[test]
fn naive_bayes_conforms() {
    Conformance::probabilistic_classifier(&GaussianNb::new()).assert();
    Conformance::probabilistic_classifier(&MixedNb::new()).assert();
    Conformance::probabilistic_classifier(&MultinomialNb::new()).assert();
    Conformance::probabilistic_classifier(&BernoulliNb::new()).assert();
    Conformance::probabilistic_classifier(&CategoricalNb::new()).prepare_cells(f64::round).assert();
}

#[test]
fn discriminant_analysis_conforms() {
    for shrinkage in [Shrinkage::IfNeeded, Shrinkage::Auto, Shrinkage::Fixed(0.3)] {
        Conformance::probabilistic_classifier(
            &LinearDiscriminantAnalysis::new().shrinkage(shrinkage),
        )
        .assert();
        Conformance::probabilistic_classifier(
            &QuadraticDiscriminantAnalysis::new().shrinkage(shrinkage),
        )
        .assert();
    }
    Conformance::step_for::<ml_core::Classes, _>(&LdaProjection::new()).assert();
}
