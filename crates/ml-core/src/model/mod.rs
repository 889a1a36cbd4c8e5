//! Models: what a fit produces, and what each kind can be asked.
//!
//! Each trait has a required method that takes [`Features`], compiled once in the model's crate, and
//! a provided one under scikit-learn's name that takes any matrix.

mod delegate;
mod generative;
mod indicator;
mod linear;
mod structure;
mod warning;

use nalgebra::DMatrix;

pub use delegate::Delegate;
pub use generative::GenerativeClassifier;
pub use indicator::IndicatorModel;
pub use linear::{Coefficient, LinearForm, LinearFunctions, Significance};
pub use structure::{Structure, Transductive};
pub use warning::{Convergence, StopReason, Warning};

use crate::scores::{argmax_rows, softmax_rows};
use crate::{Features, Result};

/// The owned, immutable result of a fit.
pub trait Model: Send + Sync {
    /// The number of feature columns that the model takes.
    fn n_features(&self) -> usize;

    /// What the user should know about the fit, such as a solver that did not converge.
    fn warnings(&self) -> Vec<Warning> {
        Vec::new()
    }

    /// What the fit decided or found, in a line, if there is something to tell.
    fn summary(&self) -> Option<String> {
        None
    }
}

/// A model that predicts one number a row.
pub trait Regressor: Model {
    /// The prediction for each row.
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>>;

    /// The prediction for each row of any matrix.
    fn predict<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<f64>>
    where
        Self: Sized,
    {
        self.values(x.into())
    }
}

/// A model that predicts several numbers a row.
pub trait VectorRegressor: Model {
    /// The number of outputs.
    fn n_outputs(&self) -> usize;

    /// The predictions, rows × outputs.
    fn vectors(&self, x: Features<'_>) -> Result<DMatrix<f64>>;

    /// The predictions for any matrix, rows × outputs.
    fn predict<'a>(&self, x: impl Into<Features<'a>>) -> Result<DMatrix<f64>>
    where
        Self: Sized,
    {
        self.vectors(x.into())
    }
}

/// A set of discriminant functions, one for each class.
pub trait Classifier: Model {
    /// The length of the class list, including classes that had no training rows.
    fn n_classes(&self) -> usize;

    /// Rows × classes, for two classes too; higher means more likely. Never NaN or +∞, and −∞ only
    /// for a class that is ruled out.
    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>>;

    /// The class with the highest score for each row. A tie goes to the lowest index.
    fn class_indices(&self, x: Features<'_>) -> Result<Vec<usize>> {
        Ok(argmax_rows(&self.scores(x)?))
    }

    /// The [`scores`](Self::scores) for any matrix. Unlike scikit-learn's, they have two columns for
    /// two classes.
    fn decision_function<'a>(&self, x: impl Into<Features<'a>>) -> Result<DMatrix<f64>>
    where
        Self: Sized,
    {
        self.scores(x.into())
    }
}

/// A classifier that estimates the probability of each class.
pub trait ProbabilisticClassifier: Classifier {
    /// Rows × classes. Each row sums to 1 and has its first maximum where the scores do.
    ///
    /// The default is the softmax of the scores, which is right if they are log probabilities up to
    /// a constant for each row.
    fn probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(softmax_rows(self.scores(x)?))
    }

    /// The [`probabilities`](Self::probabilities) for any matrix.
    fn predict_proba<'a>(&self, x: impl Into<Features<'a>>) -> Result<DMatrix<f64>>
    where
        Self: Sized,
    {
        self.probabilities(x.into())
    }
}

/// A model that decides for each class whether a row has it.
pub trait MultiLabelClassifier: Model {
    /// The length of the class list.
    fn n_classes(&self) -> usize;

    /// Rows × classes. A row has the classes whose score is above 0.
    fn label_scores(&self, x: Features<'_>) -> Result<DMatrix<f64>>;

    /// Rows × classes, true where the row has the class.
    fn indicators(&self, x: Features<'_>) -> Result<DMatrix<bool>> {
        Ok(self.label_scores(x)?.map(|score| score > 0.0))
    }

    /// The [`label_scores`](Self::label_scores) for any matrix.
    fn decision_function<'a>(&self, x: impl Into<Features<'a>>) -> Result<DMatrix<f64>>
    where
        Self: Sized,
    {
        self.label_scores(x.into())
    }
}

/// A multi-label classifier that estimates the probability of having each class.
pub trait ProbabilisticMultiLabel: MultiLabelClassifier {
    /// Rows × classes, above one half where the score is above 0. Rows need not sum to 1.
    fn label_probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>>;

    /// The [`label_probabilities`](Self::label_probabilities) for any matrix.
    fn predict_proba<'a>(&self, x: impl Into<Features<'a>>) -> Result<DMatrix<f64>>
    where
        Self: Sized,
    {
        self.label_probabilities(x.into())
    }
}

/// A model that places rows, new ones too, into clusters.
pub trait Clusterer: Model {
    /// The number of clusters.
    fn n_clusters(&self) -> usize;

    /// The cluster of each row. A tie goes to the lowest index.
    fn clusters(&self, x: Features<'_>) -> Result<Vec<usize>>;

    /// The cluster of each row of any matrix.
    fn predict<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<usize>>
    where
        Self: Sized,
    {
        self.clusters(x.into())
    }
}

/// A model that says how unusual each row is.
pub trait OutlierDetector: Model {
    /// A score for each row; higher is more unusual.
    fn unusualness(&self, x: Features<'_>) -> Result<Vec<f64>>;

    /// The score above which a row counts as an outlier.
    fn threshold(&self) -> f64;

    /// The [`unusualness`](Self::unusualness) of each row of any matrix. The sign is the opposite of
    /// scikit-learn's `score_samples`.
    fn outlier_scores<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<f64>>
    where
        Self: Sized,
    {
        self.unusualness(x.into())
    }

    /// Whether each row scores above the [`threshold`](Self::threshold).
    fn is_outlier<'a>(&self, x: impl Into<Features<'a>>) -> Result<Vec<bool>>
    where
        Self: Sized,
    {
        Ok(self.unusualness(x.into())?.into_iter().map(|score| score > self.threshold()).collect())
    }
}

/// A model that says how much it relies on each column, so that columns can be selected by it.
pub trait Importances: Model {
    /// One value of at least 0 for each column, which does not depend on the columns' units. `spreads`
    /// are the standard deviations of the columns that the model was fitted on.
    fn importances(&self, spreads: &[f64]) -> Vec<f64>;
}

/// A model that was built in rounds, whose number early stopping may have chosen.
pub trait Boosted: Model {
    /// The number of rounds in the model.
    fn n_rounds(&self) -> usize;
}

/// A model of the rows' density, whose size can be chosen by their likelihood.
pub trait InformationCriterion: Model {
    /// The Bayesian information criterion on these rows; lower is better.
    fn information_criterion(&self, x: Features<'_>) -> Result<f64>;
}
