//! Testing a learner or step whose model cannot be saved.

use ml_core::{
    Abilities, ColumnKinds, Context, Delegate, Features, Learner, Model, OwnedFeatures, Result,
    Rule, Samples, Step, Target, Transformer, Warning,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const REASON: &str = "its model has no saved form";

/// A learner or step whose model lacks serde's traits. It is held to every rule but [`Rule::Saving`].
///
/// ```
/// use ml_testkit::ml_core::{Model, Samples};
/// use ml_testkit::{Conformance, Unsaved, prelude::*};
///
/// struct Mean;
/// struct Constant { value: f64, n_features: usize }
///
/// impl Learner for Mean {
///     type Target = Numbers;
///     type Model = Constant;
///
///     fn learn(&self, data: &Samples<Numbers>, _: &Context) -> Result<Constant> {
///         data.check("Mean", &self.abilities())?;
///         let rows = data.target().values().iter().enumerate();
///         let value = rows.map(|(row, y)| data.weight(row) / data.total_weight() * y).sum();
///         Ok(Constant { value, n_features: data.ncols() })
///     }
/// }
///
/// impl Model for Constant {
///     fn n_features(&self) -> usize { self.n_features }
/// }
///
/// impl Regressor for Constant {
///     fn values(&self, x: Features) -> Result<Vec<f64>> {
///         x.check_width(self.n_features)?;
///         x.check_finite()?;
///         Ok(vec![self.value; x.nrows()])
///     }
/// }
///
/// Conformance::regressor(&Unsaved(Mean)).assert();
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Unsaved<L>(pub L);

/// The model of an [`Unsaved`] learner or step. It saves as nothing, and fails to load.
#[derive(Debug, Clone, PartialEq)]
pub struct UnsavedModel<M>(M);

impl<L: Learner> Learner for Unsaved<L> {
    type Target = L::Target;
    type Model = UnsavedModel<L::Model>;

    fn learn(&self, data: &Samples<'_, L::Target>, context: &Context<'_>) -> Result<Self::Model> {
        self.0.learn(data, context).map(UnsavedModel)
    }

    fn abilities(&self) -> Abilities {
        self.0.abilities().exempt(Rule::Saving, REASON)
    }
}

impl<S: Step> Step for Unsaved<S> {
    type Model = UnsavedModel<S::Model>;

    fn learn<T: Target>(
        &self,
        data: &Samples<'_, T>,
        context: &Context<'_>,
    ) -> Result<Self::Model> {
        self.0.learn(data, context).map(UnsavedModel)
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        self.0.abilities(next).exempt(Rule::Saving, REASON)
    }
}

impl<M: Model> Model for UnsavedModel<M> {
    fn n_features(&self) -> usize {
        self.0.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.0.warnings()
    }
}

impl<M: Model> Delegate for UnsavedModel<M> {
    type Inner = M;

    fn inner(&self) -> &M {
        &self.0
    }
}

impl<M: Transformer> Transformer for UnsavedModel<M> {
    fn output_kinds(&self) -> ColumnKinds {
        self.0.output_kinds()
    }

    fn sources(&self) -> Vec<ml_core::Source> {
        self.0.sources()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        self.0.apply(x)
    }
}

impl<M> Serialize for UnsavedModel<M> {
    fn serialize<S: Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        writer.serialize_unit()
    }
}

impl<'de, M> Deserialize<'de> for UnsavedModel<M> {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(serde::de::Error::custom(REASON))
    }
}
