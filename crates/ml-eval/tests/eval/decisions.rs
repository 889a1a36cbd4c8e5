use ml_core::{Abilities, Classes, Samples};
use ml_eval::prelude::*;
use ml_eval::*;
use ml_testkit::{Conformance, Rule};
use ml_tree::DecisionTreeClassifier;

use crate::learners::ColumnAsMargin;

fn tree() -> DecisionTreeClassifier {
    DecisionTreeClassifier::new().max_depth(3)
}

/// Makes its learner for the number of classes, which the suite varies.
struct ForClasses<L>(fn(usize) -> L);

impl<L: Learner<Target = Classes>> Learner for ForClasses<L> {
    type Target = Classes;
    type Model = L::Model;

    fn learn(&self, data: &Samples<Classes>, context: &Context) -> Result<L::Model> {
        self.0(data.target().n_classes()).learn(data, context)
    }

    fn abilities(&self) -> Abilities {
        self.0(2).abilities()
    }
}

/// Learns the first class against the rest.
struct TwoClasses<L>(L);

impl<L: Learner<Target = Classes>> Learner for TwoClasses<L> {
    type Target = Classes;
    type Model = L::Model;

    fn learn(&self, data: &Samples<Classes>, context: &Context) -> Result<L::Model> {
        let merged = data.target().indices().iter().map(|&class| class.min(1)).collect();
        self.0.learn(&data.with_target(Classes::new(merged, 2)?)?, context)
    }

    fn abilities(&self) -> Abilities {
        self.0.abilities()
    }
}

#[test]
fn minimum_cost_conforms() {
    fn costs(classes: usize) -> CostMatrix {
        let cost = |truth: usize, said| f64::from(truth != said) * (2.0 + truth as f64).sqrt();
        CostMatrix::new(DMatrix::from_fn(classes, classes, cost)).unwrap()
    }
    Conformance::classifier(&ForClasses(|n| MinimumCost::trusting(tree(), costs(n)))).assert();
    // On so few rows a deeper tree changes more from fold to fold than weights could change it.
    Conformance::classifier(&ForClasses(|n| MinimumCost::new(tree().max_depth(1), costs(n))))
        .assert();
}

#[test]
fn a_tuned_threshold_conforms() -> Result<()> {
    let learner = TwoClasses(TunedThreshold::new(tree(), BalancedAccuracy));
    let mut violations = Conformance::classifier(&learner).violations();
    // The suite checks the class list on three classes, so that is done here on two.
    violations.retain(|violation| violation.rule != Rule::ClassList);
    assert_eq!(violations, []);
    let x = DMatrix::from_fn(20, 1, |row, _| row as f64);
    for only in 0..2 {
        let data = Samples::new(&x, Classes::new(vec![only; 20], 2)?)?;
        assert_eq!(learner.learn(&data, &Context::new())?.class_indices(data.x())?, [only; 20]);
    }
    Ok(())
}

#[test]
fn the_threshold_finds_a_very_rare_class() -> Result<()> {
    let x = DMatrix::from_fn(20_000, 1, |row, _| row as f64 - 30_000.0);
    let y: Vec<bool> = (0..20_000).map(|row| row >= 19_990).collect();
    let model = TunedThreshold::new(ColumnAsMargin(0), F1::default()).fit(&x, &y)?;
    assert!(model.predict(&x)? == y);
    Ok(())
}

#[test]
fn the_threshold_can_break_a_tie_of_all_rows() -> Result<()> {
    let (x, y) = (DMatrix::<f64>::zeros(40, 1), [true, false].repeat(20));
    let model = TunedThreshold::new(DummyClassifier::new(), F1::default()).fit(&x, &y)?;
    assert_eq!(model.predict(&x)?, [true; 40]);
    Ok(())
}
