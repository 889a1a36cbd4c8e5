//! One feature as integer codes, and splits in terms of those codes.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::sort::entry;
use super::{Buffer, Question};

/// A feature as codes that count up from 0 in the order of its values. One more code means missing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Column {
    pub codes: Codes,
    /// The least value that has each code.
    pub lows: Ends,
    /// The greatest value that has each code, unless each has only one.
    pub highs: Option<Ends>,
    pub is_category: bool,
    /// The count of the cells that are not zero, in the whole table.
    pub n_stored: u64,
}

/// A value for each code. All parts of a table share them.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "Vec<f64>", into = "Vec<f64>")]
pub(super) struct Ends(Arc<[f64]>);

impl Deref for Ends {
    type Target = [f64];
    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl From<Vec<f64>> for Ends {
    fn from(values: Vec<f64>) -> Self {
        Self(values.into())
    }
}

impl From<Ends> for Vec<f64> {
    fn from(ends: Ends) -> Self {
        ends.to_vec()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Codes {
    Bytes(Vec<u8>),
    Halves(Vec<u16>),
    Words(Vec<u32>),
    /// The listed `rows`, which are in order, have `codes`. All others have the code `implied`.
    Sparse {
        rows: Vec<u32>,
        codes: Vec<u32>,
        implied: u32,
    },
}

/// Which codes go to the left child.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Cut {
    /// Those up to `last`, which are the values up to `threshold`. It is never the missing code.
    UpTo { last: u32, threshold: f64, missing_left: bool },
    /// Those listed, in order. The missing code is never among them.
    Among(Vec<u32>),
}

impl Column {
    /// A code for each of the `distinct` values, or for each run of them between two `bounds`.
    pub(super) fn without_rows(
        distinct: &[f64],
        bounds: Option<&[usize]>,
        is_category: bool,
        n_stored: u64,
    ) -> Self {
        let ends =
            |bounds: &[usize], back| Ends(bounds.iter().map(|at| distinct[at - back]).collect());
        let (lows, highs) = match bounds {
            Some(bounds) => (ends(&bounds[..bounds.len() - 1], 0), Some(ends(&bounds[1..], 1))),
            None => (Ends(distinct.into()), None),
        };
        let codes = match lows.len() {
            ..=0xff => Codes::Bytes(Vec::new()),
            0x100..=0xffff => Codes::Halves(Vec::new()),
            _ => Codes::Words(Vec::new()),
        };
        Self { codes, lows, highs, is_category, n_stored }
    }

    pub(super) fn buffers(&mut self) -> Vec<&mut dyn Buffer> {
        match &mut self.codes {
            Codes::Bytes(codes) => vec![codes],
            Codes::Halves(codes) => vec![codes],
            Codes::Words(codes) => vec![codes],
            Codes::Sparse { rows, codes, .. } => vec![rows, codes],
        }
    }

    /// The code of a missing value, which is also the number of other codes.
    pub(super) fn missing(&self) -> u32 {
        self.lows.len() as u32
    }

    /// The rows that are stored, if the column is sparse.
    pub(super) fn sparse_rows(&self) -> Option<&[u32]> {
        if let Codes::Sparse { rows, .. } = &self.codes { Some(rows) } else { None }
    }

    /// The least value that has the code of this `row`, or NaN if it is missing. The column is dense.
    #[inline]
    pub(super) fn low_of_row(&self, row: usize) -> f64 {
        let code = match &self.codes {
            Codes::Bytes(codes) => codes[row].into(),
            Codes::Halves(codes) => codes[row].into(),
            Codes::Words(codes) => codes[row],
            Codes::Sparse { .. } => unreachable!("a sparse column is read by its stored cells"),
        };
        self.lows.get(code as usize).copied().unwrap_or(f64::NAN)
    }

    pub(super) fn high(&self, code: u32) -> f64 {
        self.highs.as_ref().unwrap_or(&self.lows)[code as usize]
    }

    /// The cut halfway from the code `last` to the code `next`, which may be the missing one.
    pub(super) fn cut_between(&self, last: u32, next: u32, missing_left: bool) -> Cut {
        if next >= self.missing() {
            return Cut::UpTo { last: next - 1, threshold: f64::MAX, missing_left };
        }
        Cut::UpTo { last, threshold: self.threshold(last, next), missing_left }
    }

