//! The affine map that every linear model predicts with.

use std::ops::Range;

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::matrix_by_blocks;
use ml_core::scores::from_margins;
use ml_core::{Error, Features, PresentClasses, Result, check};
use serde::{Deserialize, Serialize};

use crate::Design;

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
        let block = CELLS_PER_TASK / design.cells_per_row();
        let values = matrix_by_blocks(x.nrows(), outputs, block, |rows, out| {
            if !x.is_sparse() {
                return self.apply_dense(x, rows, out);
            }
            for (row, out) in rows.zip(out.chunks_exact_mut(outputs)) {
                out.copy_from_slice(&self.levels);
                design.for_each_stored(row, |column, value| self.add(column, value, out));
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

    fn apply_dense(&self, x: Features<'_>, rows: Range<usize>, out: &mut [f64]) {
        let mut cells = vec![0.0; rows.len() * x.ncols()];
        x.copy_rows(rows, &mut cells);
        for (row, out) in cells.chunks_exact(x.ncols()).zip(out.chunks_exact_mut(self.levels.len()))
        {
            let shifted = row.iter().zip(&self.origin).map(|(cell, origin)| cell - origin);
            if let [level] = self.levels[..] {
                let terms = shifted.zip(self.coefficients.as_slice());
                out[0] = terms.fold(level, |sum, (value, weight)| sum + value * weight);
            } else {
                out.copy_from_slice(&self.levels);
                shifted.enumerate().for_each(|(column, value)| self.add(column, value, out));
            }
        }
    }

    #[inline(always)]
    fn add(&self, column: usize, value: f64, out: &mut [f64]) {
        let weights = &self.coefficients.as_slice()[column * out.len()..];
        out.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += value * weight);
    }
}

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
