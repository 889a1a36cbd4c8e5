//! How far a value lies beyond the others of its column, in a unit that allows for a long tail.
//!
//! On each side of the median, quantiles give the step over which the share of rows that are left falls
//! to a third, and how much longer each step is than the one before (after Pickands, 1975). The fence is
//! six such steps beyond all but one row in 18, where about one row in 13,000 is left.

use ml_core::statistics::quantile;
use serde::{Deserialize, Serialize};

const STEPS_TO_FENCE: f64 = 6.0;
/// Steps that grow faster than this are the gap to a far group, and not a tail.
const MOST_GROWTH: f64 = 2.0;

/// One side of a column, by distances from its median.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Tail {
    start: f64,
    step: f64,
    growth: f64,
}

impl Tail {
    /// From the distance and weight of each row on that side, if there are any.
    fn of(mut pairs: Vec<(f64, f64)>) -> Option<Self> {
        let rows = pairs.iter().map(|pair| pair.1).sum::<f64>().max(pairs.len() as f64);
        // However few the rows, the farthest must not set its own fence.
        let outer = (1.0 - 1.5 / rows).clamp(0.0, 8.0 / 9.0);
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

/// The fences on both sides of one column.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Fence {
    pub(super) median: f64,
    /// Below and above the median, unless all values are the same.
    tails: Option<[Tail; 2]>,
}

impl Fence {
    /// From (value, weight) pairs, in which NaN is missing.
    pub(super) fn of(pairs: &mut [(f64, f64)]) -> Self {
        let median = quantile(pairs, 0.5).unwrap_or(0.0);
        let [low, high] = [-1.0, 1.0].map(|side: f64| {
            let distances = pairs.iter().map(|&(value, weight)| (side * (value - median), weight));
            Tail::of(distances.filter(|pair| pair.0 > 0.0).collect())
        });
        Self { median, tails: low.or(high).zip(high.or(low)).map(Into::into) }
    }

    /// The steps by which `value` lies beyond a fence; 0 if it is within them, or missing.
    pub(super) fn excess(&self, value: f64) -> f64 {
        let steps = |tails: &[Tail; 2]| {
            tails[usize::from(value > self.median)].steps_to((value - self.median).abs())
        };
        self.tails.as_ref().map_or(0.0, |tails| (steps(tails) - STEPS_TO_FENCE).max(0.0))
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
