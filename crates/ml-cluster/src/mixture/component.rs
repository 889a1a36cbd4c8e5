//! One Gaussian, and its density over a block of rows.
//!
//! Rows lie side by side in vector lanes, so a row's result never depends on its batch.

use std::f64::consts::TAU;
use std::ops::Range;

use ml_core::Features;
use ml_core::graph::Tensor;
use ml_core::nalgebra::DMatrix;
use ml_linalg::{Cholesky, dot, exp_in_place, vectorised};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(super) const BLOCK: usize = 64;
/// One number for each row of a block.
pub(super) type Lanes = [f64; BLOCK];

/// Up to [`BLOCK`] rows, column by column. The last row fills any lanes that are left.
pub(super) fn load(x: Features<'_>, rows: Range<usize>) -> Vec<Lanes> {
    let mut block = vec![[0.0; BLOCK]; x.ncols()];
    for (lane, row) in rows.clone().enumerate() {
        x.for_each_stored(row, |j, cell| block[j][lane] = cell);
    }
    for column in &mut block {
        let last = column[rows.len() - 1];
        column[rows.len()..].fill(last);
    }
    block
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Gaussian {
    pub(super) weight: f64,
    pub(super) mean: Vec<f64>,
    /// The whole matrix, or only its diagonal.
    pub(super) covariance: Vec<f64>,
}

/// A Gaussian that is ready to give densities.
#[derive(Debug, Clone)]
pub(super) struct Component {
    pub(super) gaussian: Gaussian,
    /// The inverse of the Cholesky factor row after row, or only its diagonal.
    pub(super) whitener: Vec<f64>,
    /// The logarithm of the weight times the density at the mean.
    peak: f64,
    /// The whitened way from the first component's mean, if all can share the rows as that one whitens them.
    from_first: Option<Vec<f64>>,
}

impl Gaussian {
    fn whitener(&self) -> Option<Vec<f64>> {
        let (width, covariance) = (self.mean.len(), &self.covariance);
        if covariance.len() == width {
            return Some(covariance.iter().map(|variance| variance.sqrt().recip()).collect());
        }
        let factor = Cholesky::new(DMatrix::from_row_slice(width, width, covariance))?;
        Some(factor.inverse_upper().data.into())
    }
}

impl Component {
    /// Gives `None` unless each covariance is positive definite and all is finite.
    pub(super) fn all(gaussians: Vec<Gaussian>) -> Option<Vec<Self>> {
        // From further away, whitened rows would lack the digits that tell near components apart.
        const FARTHEST: f64 = 1e3;
        let (first, count) = (gaussians.first()?, gaussians.len());
        let (width, cells) = (first.mean.len(), first.covariance.len());
        if count == 1
            || cells == width
            || gaussians.iter().any(|own| own.covariance != first.covariance)
        {
            let tasks = gaussians.into_par_iter().with_min_len((1 << 12) / cells + 1);
            return tasks
                .map(|own| own.whitener().and_then(|whitener| Self::new(own, whitener, None)))
                .collect();
        }
        let whitener = first.whitener()?;
        let from_first = |own: &Gaussian| {
            let way = Vec::from_iter(own.mean.iter().zip(&first.mean).map(|(a, b)| a - b));
            let white = Vec::from_iter(whitener.chunks_exact(width).map(|row| dot(row, &way)));
            (dot(&white, &white) < FARTHEST * FARTHEST).then_some(white)
        };
        let ways: Option<Vec<_>> = gaussians.iter().map(from_first).collect();
        let mut ways = ways.into_iter().flatten();
        gaussians.into_iter().map(|own| Self::new(own, whitener.clone(), ways.next())).collect()
    }

    fn new(gaussian: Gaussian, whitener: Vec<f64>, from_first: Option<Vec<f64>>) -> Option<Self> {
        let width = gaussian.mean.len();
        let step = if whitener.len() == width { 1 } else { width + 1 };
        let log_scale: f64 = whitener.iter().step_by(step).map(|cell| cell.ln()).sum();
        let peak = gaussian.weight.ln() + log_scale - 0.5 * width as f64 * TAU.ln();
        let finite = whitener.iter().chain(&gaussian.mean).chain([&peak]).all(|x| x.is_finite());
        finite.then_some(Self { gaussian, whitener, peak, from_first })
    }

    /// The logarithm of its weight times its density, in a graph.
    pub(super) fn export<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        let (centred, width) = (x - &self.gaussian.mean[..], self.gaussian.mean.len());
        let white = match self.whitener.len() == width {
            true => centred * &self.whitener[..],
            false => centred.times(&DMatrix::from_column_slice(width, width, &self.whitener)),
        };
        white.square().sum() * -0.5 + self.peak
    }

    /// Turns standard normal `noise` into a draw from this Gaussian.
    pub(super) fn colour(&self, noise: &mut [f64]) {
        let width = noise.len();
        for i in 0..width {
            noise[i] = match self.whitener.len() == width {
                true => noise[i] / self.whitener[i],
                false => {
                    let row = &self.whitener[i * width..];
                    (noise[i] - dot(&row[..i], &noise[..i])) / row[i]
                }
            };
        }
        ml_linalg::add_scaled(noise, 1.0, &self.gaussian.mean);
    }

    /// Sets `white` to the deviations of a `block` from the mean, times a whitener that is not diagonal.
    #[inline(always)]
    fn whiten(&self, block: &[Lanes], white: &mut [Lanes]) {
        subtract(block, &self.gaussian.mean, white);
        for (i, factors) in self.whitener.chunks_exact(block.len()).enumerate().rev() {
            let mut sums = [0.0; BLOCK];
            for (factor, column) in factors[..=i].iter().zip(&*white) {
                for lane in 0..BLOCK {
                    sums[lane] += factor * column[lane];
                }
            }
            white[i] = sums;
        }
    }

    /// `white` is room to work in, unless it holds the rows that components share.
    #[inline(always)]
    fn log_densities(&self, block: &[Lanes], white: &mut [Lanes]) -> Lanes {
        let mut squares = [0.0; BLOCK];
        if self.whitener.len() == block.len() {
            for ((column, &mean), &factor) in
                block.iter().zip(&self.gaussian.mean).zip(&self.whitener)
            {
                add_squares(&mut squares, column, |cell| factor * (cell - mean));
            }
        } else if let Some(way) = &self.from_first {
            for (column, way) in white.iter().zip(way) {
                add_squares(&mut squares, column, |cell| cell - way);
            }
        } else {
            self.whiten(block, white);
            for column in &*white {
                add_squares(&mut squares, column, |cell| cell);
            }
        }
        for square in &mut squares {
            *square = self.peak - 0.5 * *square;
        }
        squares
    }
}

