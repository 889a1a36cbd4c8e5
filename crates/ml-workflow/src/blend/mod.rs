//! Several predictors that answer as one. A single model is a blend of one.

mod weights;

use std::fmt;

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::scores::softmax_rows;
use ml_core::settings::Value;
use ml_core::{Error, Features, Model, Result, VectorRegressor, Warning, check};
use serde::{Deserialize, Serialize};

pub(crate) use weights::{Evidence, Mixture};

use crate::CandidateReport;
use crate::candidate::Candidate;
use crate::predictor::Predictor;

/// The name of a model that has several different members.
pub(crate) const BLEND: &str = "blend";

/// One of the learners in a model. It displays as its name and the parameters that were not at their
/// defaults.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Member {
    /// The name of the learner, as in [`models`](crate::models).
    pub model: String,
    /// Its parameters. They are a record only, so that learners can gain settings without a new format.
    pub params: Vec<(String, Value)>,
    /// Its share of the blend.
    pub weight: f64,
    description: String,
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

/// How outputs are combined. Model files number the variants, so add new ones at the end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Pooling {
    /// Their weighted mean.
    Arithmetic,
    /// The softmax of the weighted sum of the members' log probabilities.
    Geometric {
        /// A factor on each member's logarithms, which calibrates it.
        sharpness: Vec<f64>,
        /// The classes that had no training rows, and so have probability 0.
        absent: Vec<usize>,
    },
}

/// A count of 0 is no proof that a class is impossible, so the logarithm has a floor.
pub(crate) fn log_probability(probability: f64, classes: usize) -> f64 {
    (probability + 2e-4 / classes as f64).ln()
}

