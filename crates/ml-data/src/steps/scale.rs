//! Scalers: (x − centre) / scale, column by column.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::statistics::{Moments, map_columns, quantile};
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Function, Model, OwnedFeatures,
    Result, Samples, ScaleInvariance, Source, Step, Target, Transformer, check,
};
use serde::{Deserialize, Serialize};

use super::columnwise;
use super::summaries::Extent;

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
        /// Whether to subtract the mean. Turn it off for sparse features, which it would make
        /// dense.
        with_mean: bool = true,
        /// Whether to divide by the standard deviation. Turn it off if the columns share one unit,
        /// and their spreads should count.
        with_std: bool = true,
    }
}

ml_core::settings! {
    /// Maps each column of numbers so that its training values run from 0 to 1.
    ///
    /// Missing cells and category columns pass unchanged, and a constant column becomes 0.
    ///
    /// ```
    /// use ml_data::{MinMaxScaler, prelude::*};
    ///
    /// let scaler = MinMaxScaler::new().fit(&dmatrix![10.0; 30.0])?;
    /// assert_eq!(scaler.transform(&dmatrix![15.0])?.to_dense(), dmatrix![0.25]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct MinMaxScaler {
        /// Whether to keep zero where it is, and divide by the largest magnitude. Turn it on for
        /// sparse features.
        keep_zero: bool = false,
    }
}

ml_core::settings! {
    /// Gives each column of numbers median 0 and interquartile range 1, which outliers do not move.
    ///
    /// A column whose quartiles are equal is divided by its standard deviation; scikit-learn leaves it in
    /// its own units. Missing cells and category columns pass unchanged.
    ///
    /// ```
    /// use ml_data::{RobustScaler, prelude::*};
    ///
    /// let scaler = RobustScaler::new().fit(&dmatrix![1.0; 2.0; 3.0; 4.0; 900.0])?;
    /// assert_eq!(scaler.transform(&dmatrix![5.0])?.to_dense(), dmatrix![1.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct RobustScaler {
        /// Whether to subtract the median. Turn it off for sparse features, which it would make
        /// dense.
        with_centering: bool = true,
        /// Whether to divide by the interquartile range. Turn it off if the columns share one unit,
        /// and their spreads should count.
        with_scaling: bool = true,
    }
}

/// Fits a scaler whose `measure` gives the centre and the spread of each column.
fn learn_scaler<T: Target>(
    name: &str,
    data: &Samples<'_, T>,
    (centers, scales): (bool, bool),
    measure: impl FnOnce() -> Result<Vec<(f64, f64)>>,
) -> Result<ScalerModel> {
    data.check(name, &columnwise::any_input())?;
    refuse_centering_sparse(data.x(), centers)?;
    let measures = measure()?;
    check::no_overflow(measures.iter().flat_map(|(center, spread)| [center, spread]))?;
    let column = |((center, spread), kind): ((f64, f64), ColumnKind)| {
        if kind.is_category() {
            return Scaling { kind, center: 0.0, scale: 1.0 };
        }
        Scaling {
            kind: ColumnKind::Number,
            center: if centers { center } else { 0.0 },
            scale: if scales && spread > ROUNDING * center.abs() { spread } else { 1.0 },
        }
    };
    Ok(ScalerModel { columns: measures.into_iter().zip(data.kinds().iter()).map(column).collect() })
}

fn behind_scaler(mut next: Abilities, (centers, scales): (bool, bool)) -> Abilities {
    next.sparse &= !centers;
    next.shift_invariant = centers || next.shift_invariant;
    if scales {
        next.scale_invariance = ScaleInvariance::PerColumn;
    }
    next
}

impl Step for StandardScaler {
    type Model = ScalerModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<ScalerModel> {
        learn_scaler("StandardScaler", data, (self.with_mean, self.with_std), || {
            let columns = Moments::of_columns(data.x(), data.weights())?;
            Ok(columns.iter().map(|column| (column.mean, column.deviation)).collect())
        })
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        behind_scaler(next, (self.with_mean, self.with_std))
    }
}

impl Step for MinMaxScaler {
    type Model = ScalerModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<ScalerModel> {
        let measure = |(least, most): (f64, f64)| {
            if self.keep_zero { (0.0, most.max(-least)) } else { (least, most - least) }
        };
        learn_scaler("MinMaxScaler", data, (!self.keep_zero, true), || {
            Ok(Extent::of_columns(data).into_iter().map(Extent::ends).map(measure).collect())
        })
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        let shift_invariant = !self.keep_zero;
        behind_scaler(next, (!self.keep_zero, true)).shift_invariant(shift_invariant)
    }
}

impl Step for RobustScaler {
    type Model = ScalerModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<ScalerModel> {
        let measure = |_, pairs: &mut [(f64, f64)]| {
            let [low, median, high] = [0.25, 0.5, 0.75].map(|q| quantile(pairs, q).unwrap_or(0.0));
            let apart = high - low > ROUNDING * median.abs();
            (median, if apart { high - low } else { Moments::of(pairs.iter().copied()).deviation })
        };
        learn_scaler("RobustScaler", data, (self.with_centering, self.with_scaling), || {
            Ok(map_columns(data.x(), data.weights(), measure))
        })
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        behind_scaler(next, (self.with_centering, self.with_scaling))
    }
}

fn refuse_centering_sparse(x: Features<'_>, centers: bool) -> Result<()> {
    if centers && x.is_sparse() {
        let message = "centring would make sparse features dense; turn it off";
        return Err(Error::Unsupported(message.to_owned()));
    }
    Ok(())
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
    center: f64,
    scale: f64,
}

impl ScalerModel {
    /// The scaler that has this (centre, scale) for each column of numbers.
    pub fn new(columns: impl IntoIterator<Item = (f64, f64)>) -> Result<Self> {
        let column = |(center, scale)| Scaling { kind: ColumnKind::Number, center, scale };
        Vec::from_iter(columns.into_iter().map(column)).try_into()
    }

    #[inline(always)]
    pub(super) fn scaled(&self, column: usize, cell: f64) -> f64 {
        (cell - self.columns[column].center) / self.columns[column].scale
    }

    /// What is subtracted from each column.
    pub fn centers(&self) -> Vec<f64> {
        self.columns.iter().map(|column| column.center).collect()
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

    fn output_names(&self, input: &[String]) -> Vec<String> {
        input.to_vec()
    }

    fn sources(&self) -> Vec<Source> {
        let source = |(j, own): (usize, &Scaling)| match own.center {
            _ if own.kind.is_category() => Source::same(j),
            0.0 => Source::of(j, Function::Same, "scaled").scaled(0.0, own.scale),
            center => Source::of(j, Function::Same, "standardised").scaled(center, own.scale),
        };
        self.columns.iter().enumerate().map(source).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        refuse_centering_sparse(x, self.columns.iter().any(|column| column.center != 0.0))?;
        columnwise::apply_each(x, self.columns.len(), |j, cell| self.scaled(j, cell))
    }
}

impl TryFrom<Vec<Scaling>> for ScalerModel {
    type Error = Error;
    fn try_from(columns: Vec<Scaling>) -> Result<Self> {
        let sound = |c: &Scaling| c.center.is_finite() && c.scale.is_finite() && c.scale > 0.0;
        check::saved(columns.iter().all(sound), "a scale is not a positive number")?;
        Ok(Self { columns })
    }
}

impl From<ScalerModel> for Vec<Scaling> {
    fn from(model: ScalerModel) -> Self {
        model.columns
    }
}

impl Export for ScalerModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(((x - self.centers()) / self.scales()).into())
    }
}
