//! One Gaussian, and its density over a block of rows.
//!
//! Rows lie side by side in vector lanes, so a row's result never depends on its batch.

use std::f64::consts::TAU;
use std::ops::Range;

use ml_core::Features;
use ml_core::graph::Tensor;
use ml_core::nalgebra::DMatrix;
use ml_linalg::{Cholesky, exp_in_place, vectorised};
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
}

impl Component {
    /// Gives `None` unless the covariance is positive definite and all is finite.
    pub(super) fn new(gaussian: Gaussian) -> Option<Self> {
        let (width, covariance) = (gaussian.mean.len(), &gaussian.covariance);
        let (whitener, step): (Vec<f64>, _) = if covariance.len() == width {
            (covariance.iter().map(|variance| variance.sqrt().recip()).collect(), 1)
        } else {
            let factor = Cholesky::new(DMatrix::from_row_slice(width, width, covariance))?;
            (factor.inverse_lower().transpose().data.into(), width + 1)
        };
        let log_scale: f64 = whitener.iter().step_by(step).map(|cell| cell.ln()).sum();
        let peak = gaussian.weight.ln() + log_scale - 0.5 * width as f64 * TAU.ln();
        let finite = whitener.iter().chain(&gaussian.mean).chain([&peak]).all(|x| x.is_finite());
        finite.then_some(Self { gaussian, whitener, peak })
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
                    (noise[i] - ml_linalg::dot(&row[..i], &noise[..i])) / row[i]
                }
            };
        }
        ml_linalg::add_scaled(noise, 1.0, &self.gaussian.mean);
    }

    #[inline(always)]
    fn log_densities(&self, block: &[Lanes], deviations: &mut [Lanes]) -> Lanes {
        let (width, mut squares) = (block.len(), [0.0; BLOCK]);
        let is_diagonal = self.whitener.len() == width;
        if is_diagonal {
            for ((column, mean), factor) in
                block.iter().zip(&self.gaussian.mean).zip(&self.whitener)
            {
                for lane in 0..BLOCK {
                    let white = factor * (column[lane] - mean);
                    squares[lane] += white * white;
                }
            }
        } else {
            subtract(block, &self.gaussian.mean, deviations);
        }
        for i in 0..if is_diagonal { 0 } else { width } {
            let (factors, columns) = (&self.whitener[i * width..][..=i], &deviations[..=i]);
            let mut white = [0.0; BLOCK];
            for (factor, column) in factors.iter().zip(columns) {
                for lane in 0..BLOCK {
                    white[lane] += factor * column[lane];
                }
            }
            for lane in 0..BLOCK {
                squares[lane] += white[lane] * white[lane];
            }
        }
        for square in &mut squares {
            *square = self.peak - 0.5 * *square;
        }
        squares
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