    /// The value halfway between two codes.
    #[inline]
    pub(super) fn threshold(&self, last: u32, next: u32) -> f64 {
        let above = self.lows[next as usize];
        self.high(last).midpoint(above).min(above.next_down())
    }

    /// The same split in terms of values.
    pub(super) fn question(&self, cut: &Cut) -> Question {
        match *cut {
            Cut::UpTo { threshold, missing_left, .. } => {
                Question::AtMost { threshold, missing_left }
            }
            Cut::Among(ref codes) => {
                Question::OneOf(codes.iter().map(|&code| self.lows[code as usize] as u32).collect())
            }
        }
    }

    /// Lists the code and position of `items`, which are in order of `row`. Those that are left out
    /// have the code that is returned. A sparse column needs the `positions` of the items, by row.
    #[inline]
    pub(super) fn gather<T>(
        &self,
        items: &[T],
        row: impl Fn(&T) -> u32,
        positions: &[u32],
        entries: &mut Vec<u64>,
    ) -> Option<u32> {
        entries.clear();
        let numbered = items.iter().map(|item| row(item) as usize).enumerate();
        match &self.codes {
            Codes::Bytes(codes) => {
                entries.extend(numbered.map(|(at, i)| entry(codes[i].into(), at)))
            }
            Codes::Halves(codes) => {
                entries.extend(numbered.map(|(at, i)| entry(codes[i].into(), at)))
            }
            Codes::Words(codes) => entries.extend(numbered.map(|(at, i)| entry(codes[i], at))),
            Codes::Sparse { rows, codes, implied } => {
                // A search costs about as much as eight looks.
                if rows.len() < 8 * items.len() {
                    for (&stored, &code) in rows.iter().zip(codes) {
                        let at = positions[stored as usize] as usize;
                        if row(&items[at.min(items.len() - 1)]) == stored {
                            entries.push(entry(code, at));
                        }
                    }
                } else {
                    let mut from = 0;
                    for (at, wanted) in numbered {
                        if seek(rows, &mut from, wanted as u32, |&stored| stored) {
                            entries.push(entry(codes[from], at));
                        }
                    }
                }
                return (entries.len() < items.len()).then_some(*implied);
            }
        }
        None
    }

    /// Moves the `items` that go left to the front and the others to the front of `spare`, both
    /// still in order of `row`. Returns how many go left.
    #[inline]
    pub(super) fn separate<T: Copy>(
        &self,
        cut: &Cut,
        items: &mut [T],
        spare: &mut [T],
        row: impl Fn(&T) -> u32,
    ) -> usize {
        match *cut {
            Cut::UpTo { last, missing_left, .. } => {
                // The codes that go right are one run, so one comparison tells them.
                let (first, count) = (last + 1, self.missing() - last - u32::from(missing_left));
                self.separate_by(items, spare, row, move |code| code.wrapping_sub(first) >= count)
            }
            Cut::Among(ref codes) => {
                let mut bits = vec![0_u64; self.lows.len() / 64 + 1];
                codes.iter().for_each(|&code| bits[code as usize / 64] |= 1 << (code % 64));
                let is_listed = |code: u32| bits[code as usize / 64] >> (code % 64) & 1 == 1;
                self.separate_by(items, spare, row, is_listed)
            }
        }
    }

