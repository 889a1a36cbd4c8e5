//! Drawing rows with replacement, where a row of weight k is k copies.

use ml_core::random::Generator;
use ml_core::{Result, check};
use ml_tree::engine::RowWeights;
use rand::RngExt;
use rand_distr::Binomial;

/// Copies are drawn one by one up to this many for each row, and row by row beyond that.
const LISTED_COPIES_PER_ROW: u64 = 8;

pub(crate) struct Bootstrap<'a> {
    weights: &'a RowWeights,
    draws: u64,
    /// The row of each copy, if they are few enough.
    copies: Option<Vec<u32>>,
}

impl<'a> Bootstrap<'a> {
    /// Samples whose size is the share `max_samples` of all copies.
    pub(crate) fn new(weights: &'a RowWeights, max_samples: f64) -> Result<Self> {
        check::share("max_samples", max_samples)?;
        let total = weights.total_count();
        let copies =
            (total <= LISTED_COPIES_PER_ROW * weights.sample().count() as u64).then(|| {
                let repeated = |(row, count, _)| std::iter::repeat_n(row, count as usize);
                weights.sample().flat_map(repeated).collect()
            });
        Ok(Self { weights, draws: ((total as f64 * max_samples).round() as u64).max(1), copies })
    }

    /// How often each row is drawn.
    pub(crate) fn draw(&self, generator: &mut Generator) -> Vec<u32> {
        let mut drawn = vec![0; self.weights.counts().len()];
        let mut copies_left = self.weights.total_count();
        if let Some(copies) = &self.copies {
            for _ in 0..self.draws {
                drawn[copies[generator.random_range(0..copies_left) as usize] as usize] += 1;
            }
            return drawn;
        }
        let mut draws_left = self.draws;
        for (row, count, _) in self.weights.sample() {
            let share = Binomial::new(draws_left, f64::from(count) / copies_left as f64);
            let times = generator.sample(share.expect("a part of a count is a probability"));
            drawn[row as usize] = times as u32;
            draws_left -= times;
            copies_left -= u64::from(count);
        }
        drawn
    }

    /// The index, count and weight of each row that was `drawn`. A row that was drawn twice weighs
    /// double, but is no more evidence for a leaf than it was.
    pub(crate) fn sample(&self, drawn: &[u32]) -> impl Iterator<Item = (u32, u32, f64)> {
        self.weights.sample().filter_map(|(row, count, weight)| {
            let times = drawn[row as usize];
            (times > 0)
                .then(|| (row, count.min(times), weight / f64::from(count) * f64::from(times)))
        })
    }
}
