//! Which rows of a large table stand for it. That follows from their numbers, and not from how the table is cut up.

use std::collections::BTreeMap;

use ml_core::random::task_seed;
use ml_core::{Result, fingerprint};
use ml_model::internal::MOST_CLASSES;
use ml_table::Table;
use serde::{Deserialize, Serialize};

/// What training on a sample may take. From four times this on, the model does not depend on the memory.
const MOST_BYTES: u64 = 256 << 20;
const FEWEST_ROWS: u64 = 1000;
const FEWEST_OF_A_CLASS: usize = 5;
/// What training takes for a cell and a row, with all copies.
const BYTES_PER_CELL: usize = 32;
const BYTES_PER_ROW: usize = 64;
/// The rows whose texts tell the size of all.
const TELLING_ROWS: usize = 200;

/// About how much memory it takes to train on a row of the table that starts with these.
pub(super) fn bytes_per_row(start: &Table) -> u64 {
    let rows = start.nrows().min(TELLING_ROWS);
    let lengths =
        start.columns().iter().flat_map(|own| (0..rows).map(|row| own.written(row).len()));
    let texts: usize = lengths.map(|len| 4 * len.saturating_sub(BYTES_PER_CELL)).sum();
    (BYTES_PER_ROW + BYTES_PER_CELL * start.ncols() + texts / rows.max(1)) as u64
}

/// Draws the sample of a table that comes in parts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sampler {
    /// About how many rows.
    pub(super) size: u64,
    seed: u64,
    /// The columns of which the sample needs every class.
    targets: Vec<String>,
    /// The column whose groups are drawn whole.
    group: Option<String>,
}

impl Sampler {
    /// For the table with this `start`.
    pub(crate) fn new(
        start: &Table,
        memory: u64,
        seed: u64,
        targets: &[String],
        group: Option<&str>,
    ) -> Self {
        let size = (MOST_BYTES.min(memory / 4) / bytes_per_row(start)).max(FEWEST_ROWS);
        // Boosters draw by the same numbers of rows.
        let seed = task_seed(seed, u64::MAX);
        Self { size, seed, targets: targets.to_vec(), group: group.map(str::to_owned) }
    }

    /// The share of a table's `nrows` that are drawn.
    pub(crate) fn share(&self, nrows: u64) -> f64 {
        self.size as f64 / nrows as f64
    }

    /// From 0 to 1. A row is drawn if it is below the share.
    pub(super) fn chance(&self, number: u64) -> f64 {
        task_seed(self.seed, number) as f64 / u64::MAX as f64
    }

    /// The rows of `part` that the sample may have, if the table has `nrows` or more. `numbers` has their places
    /// there. With `rare_classes`, they include a few of each value of a target.
    pub fn candidates(
        &self,
        part: &Table,
        numbers: &[u64],
        nrows: u64,
        rare_classes: bool,
    ) -> Result<Vec<usize>> {
        let group = self.group.as_ref().map(|name| part.column(name)).transpose()?;
        let number = |row| {
            group.map_or(numbers[row], |own| fingerprint::of_cell(0, own.written(row)) as u64)
        };
        let chances = Vec::from_iter((0..part.nrows()).map(|row| self.chance(number(row))));
        let mut rows =
            Vec::from_iter((0..part.nrows()).filter(|&row| chances[row] < self.share(nrows)));
        'targets: for name in self.targets.iter().filter(|_| rare_classes) {
            let mut classes = BTreeMap::<_, Vec<usize>>::new();
            for (row, class) in part.column(name)?.present() {
                let own = classes.entry(class).or_default();
                own.insert(own.partition_point(|&other| chances[other] <= chances[row]), row);
                own.truncate(FEWEST_OF_A_CLASS);
                if classes.len() > MOST_CLASSES {
                    continue 'targets;
                }
            }
            rows.extend(classes.into_values().flatten());
        }
        rows.sort_unstable();
        rows.dedup();
        Ok(rows)
    }
}
