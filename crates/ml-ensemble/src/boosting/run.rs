//! The scores of one part's rows in one run of boosting.

use ml_core::Result;
use ml_core::exponential::exp;
use ml_tree::engine::{ExactSum, Sizes, TreeRows, chance, vectorised};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::custom::{Evaluation, WholeLoss};
use super::link::{Fold, plus};
use super::objective::{BLOCK, Kind, Objective};
use super::part::Part;
use super::validation::{ABSENT, DOMINANT, SHARED, SKIPPED};

const ROWS_PER_TASK: usize = 1 << 13;

/// The share of the training rows that a round takes, each by its number in the whole table.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Draw {
    pub share: f64,
    pub seed: u64,
}

pub(super) struct Run {
    pub fold: Fold,
    /// For each class, those of all rows.
    pub scores: Vec<Vec<f64>>,
    pub round: Round,
}

/// What the trees of a round share.
#[derive(Default)]
pub(super) struct Round {
    /// The rows that they are trained on, and the others that need scores.
    pub rows: [Vec<u32>; 2],
    /// If there are several scores, each row's ln Σ exp(score).
    pub log_totals: Vec<f64>,
    given: Evaluation,
}

/// Whether a row in this `place` may be trained on, and whether it needs a score.
#[inline(always)]
fn role(place: u8, fold: Fold) -> (bool, bool) {
    let is_used = (place != ABSENT) & ((place != SKIPPED) | fold.is_none());
    (is_used & (Some(place) != fold), is_used)
}

impl Run {
    /// Until it is [refreshed](Self::refresh), it has only scores.
    pub(super) fn new(part: &Part<'_>, fold: Fold, objective: &Objective) -> Self {
        let scores = objective.start.iter().map(|&start| vec![start; part.nrows()]).collect();
        Self { fold, scores, round: Round::default() }
    }

    /// Works out what follows from the scores.
    pub(super) fn refresh(&mut self, part: &Part<'_>, whole: Option<&dyn WholeLoss>) -> Result<()> {
        if self.scores.len() > 1 {
            self.round.log_totals.resize(part.nrows(), 0.0);
            let blocks = self.round.log_totals.par_chunks_mut(BLOCK).enumerate();
            blocks.with_min_len(ROWS_PER_TASK / BLOCK / self.scores.len() + 1).for_each(
                |(block, out)| {
                    log_totals(self.scores.iter().map(|own| &own[block * BLOCK..]), out);
                },
            );
        }
        whole.map_or(Ok(()), |loss| loss.update(part, &self.scores[0], &mut self.round.given))
    }

    /// Lists the rows of a round.
    pub(super) fn draw(&mut self, part: &Part<'_>, Draw { share, seed }: Draw) {
        let ([drawn, others], fold) = (&mut self.round.rows, self.fold);
        if share == 1.0 && !drawn.is_empty() {
            return;
        }
        let (limit, mut counts) = ((share * 2_f64.powi(64)) as u64, (0, 0));
        drawn.resize(part.nrows(), 0);
        others.resize(part.nrows(), 0);
        let mut sides = [(false, false); BLOCK];
        for (start, places) in (0_u32..).step_by(BLOCK).zip(part.places.chunks(BLOCK)) {
            let (first, out) = (part.first + u64::from(start), &mut sides);
            vectorised(
                #[inline(always)]
                move || {
                    // Copies, which the stores cannot change, let the loop vectorise.
                    let (fold, seed, first, limit) = (fold, seed, first, limit);
                    for (at, (side, &place)) in out.iter_mut().zip(places).enumerate() {
                        let (may_train, is_used) = role(place, fold);
                        let is_lucky = chance(seed, first + at as u64) <= limit;
                        let is_drawn = may_train & ((place == DOMINANT) | is_lucky);
                        *side = (is_drawn, is_used & !is_drawn);
                    }
                },
            );
            // Each row is written to both lists, since a branch could not be predicted.
            let (drawn, others) = (&mut drawn[..], &mut others[..]);
            for (row, side) in (start..).zip(&sides[..places.len()]) {
                (drawn[counts.0], others[counts.1]) = (row, row);
                counts = (counts.0 + usize::from(side.0), counts.1 + usize::from(side.1));
            }
        }
        drawn.truncate(counts.0);
        others.truncate(counts.1);
        if share == 1.0 {
            others.shrink_to_fit();
        }
    }

