//! Standardisation: (x − mean) / standard deviation, column by column.

use ml_core::statistics::Moments;
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Model, OwnedFeatures, Result,
    Samples, ScaleInvariance, Step, Target, Transformer, check,
};
use serde::{Deserialize, Serialize};

use super::columnwise;

/// A deviation below this share of the mean is rounding, as between 0.3 and 0.1 + 0.2.
const ROUNDING: f64 = 4.0 * f64::EPSILON;

ml_core::settings! {
    /// Gives each column of numbers mean 0 and variance 1, by the weighted training rows.
    ///
    /// Missing cells and category columns pass unchanged, and a constant column is only centred.
    ///
    /// ```
    /// use ml_data::{StandardScaler, prelude::*};
    ///
    /// let scaler = StandardScaler::new().fit(&dmatrix![10.0; 30.0])?;
    /// assert_eq!(scaler.transform(&dmatrix![40.0])?.to_dense(), dmatrix![2.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct StandardScaler {
        /// Subtract the mean. Turn this off for sparse features, which it would make dense.
        with_mean: bool = true,
        /// Divide by the standard deviation.
        with_std: bool = true,
    }
}

fn refuse_centring_sparse(x: Features<'_>, centres: bool) -> Result<()> {
    if centres && x.is_sparse() {
        let message = "centring would make sparse features dense; use with_mean(false)";
        return Err(Error::Unsupported(message.to_owned()));
    }
    Ok(())
}

impl Step for StandardScaler {
    type Model = ScalerModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<ScalerModel> {
        data.check("StandardScaler", &columnwise::any_input())?;
        refuse_centring_sparse(data.x(), self.with_mean)?;
        let column = |(moments, kind): (Moments, ColumnKind)| {
            let is_number = !kind.is_category();
            let varies = moments.deviation > ROUNDING * moments.mean.abs();
            Scaling {
                kind,
                centre: if is_number && self.with_mean { moments.mean } else { 0.0 },
                scale: if is_number && self.with_std && varies { moments.deviation } else { 1.0 },
            }
        };
        let moments = Moments::of_columns(data.x(), data.weights())?;
        Ok(ScalerModel {
            columns: moments.into_iter().zip(data.kinds().iter()).map(column).collect(),
        })
    }

    fn abilities(&self, mut next: Abilities) -> Abilities {
        next.sparse &= !self.with_mean;
        next.shift_invariant |= self.with_mean;
        if self.with_std {
            next.scale_invariance = ScaleInvariance::PerColumn;
        }
        next
    }
}

/// A fitted scaler: (x − centre) / scale for each column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Scaling>", into = "Vec<Scaling>")]
pub struct ScalerModel {
    columns: Vec<Scaling>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Scaling {
    kind: ColumnKind,
    centre: f64,
    scale: f64,
}

impl ScalerModel {
    /// What is subtracted from each column.
    pub fn centres(&self) -> Vec<f64> {
        self.columns.iter().map(|column| column.centre).collect()
    }

    /// What each column is then divided by.
    pub fn scales(&self) -> Vec<f64> {
        self.columns.iter().map(|column| column.scale).collect()
    }
}

impl Model for ScalerModel {
    fn n_features(&self) -> usize {
        self.columns.len()
    }
}

impl Transformer for ScalerModel {
    fn output_kinds(&self) -> ColumnKinds {
        self.columns.iter().map(|column| column.kind).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        refuse_centring_sparse(x, self.columns.iter().any(|column| column.centre != 0.0))?;
        let sources: Vec<_> = (0..self.columns.len()).collect();
        columnwise::apply(x, sources.len(), &sources, |j, cell| {
            (cell - self.columns[j].centre) / self.columns[j].scale
        })
    }
}

impl TryFrom<Vec<Scaling>> for ScalerModel {
    type Error = Error;
    fn try_from(columns: Vec<Scaling>) -> Result<Self> {
        let sound = |c: &Scaling| c.centre.is_finite() && c.scale.is_finite() && c.scale > 0.0;
        check::saved(columns.iter().all(sound), "a scale is not a positive number")?;
        Ok(Self { columns })
    }
}

impl From<ScalerModel> for Vec<Scaling> {
    fn from(model: ScalerModel) -> Self {
        model.columns
    }
}
