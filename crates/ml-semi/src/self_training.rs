//! Self-training: fit, adopt the confident predictions as labels, and fit again (Yarowsky, 1995).

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::scores::argmax;
use ml_core::settings::{Setting, Settings, Value};
use ml_core::{
    Abilities, Classes, Classifier, Context, Delegate, Error, Learner, Model, PartialClasses,
    ProbabilisticClassifier, Result, Samples, Warning, check,
};
use serde::{Deserialize, Serialize};

ml_core::settings! {
    /// The settings of self-training itself.
    struct Rounds {
        /// An unlabelled row adopts a class whose probability is above this. Raise it if wrong
        /// labels spread, and lower it if few rows get one.
        threshold: f64 = 0.75,
        /// The most rounds of adopting labels. Raise it if rows were still being labelled in the
        /// last round.
        max_iter: usize = 10,
    }
}

/// Makes any probabilistic classifier semi-supervised. It relies on the probabilities being calibrated.
///
/// By name, its own two settings come before those of the classifier.
///
/// ```
/// use ml_linear::LogisticRegression;
/// use ml_semi::{SelfTraining, prelude::*};
///
/// let x = dmatrix![-4.0; -3.0; 0.0; 3.0; 4.0];
/// let y = [Some('a'), None, None, None, Some('b')];
/// let model = SelfTraining::new(LogisticRegression::new()).threshold(0.8).fit(&x, &y)?;
/// assert_eq!(model.transduction(), [Some(0), Some(0), None, Some(1), Some(1)]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SelfTraining<L> {
    /// The classifier.
    pub learner: L,
    /// A row adopts a class whose probability is above this. Default: 0.75.
    pub threshold: f64,
    /// The most rounds of adopting labels. Default: 10.
    pub max_iter: usize,
}

impl<L> SelfTraining<L> {
    /// Self-training around `learner`.
    pub fn new(learner: L) -> Self {
        let Rounds { threshold, max_iter } = Rounds::new();
        Self { learner, threshold, max_iter }
    }

    /// Sets the probability above which a row adopts a class.
    #[must_use]
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    /// Sets the most rounds of adopting labels.
    #[must_use]
    pub fn max_iter(self, max_iter: usize) -> Self {
        Self { max_iter, ..self }
    }

    fn rounds(&self) -> Rounds {
        Rounds::new().threshold(self.threshold).max_iter(self.max_iter)
    }
}

impl<L: Default> Default for SelfTraining<L> {
    fn default() -> Self {
        Self::new(L::default())
    }
}

impl<L: Settings> Settings for SelfTraining<L> {
    fn settings(&self) -> Vec<Setting> {
        let own = self.rounds();
        let inner =
            self.learner.settings().into_iter().filter(|setting| own.get(setting.name).is_none());
        own.settings().into_iter().chain(inner).collect()
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        let mut own = self.rounds();
        if own.get(name).is_none() {
            return self.learner.set(name, value);
        }
        own.set(name, value)?;
        (self.threshold, self.max_iter) = (own.threshold, own.max_iter);
        Ok(())
    }
}

impl<L: Learner<Target = Classes, Model: ProbabilisticClassifier>> Learner for SelfTraining<L> {
    type Target = PartialClasses;
    type Model = SelfTrainingModel<L::Model>;

    fn learn(
        &self,
        data: &Samples<'_, PartialClasses>,
        context: &Context<'_>,
    ) -> Result<Self::Model> {
        check::unit_interval("threshold", self.threshold)?;
        data.check("SelfTraining", &self.abilities())?;
        let mut labels = data.target().indices().to_vec();
        let mut n_iter = 0;
        loop {
            let (rows, classes) =
                PartialClasses::new(labels.clone(), data.target().n_classes())?.labelled();
            if rows.is_empty() {
                return Err(Error::Empty("labelled rows"));
            }
            let model =
                self.learner.learn(&data.select(&rows)?.with_target(classes)?, &context.quiet())?;
            context.report("rounds", n_iter, self.max_iter)?;
            if n_iter == self.max_iter || self.adopt(&model, data, &mut labels)? == 0 {
                return Ok(SelfTrainingModel { model, labels, n_iter });
            }
            n_iter += 1;
        }
    }

    fn abilities(&self) -> Abilities {
        self.learner.abilities()
    }
}

impl<L> SelfTraining<L> {
    /// Labels the rows that `model` is sure of, and counts them.
    fn adopt(
        &self,
        model: &impl ProbabilisticClassifier,
        data: &Samples<'_, PartialClasses>,
        labels: &mut [Option<usize>],
    ) -> Result<usize> {
        let open: Vec<_> = (0..labels.len())
            .filter(|&row| labels[row].is_none() && data.weight(row) > 0.0)
            .collect();
        let probabilities = model.probabilities(data.x().select_rows(&open).view())?;
        for (&row, shares) in open.iter().zip(probabilities.row_iter()) {
            labels[row] = Some(argmax(shares.iter().copied()))
                .filter(|&class| shares[class] > self.threshold);
        }
        Ok(open.iter().filter(|&&row| labels[row].is_some()).count())
    }
}

/// The classifier after the last round. It can do whatever that model can.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedRounds<M>", bound(deserialize = "M: Classifier + Deserialize<'de>"))]
pub struct SelfTrainingModel<M> {
    model: M,
    labels: Vec<Option<usize>>,
    n_iter: usize,
}

#[derive(Deserialize)]
struct SavedRounds<M> {
    model: M,
    labels: Vec<Option<usize>>,
    n_iter: usize,
}

impl<M: Classifier> TryFrom<SavedRounds<M>> for SelfTrainingModel<M> {
    type Error = Error;

    fn try_from(SavedRounds { model, labels, n_iter }: SavedRounds<M>) -> Result<Self> {
        let are_known = labels.iter().flatten().all(|&class| class < model.n_classes());
        check::saved(are_known, "a row has an unknown class")?;
        Ok(Self { model, labels, n_iter })
    }
}

impl<M> SelfTrainingModel<M> {
    /// The same with the model within in another type.
    pub fn map<N>(self, change: impl FnOnce(M) -> N) -> SelfTrainingModel<N> {
        SelfTrainingModel { model: change(self.model), labels: self.labels, n_iter: self.n_iter }
    }

    /// The classifier that was fitted to the given and adopted labels.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The class index that each training row was given or adopted.
    pub fn transduction(&self) -> &[Option<usize>] {
        &self.labels
    }

    /// The rounds in which labels were adopted. If it is `max_iter`, more rows might have followed.
    pub fn n_iter(&self) -> usize {
        self.n_iter
    }
}

impl<M: Model> Model for SelfTrainingModel<M> {
    fn n_features(&self) -> usize {
        self.model.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.model.warnings()
    }
}

impl<M: Model> Delegate for SelfTrainingModel<M> {
    type Inner = M;

    fn inner(&self) -> &M {
        &self.model
    }
}

impl<M: Export> Export for SelfTrainingModel<M> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        self.model.export(x)
    }
}
