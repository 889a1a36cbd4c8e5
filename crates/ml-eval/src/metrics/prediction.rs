//! The kinds of prediction that metrics read, and how each is got from a model.

use ml_core::nalgebra::{DMatrix, Scalar};
use ml_core::{
    Classifier, Features, MultiLabelClassifier, ProbabilisticClassifier, ProbabilisticMultiLabel,
    Regressor, Result, VectorRegressor,
};

/// A model's answers for some rows.
pub trait Prediction: Sized + Send + Sync {
    /// The number of rows.
    fn nrows(&self) -> usize;
    /// The rows of all `parts`, one after another.
    fn concat(parts: &[&Self]) -> Self;
}

/// A model that can give predictions of kind `P`. Every model has this for the kinds that it supports.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot give the `{P}` that this metric needs",
    note = "a classifier without probabilities gets them from `Calibrated::new(learner)`"
)]
pub trait Predicts<P> {
    /// The model's answers for the rows of `x`.
    fn prediction(&self, x: Features<'_>) -> Result<P>;
}

/// A prediction that is a matrix of numbers with a row for each row, and so can be averaged.
pub trait Numeric: Prediction {
    /// The numbers, rows × outputs.
    fn into_matrix(self) -> DMatrix<f64>;
}

impl Numeric for Values {
    fn into_matrix(self) -> DMatrix<f64> {
        DMatrix::from_vec(self.0.len(), 1, self.0)
    }
}

macro_rules! numeric {
    ($($kind:ident),*) => {$(
        impl Numeric for $kind {
            fn into_matrix(self) -> DMatrix<f64> {
                self.0
            }
        }
    )*};
}

numeric!(VectorValues, Scores, Probabilities, LabelProbabilities);

trait ByRows: Sized {
    fn height(&self) -> usize;
    fn stack(parts: Vec<&Self>) -> Self;
}

impl<T: Copy> ByRows for Vec<T> {
    fn height(&self) -> usize {
        self.len()
    }
    fn stack(parts: Vec<&Self>) -> Self {
        parts.into_iter().flatten().copied().collect()
    }
}

impl<T: Scalar + Copy> ByRows for DMatrix<T> {
    fn height(&self) -> usize {
        self.nrows()
    }
    fn stack(parts: Vec<&Self>) -> Self {
        let rows = parts.iter().map(|part| part.nrows()).sum();
        let columns = parts.first().map_or(0, |part| part.ncols());
        let column = |j| parts.iter().flat_map(move |part| part.column(j).into_iter().copied());
        Self::from_iterator(rows, columns, (0..columns).flat_map(column))
    }
}

macro_rules! prediction {
    ($(#[$doc:meta])* $name:ident($cells:ty) = $model:ident::$method:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq)]
        pub struct $name(pub $cells);

        impl Prediction for $name {
            fn nrows(&self) -> usize {
                self.0.height()
            }
            fn concat(parts: &[&Self]) -> Self {
                Self(ByRows::stack(parts.iter().map(|part| &part.0).collect()))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<M: $model> Predicts<$name> for M {
            fn prediction(&self, x: Features<'_>) -> Result<$name> {
                self.$method(x).map($name)
            }
        }
    };
}

prediction!(
    /// A predicted number for each row.
    Values(Vec<f64>) = Regressor::values
);
prediction!(
    /// Predicted numbers, rows × outputs.
    VectorValues(DMatrix<f64>) = VectorRegressor::vectors
);
prediction!(
    /// A predicted class index for each row.
    Decisions(Vec<usize>) = Classifier::class_indices
);
prediction!(
    /// Discriminant scores, rows × classes.
    Scores(DMatrix<f64>) = Classifier::scores
);
prediction!(
    /// Class probabilities, rows × classes.
    Probabilities(DMatrix<f64>) = ProbabilisticClassifier::probabilities
);
prediction!(
    /// Predicted sets of classes, rows × classes.
    Indicators(DMatrix<bool>) = MultiLabelClassifier::indicators
);
prediction!(
    /// The probability of having each class, rows × classes.
    LabelProbabilities(DMatrix<f64>) = ProbabilisticMultiLabel::label_probabilities
);
