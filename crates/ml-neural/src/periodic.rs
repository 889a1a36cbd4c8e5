//! Periodic embeddings of numbers (Gorishniy, Rubachev and Babenko, 2022), which let a network bend as sharply
//! along one column as a tree does.
//!
//! Each number x gives `OUTPUTS` more: Σₖ aₖ · wave(fₖ x + pₖ), where all a, f and p are learned.

use ml_core::simd::each;

use ml_core::random::Generator;
use ml_linalg::vectorised;
use rand::RngExt;

pub(crate) const WAVES: usize = 16;
pub(crate) const OUTPUTS: usize = 3;
/// A wave has a frequency, a phase, and an amplitude in each output.
pub(crate) const PER_WAVE: usize = 2 + OUTPUTS;
pub(crate) const PER_COLUMN: usize = WAVES * PER_WAVE;
/// The columns that are worked on at once.
const LANES: usize = 16;

type Lanes = [f32; LANES];

/// A polynomial within 3% of sin(2π `turns`), and its slope.
#[inline(always)]
fn wave(turns: f32) -> (f32, f32) {
    // Adding this rounds to a whole number.
    const ROUNDER: f32 = (3 << 22) as f32;
    let r = turns - ((turns + ROUNDER) - ROUNDER);
    let square = r * r;
    (r * (6.125 + square * (42.0 * square - 35.0)), 6.125 + square * (210.0 * square - 105.0))
}

pub(crate) fn initialise(parameters: &mut [f32], generator: &mut Generator) {
    let (frequency, amplitude) = (0.2, 0.2);
    for wave in parameters.chunks_exact_mut(PER_WAVE) {
        wave.fill_with(|| generator.random_range(-1.0..1.0));
        wave[0] *= frequency;
        wave[2..].iter_mut().for_each(|own| *own *= amplitude);
    }
}

/// The parameters, which are listed column after column, with those of `LANES` columns side by side.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Waves {
    groups: Vec<[[Lanes; PER_WAVE]; WAVES]>,
    n_columns: usize,
}

#[inline(always)]
fn padded(cells: &[f32]) -> Lanes {
    each(|lane| cells.get(lane).copied().unwrap_or(0.0))
}

impl Waves {
    pub(crate) fn new(parameters: &[f32]) -> Self {
        let n_columns = parameters.len() / PER_COLUMN;
        let mut groups = vec![[[[0.0; LANES]; PER_WAVE]; WAVES]; n_columns.div_ceil(LANES)];
        for (column, own) in parameters.chunks_exact(PER_COLUMN).enumerate() {
            let places = groups[column / LANES].as_flattened_mut().iter_mut();
            places.zip(own).for_each(|(lanes, &value)| lanes[column % LANES] = value);
        }
        Self { groups, n_columns }
    }

    /// Each of the `rows` has `width` cells. It starts with room for the outputs, one of all columns after
    /// another, and the numbers follow those.
    pub(crate) fn embed(&self, rows: &mut [f32], width: usize) {
        let count = self.n_columns;
        vectorised(
            #[inline(always)]
            || {
                for (first, group) in (0..count).step_by(LANES).zip(&self.groups) {
                    let len = LANES.min(count - first);
                    for row in rows.chunks_exact_mut(width) {
                        let x = padded(&row[OUTPUTS * count + first..][..len]);
                        let mut sums = [[0.0; LANES]; OUTPUTS];
                        for [frequency, phase, amplitudes @ ..] in group {
                            let heights: Lanes = each(|j| wave(frequency[j] * x[j] + phase[j]).0);
                            for (sum, amplitude) in sums.iter_mut().zip(amplitudes) {
                                *sum = each(|j| sum[j] + amplitude[j] * heights[j]);
                            }
                        }
                        for (output, sum) in sums.iter().enumerate() {
                            row[output * count + first..][..len].copy_from_slice(&sum[..len]);
                        }
                    }
                }
            },
        );
    }

    /// Adds to the `gradient` of the parameters, given the embedded `rows` and the `slopes` of their cells.
    pub(crate) fn add_gradient(
        &self,
        rows: &[f32],
        slopes: &[f32],
        width: usize,
        gradient: &mut [f32],
    ) {
        let count = self.n_columns;
        let parts = gradient.chunks_mut(LANES * PER_COLUMN).zip(&self.groups);
        for (first, (gradient, group)) in (0..count).step_by(LANES).zip(parts) {
            let len = LANES.min(count - first);
            let of_row = |(row, slopes): (&[f32], &[f32])| -> (Lanes, [Lanes; OUTPUTS]) {
                let part = |cells: &[f32], output| padded(&cells[output * count + first..][..len]);
                (part(row, OUTPUTS), each(|output| part(slopes, output)))
            };
            let cells: Vec<_> =
                rows.chunks_exact(width).zip(slopes.chunks_exact(width)).map(of_row).collect();
            for (index, own) in group.iter().enumerate() {
                let sums = vectorised(
                    #[inline(always)]
                    || gradient_of_wave(own, &cells),
                );
                for (lane, gradient) in gradient.chunks_exact_mut(PER_COLUMN).enumerate() {
                    let places = gradient[index * PER_WAVE..].iter_mut();
                    places.zip(&sums).for_each(|(place, sum)| *place += sum[lane]);
                }
            }
        }
    }
}

#[inline(always)]
fn gradient_of_wave(
    [frequency, phase, a, b, c]: &[Lanes; PER_WAVE],
    cells: &[(Lanes, [Lanes; OUTPUTS])],
) -> [Lanes; PER_WAVE] {
    let mut sums = [[0.0; LANES]; PER_WAVE];
    for (x, slopes) in cells {
        for j in 0..LANES {
            let (height, steepness) = wave(frequency[j] * x[j] + phase[j]);
            let turn =
                steepness * (a[j] * slopes[0][j] + b[j] * slopes[1][j] + c[j] * slopes[2][j]);
            sums[0][j] += turn * x[j];
            sums[1][j] += turn;
            for output in 0..OUTPUTS {
                sums[2 + output][j] += height * slopes[output][j];
            }
        }
    }
    sums
}
