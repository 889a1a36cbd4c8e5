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

/// Numbers by which the rows of each group are to be ordered. Learners take them as [`Numbers`], and metrics need the
/// groups beside them.
#[derive(Debug, Clone)]
pub struct Grades {
    /// How relevant each row is, from 0 up.
    pub grades: Numbers,
    /// The group of each row.
    pub groups: Vec<usize>,
}

macro_rules! outcomes {
    ($($variant:ident($kind:ident)),+) => {
        /// A target of any form.
        #[derive(Debug, Clone)]
        pub enum Outcome {
            $(#[doc = concat!("See [`", stringify!($kind), "`].")] $variant($kind),)+
            /// Its form is that of numbers.
            Grades(Grades),
        }

        /// The kinds of [`Outcome`].
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Form {
            $(#[doc = concat!("See [`", stringify!($kind), "`].")] $variant,)+
        }

        impl Outcome {
            /// Its kind.
            pub fn form(&self) -> Form {
                match self { $(Self::$variant(_) => Form::$variant,)+ Self::Grades(_) => Form::Numbers }
            }
        }

        impl Target for Outcome {
            fn nrows(&self) -> Option<usize> {
                match self { $(Self::$variant(target) => target.nrows(),)+ Self::Grades(own) => own.grades.nrows() }
            }

            fn select(&self, rows: &[usize]) -> Self {
                match self {
                    $(Self::$variant(target) => Self::$variant(target.select(rows)),)+
                    Self::Grades(Grades { grades, groups }) => {
                        Self::Grades(Grades { grades: grades.select(rows), groups: rows.iter().map(|&row| groups[row]).collect() })
                    }
                }
            }

            fn view(&self) -> TargetView<'_> {
                match self { $(Self::$variant(target) => target.view(),)+ Self::Grades(own) => own.grades.view() }
            }
        }

        $(impl OutcomeKind for $kind {
            const FORM: Form = Form::$variant;

            fn narrow<'a>(data: &Samples<'a, Outcome>) -> Result<Samples<'a, Self>> {
                match data.target() {
                    Outcome::$variant(target) => data.with_target(Self::clone(target)),
                    Outcome::Grades(own) => Self::narrow(&data.with_target(Outcome::Numbers(own.grades.clone()))?),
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
