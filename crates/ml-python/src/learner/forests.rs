//! Forests that are grown a few trees at a time.

use std::ops::Range;

use ml_catalog::{Algorithm, IntoNode, Node, Outcome, OutcomeKind};
use ml_core::{Context, Result, Samples};
use ml_ensemble::{
    ExtraTreesClassifier, ExtraTreesRegressor, ForestPart, GrowInParts, RandomForestClassifier,
    RandomForestRegressor,
};

use crate::model::lacks;

pub(super) fn forest(algorithm: &Algorithm) -> Result<&dyn Forest> {
    (algorithm.downcast_ref::<RandomForestClassifier>().map(|own| own as &dyn Forest))
        .or(algorithm.downcast_ref::<RandomForestRegressor>().map(|own| own as _))
        .or(algorithm.downcast_ref::<ExtraTreesClassifier>().map(|own| own as _))
        .or(algorithm.downcast_ref::<ExtraTreesRegressor>().map(|own| own as _))
        .ok_or_else(|| lacks("trees to grow apart"))
}

type Data<'a> = Samples<'a, Outcome>;

/// [`GrowInParts`] for any target.
pub(super) trait Forest {
    fn grow(&self, _: &Data<'_>, trees: Range<usize>, _: &Context<'_>) -> Result<ForestPart>;
    fn join(&self, _: &Data<'_>, parts: &[ForestPart]) -> Result<Node>;
    fn extend(&self, earlier: &Node, _: &Data<'_>, _: &Context<'_>) -> Result<Node>;
}

impl<F: GrowInParts<Target: OutcomeKind, Model: IntoNode + ml_catalog::Kind>> Forest for F {
    fn extend(&self, earlier: &Node, data: &Data<'_>, on: &Context<'_>) -> Result<Node> {
        let earlier =
            earlier.downcast_ref().ok_or_else(|| lacks("warm start for several targets"))?;
        Ok(self.warm_start(earlier, &F::Target::narrow(data)?, on)?.into_node())
    }

    fn grow(&self, data: &Data<'_>, trees: Range<usize>, on: &Context<'_>) -> Result<ForestPart> {
        self.grow_part_with(&F::Target::narrow(data)?, trees, on)
    }

    fn join(&self, data: &Data<'_>, parts: &[ForestPart]) -> Result<Node> {
        Ok(self.join_parts(&F::Target::narrow(data)?, &Vec::from_iter(parts))?.into_node())
    }
}
