//! Declaring the settings of a learner that wraps another.

/// Like `ml_core::settings!`, for a struct that also holds a `learner` of any type. By name, its
/// own settings come first and then those of the learner that they do not hide.
macro_rules! wrapper_settings {
    (
        $(#[$meta:meta])*
        pub struct $name:ident<L $(= $base:ty)? $(; $marker:ident)?> {
            $($(#[doc = $doc:literal])+ $field:ident: $type:ty = $default:expr),* $(,)?
        }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq)]
        #[non_exhaustive]
        pub struct $name<L $(= $base)? $(, $marker)?> {
            /// The settings of each member.
            pub learner: L,
            $(
                $(#[doc = $doc])+
                #[doc = concat!("\n\nDefault: `", stringify!($default), "`.")]
                pub $field: $type,
            )*
            marker: std::marker::PhantomData<($($marker,)?)>,
        }

        impl<L $(, $marker)?> $name<L $(, $marker)?> {
            fn around(learner: L) -> Self {
                Self { learner, $($field: $default,)* marker: std::marker::PhantomData }
            }

            $(
                $(#[doc = $doc])+
                #[must_use]
                pub fn $field(self, $field: impl ml_core::settings::IntoSetting<$type>) -> Self {
                    Self { $field: $field.into_setting(), ..self }
                }
            )*
        }

        impl<L: ml_core::settings::Settings $(, $marker)?> ml_core::settings::Settings
            for $name<L $(, $marker)?>
        {
            fn settings(&self) -> Vec<ml_core::settings::Setting> {
                let own: &[&str] = &[$(stringify!($field)),*];
                let inner = self.learner.settings().into_iter();
                [$(ml_core::settings::Setting::new(
                    stringify!($field),
                    ml_core::settings::Parameter::to_value(&self.$field),
                    concat!($($doc),+),
                )),*].into_iter().chain(inner.filter(|setting| !own.contains(&setting.name))).collect()
            }

            fn set(&mut self, name: &str, value: &ml_core::settings::Value) -> ml_core::Result<()> {
                $(if ml_core::settings::assign((stringify!($field), &mut self.$field), name, value)? {
                    return Ok(());
                })*
                if self.learner.get(name).is_some() {
                    return self.learner.set(name, value);
                }
                let known: Vec<_> = self.settings().iter().map(|setting| setting.name).collect();
                Err(ml_core::Error::unknown_name("parameter", name, &known))
            }
        }
    };
}
