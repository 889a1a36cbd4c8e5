//! Declaring a learner's settings once, for typed use and for use by name.
//!
//! ```
//! use ml_core::settings::{Settings, Value};
//!
//! ml_core::choice! {
//!     /// How neighbours vote.
//!     pub enum Vote {
//!         /// Equally.
//!         Uniform = "uniform",
//!         /// By closeness.
//!         Distance = "distance",
//!     }
//! }
//!
//! ml_core::settings! {
//!     /// A learner.
//!     pub struct Neighbors {
//!         /// How many vote.
//!         k: usize = 5,
//!         /// How far they may be.
//!         radius: Option<f64> = None,
//!         /// How they vote.
//!         vote: Vote = Vote::Uniform,
//!         /// How fast a vote fades with distance.
//!         #[needs("vote=distance", |s| s.vote == Vote::Distance)]
//!         power: f64 = 1.0,
//!     }
//! }
//!
//! let mut learner = Neighbors::new().k(3).radius(0.5);
//! learner.set("VOTE", &Value::parse("distance"))?;
//! assert_eq!((learner.k, learner.radius, learner.vote), (3, Some(0.5), Vote::Distance));
//!
//! let refusal = Neighbors::new().power(2.0).check_used().unwrap_err();
//! assert_eq!(refusal.to_string(), "power=2.0 would have no effect: it needs vote=distance");
//! # Ok::<(), ml_core::Error>(())
//! ```

mod value;

pub use value::{Parameter, Value};

use crate::{Error, Result};

/// One setting of a learner, with its current value.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Setting {
    /// The name of the field.
    pub name: &'static str,
    /// Its value.
    pub value: Value,
    /// Its doc comment.
    pub doc: &'static str,
    /// What it needs of the other settings to have an effect, if they do not give it that.
    pub unmet_need: Option<&'static str>,
}

impl Setting {
    /// The setting called `name`, for an implementation of [`Settings`] by hand.
    pub fn new(name: &'static str, value: Value, doc: &'static str) -> Self {
        Self { name, value, doc, unmet_need: None }
    }

    /// Fails if the other settings leave this one without an effect.
    pub fn check_used(&self) -> Result<()> {
        let Self { name, value, unmet_need: Some(need), .. } = self else { return Ok(()) };
        Err(Error::Unsupported(format!("{name}={value} would have no effect: it needs {need}")))
    }
}

/// Settings that can be listed and changed by name. [`settings!`](crate::settings!) implements it.
pub trait Settings {
    /// Every setting, in the order of declaration.
    fn settings(&self) -> Vec<Setting>;

    /// Changes the setting called `name`, in any letter case. Its range is checked by the fit.
    fn set(&mut self, name: &str, value: &Value) -> Result<()>;

    /// The value of the setting called `name`, in any letter case, if there is one.
    fn get(&self, name: &str) -> Option<Value> {
        let setting = self.settings().into_iter().find(|s| value::same_name(s.name, name));
        setting.map(|setting| setting.value)
    }

    /// Fails if a setting was changed from its default, but the others leave it without an effect.
    /// A fit calls this first.
    fn check_used(&self) -> Result<()>
    where
        Self: Default,
    {
        let pairs = self.settings().into_iter().zip(Self::default().settings());
        pairs
            .filter(|(own, default)| own.value != default.value)
            .try_for_each(|(own, _)| own.check_used())
    }
}

/// What a builder method accepts for a setting of type `T`: a `T`, or its contents if it is an `Option`.
pub trait IntoSetting<T> {
    /// The value for the field.
    fn into_setting(self) -> T;
}

impl<T> IntoSetting<T> for T {
    fn into_setting(self) -> T {
        self
    }
}

impl<T> IntoSetting<Option<T>> for T {
    fn into_setting(self) -> Option<T> {
        Some(self)
    }
}

/// Sets `field` if `name` is its name, and says whether it was.
#[doc(hidden)]
pub fn assign<T: Parameter>(field: (&str, &mut T), name: &str, value: &Value) -> Result<bool> {
    if !value::same_name(field.0, name) {
        return Ok(false);
    }
    *field.1 =
        T::from_value(value).ok_or_else(|| Error::parameter(field.0, value, T::expected()))?;
    Ok(true)
}

/// Declares a settings struct from `name: Type = default` fields, each with a doc comment.
///
/// The struct gets public fields, `new`, `Default`, a builder method for each field, and
/// [`Settings`](crate::settings::Settings). A field that has an effect only under some values of the
/// others says so by `#[needs(words, test)]`. See the [module](mod@crate::settings) for an example.
#[macro_export]
macro_rules! settings {
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident {
            $(
                $(#[doc = $doc:literal])+
                $(#[needs($need:literal, $is_met:expr)])?
                $field:ident: $type:ty = $default:expr
            ),* $(,)?
        }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq)]
        #[non_exhaustive]
        $visibility struct $name {
            $(
                $(#[doc = $doc])+
                $(#[doc = concat!("\n\nIt needs ", $need, ".")])?
                #[doc = concat!("\n\nDefault: `", stringify!($default), "`.")]
                $visibility $field: $type,
            )*
        }

        impl ::std::default::Default for $name {
            fn default() -> Self {
                Self::new()
            }
        }

        impl $name {
            /// The default settings.
            $visibility fn new() -> Self {
                Self { $($field: $default),* }
            }

            $(
                $(#[doc = $doc])+
                #[must_use]
                $visibility fn $field(
                    mut self,
                    $field: impl $crate::settings::IntoSetting<$type>,
                ) -> Self {
                    self.$field = $field.into_setting();
                    self
                }
            )*
        }

        impl $crate::settings::Settings for $name {
            fn settings(&self) -> ::std::vec::Vec<$crate::settings::Setting> {
                vec![$({
                    #[allow(unused_mut)]
                    let mut setting = $crate::settings::Setting::new(
                        stringify!($field),
                        $crate::settings::Parameter::to_value(&self.$field),
                        concat!($($doc,)+ $(" It needs ", $need, ".")?),
                    );
                    $(
                        let is_met: fn(&Self) -> bool = $is_met;
                        setting.unmet_need = (!is_met(self)).then_some($need);
                    )?
                    setting
                }),*]
            }

            #[allow(unused_variables)]
            fn set(&mut self, name: &str, value: &$crate::settings::Value) -> $crate::Result<()> {
                $(if $crate::settings::assign((stringify!($field), &mut self.$field), name, value)? {
                    return Ok(());
                })*
                let known: &[&str] = &[$(stringify!($field)),*];
                Err($crate::Error::unknown_name("parameter", name, known))
            }
        }
    };
}

/// Declares an enum of `Variant = "name"` choices that can be the type of a setting.
///
/// See the [module](mod@crate::settings) for an example.
#[macro_export]
macro_rules! choice {
    (
        $(#[$meta:meta])*
        $visibility:vis enum $name:ident {
            $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)?
        }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #[non_exhaustive]
        $visibility enum $name {
            $($(#[$variant_meta])* $variant),+
        }

        impl $name {
            /// Every choice.
            $visibility const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The word for this choice on a command line.
            $visibility fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl $crate::settings::Parameter for $name {
            fn expected() -> ::std::string::String {
                format!("one of {}", [$($word),+].join(", "))
            }

            fn to_value(&self) -> $crate::settings::Value {
                $crate::settings::Value::parse(self.name())
            }

            fn from_value(value: &$crate::settings::Value) -> ::std::option::Option<Self> {
                let is_named = |choice: &Self| {
                    value.is_word(choice.name()) || *value == choice.to_value()
                };
                Self::ALL.iter().copied().find(is_named)
            }
        }
    };
}
