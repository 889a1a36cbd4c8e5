//! The models that predict by a vote of neighbours.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::{
    Classifier, Error, Features, Model, PresentClasses, ProbabilisticClassifier, Regressor, Result,
    VectorRegressor, check,
};
use serde::{Deserialize, Serialize};

use crate::NeighborIndex;
use crate::vote::Electorate;

/// The share of each class among a row's neighbours. Its scores are its probabilities, so a tied vote
/// goes to the first class.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "ClassVote")]
pub struct NeighborsClassifierModel(pub(crate) ClassVote);

/// The mean target of a row's neighbours.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "NeighborsVectorModel")]
pub struct NeighborsRegressorModel(pub(crate) NeighborsVectorModel);

/// The mean of each output over a row's neighbours.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "MeanVote")]
pub struct NeighborsVectorModel(pub(crate) MeanVote);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ClassVote {
    pub(crate) electorate: Electorate,
    /// For each row, its place among the classes that are present.
    pub(crate) classes: Vec<usize>,
    pub(crate) present: PresentClasses,
    pub(crate) smoothing: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct MeanVote {
    pub(crate) electorate: Electorate,
    pub(crate) outputs: usize,
    /// Row after row.
    pub(crate) targets: Vec<f64>,
}

impl NeighborsClassifierModel {
    /// The index of the training rows that had weight, in their order.
    pub fn index(&self) -> &NeighborIndex {
        &self.0.electorate.index
    }
}

impl NeighborsRegressorModel {
    /// The index of the training rows that had weight, in their order.
    pub fn index(&self) -> &NeighborIndex {
        self.0.index()
    }
}

impl NeighborsVectorModel {
    /// The targets of the training rows that had weight, rows × outputs.
    #[doc(hidden)]
    pub fn targets(&self) -> DMatrix<f64> {
        DMatrix::from_row_slice(self.index().nrows(), self.0.outputs, &self.0.targets)
    }

    /// The index of the training rows that had weight, in their order.
    pub fn index(&self) -> &NeighborIndex {
        &self.0.electorate.index
    }
}

impl Model for NeighborsClassifierModel {
    fn n_features(&self) -> usize {
        self.0.electorate.index.n_features()
    }
}

impl Classifier for NeighborsClassifierModel {
    fn n_classes(&self) -> usize {
        self.0.present.n_classes()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let ClassVote { electorate, classes, present, smoothing } = &self.0;
        let n_present = present.indices().len();
        let add = |row: usize, vote: f64, sums: &mut [f64]| sums[classes[row]] += vote;
        let smooth = |places: f64, shares: &mut [f64]| {
            let even = smoothing / (places + smoothing);
            shares
                .iter_mut()
                .for_each(|share| *share = (1.0 - even) * *share + even / n_present as f64);
        };
        Ok(present.expand(electorate.poll(x, n_present, add, smooth)?, 0.0))
    }
}

impl ProbabilisticClassifier for NeighborsClassifierModel {
    fn probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        self.scores(x)
    }
}

impl Model for NeighborsVectorModel {
    fn n_features(&self) -> usize {
        self.0.electorate.index.n_features()
    }
}

impl VectorRegressor for NeighborsVectorModel {
    fn n_outputs(&self) -> usize {
        self.0.outputs
    }

    fn vectors(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let MeanVote { electorate, outputs, targets } = &self.0;
        let add = |row: usize, vote: f64, sums: &mut [f64]| {
            sums.iter_mut().zip(&targets[row * outputs..]).for_each(|(sum, y)| *sum += vote * y);
        };
        let means = electorate.poll(x, *outputs, add, |_, _| ())?;
        check::no_overflow(&means).map(|()| means)
    }
}

impl Model for NeighborsRegressorModel {
    fn n_features(&self) -> usize {
        self.0.n_features()
    }
}

impl Regressor for NeighborsRegressorModel {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        Ok(self.0.vectors(x)?.data.into())
    }
}

impl TryFrom<ClassVote> for NeighborsClassifierModel {
    type Error = Error;
    fn try_from(vote: ClassVote) -> Result<Self> {
        vote.electorate.check_saved(vote.classes.len())?;
        let known = vote.classes.iter().all(|&class| class < vote.present.indices().len());
        check::saved(known, "a row has an unknown class")?;
        check::saved(
            (0.0..f64::INFINITY).contains(&vote.smoothing),
            "the smoothing is out of range",
        )?;
        Ok(Self(vote))
    }
}

impl TryFrom<MeanVote> for NeighborsVectorModel {
    type Error = Error;
    fn try_from(vote: MeanVote) -> Result<Self> {
        let whole = vote.outputs > 0 && vote.targets.len().is_multiple_of(vote.outputs);
        check::saved(
            whole && check::no_overflow(&vote.targets).is_ok(),
            "the targets are not valid",
        )?;
        vote.electorate.check_saved(vote.targets.len() / vote.outputs)?;
        Ok(Self(vote))
    }
}

impl TryFrom<NeighborsVectorModel> for NeighborsRegressorModel {
    type Error = Error;
    fn try_from(model: NeighborsVectorModel) -> Result<Self> {
        check::saved(model.n_outputs() == 1, "too many outputs").map(|()| Self(model))
    }
}

impl Export for NeighborsClassifierModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let ClassVote { electorate, classes, present, smoothing } = &self.0;
        let width = present.indices().len();
        let indicators =
            DMatrix::from_fn(classes.len(), width, |row, class| f64::from(classes[row] == class));
        let [shares, places] = electorate.export(x, &indicators)?;
        Ok(((shares * places + smoothing / width as f64) / (places + *smoothing))
            .expand(present, 0.0)
            .into())
    }
}

impl Export for NeighborsVectorModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(self.0.electorate.export(x, &self.targets())?[0].into())
    }
}

impl Export for NeighborsRegressorModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        self.0.export(x)
    }
}
