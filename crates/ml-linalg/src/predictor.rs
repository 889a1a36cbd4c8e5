//! The affine map that every linear model predicts with.

use std::ops::Range;

use ml_core::graph::{Answers, Tensor};
use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::{matrix_by_blocks, row_blocks};
use ml_core::scores::from_margins;
use ml_core::{Error, Features, Matrix, PresentClasses, Result, check, with_matrix};
use pulp::bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Design, WideColumns, load_tile, vectorised};

/// levels + coefficients × (x − origin).
///
/// Keeping the origin of the fit avoids the cancellation between a huge intercept and huge terms that
/// columns far from zero would cause.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedPredictor", into = "SavedPredictor")]
pub struct LinearPredictor {
    /// Outputs × features.
    coefficients: DMatrix<f64>,
    origin: Vec<f64>,
    levels: Vec<f64>,
    intercepts: Vec<f64>,
}

impl LinearPredictor {
    /// `levels` are the outputs at `origin`. Fails if anything is not finite.
    pub fn new(coefficients: DMatrix<f64>, origin: &[f64], levels: Vec<f64>) -> Result<Self> {
        let at_zero = |(output, level): (usize, &f64)| {
            level - coefficients.row(output).iter().zip(origin).map(|(w, x)| w * x).sum::<f64>()
        };
        let intercepts: Vec<f64> = levels.iter().enumerate().map(at_zero).collect();
        // A value that is not finite anywhere reaches an intercept.
        check::no_overflow(&intercepts)?;
        Ok(Self { coefficients, origin: origin.to_vec(), levels, intercepts })
    }

    /// From `parameters` of outputs × the columns of `design`.
    pub fn from_parameters(design: &Design<'_>, parameters: &DMatrix<f64>) -> Result<Self> {
        let features = design.features();
        let level = |output| if features.start > 0 { parameters[(output, 0)] } else { 0.0 };
        let levels = (0..parameters.nrows()).map(level).collect();
        Self::new(parameters.columns_range(features).into_owned(), design.origin(), levels)
    }

    /// Outputs × features.
    pub fn coefficients(&self) -> &DMatrix<f64> {
        &self.coefficients
    }

    /// The outputs where every feature is 0.
    pub fn intercepts(&self) -> &[f64] {
        &self.intercepts
    }

    /// Rows × outputs. Each sum runs from the first column to the last, so its bits depend neither on
    /// the batch nor on whether zeros are stored.
    pub fn apply(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        const CELLS_PER_TASK: usize = 1 << 15;
        x.check_width(self.origin.len())?;
        let (outputs, design) = (self.levels.len(), Design::shifted(x, self.origin.clone()));
        let block =
            (CELLS_PER_TASK / design.cells_per_row().max(outputs)).max(1).next_multiple_of(TILE);
        if !x.is_sparse() && x.nrows() >= TILE / 2 {
            let mut values = on_huge_pages(vec![0.0; x.nrows() * outputs]);
            let are_finite =
                row_blocks(&mut values, x.nrows(), block).enumerate().all(|(at, out)| {
                    Arch::new().dispatch(DenseRows { predictor: self, x, first: at * block, out })
                });
            let values = DMatrix::from_vec(x.nrows(), outputs, values);
            return if are_finite {
                Ok(values)
            } else {
                x.check_finite().and(Err(Error::overflow()))
            };
        }
        // Laying out the coefficients must cost less than it saves.
        let is_wide =
            x.is_sparse() && outputs > 2 && x.nrows() * design.cells_per_row() > 4 * x.ncols();
        let wide = is_wide.then(|| WideColumns::new(&self.coefficients));
        let values = matrix_by_blocks(x.nrows(), outputs, block, |rows, out| {
            if let Some(wide) = &wide {
                self.apply_sparse(wide, &design, rows, out);
            } else {
                rows.zip(out.chunks_exact_mut(outputs))
                    .for_each(|(row, out)| self.apply_row(&design, row, out));
            }
        });
        check::no_overflow(values.as_slice()).or_else(|error| x.check_finite().and(Err(error)))?;
        Ok(values)
    }

    /// The outputs as scores, rows × all classes. A single output is the margin of the second of two
    /// present classes; otherwise each has its own.
    pub fn class_scores(&self, x: Features<'_>, classes: &PresentClasses) -> Result<DMatrix<f64>> {
        let outputs = self.apply(x)?;
        let scores = if outputs.ncols() == 1 { from_margins(outputs.as_slice()) } else { outputs };
        Ok(classes.expand(scores, f64::NEG_INFINITY))
    }

