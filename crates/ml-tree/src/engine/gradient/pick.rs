//! Choosing among the gains of many splits, with noise if that is wanted.
//!
//! The noise is applied twice, as in CatBoost (Prokhorenkova et al., 2018). One draw for each place
//! chooses a feature's threshold. The features then compete on the true score of that threshold plus
//! a fresh draw, so that one with many thresholds gains nothing from having had many draws.

use std::sync::LazyLock;

use ml_core::random;
use rand::RngExt;

use crate::engine::sort::coarse;

/// The low bits that [`coarse`] leaves free for a place.
const PLACE_BITS: u32 = 28;
/// The places that read one run of [`DRAWS`], and the number of points at which a run may start.
const RUN: usize = 1 << 11;

/// Sums of twelve uniform numbers: nearly normal with deviation 1, and never negative.
static DRAWS: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let mut generator = random::stream(random::DEFAULT_SEED, 0);
    (0..2 * RUN).map(|_| (0..12).map(|_| generator.random::<f64>()).sum()).collect()
});

/// The noise of one search for a split.
#[derive(Debug, Clone, Copy)]
pub(super) struct Noise {
    pub deviation: f64,
    pub seed: u64,
}

/// A feature's best split.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pick {
    rank: u64,
    pub gain: f64,
    pub feature: usize,
    /// The index of its group, and its index there.
    pub member: (usize, usize),
    /// Its index among the feature's gains.
    pub place: usize,
}

/// The split with the greater rank, or else with the first feature.
#[inline]
pub(super) fn better(a: Option<Pick>, b: Option<Pick>) -> Option<Pick> {
    let rank = |pick: &Option<Pick>| pick.map(|pick| (pick.rank, !pick.feature));
    if rank(&b) > rank(&a) { b } else { a }
}

/// The best of a feature's `gains` that exceed `least`; of equals, the first.
#[inline(always)]
pub(super) fn pick(
    gains: &[f64],
    (unsplit, least): (f64, f64),
    noise: Noise,
    (feature, member): (usize, (usize, usize)),
) -> Option<Pick> {
    const LAST: usize = (1 << PLACE_BITS) - 1;
    // With the place in the low bits, a plain maximum finds it, and that vectorises.
    let key = |gain: f64, score: f64, place: usize| {
        let key = (coarse(score) << PLACE_BITS | (LAST - place) as u64) as i64;
        if gain > least { key } else { -1 }
    };
    let noisy = |gain: f64, draw: f64| (gain + unsplit).abs().sqrt() + noise.deviation * draw;
    let draws = |run: usize| {
        let seed = random::task_seed(noise.seed, (feature as u64) << PLACE_BITS | run as u64);
        &DRAWS[seed as usize % RUN..][..RUN]
    };
    let mut best = -1;
    if noise.deviation == 0.0 {
        for (place, &gain) in gains.iter().enumerate() {
            best = best.max(key(gain, gain, place));
        }
    } else {
        for (run, gains) in gains.chunks(RUN).enumerate() {
            for (at, (&gain, &draw)) in gains.iter().zip(draws(run)).enumerate() {
                best = best.max(key(gain, noisy(gain, draw), run * RUN + at));
            }
        }
    }
    let place = LAST - (usize::try_from(best & (i64::MIN | LAST as i64)).ok()?);
    let gain = gains[place];
    let rank = coarse(if noise.deviation == 0.0 { gain } else { noisy(gain, draws(LAST)[0]) });
    Some(Pick { rank, gain, feature, member, place })
}
