//! The distribution of a column in bounded memory. It is the same however the rows are cut into parts.

use serde::{Deserialize, Serialize};

/// A column with at most so many different numbers is counted exactly.
const MOST_TALLIED: usize = 256;

/// Random bits that follow from a well-mixed `seed` and the number of a `row` (SplitMix64).
#[inline(always)]
pub fn chance(seed: u64, row: u64) -> u64 {
    let mut z = seed.wrapping_add(row.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Cell {
    value: f64,
    count: u32,
    level: u8,
}

/// The values of a column with their counts: all of them, or of many different ones a sample.
///
/// One row in 2ᵏ has a level of at least k, which follows from its number. The sample is the cells from the least
/// level on that leaves few enough (Wegman's adaptive sampling; Flajolet, 1990).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sketch {
    most_cells: usize,
    /// The count of each value, in order, until there are too many.
    tally: Option<Vec<(f64, u64)>>,
    level: u8,
    sample: Vec<Cell>,
    ends: [f64; 2],
}

impl Sketch {
    /// A sketch that samples at most so many cells.
    pub fn new(most_cells: usize) -> Self {
        let ends = [f64::INFINITY, f64::NEG_INFINITY];
        Self { most_cells, tally: Some(Vec::new()), level: 0, sample: Vec::new(), ends }
    }

    /// The level of the row with this number in the whole table.
    #[inline(always)]
    pub fn level_of(row: u64) -> u8 {
        chance(0, row).leading_zeros() as u8
    }

    /// Adds a finite `value` that a row of this `level` has `count` times.
    #[inline(always)]
    pub fn add(&mut self, value: f64, count: u32, level: u8) {
        if value < self.ends[0] || value > self.ends[1] {
            self.ends = [self.ends[0].min(value), self.ends[1].max(value)];
        }
        if self.tally.is_some() {
            self.count(value, count.into());
        }
        if level >= self.level {
            self.keep(Cell { value, count, level });
        }
    }

    #[inline]
    fn count(&mut self, value: f64, count: u64) {
        let Some(tally) = &mut self.tally else { return };
        let at = tally.partition_point(|own| own.0 < value);
        if tally.get(at).is_some_and(|own| own.0 == value) {
            tally[at].1 += count;
        } else if tally.len() < MOST_TALLIED {
            tally.insert(at, (value, count));
        } else {
            self.tally = None;
        }
    }

    fn keep(&mut self, cell: Cell) {
        while cell.level >= self.level && self.sample.len() == self.most_cells {
            self.raise(self.level + 1);
        }
        if cell.level >= self.level {
            self.sample.push(cell);
        }
    }

    fn raise(&mut self, level: u8) {
        self.level = self.level.max(level);
        self.sample.retain(|cell| cell.level >= level);
    }

    /// Adds the sketch of other rows.
    pub fn merge(&mut self, other: Self) {
        self.ends = [self.ends[0].min(other.ends[0]), self.ends[1].max(other.ends[1])];
        match other.tally {
            Some(tally) => tally.into_iter().for_each(|(value, count)| self.count(value, count)),
            None => self.tally = None,
        }
        self.raise(other.level);
        other.sample.into_iter().for_each(|cell| self.keep(cell));
    }

    /// The different values in order, each with its count or an estimate of that. They include both ends.
    pub fn counts(self) -> Vec<(f64, u64)> {
        if let Some(tally) = self.tally {
            return tally;
        }
        let counted = |cell: Cell| (cell.value, u64::from(cell.count) << self.level);
        let mut counts: Vec<_> = self.sample.into_iter().map(counted).collect();
        counts.extend(self.ends.map(|end| (end, 0)));
        counts.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let runs = counts.chunk_by(|a, b| a.0 == b.0);
        runs.map(|run| (run[0].0, run.iter().map(|own| own.1).sum::<u64>().max(1))).collect()
    }
}
