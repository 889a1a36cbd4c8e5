//! Consecutive rows of a table, and the steps that prepare them for boosting.

use ml_tree::engine::{Binned, ExactSum, Sketch, WeightScale, Weights};
use serde::{Deserialize, Serialize};

use super::link::Answer;
use super::objective::Transform;
use super::validation::Deal;

/// The most weights that their usual size is told from.
const SAMPLED_WEIGHTS: usize = 1 << 14;

pub(super) struct Part<'a> {
    /// The number of its first row in the whole table.
    pub first: u64,
    pub features: Binned<'a>,
    /// At first as they were given, with a class as its index.
    pub targets: Vec<f64>,
    pub weights: Weights,
    /// How many rows each stands for, if that is not its weight.
    pub copies: Option<Vec<f64>>,
    /// The fold that validates on each row, or another of the [places](super::validation).
    pub places: Vec<u8>,
    /// The share of a shared row's weight that is validated on.
    pub shared_fraction: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Preparation {
    /// Answers with the census, and the sketch of the copies. Numbers are one class.
    Count {
        n_classes: usize,
    },
    /// Answers with the weight of each class.
    WeighClasses {
        n_classes: usize,
    },
    /// Multiplies the weights by any factors of their classes, and answers with their sketch.
    Reweigh(Option<Vec<f64>>),
    Rescale(WeightScale),
    /// Answers with the total weight, and the weighted sum of the targets in this unit.
    AddTargets {
        unit: f64,
    },
    Transform(Transform),
    /// Answers as [`Deal::apply`] does.
    Deal(Deal),
    LayOut {
        features_per_tree: usize,
        min_samples_leaf: usize,
    },
}

/// What is known of the rows that have weight.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Census {
    pub total_count: u64,
    pub has_weights: bool,
    /// Whether the parts came with their validation rows marked.
    pub has_places: bool,
    /// The least and the greatest target.
    pub ends: Option<[f64; 2]>,
    /// For each part, its first row and how many it has of each class.
    pub parts: Vec<(u64, Vec<u64>)>,
}

impl Census {
    pub(super) fn plus(mut self, other: Self) -> Self {
        self.parts.extend(other.parts);
        Self {
            total_count: self.total_count + other.total_count,
            has_weights: self.has_weights || other.has_weights,
            has_places: self.has_places || other.has_places,
            ends: self
                .ends
                .into_iter()
                .chain(other.ends)
                .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]),
            parts: self.parts,
        }
    }

    pub(super) fn nrows(&self) -> u64 {
        self.parts.iter().flat_map(|part| &part.1).sum()
    }
}

impl<'a> Part<'a> {
    pub(super) fn new(
        first: u64,
        features: Binned<'a>,
        targets: Vec<f64>,
        weights: Option<&[f64]>,
        counts: &[u32],
    ) -> Self {
        let counts =
            if counts.iter().all(|&count| count == 1) { Vec::new() } else { counts.to_vec() };
        let weights = Weights { weights: weights.unwrap_or_default().to_vec(), counts };
        Self {
            first,
            features,
            targets,
            weights,
            copies: None,
            places: Vec::new(),
            shared_fraction: 0.0,
        }
    }

    pub(super) fn nrows(&self) -> usize {
        self.features.nrows()
    }

    /// The rows that have weight.
    pub(super) fn present(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.nrows()).filter(|&row| self.weights.count(row) > 0)
    }

    pub(super) fn class_of(&self, row: usize, n_classes: usize) -> usize {
        if n_classes > 1 { self.targets[row] as usize } else { 0 }
    }

    pub(super) fn prepare(&mut self, step: &Preparation) -> Answer {
        let mut answer = Answer::default();
        match *step {
            Preparation::Count { n_classes } => {
                answer.census = self.census(n_classes);
                let copies = self.copies.take();
                let copies = copies.as_ref().unwrap_or(&self.weights.weights);
                answer.sketch = (!copies.is_empty()).then(|| self.sketch(copies));
            }
            Preparation::WeighClasses { n_classes } => {
                answer.sums.resize(n_classes, ExactSum::default());
                for row in 0..self.nrows() {
                    answer.sums[self.class_of(row, n_classes)].add(self.weights.weight(row));
                }
            }
            Preparation::Reweigh(ref factors) => {
                self.weights.weights.resize(self.nrows(), 1.0);
                if let Some(factors) = factors {
                    let rows = self.weights.weights.iter_mut().zip(&self.targets);
                    rows.for_each(|(weight, &class)| *weight *= factors[class as usize]);
                }
                answer.sketch = Some(self.sketch(&self.weights.weights));
            }
            Preparation::Rescale(scale) => {
                self.weights.weights.iter_mut().for_each(|weight| *weight = scale.apply(*weight));
            }
            Preparation::AddTargets { unit } => {
                let weighted = |row: usize| self.weights.weight(row) * (self.targets[row] / unit);
                let total = self.present().map(|row| self.weights.weight(row)).sum();
                answer.sums = vec![total, self.present().map(weighted).sum()];
            }
            Preparation::Transform(ref transform) => {
                for (row, target) in self.targets.iter_mut().enumerate() {
                    *target = transform.apply(*target, self.weights.count(row) > 0);
                }
            }
            Preparation::Deal(ref deal) => answer.sums = deal.apply(self),
            Preparation::LayOut { features_per_tree, min_samples_leaf } => {
                self.features.lay_out(features_per_tree, min_samples_leaf);
            }
        }
        answer
    }

    fn census(&self, n_classes: usize) -> Census {
        let (mut by_class, mut total_count) = (vec![0; n_classes], 0);
        let mut ends = [f64::INFINITY, f64::NEG_INFINITY];
        for row in self.present() {
            by_class[self.class_of(row, n_classes)] += 1;
            total_count += u64::from(self.weights.count(row));
            ends = [ends[0].min(self.targets[row]), ends[1].max(self.targets[row])];
        }
        Census {
            total_count,
            has_weights: !self.weights.weights.is_empty(),
            has_places: !self.places.is_empty(),
            ends: Some(ends),
            parts: Vec::from_iter((self.nrows() > 0).then_some((self.first, by_class))),
        }
    }

    fn sketch(&self, weights: &[f64]) -> Sketch {
        let mut sketch = Sketch::new(SAMPLED_WEIGHTS);
        for (row, &weight) in (self.first..).zip(weights).filter(|(_, weight)| **weight > 0.0) {
            sketch.add(weight, 1, Sketch::level_of(row));
        }
        sketch
    }
}
