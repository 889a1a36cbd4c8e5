//! SAMME, which minimises the multi-class exponential loss one member at a time (Zhu, Zou, Rosset and
//! Hastie, 2009). For two classes it is the AdaBoost of Freund and Schapire (1997).

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::{
    Abilities, Classes, Classifier, Context, Error, Features, Learner, Model, PresentClasses,
    ProbabilisticClassifier, Result, Samples, Warning, check,
};
use ml_tree::{DecisionTreeClassifier, DecisionTreeModel};
use serde::{Deserialize, Serialize};

use super::{LEAST_ERROR, Reweighted, check_says};
use crate::members::{by_blocks, common_shape, present_classes, warnings_of};

wrapper_settings! {
    /// AdaBoost for classes, by default of trees with one split.
    ///
    /// It stops early at a member that is flawless or no better than chance.
    ///
    /// ```
    /// use ml_ensemble::{AdaBoostClassifier, DecisionTreeClassifier, prelude::*};
    ///
    /// let x = dmatrix![1.0; 2.0; 3.0; 4.0; 5.0; 6.0];
    /// let y = ["out", "out", "in", "in", "out", "out"];
    /// assert_eq!(AdaBoostClassifier::new().fit(&x, &y)?.predict(&x)?, y);
    ///
    /// let deeper = AdaBoostClassifier::of(DecisionTreeClassifier::new().max_depth(2));
    /// assert_eq!(deeper.fit(&x, &y)?.members().len(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct AdaBoostClassifier<L = DecisionTreeClassifier> {
        /// The most members. Raise it if the model underfits, or when you lower `learning_rate`.
        n_estimators: usize = 50,
        /// A factor on each member's vote. Lower it, and use more members, if the model overfits.
        learning_rate: f64 = 1.0,
    }
}

impl AdaBoostClassifier {
    /// Boosts trees with one split.
    pub fn new() -> Self {
        Self::of(DecisionTreeClassifier::new().max_depth(1))
    }
}

impl Default for AdaBoostClassifier {
    fn default() -> Self {
        Self::new()
    }
}

impl<L> AdaBoostClassifier<L> {
    /// Boosts any classifier that takes row weights.
    pub fn of(learner: L) -> Self {
        Self::around(learner)
    }
}

impl<L: Learner<Target = Classes, Model: Classifier>> Learner for AdaBoostClassifier<L> {
    type Target = Classes;
    type Model = AdaBoostClassifierModel<L::Model>;

    fn learn(&self, data: &Samples<'_, Classes>, context: &Context<'_>) -> Result<Self::Model> {
        let mut rows =
            Reweighted::new(data, &self.abilities(), self.n_estimators, self.learning_rate)?;
        let classes = present_classes(data)?;
        let rivals = classes.indices().len() as f64 - 1.0;
        let (mut members, mut says) = (Vec::new(), Vec::new());
        for round in 1..=self.n_estimators {
            let member = match self.learner.learn(&rows.data, &context.for_member(round as u64)) {
                // The weights of all other classes have underflowed.
                Err(Error::SingleClass) if round > 1 => break,
                member => member?,
            };
            let answers = member.class_indices(data.x())?.into_iter().zip(data.target().indices());
            let mistakes: Vec<f64> = answers.map(|(answer, &y)| f64::from(answer != y)).collect();
            let error = rows.mean(&mistakes);
            let odds = rivals * (1.0 - error) / error.max(LEAST_ERROR);
            if odds <= 1.0 + 1e-9 {
                break;
            }
            members.push(member);
            says.push(self.learning_rate * odds.ln());
            check::no_overflow([&says.iter().sum()])?;
            context.report("members", round, self.n_estimators)?;
            if error == 0.0 {
                break;
            }
            rows.stress(&mistakes, says[round - 1])?;
        }
        if members.is_empty() {
            let message = "AdaBoost's learner is no better than chance; give it a stronger one";
            return Err(Error::Degenerate(message.to_owned()));
        }
        Ok(AdaBoostClassifierModel { members, says, classes })
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities()
    }
}

/// A weighted vote. A class's score is the sum of the weights of the members that chose it.
///
/// The probabilities are the softmax of the scores, which is what the loss estimates. scikit-learn
/// first divides by the sum of the weights, which leaves every class about equally probable.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedVote<M>", bound(deserialize = "M: Classifier + Deserialize<'de>"))]
pub struct AdaBoostClassifierModel<M = DecisionTreeModel<Classes>> {
    members: Vec<M>,
    says: Vec<f64>,
    classes: PresentClasses,
}

#[derive(Deserialize)]
struct SavedVote<M> {
    members: Vec<M>,
    says: Vec<f64>,
    classes: PresentClasses,
}

impl<M: Classifier> TryFrom<SavedVote<M>> for AdaBoostClassifierModel<M> {
    type Error = Error;
    fn try_from(SavedVote { members, says, classes }: SavedVote<M>) -> Result<Self> {
        let (_, n_classes) = common_shape(&members, |m| (m.n_features(), m.n_classes()))?;
        check::saved(n_classes == classes.n_classes(), "the members have other classes")?;
        check_says(&says, members.len())?;
        Ok(Self { members, says, classes })
    }
}

impl<M> AdaBoostClassifierModel<M> {
    /// The same with its members in another type.
    pub fn map<N>(self, change: impl FnMut(M) -> N) -> AdaBoostClassifierModel<N> {
        AdaBoostClassifierModel {
            members: self.members.into_iter().map(change).collect(),
            says: self.says,
            classes: self.classes,
        }
    }

    /// The members, in the order in which they were fitted.
    pub fn members(&self) -> &[M] {
        &self.members
    }

    /// The model as it was after so many `rounds`, but at least one.
    pub fn after(&self, rounds: usize) -> Self
    where
        M: Clone,
    {
        let kept = ..rounds.clamp(1, self.says.len());
        Self {
            members: self.members[kept].to_vec(),
            says: self.says[kept].to_vec(),
            classes: self.classes.clone(),
        }
    }

    /// The weight of each member's vote.
    pub fn member_weights(&self) -> &[f64] {
        &self.says
    }
}

impl<M: Model> Model for AdaBoostClassifierModel<M> {
    fn n_features(&self) -> usize {
        self.members[0].n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        warnings_of(&self.members)
    }
}

impl<M: Classifier> Classifier for AdaBoostClassifierModel<M> {
    fn n_classes(&self) -> usize {
        self.classes.n_classes()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        by_blocks(x, self.n_classes(), |x| {
            let none = DMatrix::zeros(x.nrows(), self.classes.indices().len());
            let mut scores = self.classes.expand(none, f64::NEG_INFINITY);
            for (member, say) in self.members.iter().zip(&self.says) {
                member
                    .class_indices(x)?
                    .into_iter()
                    .enumerate()
                    .for_each(|vote| scores[vote] += say);
            }
            Ok(scores)
        })
    }
}

impl<M: Classifier> ProbabilisticClassifier for AdaBoostClassifierModel<M> {}

impl<M: Export> Export for AdaBoostClassifierModel<M> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let none = x.each_row(vec![0.0; self.classes.indices().len()]);
        let mut scores = none.expand(&self.classes, f64::NEG_INFINITY);
        for (member, &say) in self.members.iter().zip(&self.says) {
            scores = scores
                + member.export(x)?.scores.is_argmax(self.classes.n_classes()).number() * say;
        }
        Ok(Answers::of_logits(scores))
    }
}
