//! The models of cross-validation, kept as one.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::split::Splitter;
use ml_core::{
    Abilities, Classifier, Context, Error, Features, Learner, Model, MultiLabelClassifier,
    ProbabilisticClassifier, ProbabilisticMultiLabel, Regressor, Result, Samples, VectorRegressor,
    Warning, check,
};
use serde::{Deserialize, Serialize};

use crate::{LabelProbabilities, Numeric, Predicts, Probabilities, Values, VectorValues};

/// Fits `learner` on each training set of `splitter`, and averages the models' numbers or probabilities.
///
/// ```
/// use ml_eval::{DummyRegressor, FoldEnsemble, prelude::*};
///
/// let x = DMatrix::<f64>::zeros(4, 1);
/// let model = FoldEnsemble::new(DummyRegressor::new(), KFold::new(2)).fit(&x, &[1.0, 2.0, 3.0, 6.0])?;
/// assert_eq!((model.members().len(), model.predict(&x)?[0]), (2, 3.0));
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct FoldEnsemble<L, S> {
    /// The learner.
    pub learner: L,
    /// The folds.
    pub splitter: S,
}

impl<L, S> FoldEnsemble<L, S> {
    /// The ensemble of `learner` over the folds of `splitter`.
    pub fn new(learner: L, splitter: S) -> Self {
        Self { learner, splitter }
    }
}

impl<L: Learner, S: Splitter> Learner for FoldEnsemble<L, S> {
    type Target = L::Target;
    type Model = FoldEnsembleModel<L::Model>;

    fn learn(&self, data: &Samples<'_, L::Target>, context: &Context<'_>) -> Result<Self::Model> {
        data.check("FoldEnsemble", &self.abilities())?;
        let splits = self.splitter.split(data)?;
        check::at_least("the number of splits", splits.len(), 1)?;
        let members = try_map(splits.len(), |fold| {
            self.learner.learn(&data.select(&splits[fold].train)?, &context.quiet())
        })?;
        Ok(FoldEnsembleModel { members })
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities().samples_rows(true)
    }
}

/// The mean of the fold models. As a classifier, its scores are the mean probabilities.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedMembers<M>", bound(deserialize = "M: Model + Deserialize<'de>"))]
pub struct FoldEnsembleModel<M> {
    members: Vec<M>,
}

#[derive(Deserialize)]
struct SavedMembers<M> {
    members: Vec<M>,
}

impl<M: Model> TryFrom<SavedMembers<M>> for FoldEnsembleModel<M> {
    type Error = Error;
    fn try_from(SavedMembers { members }: SavedMembers<M>) -> Result<Self> {
        let alike = members.is_sorted_by(|a, b| a.n_features() == b.n_features());
        check::saved(alike && !members.is_empty(), "the fold models do not fit together")?;
        Ok(Self { members })
    }
}

impl<M> FoldEnsembleModel<M> {
    /// The same with its members in another type.
    pub fn map<N>(self, change: impl FnMut(M) -> N) -> FoldEnsembleModel<N> {
        FoldEnsembleModel { members: self.members.into_iter().map(change).collect() }
    }

    /// The model of each fold.
    pub fn members(&self) -> &[M] {
        &self.members
    }

    fn mean<P: Numeric>(&self, x: Features<'_>) -> Result<DMatrix<f64>>
    where
        M: Predicts<P>,
    {
        let share = |member: &M| {
            Ok::<_, Error>(member.prediction(x)?.into_matrix() / self.members.len() as f64)
        };
        self.members[1..].iter().try_fold(share(&self.members[0])?, |sum, member| {
            let share = share(member)?;
            check::saved(share.shape() == sum.shape(), "the fold models differ in their outputs")?;
            Ok(sum + share)
        })
    }
}

impl<M: Model> Model for FoldEnsembleModel<M> {
    fn n_features(&self) -> usize {
        self.members[0].n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        Warning::distinct(self.members.iter().flat_map(Model::warnings))
    }
}

impl<M: Regressor> Regressor for FoldEnsembleModel<M> {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        Ok(self.mean::<Values>(x)?.data.into())
    }
}

impl<M: ProbabilisticClassifier> Classifier for FoldEnsembleModel<M> {
    fn n_classes(&self) -> usize {
        self.members[0].n_classes()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.mean::<Probabilities>(x)
    }
}

impl<M: ProbabilisticClassifier> ProbabilisticClassifier for FoldEnsembleModel<M> {
    fn probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.scores(x)
    }
}

impl<M: VectorRegressor> VectorRegressor for FoldEnsembleModel<M> {
    fn n_outputs(&self) -> usize {
        self.members[0].n_outputs()
    }

    fn vectors(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.mean::<VectorValues>(x)
    }
}

impl<M: ProbabilisticMultiLabel> MultiLabelClassifier for FoldEnsembleModel<M> {
    fn n_classes(&self) -> usize {
        self.members[0].n_classes()
    }

    fn label_scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(self.label_probabilities(x)?.add_scalar(-0.5))
    }
}

impl<M: ProbabilisticMultiLabel> ProbabilisticMultiLabel for FoldEnsembleModel<M> {
    fn label_probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(self.mean::<LabelProbabilities>(x)?.map(|mean| mean.min(1.0)))
    }
}

impl<M: Export> Export for FoldEnsembleModel<M> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let share =
            |member: &M| member.export(x).map(|own| own.outputs / self.members.len() as f64);
        self.members[1..]
            .iter()
            .try_fold(share(&self.members[0])?, |sum, own| Ok(sum + share(own)?))
            .map(Answers::from)
    }
}
