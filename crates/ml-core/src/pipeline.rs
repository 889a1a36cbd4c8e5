//! Steps that transform features, and pipelines that fit them together with a learner.

use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use crate::graph::{Answers, Export, Tensor};
use crate::{
    Abilities, Batch, ColumnKinds, Context, Delegate, Error, Features, Learner, Model, NoTarget,
    OwnedFeatures, Result, Samples, Source, Target, Warning, check,
};

/// A fitted transformation of features.
pub trait Transformer: Model {
    /// The kind of each output column.
    fn output_kinds(&self) -> ColumnKinds;

    /// The name of each output column, given one for each input column. By default they are
    /// `component_1`, `component_2` and so on.
    fn output_names(&self, _input: &[String]) -> Vec<String> {
        (1..=self.output_kinds().len()).map(|number| format!("component_{number}")).collect()
    }

    /// Where each output column comes from. By default each may depend on all input columns.
    fn sources(&self) -> Vec<Source> {
        vec![
            Source::mixed(0..self.n_features(), "mixed into components");
            self.output_kinds().len()
        ]
    }

    /// The transformed rows.
    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures>;

    /// The transformed rows of any matrix.
    fn transform<'a>(&self, x: impl Into<Features<'a>>) -> Result<OwnedFeatures>
    where
        Self: Sized,
    {
        self.apply(x.into())
    }
}

/// Settings for a transformation that is learned from data, and so belongs inside each fold.
pub trait Step: Send + Sync {
    /// What a fit produces.
    type Model: Transformer;

    /// Fits the transformation. A step that needs the target reads it through [`Target::view`].
    fn learn<T: Target>(&self, data: &Samples<'_, T>, context: &Context<'_>)
    -> Result<Self::Model>;

    /// The abilities of this step followed by a learner that has the abilities `next`.
    fn abilities(&self, next: Abilities) -> Abilities;

    /// Fits the transformation and gives the rows that the next stage should be trained on.
    ///
    /// A step overrides this if a row's own target must not reach its output.
    fn learn_and_apply<'a, T: Target>(
        &self,
        data: &Samples<'a, T>,
        context: &Context<'_>,
    ) -> Result<(Self::Model, Samples<'a, T>)> {
        let model = self.learn(data, context)?;
        let output = data.with_features(model.apply(data.x())?, model.output_kinds())?;
        Ok((model, output))
    }

    /// Fits the transformation to the rows of `x` alone.
    fn fit<'a>(&self, x: impl Into<Features<'a>>) -> Result<Self::Model> {
        self.learn(&Samples::new(x, NoTarget)?, &Context::new())
    }

    /// Fits the transformation to a dataset, with its target, weights and categories.
    fn fit_dataset<T: Target>(&self, data: &Samples<'_, T>) -> Result<Self::Model> {
        self.learn(data, &Context::new())
    }

    /// A pipeline of this step and then `learner`. For several steps, start from a tuple:
    /// `(imputer, scaler).then(learner)`.
    fn then<L: Learner>(self, learner: L) -> Pipeline<Self, L>
    where
        Self: Sized,
    {
        Pipeline { step: self, learner }
    }
}

/// A step and the learner that is trained on its output. It is itself a learner.
///
/// The step's settings must be comparable, as `#[derive(PartialEq)]` makes them: a search fits equal
/// steps only once on each fold.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Pipeline<S, L> {
    /// The settings of the step, or of a tuple of steps.
    pub step: S,
    /// The settings of the learner.
    pub learner: L,
}

impl<S: Step + PartialEq, L: Learner> Learner for Pipeline<S, L> {
    type Target = L::Target;
    type Model = PipelineModel<S::Model, L::Model>;

    fn learn(&self, data: &Samples<'_, L::Target>, context: &Context<'_>) -> Result<Self::Model> {
        let (step, output) = self.step.learn_and_apply(data, context)?;
        Ok(PipelineModel { step: step.into(), model: self.learner.learn(&output, context)? })
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        let (data, context) = (batch.data(), batch.context());
        batch.share(
            |a, b| a.step == b.step,
            |first, _| first.step.learn_and_apply(data, context),
            |group, (step, output)| {
                let step = Arc::new(step);
                let queries = group.queries().and_then(|x| step.apply(x).ok());
                let wrap = |_: &Self, model| Ok(PipelineModel { step: step.clone(), model });
                let queries = queries.as_ref().map(OwnedFeatures::view);
                group.delegate(|pipeline| &pipeline.learner, &output, queries, wrap);
            },
        );
    }

    fn abilities(&self) -> Abilities {
        self.step.abilities(self.learner.abilities())
    }
}

/// A fitted step and the model or further step that takes its output. It can do whatever that can.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedPipeline<S, M>")]
#[serde(bound(deserialize = "S: Transformer + Deserialize<'de>, M: Model + Deserialize<'de>"))]
pub struct PipelineModel<S, M> {
    /// The candidates of a search may have it in common.
    #[serde(serialize_with = "contents", bound(serialize = "S: Serialize"))]
    step: Arc<S>,
    model: M,
}

