//! Drawing rows with replacement, each with a chance in proportion to its weight.
//!
//! A sample has about as many draws as there are rows. With a draw for each copy, weights of 8 would put
//! nearly every row into every sample, and leave nothing to average and nothing out of bag.

use std::collections::BTreeSet;

use ml_core::random::Generator;
use ml_core::statistics::UsualWeight;
use ml_core::{Result, Samples, Target, WeightKind, check, fingerprint};
use ml_tree::engine::RowWeights;
use rand::RngExt;
use rand_distr::Poisson;

/// A class's weight raises the mean number of a row's draws only so far, and then weighs each draw. The row
/// is still left out of one sample in twenty.
const MOST_DRAWS_BY_CLASS: f64 = 3.0;

/// Whether the rows are a cross-tabulation. Only then are the copies of a row cases in their own right,
/// which may be drawn or held out without each other.
pub(crate) fn has_separate_copies<T: Target>(data: &Samples<'_, T>, weights: &RowWeights) -> bool {
    !weights.all_count_once() && WeightKind::is_cross_tabulation(data)
}

/// The share of the `rows` that repeat no earlier row of their group. The others are its copies, and add no
/// draws, just as a weight does not.
fn share_of_originals<T: Target>(data: &Samples<'_, T>, rows: &[u32]) -> f64 {
    let Some(groups) = data.groups() else { return 1.0 };
    let cells = fingerprint::of_rows(data.x());
    let distinct: BTreeSet<_> =
        rows.iter().map(|&row| (groups[row as usize], cells[row as usize])).collect();
    distinct.len() as f64 / rows.len() as f64
}

pub(crate) struct Bootstrap<'a> {
    weights: &'a RowWeights,
    chances: Chances,
    has_separate_copies: bool,
}

enum Chances {
    /// So many `draws` from these `rows`.
    Even { rows: Vec<u32>, draws: usize },
    /// Each row with the number of its draws, and the mean of that in a sample of full size.
    Uneven(Vec<(u32, Poisson<f64>, f64)>),
}

impl<'a> Bootstrap<'a> {
    /// Samples that have the share `max_samples` of the full size.
    pub(crate) fn new<T: Target>(
        data: &Samples<'_, T>,
        weights: &'a RowWeights,
        max_samples: f64,
    ) -> Result<Self> {
        check::share("max_samples", max_samples)?;
        let (rows, has_separate_copies) =
            (weights.present_rows(), has_separate_copies(data, weights));
        let max_samples =
            max_samples * if has_separate_copies { 1.0 } else { share_of_originals(data, &rows) };
        let weight = |row: u32| weights.weights()[row as usize];
        if !has_separate_copies && rows.iter().all(|&row| weight(row) == weight(rows[0])) {
            let draws = ((rows.len() as f64 * max_samples).round() as usize).max(1);
            return Ok(Self {
                weights,
                chances: Chances::Even { rows, draws },
                has_separate_copies,
            });
        }
        let copies = (0..data.nrows()).map(|row| data.copies(row)).collect();
        let given = RowWeights::new(&data.clone().with_weights(copies)?);
        let given = |row: u32| given.weights()[row as usize];
        let total = |of: &dyn Fn(u32) -> f64| rows.iter().map(|&row| of(row)).sum::<f64>();
        let one_draw = match has_separate_copies {
            true => 1.0,
            false => UsualWeight::of(rows.iter().map(|&row| given(row))).mean,
        };
        let per_weight = total(&given) / total(&weight) / one_draw;
        let rate =
            |row| (weight(row) * per_weight).min(MOST_DRAWS_BY_CLASS.max(given(row) / one_draw));
        let share = max_samples.max(total(&rate).recip());
        let chance = |&row: &u32| {
            let draws = Poisson::new((share * rate(row)).max(f64::MIN_POSITIVE));
            (row, draws.expect("the weights of trees are bounded"), rate(row))
        };
        let chances = Chances::Uneven(rows.iter().map(chance).collect());
        Ok(Self { weights, chances, has_separate_copies })
    }

    /// How often each row is drawn. Some row is.
    pub(crate) fn draw(&self, generator: &mut Generator) -> Vec<f32> {
        let mut drawn = vec![0.0; self.weights.counts().len()];
        match &self.chances {
            Chances::Even { rows, draws } => (0..*draws).for_each(|_| {
                drawn[rows[generator.random_range(0..rows.len() as u64) as usize] as usize] += 1.0;
            }),
            Chances::Uneven(rows) => {
                while drawn.iter().all(|&times| times == 0.0) {
                    for (row, draws, _) in rows {
                        drawn[*row as usize] = generator.sample(draws) as f32;
                    }
                }
            }
        }
        drawn
    }

    /// Whether each row is out of the bag that [`draw`](Self::draw) gives for the same `generator`. Of
    /// separate copies, the first stands for all.
    pub(crate) fn left_out(&self, generator: &mut Generator) -> Vec<bool> {
        let rows = self.draw(generator).into_iter().zip(self.weights.counts());
        let is_left_out = |(times, &count): (f32, &u32)| match self.has_separate_copies {
            true if count > 1 => {
                generator.random_bool((1.0 - 1.0 / f64::from(count)).powf(times.into()))
            }
            _ => times == 0.0,
        };
        rows.map(is_left_out).collect()
    }

    /// The index, count and weight of each row that was `drawn`. A row that was drawn twice weighs
    /// double, but is no more evidence for a leaf than it was.
    pub(crate) fn sample(&self, drawn: &[f32]) -> impl Iterator<Item = (u32, u32, f64)> {
        self.weights.sample().enumerate().filter_map(|(at, (row, count, weight))| {
            let times = f64::from(drawn[row as usize]);
            let rate = if let Chances::Uneven(rows) = &self.chances { rows[at].2 } else { 1.0 };
            (times > 0.0).then(|| (row, count, weight / rate * times))
        })
    }
}
