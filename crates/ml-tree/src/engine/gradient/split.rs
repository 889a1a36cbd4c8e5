//! What a split gains, and the cut that a place in a histogram stands for.
//!
//! A side with gradient sum G and Hessian sum H takes the Newton step v = −G / (H + λ), held within
//! the node's bounds, and so lowers the loss by −(G·v + ½ (H + λ) v²) (Chen and Guestrin, 2016).

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::histogram::{Sums, of_code};
use crate::engine::column::{Column, Cut};
use crate::engine::sort::{entry, position, rough_key};

/// A category with fewer rows in a node, or than a leaf needs if that is less, goes with the missing.
const CATEGORY_SUPPORT: i64 = 10;
/// Keeps a step finite where the loss has no curvature left, as a share of one row's weight.
const LEAST_HESSIAN: f64 = 1e-3;

/// The meaning of the fixed-point sums of one tree, and the limits on its leaves.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Judge {
    pub gradient_unit: f64,
    pub hessian_unit: f64,
    pub count_bits: u32,
    pub l2: f64,
    pub min_count: i64,
}

/// The sums of a node's rows, and the range that monotone constraints leave for its values.
#[derive(Debug, Clone, Copy)]
pub(super) struct Region {
    pub total: Sums,
    pub bounds: [f64; 2],
}

#[derive(Debug, Clone)]
pub(super) struct Candidate {
    pub gain: f64,
    pub feature: usize,
    pub cut: Cut,
    pub left: Sums,
}

impl Judge {
    #[inline(always)]
    pub(super) fn count(&self, sums: Sums) -> i64 {
        sums.hessian_and_count & ((1 << self.count_bits) - 1)
    }

    #[inline(always)]
    pub(super) fn gradient(&self, sums: Sums) -> f64 {
        sums.gradient as f64 * self.gradient_unit
    }

    #[inline(always)]
    fn hessian(&self, sums: Sums) -> f64 {
        (sums.hessian_and_count >> self.count_bits) as f64 * self.hessian_unit
    }

    #[inline(always)]
    pub(super) fn curvature(&self, sums: Sums) -> f64 {
        let curvature = self.hessian(sums) + self.l2;
        if curvature > LEAST_HESSIAN { curvature } else { LEAST_HESSIAN }
    }

    /// A gradient sum below this, about 1e-11 of the sum of their sizes, may be only rounding.
    fn noise(&self) -> f64 {
        self.gradient_unit * f64::from(1 << 23)
    }

    #[inline(always)]
    pub(super) fn step(&self, sums: Sums, [low, high]: [f64; 2]) -> f64 {
        (-self.gradient(sums) / self.curvature(sums)).max(low).min(high)
    }

    /// Twice the fall in loss from taking `step`.
    #[inline(always)]
    fn merit(&self, sums: Sums, step: f64) -> f64 {
        -step * (2.0 * self.gradient(sums) + self.curvature(sums) * step)
    }

    /// Twice the fall in loss if `region` stays a leaf.
    #[inline(always)]
    pub(super) fn unsplit(&self, region: &Region) -> f64 {
        self.merit(region.total, self.step(region.total, region.bounds))
    }

    /// A split must gain more than this, since rounding must not make one of nothing.
    pub(super) fn least_gain(&self, unsplit: f64) -> f64 {
        unsplit.max(self.noise().powi(2)) * (1.0 + 1e-9) - unsplit
    }

    #[inline(always)]
    fn fill_leaves(&self, left: Sums, total: Sums) -> bool {
        let left = self.count(left);
        left.min(self.count(total) - left) >= self.min_count
    }

    /// Whether `region` may be split so. With `trend` 1 the right side must not get the lower
    /// value, and with −1 not the higher.
    #[inline(always)]
    pub(super) fn allows(&self, region: &Region, left: Sums, trend: i8) -> bool {
        let right = region.total - left;
        let rise = self.step(right, region.bounds) - self.step(left, region.bounds);
        self.fill_leaves(left, region.total) & (f64::from(trend) * rise >= 0.0)
    }

    /// Twice the fall in loss if `region` is split so.
    #[inline(always)]
    pub(super) fn after_split(&self, region: &Region, left: Sums) -> f64 {
        let side = |sums| self.merit(sums, self.step(sums, region.bounds));
        side(left) + side(region.total - left)
    }

    /// Adds to `gains` what `region` gains by each split of `line` that is allowed. If there are
    /// twice as many gains as places, the second half is for the last slot's rows going left.
    #[inline(always)]
    pub(super) fn add_gains(&self, region: &Region, line: &[Sums], trend: i8, gains: &mut [f64]) {
        let (judge, region, unsplit) = (*self, *region, self.unsplit(region));
        let starts = [Sums::default(), of_code(line, line.len() - 1)];
        for (gains, start) in gains.chunks_exact_mut(line.len()).zip(starts) {
            let places = self.roomy_places(line, start, region.total);
            let (gains, line) = (&mut gains[places.clone()], &line[places]);
            if trend == 0 && region.bounds == [f64::NEG_INFINITY, f64::INFINITY] {
                for (gain, &sums) in gains.iter_mut().zip(line) {
                    let (left, right) = (start + sums, region.total - start - sums);
                    let curvatures = (judge.curvature(left), judge.curvature(right));
                    let merit = (judge.gradient(left).powi(2) * curvatures.1
                        + judge.gradient(right).powi(2) * curvatures.0)
                        / (curvatures.0 * curvatures.1);
                    let is_allowed = judge.fill_leaves(left, region.total);
                    *gain += if is_allowed { merit - unsplit } else { 0.0 };
                }
            } else {
                for (gain, &sums) in gains.iter_mut().zip(line) {
                    let own = judge.after_split(&region, start + sums) - unsplit;
                    *gain += if judge.allows(&region, start + sums, trend) { own } else { 0.0 };
                }
            }
        }
    }

