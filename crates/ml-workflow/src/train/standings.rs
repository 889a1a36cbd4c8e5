//! How every candidate did on held-out rows.

use ml_catalog::{Node, Parts};
use ml_core::settings::{Settings, Value};
use ml_core::split::{Split, Splitter};
use ml_core::{Error, Model, Result, Warning};
use ml_eval::{Race, Runner, VectorValues};

use super::adaptive;
use super::budget::counts_epochs;
use super::options::{Search, Trainer};
use super::out_of_fold::OutOfFold;
use crate::candidate::{Candidate, CandidateReport};
use crate::contest::{Contest, Validation};

/// Candidates are dropped once so many rows have been validated on.
const ROWS_TO_JUDGE_BY: usize = 1500;
/// So many of the best stay in, whether or not the blend needs them.
const FINALISTS: usize = 3;
/// Early stopping sees fewer rows than the fits that follow it, and more rows bear more rounds.
const MORE_ROUNDS: f64 = 1.2;
/// Fold models are kept, to measure importances on, until they have so many validation rows or number 5.
const ROWS_OF_KEPT_MODELS: usize = 2000;

pub(super) struct Standings {
    pub(super) entrants: Vec<Entrant>,
    /// Each entrant's result on all folds, or why it cannot be chosen. There are none without cross-validation.
    pub(super) results: Vec<Result<Validation>>,
    pub(super) splits: Vec<Split>,
}

pub(super) struct Entrant {
    pub(super) candidate: Candidate,
    pub(super) report: CandidateReport,
    /// Its models of the last few folds, from the last.
    pub(super) models: Vec<Node>,
    warnings: Vec<Warning>,
}

impl Entrant {
    fn new(candidate: Candidate, report: CandidateReport) -> Self {
        Self { candidate, report, models: Vec::new(), warnings: Vec::new() }
    }
}

fn not_compared() -> Result<Validation> {
    Err(Error::Empty("score on all folds"))
}

impl Standings {
    pub(super) fn new(
        trainer: &Trainer,
        candidates: Vec<Candidate>,
        contest: Contest<'_>,
    ) -> Result<Self> {
        match trainer.search {
            Search::Exhaustive if !trainer.skips_folds => {
                Self::of_race(trainer, candidates, contest)
            }
            Search::Exhaustive if candidates.len() > 1 => {
                let expected = "1 without cross-validation; name one model and no grid";
                Err(Error::parameter("the number of candidates", candidates.len(), expected))
            }
            Search::Exhaustive => {
                let entrant =
                    |own: Candidate| Entrant::new(own.clone(), CandidateReport::new(&own));
                Ok(Self {
                    entrants: candidates.into_iter().map(entrant).collect(),
                    results: Vec::new(),
                    splits: Vec::new(),
                })
            }
            _ => {
                let (finalists, winner, nested) = adaptive::search(trainer, &candidates, contest)?;
                let mut entrants: Vec<_> =
                    finalists.into_iter().map(|(own, report)| Entrant::new(own, report)).collect();
                let mut results = vec![not_compared(); entrants.len()];
                (entrants[winner].warnings, results[winner]) =
                    (nested.warnings.clone(), Ok(nested));
                Ok(Self { entrants, results, splits: Vec::new() })
            }
        }
    }

