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
fn an_offset_does_not_turn_the_axis_between_two_close_classes() -> ml_core::Result<()> {
    use ml_core::Step;
    let problem = ml_testkit::Problem::new(3_747_722_713, 78, 2, 2);
    let axes = |offset: f64| {
        let moved = problem.map_numbers(|j, cell| if j == 0 { cell + offset } else { cell });
        LdaProjection::new().fit_dataset(&moved.classification()).map(|model| model.axes())
    };
    ml_testkit::assert_close(axes(1.7e9)?.as_slice(), axes(0.0)?.as_slice(), 1e-6);
    Ok(())
}

#[test]
fn a_linear_model_has_the_axes_of_a_separate_fit() -> ml_core::Result<()> {
    use ml_core::{Learner, Step};
    let problem = ml_testkit::Problem::new(5, 120, 4, 4);
    let data = problem.classification();
    // Class 0 has no weight.
    let weights = data.target().indices().iter().enumerate();
    let weights = weights.map(|(row, class)| (class * (1 + row % 3)) as f64).collect();
    let (data, step) = (data.with_weights(weights)?, LdaProjection::new());
    let found =
        step.of_model(&LinearDiscriminantAnalysis::new().learn(&data, &Default::default())?)?;
    ml_testkit::assert_close(
        found.axes().as_slice(),
        step.fit_dataset(&data)?.axes().as_slice(),
        1e-9,
    );
    assert!(
        step.of_model(&QuadraticDiscriminantAnalysis::new().learn(&data, &Default::default())?)
            .is_err()
    );
    Ok(())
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
