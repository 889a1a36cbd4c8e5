//! Sums of gradients by feature and code.
//!
//! The sums are integers. So they are the same in any order and on any number of threads, and a
//! node's histogram less one child's is exactly the other's. Each slot holds the sum over its own
//! code and all lower ones, which is the left side of a split there.

use std::borrow::Cow;
use std::ops::{Add, AddAssign, Range, Sub};

use ml_core::cache::prefetch;
use ml_core::{Context, Features, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::panel::{BYTE_CODES, PASS_WIDTH, PASSES, Panel};
use crate::engine::column::{Codes, Column};
use crate::engine::sort::lists_by_row;
use crate::engine::{Buffer, Encoded};

/// With more rows than this, fetching them costs more than merging the histograms of several threads.
pub(super) const MOST_CACHED_ROWS: usize = 1 << 17;
const ROWS_AHEAD: usize = 32;

/// A gradient in fixed point; and a Hessian in fixed point, shifted left to make room for a count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[repr(C, align(16))]
pub(super) struct Sums {
    pub gradient: i64,
    pub hessian_and_count: i64,
}

/// The two numbers of a row's [`Sums`], in a type that can be written as bytes.
pub(super) type Pair = [i64; 2];

impl From<Pair> for Sums {
    #[inline(always)]
    fn from([gradient, hessian_and_count]: Pair) -> Self {
        Self { gradient, hessian_and_count }
    }
}

impl Add for Sums {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            gradient: self.gradient + other.gradient,
            hessian_and_count: self.hessian_and_count + other.hessian_and_count,
        }
    }
}

impl Sub for Sums {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self {
            gradient: self.gradient - other.gradient,
            hessian_and_count: self.hessian_and_count - other.hessian_and_count,
        }
    }
}

impl AddAssign for Sums {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Encoded features, stored by rows in groups whose histograms are built together.
#[derive(Debug)]
pub struct Binned<'a> {
    pub(super) encoded: Cow<'a, Encoded>,
    /// A feature with fewer cells that are not zero cannot fill a leaf.
    least_stored: u64,
    /// Whether these are all the rows. Otherwise all parts must have the same groups, whatever their threads.
    is_whole: bool,
    /// The groups of all features, if trees use them all.
    pub(super) all: Vec<Group>,
}

#[derive(Debug)]
pub(super) struct Group {
    pub members: Vec<Member>,
    pub n_slots: usize,
    cells: Cells,
}

/// A feature, and where the sums of its codes are in its group's histogram.
#[derive(Debug)]
pub(super) struct Member {
    pub feature: usize,
    pub slots: Range<usize>,
    /// The code of the rows that its column does not store.
    pub implied: Option<usize>,
}

#[derive(Debug)]
enum Cells {
    Panel(Panel),
    /// The slots of each row, for sparse features and those with too many codes for two bytes.
    Lists {
        starts: Vec<usize>,
        slots: Vec<u32>,
    },
}

impl<'a> Binned<'a> {
    /// Features that are yet to be [laid out](Self::lay_out).
    pub fn new(encoded: Cow<'a, Encoded>, is_whole: bool) -> Self {
        Self { encoded, least_stored: 0, is_whole, all: Vec::new() }
    }

    /// Adds rows, before the features are laid out.
    pub fn append(&mut self, x: Features<'_>, context: &Context<'_>) -> Result<()> {
        self.encoded.to_mut().append(x, context)
    }

    /// Prepares the features for trees that use so many of them, and have so many rows in a leaf.
    pub fn lay_out(&mut self, features_per_tree: usize, min_samples_leaf: usize) {
        self.least_stored = min_samples_leaf as u64;
        if features_per_tree >= self.ncols() {
            self.all = self.groups(0..self.ncols());
        }
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.encoded.nrows
    }

    /// The number of feature columns.
    pub fn ncols(&self) -> usize {
        self.encoded.columns.len()
    }

    /// Whether a column holds categories.
    pub fn is_category(&self, feature: usize) -> bool {
        self.encoded.columns[feature].is_category
    }

    /// The codes of one feature, which a split reads.
    pub fn column_buffers(&mut self, feature: usize) -> Vec<&mut dyn Buffer> {
        self.encoded.to_mut().columns[feature].buffers()
    }

