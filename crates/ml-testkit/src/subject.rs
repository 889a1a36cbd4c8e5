//! The learner under test, with its types erased so that each rule is written once.

use std::sync::Arc;

use ml_core::nalgebra::DMatrix;
use ml_core::{Abilities, Context, Error, Features, Model, Result, Warning};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Problem;

/// Everything that a model says about some rows.
pub(crate) struct Answers {
    /// Predictions, scores or transformed features, one row for each row asked about.
    pub(crate) values: DMatrix<f64>,
    pub(crate) classes: Option<Vec<usize>>,
    pub(crate) probabilities: Option<DMatrix<f64>>,
}

impl Answers {
    /// What two fits are compared by. Probabilities stay comparable where scores run off to infinity.
    pub(crate) fn summary(&self) -> &DMatrix<f64> {
        self.probabilities.as_ref().unwrap_or(&self.values)
    }
}

impl From<DMatrix<f64>> for Answers {
    fn from(values: DMatrix<f64>) -> Self {
        Self { values, classes: None, probabilities: None }
    }
}

/// What sort of thing is under test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Predictor,
    Classifier,
    Unsupervised,
    /// Its output is for the training rows, whatever rows it is asked about.
    Transductive,
    Step,
}

pub(crate) type Ask<'a, M> = Arc<dyn Fn(&M, Features<'_>) -> Result<Answers> + Send + Sync + 'a>;
type Learn<'a> =
    dyn Fn(&Problem, Features<'_>, &Context<'_>) -> Result<Box<dyn Fitted + 'a>> + Sync + 'a;

pub(crate) struct Subject<'a> {
    pub(crate) abilities: Abilities,
    pub(crate) role: Role,
    /// Brings a cell into the learner's domain.
    pub(crate) prepare: fn(f64) -> f64,
    pub(crate) learn: Box<Learn<'a>>,
}

impl<'a> Subject<'a> {
    pub(crate) fn fit(&self, problem: &Problem) -> Result<Box<dyn Fitted + 'a>> {
        (self.learn)(problem, (&problem.x).into(), &Context::new())
    }

    /// The problem with its cells in the learner's domain.
    pub(crate) fn plain(&self, problem: &Problem) -> Problem {
        let signed = |cell: f64| if self.abilities.non_negative { cell.abs() } else { cell };
        problem.map_numbers(|_, cell| (self.prepare)(signed(cell)))
    }

    /// The same, using all that the learner says it takes.
    pub(crate) fn rich(&self, problem: &Problem) -> Problem {
        self.plain(problem).using(&self.abilities)
    }
}

pub(crate) trait Fitted: Send {
    fn ask(&self, x: Features<'_>) -> Result<Answers>;
    fn warnings(&self) -> Vec<Warning>;
    fn save(&self) -> Vec<u8>;
    /// Loads a model of the same type and asks it about `x`.
    fn ask_saved(&self, bytes: &[u8], x: Features<'_>) -> Result<Result<Answers>>;
}

pub(crate) struct Typed<'a, M> {
    pub(crate) model: M,
    pub(crate) ask: Ask<'a, M>,
}

impl<M: Model + Serialize + DeserializeOwned> Fitted for Typed<'_, M> {
    fn ask(&self, x: Features<'_>) -> Result<Answers> {
        (self.ask)(&self.model, x)
    }

    fn warnings(&self) -> Vec<Warning> {
        self.model.warnings()
    }

    fn save(&self) -> Vec<u8> {
        encode(&self.model)
    }

    fn ask_saved(&self, bytes: &[u8], x: Features<'_>) -> Result<Result<Answers>> {
        Ok((self.ask)(&decode(bytes)?, x))
    }
}

pub(crate) fn encode(model: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(model, bincode::config::standard())
        .expect("a model must be serialisable by bincode")
}

pub(crate) fn decode<M: DeserializeOwned>(bytes: &[u8]) -> Result<M> {
    let config = bincode::config::standard().with_limit::<{ 1 << 30 }>();
    match bincode::serde::decode_from_slice(bytes, config) {
        Ok((model, _)) => Ok(model),
        Err(error) => Err(Error::Damaged(error.to_string())),
    }
}
