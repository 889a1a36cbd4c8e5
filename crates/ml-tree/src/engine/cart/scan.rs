//! The best place to cut a node's rows, given a code for each.
//!
//! The rows are put in order of code, by counting where codes are few and by sorting otherwise, and
//! then move to the left side one code at a time.

use super::criterion::{COUNT, Criterion, WEIGHT};
use super::problem::Problem;
use crate::engine::sort::{entry, key, position, sort};

/// Counting beats sorting up to this many codes for each row.
const COUNTED_CODES_PER_ROW: usize = 64;
/// The most sums in a table of counts, which keeps it in the second-level cache.
const MOST_COUNTED_SUMS: usize = 1 << 16;
/// The position of the entry that stands for all rows that a sparse column leaves out.
const IMPLIED: usize = u32::MAX as usize;

/// A cut after the code `last`. The next code that a row has is `next`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Boundary {
    pub gain: f64,
    pub last: u32,
    pub next: u32,
    /// If no row is missing: whether the left side is the heavier.
    pub missing_left: bool,
}

/// Room for scans. `table` and `occupied` are zero between them.
#[derive(Default)]
pub(super) struct Scanner {
    /// The code and position of each row, in order of position.
    pub entries: Vec<u64>,
    spare: Vec<u64>,
    table: Vec<f64>,
    occupied: Vec<u64>,
    implied: Vec<f64>,
    left: Vec<f64>,
}

impl<C: Criterion> Problem<'_, C> {
    /// Tries each cut of `entries`, which are in order, with the missing rows on either side.
    #[inline(always)]
    fn sweep(
        &self,
        entries: &[u64],
        missing: u32,
        wide: &mut Vec<f64>,
        add: impl Fn(&mut [f64], usize),
    ) -> Option<Boundary> {
        let mut narrow = [0.0; 3];
        let left = self.zeros(&mut narrow, wide);
        let present = match entries.last() {
            Some(&last) if key(last) == missing => entries.partition_point(|&e| key(e) < missing),
            _ => entries.len(),
        };
        let (mut bar, tolerance) = (f64::NEG_INFINITY, self.tolerance());
        let mut best = None;
        for missing_left in [false, true] {
            left.fill(0.0);
            if missing_left {
                entries[present..].iter().for_each(|&entry| add(left, position(entry)));
            }
            for pair in entries[..if missing_left { present } else { entries.len() }].windows(2) {
                add(left, position(pair[0]));
                if key(pair[0]) == key(pair[1]) {
                    continue;
                }
                let [gain] = self.criterion.gains(pulp::Scalar, self.node, left.as_chunks().0);
                if gain > bar && self.limits.allow(left[COUNT], left[WEIGHT]) {
                    bar = gain + tolerance;
                    best = Some((gain, pair, missing_left, left[WEIGHT]));
                }
            }
            if present == entries.len() {
                break;
            }
        }
        best.map(|(gain, pair, missing_left, weight)| {
            let missing_left =
                if present == entries.len() { self.is_heavier(weight) } else { missing_left };
            Boundary { gain, last: key(pair[0]), next: key(pair[1]), missing_left }
        })
    }
}

#[inline(always)]
fn add_sums(sums: &mut [f64], more: &[f64]) {
    sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
}

impl Scanner {
    /// The best cut of `self.entries`. Rows without an entry have the code `implied`.
    pub(super) fn scan<C: Criterion>(
        &mut self,
        problem: &Problem<'_, C>,
        missing: u32,
        implied: Option<u32>,
    ) -> Option<Boundary> {
        let Problem { criterion, rows, node, .. } = *problem;
        let (width, n_codes) = (problem.width(), missing as usize + 1);
        if self.entries.is_empty() {
            return None;
        }
        if implied.is_some() {
            self.implied.clear();
            self.implied.resize(width, 0.0);
            for &entry in &self.entries {
                criterion.add(node, &mut self.implied, &rows[position(entry)]);
            }
            self.implied.iter_mut().zip(&node.total).for_each(|(sum, total)| *sum = total - *sum);
        }
        let counts = n_codes <= COUNTED_CODES_PER_ROW * self.entries.len()
            && n_codes * width <= MOST_COUNTED_SUMS;
        if counts {
            self.count(problem, n_codes);
        } else {
            sort(&mut self.entries, missing, &mut self.spare);
        }
        if let Some(code) = implied {
            let at = self.entries.partition_point(|&entry| key(entry) <= code);
            self.entries.insert(at, entry(code, IMPLIED));
        }
        let Self { entries, table, implied, left, .. } = self;
        if !counts {
            return problem.sweep(entries, missing, left, |sums, at| match rows.get(at) {
                Some(row) => criterion.add(node, sums, row),
                None => add_sums(sums, &implied[..width]),
            });
        }
        let best = problem.sweep(entries, missing, left, |sums, code| {
            add_sums(
                sums,
                table.get(code * width..(code + 1) * width).unwrap_or_else(|| &implied[..width]),
            );
        });
        for &entry in entries.iter() {
            table[key(entry) as usize * width..][..width].fill(0.0);
        }
        best
    }

    /// Sums the rows of each code in the table, and leaves one entry for each code that occurs.
    #[inline(always)]
    fn count<C: Criterion>(&mut self, problem: &Problem<'_, C>, n_codes: usize) {
        let width = problem.width();
        if self.table.len() < n_codes * width {
            self.table.resize(n_codes * width, 0.0);
        }
        self.occupied.resize(n_codes.div_ceil(64), 0);
        let (table, occupied) = (self.table.as_mut_slice(), self.occupied.as_mut_slice());
        let is_crowded = self.entries.len() >= n_codes;
        for &entry in &self.entries {
            let code = key(entry) as usize;
            let sums = &mut table[code * width..][..width];
            problem.criterion.add(problem.node, sums, &problem.rows[position(entry)]);
            if !is_crowded {
                occupied[code / 64] |= 1 << (code % 64);
            }
        }
        self.entries.clear();
        if is_crowded {
            let codes = (0..n_codes).filter(|code| table[code * width + COUNT] > 0.0);
            return self.entries.extend(codes.map(|code| entry(code as u32, code)));
        }
        for (first, word) in (0..).step_by(64).zip(occupied) {
            self.entries.extend((0..word.count_ones()).map(|_| {
                let code = first + word.trailing_zeros();
                *word &= *word - 1;
                entry(code, code as usize)
            }));
        }
    }
}