    #[inline]
    fn separate_by<T: Copy>(
        &self,
        items: &mut [T],
        spare: &mut [T],
        row: impl Fn(&T) -> u32,
        goes_left: impl Fn(u32) -> bool,
    ) -> usize {
        match &self.codes {
            Codes::Bytes(codes) => {
                let codes = codes.as_slice();
                deal(items, spare, |item| goes_left(codes[row(item) as usize].into()))
            }
            Codes::Halves(codes) => {
                let codes = codes.as_slice();
                deal(items, spare, |item| goes_left(codes[row(item) as usize].into()))
            }
            Codes::Words(codes) => deal(items, spare, |item| goes_left(codes[row(item) as usize])),
            Codes::Sparse { rows, codes, implied } => {
                let [first, last] = [items.first(), items.last()].map(|own| own.map_or(0, &row));
                let mut from = rows.partition_point(|&stored| stored < first);
                let stored = from..rows.partition_point(|&stored| stored <= last);
                let n_words = (last - first) as usize / 64 + 1;
                // A search costs about as much as marking eight rows.
                if stored.len() + n_words / 4 > 8 * items.len() {
                    return deal(items, spare, |item| {
                        let is_stored = seek(rows, &mut from, row(item), |&stored| stored);
                        goes_left(if is_stored { codes[from] } else { *implied })
                    });
                }
                let usual = goes_left(*implied);
                let mut sides = vec![if usual { u64::MAX } else { 0 }; n_words];
                for (own, &code) in rows[stored.clone()].iter().zip(&codes[stored]) {
                    let at = (own - first) as usize;
                    sides[at / 64] ^= u64::from(goes_left(code) != usual) << (at % 64);
                }
                deal(items, spare, |item| {
                    let at = (row(item) - first) as usize;
                    sides[at / 64] >> (at % 64) & 1 == 1
                })
            }
        }
    }
}

/// Writes each item to both sides and advances one, since a branch could not be predicted. `spare` is at least as
/// long as `items`.
#[inline]
pub(super) fn deal<T: Copy>(
    items: &mut [T],
    spare: &mut [T],
    mut goes_left: impl FnMut(&T) -> bool,
) -> usize {
    const BLOCK: usize = 64;
    // Inlined for a whole block, it has no checks of bounds.
    #[inline(always)]
    fn deal_block<T: Copy>(
        block: &[Cell<T>],
        (lefts, rights): (&[Cell<T>], &mut [T]),
        goes_left: &mut impl FnMut(&T) -> bool,
    ) -> usize {
        let (lefts, rights) = (&lefts[..block.len()], &mut rights[..block.len()]);
        // The sides come first, so that their cache misses overlap and no write waits for one.
        let (mut left, mut sides) = (0, [false; BLOCK]);
        for (side, item) in sides.iter_mut().zip(block) {
            *side = goes_left(&item.get());
        }
        for (at, (item, &side)) in block.iter().zip(&sides).enumerate() {
            let item = item.get();
            lefts[left % BLOCK].set(item);
            rights[(at - left) % BLOCK] = item;
            left += usize::from(side);
        }
        left
    }
    let items = Cell::from_mut(items).as_slice_of_cells();
    let ((blocks, rest), mut left) = (items.as_chunks::<BLOCK>(), 0);
    for (start, block) in (0..).step_by(BLOCK).zip(blocks) {
        left += deal_block(block, (&items[left..], &mut spare[start - left..]), &mut goes_left);
    }
    let right = items.len() - rest.len() - left;
    left + deal_block(rest, (&items[left..], &mut spare[right..]), &mut goes_left)
}

/// Gallops `from` forward to the first item whose row is at least `wanted`; is it that row?
#[inline]
fn seek<T>(items: &[T], from: &mut usize, wanted: u32, row: impl Fn(&T) -> u32) -> bool {
    let rest = &items[*from..];
    let mut reach = 0;
    while reach < rest.len() && row(&rest[reach]) < wanted {
        reach = 4 * reach + 1;
    }
    let passed = reach / 4;
    *from += passed + rest[passed..reach.min(rest.len())].partition_point(|i| row(i) < wanted);
    items.get(*from).is_some_and(|item| row(item) == wanted)
}

#[cfg(test)]
mod tests {
    #[test]
    fn dealing_keeps_the_order_of_each_side() {
        for (len, period) in [0, 1, 63, 64, 65, 128, 200]
            .into_iter()
            .flat_map(|len| [1, 3, 1000].map(|own| (len, own)))
        {
            let goes_left = |item: &usize| item.is_multiple_of(period);
            let (mut items, mut spare) = (Vec::from_iter(1..=len), vec![0; len]);
            let (lefts, rights): (Vec<_>, Vec<_>) = (1..=len).partition(goes_left);
            let left = super::deal(&mut items, &mut spare, goes_left);
            assert_eq!((&items[..left], &spare[..len - left]), (&lefts[..], &rights[..]));
        }
    }
}
