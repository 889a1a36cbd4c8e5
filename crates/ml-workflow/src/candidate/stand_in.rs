//! A candidate's preprocessing and wrappers around a model that is fitted elsewhere.

use std::sync::{Arc, OnceLock};

use ml_catalog::{Algorithm, AnyLearner, Node, Outcome};
use ml_core::settings::{Settings, Value};
use ml_core::{Abilities, ColumnKinds, Context, Error, Learner, Result, Samples};

/// What a candidate's learner was given.
#[derive(Debug)]
pub(crate) struct Given {
    /// The learner, with any constraints on the prepared columns.
    pub(crate) algorithm: Algorithm,
    pub(crate) kinds: ColumnKinds,
    pub(crate) is_sparse: bool,
}

/// What takes the place of a candidate's booster.
#[derive(Debug, Clone)]
pub(crate) enum StandIn {
    /// It notes what it is given, and boosts one round.
    Witness(Arc<OnceLock<Given>>),
    Fitted(Node),
}

/// Only candidates without one are compared.
impl PartialEq for StandIn {
    fn eq(&self, _: &Self) -> bool {
        false
    }
}

impl StandIn {
    pub(super) fn in_place_of(&self, algorithm: &Algorithm) -> AnyLearner {
        AnyLearner::new(InPlace(self.clone(), algorithm.clone()))
    }
}

struct InPlace(StandIn, Algorithm);

impl Learner for InPlace {
    type Target = Outcome;
    type Model = Node;

    fn learn(&self, data: &Samples<'_, Outcome>, context: &Context<'_>) -> Result<Node> {
        let (given, mut brief) = match &self.0 {
            StandIn::Fitted(model) => return Ok(model.clone()),
            StandIn::Witness(given) => (given, self.1.clone()),
        };
        given.get_or_init(|| Given {
            algorithm: brief.clone(),
            kinds: data.kinds().clone(),
            is_sparse: data.x().is_sparse(),
        });
        brief.set("max_iter", &Value::Integer(1))?;
        brief
            .learner(data.target().form())
            .ok_or(Error::Empty("learner"))?
            .learn(data, &context.quiet())
    }

    fn abilities(&self) -> Abilities {
        self.1.abilities()
    }
}
