//! The candidate that takes one feature for its prediction, as a naive forecast does.

use ml_catalog::{Algorithm, AnyLearner, IntoNode, Node};
use ml_core::nalgebra::DMatrix;
use ml_core::{Abilities, Context, Fit, Learner, Numbers, Result, Samples};
use ml_data::SelectionModel;
use ml_linear::LinearRegression;

use super::Candidate;

struct Copy(usize);

impl Learner for Copy {
    type Target = Numbers;
    type Model = Node;

    fn learn(&self, data: &Samples<'_, Numbers>, _: &Context<'_>) -> Result<Node> {
        let ends = [-1.0, 1.0];
        let identity =
            LinearRegression::new().fit(&DMatrix::from_column_slice(2, 1, &ends), &ends)?;
        SelectionModel::new(data.kinds(), vec![self.0])?.into_node().then(identity.into_node())
    }

    fn abilities(&self) -> Abilities {
        Abilities::new().missing_values(true).categories(true).sparse(true)
    }
}

impl Candidate {
    /// The one called `name` that copies this `feature`.
    pub(crate) fn copy_of(feature: usize, name: &'static str) -> Self {
        Self {
            name: Some(name),
            is_custom: true,
            ..Self::new(Algorithm::custom(AnyLearner::new(Copy(feature))))
        }
    }
}
