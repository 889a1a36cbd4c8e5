//! Selection by what a model relies on.

use ml_core::statistics::Moments;
use ml_core::{Abilities, Context, Importances, Learner, Result, Samples, Step, Target, check};

use super::{SelectionModel, for_learner, highest};
use crate::steps::columnwise::restricted;

fn importances<L: Learner<Model: Importances>>(
    learner: &L,
    data: &Samples<'_, L::Target>,
    context: &Context<'_>,
) -> Result<Vec<f64>> {
    let model = learner.learn(data, &context.quiet())?;
    let moments = Moments::of_columns(data.x(), data.weights())?;
    Ok(model.importances(&moments.iter().map(|column| column.deviation).collect::<Vec<_>>()))
}

/// Fits a model once, and keeps the columns that it relies on most.
///
/// A linear model's coefficients are weighed by their columns' spread. scikit-learn compares them bare,
/// so that a column's units decide whether it stays.
///
/// ```
/// use ml_data::{SelectFromModel, generate, prelude::*};
/// use ml_tree::DecisionTreeRegressor;
///
/// let (x, y) = generate::Regression::new().n_features(6).n_informative(2).sample()?;
/// let data = Dataset::regression(&x, &y)?;
/// let selector = SelectFromModel::new(DecisionTreeRegressor::new()).max_features(2).threshold(0.0);
/// assert_eq!(selector.learn(&data, &Context::new())?.kept(), [0, 1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SelectFromModel<L> {
    /// The learner whose model is consulted.
    pub learner: L,
    /// The least importance, as a multiple of the mean; 1 by default. With 0, every column that the
    /// model uses at all is kept, which suits a lasso. The most important column is always kept.
    /// Raise it to keep fewer.
    pub threshold: f64,
    /// The most columns to keep. Set it if you can afford only so many.
    pub max_features: Option<usize>,
}

impl<L> SelectFromModel<L> {
    /// Keeps the columns that are at least as important to `learner` as the mean.
    pub fn new(learner: L) -> Self {
        Self { learner, threshold: 1.0, max_features: None }
    }

    /// Sets [`threshold`](#structfield.threshold).
    #[must_use]
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    /// Sets [`max_features`](#structfield.max_features).
    #[must_use]
    pub fn max_features(self, max_features: usize) -> Self {
        Self { max_features: Some(max_features), ..self }
    }
}

impl<L: Learner<Model: Importances>> Step for SelectFromModel<L> {
    type Model = SelectionModel;

    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<SelectionModel> {
        check::non_negative("threshold", self.threshold)?;
        let most = self.max_features.unwrap_or(usize::MAX);
        check::at_least("max_features", most, 1)?;
        let values = importances(&self.learner, &for_learner("SelectFromModel", data)?, context)?;
        let least = self.threshold * values.iter().sum::<f64>() / values.len() as f64;
        let passing = values.iter().filter(|&&value| value > 0.0 && value >= least).count();
        SelectionModel::new(data.kinds(), highest(&values, passing.clamp(1, most)))
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next.and(self.learner.abilities())
    }
}

/// Recursive feature elimination (Guyon and others, 2002): fits a model, drops the columns that it
/// relies on least, and repeats. To choose how many stay, search over `n_features_to_select`.
///
/// ```
/// use ml_data::{Rfe, generate, prelude::*};
/// use ml_tree::DecisionTreeRegressor;
///
/// let (x, y) = generate::Regression::new().n_features(6).n_informative(2).sample()?;
/// let data = Dataset::regression(&x, &y)?;
/// let selector = Rfe::new(DecisionTreeRegressor::new(), 2);
/// assert_eq!(selector.learn(&data, &Context::new())?.kept(), [0, 1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Rfe<L> {
    /// The learner whose models are consulted.
    pub learner: L,
    /// The most columns to keep. Choose it by a search over the whole pipeline.
    pub n_features_to_select: usize,
    /// How many columns go in each round; 1 by default. Raise it for speed on a wide table.
    pub step: usize,
}

impl<L> Rfe<L> {
    /// Drops one column at a time until `n_features_to_select` are left.
    pub fn new(learner: L, n_features_to_select: usize) -> Self {
        Self { learner, n_features_to_select, step: 1 }
    }

    /// Sets [`step`](#structfield.step).
    #[must_use]
    pub fn step(self, step: usize) -> Self {
        Self { step, ..self }
    }
}

impl<L: Learner<Model: Importances>> Step for Rfe<L> {
    type Model = SelectionModel;

    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<SelectionModel> {
        check::at_least("n_features_to_select", self.n_features_to_select, 1)?;
        check::at_least("step", self.step, 1)?;
        data.check("Rfe", &self.learner.abilities())?;
        let (data, mut kept) = (for_learner("Rfe", data)?, (0..data.ncols()).collect::<Vec<_>>());
        while kept.len() > self.n_features_to_select {
            context.report(
                "columns dropped",
                data.ncols() - kept.len(),
                data.ncols() - self.n_features_to_select,
            )?;
            let values = importances(&self.learner, &restricted(&data, &kept)?, context)?;
            let staying = kept.len().saturating_sub(self.step).max(self.n_features_to_select);
            kept = highest(&values, staying).into_iter().map(|index| kept[index]).collect();
            kept.sort_unstable();
        }
        SelectionModel::new(data.kinds(), kept)
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next.and(self.learner.abilities())
    }
}