impl Pooling {
    /// `parts` holds the weight and the outputs of each member.
    fn pool<'a>(&self, parts: impl Iterator<Item = (f64, &'a DMatrix<f64>)>) -> DMatrix<f64> {
        let Self::Geometric { sharpness, absent } = self else {
            return parts.map(|(weight, outputs)| outputs * weight).sum();
        };
        let logs = |((weight, p), sharpness): ((f64, &DMatrix<f64>), &f64)| {
            p.map(|own| weight * sharpness * log_probability(own, p.ncols()))
        };
        let mut scores: DMatrix<f64> = parts.zip(sharpness).map(logs).sum();
        absent.iter().for_each(|&class| scores.column_mut(class).fill(f64::NEG_INFINITY));
        softmax_rows(scores)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedBlend")]
pub(crate) struct Blend(SavedBlend);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct SavedBlend {
    members: Vec<Member>,
    /// The predictors of each member, whose outputs are averaged: one, or one for each fold.
    predictors: Vec<Vec<Predictor>>,
    pooling: Pooling,
}

impl TryFrom<SavedBlend> for Blend {
    type Error = Error;
    fn try_from(saved: SavedBlend) -> Result<Self> {
        let SavedBlend { members, predictors, pooling } = &saved;
        let paired =
            members.len() == predictors.len() && predictors.iter().all(|own| !own.is_empty());
        check::saved(paired && !members.is_empty(), "a member has no model")?;
        let shape = |predictor: &Predictor| (predictor.n_features(), predictor.n_outputs());
        let first = shape(&predictors[0][0]);
        check::saved(
            predictors.iter().flatten().all(|p| shape(p) == first),
            "a member does not fit the others",
        )?;
        check::saved(
            members.iter().all(|member| (0.0..=1.0).contains(&member.weight)),
            "a member's weight is not a share",
        )?;
        if let Pooling::Geometric { sharpness, absent } = pooling {
            let sharp = sharpness.len() == members.len()
                && sharpness.iter().all(|s| (0.0..1e3).contains(s));
            let known = absent.len() < first.1 && absent.iter().all(|&class| class < first.1);
            check::saved(sharp && known, "the calibration does not fit the members")?;
        }
        Ok(Self(saved))
    }
}

impl Blend {
    /// `members` holds each one's candidate, weight and predictors.
    fn new(members: Vec<(&Candidate, f64, Vec<Predictor>)>, pooling: Pooling) -> Result<Self> {
        let member = |(candidate, weight, predictors)| {
            let report = CandidateReport::new(candidate);
            let description = report.to_string();
            (
                Member {
                    model: report.model.to_owned(),
                    params: report.params,
                    weight,
                    description,
                },
                predictors,
            )
        };
        let (members, predictors) = members.into_iter().map(member).unzip();
        SavedBlend { members, predictors, pooling }.try_into()
    }

    pub(crate) fn single(candidate: &Candidate, predictor: Predictor) -> Result<Self> {
        Self::new(vec![(candidate, 1.0, vec![predictor])], Pooling::Arithmetic)
    }

    /// The members of `mixture`, which indexes `candidates`, with the `predictors` of each.
    pub(crate) fn of(
        mixture: &Mixture,
        candidates: &[Candidate],
        predictors: Vec<Vec<Predictor>>,
    ) -> Result<Self> {
        let members = mixture.members.iter().zip(predictors);
        Self::new(
            members.map(|(&(index, weight), own)| (&candidates[index], weight, own)).collect(),
            mixture.pooling.clone(),
        )
    }

    /// The heaviest first.
    pub(crate) fn members(&self) -> &[Member] {
        &self.0.members
    }

    pub(crate) fn predictors(&self) -> impl Iterator<Item = &Predictor> {
        self.0.predictors.iter().flatten()
    }

    /// The first predictor of the heaviest member.
    pub(crate) fn leader(&self) -> &Predictor {
        &self.0.predictors[0][0]
    }

    /// The predictor, if the blend is nothing else.
    pub(crate) fn only(&self) -> Option<&Predictor> {
        (self.predictors().count() == 1 && self.0.pooling == Pooling::Arithmetic)
            .then(|| self.leader())
    }

    /// The warnings of each member.
    pub(crate) fn warnings_by_member(&self) -> impl Iterator<Item = Vec<Warning>> {
        self.0.predictors.iter().map(|own| own.iter().flat_map(Predictor::warnings).collect())
    }
}

impl Model for Blend {
    fn n_features(&self) -> usize {
        self.leader().n_features()
    }
}

impl VectorRegressor for Blend {
    fn n_outputs(&self) -> usize {
        self.leader().n_outputs()
    }

    /// A block of rows at a time, because preprocessing can make them far wider.
    fn vectors(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        const CELLS_PER_BLOCK: usize = 1 << 22;
        const FEWEST_ROWS: usize = 1024;
        let widths = self.predictors().map(|predictor| predictor.models()[0].n_features());
        let block = (CELLS_PER_BLOCK / widths.fold(self.n_outputs(), usize::max)).max(FEWEST_ROWS);
        if x.nrows() <= block {
            return self.outputs(x);
        }
        let mut outputs = DMatrix::zeros(x.nrows(), self.n_outputs());
        for first in (0..x.nrows()).step_by(block) {
            let rows: Vec<_> = (first..x.nrows().min(first + block)).collect();
            let own = self.outputs(x.select_rows(&rows).view())?;
            outputs.rows_mut(first, rows.len()).copy_from(&own);
        }
        Ok(outputs)
    }
}

impl Blend {
    fn outputs(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        if let Some(only) = self.only() {
            return only.vectors(x);
        }
        let mean = |own: &Vec<Predictor>| {
            // Summing results would panic on an error, because nalgebra has no sum of no matrices.
            let add = |sum, predictor: &Predictor| predictor.vectors(x).map(|own| sum + own);
            Ok(own[1..].iter().try_fold(own[0].vectors(x)?, add)? / own.len() as f64)
        };
        // One row is not worth a trip through the thread pool.
        let outputs = match x.nrows() {
            0..=16 => self.0.predictors.iter().map(mean).collect::<Result<Vec<_>>>()?,
            _ => try_map(self.0.predictors.len(), |member| mean(&self.0.predictors[member]))?,
        };
        Ok(self.0.pooling.pool(self.members().iter().map(|member| member.weight).zip(&outputs)))
    }
}
