//! Preprocessing steps. Each keeps the float type of its input, and sparse input stays sparse.

mod columnwise;
mod impute;
mod one_hot;
mod scale;

pub use impute::{ImputeStrategy, ImputerModel, SimpleImputer};
pub use one_hot::{DropLevel, Indicator, OneHotEncoder, OneHotModel};
pub use scale::{ScalerModel, StandardScaler};
