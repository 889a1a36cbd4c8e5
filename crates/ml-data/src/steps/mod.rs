//! Preprocessing steps. Each keeps the float type of its input, and sparse input stays sparse.

pub(crate) mod bins;
mod by_column;
mod clip;
mod column_map;
pub(crate) mod columnwise;
#[cfg(feature = "dates")]
mod date_parts;
mod duplicates;
mod impute;
mod impute_neighbours;
mod interactions;
mod normalize;
mod one_hot;
mod ordinal;
mod polynomial;
mod power;
mod quantiles;
mod scale;
mod sparse;
mod splines;
pub(crate) mod summaries;
mod target_encoding;
mod tfidf;
mod transformed_target;

use ml_core::nalgebra::DMatrix;
use ml_core::{Error, Result, Target};

pub use bins::{BinStrategy, BinsModel, KBinsDiscretizer};
pub use by_column::{Branch, ColumnTransformer, ColumnTransformerModel, Columns};
pub use clip::{ClipperModel, OutlierClipper};
pub use column_map::{CellMap, ColumnMapModel};
#[cfg(feature = "dates")]
pub use date_parts::{DatePart, DateParts, DatePartsModel};
pub use duplicates::{DropDuplicates, first_occurrences};
pub use impute::{ImputeStrategy, ImputerModel, SimpleImputer};
pub use impute_neighbours::{KnnImputer, KnnImputerModel};
pub use interactions::{Interactions, InteractionsModel};
pub use normalize::{Norm, Normalizer, NormalizerModel};
pub use one_hot::{DropLevel, OneHotEncoder, OneHotModel};
pub use ordinal::{LevelOrder, OrdinalEncoder, OrdinalModel};
pub use polynomial::{PolynomialFeatures, PolynomialModel};
pub use power::{PowerModel, PowerTransformer};
pub use quantiles::{OutputDistribution, QuantileTransformer, QuantileTransformerModel};
pub use scale::{MinMaxScaler, RobustScaler, ScalerModel, StandardScaler};
pub use sparse::{SparseModel, ToSparse};
pub use splines::{LinearSplines, SplineModel};
pub use target_encoding::{TargetEncoder, TargetEncoderModel};
pub use tfidf::{TfidfModel, TfidfTransformer};
pub use transformed_target::{TargetTransform, TransformedTargetModel, TransformedTargetRegressor};

/// The target as columns of numbers, for a `step` that cannot do without.
pub(crate) fn target_columns(step: &str, target: &impl Target) -> Result<DMatrix<f64>> {
    let refusal = || Error::Unsupported(format!("{step} needs a target for every row"));
    target.view().to_columns().ok_or_else(refusal)
}
