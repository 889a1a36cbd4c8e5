//! Fitted boosting models.

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::matrix_by_blocks;
use ml_core::scores::{from_margins, softmax};
use ml_core::{
    Classifier, Error, Features, Model, PresentClasses, ProbabilisticClassifier, Regressor, Result,
    check,
};
use ml_tree::DecisionTreeModel;
use ml_tree::engine::{self, Link, TreeSum, Trees};
use serde::{Deserialize, Serialize};

/// The trees of all rounds, one for each score in turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Rounds {
    pub trees: TreeSum,
    pub importances: Vec<f64>,
    pub validation_losses: Vec<f64>,
}

impl Rounds {
    fn check(&self, n_scores: usize) -> Result<()> {
        engine::check_importances(&self.importances, self.trees.n_features())?;
        let trees = self.trees.trees();
        let fits = self.trees.n_outputs() == n_scores
            && trees.len().is_multiple_of(n_scores)
            && trees.iter().all(|tree| tree.width() == 1);
        check::saved(fits, "the boosted trees do not match the scores")?;
        let are_finite = self.validation_losses.iter().all(|loss| loss.is_finite());
        check::saved(are_finite, "a validation loss is not finite")
    }

    /// These rounds, and then the `later` ones, whose start is dropped.
    pub(super) fn followed_by(&self, later: Self) -> Result<Self> {
        let (earlier, trees) = (&self.trees, [self.trees.trees(), later.trees.trees()].concat());
        let shares = [&self.importances[..], &later.importances];
        let losses = self.validation_losses.get(..self.n_iter()).unwrap_or_default();
        Ok(Self {
            importances: engine::joint_importances(&trees, earlier.trees().len(), shares),
            trees: TreeSum::new(earlier.n_features(), earlier.baseline().to_vec(), trees)?,
            validation_losses: [losses, &later.validation_losses].concat(),
        })
    }

    pub(super) fn n_iter(&self) -> usize {
        self.trees.trees().len() / self.trees.n_outputs()
    }

    /// The scores, row after row, after each round.
    fn staged<'a>(&'a self, x: Features<'a>) -> Result<impl Iterator<Item = Vec<f64>> + 'a> {
        let (mut sums, width) = (self.trees.start(x)?, self.trees.n_outputs());
        Ok((0..self.n_iter()).map(move |round| {
            self.trees.add(x, round * width..(round + 1) * width, |_, _| true, &mut sums);
            sums.clone()
        }))
    }
}

/// Boosted trees for classes. The scores are log probabilities, up to a constant for each row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedClassifier")]
pub struct BoostingClassifierModel {
    rounds: Rounds,
    classes: PresentClasses,
}

#[derive(Deserialize)]
struct SavedClassifier {
    rounds: Rounds,
    classes: PresentClasses,
}

impl TryFrom<SavedClassifier> for BoostingClassifierModel {
    type Error = Error;
    fn try_from(SavedClassifier { rounds, classes }: SavedClassifier) -> Result<Self> {
        let present = classes.indices().len();
        rounds.check(if present == 2 { 1 } else { present })?;
        Ok(Self { rounds, classes })
    }
}

/// Boosted trees for numbers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedRegressor")]
pub struct BoostingRegressorModel {
    rounds: Rounds,
    /// Whether the trees add up to the logarithm of the prediction.
    logarithmic: bool,
}

#[derive(Deserialize)]
struct SavedRegressor {
    rounds: Rounds,
    logarithmic: bool,
}

impl TryFrom<SavedRegressor> for BoostingRegressorModel {
    type Error = Error;
    fn try_from(SavedRegressor { rounds, logarithmic }: SavedRegressor) -> Result<Self> {
        rounds.check(1)?;
        Ok(Self { rounds, logarithmic })
    }
}

/// A boosted model of either kind.
pub(super) trait Assembled: Sync {
    fn assemble(rounds: Rounds, classes: Option<PresentClasses>, logarithmic: bool) -> Self;
    fn rounds(&self) -> &Rounds;
    /// Whether the sums of their trees mean the same.
    fn is_like(&self, other: &Self) -> bool;
}

impl Assembled for BoostingClassifierModel {
    fn assemble(rounds: Rounds, classes: Option<PresentClasses>, _: bool) -> Self {
        Self::new(rounds, classes.expect("a classifier's objective has classes"))
    }

    fn rounds(&self) -> &Rounds {
        &self.rounds
    }

    fn is_like(&self, other: &Self) -> bool {
        self.classes == other.classes
    }
}

impl Assembled for BoostingRegressorModel {
    fn assemble(rounds: Rounds, _: Option<PresentClasses>, logarithmic: bool) -> Self {
        Self::new(rounds, logarithmic)
    }

    fn rounds(&self) -> &Rounds {
        &self.rounds
    }

