//! Scaling each row to length 1.

use ml_core::parallel::matrix_by_blocks;
use ml_core::rowwise;
use ml_core::simd::vectorised;
use ml_core::{
    Abilities, ColumnKinds, Context, Features, Matrix, Model, OwnedFeatures, Result, Samples,
    ScaleInvariance, Source, Step, Target, Transformer,
};
use serde::{Deserialize, Serialize};

use super::columnwise;

ml_core::choice! {
    /// How the length of a row is measured.
    #[derive(Serialize, Deserialize)]
    pub enum Norm {
        /// The sum of the magnitudes.
        L1 = "l1",
        /// The Euclidean length.
        L2 = "l2",
        /// The largest magnitude.
        Max = "max",
    }
}

impl Norm {
    fn length(self, values: impl Iterator<Item = f64>) -> f64 {
        match self {
            Self::L1 => values.map(f64::abs).sum(),
            Self::L2 => values.map(|value| value * value).sum::<f64>().sqrt(),
            Self::Max => values.fold(0.0, |largest, value| value.abs().max(largest)),
        }
    }

    /// Divides the values by their length. NaN stays, and so do values that are all zero.
    #[inline(always)]
    pub(super) fn normalise<T>(self, cells: &mut [T], value: impl Fn(&mut T) -> &mut f64) {
        let mut length = self.length(cells.iter_mut().map(|cell| *value(cell)));
        if !(1e-140..1e140).contains(&length) {
            let largest = Self::Max.length(cells.iter_mut().map(|cell| *value(cell)));
            if largest == 0.0 || largest == f64::INFINITY {
                return;
            }
            // In units of the largest, squares cannot overflow.
            cells.iter_mut().for_each(|cell| *value(cell) /= largest);
            length =
                self.length(cells.iter_mut().map(|cell| *value(cell)).filter(|own| !own.is_nan()));
        }
        for cell in cells {
            *value(cell) /= length;
        }
    }
}

ml_core::settings! {
    /// Divides each row by its length. Missing cells stay missing, and a row of zeros stays so.
    ///
    /// ```
    /// use ml_data::{Normalizer, prelude::*};
    ///
    /// let x = dmatrix![3.0, 4.0];
    /// assert_eq!(Normalizer::new().fit(&x)?.transform(&x)?.to_dense(), dmatrix![0.6, 0.8]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct Normalizer {
        /// How a row's length is measured: l2, l1 or max. Use l1 to turn counts into shares.
        norm: Norm = Norm::L2,
    }
}

impl Step for Normalizer {
    type Model = NormalizerModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<NormalizerModel> {
        data.check("Normalizer", &columnwise::any_input().categories(false))?;
        Ok(NormalizerModel { norm: self.norm, n_features: data.ncols() as u32 })
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next.categories(false).shift_invariant(false).scale_invariance(ScaleInvariance::Uniform)
    }
}

/// A fitted [`Normalizer`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NormalizerModel {
    norm: Norm,
    n_features: u32,
}

impl Model for NormalizerModel {
    fn n_features(&self) -> usize {
        self.n_features as usize
    }
}

impl Transformer for NormalizerModel {
    fn output_kinds(&self) -> ColumnKinds {
        ColumnKinds::numbers(self.n_features())
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        input.to_vec()
    }

    fn sources(&self) -> Vec<Source> {
        vec![
            Source::mixed(0..self.n_features(), "each row scaled to a norm of 1");
            self.n_features()
        ]
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        if let Features::F64(Matrix::Dense(_)) = x {
            x.check_width(self.n_features())?;
            x.check_finite_or_missing()?;
            let fill = |rows, out: &mut [f64]| {
                x.copy_rows(rows, out);
                vectorised(
                    #[inline(always)]
                    || {
                        for row in out.chunks_mut(x.ncols()) {
                            self.norm.normalise(row, |cell| cell);
                        }
                    },
                );
            };
            return Ok(matrix_by_blocks(x.nrows(), x.ncols(), 256, fill).into());
        }
        rowwise::apply(x, self.n_features(), self.n_features(), |row, output| {
            output.extend_from_slice(row);
            self.norm.normalise(output, |cell| &mut cell.1);
        })
    }
}