#[inline(always)]
fn add_squares(squares: &mut Lanes, column: &Lanes, map: impl Fn(f64) -> f64) {
    // Keeps the compiler from vectorising across columns instead of along them.
    std::hint::black_box(());
    for lane in 0..BLOCK {
        let white = map(column[lane]);
        squares[lane] += white * white;
    }
}

#[inline(always)]
pub(super) fn subtract(block: &[Lanes], mean: &[f64], deviations: &mut [Lanes]) {
    for ((out, column), mean) in deviations.iter_mut().zip(block).zip(mean) {
        for lane in 0..BLOCK {
            out[lane] = column[lane] - mean;
        }
    }
}

/// Fills `shares` with each component's responsibility for each row, and returns the log densities,
/// which are not finite after an overflow. `scratch` is as long as `block`.
pub(super) fn expect(
    components: &[Component],
    block: &[Lanes],
    scratch: &mut [Lanes],
    shares: &mut [Lanes],
) -> Lanes {
    // Smaller shares become 0, since products of them would be subnormal and slow.
    const LEAST_LOG_SHARE: f64 = -300.0;
    vectorised(
        #[inline(always)]
        || {
            let (mut highest, mut totals) = ([f64::NEG_INFINITY; BLOCK], [0.0; BLOCK]);
            if components[0].from_first.is_some() {
                components[0].whiten(block, scratch);
            }
            for (component, logs) in components.iter().zip(&mut *shares) {
                *logs = component.log_densities(block, scratch);
                for lane in 0..BLOCK {
                    highest[lane] = highest[lane].max(logs[lane]);
                }
            }
            for shares in &mut *shares {
                let mut kept = [0.0; BLOCK];
                for lane in 0..BLOCK {
                    let log = shares[lane] - highest[lane];
                    kept[lane] = if log > LEAST_LOG_SHARE { 1.0 } else { 0.0 };
                    shares[lane] = log.max(LEAST_LOG_SHARE);
                }
                exp_in_place(shares);
                for lane in 0..BLOCK {
                    shares[lane] *= kept[lane];
                    totals[lane] += shares[lane];
                }
            }
            for shares in shares {
                for lane in 0..BLOCK {
                    shares[lane] /= totals[lane];
                }
            }
            std::array::from_fn(|lane| highest[lane] + totals[lane].ln())
        },
    )
}
