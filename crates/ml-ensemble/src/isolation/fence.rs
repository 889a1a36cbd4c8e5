//! How far a value lies beyond the others of its column, in a unit that allows for a long tail.
//!
//! On each side of the median, quantiles give the step over which the share of rows that are left falls
//! to a third, and how much longer each step is than the one before (after Pickands, 1975). The fence is
//! six such steps beyond all but one row in 18, where about one row in 13,000 is left.
//!
//! A few cells beside a constant cannot give their own unit. They are measured by the other side of the
//! column, or else in steps of 1, which leaves a rare flag or small count within the fence.

use ml_core::graph::Tensor;
use ml_core::statistics::quantile;
use serde::{Deserialize, Serialize};

const STEPS_TO_FENCE: f64 = 6.0;
/// Steps that grow faster than this are the gap to a far group, and not a tail.
const MOST_GROWTH: f64 = 2.0;
/// A side with up to so many rows, and up to this share of all, may hold nothing but gross cells.
const FEW_ROWS: f64 = 5.0;
const FEW_SHARE: f64 = 0.005;
/// Among fewer rows than this, it is no surprise if a side has only one.
const LEAST_ROWS: f64 = 20.0;

/// One side of a column, by distances from its median.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Tail {
    start: f64,
    step: f64,
    growth: f64,
}

impl Tail {
    /// That of a column which shows no unit of its own.
    const OF_FLAG: Self = Self { start: 1.0, step: 1.0, growth: 1.0 };

    /// From the distance and weight of each row on that side, if there are any.
    fn of(mut pairs: Vec<(f64, f64)>, few: f64) -> Option<Self> {
        // The `few` farthest rows must not set their own fence, and however few the rows, nor must the last.
        let rows = count(&pairs);
        let beyond = (few + 0.5).min(rows / 3.0).max(1.5);
        let outer = (1.0 - beyond / rows).clamp(0.0, 8.0 / 9.0);
        let first = quantile(&mut pairs, outer.min(2.0 / 3.0))?;
        let start = quantile(&mut pairs, outer)?;
        // Rounded values may put both quantiles in one place.
        let step = (start - first).max(first / 2.0).max(f64::MIN_POSITIVE);
        Some(Self { start, step, growth: (step / first).clamp(1.0, MOST_GROWTH) })
    }

    fn steps_to(&self, distance: f64) -> f64 {
        let even_steps = (distance - self.start) / self.step;
        if even_steps <= STEPS_TO_FENCE || self.growth == 1.0 {
            return even_steps;
        }
        (even_steps * (self.growth - 1.0) / self.growth).ln_1p() / (self.growth - 1.0).ln_1p()
    }
}

/// The rows that the (value, weight) `pairs` stand for, without the missing ones.
fn count(pairs: &[(f64, f64)]) -> f64 {
    let present = pairs.iter().filter(|pair| !pair.0.is_nan());
    present.clone().map(|pair| pair.1).sum::<f64>().max(present.count() as f64)
}

/// The fences on both sides of one column.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Fence {
    pub(super) median: f64,
    /// Below and above the median, unless there are only a few values, all the same.
    tails: Option<[Tail; 2]>,
}

impl Fence {
    /// From (value, weight) pairs, in which NaN is missing.
    pub(super) fn of(pairs: &mut [(f64, f64)]) -> Self {
        let median = quantile(pairs, 0.5).unwrap_or(0.0);
        let rows = count(pairs);
        let few = if rows < LEAST_ROWS { 0.0 } else { (FEW_SHARE * rows).clamp(1.0, FEW_ROWS) };
        let [low, high] = [-1.0, 1.0].map(|side: f64| {
            let distances = pairs.iter().map(|&(value, weight)| (side * (value - median), weight));
            let distances: Vec<_> = distances.filter(|pair| pair.0 > 0.0).collect();
            (count(&distances) > few, Tail::of(distances, few))
        });
        let tail = |(is_ample, own): (bool, Option<Tail>), other: (bool, Option<Tail>)| {
            let borrowed = other.1.filter(|_| other.0).unwrap_or(Tail::OF_FLAG);
            own.filter(|own| is_ample || own.start < borrowed.start).unwrap_or(borrowed)
        };
        // In a few rows, a constant may be chance.
        let is_known = few > 0.0 || low.0 || high.0;
        Self { median, tails: is_known.then(|| [tail(low, high), tail(high, low)]) }
    }

    /// The steps by which `value` lies beyond a fence; 0 if it is within them, or missing.
    pub(super) fn excess(&self, value: f64) -> f64 {
        let steps = |tails: &[Tail; 2]| {
            tails[usize::from(value > self.median)].steps_to((value - self.median).abs())
        };
        self.tails.as_ref().map_or(0.0, |tails| (steps(tails) - STEPS_TO_FENCE).max(0.0))
    }

    /// The highest [`excess`](Self::excess) in each row of a graph, whose columns have these `fences`.
    pub(super) fn export<'g>(fences: &[Self], x: Tensor<'g>) -> Tensor<'g> {
        const ENDLESS: Tail = Tail { start: 0.0, step: f64::INFINITY, growth: 1.0 };
        let distance = x - Vec::from_iter(fences.iter().map(|own| own.median));
        let of_tail = |part: fn(Tail) -> f64| {
            let side = |side: usize| {
                Vec::from_iter(
                    fences.iter().map(|own| part(own.tails.map_or(ENDLESS, |own| own[side]))),
                )
            };
            distance.above(0.0).choose(side(1), side(0))
        };
        let even = (distance.abs() - of_tail(|own| own.start)) / of_tail(|own| own.step);
        let growth = of_tail(|own| own.growth);
        let growing = (even * (growth - 1.0) / growth + 1.0).ln() / growth.ln();
        // Nearer to 1 than this, the logarithms would be all rounding.
        let steps = even.below(STEPS_TO_FENCE).or(growth.below(1.0 + 1e-9)).choose(even, growing);
        (steps - STEPS_TO_FENCE).filled(0.0).highest().max(0.0)
    }

    pub(super) fn is_sound(&self) -> bool {
        let is_sound = |tail: &Tail| {
            (tail.start + tail.step).is_finite()
                && tail.step > 0.0
                && (1.0..=MOST_GROWTH).contains(&tail.growth)
        };
        self.median.is_finite() && self.tails.iter().flatten().all(is_sound)
    }
}