fn contents<S: Serialize, W: Serializer>(
    step: &Arc<S>,
    writer: W,
) -> std::result::Result<W::Ok, W::Error> {
    S::serialize(step, writer)
}

#[derive(Deserialize)]
struct SavedPipeline<S, M> {
    step: S,
    model: M,
}

impl<S: Transformer, M: Model> TryFrom<SavedPipeline<S, M>> for PipelineModel<S, M> {
    type Error = Error;
    fn try_from(SavedPipeline { step, model }: SavedPipeline<S, M>) -> Result<Self> {
        Self::new(step, model)
    }
}

impl<S, M> PipelineModel<S, M> {
    /// Joins a fitted `step` to a `model` that was fitted to its output. Fails if their columns differ.
    pub fn new(step: S, model: M) -> Result<Self>
    where
        S: Transformer,
        M: Model,
    {
        let fits = step.output_kinds().len() == model.n_features();
        check::saved(fits, "a step's output does not fit the next stage")?;
        Ok(Self { step: step.into(), model })
    }

    /// The same with its step and its model in other types.
    pub fn map<T, N>(
        self,
        step: impl FnOnce(S) -> T,
        model: impl FnOnce(M) -> N,
    ) -> PipelineModel<T, N>
    where
        S: Clone,
    {
        PipelineModel {
            step: step(Arc::unwrap_or_clone(self.step)).into(),
            model: model(self.model),
        }
    }

    /// The fitted step.
    pub fn step(&self) -> &S {
        &self.step
    }

    /// What was fitted to the step's output.
    pub fn model(&self) -> &M {
        &self.model
    }
}

impl<S: Transformer, M: Model> Model for PipelineModel<S, M> {
    fn n_features(&self) -> usize {
        self.step.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        [self.step.warnings(), self.model.warnings()].concat()
    }
}

impl<S: Transformer, M: Model> Delegate for PipelineModel<S, M> {
    type Inner = M;

    fn inner(&self) -> &M {
        &self.model
    }

    fn with_inner_features<R>(
        &self,
        x: Features<'_>,
        ask: impl FnOnce(Features<'_>) -> Result<R>,
    ) -> Result<R> {
        ask(self.step.apply(x)?.view())
    }
}

impl<S: Transformer, M: Transformer> Transformer for PipelineModel<S, M> {
    fn output_kinds(&self) -> ColumnKinds {
        self.model.output_kinds()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        self.model.output_names(&self.step.output_names(input))
    }

    fn sources(&self) -> Vec<Source> {
        let earlier = self.step.sources();
        self.model.sources().into_iter().map(|source| source.through(&earlier)).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        self.with_inner_features(x, |x| self.model.apply(x))
    }
}

impl<S: Step> Step for &S {
    type Model = S::Model;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, context: &Context<'_>) -> Result<S::Model> {
        S::learn(self, data, context)
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        S::abilities(self, next)
    }

    fn learn_and_apply<'a, T: Target>(
        &self,
        data: &Samples<'a, T>,
        context: &Context<'_>,
    ) -> Result<(S::Model, Samples<'a, T>)> {
        S::learn_and_apply(self, data, context)
    }
}

/// A tuple of steps is a step: its first member, then the rest.
macro_rules! step_tuple {
    ($first:ident, $($rest:ident),+ => $rest_model:ty) => {
        #[allow(non_snake_case, unused_parens)]
        impl<$first: Step, $($rest: Step),+> Step for ($first, $($rest),+) {
            type Model = PipelineModel<$first::Model, $rest_model>;

            fn learn<T: Target>(
                &self,
                data: &Samples<'_, T>,
                context: &Context<'_>,
            ) -> Result<Self::Model> {
                let ($first, $($rest),+) = self;
                let (step, output) = $first.learn_and_apply(data, context)?;
                Ok(PipelineModel { step: step.into(), model: ($($rest),+).learn(&output, context)? })
            }

            fn abilities(&self, next: Abilities) -> Abilities {
                let ($first, $($rest),+) = self;
                $first.abilities(($($rest),+).abilities(next))
            }

            fn learn_and_apply<'a, T: Target>(
                &self,
                data: &Samples<'a, T>,
                context: &Context<'_>,
            ) -> Result<(Self::Model, Samples<'a, T>)> {
                let ($first, $($rest),+) = self;
                let (step, output) = $first.learn_and_apply(data, context)?;
                let (model, output) = ($($rest),+).learn_and_apply(&output, context)?;
                Ok((PipelineModel { step: step.into(), model }, output))
            }
        }
    };
}

step_tuple!(A, B => B::Model);
step_tuple!(A, B, C => <(B, C) as Step>::Model);
step_tuple!(A, B, C, D => <(B, C, D) as Step>::Model);
step_tuple!(A, B, C, D, E => <(B, C, D, E) as Step>::Model);

impl<S: Export + Transformer, M: Export> Export for PipelineModel<S, M> {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        self.model.export(self.step.export(x)?.scores)
    }
}