    /// Places outside these leave too few of the `total` on one side, if the left side also has the rows at `start`.
    #[inline(always)]
    fn roomy_places(&self, line: &[Sums], start: Sums, total: Sums) -> Range<usize> {
        // Whole vectors.
        const RUN: usize = 8;
        let (runs, total) = (line.as_chunks::<RUN>().0, self.count(total));
        if total > 16 * self.min_count {
            return 0..line.len();
        }
        let first = runs.partition_point(|run| self.count(start + run[RUN - 1]) < self.min_count);
        let end = runs.partition_point(|run| total - self.count(start + run[0]) >= self.min_count);
        RUN * first..if end < runs.len() { RUN * end.max(first) } else { line.len() }
    }

    /// Whether the rows outside the code that is likely to be the commonest could fill a leaf.
    #[inline(always)]
    pub(super) fn has_spread(&self, slots: &[Sums], implied: Option<usize>) -> bool {
        self.count(slots[slots.len() - 1] - of_code(slots, implied.unwrap_or(0))) >= self.min_count
    }

    /// The number of gains that `line` has: one a place, or two if its last slot has rows.
    #[inline(always)]
    pub(super) fn n_places(&self, line: &[Sums]) -> usize {
        line.len() << usize::from(self.count(of_code(line, line.len() - 1)) > 0)
    }

    /// One of the places in `line` that leave a leaf's worth of present values on each side, by the
    /// random bits of `chance`; or the last value, which parts those from the missing, if there is none.
    #[inline(always)]
    pub(super) fn draw_place(&self, line: &[Sums], chance: u64) -> usize {
        let last = line.len().saturating_sub(2);
        let most = self.count(line[last]) - self.min_count;
        let first = line[..last].partition_point(|&sums| self.count(sums) < self.min_count);
        match line[first..last].partition_point(|&sums| self.count(sums) <= most) {
            0 => last,
            n_places => first + (((chance >> 32) * n_places as u64) >> 32) as usize,
        }
    }

    /// The cut for one `place` among the gains of a feature whose histogram is `slots`.
    pub(super) fn cut(&self, column: &Column, slots: &[Sums], place: usize) -> Cut {
        let (order, mut room) = (self.order(column, slots), Vec::new());
        let line = line(slots, order.as_deref(), &mut room);
        let (last, end) = (place % line.len(), line.len() - 1);
        let is_heavier = self.hessian(line[last]) > (0.5 + 1e-9) * self.hessian(line[end]);
        // With no rows to learn from, missing values and unknown categories join the heavier side.
        let rest_goes_low = place > end || (self.n_places(line) == line.len() && is_heavier);
        if let Some(order) = order {
            let mut listed =
                if rest_goes_low { &order[last + 1..] } else { &order[..=last] }.to_vec();
            listed.sort_unstable();
            return Cut::Among(listed);
        }
        // Codes that no row here has are shared between the sides.
        let count = self.count(line[last]);
        match line[last + 1..end].iter().position(|&sums| self.count(sums) > count) {
            Some(gap) => {
                let last = (last + gap / 2) as u32;
                column.cut_between(last, last + 1, rest_goes_low)
            }
            None => column.cut_between(last as u32, column.missing(), false),
        }
    }

    /// For a category column, the categories with enough rows, in the order of their steps, each
    /// shrunk towards the node's.
    #[inline(always)]
    pub(super) fn order(&self, column: &Column, slots: &[Sums]) -> Option<Vec<u32>> {
        column.is_category.then(|| self.by_step(slots))
    }

    fn by_step(&self, slots: &[Sums]) -> Vec<u32> {
        let (total, present) = (slots[slots.len() - 1], &slots[..slots.len() - 1]);
        let support = CATEGORY_SUPPORT.min(self.min_count);
        let mean = self.gradient(total) / self.curvature(total);
        let prior = self.l2.max(1.0) * support as f64;
        let ratio = |sums: Sums| {
            let excess = self.gradient(sums) - mean * self.hessian(sums);
            if excess.abs() > self.noise() { excess / (self.hessian(sums) + prior) } else { 0.0 }
        };
        let mut order = Vec::with_capacity(present.len());
        for (code, sums) in (0..present.len()).map(|code| (code, of_code(slots, code))) {
            if self.count(sums) >= support {
                order.push(entry(rough_key(ratio(sums)), code));
            }
        }
        order.sort_unstable();
        order.into_iter().map(|entry| position(entry) as u32).collect()
    }
}

/// Running sums in the order in which a feature is split: that of its codes, or for categories the
/// given `order`. The last slot adds the missing values and any categories that were left out.
#[inline(always)]
pub(super) fn line<'a>(
    slots: &'a [Sums],
    order: Option<&[u32]>,
    room: &'a mut Vec<Sums>,
) -> &'a [Sums] {
    let Some(order) = order else { return slots };
    let mut running = Sums::default();
    room.clear();
    room.extend(order.iter().map(|&code| {
        running += of_code(slots, code as usize);
        running
    }));
    room.push(slots[slots.len() - 1]);
    room
}

/// The sums of the rows that `cut` sends left.
pub(super) fn left_of(cut: &Cut, slots: &[Sums]) -> Sums {
    match *cut {
        Cut::UpTo { last, missing_left: false, .. } => slots[last as usize],
        Cut::UpTo { last, .. } => slots[last as usize] + of_code(slots, slots.len() - 1),
        Cut::Among(ref codes) => {
            codes.iter().fold(Sums::default(), |sum, &code| sum + of_code(slots, code as usize))
        }
    }
}
