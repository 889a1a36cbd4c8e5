//! Random streams that depend on a seed and a task index, never on threads.

use rand::SeedableRng;

/// The seed of every learner and splitter unless the caller sets one.
pub const DEFAULT_SEED: u64 = 0;

/// The generator behind every random choice. Its stream is fixed by its definition.
pub type Generator = rand::rngs::Xoshiro256PlusPlus;

/// The seed for task number `task` (a tree, a fold, a restart) of work seeded by `seed`.
#[inline]
pub fn task_seed(seed: u64, task: u64) -> u64 {
    // Scrambling the seed first keeps (seed, task + 1) and (seed + 1, task) unrelated.
    scramble(scramble(seed).wrapping_add(task))
}

/// The random stream for task number `task` of work seeded by `seed`.
#[inline]
pub fn stream(seed: u64, task: u64) -> Generator {
    Generator::seed_from_u64(task_seed(seed, task))
}

pub(crate) const SPLIT_MIX: [u64; 3] =
    [0x9E37_79B9_7F4A_7C15, 0xBF58_476D_1CE4_E5B9, 0x94D0_49BB_1331_11EB];

/// One step of SplitMix64 (Steele, Lea and Flood, 2014), a bijection.
#[inline]
fn scramble(value: u64) -> u64 {
    let mut z = value.wrapping_add(SPLIT_MIX[0]);
    z = (z ^ (z >> 30)).wrapping_mul(SPLIT_MIX[1]);
    z = (z ^ (z >> 27)).wrapping_mul(SPLIT_MIX[2]);
    z ^ (z >> 31)
}
