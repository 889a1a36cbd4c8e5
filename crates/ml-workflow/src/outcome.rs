//! A target whose kind is chosen at run time.

use ml_core::{ClassSets, Classes, NoTarget, Numbers, PartialClasses, Target, TargetView, Vectors};

#[derive(Debug, Clone)]
pub(crate) enum Outcome {
    Numbers(Numbers),
    Vectors(Vectors),
    Classes(Classes),
    ClassSets(ClassSets),
    PartialClasses(PartialClasses),
    None(NoTarget),
}

macro_rules! each_kind {
    ($outcome:expr, $target:ident => $body:expr) => {
        match $outcome {
            Outcome::Numbers($target) => $body,
            Outcome::Vectors($target) => $body,
            Outcome::Classes($target) => $body,
            Outcome::ClassSets($target) => $body,
            Outcome::PartialClasses($target) => $body,
            Outcome::None($target) => $body,
        }
    };
}

impl Target for Outcome {
    fn nrows(&self) -> Option<usize> {
        each_kind!(self, target => target.nrows())
    }

    fn select(&self, rows: &[usize]) -> Self {
        each_kind!(self, target => target.select(rows).into_outcome())
    }

    fn view(&self) -> TargetView<'_> {
        each_kind!(self, target => target.view())
    }
}

/// The kinds of [`Outcome`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Numbers,
    Vectors,
    Classes,
    ClassSets,
    PartialClasses,
    None,
}

impl Outcome {
    pub(crate) fn form(&self) -> Form {
        fn form_of<T: OutcomeKind>(_: &T) -> Form {
            T::FORM
        }
        each_kind!(self, target => form_of(target))
    }
}

impl Form {
    /// The form that a model must take, if it does not take this one, to be fitted a part at a time.
    pub(crate) fn simpler(self) -> Self {
        match self {
            Self::Vectors => Self::Numbers,
            Self::ClassSets | Self::PartialClasses => Self::Classes,
            other => other,
        }
    }
}

/// A target type that an [`Outcome`] can hold.
pub(crate) trait OutcomeKind: Target {
    const FORM: Form;
    fn into_outcome(self) -> Outcome;
    fn within(outcome: &Outcome) -> Option<&Self>;
}

macro_rules! outcome_kinds {
    ($($variant:ident($kind:ty)),*) => {$(
        impl OutcomeKind for $kind {
            const FORM: Form = Form::$variant;
            fn into_outcome(self) -> Outcome {
                Outcome::$variant(self)
            }
            fn within(outcome: &Outcome) -> Option<&Self> {
                if let Outcome::$variant(target) = outcome { Some(target) } else { None }
            }
        }
    )*};
}

outcome_kinds!(
    Numbers(Numbers),
    Vectors(Vectors),
    Classes(Classes),
    ClassSets(ClassSets),
    PartialClasses(PartialClasses),
    None(NoTarget)
);
