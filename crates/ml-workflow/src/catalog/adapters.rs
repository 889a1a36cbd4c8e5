//! Ways to give any learner the one shape that the workflow uses: a matrix of numbers or probabilities.

use std::marker::PhantomData;

use ml_core::nalgebra::DMatrix;
use ml_core::settings::{Parameter, Settings};
use ml_core::{
    Abilities, ClassSets, Classes, Classifier, Context, Error, Features, Learner, Model,
    MultiLabelClassifier, MultiLabelLearner, Numbers, ProbabilisticClassifier,
    ProbabilisticMultiLabel, Regressor, Result, Samples, VectorLearner, VectorRegressor, Vectors,
};
use ml_eval::{Calibrated, CalibratedModel};

use crate::Task;
use crate::outcome::{Outcome, OutcomeKind};

pub(crate) trait Adapter {
    type Learner: Learner;
    type Target: OutcomeKind;
    type Model: Model;
    const TASK: Task;

    fn learn(
        learner: &Self::Learner,
        data: &Samples<'_, Self::Target>,
        context: &Context<'_>,
    ) -> Result<Self::Model>;

    /// The number of columns of `output`.
    fn width(model: &Self::Model) -> usize;

    fn output(model: &Self::Model, x: Features<'_>) -> Result<DMatrix<f64>>;

    fn abilities(learner: &Self::Learner) -> Abilities {
        learner.abilities()
    }
}

/// The same rows with their target as the type that it is.
pub(super) fn narrow<'a, T: OutcomeKind>(data: &Samples<'a, Outcome>) -> Result<Samples<'a, T>> {
    let mismatch = || Error::Unsupported("the model does not fit this kind of target".to_owned());
    data.with_target(T::within(data.target()).ok_or_else(mismatch)?.clone())
}

/// Declares an adapter from its bound on the learner `L`, its types, and its three functions.
macro_rules! adapter {
    (
        $(#[$doc:meta])* $adapter:ident<L: [$($bound:tt)+]>: $task:ident, $target:ty => $model:ty;
        learn: $learn:expr, width: $width:expr, output: $output:expr, $($rest:item)*
    ) => {
        $(#[$doc])*
        pub(crate) struct $adapter<L>(PhantomData<L>);

        impl<L: $($bound)+> Adapter for $adapter<L> {
            type Learner = L;
            type Target = $target;
            type Model = $model;
            const TASK: Task = Task::$task;

            fn learn(learner: &L, data: &Samples<'_, $target>, context: &Context<'_>) -> Result<$model> {
                let learn: fn(&L, &Samples<'_, $target>, &Context<'_>) -> Result<$model> = $learn;
                learn(learner, data, context)
            }

            fn width(model: &$model) -> usize {
                let width: fn(&$model) -> usize = $width;
                width(model)
            }

            fn output(model: &$model, x: Features<'_>) -> Result<DMatrix<f64>> {
                let output: fn(&$model, Features<'_>) -> Result<DMatrix<f64>> = $output;
                output(model, x)
            }

            $($rest)*
        }
    };
}

adapter! {
    /// One column of predicted numbers.
    Regress<L: [Learner<Target = Numbers, Model: Regressor>]>: Regress, Numbers => L::Model;
    learn: L::learn,
    width: |_| 1,
    output: |model, x| Ok(DMatrix::from_vec(x.nrows(), 1, model.values(x)?)),
}

adapter! {
    /// A column of predicted numbers for each target.
    RegressVectors<L: [VectorLearner]>: Regress, Vectors => L::VectorModel;
    learn: L::learn_vectors,
    width: VectorRegressor::n_outputs,
    output: VectorRegressor::vectors,
}

adapter! {
    /// The probability of each class.
    Classify<L: [Learner<Target: OutcomeKind, Model: ProbabilisticClassifier>]>:
        Classify, L::Target => L::Model;
    learn: L::learn,
    width: Classifier::n_classes,
    output: ProbabilisticClassifier::probabilities,
}

adapter! {
    /// The probability of each class, from a classifier that has only scores.
    Calibrate<L: [Learner<Target = Classes, Model: Classifier> + Settings]>:
        Classify, Classes => CalibratedModel<L::Model>;
    learn: |learner, data, context| {
        let seed = learner.get("seed").as_ref().and_then(u64::from_value).unwrap_or_default();
        Calibrated::new(learner).seed(seed).learn(data, context)
    },
    width: Classifier::n_classes,
    output: ProbabilisticClassifier::probabilities,

    fn abilities(learner: &L) -> Abilities {
        Calibrated::new(learner).abilities()
    }
}

adapter! {
    /// For each yes-or-no target, the probability of yes.
    Label<L: [MultiLabelLearner<MultiLabelModel: ProbabilisticMultiLabel>]>:
        Classify, ClassSets => L::MultiLabelModel;
    learn: L::learn_class_sets,
    width: MultiLabelClassifier::n_classes,
    output: ProbabilisticMultiLabel::label_probabilities,
}
