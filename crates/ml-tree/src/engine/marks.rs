//! Counting the marks that lie below each of many values. An even grid finds all but the last few.

use std::hint::select_unpredictable;

use ml_core::simd::vectorised;

const CELLS_PER_MARK: usize = 2;

/// Numbers in order.
#[derive(Debug, Clone)]
pub(super) struct Marks {
    /// With infinities at the end, as far as a search can reach.
    marks: Vec<f64>,
    grid: Grid,
    /// The number of marks in the cells before each.
    before: Vec<u32>,
    /// A search of so many steps covers the fullest cell.
    steps: u32,
}

#[derive(Debug, Clone, Copy)]
struct Grid {
    origin: f64,
    scale: f64,
    last: f64,
}

impl Grid {
    /// It never falls as the value rises, even on overflow. A search needs nothing else of it to be right.
    #[inline(always)]
    fn cell(self, value: f64) -> u32 {
        // Adding this leaves a whole number in the low bits. A cast would not vectorise.
        const ROUNDER: f64 = (1_u64 << 52) as f64;
        (((value - self.origin) * self.scale).max(0.0).min(self.last) + ROUNDER).to_bits() as u32
    }
}

impl Marks {
    pub(super) fn new(mut marks: Vec<f64>) -> Self {
        // The outermost are often far out, and would crowd the others into few cells.
        let (origin, end) = match marks[..] {
            [_, origin, .., end, _] => (origin, end),
            _ => (0.0, 0.0),
        };
        let mut before = vec![0; CELLS_PER_MARK * marks.len() + 1];
        let last = (before.len() - 1) as f64;
        let grid = Grid { origin, scale: last / (end - origin).abs(), last };
        marks.iter().for_each(|&mark| before[grid.cell(mark) as usize] += 1);
        let (mut total, mut fullest) = (0, 0_u32);
        for own in &mut before {
            fullest = fullest.max(*own);
            total += std::mem::replace(own, total);
        }
        let steps = u32::BITS - fullest.leading_zeros();
        marks.resize(marks.len() + (1 << steps), f64::INFINITY);
        Self { marks, grid, before, steps }
    }

    /// Sets `ranks` to the number of marks below each of the `values`, or to `missing` for NaN.
    pub(super) fn rank(&self, values: &[f64], missing: u32, ranks: &mut [u32]) {
        let (grid, before) = (self.grid, self.before.as_slice());
        vectorised(
            #[inline(always)]
            move || {
                for (rank, &value) in ranks.iter_mut().zip(values) {
                    *rank = grid.cell(value);
                }
                for rank in ranks.iter_mut() {
                    *rank = before[*rank as usize];
                }
                for step in (0..self.steps).rev() {
                    let marks = &self.marks[(1 << step) - 1..];
                    for (rank, &value) in ranks.iter_mut().zip(values) {
                        let passes = marks[*rank as usize] < value;
                        *rank = select_unpredictable(passes, *rank + (1 << step), *rank);
                    }
                }
                for (rank, value) in ranks.iter_mut().zip(values) {
                    *rank = if value.is_nan() { missing } else { *rank };
                }
            },
        );
    }

    /// The same for one value.
    #[inline]
    pub(super) fn rank_of(&self, value: f64, missing: u32) -> u32 {
        if value.is_nan() {
            return missing;
        }
        let first = self.before[self.grid.cell(value) as usize];
        let near = &self.marks[first as usize..][..(1 << self.steps) - 1];
        first + near.partition_point(|&mark| mark < value) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::Marks;

    #[test]
    fn a_rank_counts_the_marks_below() {
        let spacings: [fn(f64) -> f64; 7] = [
            |at| {
                if at == 0.0 {
                    -1.0
                } else if at == 2.0 {
                    -0.0
                } else {
                    (at - 2.0).max(0.0)
                }
            },
            |at| at - 100.0,
            |at| 1.7e9 + at * 1e-6,
            |at| (at - 150.0).exp(),
            |at| at * 5e-324,
            |at| (at - 150.0) * 1e306,
            |at| if at < 290.0 { at } else { at * 1e300 },
        ];
        for (spacing, len) in
            spacings.iter().flat_map(|own| [0, 1, 2, 3, 4, 5, 64, 300].map(|len| (own, len)))
        {
            let sorted: Vec<_> = (0..len).map(|at| spacing(at.into())).collect();
            let near = sorted.iter().flat_map(|mark| [mark.next_down(), *mark, mark.next_up()]);
            let marks = Marks::new(sorted.clone());
            let far = [f64::NEG_INFINITY, f64::MIN, -0.0, f64::MAX, f64::INFINITY, f64::NAN];
            let values: Vec<_> = near.chain(far).collect();
            let mut ranks = vec![0; values.len()];
            marks.rank(&values, 999, &mut ranks);
            for (value, rank) in values.into_iter().zip(ranks) {
                let below = sorted.partition_point(|&mark| mark < value) as u32;
                let expected = if value.is_nan() { 999 } else { below };
                assert_eq!(
                    [rank, marks.rank_of(value, 999)],
                    [expected; 2],
                    "{value} in {sorted:?}"
                );
            }
        }
    }
}
