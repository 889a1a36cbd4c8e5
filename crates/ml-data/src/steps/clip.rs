//! Pulling extreme values in.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::statistics::{map_columns, quantile};
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Function, Model, OwnedFeatures,
    Result, Samples, Source, Step, Target, Transformer, check,
};
use serde::{Deserialize, Serialize};

use super::columnwise;

ml_core::settings! {
    /// Keeps each column of numbers between two of its training quantiles, and a margin beyond them.
    ///
    /// `tail(0.25).margin(1.5)` gives Tukey's fences. A column whose two quantiles are equal, such as a
    /// rare flag, is kept within its training range instead, so that it does not become constant.
    ///
    /// ```
    /// use ml_data::{OutlierClipper, prelude::*};
    ///
    /// let x = dmatrix![1.0; 2.0; 3.0; 4.0; 900.0];
    /// let clipped = OutlierClipper::new().tail(0.25).margin(1.5).fit(&x)?.transform(&x)?;
    /// assert_eq!(clipped.to_dense(), dmatrix![1.0; 2.0; 3.0; 4.0; 7.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct OutlierClipper {
        /// The share of the rows beyond each quantile. Raise it to pull in more rows.
        tail: f64 = 0.01,
        /// How far beyond the quantiles values may lie, in units of the distance between them.
        /// Raise it to pull in only gross outliers.
        margin: f64 = 0.0,
    }
}

impl OutlierClipper {
    fn limits(&self, pairs: &mut [(f64, f64)]) -> Option<(f64, f64)> {
        let (low, high) = (quantile(pairs, self.tail)?, quantile(pairs, 1.0 - self.tail)?);
        if low == high {
            return quantile(pairs, 0.0).zip(quantile(pairs, 1.0));
        }
        Some((low - self.margin * (high - low), high + self.margin * (high - low)))
    }
}

impl Step for OutlierClipper {
    type Model = ClipperModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<ClipperModel> {
        if !(0.0..0.5).contains(&self.tail) {
            return Err(Error::parameter("tail", self.tail, "at least 0 and below 0.5"));
        }
        check::non_negative("margin", self.margin)?;
        data.check("OutlierClipper", &columnwise::any_input())?;
        let columns = map_columns(data.x(), data.weights(), |column, pairs| {
            let kind = data.kinds().get(column);
            let limits = if kind.is_category() { None } else { self.limits(pairs) };
            let (low, high) = limits.unwrap_or((f64::MIN, f64::MAX));
            Limits { kind, low: low.max(f64::MIN), high: high.min(f64::MAX) }
        });
        Ok(ClipperModel { columns })
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next
    }
}

/// A fitted [`OutlierClipper`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Limits>", into = "Vec<Limits>")]
pub struct ClipperModel {
    columns: Vec<Limits>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Limits {
    kind: ColumnKind,
    low: f64,
    high: f64,
}

impl ClipperModel {
    /// The least and the greatest value that each column keeps.
    pub fn limits(&self) -> Vec<(f64, f64)> {
        self.columns.iter().map(|column| (column.low, column.high)).collect()
    }
}

impl Model for ClipperModel {
    fn n_features(&self) -> usize {
        self.columns.len()
    }
}

impl Transformer for ClipperModel {
    fn output_kinds(&self) -> ColumnKinds {
        self.columns.iter().map(|column| column.kind).collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        input.to_vec()
    }

    fn sources(&self) -> Vec<Source> {
        Source::each_number(&self.output_kinds(), Function::Rising("clipped value"), "clipped")
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        columnwise::apply_each(x, self.columns.len(), |j, cell| {
            cell.clamp(self.columns[j].low, self.columns[j].high)
        })
    }
}

impl TryFrom<Vec<Limits>> for ClipperModel {
    type Error = Error;
    fn try_from(columns: Vec<Limits>) -> Result<Self> {
        check::saved(columns.iter().all(|c| c.low <= c.high), "clipping limits are out of order")?;
        Ok(Self { columns })
    }
}

impl From<ClipperModel> for Vec<Limits> {
    fn from(model: ClipperModel) -> Self {
        model.columns
    }
}

impl Export for ClipperModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let (lows, highs): (Vec<_>, Vec<_>) = self.limits().into_iter().unzip();
        Ok(x.clamp(lows, highs).into())
    }
}
