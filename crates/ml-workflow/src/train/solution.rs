//! One search from start to end: candidates → standings → choice → estimate → fit.

use ml_catalog::guard::BoundedModel;
use ml_catalog::{AnyLearner, IntoNode, Node, Outcome};
use ml_core::{Learner, Result, Samples};
use ml_eval::Estimate;
use ml_model::{Member, MetricName};

use super::all_rows::Refit;
use super::choice::Choice;
use super::conformal::HeldOut;
use super::interval::interval;
use super::options::Trainer;
use super::problem::Problem;
use super::standings::Standings;
use super::{candidates, fit, threshold};
use crate::candidate::Candidate;
use crate::contest::{Contest, Validation};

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
    /// What the estimate rests on.
    pub(super) validation: Option<Validation>,
    pub(super) held_out: Option<HeldOut>,
    pub(super) threshold: Option<f64>,
    pub(super) refit: Option<Refit<'a>>,
}

impl<'a> Solution<'a> {
    /// `whole` has all the rows, but for those that only a `refit` has.
    pub(super) fn new(
        trainer: &Trainer,
        problem: &Problem,
        whole: Contest<'a>,
        refit: Option<Refit<'a>>,
    ) -> Result<Self> {
        let candidates = candidates::list(trainer, problem)?;
        let (rows, searched) = candidates::rows_to_search(trainer, whole.data)?;
        let contest = Contest { data: &searched, ..whole };
        let standings = Standings::new(trainer, candidates, contest)?;
        let choice = Choice::new(trainer, &standings, contest)?;
        let (mut estimate, threshold) = choice.estimate(trainer, &standings, contest)?;
        let costs = threshold.map(threshold::as_costs).transpose()?;
        let members = fit::members(trainer, &standings, &choice, problem, searched.nrows(), refit)?;
        let records = fit::records(trainer, &members, &choice);
        let learner = fit::learner(trainer, &members, &choice, whole.folds);
        let mut node = match refit {
            Some(refit) => refit.learn((trainer, problem), &members, &choice, whole)?,
            None => learner.learn(whole.data, whole.context)?,
        };
        let mut validation = choice.held_out().cloned();
        if let Some((estimate, own)) = estimate.as_mut().zip(validation.as_mut()) {
            let before = own.score;
            node = calibrated(node, own, &members[0], contest)?;
            estimate.value += own.score - before;
        }
        let of_choice = |(estimate, own)| {
            interval(estimate, own, contest.deciding_by(costs.as_ref()), whole.data.nrows())
        };
        let interval =
            estimate.as_mut().zip(validation.as_ref()).map(of_choice).transpose()?.flatten();
        let held_out = validation.as_ref().map(|own| HeldOut::new(own, &searched)).transpose()?;
        let held_out = held_out.map(|own| HeldOut { are_forecasts: trainer.forecasts, ..own });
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
            validation,
            held_out,
            threshold,
            refit,
        })
    }
}

/// A model of a quantile, moved until that share of held-out targets are at or below it. A flexible one fits its own
/// rows too well, and so falls short on others. Its `validation` moves with it.
fn calibrated(
    node: Node,
    validation: &mut Validation,
    member: &Candidate,
    contest: Contest<'_>,
) -> Result<Node> {
    let Contest { data, measure, .. } = contest;
    let is_linear = matches!(node.leaves()[..], [(_, only)] if only.as_linear().is_some());
    if measure.loss() != MetricName::Pinball
        || measure.quantile == 0.5
        || is_linear && member.algorithm.abilities().quantile.is_some()
        || member.algorithm.entry().is_baseline
    {
        return Ok(node);
    }
    let Some(shift) = HeldOut::new(validation, data)?.shift(measure.quantile) else {
        return Ok(node);
    };
    let model = BoundedModel::new(node, Vec::new(), member.non_negative.clone())?.shifted(shift)?;
    validation.predictions.0.apply(|own| *own = model.bounded(0, *own));
    validation.score = contest.predicted(validation).by(measure)?;
    Ok(model.into_node())
}