    /// As [`apply`](Self::apply), in a graph.
    #[doc(hidden)]
    pub fn export<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        (x - &self.origin[..]).times(&self.coefficients.transpose()) + &self.levels[..]
    }

    /// As [`class_scores`](Self::class_scores), in a graph.
    #[doc(hidden)]
    pub fn export_scores<'g>(&self, x: Tensor<'g>, classes: &PresentClasses) -> Answers<'g> {
        Answers::of_classes(self.export(x), self.levels.len(), classes)
    }

    fn apply_row(&self, design: &Design<'_>, row: usize, out: &mut [f64]) {
        let weights = self.coefficients.as_slice();
        if let [mut sum] = self.levels[..] {
            design.for_each_stored(row, |column, value| sum += value * weights[column]);
            return out.fill(sum);
        }
        out.copy_from_slice(&self.levels);
        design.for_each_stored(row, |column, value| {
            let weights = &weights[column * out.len()..];
            out.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += value * weight);
        });
    }

    fn apply_sparse(
        &self,
        wide: &WideColumns,
        design: &Design<'_>,
        rows: Range<usize>,
        out: &mut [f64],
    ) {
        let (outputs, mut sums) = (self.levels.len(), wide.column_of_zeros());
        vectorised(
            #[inline(always)]
            || {
                for (row, out) in rows.zip(out.chunks_exact_mut(outputs)) {
                    sums[..outputs].copy_from_slice(&self.levels);
                    wide.combine(design, row, &mut sums);
                    out.copy_from_slice(&sums[..outputs]);
                }
            },
        );
    }
}

/// The dense rows from the `first`, and a column for each of their outputs. It says whether all came out finite.
struct DenseRows<'a> {
    predictor: &'a LinearPredictor,
    x: Features<'a>,
    first: usize,
    out: Vec<&'a mut [f64]>,
}

impl WithSimd for DenseRows<'_> {
    type Output = bool;

    /// The rows of a tile lie side by side in vector lanes.
    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> bool {
        let (height, outputs) = (self.out[0].len(), self.out.len());
        let mut tile = vec![[0.0; TILE]; self.x.ncols()];
        for start in (0..height).step_by(TILE) {
            let rows = self.first + start..self.first + height.min(start + TILE);
            with_matrix!(self.x, x => if let Matrix::Dense(x) = x { load_tile(x, rows, &mut tile) });
            for output in (0..outputs / 4 * 4).step_by(4) {
                self.apply_tile::<S, 4>(simd, &tile, start, output);
            }
            for output in outputs / 4 * 4..outputs {
                self.apply_tile::<S, 1>(simd, &tile, start, output);
            }
        }
        self.out.iter().all(|column| ml_core::simd::all(column, f64::is_finite))
    }
}

impl DenseRows<'_> {
    /// Computes `N` outputs from the `first`, for the tile at `start`, two vectors of rows at a time.
    #[inline(always)]
    fn apply_tile<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        tile: &[[f64; TILE]],
        start: usize,
        first: usize,
    ) {
        let LinearPredictor { coefficients, origin, levels, .. } = self.predictor;
        let mut found = [[0.0; TILE]; N];
        for part in (0..size_of::<[f64; TILE]>() / size_of::<S::f64s>()).step_by(2) {
            let mut sums = [[simd.splat_f64s(0.0); 2]; N];
            for k in 0..N {
                sums[k] = [simd.splat_f64s(levels[first + k]); 2];
            }
            let weights = coefficients.as_slice().chunks_exact(levels.len());
            for ((cells, &origin), weights) in tile.iter().zip(origin).zip(weights) {
                let (cells, weights) =
                    (cast_slice::<_, S::f64s>(cells), &weights[first..first + N]);
                for half in 0..2 {
                    let shifted = simd.sub_f64s(cells[part + half], simd.splat_f64s(origin));
                    for k in 0..N {
                        let term = simd.mul_f64s(shifted, simd.splat_f64s(weights[k]));
                        sums[k][half] = simd.add_f64s(sums[k][half], term);
                    }
                }
            }
            for k in 0..N {
                cast_slice_mut(&mut found[k])[part..part + 2].copy_from_slice(&sums[k]);
            }
        }
        for (column, found) in self.out[first..].iter_mut().zip(found) {
            match column[start..].first_chunk_mut() {
                Some(whole) => *whole = found,
                None => column[start..].iter_mut().zip(found).for_each(|(out, own)| *out = own),
            }
        }
    }
}

/// Rows that are predicted together.
const TILE: usize = 16;

#[derive(Serialize, Deserialize)]
struct SavedPredictor {
    origin: Vec<f64>,
    values_at_origin: Vec<f64>,
    /// Those of the first output, then those of the next.
    coefficients: Vec<f64>,
}

impl From<LinearPredictor> for SavedPredictor {
    fn from(LinearPredictor { coefficients, origin, levels, .. }: LinearPredictor) -> Self {
        Self {
            origin,
            values_at_origin: levels,
            coefficients: coefficients.transpose().data.into(),
        }
    }
}

impl TryFrom<SavedPredictor> for LinearPredictor {
    type Error = Error;
    fn try_from(saved: SavedPredictor) -> Result<Self> {
        let (outputs, features) = (saved.values_at_origin.len(), saved.origin.len());
        let filled = outputs.checked_mul(features) == Some(saved.coefficients.len());
        check::saved(filled && outputs * features > 0, "the coefficients have the wrong shape")?;
        let coefficients = DMatrix::from_row_slice(outputs, features, &saved.coefficients);
        Self::new(coefficients, &saved.origin, saved.values_at_origin)
            .map_err(|_| Error::Damaged("a coefficient is not finite".to_owned()))
    }
}
