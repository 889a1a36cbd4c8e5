//! The best split of a node, from its histograms.
//!
//! A side with gradient sum G and Hessian sum H takes the Newton step v = −G / (H + λ), held within
//! the node's bounds, and so lowers the loss by −(G·v + ½ (H + λ) v²) (Chen and Guestrin, 2016).

use super::histogram::Sums;
use crate::engine::column::{Column, Cut};

/// A category with fewer rows in a node, or than a leaf needs if that is less, goes with the missing.
const CATEGORY_SUPPORT: i64 = 10;
/// Keeps a step finite where the loss has no curvature left, as a share of one row's weight.
const LEAST_HESSIAN: f64 = 1e-3;

/// The meaning of the fixed-point sums of one tree, and the limits on its leaves.
#[derive(Debug, Clone, Copy, Default)]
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
    fn gradient(&self, sums: Sums) -> f64 {
        sums.gradient as f64 * self.gradient_unit
    }

    #[inline(always)]
    fn hessian(&self, sums: Sums) -> f64 {
        (sums.hessian_and_count >> self.count_bits) as f64 * self.hessian_unit
    }

    #[inline(always)]
    fn curvature(&self, sums: Sums) -> f64 {
        let curvature = self.hessian(sums) + self.l2;
        if curvature > LEAST_HESSIAN { curvature } else { LEAST_HESSIAN }
    }

    /// A gradient sum below this, about 1e-11 of the sum of their sizes, may be only rounding.
    fn noise(&self) -> f64 {
        self.gradient_unit * f64::from(1 << 24)
    }

    pub(super) fn step(&self, sums: Sums, [low, high]: [f64; 2]) -> f64 {
        (-self.gradient(sums) / self.curvature(sums)).max(low).min(high)
    }

    /// Twice the fall in loss from taking `step`.
    fn merit(&self, sums: Sums, step: f64) -> f64 {
        -step * (2.0 * self.gradient(sums) + self.curvature(sums) * step)
    }

    /// The best split of `region` on one feature. With `trend` 1 the right side must not get the
    /// lower value, and with −1 not the higher.
    pub(super) fn best_split(
        &self,
        region: &Region,
        (feature, column): (usize, &Column),
        histogram: &[Sums],
        trend: i8,
    ) -> Option<Candidate> {
        let Region { total, bounds } = *region;
        let unsplit = self.merit(total, self.step(total, bounds));
        let found = if trend == 0 && bounds == [f64::NEG_INFINITY, f64::INFINITY] {
            self.search(total, unsplit, column, histogram, |left, right| {
                let (left_curvature, right_curvature) =
                    (self.curvature(left), self.curvature(right));
                (self.gradient(left).powi(2) * right_curvature
                    + self.gradient(right).powi(2) * left_curvature)
                    / (left_curvature * right_curvature)
            })
        } else {
            self.search(total, unsplit, column, histogram, |left, right| {
                let (left_step, right_step) = (self.step(left, bounds), self.step(right, bounds));
                let is_allowed = f64::from(trend) * (right_step - left_step) >= 0.0;
                f64::from(is_allowed)
                    * (self.merit(left, left_step) + self.merit(right, right_step))
            })
        };
        found.map(|(merit, left, cut)| Candidate { gain: merit - unsplit, feature, cut, left })
    }

    #[inline(always)]
    fn search(
        &self,
        total: Sums,
        unsplit: f64,
        column: &Column,
        histogram: &[Sums],
        merit: impl Fn(Sums, Sums) -> f64,
    ) -> Option<(f64, Sums, Cut)> {
        let (&missing, present) = histogram.split_last()?;
        let mut sweep = Sweep {
            judge: self,
            total,
            merit,
            best: unsplit.max(self.noise().powi(2)),
            left: missing,
        };
        let is_heavier = |left: Sums| self.hessian(left) > (0.5 + 1e-9) * self.hessian(total);
        if column.is_category {
            let mut order = self.order_categories(total, present);
            let mut listed = None;
            for _ in 0..2 {
                let sums = order.iter().map(|&code| present[code as usize]);
                if let Some(last) = sweep.run(Sums::default(), sums) {
                    listed = Some((order[..=last].to_vec(), order[last + 1..].to_vec()));
                }
                order.reverse();
            }
            let (mut listed, others) = listed?;
            let rest =
                others.iter().fold(total - sweep.left, |rest, &c| rest - present[c as usize]);
            // With no rows to learn from, unknown categories should join the heavier side.
            if self.count(rest) == 0 && is_heavier(sweep.left) {
                (listed, sweep.left) = (others, total - sweep.left);
            }
            listed.sort_unstable();
            return Some((sweep.best, sweep.left, Cut::Among(listed)));
        }
        let mut found = sweep.run(Sums::default(), present.iter().copied()).map(|at| (at, false));
        if self.count(missing) == 0 {
            found = found.map(|(last, _)| (last, is_heavier(sweep.left)));
        } else if let Some(last) = sweep.run(missing, present.iter().copied()) {
            found = Some((last, true));
        }
        let (last, missing_left) = found?;
        // Codes that no row here has are shared between the sides.
        let cut = match present[last + 1..].iter().position(|&sums| self.count(sums) > 0) {
            Some(gap) => {
                let last = (last + gap / 2) as u32;
                column.cut_between(last, last + 1, missing_left)
            }
            None => column.cut_between(last as u32, column.missing(), false),
        };
        Some((sweep.best, sweep.left, cut))
    }

    /// The categories with enough rows, in the order of their steps, each shrunk towards the node's.
    fn order_categories(&self, total: Sums, histogram: &[Sums]) -> Vec<u32> {
        let support = CATEGORY_SUPPORT.min(self.min_count);
        let mean = self.gradient(total) / self.curvature(total);
        let prior = self.l2.max(1.0) * support as f64;
        let ratio = |sums: Sums| {
            let excess = self.gradient(sums) - mean * self.hessian(sums);
            if excess.abs() > self.noise() { excess / (self.hessian(sums) + prior) } else { 0.0 }
        };
        let supported = (0..).zip(histogram).filter(|(_, sums)| self.count(**sums) >= support);
        let mut order: Vec<_> = supported.map(|(code, &sums)| (ratio(sums) as f32, code)).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        order.into_iter().map(|(_, code)| code).collect()
    }
}

/// The best merit so far, and the left side that has it.
struct Sweep<'a, M> {
    judge: &'a Judge,
    total: Sums,
    merit: M,
    best: f64,
    left: Sums,
}

impl<M: Fn(Sums, Sums) -> f64> Sweep<'_, M> {
    /// Moves `codes` to the `left` side one by one. Returns the last to move for a new best.
    #[inline(always)]
    fn run(&mut self, mut left: Sums, codes: impl Iterator<Item = Sums>) -> Option<usize> {
        // Rounding must not choose between splits, or make one of nothing.
        const MARGIN: f64 = 1.0 + 1e-9;
        let (judge, mut found) = (self.judge, None);
        let most_count = judge.count(self.total) - judge.min_count;
        let mut bar = self.best * MARGIN;
        for (at, sums) in codes.enumerate() {
            left += sums;
            if judge.count(left) > most_count {
                break;
            }
            if judge.count(left) < judge.min_count {
                continue;
            }
            let merit = (self.merit)(left, self.total - left);
            if merit > bar && judge.count(sums) > 0 {
                bar = merit * MARGIN;
                (self.best, self.left, found) = (merit, left, Some(at));
            }
        }
        found
    }
}
