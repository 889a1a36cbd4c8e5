//! Fitting the search to the table, by counting work and never time.

use ml_catalog::Algorithm;
use ml_ensemble::MaxFeatures;

use super::options::Effort;
use super::shape::Shape;

/// The work of one boosted fit to 25,000 rows at normal effort. A unit takes about a nanosecond.
const WORK_OF_A_FIT: f64 = 1.4e9;
/// A fit of networks may take so many times that.
const NETWORK_WORK: f64 = 1.5;
/// Rounds × learning rate, if the work allows it. Early stopping ends most fits well before.
const DISTANCE: f64 = 50.0;

impl Effort {
    fn factor(self) -> f64 {
        match self {
            Self::Quick => 0.25,
            Self::Normal => 1.0,
            Self::Thorough => 4.0,
        }
    }

    fn work(self, rows: f64, outputs: f64) -> f64 {
        self.factor() * WORK_OF_A_FIT * (rows / 25_000.0).sqrt() * outputs.powf(0.25)
    }

    /// The most epochs for so many `fits` of `count` networks with three layers of this `size`.
    pub(super) fn epochs(self, shape: &Shape, fits: usize, count: usize, size: usize) -> usize {
        let (rows, outputs) =
            (shape.rows.min(self.rows_to_search(shape)) as f64, shape.outputs / fits);
        let inputs = shape.columns * if shape.is_wide() { 1 } else { 4 };
        let of_a_row = 200 + 10 * outputs + size * (inputs + 2 * size + outputs) / 25;
        let work = NETWORK_WORK * self.work(rows, shape.outputs as f64);
        (work / rows / (fits * count * of_a_row) as f64).clamp(12.0, 200.0) as usize
    }

    /// The most rows on which candidates are compared.
    pub(super) fn rows_to_search(self, shape: &Shape) -> usize {
        let breadth = if shape.is_sparse { 100 } else { shape.columns + 4 * shape.outputs };
        (self.factor().sqrt() * (3e6 / breadth as f64).clamp(6000.0, 60_000.0)) as usize
    }
}

/// What sets one booster apart from the others.
#[derive(Debug, Clone, Copy)]
pub(super) struct Booster {
    pub(super) leaves: usize,
    /// The share of the columns that each split chooses from.
    pub(super) features: f64,
}

/// The size of a booster's trees, and its steps.
pub(super) struct Steps {
    pub(super) rate: f64,
    pub(super) rounds: usize,
    /// The rounds without a gain after which it stops.
    pub(super) patience: usize,
    pub(super) leaves: usize,
    pub(super) bins: usize,
    pub(super) per_tree: MaxFeatures,
    pub(super) per_split: MaxFeatures,
}

impl Booster {
    /// As many and as small steps as the work allows.
    pub(super) fn steps(self, shape: &Shape, effort: Effort) -> Steps {
        let rows = shape.rows.min(effort.rows_to_search(shape)) as f64;
        let (columns, trees) = (shape.columns as f64, shape.outputs as f64);
        let breadth = columns * trees / effort.factor().max(1.0);
        // On few rows, scanning the bins costs more than filling them.
        let bins = match breadth / (rows / 5000.0).max(1.0) {
            ..=20.0 => 255,
            ..=100.0 => 127,
            ..=500.0 => 63,
            _ => 31,
        };
        let per_tree = hundredths((200.0 / breadth).max(10.0 / columns).clamp(0.1, 1.0));
        let per_split = hundredths((self.features.max(2.0 / columns) / per_tree).min(1.0));
        let leaves = match shape.outputs {
            1 => self.leaves,
            _ => self.leaves.min(((rows / trees / 20.0) as usize).max(4).next_power_of_two()),
        };
        let (used, depth) = (columns * per_tree, (leaves as f64).log2());
        let scanning = 3.0 * leaves as f64 * used * shape.values.min(bins as f64);
        let round = trees * (scanning + 0.8 * rows * (30.0 + 0.5 * used * depth));
        let work = effort.work(rows, trees);
        let rounds = (work / round).clamp(80.0, 2000.0 * effort.factor().sqrt());
        let rate = hundredths((DISTANCE / rounds).clamp(0.04 / effort.factor().sqrt(), 0.15));
        let [per_tree, per_split] = [per_tree, per_split]
            .map(|share| if share < 1.0 { MaxFeatures::Share(share) } else { MaxFeatures::All });
        let [rounds, patience] = [rounds, 1.8 / rate].map(|count| count.round_ties_even() as usize);
        Steps { rate, rounds, patience, leaves, bins, per_tree, per_split }
    }
}

/// Whether `max_iter` counts passes in small batches, which hold more steps as the rows grow.
pub(super) fn counts_epochs(algorithm: &Algorithm) -> bool {
    algorithm.has("batch_size")
}

fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}
