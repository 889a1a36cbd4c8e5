//! The linear map that PCA and the truncated SVD both fit.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::{
    Abilities, ColumnKinds, Convergence, Error, Features, Model, OwnedFeatures, Result,
    ScaleInvariance, Transformer, Warning, check,
};
use ml_linalg::{LinearPredictor, View, dot, multiply};
use serde::{Deserialize, Serialize};

/// The components from [`Pca`](crate::Pca) or [`TruncatedSvd`](crate::TruncatedSvd). It transforms a row
/// into its coordinates along them.
///
/// The largest loading of each component, or the first of several, is positive.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Projection", into = "Projection")]
pub struct ProjectionModel {
    pub(crate) facts: Projection,
    map: LinearPredictor,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Projection {
    /// The row whose coordinates are 0.
    pub(crate) center: Vec<f64>,
    /// What is subtracted before multiplying: the centre's cell, or 0 where that loses no digits.
    pub(crate) origin: Vec<f64>,
    /// One after another.
    pub(crate) components: Vec<f64>,
    pub(crate) singular_values: Vec<f64>,
    pub(crate) variances: Vec<f64>,
    pub(crate) total_variance: f64,
    pub(crate) whiten: bool,
    pub(crate) convergence: Convergence,
}

impl Projection {
    /// What each coordinate is divided by, or 0 if whitening it would only magnify rounding.
    fn units(&self) -> impl Iterator<Item = f64> {
        self.variances.iter().map(|&variance| match self.whiten {
            false => 1.0,
            true if variance > 1e-26 * self.total_variance => variance.sqrt(),
            true => 0.0,
        })
    }

    pub(crate) fn into_model(self) -> Result<ProjectionModel> {
        let width = self.center.len();
        let numbers = self.variances.iter().chain(&self.singular_values);
        check::no_overflow(numbers.chain([&self.total_variance]))?;
        let mut coefficients = self.components.clone();
        for (component, unit) in coefficients.chunks_exact_mut(width).zip(self.units()) {
            component
                .iter_mut()
                .for_each(|cell| *cell = if unit > 0.0 { *cell / unit } else { 0.0 });
        }
        let offset: Vec<f64> = self.origin.iter().zip(&self.center).map(|(a, b)| a - b).collect();
        let levels = coefficients.chunks_exact(width).map(|own| dot(own, &offset)).collect();
        let coefficients = DMatrix::from_row_slice(self.variances.len(), width, &coefficients);
        let map = LinearPredictor::new(coefficients, &self.origin, levels)?;
        Ok(ProjectionModel { facts: self, map })
    }
}

impl ProjectionModel {
    /// The number of components.
    pub fn n_components(&self) -> usize {
        self.facts.variances.len()
    }

    /// The orthonormal components, components × features.
    pub fn components(&self) -> DMatrix<f64> {
        self.view().to_matrix()
    }

    /// What is subtracted from each column: its mean for PCA, and 0 for the truncated SVD.
    pub fn mean(&self) -> &[f64] {
        &self.facts.center
    }

    /// The variance of the training rows along each component. For PCA, the divisor is one less than
    /// their number or weight, if that is at least 2.
    pub fn explained_variance(&self) -> &[f64] {
        &self.facts.variances
    }

    /// The share of all variance that lies along each component.
    pub fn explained_variance_ratio(&self) -> Vec<f64> {
        let total = self.facts.total_variance.max(f64::MIN_POSITIVE);
        self.facts.variances.iter().map(|variance| (variance / total).min(1.0)).collect()
    }

    /// The singular value of each component, largest first.
    pub fn singular_values(&self) -> &[f64] {
        &self.facts.singular_values
    }

    /// The rows that have these coordinates and nothing outside the components.
    pub fn inverse_transform<'a>(
        &self,
        coordinates: impl Into<Features<'a>>,
    ) -> Result<DMatrix<f64>> {
        let coordinates = coordinates.into();
        check::count("columns, one for each component", self.n_components(), coordinates.ncols())?;
        coordinates.check_finite()?;
        let mut scores = coordinates.to_dense();
        scores.column_iter_mut().zip(self.facts.units()).for_each(|(mut own, unit)| own *= unit);
        let mut rows = multiply(&scores, self.view());
        let center = DVector::from_column_slice(self.mean()).transpose();
        rows.row_iter_mut().for_each(|mut row| row += &center);
        check::no_overflow(rows.as_slice()).map(|()| rows)
    }

    fn view(&self) -> View<'_, f64> {
        View::row_major(&self.facts.components, self.n_components(), self.n_features())
    }
}

impl Model for ProjectionModel {
    fn summary(&self) -> Option<String> {
        let share: f64 = self.explained_variance_ratio().iter().sum();
        Some(format!("the components hold {:.1}% of the variance", 100.0 * share))
    }

    fn n_features(&self) -> usize {
        self.facts.center.len()
    }

    fn warnings(&self) -> Vec<Warning> {
        crate::lanczos::warnings(self.facts.convergence)
    }
}

impl Transformer for ProjectionModel {
    fn output_kinds(&self) -> ColumnKinds {
        ColumnKinds::numbers(self.n_components())
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        Ok(self.map.apply(x)?.into())
    }
}

impl From<ProjectionModel> for Projection {
    fn from(model: ProjectionModel) -> Self {
        model.facts
    }
}

impl TryFrom<Projection> for ProjectionModel {
    type Error = Error;
    fn try_from(saved: Projection) -> Result<Self> {
        let (count, width) = (saved.variances.len(), saved.center.len());
        let fits = count.checked_mul(width) == Some(saved.components.len())
            && (saved.singular_values.len(), saved.origin.len()) == (count, width);
        check::saved(fits && count * width > 0, "the components have the wrong shape")?;
        saved.into_model().map_err(|_| Error::Damaged("a number is not finite".to_owned()))
    }
}

/// The abilities of a step that mixes complete columns into dense ones, followed by `next`.
pub(crate) fn mixing_abilities(mut next: Abilities, centers: bool, unitless: bool) -> Abilities {
    next.scale_invariance = match unitless {
        true => ScaleInvariance::Uniform,
        false => next.scale_invariance.min(ScaleInvariance::Uniform),
    };
    next.missing_values(false)
        .categories(false)
        .non_negative(false)
        .sparse(true)
        .shift_invariant(centers)
}

impl Export for ProjectionModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(self.map.export(x).into())
    }
}
