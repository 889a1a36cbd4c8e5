//! The suite passes a correct learner, and catches each fault that is planted in it.

mod planted;

use ml_testkit::{Conformance, Rule};
use planted::{Centroids, Fault};

fn broken_rules(fault: Fault) -> Vec<Rule> {
    let violations = Conformance::probabilistic_classifier(&Centroids(fault)).violations();
    violations.iter().map(|violation| violation.rule).collect()
}

#[test]
fn a_correct_learner_conforms() {
    Conformance::probabilistic_classifier(&Centroids(Fault::None)).assert();
    Conformance::probabilistic_classifier(&Centroids(Fault::NoneButRandom)).assert();
}

#[test]
fn each_fault_breaks_its_rule() {
    for (fault, rule) in [
        (Fault::PanicsOnNan, Rule::NoPanic),
        (Fault::DependsOnThreads, Rule::Deterministic),
        (Fault::IgnoresWeights, Rule::Weights),
        (Fault::RandomAndIgnoresWeights, Rule::Weights),
        (Fault::DropsLightClasses, Rule::Weights),
        (Fault::DependsOnBatch, Rule::Representation),
        (Fault::SquaresBeforeSubtracting, Rule::Units),
        (Fault::RoundsToTheRange, Rule::Units),
        (Fault::DividesByVariance, Rule::Degenerate),
        (Fault::DropsAbsentClasses, Rule::ClassList),
        (Fault::HasTwoAnswers, Rule::OneAnswer),
        (Fault::NeverConverges, Rule::Convergence),
        (Fault::AllocatesSquare, Rule::Memory),
        (Fault::TrustsSavedShape, Rule::Saving),
    ] {
        let broken = broken_rules(fault);
        assert!(broken.contains(&rule), "{fault:?} broke only {broken:?}");
    }
}

#[test]
fn an_exemption_needs_a_reason() {
    assert_eq!(broken_rules(Fault::AllocatesSquareWithReason), []);
    assert_eq!(broken_rules(Fault::AllocatesSquareWithoutReason), [Rule::Memory]);
}
