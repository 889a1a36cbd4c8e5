//! Vector regression by one model for each output.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::{
    Abilities, Context, Error, Features, Learner, Model, Numbers, Regressor, Result, Samples,
    VectorRegressor, Vectors, Warning,
};
use serde::{Deserialize, Serialize};

use crate::members::{common_shape, fit_each, warnings_of};

wrapper_settings! {
    /// Fits any regressor to each output by itself.
    ///
    /// ```
    /// use ml_ensemble::{DecisionTreeRegressor, MultiOutputRegressor, prelude::*};
    ///
    /// let (x, y) = (dmatrix![1.0; 2.0; 3.0], dmatrix![0.0, 5.0; 0.0, 7.0; 1.0, 7.0]);
    /// let stumps = MultiOutputRegressor::new(DecisionTreeRegressor::new().max_depth(1));
    /// assert_eq!(stumps.fit(&x, &y)?.predict(&x)?, y);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct MultiOutputRegressor<L> {}
}

impl<L> MultiOutputRegressor<L> {
    /// Fits `learner` to each output.
    pub fn new(learner: L) -> Self {
        Self::around(learner)
    }
}

impl<L: Learner<Target = Numbers>> Learner for MultiOutputRegressor<L> {
    type Target = Vectors;
    type Model = PerOutputModel<L::Model>;

    fn learn(&self, data: &Samples<'_, Vectors>, context: &Context<'_>) -> Result<Self::Model> {
        let members =
            fit_each("outputs", data.target().values().ncols(), context, |at, context| {
                self.learner.learn(&data.with_target(data.target().output(at))?, context)
            })?;
        Ok(PerOutputModel { members })
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities()
    }
}

/// A regressor for each output.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedPerOutput<M>", bound(deserialize = "M: Model + Deserialize<'de>"))]
pub struct PerOutputModel<M> {
    members: Vec<M>,
}

#[derive(Deserialize)]
struct SavedPerOutput<M> {
    members: Vec<M>,
}

impl<M: Model> TryFrom<SavedPerOutput<M>> for PerOutputModel<M> {
    type Error = Error;
    fn try_from(SavedPerOutput { members }: SavedPerOutput<M>) -> Result<Self> {
        common_shape(&members, Model::n_features)?;
        Ok(Self { members })
    }
}

impl<M> PerOutputModel<M> {
    /// The same with its members in another type.
    pub fn map<N>(self, change: impl FnMut(M) -> N) -> PerOutputModel<N> {
        PerOutputModel { members: self.members.into_iter().map(change).collect() }
    }

    /// The model of each output.
    pub fn members(&self) -> &[M] {
        &self.members
    }
}

impl<M: Model> Model for PerOutputModel<M> {
    fn n_features(&self) -> usize {
        self.members[0].n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        warnings_of(&self.members)
    }
}

impl<M: Regressor> VectorRegressor for PerOutputModel<M> {
    fn n_outputs(&self) -> usize {
        self.members.len()
    }

    fn vectors(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let columns: Vec<_> = self.members.iter().map(|m| m.values(x)).collect::<Result<_>>()?;
        Ok(DMatrix::from_vec(x.nrows(), columns.len(), columns.concat()))
    }
}

impl<M: Export> Export for PerOutputModel<M> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let columns = self.members.iter().map(|own| Ok(own.export(x)?.outputs));
        Ok(Tensor::beside(columns.collect::<Result<Vec<_>>>()?).into())
    }
}
