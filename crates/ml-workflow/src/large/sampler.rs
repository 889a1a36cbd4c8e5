//! Which rows of a large table stand for it. That follows from their numbers, and not from how the table is cut up.

use std::collections::BTreeMap;

use ml_core::random::task_seed;
use ml_core::{Result, fingerprint};
use ml_model::internal::MOST_CLASSES;
use ml_table::{Column, Table};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// What training on a sample may take. From four times this on, the model does not depend on the memory.
const MOST_BYTES: u64 = 256 << 20;
const FEWEST_ROWS: u64 = 1000;
const FEWEST_OF_A_CLASS: usize = 5;
/// Enough to show that a far value recurs, as a code for "unknown" does.
const AT_EACH_END: usize = 3;
/// What training takes for a cell and a row, with all copies.
const BYTES_PER_CELL: usize = 32;
const BYTES_PER_ROW: usize = 64;
/// The rows whose texts tell the size of all.
pub(crate) const TELLING_ROWS: usize = 200;

/// About how much memory it takes to train on a row of the table that starts with these.
pub(crate) fn bytes_per_row(start: &Table) -> u64 {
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
    pub(crate) size: u64,
    seed: u64,
    targets: Vec<String>,
    /// Whether rows without any target are drawn too.
    pub(crate) takes_unlabelled: bool,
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
        Self {
            size,
            seed,
            targets: targets.to_vec(),
            takes_unlabelled: targets.is_empty(),
            group: group.map(str::to_owned),
        }
    }

    /// The share of a table's `nrows` [eligible](Self::eligible) rows that are drawn.
    pub(crate) fn share(&self, nrows: u64) -> f64 {
        self.size as f64 / nrows as f64
    }

    /// From 0 to 1. A row is drawn if it is below the share.
    pub(super) fn chance(&self, number: u64) -> f64 {
        task_seed(self.seed, number) as f64 / u64::MAX as f64
    }

    /// The rows of `part` that can be drawn.
    pub fn eligible(&self, part: &Table) -> Result<Vec<usize>> {
        let mut is_in = vec![self.takes_unlabelled; part.nrows()];
        for name in &self.targets {
            is_in.iter_mut().zip(part.column(name)?.presence()).for_each(|(all, own)| *all |= own);
        }
        Ok((0..part.nrows()).filter(|&row| is_in[row]).collect())
    }

    /// All rows of `part` that a [`Draw`] of the whole table may have, in order.
    pub fn candidates(&self, part: &Table, numbers: &[u64], nrows: u64) -> Result<Vec<usize>> {
        let Draw { even, of_classes, of_targets, of_features } = self.draw(part, numbers, nrows)?;
        Ok(Draw::joined(&[&even, &of_classes, &of_targets, &of_features]))
    }

    /// From a `part` of a table that has `nrows` eligible rows or more. `numbers` has the places of its rows there.
    pub(crate) fn draw(&self, part: &Table, numbers: &[u64], nrows: u64) -> Result<Draw> {
        let group = self.group.as_ref().map(|name| part.column(name)).transpose()?;
        let number = |row| {
            group.map_or(numbers[row], |own| fingerprint::of_cell(0, own.written(row)) as u64)
        };
        let chances = Vec::from_iter((0..part.nrows()).map(|row| self.chance(number(row))));
        let rows = self.eligible(part)?;
        let targets =
            self.targets.iter().map(|name| part.column(name)).collect::<Result<Vec<_>>>()?;
        let has_room = group.is_none() && 8 * AT_EACH_END * part.ncols() <= self.size as usize;
        let features = part
            .columns()
            .par_iter()
            .filter(|own| has_room && targets.iter().all(|target| target.name() != own.name()));
        Ok(Draw {
            even: rows.iter().copied().filter(|&row| chances[row] < self.share(nrows)).collect(),
            of_classes: targets.iter().flat_map(|own| of_each_class(own, &chances)).collect(),
            of_targets: targets.iter().flat_map(|own| ends(own, &rows, &chances)).collect(),
            of_features: features.flat_map_iter(|own| ends(own, &rows, &chances)).collect(),
        })
    }
}

/// The [candidates](Sampler::candidates) of a whole table.
#[derive(Debug)]
pub struct Sample {
    /// What found them.
    pub sampler: Sampler,
    /// Their cells.
    pub candidates: Table,
    /// Their places in the table.
    pub numbers: Vec<u64>,
    /// All rows of the table.
    pub nrows: u64,
    /// Those of them that are [eligible](Sampler::eligible).
    pub eligible: u64,
}

impl Sample {
    pub(crate) fn draw(&self) -> Result<Draw> {
        self.sampler.draw(&self.candidates, &self.numbers, self.eligible)
    }
}

/// An even sample, and rows that show what it may miss.
pub(crate) struct Draw {
    pub(crate) even: Vec<usize>,
    /// A few for each value of a target.
    pub(crate) of_classes: Vec<usize>,
    /// Those with the least and the greatest numbers.
    pub(crate) of_targets: Vec<usize>,
    pub(crate) of_features: Vec<usize>,
}

impl Draw {
    pub(crate) fn joined(lists: &[&[usize]]) -> Vec<usize> {
        let mut rows = lists.concat();
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}

fn of_each_class(target: &Column, chances: &[f64]) -> Vec<usize> {
    let mut classes = BTreeMap::<_, Vec<usize>>::new();
    for (row, class) in target.present() {
        let own = classes.entry(class).or_default();
        own.insert(own.partition_point(|&other| chances[other] <= chances[row]), row);
        own.truncate(FEWEST_OF_A_CLASS);
        if classes.len() > MOST_CLASSES {
            return Vec::new();
        }
    }
    classes.into_values().flatten().collect()
}

/// Among some `rows`, if the `column` holds numbers.
fn ends(column: &Column, rows: &[usize], chances: &[f64]) -> Vec<usize> {
    let Ok(numbers) = column.numbers() else { return Vec::new() };
    let end = |sign: f64| {
        let (key, mut least) = (|row: usize| (sign * numbers[row], chances[row]), Vec::new());
        for &row in rows.iter().filter(|&&row| !numbers[row].is_nan()) {
            if least.get(AT_EACH_END - 1).is_none_or(|&last| key(row) < key(last)) {
                least.insert(least.partition_point(|&other| key(other) <= key(row)), row);
                least.truncate(AT_EACH_END);
            }
        }
        least
    };
    [end(1.0), end(-1.0)].concat()
}
