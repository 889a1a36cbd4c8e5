//! What a tree is grown to predict, and by which criterion.

use ml_core::{ClassSets, Classes, Vectors};

use super::absolute::Absolute;
use super::criterion::{ClassMix, Outputs, Variance};
use crate::engine::{RowWeights, unit_of};
use crate::{ClassifierCriterion, RegressorCriterion};

/// A target together with the impurity that splits should lower.
pub struct Goal<'a> {
    pub(super) measure: Measure<'a>,
    leaves: Leaves,
    n_outputs: usize,
    /// What the targets were divided by, to keep their squares within range.
    unit: f64,
    /// Two factors that bring an impurity back to the caller's units. Their product may overflow.
    impurity_units: [f64; 2],
}

/// What the values of a leaf stand for.
enum Leaves {
    Classes,
    ClassSets,
    Numbers,
}

pub(super) enum Measure<'a> {
    Variance(Variance),
    ClassMix(ClassMix<'a>),
    Outputs(Outputs),
    Absolute(Absolute),
}

impl<'a> Goal<'a> {
    /// Leaves hold the share of each class.
    pub fn classes(y: &'a Classes, criterion: ClassifierCriterion) -> Self {
        let (classes, n_classes) = (y.indices(), y.n_classes());
        let entropy = criterion == ClassifierCriterion::Entropy;
        let measure = if n_classes == 2 && !entropy {
            let targets = classes.iter().map(|&class| class as f64).collect();
            Measure::Variance(Variance { targets, two_classes: true })
        } else {
            Measure::ClassMix(ClassMix { classes, n_classes, entropy })
        };
        Self {
            measure,
            leaves: Leaves::Classes,
            n_outputs: n_classes,
            unit: 1.0,
            impurity_units: [1.0; 2],
        }
    }

    /// Leaves hold the share of the rows that have each class.
    pub fn class_sets(y: &ClassSets, criterion: ClassifierCriterion) -> Self {
        let targets = y.indicators().transpose().iter().map(|&has| f64::from(has)).collect();
        let (n_outputs, entropy) =
            (y.indicators().ncols(), criterion == ClassifierCriterion::Entropy);
        // The Gini impurity of two classes is twice the variance of an indicator.
        let impurity_units = [1.0, if entropy { 1.0 } else { 2.0 }];
        let measure = Measure::Outputs(Outputs { targets, n_outputs, entropy });
        Self { measure, leaves: Leaves::ClassSets, n_outputs, unit: 1.0, impurity_units }
    }

    /// Leaves hold the mean or median of each output.
    pub fn vectors(y: &Vectors, weights: &RowWeights, criterion: RegressorCriterion) -> Self {
        let n_outputs = y.values().ncols();
        let mut targets: Vec<f64> = y.values().transpose().data.into();
        let rows = targets.chunks_exact_mut(n_outputs).zip(weights.counts());
        rows.filter(|(_, count)| **count == 0).for_each(|(row, _)| row.fill(0.0));
        let unit = unit_of(targets.iter().copied());
        targets.iter_mut().for_each(|target| *target /= unit);
        let outputs = |targets| Outputs { targets, n_outputs, entropy: false };
        let (measure, again) = match criterion {
            RegressorCriterion::AbsoluteError => {
                (Measure::Absolute(Absolute(outputs(targets))), 1.0)
            }
            _ if n_outputs > 1 => (Measure::Outputs(outputs(targets)), unit),
            _ => (Measure::Variance(Variance { targets, two_classes: false }), unit),
        };
        Self { measure, leaves: Leaves::Numbers, n_outputs, unit, impurity_units: [unit, again] }
    }

    /// The number of values in a leaf.
    pub fn n_outputs(&self) -> usize {
        self.n_outputs
    }

    /// A node's value in the caller's units. A tie between classes is exact, so that its rule decides it.
    pub(super) fn prediction(&self, value: &[f64]) -> impl Iterator<Item = f64> {
        /// Shares that differ by less than this part of their size differ by the rounding of weights.
        const ROUNDING: f64 = 1e-12;
        let deciding = match self.leaves {
            Leaves::Classes => value.iter().copied().fold(0.0, f64::max),
            Leaves::ClassSets => 0.5,
            Leaves::Numbers => f64::NAN,
        };
        let is_tied = move |share: f64| (share - deciding).abs() <= ROUNDING * deciding;
        value.iter().map(move |&value| if is_tied(value) { deciding } else { value * self.unit })
    }

    pub(super) fn impurity(&self, internal: f64) -> f64 {
        internal * self.impurity_units[0] * self.impurity_units[1]
    }

    pub(super) fn internal_impurity(&self, impurity: f64) -> f64 {
        impurity / self.impurity_units[0] / self.impurity_units[1]
    }
}
