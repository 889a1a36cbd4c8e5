//! One run of boosting on one set of training rows, a round at a time.

use std::iter::{repeat_n, repeat_with};

use ml_core::exponential::exp;
use ml_core::parallel::reduce_chunks;
use ml_core::random;
use ml_core::scores::sigmoid;
use ml_tree::engine::{GradientGrower, GradientTree, Leaf, vectorised};
use rand::Rng;
use rayon::prelude::*;

use super::objective::{Kind, Objective};
use super::plan::Plan;
use super::validation::Fold;

const ROWS_PER_TASK: usize = 1 << 12;
const BLOCK: usize = 256;
/// Beyond this, one tree keeps the threads busy, and several at once would only take more memory.
const MOST_ROWS_FOR_TREES_ABREAST: usize = 200_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trained {
    Never,
    IfDrawn,
    Always,
}

pub(super) struct Booster<'a> {
    plan: &'a Plan<'a>,
    objective: &'a Objective<'a>,
    /// Each grows the trees of a run of classes.
    growers: Vec<GradientGrower<'a>>,
    fold: Fold,
    /// The training and held-out rows in order, each with when it is trained on.
    rows: Vec<(u32, Trained)>,
    /// For all rows, class after class.
    scores: Vec<f64>,
    /// If there are several, each row's ln Σ exp(score) at the start of the round.
    log_totals: Vec<f64>,
    pub trees: Vec<GradientTree>,
}

impl<'a> Booster<'a> {
    pub(super) fn new(
        plan: &'a Plan<'a>,
        objective: &'a Objective<'a>,
        grower: impl Fn() -> GradientGrower<'a>,
        fold: Fold,
    ) -> Self {
        let (nrows, width) = (objective.targets.len(), objective.start.len());
        let scores = objective.start.iter().flat_map(|&start| repeat_n(start, nrows)).collect();
        let abreast =
            if nrows <= MOST_ROWS_FOR_TREES_ABREAST { rayon::current_num_threads() } else { 1 };
        let growers = repeat_with(grower).take(abreast.min(width)).collect();
        let mut rows = Vec::new();
        if plan.subsample < 1.0 {
            let when = |row| {
                fold.dominant.binary_search(row).map_or(Trained::IfDrawn, |_| Trained::Always)
            };
            rows.extend(fold.training.iter().map(|row| (*row, when(row))));
            rows.extend(fold.held_out.iter().map(|&row| (row, Trained::Never)));
            rows.sort();
        }
        let (log_totals, trees) = (Vec::new(), Vec::new());
        Self { plan, objective, growers, fold, rows, scores, log_totals, trees }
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
        let (nrows, random_strength) = (objective.targets.len(), self.random_strength());
        if objective.kind == Kind::Softmax {
            self.log_totals.resize(nrows, 0.0);
            let blocks = self.log_totals.par_chunks_mut(BLOCK).enumerate();
            blocks.with_min_len(ROWS_PER_TASK / BLOCK / width + 1).for_each(|(block, out)| {
                log_totals(self.scores.chunks(nrows).map(|own| &own[block * BLOCK..]), out);
            });
        }
        let grow = |grower: &mut GradientGrower<'_>, class: usize, scores: &mut [f64]| {
            let derivatives = |first: usize, out: &mut [(f64, f64)]| {
                objective.derivatives(first, class, [scores, &self.log_totals], scale, out);
            };
            let settle =
                |leaf: Leaf<'_>| self.plan.learning_rate * objective.step(leaf, scores, scale);
            let chance = (random::task_seed(seed, 1 + class as u64), random_strength);
            let tree = grower.grow([training, others], derivatives, settle, chance);
            grower.add_to(scores);
            tree
        };
        let run = width.div_ceil(self.growers.len());
        let runs = self.scores.par_chunks_mut(run * nrows).zip(&mut self.growers).enumerate();
        let grow_run = |(index, (scores, grower)): (usize, (&mut [f64], &mut _))| {
            let classes = (index * run..).zip(scores.chunks_mut(nrows));
            classes.map(|(class, scores)| grow(grower, class, scores)).collect::<Vec<_>>()
        };
        let trees: Vec<_> = runs.map(grow_run).collect();
        self.trees.extend(trees.into_iter().flatten());
    }

    /// The strength of this round's noise.
    fn random_strength(&self) -> f64 {
        let rounds = self.trees.len() / self.objective.start.len();
        let fading = self.objective.total_count.ln() - rounds as f64 * self.plan.learning_rate;
        self.plan.random_strength * sigmoid(fading)
    }

    /// This round's share of the training rows, and all other rows (Knuth's selection sampling).
    fn draw(&self, seed: u64) -> [Vec<u32>; 2] {
        let (mut generator, n_dominant) = (random::stream(seed, 0), self.fold.dominant.len());
        let mut left = (self.fold.training.len() - n_dominant) as u64;
        let mut wanted = ((left as f64 * self.plan.subsample).round() as u64).max(1).min(left);
        let size = wanted as usize + n_dominant;
        let (mut drawn, mut others) = (vec![0; size + 1], vec![0; self.rows.len() - size + 1]);
        let mut count = 0;
        // Each row is written to both lists, since a branch could not be predicted.
        for (at, &(row, when)) in self.rows.iter().enumerate() {
            (drawn[count], others[at - count]) = (row, row);
            let place = (u64::from(generator.next_u32()) * left) >> 32;
            let is_drawn = (when == Trained::IfDrawn) & (place < wanted);
            count += usize::from(is_drawn | (when == Trained::Always));
            wanted -= u64::from(is_drawn);
            left -= u64::from(when == Trained::IfDrawn);
        }
        drawn.pop();
        others.pop();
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
                copy_row(&self.scores, row as usize, &mut scores);
                weight * self.objective.loss(row as usize, &mut scores)
            };
            let part: &[(u32, f64)] = &rows[range];
            part.iter().map(loss).sum::<f64>()
        };
        reduce_chunks(rows.len(), ROWS_PER_TASK, sum, |a, b| a + b)
    }
}

/// Sets `out` to ln Σ exp(score) for a block of rows, given each class's `scores` from its first row on.
fn log_totals<'a>(scores: impl Iterator<Item = &'a [f64]> + Clone, out: &mut [f64]) {
    let mut totals = [0.0; BLOCK];
    out.fill(f64::NEG_INFINITY);
    vectorised(
        #[inline(always)]
        || {
            for own in scores.clone() {
                out.iter_mut().zip(own).for_each(|(most, score)| *most = score.max(*most));
            }
            for own in scores {
                for ((total, most), score) in totals.iter_mut().zip(&*out).zip(own) {
                    *total += exp::<f64>(score - most);
                }
            }
        },
    );
    out.iter_mut().zip(totals).for_each(|(most, total)| *most += total.ln());
}

/// Copies one row's scores out of those that are stored class after class.
fn copy_row(scores: &[f64], row: usize, out: &mut [f64]) {
    let nrows = scores.len() / out.len();
    out.iter_mut().enumerate().for_each(|(class, score)| *score = scores[class * nrows + row]);
}
