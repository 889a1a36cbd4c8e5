//! A target whose kind is chosen at run time.

use ml_core::{
    ClassSets, Classes, Error, NoTarget, Numbers, PartialClasses, Result, Samples, Target,
    TargetView, Vectors,
};

/// A type of target that can be got from an [`Outcome`], and put into one.
pub trait OutcomeKind: Target + 'static {
    /// Its form. [`Outcome`] itself, which may have any, says [`Form::None`].
    const FORM: Form;
    /// The same rows with their target as this type. Fails if it has another.
    fn narrow<'a>(data: &Samples<'a, Outcome>) -> Result<Samples<'a, Self>>;
    /// The same rows with their target as an [`Outcome`].
    fn widen<'a>(data: &Samples<'a, Self>) -> Result<Samples<'a, Outcome>>;
}

macro_rules! outcomes {
    ($($variant:ident($kind:ident)),+) => {
        /// A target of any form.
        #[derive(Debug, Clone)]
        pub enum Outcome {
            $(#[doc = concat!("See [`", stringify!($kind), "`].")] $variant($kind),)+
        }

        /// The kinds of [`Outcome`].
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Form {
            $(#[doc = concat!("See [`", stringify!($kind), "`].")] $variant,)+
        }

        impl Outcome {
            /// Its kind.
            pub fn form(&self) -> Form {
                match self { $(Self::$variant(_) => Form::$variant,)+ }
            }
        }

        impl Target for Outcome {
            fn nrows(&self) -> Option<usize> {
                match self { $(Self::$variant(target) => target.nrows(),)+ }
            }

            fn select(&self, rows: &[usize]) -> Self {
                match self { $(Self::$variant(target) => Self::$variant(target.select(rows)),)+ }
            }

            fn view(&self) -> TargetView<'_> {
                match self { $(Self::$variant(target) => target.view(),)+ }
            }
        }

        $(impl OutcomeKind for $kind {
            const FORM: Form = Form::$variant;

            fn narrow<'a>(data: &Samples<'a, Outcome>) -> Result<Samples<'a, Self>> {
                match data.target() {
                    Outcome::$variant(target) => data.with_target(Self::clone(target)),
                    _ => Err(Error::Unsupported("the model does not fit this kind of target".to_owned())),
                }
            }

            fn widen<'a>(data: &Samples<'a, Self>) -> Result<Samples<'a, Outcome>> {
                data.with_target(Outcome::$variant(Self::clone(data.target())))
            }
        })+
    };
}

outcomes!(
    Numbers(Numbers),
    Vectors(Vectors),
    Classes(Classes),
    ClassSets(ClassSets),
    PartialClasses(PartialClasses),
    None(NoTarget)
);

impl OutcomeKind for Outcome {
    const FORM: Form = Form::None;

    fn narrow<'a>(data: &Samples<'a, Self>) -> Result<Samples<'a, Self>> {
        Ok(data.clone())
    }

    fn widen<'a>(data: &Samples<'a, Self>) -> Result<Samples<'a, Self>> {
        Ok(data.clone())
    }
}

impl Form {
    /// The form that a model must take, if it does not take this one, to be fitted a part at a time.
    #[must_use]
    pub fn simpler(self) -> Self {
        match self {
            Self::Vectors => Self::Numbers,
            Self::ClassSets | Self::PartialClasses => Self::Classes,
            other => other,
        }
    }
}
