//! A learner of any type.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use ml_core::settings::{Setting, Settings, Value};
use ml_core::{Abilities, Batch, Context, Error, Learner, Result, Samples};

use crate::node::{IntoNode, Node};
use crate::outcome::{Form, Outcome, OutcomeKind};

/// Any learner, pipeline or search, whose model is a [`Node`]. Clones share it, and only they are equal.
///
/// Learners of the same type still [share work](Learner::learn_batch).
#[derive(Clone)]
pub struct AnyLearner(Arc<dyn Erased>);

trait Erased: Any + Send + Sync {
    fn form(&self) -> Form;
    fn takes(&self) -> Abilities;
    fn fit(&self, data: &Samples<'_, Outcome>, context: &Context<'_>) -> Result<Node>;
    /// Fits learners that all have this one's type.
    fn fit_batch(&self, batch: Batch<'_, AnyLearner>);
    /// The [`DirectFit`] for its own type of target.
    fn direct_fit(&self) -> Box<dyn Any>;
}

/// Fits the given learner without an [`Outcome`] between, which would copy the target twice.
type DirectFit<T> = fn(&dyn Any, &Samples<'_, T>, &Context<'_>) -> Result<Node>;

impl<L: Learner<Target: OutcomeKind, Model: IntoNode> + 'static> Erased for L {
    fn form(&self) -> Form {
        L::Target::FORM
    }

    fn takes(&self) -> Abilities {
        self.abilities()
    }

    fn fit(&self, data: &Samples<'_, Outcome>, context: &Context<'_>) -> Result<Node> {
        Ok(self.learn(&L::Target::narrow(data)?, context)?.into_node())
    }

    fn fit_batch(&self, batch: Batch<'_, AnyLearner>) {
        let (Ok(data), queries) = (L::Target::narrow(batch.data()), batch.queries()) else {
            return batch.fit_alone();
        };
        let typed: Vec<&L> = batch.learners().filter_map(|own| own.any().downcast_ref()).collect();
        batch.delegate_to(typed, &data, queries, |_, model| Ok(model?.into_node()));
    }

    fn direct_fit(&self) -> Box<dyn Any> {
        Box::<DirectFit<L::Target>>::new(|own, data, context| {
            let own: &L = own.downcast_ref().expect("it is called on the learner that gave it");
            Ok(own.learn(data, context)?.into_node())
        })
    }
}

impl AnyLearner {
    /// Hides the type of `learner`.
    pub fn new(learner: impl Learner<Target: OutcomeKind, Model: IntoNode> + 'static) -> Self {
        Self(Arc::new(learner))
    }

    /// The form of target that it takes.
    pub fn form(&self) -> Form {
        self.0.form()
    }

    /// The same as a learner of the target `T`, which the library's wrappers need.
    pub fn typed<T: OutcomeKind>(self) -> Typed<T> {
        Typed(self, PhantomData)
    }

    fn any(&self) -> &dyn Any {
        &*self.0
    }
}

impl Learner for AnyLearner {
    type Target = Outcome;
    type Model = Node;

    fn learn(&self, data: &Samples<'_, Outcome>, context: &Context<'_>) -> Result<Node> {
        Erased::fit(&*self.0, data, context)
    }

    fn learn_batch(batch: Batch<'_, Self>) {
        let alike = |a: &Self, b: &Self| a.any().type_id() == b.any().type_id();
        batch.share(alike, |first, _| Ok(first.clone()), |group, first| first.0.fit_batch(group));
    }

    fn abilities(&self) -> Abilities {
        self.0.takes()
    }
}

impl PartialEq for AnyLearner {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for AnyLearner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AnyLearner").field(&self.form()).finish()
    }
}

/// An [`AnyLearner`] as a learner of the target `T`.
#[derive(Debug, Clone, PartialEq)]
pub struct Typed<T>(AnyLearner, PhantomData<T>);

impl<T: OutcomeKind> Learner for Typed<T> {
    type Target = T;
    type Model = Node;

    fn learn(&self, data: &Samples<'_, T>, context: &Context<'_>) -> Result<Node> {
        match self.0.0.direct_fit().downcast_ref::<DirectFit<T>>() {
            Some(fit) => fit(self.0.any(), data, context),
            None => self.0.learn(&T::widen(data)?, context),
        }
    }

    fn abilities(&self) -> Abilities {
        self.0.abilities()
    }
}

/// Their settings are made, so they list none.
macro_rules! without_settings {
    ($($type:ident $(<$target:ident>)?),+) => {$(
        impl $(<$target>)? Settings for $type $(<$target>)? {
            fn settings(&self) -> Vec<Setting> {
                Vec::new()
            }

            fn set(&mut self, name: &str, _: &Value) -> Result<()> {
                Err(Error::unknown_name::<&str>("parameter", name, &[]))
            }
        }
    )+};
}
without_settings!(AnyLearner, Typed<T>);
