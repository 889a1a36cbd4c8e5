//! Distances, computed in one way for every search method.
//!
//! Searches compare keys, which order pairs as their distances do but need no root. A key is summed in
//! `f64` from the first column to the last, so it is the same for dense and sparse rows.

use ml_core::{Error, Features, Result};
use serde::{Deserialize, Serialize};

ml_core::choice! {
    /// How far apart two rows are.
    pub enum DistanceMetric {
        /// The root of the sum of squared differences.
        Euclidean = "euclidean",
        /// The sum of absolute differences.
        Manhattan = "manhattan",
        /// The largest absolute difference.
        Chebyshev = "chebyshev",
        /// The p-th root of the sum of p-th powers of absolute differences.
        Minkowski = "minkowski",
        /// 1 less the cosine of the angle between the rows. A row of zeros is at 1 from every row.
        Cosine = "cosine",
        /// The features are the distances, with a column for each training row. In a sparse matrix, only the
        /// stored cells can be neighbours.
        Precomputed = "precomputed",
    }
}

impl DistanceMetric {
    /// Whether it depends only on the differences between the cells of two rows.
    pub fn ignores_shifts(self) -> bool {
        !matches!(self, Self::Cosine | Self::Precomputed)
    }
}

/// A [`DistanceMetric`] with its power.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Distance {
    Euclidean,
    Manhattan,
    Chebyshev,
    Minkowski(f64),
    /// Of rows that have been scaled to length 1.
    Cosine,
    /// Read from the cells, so it has no [`key`](Self::key) to compute.
    Precomputed,
}

impl Distance {
    pub(crate) fn new(metric: DistanceMetric, p: f64) -> Result<Self> {
        Ok(match (metric, p) {
            _ if p.is_nan() || p < 1.0 => return Err(Error::parameter("p", p, "at least 1")),
            (DistanceMetric::Euclidean, _) | (DistanceMetric::Minkowski, 2.0) => Self::Euclidean,
            (DistanceMetric::Manhattan, _) | (DistanceMetric::Minkowski, 1.0) => Self::Manhattan,
            (DistanceMetric::Chebyshev, _) | (DistanceMetric::Minkowski, f64::INFINITY) => {
                Self::Chebyshev
            }
            (DistanceMetric::Minkowski, _) => Self::Minkowski(p),
            (DistanceMetric::Cosine, _) => Self::Cosine,
            (DistanceMetric::Precomputed, _) => Self::Precomputed,
        })
    }

    /// Whether boxes around rows bound it, as a tree needs.
    pub(crate) fn suits_tree(self) -> bool {
        !matches!(self, Self::Cosine | Self::Precomputed)
    }

    /// The key of two rows, given as pairs of cells. Pairs of zeros may be left out.
    #[inline(always)]
    pub(crate) fn key(self, pairs: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
        let gaps = pairs.clone().map(|(a, b)| (a - b).abs());
        match self {
            Self::Euclidean => gaps.fold(0.0, add_square),
            Self::Manhattan => gaps.fold(0.0, add),
            Self::Chebyshev => gaps.fold(0.0, larger),
            // Powers of shares of the largest gap stay in range whatever p is.
            Self::Minkowski(p) => match gaps.clone().fold(0.0, larger) {
                largest @ (0.0 | f64::INFINITY) => largest,
                largest => {
                    largest * gaps.map(|gap| power(gap / largest, p)).fold(0.0, add).powf(p.recip())
                }
            },
            Self::Cosine => cosine_key(pairs.fold(0.0, |sum, (a, b)| sum + a * b), || {
                gaps.fold(0.0, add_square)
            }),
            Self::Precomputed => f64::NAN,
        }
    }

    /// The [`key`](Self::key) of `query` with each of up to four row-major `points`.
    #[inline]
    pub(crate) fn few_keys(self, query: &[f64], points: &[f64]) -> [f64; 4] {
        let (width, mut keys) = (query.len(), [0.0; 4]);
        if self.squares_per_key().is_some() && points.len() == 4 * width {
            // Side by side, the additions need not wait for each other.
            let points = [0, 1, 2, 3].map(|k| &points[k * width..][..width]);
            if self == Self::Cosine {
                let mut cosines = [0.0; 4];
                for (j, cell) in query.iter().enumerate() {
                    (0..4).for_each(|k| cosines[k] += cell * points[k][j]);
                    (0..4).for_each(|k| keys[k] = add_square(keys[k], cell - points[k][j]));
                }
                return [0, 1, 2, 3].map(|k| cosine_key(cosines[k], || keys[k]));
            }
            for (j, cell) in query.iter().enumerate() {
                (0..4).for_each(|k| keys[k] = add_square(keys[k], cell - points[k][j]));
            }
        } else {
            for (key, point) in keys.iter_mut().zip(points.chunks_exact(width)) {
                *key = self.key(query.iter().copied().zip(point.iter().copied()));
            }
        }
        keys
    }

