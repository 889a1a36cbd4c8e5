//! Ways to give any learner the one shape that the workflow uses: a matrix of numbers or probabilities.

use std::marker::PhantomData;

use ml_core::nalgebra::DMatrix;
use ml_core::settings::{Parameter, Settings};
use ml_core::{
    Abilities, Batch, ClassSets, Classes, Classifier, Clusterer, Context, Error, Features, Learner,
    Model, MultiLabelClassifier, MultiLabelLearner, NoTarget, Numbers, OutlierDetector,
    ProbabilisticClassifier, ProbabilisticMultiLabel, Regressor, Result, Samples, Step,
    Transformer, VectorLearner, VectorRegressor, Vectors,
};
use ml_eval::{Calibrated, CalibratedModel};

use super::{Algorithm, Fitted};
use crate::Task;
use crate::outcome::{Outcome, OutcomeKind};

pub(crate) trait Adapter {
    type Learner;
    type Target: OutcomeKind;
    type Model: Model;
    const TASK: Task;
    /// If not, `output` is that of the training rows, and the model is never saved.
    const PLACES_NEW_ROWS: bool = true;

    fn learn(
        learner: &Self::Learner,
        data: &Samples<'_, Self::Target>,
        context: &Context<'_>,
    ) -> Result<Self::Model>;

    /// Fits algorithms whose settings are all `inner` ones, sharing what work the learner can.
    fn learn_batch(
        batch: Batch<'_, Algorithm>,
        _inner: fn(&Algorithm) -> &Self::Learner,
        _wrap: fn(Self::Model) -> Fitted,
    ) {
        batch.fit_alone();
    }

    /// The number of columns of `output`.
    fn width(model: &Self::Model) -> usize;

    fn output(model: &Self::Model, x: Features<'_>) -> Result<DMatrix<f64>>;

    fn abilities(learner: &Self::Learner) -> Abilities;
}

/// The same rows with their target as the type that it is.
pub(super) fn narrow<'a, T: OutcomeKind>(data: &Samples<'a, Outcome>) -> Result<Samples<'a, T>> {
    let mismatch = || Error::Unsupported("the model does not fit this kind of target".to_owned());
    data.with_target(T::within(data.target()).ok_or_else(mismatch)?.clone())
}

fn delegate<L: Learner<Target: OutcomeKind>>(
    batch: Batch<'_, Algorithm>,
    inner: fn(&Algorithm) -> &L,
    wrap: fn(L::Model) -> Fitted,
) {
    let (Ok(data), queries) = (narrow(batch.data()), batch.queries()) else {
        return batch.fit_alone();
    };
    batch.delegate(inner, &data, queries, |_, model| Ok(wrap(model)));
}

