//! Sums of gradients by feature and code.
//!
//! The sums are integers. So they are the same in any order and on any number of threads, and a
//! node's histogram less one child's is exactly the other's.

use std::ops::{Add, AddAssign, Range, Sub};

use rayon::prelude::*;

use crate::engine::cache::prefetch;
use crate::engine::column::{Codes, Column};
use crate::engine::sort::lists_by_row;
use crate::engine::{Encoded, RowWeights};

/// The most features in a panel, whose sums then fit in the first-level cache.
const PANEL_WIDTH: usize = 8;
const BYTE_CODES: usize = 256;
const ROWS_AHEAD: usize = 40;

/// A gradient in fixed point; and a Hessian in fixed point, shifted left to make room for a count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(C, align(16))]
pub(super) struct Sums {
    pub gradient: i64,
    pub hessian_and_count: i64,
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

/// Encoded features, stored by rows in groups whose histograms are built in one pass.
#[derive(Debug)]
pub struct Binned {
    pub(super) encoded: Encoded,
    pub(super) groups: Vec<Group>,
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
    /// The slot of the rows that are not stored.
    pub implied: Option<usize>,
}

#[derive(Debug)]
enum Cells {
    /// One byte for each row and member.
    Panel(Vec<u8>),
    /// The slots of each row, for sparse features and those with too many codes for a byte.
    Lists { starts: Vec<usize>, slots: Vec<u32> },
}

impl Binned {
    /// Lays out the features for histograms, except sparse ones with too few cells to fill a leaf.
    pub fn new(encoded: Encoded, weights: &RowWeights, min_samples_leaf: usize) -> Self {
        let (columns, nrows) = (&encoded.columns, encoded.nrows);
        let fill_a_leaf = |rows: &[u32]| {
            let counts = rows.iter().map(|&row| u64::from(weights.counts()[row as usize]));
            counts.sum::<u64>() >= min_samples_leaf as u64
        };
        let (bytes, others): (Vec<usize>, Vec<usize>) = (0..columns.len())
            .filter(|&feature| columns[feature].sparse_rows().is_none_or(fill_a_leaf))
            .partition(|&feature| matches!(columns[feature].codes, Codes::Bytes(_)));
        let width = bytes.len().div_ceil(bytes.len().div_ceil(PANEL_WIDTH).max(1)).max(1);
        let panels = bytes.par_chunks(width).with_min_len((1 << 14) / nrows + 1);
        let mut groups: Vec<_> = panels.map(|panel| Group::panel(panel, columns, nrows)).collect();
        let share = others.len().div_ceil(rayon::current_num_threads()).max(PANEL_WIDTH);
        groups.par_extend(others.par_chunks(share).map(|list| Group::lists(list, columns, nrows)));
        Self { encoded, groups }
    }

    /// The number of feature columns.
    pub fn ncols(&self) -> usize {
        self.encoded.columns.len()
    }
}

fn for_each_stored(column: &Column, mut visit: impl FnMut(usize, u32)) {
    match &column.codes {
        Codes::Bytes(codes) => {
            codes.iter().enumerate().for_each(|(i, &code)| visit(i, code.into()))
        }
        Codes::Words(codes) => codes.iter().enumerate().for_each(|(i, &code)| visit(i, code)),
        Codes::Sparse { rows, codes, .. } => {
            rows.iter().zip(codes).for_each(|(&row, &code)| visit(row as usize, code));
        }
    }
}

impl Group {
    fn panel(features: &[usize], columns: &[Column], nrows: usize) -> Self {
        let (width, mut members) = (features.len(), Vec::new());
        let mut bytes = vec![0; nrows * width];
        for (at, &feature) in features.iter().enumerate() {
            for_each_stored(&columns[feature], |row, code| bytes[row * width + at] = code as u8);
            let slots = at * BYTE_CODES..at * BYTE_CODES + columns[feature].lows.len() + 1;
            members.push(Member { feature, slots, implied: None });
        }
        Self { members, n_slots: width * BYTE_CODES, cells: Cells::Panel(bytes) }
    }

