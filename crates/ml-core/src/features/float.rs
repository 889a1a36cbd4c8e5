//! The two float types that features may have.

use std::fmt::{Debug, Display};
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use nalgebra::Scalar;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Features, Matrix, OwnedFeatures, OwnedMatrix};

mod sealed {
    #[allow(unreachable_pub)]
    pub trait Sealed {}
}

/// `f32` or `f64`. Sums, model coefficients and predictions are `f64` for both.
pub trait Float:
    sealed::Sealed
    + Scalar
    + Copy
    + Default
    + Debug
    + Display
    + PartialOrd
    + Send
    + Sync
    + Serialize
    + DeserializeOwned
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
{
    /// Zero.
    const ZERO: Self;
    /// The gap between 1 and the next larger value.
    const EPSILON: f64;

    /// The same value as an `f64`.
    fn to_f64(self) -> f64;
    /// The nearest value of this type.
    fn from_f64(value: f64) -> Self;
    /// Whether this is NaN, which marks a missing value.
    fn is_nan(self) -> bool;
    /// Whether this is neither NaN nor infinite.
    fn is_finite(self) -> bool;

    #[doc(hidden)]
    fn wrap(matrix: Matrix<'_, Self>) -> Features<'_>;
    #[doc(hidden)]
    fn wrap_owned(matrix: OwnedMatrix<Self>) -> OwnedFeatures;
}

macro_rules! float {
    ($float:ident, $variant:ident) => {
        impl sealed::Sealed for $float {}

        impl Float for $float {
            const ZERO: Self = 0.0;
            const EPSILON: f64 = $float::EPSILON as f64;

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as $float
            }
            #[inline(always)]
            fn is_nan(self) -> bool {
                $float::is_nan(self)
            }
            #[inline(always)]
            fn is_finite(self) -> bool {
                $float::is_finite(self)
            }
            fn wrap(matrix: Matrix<'_, Self>) -> Features<'_> {
                Features::$variant(matrix)
            }
            fn wrap_owned(matrix: OwnedMatrix<Self>) -> OwnedFeatures {
                OwnedFeatures::$variant(matrix)
            }
        }
    };
}

float!(f32, F32);
float!(f64, F64);
