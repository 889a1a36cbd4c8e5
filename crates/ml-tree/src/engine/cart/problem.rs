//! A node that is to be split, and which cuts of it are allowed.

use pulp::Simd;

use super::criterion::{COUNT, Criterion, Row, Summary, WEIGHT};
use super::vector::Vector;

pub(super) struct Problem<'a, C> {
    pub criterion: &'a C,
    pub rows: &'a [Row],
    /// The position of each of them by its index, if any column is sparse.
    pub positions: &'a [u32],
    pub node: &'a Summary,
    pub limits: Limits,
}

/// The least and the most that a left side may count and weigh.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    count: [f64; 2],
    weight: [f64; 2],
}

impl Limits {
    pub(super) fn new(node: &Summary, min_leaf_count: f64, min_leaf_weight: f64) -> Self {
        let (count, weight) = (node.total[COUNT], node.total[WEIGHT]);
        // A lighter side would be lost in the rounding of the total.
        let least = min_leaf_weight.max(1e-13 * weight);
        Self { count: [min_leaf_count, count - min_leaf_count], weight: [least, weight - least] }
    }

    #[inline(always)]
    pub(super) fn allow(self, count: f64, weight: f64) -> bool {
        (self.count[0] <= count)
            & (count <= self.count[1])
            & (self.weight[0] <= weight)
            & (weight <= self.weight[1])
    }
}

impl<C: Criterion> Problem<'_, C> {
    /// Gains closer than this are a tie, so that rounding never chooses between splits.
    #[inline(always)]
    pub(super) fn tolerance(&self) -> f64 {
        1e-10 * self.node.risk
    }

    /// The number of sums.
    #[inline(always)]
    pub(super) fn width(&self) -> usize {
        if C::NARROW { 3 } else { self.node.total.len() }
    }

    /// Zeros for one list of sums. A narrow list stays in registers.
    #[inline(always)]
    pub(super) fn zeros<'s, T: Copy + Default>(
        &self,
        narrow: &'s mut [T; 3],
        wide: &'s mut Vec<T>,
    ) -> &'s mut [T] {
        if C::NARROW {
            *narrow = Default::default();
            return narrow;
        }
        wide.clear();
        wide.resize(self.width(), T::default());
        wide
    }

    /// The gain of each `left` side, or −∞ if it is not allowed.
    #[inline(always)]
    pub(super) fn gains<S: Simd, const N: usize>(
        &self,
        simd: S,
        left: &[[f64; N]],
    ) -> Vector<S, N> {
        let mut gains = Vector(simd, self.criterion.gains(simd, self.node, left));
        for (sum, [least, most]) in [(COUNT, self.limits.count), (WEIGHT, self.limits.weight)] {
            gains = Vector(simd, left[sum]).if_at_least(least, gains, f64::NEG_INFINITY);
            gains = Vector(simd, left[sum]).if_at_most(most, gains, f64::NEG_INFINITY);
        }
        gains
    }

    /// Whether a left side of this `weight` is the heavier, and so takes the missing values if the node has none.
    #[inline(always)]
    pub(super) fn is_heavier(&self, weight: f64) -> bool {
        weight > (0.5 + 1e-10) * self.node.total[WEIGHT]
    }
}
