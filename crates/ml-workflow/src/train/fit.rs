//! Fitting what was chosen to all rows, and what goes into its file.

use ml_catalog::guard::BoundedModel;
use ml_catalog::{AnyLearner, Blend, IntoNode, Task};
use ml_core::Result;
use ml_core::settings::{Settings, Value};
use ml_eval::{Direction, FoldEnsemble};
use ml_model::internal::Contents;
use ml_model::{Expectation, Member, Trained};

use super::all_rows::Refit;
use super::budget::counts_epochs;
use super::choice::Choice;
use super::options::Trainer;
use super::outlook::Outlook;
use super::problem::Problem;
use super::solution::Solution;
use super::standings::Standings;
use super::threshold;
use crate::candidate::{Candidate, CandidateReport};
use crate::folds::Folds;

/// The chosen candidates, suited to all rows. Those bear more rounds of boosting than the `n_searched` did, and
/// give more steps in fewer epochs.
pub(super) fn members(
    trainer: &Trainer,
    standings: &Standings,
    choice: &Choice,
    problem: &Problem,
    n_searched: usize,
    refit: Option<Refit<'_>>,
) -> Result<Vec<Candidate>> {
    const MOST_GROWTH: f64 = 2.0;
    // A named model is fitted as it would be in memory.
    let refit = refit.filter(|_| trainer.is_automatic());
    let suited = |index: usize| {
        let mut candidate = standings.entrants[index].candidate.clone();
        let nrows =
            refit.and_then(|own| own.rows_for(&candidate)).unwrap_or(problem.input.data.nrows());
        let root = (nrows as f64 / n_searched as f64).sqrt();
        if let (None, Some(Value::Flag(false)), Some(Value::Integer(rounds))) = (
            trainer.axis("max_iter"),
            candidate.algorithm.get("early_stopping"),
            candidate.algorithm.get("max_iter"),
        ) {
            let growth = if counts_epochs(&candidate.algorithm) {
                root.recip()
            } else {
                root.min(MOST_GROWTH)
            };
            candidate.set("max_iter", &Value::Integer((rounds as f64 * growth).max(1.0) as u64))?;
        }
        Ok(candidate)
    };
    choice.members().into_iter().map(suited).collect()
}

/// What fits the `members` to all rows, or to each training set if folds are averaged.
pub(super) fn learner(
    trainer: &Trainer,
    members: &[Candidate],
    choice: &Choice,
    folds: Folds,
) -> AnyLearner {
    let mut learners: Vec<_> = members.iter().map(|own| of_member(trainer, own, folds)).collect();
    match &choice.blend {
        Some(blend) => AnyLearner::new(Blend::new(learners, blend.pooling.clone())),
        None => learners.remove(0),
    }
}

/// The same for one `member`.
pub(super) fn of_member(trainer: &Trainer, member: &Candidate, folds: Folds) -> AnyLearner {
    match trainer.averages_folds {
        true => AnyLearner::new(FoldEnsemble::new(member.clone(), folds)),
        false => AnyLearner::new(member.clone()),
    }
}

/// What the model's file says of each of the `members`.
pub(super) fn records(trainer: &Trainer, members: &[Candidate], choice: &Choice) -> Vec<Member> {
    let record = |(index, candidate): (usize, &Candidate)| {
        let mut report = CandidateReport::new(candidate);
        let trends = trainer
            .trends
            .iter()
            .map(|(column, trend)| (format!("monotone {column}"), Value::parse(trend.name())));
        let quantile = candidate.algorithm.abilities().quantile.filter(|_| candidate.is_custom);
        report
            .params
            .extend(trends.chain(quantile.map(|own| ("quantile".to_owned(), Value::Number(own)))));
        report.member(choice.blend.as_ref().map_or(1.0, |blend| blend.pooling.weights()[index]))
    };
    members.iter().enumerate().map(record).collect()
}

/// All that the model's file holds, but for the importances.
pub(super) fn contents(
    trainer: &Trainer,
    problem: &Problem,
    first: &Solution<'_>,
    outlook: Outlook,
) -> Result<Contents> {
    let (Outlook { mut node, expectations, .. }, members) = (outlook, &first.members);
    if !problem.limits.is_empty() {
        node = BoundedModel::new(node, problem.limits.clone(), Vec::new())?.into_node();
    }
    // Settings that reweigh the classes leave probabilities that no longer reflect the shares.
    let is_set = |name| {
        members.iter().any(|own| own.algorithm.get(name).is_some_and(|value| value != Value::None))
    };
    let reflects_shares = !is_set("class_weight") && !is_set("priors") && node.has_probabilities();
    let (mut trained, metric) = (Trained::default(), problem.measure().name);
    let nrows = first.refit.and_then(|own| own.whole.n_labelled()).unwrap_or(problem.table.nrows());
    (trained.rows, trained.metric) = (Some(nrows), Some(metric.name().to_owned()));
    let worse = |a: &'_ &Expectation, b: &'_ &Expectation| match metric.direction() {
        Direction::Loss => a.estimate.total_cmp(&b.estimate),
        Direction::Score => b.estimate.total_cmp(&a.estimate),
    };
    if let Some(worst) = expectations.iter().max_by(worse) {
        (trained.estimate, trained.std_error, trained.interval) =
            (Some(worst.estimate), worst.std_error, worst.interval);
    }
    trained.estimates = expectations;
    let (schema, targets) = (problem.input.schema.clone(), problem.targets.clone());
    Ok(Contents {
        costs: first
            .threshold
            .map(threshold::as_costs)
            .transpose()?
            .or_else(|| problem.costs.clone()),
        class_shares: problem.class_totals.clone().filter(|_| reflects_shares),
        members: first.records.clone(),
        trained: Some(trained),
        profiles: Some(problem.input.profiles.clone()),
        unit_costs: trainer.unit_costs,
        group: problem.group.clone().filter(|_| problem.task == Task::Rank),
        ..Contents::new(problem.task, schema, targets, node)
    })
}
