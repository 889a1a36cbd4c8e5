//! A learner of the catalog with its preprocessing: settings by name, from which a tree of nodes is built.

#[cfg(test)]
mod conformance;
mod copy;
mod monotone;
mod recipe;
mod report;
mod stand_in;
mod text;
mod tree;
mod wrappers;

use ml_catalog::Algorithm;
use ml_core::Result;
use ml_core::settings::{Setting, Settings, Value};
use ml_eval::{CalibrationMethod, DummyClassifier};

pub(crate) use monotone::CONSTRAINTS;
pub use monotone::Trend;
pub use recipe::preprocessing_parameters;
pub(crate) use recipe::{
    CategoryCoding, MOST_INDICATORS, NumberCoding, Preprocessing, TextCoding, dense_components,
    levels_of,
};
pub use report::CandidateReport;
pub(crate) use stand_in::StandIn;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Candidate {
    pub(crate) algorithm: Algorithm,
    /// What reports call it, unless that is its learner's name.
    pub(crate) name: Option<&'static str>,
    pub(crate) preprocessing: Preprocessing,
    /// Whether it is the user's own, and so gets the features as they are if it takes them.
    pub(crate) is_custom: bool,
    /// Whether columns are standardised for a learner that minds their units.
    pub(crate) scales: bool,
    /// Whether the table is sparse, which takes other preprocessing than a dense one.
    pub(crate) for_sparse: bool,
    /// Whether each of several targets gets its own model, even if the learner takes them all.
    pub(crate) per_target: bool,
    /// How the probabilities of one target of classes are recalibrated, and the seed of those folds.
    pub(crate) calibration: Option<(CalibrationMethod, u64)>,
    /// The features that the last output must move with in one direction.
    pub(crate) trends: Vec<(usize, Trend)>,
    /// The targets that are never predicted below 0.
    pub(crate) non_negative: Vec<usize>,
    /// What takes the place of its learner, if that is fitted elsewhere.
    pub(crate) stand_in: Option<StandIn>,
}

impl Candidate {
    pub(crate) fn new(algorithm: Algorithm) -> Self {
        Self {
            algorithm,
            name: None,
            preprocessing: Preprocessing::new(),
            is_custom: false,
            scales: true,
            for_sparse: false,
            per_target: false,
            calibration: None,
            trends: Vec::new(),
            non_negative: Vec::new(),
            stand_in: None,
        }
    }

    /// Whether it always names a given class, which is a yardstick and no model for a search to choose.
    pub(crate) fn is_yardstick(&self) -> bool {
        self.algorithm.downcast_ref::<DummyClassifier>().is_some_and(|own| own.constant.is_some())
    }

    /// A parameter of the learner or of its preprocessing.
    pub(crate) fn setting(&self, name: &str) -> Option<Setting> {
        let own = || {
            self.preprocessing
                .settings()
                .into_iter()
                .find(|own| Value::parse(name).is_word(own.name))
        };
        self.algorithm.setting(name).or_else(own)
    }

    pub(crate) fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        match self.preprocessing.get(name) {
            Some(_) => self.preprocessing.set(name, value),
            None => self.algorithm.set(name, value),
        }
    }

    /// All parameters of the learner, and those of the preprocessing that were changed.
    pub(crate) fn parameters(&self) -> Vec<Setting> {
        let (defaults, mut own) = (Preprocessing::new().settings(), self.preprocessing.settings());
        own.retain(|setting| !defaults.contains(setting));
        [self.algorithm.parameters(), own].concat()
    }
}
