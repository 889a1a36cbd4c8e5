//! The macro that turns the list of learners into closed enums.

/// Declares `Algorithm` (settings), `Fitted` (models) and `SUMMARIES`.
macro_rules! catalog {
    ($($name:literal: $summary:literal { $($variant:ident: $adapter:ty $(as $peer:literal)?,)+ })+) => {
        const SUMMARIES: &[(&str, &str)] = &[$(($name, $summary)),+];

        /// The settings of any learner in the catalog.
        #[derive(Debug, Clone, PartialEq)]
        pub(crate) enum Algorithm {
            $($($variant(<$adapter as Adapter>::Learner),)+)+
        }

        /// The model of any learner in the catalog.
        #[derive(Debug, Clone)]
        pub(crate) enum Fitted {
            $($($variant(Box<<$adapter as Adapter>::Model>),)+)+
        }

        impl Algorithm {
            pub(crate) fn all() -> Vec<Self> {
                vec![$($(Self::$variant(Default::default()),)+)+]
            }

            pub(crate) fn name(&self) -> &'static str {
                match self { $($(Self::$variant(_) => $name,)+)+ }
            }

            #[cfg(test)]
            pub(crate) fn kind(&self) -> &'static str {
                match self { $($(Self::$variant(_) => stringify!($variant),)+)+ }
            }

            /// The learner's type, and its name in scikit-learn if it has one.
            #[cfg(test)]
            fn names(&self) -> (&'static str, &'static str) {
                match self {
                    $($(Self::$variant(learner) => (std::any::type_name_of_val(learner), concat!($($peer)?)),)+)+
                }
            }

            pub(crate) fn task(&self) -> Task {
                match self { $($(Self::$variant(_) => <$adapter>::TASK,)+)+ }
            }

            pub(crate) fn places_new_rows(&self) -> bool {
                match self { $($(Self::$variant(_) => <$adapter>::PLACES_NEW_ROWS,)+)+ }
            }

            pub(crate) fn form(&self) -> Form {
                use $crate::outcome::OutcomeKind;
                match self { $($(Self::$variant(_) => <$adapter as Adapter>::Target::FORM,)+)+ }
            }

            fn settings(&self) -> &dyn ml_core::settings::Settings {
                match self { $($(Self::$variant(learner) => learner,)+)+ }
            }

            fn settings_mut(&mut self) -> &mut dyn ml_core::settings::Settings {
                match self { $($(Self::$variant(learner) => learner,)+)+ }
            }
        }

        impl ml_core::Learner for Algorithm {
            type Target = $crate::outcome::Outcome;
            type Model = Fitted;

            fn learn(
                &self,
                data: &ml_core::Samples<'_, Self::Target>,
                context: &ml_core::Context<'_>,
            ) -> Result<Fitted> {
                Ok(match self {
                    $($(Self::$variant(learner) => {
                        Fitted::$variant(<$adapter>::learn(learner, &narrow(data)?, context)?.into())
                    })+)+
                })
            }

            fn learn_batch(batch: ml_core::Batch<'_, Self>) {
                let alike = |a: &Self, b: &Self| std::mem::discriminant(a) == std::mem::discriminant(b);
                batch.share(alike, |first, _| Ok(first.clone()), |group, first| match first {
                    $($(Self::$variant(_) => <$adapter>::learn_batch(
                        group,
                        |algorithm| match algorithm {
                            Self::$variant(learner) => learner,
                            _ => unreachable!("a group has one variant"),
                        },
                        |model| Fitted::$variant(model.into()),
                    ),)+)+
                });
            }

            fn abilities(&self) -> ml_core::Abilities {
                match self { $($(Self::$variant(learner) => <$adapter>::abilities(learner),)+)+ }
            }
        }

        impl ml_core::Model for Fitted {
            fn n_features(&self) -> usize {
                match self { $($(Self::$variant(model) => model.n_features(),)+)+ }
            }

            fn warnings(&self) -> Vec<ml_core::Warning> {
                match self { $($(Self::$variant(model) => model.warnings(),)+)+ }
            }
        }

        impl Fitted {
            #[cfg(test)]
            pub(crate) fn kind(&self) -> &'static str {
                match self { $($(Self::$variant(_) => stringify!($variant),)+)+ }
            }

            pub(crate) fn places_new_rows(&self) -> bool {
                match self { $($(Self::$variant(_) => <$adapter>::PLACES_NEW_ROWS,)+)+ }
            }

            /// The number of columns of `output`.
            pub(crate) fn width(&self) -> usize {
                match self { $($(Self::$variant(model) => <$adapter>::width(model),)+)+ }
            }

            pub(crate) fn output(
                &self,
                x: ml_core::Features<'_>,
            ) -> Result<ml_core::nalgebra::DMatrix<f64>> {
                match self { $($(Self::$variant(model) => <$adapter>::output(model, x),)+)+ }
            }
        }

        // Saved as the variant's name and then the model, so that the list can be reordered and grow.
        impl serde::Serialize for Fitted {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    $($(Self::$variant(model) => (stringify!($variant), model).serialize(serializer),)+)+
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for Fitted {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                use serde::de::{Error, SeqAccess, Visitor};
                struct NameThenModel;

                impl<'de> Visitor<'de> for NameThenModel {
                    type Value = Fitted;

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str("a kind of model and the model")
                    }

                    fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<Fitted, A::Error> {
                        let fitted = match pair.next_element::<String>()?.unwrap_or_default().as_str() {
                            $($(stringify!($variant) => pair.next_element()?.map(Fitted::$variant),)+)+
                            other => {
                                let fault = format!("this version has no model of the kind {other:?}");
                                return Err(A::Error::custom(fault));
                            }
                        };
                        fitted.ok_or_else(|| A::Error::invalid_length(1, &self))
                    }
                }

                deserializer.deserialize_tuple(2, NameThenModel)
            }
        }
    };
}

pub(super) use catalog;