    /// Named models run every fold. Of the portfolio, the losers are dropped early.
    fn of_race(
        trainer: &Trainer,
        candidates: Vec<Candidate>,
        contest: Contest<'_>,
    ) -> Result<Self> {
        let Contest { data, folds, measure, context } = contest;
        let splits = folds.split(data)?;
        let mut race = Race::new(candidates, data, &splits, context);
        let is_yardstick = |own: &Candidate| trainer.is_automatic() && own.is_yardstick();
        let judged = folds_to_judge_by(&splits);
        if trainer.is_automatic() {
            let fold_rows = splits.last().map_or(0, |split| split.test.len()).max(1);
            race = race.keep_models(ROWS_OF_KEPT_MODELS.div_ceil(fold_rows).min(5));
            race.run_until(1)?;
            race.runners_mut().iter_mut().try_for_each(settle_rounds)?;
            race.run_until(judged)?;
            if judged < splits.len() {
                let predictions = race.runners().iter().map(|runner| {
                    let folds =
                        runner.predictions().ok().filter(|_| !is_yardstick(&runner.learner))?;
                    Some(ml_eval::Prediction::concat(&folds))
                });
                let kept = OutOfFold::new(contest, race.last_splits(judged), predictions)
                    .finalists(FINALISTS);
                for (index, runner) in race.runners_mut().iter_mut().enumerate() {
                    if !kept.contains(&index) && !runner.learner.algorithm.entry().is_baseline {
                        runner.stop();
                    }
                }
            }
        }
        let race = race.finished()?;
        let entrant = |(runner, result): (&Runner<Candidate, VectorValues>, Result<Validation>)| {
            let mut report = CandidateReport::of(&runner.learner, &result);
            report.dropped_after = (runner.is_stopped() && result.is_ok()).then_some(judged);
            let is_out =
                report.dropped_after.is_some() || is_yardstick(&runner.learner) && result.is_ok();
            let (models, warnings) = (runner.models().cloned().collect(), runner.warnings());
            (
                Entrant { candidate: runner.learner.clone(), report, models, warnings },
                if is_out { not_compared() } else { result },
            )
        };
        let (entrants, results) =
            race.runners().iter().zip(race.results(measure)).map(entrant).unzip();
        Ok(Self { entrants, results, splits })
    }

    /// Every entrant's failure or warnings, with those of the `final_fit` of these `members`.
    pub(super) fn warnings(&self, members: &[usize], final_fit: &Node) -> Vec<String> {
        let fits = match final_fit.parts() {
            Parts::Pooled(fits) if members.len() > 1 => fits,
            _ => std::slice::from_ref(final_fit),
        };
        let of_entrant = |(index, Entrant { report, warnings, .. }): (usize, &Entrant)| {
            let own = members
                .iter()
                .zip(fits)
                .filter(|fit| *fit.0 == index)
                .flat_map(|fit| fit.1.warnings());
            let failure =
                report.failure.iter().map(|error| Warning::Note(format!("failed: {error}")));
            let distinct = Warning::distinct(own.chain(warnings.iter().cloned()).chain(failure));
            distinct.iter().map(|warning| format!("{report}: {warning}")).collect::<Vec<_>>()
        };
        self.entrants.iter().enumerate().flat_map(of_entrant).collect()
    }
}

/// How many of the last folds hold enough rows to tell the losers; all, if that would save nothing.
fn folds_to_judge_by(splits: &[Split]) -> usize {
    let mut rows = 0;
    let enough = splits.iter().rev().position(|split| {
        rows += split.test.len();
        rows >= ROWS_TO_JUDGE_BY
    });
    enough.map_or(splits.len(), |last| last + 1)
}

/// Keeps the number of rounds or epochs at which a fit stopped early, which spares later fits that search.
pub(super) fn settle_rounds(runner: &mut Runner<Candidate, VectorValues>) -> Result<()> {
    let leaves = runner.models().flat_map(Node::leaves);
    let rounds = leaves.filter_map(|(_, leaf)| Some(leaf.as_boosted()?.n_rounds())).max();
    let algorithm = &mut runner.learner.algorithm;
    if let (Some(rounds), Some(Value::Flag(true)), Some(Value::Integer(most))) =
        (rounds, algorithm.get("early_stopping"), algorithm.get("max_iter"))
    {
        let more = if counts_epochs(algorithm) { 1.0 } else { MORE_ROUNDS };
        algorithm.set(
            "max_iter",
            &Value::Integer(((rounds as f64 * more).ceil() as u64).clamp(1, most)),
        )?;
        algorithm.set("early_stopping", &Value::Flag(false))?;
        algorithm.reset_unused()?;
    }
    Ok(())
}