    fn is_like(&self, other: &Self) -> bool {
        self.logarithmic == other.logarithmic
    }
}

macro_rules! accessors {
    ($model:ident) => {
        impl ml_core::Importances for $model {
            fn importances(&self, _: &[f64]) -> Vec<f64> {
                self.feature_importances().to_vec()
            }
        }

        impl ml_core::Boosted for $model {
            fn n_rounds(&self) -> usize {
                self.n_iter()
            }
        }

        impl $model {
            /// The number of rounds in the model. After early stopping that is the best round, where
            /// scikit-learn keeps those that followed it too.
            pub fn n_iter(&self) -> usize {
                self.rounds.n_iter()
            }

            /// Each tree as a model of its own, round after round and within a round class after class. Nodes are
            /// described as for a [forest](crate::ForestModel::members).
            pub fn members(&self) -> Result<Vec<DecisionTreeModel<ml_core::Numbers>>> {
                let member =
                    |tree| DecisionTreeModel::of_member(tree, self.n_features(), 1.0, None);
                self.rounds.trees.trees().iter().map(member).collect()
            }

            /// Each feature's share of the fall in training loss over all splits.
            pub fn feature_importances(&self) -> &[f64] {
                &self.rounds.importances
            }

            /// The mean loss, as `ml_core::loss` defines it, on the validation rows after each round
            /// that early stopping tried. The absolute error appears as that of the quantile 0.5, which
            /// is half of it. Empty without early stopping.
            pub fn validation_losses(&self) -> &[f64] {
                &self.rounds.validation_losses
            }
        }

        impl Model for $model {
            fn n_features(&self) -> usize {
                self.rounds.trees.n_features()
            }
        }
    };
}

accessors!(BoostingClassifierModel);
accessors!(BoostingRegressorModel);

impl BoostingClassifierModel {
    pub(super) fn new(rounds: Rounds, classes: PresentClasses) -> Self {
        Self { rounds, classes }
    }

    /// The scores, rows × classes, after each round. Their softmax is the probabilities.
    pub fn staged_decision_function<'a>(
        &'a self,
        x: impl Into<Features<'a>>,
    ) -> Result<impl Iterator<Item = DMatrix<f64>> + 'a> {
        Ok(self.rounds.staged(x.into())?.map(|sums| self.to_scores(&sums)))
    }

    fn to_scores(&self, sums: &[f64]) -> DMatrix<f64> {
        let trees = &self.rounds.trees;
        let scores =
            if trees.n_outputs() == 1 { from_margins(sums) } else { trees.to_matrix(sums) };
        self.classes.expand(scores, f64::NEG_INFINITY)
    }
}

impl Trees for BoostingClassifierModel {
    fn tree_sum(&self) -> (&TreeSum, Link<'_>) {
        (&self.rounds.trees, Link::Scores(&self.classes))
    }
}

impl Classifier for BoostingClassifierModel {
    fn n_classes(&self) -> usize {
        self.classes.n_classes()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(self.to_scores(&self.rounds.trees.sums(x)?))
    }
}

impl ProbabilisticClassifier for BoostingClassifierModel {
    /// The softmax of the scores, in parallel, since the trees are quick enough for it to matter.
    fn probabilities(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        let (sums, width) = (self.rounds.trees.sums(x)?, self.classes.indices().len());
        let shares = matrix_by_blocks(x.nrows(), width, 1 << 12, |rows, out| {
            for (row, shares) in rows.zip(out.chunks_exact_mut(width)) {
                match width {
                    2 => shares.copy_from_slice(&[-0.5 * sums[row], 0.5 * sums[row]]),
                    _ => shares.copy_from_slice(&sums[row * width..][..width]),
                }
                softmax(shares);
            }
        });
        Ok(self.classes.expand(shares, 0.0))
    }
}

impl BoostingRegressorModel {
    pub(super) fn new(rounds: Rounds, logarithmic: bool) -> Self {
        Self { rounds, logarithmic }
    }

    /// The predictions after each round.
    pub fn staged_predict<'a>(
        &'a self,
        x: impl Into<Features<'a>>,
    ) -> Result<impl Iterator<Item = Vec<f64>> + 'a> {
        Ok(self.rounds.staged(x.into())?.map(|sums| self.to_values(sums)))
    }

    fn to_values(&self, mut sums: Vec<f64>) -> Vec<f64> {
        if self.logarithmic {
            sums.iter_mut().for_each(|sum| *sum = sum.exp().min(f64::MAX));
        }
        sums
    }
}

impl Trees for BoostingRegressorModel {
    fn tree_sum(&self) -> (&TreeSum, Link<'_>) {
        (&self.rounds.trees, if self.logarithmic { Link::Exp } else { Link::Sum })
    }
}

impl Regressor for BoostingRegressorModel {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        Ok(self.to_values(self.rounds.trees.sums(x)?))
    }
}
