//! What makes a type of model a kind of node: a name, a saved form, and the traits that it has.

use std::any::{Any, TypeId};

use ml_core::{Model, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Node, Parts};
use crate::codec::{self, Reader};

/// Calls a macro with every ability that a node may have. A new one is a trait and a line here.
#[doc(hidden)]
#[macro_export]
macro_rules! with_abilities {
    ([$($then:tt)+] $($given:tt)*) => {
        $($then)+! {
            ($($given)*)
            as_regressor: Regressor,
            as_vector_regressor: VectorRegressor,
            as_classifier: Classifier,
            as_probabilistic: ProbabilisticClassifier,
            as_multi_label: MultiLabelClassifier,
            as_probabilistic_multi_label: ProbabilisticMultiLabel,
            as_clusterer: Clusterer,
            as_detector: OutlierDetector,
            as_transformer: Transformer,
            as_transductive: Transductive,
            as_linear: LinearFunctions,
            as_trees: Trees,
            as_boosted: Boosted,
            as_density: InformationCriterion,
            as_exportable: Export,
        }
    };
}

/// Finds the traits of a concrete type: an inherent method wins over that of [`Lacks`] where its bound holds.
#[doc(hidden)]
#[derive(Debug)]
pub struct Probe<'a, T>(pub &'a T);

macro_rules! declare_views {
    (() $($view:ident: $trait:ident,)+) => {
        /// A model as each of the traits that it has.
        #[derive(Clone, Copy, Default)]
        #[non_exhaustive]
        pub struct Views<'a> {
            $(#[doc(hidden)] pub $view: Option<&'a dyn crate::abilities::$trait>,)+
        }

        impl Views<'_> {
            /// Only those that `other` has too.
            pub(crate) fn and(self, other: Views<'_>) -> Self {
                let shared = Self { $($view: self.$view.filter(|_| other.$view.is_some()),)+ };
                // An export goes on to the node that lacks one, whose refusal names it.
                Self { as_exportable: self.as_exportable, ..shared }
            }
        }

        $(impl<'a, T: crate::abilities::$trait> Probe<'a, T> {
            pub fn $view(self) -> Option<&'a dyn crate::abilities::$trait> {
                Some(self.0)
            }
        })+

        #[doc(hidden)]
        #[allow(clippy::wrong_self_convention)]
        pub trait Lacks<'a>: Sized {
            $(fn $view(self) -> Option<&'a dyn crate::abilities::$trait> {
                None
            })+
        }
    };
}
with_abilities!([declare_views]);

impl<'a, T> Lacks<'a> for Probe<'a, T> {}

#[doc(hidden)]
#[macro_export]
macro_rules! probe_views {
    (($model:expr) $($view:ident: $trait:ident,)+) => {{
        use $crate::Lacks as _;
        let mut views = $crate::Views::default();
        $(views.$view = $crate::Probe($model).$view();)+
        views
    }};
}

/// A type of model or fitted step that can be a [`Node`]. [`node!`](crate::node!) implements it.
pub trait Kind: Model + Any + Serialize + DeserializeOwned {
    /// What model files call it, which must never change.
    const NAME: &'static str;
    /// The version of its saved form. Raise it when that changes, and implement [`upgrade`](Self::upgrade).
    const VERSION: u32 = 1;

    /// Reads the saved form of an earlier `version`.
    fn upgrade(version: u32, _saved: &mut Reader<'_>) -> Result<Self> {
        Err(codec::needs(format_args!(
            "version {version} of {}, which this program cannot read",
            Self::NAME
        )))
    }

    /// The traits of its type.
    #[doc(hidden)]
    fn probe(&self) -> Views<'_>;

    /// Those traits that work. A wrapper of nodes has every trait by its type, but only some by its contents.
    #[doc(hidden)]
    fn views(&self) -> Views<'_> {
        self.probe()
    }

    /// The nodes within it.
    fn parts(&self) -> Parts<'_> {
        Parts::None
    }
}

/// The part of [`Kind`] that needs no type.
#[doc(hidden)]
pub trait Fitted: Model + Any {
    fn kind(&self) -> (&'static str, u32);
    fn encode(&self) -> Result<Vec<u8>>;
    fn working_views(&self) -> Views<'_>;
    fn inner_parts(&self) -> Parts<'_>;
}

impl<K: Kind> Fitted for K {
    fn kind(&self) -> (&'static str, u32) {
        (K::NAME, K::VERSION)
    }

    fn encode(&self) -> Result<Vec<u8>> {
        codec::encode(self)
    }

    fn working_views(&self) -> Views<'_> {
        self.views()
    }

    fn inner_parts(&self) -> Parts<'_> {
        self.parts()
    }
}

/// How to read one kind.
#[derive(Clone, Copy)]
pub(crate) struct Loader {
    pub(crate) name: &'static str,
    pub(crate) type_id: TypeId,
    pub(crate) read: fn(u32, &mut Reader<'_>) -> Result<Node>,
}

impl Loader {
    pub(crate) fn of<K: Kind>() -> Self {
        let read = |version, saved: &mut Reader<'_>| match version {
            own if own == K::VERSION => saved.read::<K>().map(Node::new),
            own if own < K::VERSION => K::upgrade(own, saved).map(Node::new),
            _ => Err(codec::needs(format_args!(
                "a newer release, for version {version} of {}",
                K::NAME
            ))),
        };
        Self { name: K::NAME, type_id: TypeId::of::<K>(), read }
    }
}

/// Makes a type of model or fitted step a [`Kind`] of node, with whichever prediction traits it has.
///
/// The type must have serde's traits. Items in braces override those of [`Kind`]. To open files that hold it,
/// [`register`](crate::register) it first.
///
/// ```
/// use ml_catalog::{IntoNode, Node, codec, prelude::*};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Constant { value: f64, n_features: usize }
///
/// impl ml_catalog::ml_core::Model for Constant {
///     fn n_features(&self) -> usize { self.n_features }
/// }
///
/// impl Regressor for Constant {
///     fn values(&self, x: Features) -> Result<Vec<f64>> { Ok(vec![self.value; x.nrows()]) }
/// }
///
/// ml_catalog::node!(Constant as "my-crate/Constant");
///
/// let bytes = codec::encode(&Constant { value: 7.0, n_features: 1 }.into_node())?;
/// ml_catalog::register::<Constant>()?;
/// assert!(codec::decode::<Node>(&bytes)?.as_regressor().is_some());
/// # Ok::<(), Error>(())
/// ```
#[macro_export]
macro_rules! node {
    (@kind $type:ty, $name:expr, $($item:item)*) => {
        impl $crate::Kind for $type {
            const NAME: &'static str = $name;

            fn probe(&self) -> $crate::Views<'_> {
                $crate::with_abilities!([$crate::probe_views] self)
            }

            $($item)*
        }
    };
    ($type:ty as $name:literal $({ $($item:item)* })?) => {
        $crate::node!(@kind $type, $name, $($($item)*)?);

        impl $crate::IntoNode for $type {
            fn into_node(self) -> $crate::Node {
                $crate::Node::new(self)
            }
        }
    };
}
