//! Fisher's discriminant axes: the directions in which class means differ most, relative to the spread
//! within the classes.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::matrix_by_blocks;
use ml_core::scores::argmax;
use ml_core::{
    Abilities, ColumnKinds, Context, Error, Features, Model, OwnedFeatures, Result, Samples,
    ScaleInvariance, Step, Target, TargetView, Transformer, check,
};
use ml_linalg::{PackedRows, Svd};
use serde::{Deserialize, Serialize};

use super::Shrinkage;
use super::density::{DiscriminantModel, Normals};
use super::estimate::{Sharing, estimate};
use super::whitening::Units;

ml_core::settings! {
    /// A step that projects rows onto the axes of linear discriminant analysis, along which each class
    /// has unit variance. It needs a target of classes.
    ///
    /// On each axis, the class mean that lies farthest out is positive.
    ///
    /// ```
    /// use ml_bayes::{LdaProjection, prelude::*};
    ///
    /// let x = dmatrix![0.0, 1.0; 1.0, 9.0; 0.5, 4.0; 5.0, 2.0; 6.0, 7.0];
    /// let data = Dataset::classification(&x, &[0, 0, 0, 1, 1])?;
    /// let axis = LdaProjection::new().fit_dataset(&data)?.transform(&x)?.to_dense();
    /// assert!(axis.ncols() == 1 && axis[1] < 0.0 && axis[3] > 0.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct LdaProjection {
        /// The most axes to keep, of which there are fewer than classes and no more than columns.
        /// Use 2 to draw the classes.
        n_components: Option<usize> = None,
        /// How far a covariance is pulled towards a diagonal one: if_needed, auto, or 0 to 1. Use
        /// auto if there are only a few rows for each column.
        shrinkage: Shrinkage = Shrinkage::IfNeeded,
    }
}

impl LdaProjection {
    /// The axes of a linear `model` that was fitted without priors, which spares a second pass over its rows.
    #[doc(hidden)]
    pub fn of_model(&self, model: &DiscriminantModel) -> Result<LdaProjectionModel> {
        if model.0.density.whitenings.len() > 1 {
            return Err(Error::Unsupported("axes need one covariance for all classes".to_owned()));
        }
        self.axes(&model.0.density, &model.0.priors)
    }

    /// Each class has one of the `shares` of the weight.
    fn axes(&self, normals: &Normals, shares: &[f64]) -> Result<LdaProjectionModel> {
        check::at_least("n_components", self.n_components.unwrap_or(1), 1)?;
        let whitening = normals.whitening(0);
        let mut white: Vec<_> = normals.means.iter().map(|mean| whitening.apply(mean)).collect();
        // Standard units are centred only to the rounding of an offset, which could turn an axis round.
        let parts = white.iter().enumerate().map(|(class, mean)| mean * shares[class]);
        let center = parts.reduce(|a, b| a + b).unwrap_or_default();
        white.iter_mut().for_each(|mean| *mean -= &center);
        let svd = Svd::new(&DMatrix::from_fn(white.len(), whitening.width(), |k, j| {
            shares[k].sqrt() * white[k][j]
        }))?;
        let count =
            self.n_components.unwrap_or(usize::MAX).min(white.len() - 1).min(whitening.width());
        let axis = |direction: ml_core::nalgebra::DVectorView<'_, f64>| {
            let positions: Vec<f64> = white.iter().map(|mean| mean.dot(&direction)).collect();
            // Of two means that are equally far out but for rounding, the first decides.
            let reach =
                positions.iter().enumerate().map(|(k, at)| at.abs() * (1.0 - 1e-6 * k as f64));
            let sign = positions[argmax(reach)].signum();
            whitening.apply_transposed((direction * sign).as_slice())
        };
        let total = svd.values.norm_squared().max(f64::MIN_POSITIVE);
        Axes {
            directions: svd.v.column_iter().take(count).flat_map(axis).collect(),
            shares: svd.values.iter().take(count).map(|value| value * value / total).collect(),
            units: normals.units.clone(),
        }
        .try_into()
    }
}

impl Step for LdaProjection {
    type Model = LdaProjectionModel;

    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<Self::Model> {
        data.check("LdaProjection", &Abilities::new())?;
        let TargetView::Classes(y) = data.target().view() else {
            return Err(Error::Unsupported("LdaProjection needs a target of classes".to_owned()));
        };
        let (data, _) = data.with_target(y.clone())?.with_present_classes()?;
        let normals = estimate(&data, Sharing::Pooled, self.shrinkage, context)?;
        let shares =
            Vec::from_iter(data.class_totals().iter().map(|own| own / data.total_weight()));
        self.axes(&normals, &shares)
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        let own = next.missing_values(false).categories(false).sparse(false).non_negative(false);
        own.shift_invariant(true).scale_invariance(ScaleInvariance::PerColumn)
    }
}

/// A fitted [`LdaProjection`]. Its output is `f64`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Axes")]
pub struct LdaProjectionModel(Axes);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Axes {
    units: Units,
    /// Axis after axis, in standard units.
    directions: Vec<f64>,
    shares: Vec<f64>,
}

impl TryFrom<Axes> for LdaProjectionModel {
    type Error = Error;
    fn try_from(axes: Axes) -> Result<Self> {
        let whole = !axes.shares.is_empty()
            && axes.directions.len() == axes.shares.len() * axes.units.width();
        check::saved(whole && axes.units.is_sound(), "the axes do not fit the columns")?;
        Ok(Self(axes))
    }
}

impl LdaProjectionModel {
    /// The axes, features × components. A row's coordinates are its products with them, less the centre's.
    pub fn axes(&self) -> DMatrix<f64> {
        let Axes { units, directions, shares } = &self.0;
        let cells = directions.chunks(units.width()).flat_map(|axis| units.restore_slopes(axis).0);
        DMatrix::from_iterator(units.n_features(), shares.len(), cells)
    }

    /// The row whose coordinates are 0, which is the mean of the training rows.
    pub fn center(&self) -> Vec<f64> {
        self.0.units.restore(&[])
    }

    /// Each axis's share of the variance between the class means.
    pub fn explained_variance_ratio(&self) -> &[f64] {
        &self.0.shares
    }
}

impl Model for LdaProjectionModel {
    fn n_features(&self) -> usize {
        self.0.units.n_features()
    }
}

impl Transformer for LdaProjectionModel {
    fn output_kinds(&self) -> ColumnKinds {
        ColumnKinds::numbers(self.0.shares.len())
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        const BLOCK: usize = 256;
        x.check_width(self.n_features())?;
        x.check_finite()?;
        let Axes { units, directions, shares } = &self.0;
        let axes = PackedRows::new(directions, units.width());
        let output = matrix_by_blocks(x.nrows(), shares.len(), BLOCK, |rows, out| {
            axes.dot_products(&units.standardise(x, rows), out);
        });
        check::no_overflow(&output)?;
        Ok(output.into())
    }
}

impl Export for LdaProjectionModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let Axes { units, directions, shares } = &self.0;
        Ok(units
            .export(x)
            .times(&DMatrix::from_column_slice(units.width(), shares.len(), directions))
            .into())
    }
}
