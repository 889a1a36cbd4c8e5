//! Rows as integer keys, which turn every numeric split into the one test `key > threshold`.
//!
//! A missing value has the least key and so fails that test. Splits that send missing values with the
//! large values read the key of the negated feature instead.

use std::fmt::Debug;
use std::ops::{Not, Range, Sub};

use ml_core::{Dense, Float, Matrix};

use super::layout::Layout;
use super::scatter::Scattered;

/// A signed integer as wide as a float.
pub(super) trait Key:
    Copy + Ord + Debug + Send + Sync + Not<Output = Self> + Sub<Output = Self>
{
    const MISSING: Self;
    fn from_index(index: u32) -> Self;
    fn index(self) -> u32;
}

/// A float whose order is that of its key.
pub(super) trait Keyed: Float {
    type Key: Key;
    fn key(self) -> Self::Key;
    /// The key of the greatest value of this type that is at most `threshold`.
    fn key_at_most(threshold: f64) -> Self::Key;
}

macro_rules! keyed {
    ($float:ident, $key:ident, $unsigned:ident) => {
        impl Key for $key {
            const MISSING: Self = $key::MIN;
            #[inline(always)]
            fn from_index(index: u32) -> Self {
                index as $key
            }
            #[inline(always)]
            fn index(self) -> u32 {
                self as u32
            }
        }

        impl Keyed for $float {
            type Key = $key;
            #[inline(always)]
            fn key(self) -> $key {
                // Adding zero turns −0 into +0.
                let bits = (self + 0.0).to_bits() as $key;
                bits ^ ((bits >> ($key::BITS - 1)) as $unsigned >> 1) as $key
            }
            fn key_at_most(threshold: f64) -> $key {
                let nearest = threshold as $float;
                if nearest.to_f64() > threshold { nearest.next_down().key() } else { nearest.key() }
            }
        }
    };
}

keyed!(f32, i32, u32);
keyed!(f64, i64, u64);

/// One way in which splits read a feature.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reading {
    /// As if it were always missing, which is what keeps a row in its leaf.
    Never,
    Rising,
    Falling,
    Category,
}

/// A feature and how it is read.
pub(super) type Slot = (u32, Reading);

impl Reading {
    #[inline(always)]
    fn key<F: Keyed>(self, value: F) -> F::Key {
        match self {
            Self::Category => {
                let code = value.to_f64() as u32;
                // No category has the greatest code, since the number of levels is a `u32`.
                F::Key::from_index(if f64::from(code) == value.to_f64() { code } else { u32::MAX })
            }
            Self::Never => F::Key::MISSING,
            _ if value.is_nan() => F::Key::MISSING,
            Self::Rising => value.key(),
            Self::Falling => !value.key(),
        }
    }
}

/// The keys of some rows.
#[derive(Clone, Copy)]
pub(super) struct Keys<R> {
    /// Gives the key in a slot of the row at a place.
    pub read: R,
    /// A power of two, and at least `nrows`.
    pub height: usize,
    pub nrows: usize,
}

/// Keys that are made from the cells of `x` as they are read, for trees that read few of them.
pub(super) fn unloaded<F: Keyed>(
    x: Dense<'_, F>,
    slots: &[Slot],
    rows: Range<usize>,
) -> Keys<impl Fn(usize, usize) -> F::Key + Copy> {
    let (first, nrows) = (rows.start, rows.len());
    let read = move |slot: usize, at: usize| {
        let (feature, reading) = slots[slot];
        reading.key(x.get(first + at, feature as usize))
    };
    Keys { read, height: nrows.next_power_of_two(), nrows }
}

impl<R> Keys<R> {
    /// Whether these rows will between them read most cache lines of a tree of `n_nodes`.
    pub(super) fn will_visit_most_of(&self, n_nodes: usize) -> bool {
        self.nrows >= 64 && n_nodes <= 32 * self.nrows
    }
}

/// Room for the keys of a block of rows, slot after slot.
pub(super) struct Block<'a, F: Keyed> {
    x: Matrix<'a, F>,
    slots: &'a [Slot],
    firsts: &'a [u32],
    height: usize,
    stride: usize,
    cells: Vec<F::Key>,
    values: Vec<F>,
    scattered: Scattered,
}

impl<'a, F: Keyed> Block<'a, F> {
    /// The number of rows whose keys fit in the second-level cache.
    pub(super) fn height(slots: &[Slot], nrows: usize) -> usize {
        let fitting = ((1 << 18) / size_of::<F>() / slots.len()).next_power_of_two();
        let least = if slots.len() <= 4096 { 64 } else { 8 };
        fitting.clamp(least, 1024).min(nrows.next_power_of_two())
    }

    pub(super) fn new(x: Matrix<'a, F>, layout: &'a Layout<F::Key>, height: usize) -> Self {
        let Layout { slots, firsts, .. } = layout;
        // At a power of two, all keys of a row would compete for one set of the cache.
        let stride = if height < 64 { height } else { height + 64 / size_of::<F>() };
        let mut cells = Vec::with_capacity(slots.len() * stride);
        slots.iter().for_each(|slot| cells.resize(cells.len() + stride, slot.1.key(F::ZERO)));
        let (values, scattered) = (vec![F::ZERO; height], Scattered::default());
        Self { x, slots, firsts, height, stride, cells, values, scattered }
    }

    pub(super) fn load(
        &mut self,
        rows: Range<usize>,
    ) -> Keys<impl Fn(usize, usize) -> F::Key + Copy> {
        match self.x {
            Matrix::Dense(x) => {
                let (values, mut copied) = (&mut self.values[..rows.len()], None);
                let slots = self.slots.iter().zip(self.cells.chunks_exact_mut(self.stride));
                for (&(feature, reading), keys) in slots {
                    if copied.replace(feature) != Some(feature) {
                        x.copy_column(feature as usize, rows.clone(), values);
                    }
                    keys.iter_mut()
                        .zip(&*values)
                        .for_each(|(key, &value)| *key = reading.key(value));
                }
            }
            Matrix::Sparse(x) => self.scattered.replace(x, rows.clone(), |at, feature, value| {
                let first = self.firsts.get(feature).map_or(usize::MAX, |&own| own as usize);
                let slots = self.slots.iter().enumerate().skip(first);
                for (index, slot) in slots.take_while(|(_, slot)| slot.0 as usize == feature) {
                    self.cells[index * self.stride + at] = slot.1.key(value.unwrap_or(F::ZERO));
                }
            }),
        }
        let (cells, stride) = (&self.cells[..], self.stride);
        let read = move |slot: usize, at: usize| cells[slot * stride + at];
        Keys { read, height: self.height, nrows: rows.len() }
    }
}