    /// The weighted sum of the losses of the validation rows and their weight; then the same for the training rows.
    pub(super) fn measure(
        &self,
        part: &Part<'_>,
        (objective, whole): (&Objective, Option<&dyn WholeLoss>),
        with_training: bool,
    ) -> Vec<ExactSum> {
        let of_chunk = |(chunk, places): (usize, &[u8])| {
            let (mut sums, mut rows) = (vec![ExactSum::default(); 4], vec![0; places.len()]);
            let sides =
                [self.fold.is_some(), with_training].into_iter().zip(sums.chunks_exact_mut(2));
            for (side, (_, sums)) in sides.enumerate().filter(|(_, side)| side.0) {
                let mut count = 0;
                for (row, &place) in (chunk * ROWS_PER_TASK..).zip(places) {
                    rows[count] = row;
                    let is_validated = (Some(place) == self.fold) | (place == SHARED);
                    count += usize::from(if side == 0 {
                        is_validated
                    } else {
                        role(place, self.fold).0
                    });
                }
                for rows in rows[..count].chunks(BLOCK) {
                    let losses = self.losses(part, objective, rows);
                    if part.weights.weights.is_empty() && whole.is_none() {
                        losses[..rows.len()].iter().for_each(|&loss| sums[0].add(loss));
                        sums[1].add(rows.len() as f64);
                        continue;
                    }
                    for (&row, loss) in rows.iter().zip(losses) {
                        let is_shared = side == 0 && part.places[row] == SHARED;
                        let share = if is_shared {
                            part.shared_fraction
                        } else {
                            whole.map_or(1.0, |own| own.share(row))
                        };
                        sums[0].add(share * part.weights.weight(row) * loss);
                        sums[1].add(share * part.weights.weight(row));
                    }
                }
            }
            sums
        };
        part.places.par_chunks(ROWS_PER_TASK).enumerate().map(of_chunk).reduce(Vec::new, plus)
    }

    /// The unweighted losses of a block of `rows`.
    fn losses(&self, part: &Part<'_>, objective: &Objective, rows: &[usize]) -> [f64; BLOCK] {
        let (mut targets, mut scores) = ([0.0; BLOCK], [0.0; BLOCK]);
        for ((&row, target), score) in rows.iter().zip(&mut targets).zip(&mut scores) {
            *target = part.targets[row];
            *score = match objective.kind {
                Kind::Softmax => self.round.log_totals[row] - self.scores[*target as usize][row],
                Kind::Given { .. } => self.round.given.by_row.values[row],
                _ => self.scores[0][row],
            };
        }
        objective.losses(&targets, &mut scores[..rows.len()]);
        scores
    }
}

impl Round {
    /// Begins a tree for one `class`, whose `scores` these are. A robust loss has a `scale`.
    pub(super) fn derive(
        &self,
        tree: &mut TreeRows,
        (part, objective): (&Part<'_>, &Objective),
        (class, scores): (usize, &[f64]),
        (scale, most_count): (f64, u32),
    ) -> Sizes {
        let (given, ones) = (&self.given.by_row, [1.0; BLOCK]);
        let derivatives = |first: usize, out: &mut [(f64, f64)]| {
            let rows = first..first + out.len();
            let [targets, scores] = match objective.kind {
                Kind::Given { .. } => {
                    [&given.gradients[rows.clone()], &given.hessians[rows.clone()]]
                }
                _ => [&part.targets[rows.clone()], &scores[rows.clone()]],
            };
            let weights = part.weights.weights.get(rows.clone()).unwrap_or(&ones);
            objective.derivatives(
                [targets, scores, weights, self.log_totals.get(rows).unwrap_or(scores)],
                class,
                scale,
                out,
            );
        };
        tree.derive(
            (part.nrows(), [&self.rows[0], &self.rows[1]]),
            (&part.weights, most_count),
            derivatives,
        )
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