    fn lists(features: &[usize], columns: &[Column], nrows: usize) -> Self {
        let (mut members, mut n_slots) = (Vec::new(), 0);
        for &feature in features {
            let column = &columns[feature];
            let implied = match column.codes {
                Codes::Sparse { implied, .. } => Some(n_slots + implied as usize),
                _ => None,
            };
            let slots = n_slots..n_slots + column.lows.len() + 1;
            n_slots = slots.end;
            members.push(Member { feature, slots, implied });
        }
        let (starts, slots) = lists_by_row(nrows, |visit| {
            for Member { feature, slots, .. } in members.iter().rev() {
                for_each_stored(&columns[*feature], |row, code| {
                    visit(row, slots.start as u32 + code)
                });
            }
        });
        Self { members, n_slots, cells: Cells::Lists { starts, slots } }
    }

    /// Makes `histogram` that of `rows`, which have `sums` and add up to `total`. The rows are cut
    /// into so many `pieces` for threads to take.
    pub(super) fn build(
        &self,
        histogram: &mut Vec<Sums>,
        (rows, sums): (&[u32], &[Sums]),
        total: Sums,
        pieces: usize,
    ) {
        histogram.resize(self.n_slots, Sums::default());
        self.members.iter().for_each(|m| histogram[m.slots.clone()].fill(Sums::default()));
        self.add_in_pieces(histogram, rows, sums, pieces);
        for member in &self.members {
            if let Some(implied) = member.implied {
                let stored = histogram[member.slots.clone()].iter();
                let rest = stored.fold(total, |rest, &sums| rest - sums);
                histogram[implied] += rest;
            }
        }
    }

    pub(super) fn subtract(&self, histogram: &mut [Sums], part: &[Sums]) {
        for Member { slots, .. } in &self.members {
            let pairs = histogram[slots.clone()].iter_mut().zip(&part[slots.clone()]);
            pairs.for_each(|(sums, &part)| *sums = *sums - part);
        }
    }

    fn add_in_pieces(&self, histogram: &mut [Sums], rows: &[u32], sums: &[Sums], pieces: usize) {
        if pieces <= 1 {
            return self.add(histogram, rows, sums);
        }
        let (half, mut other) = (pieces / 2, vec![Sums::default(); self.n_slots]);
        let middle = rows.len() * half / pieces;
        rayon::join(
            || self.add_in_pieces(histogram, &rows[..middle], &sums[..middle], half),
            || self.add_in_pieces(&mut other, &rows[middle..], &sums[middle..], pieces - half),
        );
        histogram.iter_mut().zip(other).for_each(|(sums, other)| *sums += other);
    }

    fn add(&self, histogram: &mut [Sums], rows: &[u32], sums: &[Sums]) {
        match &self.cells {
            Cells::Panel(bytes) => {
                let kernels = [
                    add_panel::<1>,
                    add_panel::<2>,
                    add_panel::<3>,
                    add_panel::<4>,
                    add_panel::<5>,
                    add_panel::<6>,
                    add_panel::<7>,
                    add_panel::<PANEL_WIDTH>,
                ];
                kernels[self.members.len() - 1](histogram, bytes, rows, sums);
            }
            Cells::Lists { starts, slots } => {
                for (&row, &sums) in rows.iter().zip(sums) {
                    let list = &slots[starts[row as usize]..starts[row as usize + 1]];
                    list.iter().for_each(|&slot| histogram[slot as usize] += sums);
                }
            }
        }
    }
}

/// A byte cannot be out of the bounds of 256 slots, so the inner loop has no checks.
fn add_panel<const WIDTH: usize>(
    histogram: &mut [Sums],
    bytes: &[u8],
    rows: &[u32],
    sums: &[Sums],
) {
    let tables = &mut histogram.as_chunks_mut::<BYTE_CODES>().0[..WIDTH];
    let codes = bytes.as_chunks::<WIDTH>().0;
    for (at, (&row, &sums)) in rows.iter().zip(sums).enumerate() {
        if let Some(&later) = rows.get(at + ROWS_AHEAD) {
            prefetch(codes, later as usize);
        }
        let codes = &codes[row as usize];
        for member in 0..WIDTH {
            tables[member][usize::from(codes[member])] += sums;
        }
    }
}