/// Declares an adapter from its bound on the learner `L`, its types, and its functions.
macro_rules! adapter {
    (
        $(#[$doc:meta])* $adapter:ident<L: [$($bound:tt)+]>: $task:expr, $target:ty => $model:ty;
        learn: $learn:expr, width: $width:expr, output: $output:expr, abilities: $abilities:expr,
        $($rest:item)*
    ) => {
        $(#[$doc])*
        pub(crate) struct $adapter<L>(PhantomData<L>);

        impl<L: $($bound)+> Adapter for $adapter<L> {
            type Learner = L;
            type Target = $target;
            type Model = $model;
            const TASK: Task = $task;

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

            fn abilities(learner: &L) -> Abilities {
                let abilities: fn(&L) -> Abilities = $abilities;
                abilities(learner)
            }

            $($rest)*
        }
    };
}

adapter! {
    /// One column of predicted numbers.
    Regress<L: [Learner<Target = Numbers, Model: Regressor>]>: Task::Regress, Numbers => L::Model;
    learn: L::learn,
    width: |_| 1,
    output: |model, x| Ok(DMatrix::from_vec(x.nrows(), 1, model.values(x)?)),
    abilities: L::abilities,

    fn learn_batch(batch: Batch<'_, Algorithm>, inner: fn(&Algorithm) -> &L, wrap: fn(L::Model) -> Fitted) {
        delegate(batch, inner, wrap);
    }
}

adapter! {
    /// A column of predicted numbers for each target.
    RegressVectors<L: [VectorLearner]>: Task::Regress, Vectors => L::VectorModel;
    learn: L::learn_vectors,
    width: VectorRegressor::n_outputs,
    output: VectorRegressor::vectors,
    abilities: L::abilities,
}

adapter! {
    /// The probability of each class.
    Classify<L: [Learner<Target: OutcomeKind, Model: ProbabilisticClassifier>]>:
        Task::Classify, L::Target => L::Model;
    learn: L::learn,
    width: Classifier::n_classes,
    output: ProbabilisticClassifier::probabilities,
    abilities: L::abilities,

    fn learn_batch(batch: Batch<'_, Algorithm>, inner: fn(&Algorithm) -> &L, wrap: fn(L::Model) -> Fitted) {
        delegate(batch, inner, wrap);
    }
}

adapter! {
    /// The probability of each class, from a classifier that has only scores.
    Calibrate<L: [Learner<Target = Classes, Model: Classifier> + Settings]>:
        Task::Classify, Classes => CalibratedModel<L::Model>;
    learn: |learner, data, context| {
        let seed = learner.get("seed").as_ref().and_then(u64::from_value).unwrap_or_default();
        Calibrated::new(learner).seed(seed).learn(data, context)
    },
    width: Classifier::n_classes,
    output: ProbabilisticClassifier::probabilities,
    abilities: |learner| Calibrated::new(learner).abilities(),
}

adapter! {
    /// For each yes-or-no target, the probability of yes.
    Label<L: [MultiLabelLearner<MultiLabelModel: ProbabilisticMultiLabel>]>:
        Task::Classify, ClassSets => L::MultiLabelModel;
    learn: L::learn_class_sets,
    width: MultiLabelClassifier::n_classes,
    output: ProbabilisticMultiLabel::label_probabilities,
    abilities: L::abilities,
}

adapter! {
    /// Each row's unusualness, and 1 if it is an outlier or else 0.
    Detect<L: [Learner<Target = NoTarget, Model: OutlierDetector>]>: Task::Outliers, NoTarget => L::Model;
    learn: L::learn,
    width: |_| 2,
    output: |model, x| Ok(flagged(&model.unusualness(x)?, model.threshold())),
    abilities: L::abilities,
}

pub(super) fn flagged(scores: &[f64], threshold: f64) -> DMatrix<f64> {
    DMatrix::from_fn(scores.len(), 2, |row, column| {
        [scores[row], f64::from(scores[row] > threshold)][column]
    })
}

adapter! {
    /// Each row's cluster.
    Assign<L: [Learner<Target = NoTarget, Model: Clusterer>]>: Task::Cluster, NoTarget => L::Model;
    learn: L::learn,
    width: |_| 1,
    output: |model, x| Ok(cluster_column(model.clusters(x)?.into_iter().map(Some))),
    abilities: L::abilities,
}

/// Noise is −1.
pub(super) fn cluster_column(
    clusters: impl ExactSizeIterator<Item = Option<usize>>,
) -> DMatrix<f64> {
    DMatrix::from_iterator(
        clusters.len(),
        1,
        clusters.map(|cluster| cluster.map_or(-1.0, |c| c as f64)),
    )
}

adapter! {
    /// Each row's components.
    Project<L: [Step]>: Task::Reduce, NoTarget => L::Model;
    learn: L::learn,
    width: |model| model.output_kinds().len(),
    output: |model, x| Ok(model.apply(x)?.to_dense()),
    abilities: |step| step.abilities(Abilities::new().sparse(true).shift_invariant(false)),
}

/// The result of a learner that cannot place new rows.
pub(crate) trait OfTrainingRows {
    const TASK: Task;
    fn output(&self) -> DMatrix<f64>;
}

adapter! {
    /// The clusters or components of the training rows.
    Describe<L: [Learner<Target = NoTarget, Model: OfTrainingRows>]>:
        <L::Model>::TASK, NoTarget => L::Model;
    learn: L::learn,
    width: |model| model.output().ncols(),
    output: |model, _| Ok(model.output()),
    abilities: L::abilities,

    const PLACES_NEW_ROWS: bool = false;
}
