//! Keeping, numbering and counting groups of rows.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ml_core::{Error, Features, Result, check};

/// Disjoint sets that threads can unite at once. The root of a set is its lowest member, whatever the
/// order of the unions.
pub(crate) struct Sets(Vec<AtomicU32>);

impl Sets {
    pub(crate) fn new(len: usize) -> Self {
        Self((0..len as u32).map(AtomicU32::new).collect())
    }

    #[inline]
    pub(crate) fn root(&self, mut member: usize) -> usize {
        loop {
            let parent = self.0[member].load(Relaxed);
            let above = self.0[parent as usize].load(Relaxed);
            if above == parent {
                return parent as usize;
            }
            // Any ancestor is a valid parent, so a race here is harmless.
            self.0[member].store(above, Relaxed);
            member = above as usize;
        }
    }

    /// Says whether the two were apart.
    #[inline]
    pub(crate) fn unite(&self, a: usize, b: usize) -> bool {
        loop {
            let (a, b) = (self.root(a), self.root(b));
            let (low, high) = (a.min(b), a.max(b));
            if a == b
                || self.0[high].compare_exchange(high as u32, low as u32, Relaxed, Relaxed).is_ok()
            {
                return a != b;
            }
        }
    }
}

/// Renames groups 0, 1, … in the order of their first rows.
pub(crate) fn number_by_first_row(groups: &[Option<usize>]) -> Vec<Option<usize>> {
    let (mut numbers, mut count) = (vec![None; count_clusters(groups)], 0);
    let mut number = |group: usize| {
        *numbers[group].get_or_insert_with(|| {
            count += 1;
            count - 1
        })
    };
    groups.iter().map(|group| group.map(&mut number)).collect()
}

pub(crate) fn count_clusters(labels: &[Option<usize>]) -> usize {
    labels.iter().flatten().max().map_or(0, |last| last + 1)
}

pub(crate) fn check_saved_labels(labels: &[Option<usize>]) -> Result<()> {
    let in_range = labels.iter().flatten().all(|&label| label < labels.len());
    check::saved(in_range && number_by_first_row(labels) == labels, "the labels are out of order")
}

/// Fails unless `x` has as many distinct rows as the setting `name` asks for clusters.
pub(crate) fn check_distinct_rows(x: Features<'_>, name: &str, wanted: usize) -> Result<()> {
    check::at_least(name, wanted, 1)?;
    let mut seen = BTreeSet::new();
    for row in 0..x.nrows() {
        let mut cells = Vec::new();
        x.for_each_stored(row, |j, cell| {
            cells.extend((cell != 0.0).then_some((j, cell.to_bits())))
        });
        seen.insert(cells);
        if seen.len() >= wanted {
            return Ok(());
        }
    }
    Err(too_few_points(name, wanted, seen.len()))
}

pub(crate) fn too_few_points(name: &str, wanted: usize, distinct: usize) -> Error {
    let points = if distinct == 1 { "point exists" } else { "points exist" };
    Error::Degenerate(format!("{name} is {wanted}, but only {distinct} distinct {points}"))
}

/// For each of the `shares`, in \[0, 1), the index at which running `totals` pass that share of the last. Drawing so
/// gives a row of weight k the same draws as k copies of it.
///
/// The searches advance together, so that none waits for another's reads.
pub(crate) fn draw(totals: &[f64], shares: impl IntoIterator<Item = f64>) -> Vec<usize> {
    let targets = Vec::from_iter(shares.into_iter().map(|share| share * totals[totals.len() - 1]));
    let (mut firsts, mut len) = (vec![0; targets.len()], totals.len());
    while len > 1 {
        for (first, &target) in firsts.iter_mut().zip(&targets) {
            let middle = *first + len / 2;
            *first = std::hint::select_unpredictable(totals[middle - 1] <= target, middle, *first);
        }
        len -= len / 2;
    }
    firsts
}

pub(crate) fn running_totals(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut total = 0.0;
    let add = |value| {
        total += value;
        total
    };
    values.map(add).collect()
}
