//! Selectors that need no model.

use ml_core::nalgebra::DMatrix;
use ml_core::statistics::Moments;
use ml_core::{Abilities, Context, Result, Samples, ScaleInvariance, Step, Target, check};
use rayon::prelude::*;

use super::{FeatureScore, SelectionModel, highest};
use crate::steps::columnwise::any_input;

ml_core::settings! {
    /// Drops the columns whose variance is not above a threshold; by default, the constant ones. A
    /// category is dropped only if it has one level.
    ///
    /// ```
    /// use ml_data::{VarianceThreshold, prelude::*};
    ///
    /// assert_eq!(VarianceThreshold::new().fit(&dmatrix![0.1, 1.0; 0.1, 2.0])?.kept(), [1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct VarianceThreshold {
        /// The variance that a column must pass, in its own units. Raise it to drop nearly constant
        /// columns too, such as very rare flags.
        threshold: f64 = 0.0,
    }
}

impl Step for VarianceThreshold {
    type Model = SelectionModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<SelectionModel> {
        check::non_negative("threshold", self.threshold)?;
        data.check("VarianceThreshold", &any_input())?;
        let moments = Moments::of_columns(data.x(), data.weights())?;
        let least = |j| if data.kinds().get(j).is_category() { 0.0 } else { self.threshold.sqrt() };
        SelectionModel::new(
            data.kinds(),
            (0..data.ncols()).filter(|&j| moments[j].deviation > least(j)).collect(),
        )
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        if self.threshold > 0.0 { next.scale_invariance(ScaleInvariance::None) } else { next }
    }
}

ml_core::settings! {
    /// Drops each column of numbers that is strongly correlated with an earlier one that was kept.
    ///
    /// A missing cell counts as its column's mean. Categories are all kept. Sparse features are refused.
    ///
    /// ```
    /// use ml_data::{CorrelationThreshold, prelude::*};
    ///
    /// let celsius_fahrenheit_rain = dmatrix![0.0, 32.0, 5.0; 10.0, 50.0, 0.0; 20.0, 68.0, 4.0];
    /// assert_eq!(CorrelationThreshold::new().fit(&celsius_fahrenheit_rain)?.kept(), [0, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct CorrelationThreshold {
        /// The magnitude of Pearson's correlation above which the later column goes. Lower it to
        /// drop looser copies too.
        threshold: f64 = 0.95,
    }
}

impl Step for CorrelationThreshold {
    type Model = SelectionModel;

    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<SelectionModel> {
        check::unit_interval("threshold", self.threshold)?;
        data.check("CorrelationThreshold", &any_input().sparse(false))?;
        let (moments, x) = (Moments::of_columns(data.x(), data.weights())?, data.x().to_dense());
        // Each column gets length 1, so that a dot product is a correlation.
        let units = DMatrix::from_fn(x.nrows(), x.ncols(), |row, column| {
            let Moments { weight, mean, deviation, .. } = moments[column];
            let cell = (x[(row, column)] - mean) / deviation * (data.weight(row) / weight).sqrt();
            if cell.is_finite() && !data.kinds().get(column).is_category() { cell } else { 0.0 }
        });
        let mut kept: Vec<usize> = Vec::new();
        for column in 0..data.ncols() {
            context.report("columns", column, data.ncols())?;
            let repeats = |&other: &usize| {
                units.column(other).dot(&units.column(column)).abs() > self.threshold
            };
            if !kept.par_iter().with_min_len(64).any(repeats) {
                kept.push(column);
            }
        }
        SelectionModel::new(data.kinds(), kept)
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next.sparse(false)
    }
}

ml_core::settings! {
    /// Keeps the columns that each say most about the target. Of equals, it keeps the earliest.
    ///
    /// ```
    /// use ml_data::{SelectKBest, prelude::*};
    ///
    /// let x = dmatrix![5.0, 1.0; 3.0, 2.0; 3.0, 8.0; 5.0, 9.0];
    /// let data = Dataset::classification(&x, &["a", "a", "b", "b"])?;
    /// assert_eq!(SelectKBest::new().k(1).learn(&data, &Context::new())?.kept(), [1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct SelectKBest {
        /// The most columns to keep. Choose it by a search over the whole pipeline.
        k: usize = 10,
        /// What the columns are judged by: correlation, f, chi2 or mutual_info. Use chi2 for
        /// counts, and mutual_info for categories or curved relations.
        score_func: FeatureScore = FeatureScore::F,
    }
}

impl Step for SelectKBest {
    type Model = SelectionModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<SelectionModel> {
        check::at_least("k", self.k, 1)?;
        SelectionModel::new(data.kinds(), highest(&self.score_func.of(data)?, self.k))
    }

    fn abilities(&self, mut next: Abilities) -> Abilities {
        next.categories &= self.score_func.input().categories;
        if self.score_func == FeatureScore::ChiSquare {
            next.scale_invariance = next.scale_invariance.min(ScaleInvariance::Uniform);
            next = next.non_negative(true).shift_invariant(false);
        }
        next
    }
}
