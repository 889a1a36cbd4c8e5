//! The candidate that takes one feature for its prediction, as a naive forecast does.

use ml_catalog::guard::column_of;
use ml_catalog::{Algorithm, AnyLearner, IntoNode, Node};
use ml_core::nalgebra::DMatrix;
use ml_core::statistics::quantile;
use ml_core::{Abilities, Context, Fit, Learner, Numbers, Result, Samples};
use ml_data::SelectionModel;
use ml_linear::LinearRegression;

use super::Candidate;

struct Copy {
    feature: usize,
    /// It adds what puts this share of the targets at or below it.
    share: Option<f64>,
}

impl Learner for Copy {
    type Target = Numbers;
    type Model = Node;

    fn learn(&self, data: &Samples<'_, Numbers>, _: &Context<'_>) -> Result<Node> {
        let (cells, y) = (column_of(data.x(), self.feature), data.target().values());
        let mut errors: Vec<_> =
            (0..y.len()).map(|row| (y[row] - cells[row], data.weight(row))).collect();
        let shift = self.share.and_then(|share| quantile(&mut errors, share)).unwrap_or(0.0);
        let ends = [-1.0, 1.0];
        let identity = LinearRegression::new()
            .fit(&DMatrix::from_column_slice(2, 1, &ends), &ends.map(|own| own + shift))?;
        SelectionModel::new(data.kinds(), vec![self.feature])?
            .into_node()
            .then(identity.into_node())
    }

    fn abilities(&self) -> Abilities {
        Abilities::new().missing_values(true).categories(true).sparse(true)
    }
}

impl Candidate {
    /// The one called `name` that copies this `feature`, and may move it to a quantile.
    pub(crate) fn copy_of(feature: usize, share: Option<f64>, name: &'static str) -> Self {
        Self {
            name: Some(name),
            is_custom: true,
            ..Self::new(Algorithm::custom(AnyLearner::new(Copy { feature, share })))
        }
    }
}