    /// The codes by rows, which histograms read.
    pub fn group_buffers(&mut self) -> Vec<&mut dyn Buffer> {
        self.all.iter_mut().flat_map(Group::buffers).collect()
    }

    /// Lays out the given `features` alone.
    pub(super) fn groups(&self, features: impl Iterator<Item = usize>) -> Vec<Group> {
        let (columns, nrows) = (&self.encoded.columns, self.encoded.nrows);
        let [mut bytes, mut halves, mut others] = [const { Vec::new() }; 3];
        for feature in features.filter(|&feature| columns[feature].n_stored >= self.least_stored) {
            match columns[feature].codes {
                Codes::Bytes(_) => bytes.push(feature),
                Codes::Halves(_) => halves.push(feature),
                _ => others.push(feature),
            }
        }
        // Going through a row's list costs as much as a whole pass, however short the list.
        let fits_byte = |&feature: &usize| (columns[feature].missing() as usize) < BYTE_CODES;
        if others.len() <= PASS_WIDTH && others.iter().all(fits_byte) {
            bytes.append(&mut others);
        }
        let passes: Vec<_> =
            evenly(&bytes, PASS_WIDTH).chain(evenly(&halves, PASS_WIDTH / 2)).collect();
        // Threads that share out whole panels have nothing to merge, so there should be enough of those.
        let threads = if self.is_whole { rayon::current_num_threads() } else { 1 };
        let most = match nrows > MOST_CACHED_ROWS || !self.is_whole {
            true => PASSES,
            false => (passes.len() / (2 * threads)).clamp(1, PASSES),
        };
        let panels = evenly(&passes, most).map(|passes| Group::panel(passes, columns, nrows));
        let mut groups: Vec<_> = panels.collect();
        let share = others.len().div_ceil(threads).max(PASSES * PASS_WIDTH);
        groups.par_extend(others.par_chunks(share).map(|list| Group::lists(list, columns, nrows)));
        groups
    }
}

/// The fewest runs of at `most` so many `items`, of about equal length so that no thread waits for another.
fn evenly<T>(items: &[T], most: usize) -> impl Iterator<Item = &[T]> {
    let runs = items.len().div_ceil(most);
    (0..runs).map(move |run| &items[run * items.len() / runs..(run + 1) * items.len() / runs])
}

/// The sums of one `code` in the slots of a feature.
#[inline(always)]
pub(super) fn of_code(slots: &[Sums], code: usize) -> Sums {
    slots[code] - code.checked_sub(1).map_or_else(Sums::default, |lower| slots[lower])
}

fn for_each_stored(column: &Column, mut visit: impl FnMut(usize, u32)) {
    match &column.codes {
        Codes::Bytes(codes) => {
            codes.iter().enumerate().for_each(|(i, &code)| visit(i, code.into()))
        }
        Codes::Halves(codes) => {
            codes.iter().enumerate().for_each(|(i, &code)| visit(i, code.into()))
        }
        Codes::Words(codes) => codes.iter().enumerate().for_each(|(i, &code)| visit(i, code)),
        Codes::Sparse { rows, codes, .. } => {
            rows.iter().zip(codes).for_each(|(&row, &code)| visit(row as usize, code));
        }
    }
}

/// The members for `features`, and the number of their slots.
fn members(features: &[usize], columns: &[Column]) -> (Vec<Member>, usize) {
    let mut n_slots = 0;
    let member = |&feature: &usize| {
        let implied = match columns[feature].codes {
            Codes::Sparse { implied, .. } => Some(implied as usize),
            _ => None,
        };
        let slots = n_slots..n_slots + columns[feature].missing() as usize + 1;
        n_slots = slots.end;
        Member { feature, slots, implied }
    };
    (features.iter().map(member).collect(), n_slots)
}

impl Group {
    fn panel(passes: &[&[usize]], columns: &[Column], nrows: usize) -> Self {
        let (members, n_slots) = members(&passes.concat(), columns);
        Self { members, n_slots, cells: Cells::Panel(Panel::new(passes, columns, nrows)) }
    }

