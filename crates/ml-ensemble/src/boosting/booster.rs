//! One run of boosting on one set of training rows, a round at a time.

use ml_core::parallel::reduce_chunks;
use ml_core::random;
use ml_core::scores::softmax;
use ml_tree::engine::{GradientGrower, GradientTree, Leaf};
use rand::RngExt;
use rayon::prelude::*;

use super::objective::{Kind, Objective};
use super::plan::Plan;
use super::validation::Fold;

const ROWS_PER_TASK: usize = 1 << 12;

pub(super) struct Booster<'a> {
    plan: &'a Plan<'a>,
    objective: &'a Objective<'a>,
    grower: GradientGrower<'a>,
    fold: Fold,
    /// For all rows, row after row.
    scores: Vec<f64>,
    /// Their softmax at the start of the round, if there are several.
    probabilities: Vec<f64>,
    pub trees: Vec<GradientTree>,
}

impl<'a> Booster<'a> {
    pub(super) fn new(
        plan: &'a Plan<'a>,
        objective: &'a Objective<'a>,
        grower: GradientGrower<'a>,
        fold: Fold,
    ) -> Self {
        let scores = objective.start.repeat(objective.targets.len());
        Self { plan, objective, grower, fold, scores, probabilities: Vec::new(), trees: Vec::new() }
    }

    /// Adds a tree for each score.
    pub(super) fn advance(&mut self) {
        let (objective, width) = (self.objective, self.objective.start.len());
        let seed = random::task_seed(self.plan.seed, 1 + self.trees.len() as u64);
        let drawn = (self.plan.subsample < 1.0).then(|| self.draw(seed));
        let [training, others] = match &drawn {
            Some([training, others]) => [training, others],
            None => [&self.fold.training, &self.fold.held_out],
        };
        let scale = objective.scale(training, &self.scores);
        if objective.kind == Kind::Softmax {
            self.probabilities.clone_from(&self.scores);
            let rows = self.probabilities.par_chunks_mut(width).with_min_len(ROWS_PER_TASK);
            rows.for_each(|row| _ = softmax(row));
        }
        for class in 0..width {
            let outputs = if width > 1 { &self.probabilities[class..] } else { &self.scores[..] };
            let derivatives =
                |row: usize| objective.derivatives(row, class, outputs[row * width], scale);
            let settle = |leaf: Leaf<'_>| {
                self.plan.learning_rate * objective.step(leaf, &self.scores, scale)
            };
            let seed = random::task_seed(seed, 1 + class as u64);
            self.trees.push(self.grower.grow([training, others], derivatives, settle, seed));
            self.grower.add_to(&mut self.scores, class);
        }
    }

    /// This round's share of the training rows, and all other rows (Knuth's selection sampling).
    fn draw(&self, seed: u64) -> [Vec<u32>; 2] {
        let (mut generator, rows) = (random::stream(seed, 0), &self.fold.training);
        let wanted = ((rows.len() as f64 * self.plan.subsample).round() as usize).max(1);
        let (mut drawn, mut others) = (Vec::with_capacity(wanted), self.fold.held_out.clone());
        for (&row, left) in rows.iter().zip((1..=rows.len() as u32).rev()) {
            let is_drawn = (generator.random_range(0..left) as usize) < wanted - drawn.len();
            if is_drawn { &mut drawn } else { &mut others }.push(row);
        }
        // Two runs, which this sort merges in one pass.
        others.sort();
        [drawn, others]
    }

    pub(super) fn validation_weight(&self) -> f64 {
        self.fold.validation.iter().map(|(_, weight)| weight).sum()
    }

    /// The weighted sum of the losses of the validation rows.
    pub(super) fn validation_loss(&self) -> f64 {
        let (rows, width) = (&self.fold.validation, self.objective.start.len());
        let sum = |range| {
            let mut scores = vec![0.0; width];
            let loss = |&(row, weight): &(u32, f64)| {
                scores.copy_from_slice(&self.scores[row as usize * width..][..width]);
                weight * self.objective.loss(row as usize, &mut scores)
            };
            let part: &[(u32, f64)] = &rows[range];
            part.iter().map(loss).sum::<f64>()
        };
        reduce_chunks(rows.len(), ROWS_PER_TASK, sum, |a, b| a + b)
    }
}
