//! One search from start to end: candidates → standings → choice → estimate → fit.

use ml_catalog::{AnyLearner, Node, Outcome};
use ml_core::{Learner, Result, Samples};
use ml_eval::Estimate;
use ml_model::Member;

use super::choice::Choice;
use super::interval::interval;
use super::options::Trainer;
use super::problem::Problem;
use super::standings::Standings;
use super::{candidates, fit, threshold};
use crate::candidate::Candidate;
use crate::contest::Contest;

pub(super) struct Solution<'a> {
    /// The rows on which candidates were compared, and their indices unless they are all.
    pub(super) searched: Samples<'a, Outcome>,
    pub(super) rows: Option<Vec<usize>>,
    pub(super) standings: Standings,
    pub(super) choice: Choice,
    pub(super) members: Vec<Candidate>,
    pub(super) records: Vec<Member>,
    pub(super) learner: AnyLearner,
    /// What that learned from all rows.
    pub(super) node: Node,
    pub(super) estimate: Option<Estimate>,
    pub(super) interval: Option<(f64, f64)>,
    pub(super) threshold: Option<f64>,
}

impl<'a> Solution<'a> {
    /// `whole` has all the rows.
    pub(super) fn new(trainer: &Trainer, problem: &Problem, whole: Contest<'a>) -> Result<Self> {
        let candidates = candidates::list(trainer, problem)?;
        let (rows, searched) = candidates::rows_to_search(trainer, whole.data)?;
        let contest = Contest { data: &searched, ..whole };
        let standings = Standings::new(trainer, candidates, contest)?;
        let choice = Choice::new(trainer, &standings, contest)?;
        let (mut estimate, threshold) = choice.estimate(trainer, &standings, contest)?;
        let costs = threshold.map(threshold::as_costs).transpose()?;
        let of_choice = |(estimate, own)| {
            interval(estimate, own, contest.deciding_by(costs.as_ref()), whole.data.nrows())
        };
        let interval =
            estimate.as_mut().zip(choice.held_out()).map(of_choice).transpose()?.flatten();
        let members = fit::members(trainer, &standings, &choice, problem, searched.nrows())?;
        let records = fit::records(trainer, &members, &choice);
        let learner = fit::learner(trainer, &members, &choice, whole.folds);
        let node = learner.learn(whole.data, whole.context)?;
        Ok(Self {
            searched,
            rows,
            standings,
            choice,
            members,
            records,
            learner,
            node,
            estimate,
            interval,
            threshold,
        })
    }
}
