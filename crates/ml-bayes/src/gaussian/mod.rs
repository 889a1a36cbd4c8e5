//! Discriminant analysis: each class is a multivariate normal distribution (Hastie, Tibshirani and
//! Friedman, *The Elements of Statistical Learning*, section 4.3).

mod density;
mod estimate;
mod export;
mod projection;
mod whitening;

use ml_core::settings::{IntoSetting, Parameter, Value};
use ml_core::{Abilities, Classes, Context, Learner, Result, Samples, ScaleInvariance};

pub use density::DiscriminantModel;
pub use projection::{LdaProjection, LdaProjectionModel};

use crate::model::Joint;
use estimate::{Sharing, estimate};

/// How far a covariance is pulled towards the diagonal of the pooled covariance. A builder method takes a
/// plain number too.
///
/// scikit-learn pulls a fixed share towards a multiple of the identity, which depends on the columns' units.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Shrinkage {
    /// Not at all if there are more rows than columns to estimate it from, and else as by `Auto`.
    IfNeeded,
    /// By the estimate of Ledoit and Wolf (2004), and at least by the share of dimensions that the rows
    /// cannot span.
    Auto,
    /// By this share, from 0 to 1.
    Fixed(f64),
}

impl IntoSetting<Shrinkage> for f64 {
    fn into_setting(self) -> Shrinkage {
        Shrinkage::Fixed(self)
    }
}

impl Parameter for Shrinkage {
    fn expected() -> String {
        "if_needed, auto, or a number from 0 to 1".to_owned()
    }

    fn to_value(&self) -> Value {
        match self {
            Self::IfNeeded => Value::parse("if_needed"),
            Self::Auto => Value::parse("auto"),
            Self::Fixed(share) => share.to_value(),
        }
    }

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::None => Some(Self::Fixed(0.0)),
            _ if value.is_word("if_needed") => Some(Self::IfNeeded),
            _ if value.is_word("auto") => Some(Self::Auto),
            _ => f64::from_value(value).map(Self::Fixed),
        }
    }
}

fn abilities() -> Abilities {
    Abilities::new().missing_values(true).scale_invariance(ScaleInvariance::PerColumn)
}

macro_rules! discriminant_analysis {
    ($(#[$meta:meta])* $learner:ident, $sharing:expr) => {
        ml_core::settings! {
            $(#[$meta])*
            ///
            /// Constant columns are ignored, and collinear ones do no harm. Missing cells at training are
            /// filled by ten rounds of expectation-maximisation.
            pub struct $learner {
                /// How far a covariance is pulled towards a diagonal one: if_needed, auto, or 0
                /// to 1. Use auto if there are only a few rows for each column.
                shrinkage: Shrinkage = Shrinkage::IfNeeded,
                /// The share of each class; if none, its share of the training rows. Set it if the
                /// classes will have other shares where the model is used.
                priors: Option<Vec<f64>> = None,
            }
        }

        impl Learner for $learner {
            type Target = Classes;
            type Model = DiscriminantModel;

            fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
                data.check(stringify!($learner), &abilities())?;
                let density = |data: &Samples<'_, Classes>| estimate(data, $sharing, self.shrinkage, context);
                Joint::fit(data, self.priors.as_deref(), density).map(DiscriminantModel)
            }

            fn abilities(&self) -> Abilities {
                abilities()
            }
        }
    };
}

discriminant_analysis! {
    /// Normal classes that share one covariance, which makes the boundaries linear. For the projection,
    /// see [`LdaProjection`].
    ///
    /// ```
    /// use ml_bayes::{LinearDiscriminantAnalysis, prelude::*};
    ///
    /// let x = dmatrix![0.0; 2.0; 6.0; 8.0];
    /// let model = LinearDiscriminantAnalysis::new().fit(&x, &["low", "low", "high", "high"])?;
    /// assert_eq!(model.predict(&dmatrix![3.9; 4.1])?, ["low", "high"]);
    /// # Ok::<(), Error>(())
    /// ```
    LinearDiscriminantAnalysis, Sharing::Pooled
}

discriminant_analysis! {
    /// Normal classes that each have their own covariance, which makes the boundaries quadratic.
    ///
    /// ```
    /// use ml_bayes::{QuadraticDiscriminantAnalysis, prelude::*};
    ///
    /// let x = dmatrix![-1.0; 1.0; -9.0; 9.0];
    /// let model = QuadraticDiscriminantAnalysis::new().fit(&x, &["near", "near", "far", "far"])?;
    /// assert_eq!(model.predict(&dmatrix![-7.0; 0.5; 7.0])?, ["far", "near", "far"]);
    /// # Ok::<(), Error>(())
    /// ```
    QuadraticDiscriminantAnalysis, Sharing::PerClass
}