    fn lists(features: &[usize], columns: &[Column], nrows: usize) -> Self {
        let (members, n_slots) = members(features, columns);
        let (starts, slots) = lists_by_row(nrows, |visit| {
            for Member { feature, slots, .. } in members.iter().rev() {
                for_each_stored(&columns[*feature], |row, code| {
                    visit(row, slots.start as u32 + code)
                });
            }
        });
        Self { members, n_slots, cells: Cells::Lists { starts, slots } }
    }

    pub(super) fn buffers(&mut self) -> Vec<&mut dyn Buffer> {
        match &mut self.cells {
            Cells::Panel(panel) => vec![&mut panel.cells],
            Cells::Lists { starts, slots } => vec![starts, slots],
        }
    }

    /// Adds `rows`, whose `sums` are listed by row index, to the sums of single codes in `histogram`, which
    /// may be empty. The rows are cut into so many `pieces` for threads to take.
    #[inline(always)]
    pub(super) fn add_rows(
        &self,
        histogram: &mut Vec<Sums>,
        rows: &[u32],
        sums: &[Pair],
        pieces: usize,
    ) {
        // The spare slots give the last member a window of `BYTE_CODES` too.
        histogram.resize(self.n_slots + BYTE_CODES, Sums::default());
        self.add_in_pieces(histogram, rows, sums, pieces);
    }

    /// Turns the sums of single codes, of rows that add up to `total`, into running sums.
    #[inline(always)]
    pub(super) fn accumulate(&self, histogram: &mut [Sums], total: Sums) {
        for member in &self.members {
            // From both ends, so that two additions are under way at once, and an implied code needs no sum.
            let middle = member.implied.unwrap_or(member.slots.len() / 2);
            let (low, high) = histogram[member.slots.clone()].split_at_mut(middle);
            let (mut rising, mut falling) = (Sums::default(), total);
            let mut rise = |slot: &mut Sums| {
                rising += *slot;
                *slot = rising;
            };
            let mut fall = |slot: &mut Sums| falling = falling - std::mem::replace(slot, falling);
            let both = low.len().min(high.len());
            for (low, high) in low.iter_mut().zip(high.iter_mut().rev()) {
                rise(low);
                fall(high);
            }
            low[both..].iter_mut().for_each(rise);
            high.iter_mut().rev().skip(both).for_each(fall);
        }
    }

    #[inline(always)]
    pub(super) fn subtract(&self, histogram: &mut [Sums], part: &[Sums]) {
        let pairs = histogram.iter_mut().zip(&part[..self.n_slots]);
        pairs.for_each(|(sums, &part)| *sums = *sums - part);
    }

    fn add_in_pieces(&self, histogram: &mut [Sums], rows: &[u32], sums: &[Pair], pieces: usize) {
        if pieces <= 1 {
            return self.add(histogram, rows, sums);
        }
        let (half, len) = (pieces / 2, histogram.len());
        let (first, second) = rows.split_at(rows.len() * half / pieces);
        let ((), other) = rayon::join(
            || self.add_in_pieces(histogram, first, sums, half),
            || {
                let mut other = vec![Sums::default(); len];
                self.add_in_pieces(&mut other, second, sums, pieces - half);
                other
            },
        );
        histogram.iter_mut().zip(other).for_each(|(sums, other)| *sums += other);
    }

    fn add(&self, histogram: &mut [Sums], rows: &[u32], sums: &[Pair]) {
        match &self.cells {
            Cells::Panel(panel) => panel.add(&self.members, histogram, rows, sums),
            Cells::Lists { starts, slots } => {
                for (at, &row) in rows.iter().enumerate() {
                    let later = |by: usize| rows[(at + by).min(rows.len() - 1)] as usize;
                    prefetch(sums, later(ROWS_AHEAD));
                    prefetch(starts, later(ROWS_AHEAD));
                    prefetch(slots, starts[later(ROWS_AHEAD / 4)]);
                    let list = &slots[starts[row as usize]..starts[row as usize + 1]];
                    let sums = Sums::from(sums[row as usize]);
                    list.iter().for_each(|&slot| histogram[slot as usize] += sums);
                }
            }
        }
    }
}
