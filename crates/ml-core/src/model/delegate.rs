//! Models that wrap another and have whatever abilities it has.

use nalgebra::DMatrix;

use super::{
    Classifier, Clusterer, Model, MultiLabelClassifier, OutlierDetector, ProbabilisticClassifier,
    ProbabilisticMultiLabel, Regressor, VectorRegressor,
};
use crate::{Features, Result};

/// A model that answers by asking an inner one, as a fitted pipeline or search does.
///
/// Implementing it gives the wrapper every prediction trait that the inner model has.
pub trait Delegate: Model {
    /// The model that answers.
    type Inner: Model;

    /// The model that answers.
    fn inner(&self) -> &Self::Inner;

    /// Calls `ask` with the features as the inner model needs them; by default, as they are.
    fn with_inner_features<R>(
        &self,
        x: Features<'_>,
        ask: impl FnOnce(Features<'_>) -> Result<R>,
    ) -> Result<R> {
        ask(x)
    }
}

macro_rules! delegate {
    ($trait:ident: $($getter:ident() -> $value:ty,)* | $method:ident -> $output:ty) => {
        #[diagnostic::do_not_recommend]
        impl<D: Delegate<Inner: $trait>> $trait for D {
            $(fn $getter(&self) -> $value {
                self.inner().$getter()
            })*

            fn $method(&self, x: Features<'_>) -> Result<$output> {
                self.with_inner_features(x, |x| self.inner().$method(x))
            }
        }
    };
}

delegate!(Regressor: | values -> Vec<f64>);
delegate!(VectorRegressor: n_outputs() -> usize, | vectors -> DMatrix<f64>);
delegate!(Classifier: n_classes() -> usize, | scores -> DMatrix<f64>);
delegate!(ProbabilisticClassifier: | probabilities -> DMatrix<f64>);
delegate!(MultiLabelClassifier: n_classes() -> usize, | label_scores -> DMatrix<f64>);
delegate!(ProbabilisticMultiLabel: | label_probabilities -> DMatrix<f64>);
delegate!(Clusterer: n_clusters() -> usize, | clusters -> Vec<usize>);
delegate!(OutlierDetector: threshold() -> f64, | unusualness -> Vec<f64>);