    /// The [`key`](Self::key) of `query` with each point of a `tile` that is stored column after column.
    #[inline(always)]
    pub(crate) fn keys(self, query: &[f64], tile: &[f64], keys: &mut [f64]) {
        match self {
            Self::Euclidean => fold_columns(query, tile, keys, of_gaps(add_square)),
            Self::Manhattan => fold_columns(query, tile, keys, of_gaps(add)),
            Self::Chebyshev => fold_columns(query, tile, keys, of_gaps(larger)),
            Self::Cosine => {
                fold_columns(query, tile, keys, |sum, a, b| sum + a * b);
                let mut squares = vec![0.0; keys.len()];
                if keys.iter().any(|&cosine| cosine >= 0.5) {
                    fold_columns(query, tile, &mut squares, of_gaps(add_square));
                }
                for (key, square) in keys.iter_mut().zip(squares) {
                    *key = cosine_key(*key, || square);
                }
            }
            Self::Minkowski(_) | Self::Precomputed => {
                let height = keys.len();
                for (i, key) in keys.iter_mut().enumerate() {
                    *key = self
                        .key(query.iter().copied().zip(tile[i..].iter().step_by(height).copied()));
                }
            }
        }
    }

    /// At most the key of `query` with any point between the corners `low` and `high`, and equal to it
    /// if they coincide. Not for the cosine.
    #[inline(always)]
    pub(crate) fn key_to_box(self, query: &[f64], low: &[f64], high: &[f64]) -> f64 {
        let nearest = |(&cell, (&low, &high)): (&f64, (&f64, &f64))| {
            (cell, larger(low, if cell < high { cell } else { high }))
        };
        let key = self.key(query.iter().zip(low.iter().zip(high)).map(nearest));
        match self {
            // Rounded sums are monotonic in their terms, but rounded powers need not be.
            Self::Minkowski(_) if low != high => key * (1.0 - 1e-10),
            _ => key,
        }
    }

    /// The squared Euclidean distance that no pair with at most this key exceeds, where that is tight
    /// enough to screen by.
    #[inline]
    pub(crate) fn squares_per_key(self) -> Option<f64> {
        match self {
            Self::Euclidean => Some(1.0),
            Self::Cosine => Some(2.0 + 1e-9),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn of_key(self, key: f64) -> f64 {
        if self == Self::Euclidean { key.sqrt() } else { key }
    }

    /// The largest key whose distance is at most `radius`.
    pub(crate) fn key_within(self, radius: f64) -> f64 {
        let mut key = if self == Self::Euclidean { radius * radius } else { radius };
        while key < f64::INFINITY && self.of_key(key.next_up()) <= radius {
            key = key.next_up();
        }
        while self.of_key(key) > radius {
            key = key.next_down();
        }
        key
    }
}

/// The first form keeps the digits of small angles; the second is exact at right angles.
#[inline(always)]
fn cosine_key(cosine: f64, squared_distance: impl FnOnce() -> f64) -> f64 {
    if cosine >= 0.5 { 0.5 * squared_distance() } else { 1.0 - cosine }
}

/// A few products take far less time than a logarithm and an exponential.
#[inline(always)]
fn power(share: f64, p: f64) -> f64 {
    match p as u8 {
        whole @ ..=16 if f64::from(whole) == p => (1..whole).fold(share, |all, _| all * share),
        _ => share.powf(p),
    }
}

#[inline(always)]
fn add(sum: f64, gap: f64) -> f64 {
    sum + gap
}

#[inline(always)]
fn add_square(sum: f64, gap: f64) -> f64 {
    sum + gap * gap
}

/// Unlike `f64::max`, one instruction.
#[inline(always)]
pub(crate) fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn of_gaps(step: impl Fn(f64, f64) -> f64) -> impl Fn(f64, f64, f64) -> f64 {
    move |sum, a, b| step(sum, (a - b).abs())
}

#[inline(always)]
fn fold_columns(
    query: &[f64],
    tile: &[f64],
    keys: &mut [f64],
    step: impl Fn(f64, f64, f64) -> f64,
) {
    // Several registers of sums, so that the additions need not wait for each other.
    let done = fold_groups::<32>(query, tile, keys, 0, &step);
    let done = fold_groups::<8>(query, tile, keys, done, &step);
    fold_groups::<1>(query, tile, keys, done, &step);
}

/// Sums the keys from `start` on in whole groups of `LANES`, side by side, and says where those end.
#[inline(always)]
fn fold_groups<const LANES: usize>(
    query: &[f64],
    tile: &[f64],
    keys: &mut [f64],
    mut start: usize,
    step: &impl Fn(f64, f64, f64) -> f64,
) -> usize {
    let height = keys.len();
    for group in keys[start..].as_chunks_mut::<LANES>().0 {
        let mut sums = [0.0; LANES];
        for (j, cell) in query.iter().enumerate() {
            let column = &tile[j * height + start..][..LANES];
            for i in 0..LANES {
                sums[i] = step(sums[i], *cell, column[i]);
            }
        }
        (*group, start) = (sums, start + LANES);
    }
    start
}

/// Squares that underflow would make all rows seem equal.
pub(crate) fn check_squares_in_range(x: Features<'_>) -> Result<()> {
    const SMALLEST: f64 = 1e-140;
    let any = |test: fn(f64) -> bool| {
        (0..x.nrows()).any(|row| {
            let mut found = false;
            x.for_each_stored(row, |_, cell| found |= test(cell.abs()));
            found
        })
    };
    if any(|size| size >= SMALLEST) || !any(|size| size > 0.0) {
        return Ok(());
    }
    Err(Error::Degenerate("the values are too small to compute with; scale them up".to_owned()))
}
