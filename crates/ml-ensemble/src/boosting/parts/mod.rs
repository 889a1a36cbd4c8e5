//! Boosting on rows that are in parts, on disk or on other machines. It may change in any release.
//!
//! All parts are [surveyed](Job::survey), which settles the [`Bins`]. Each is then [coded](Job::hold) and kept in a
//! [`Store`]. [`Job::fit`] sends [`Request`]s to all stores, and adds up their [`Answer`]s. The model has the bits of
//! a fit in memory to the same rows in the same order.

mod held;
mod shelf;
mod store;

use std::borrow::Cow;

use ml_core::{Context, Error, Features, Result, check};
use ml_tree::engine::Binned;
pub use ml_tree::engine::{Encoded as Bins, Survey};

pub use self::held::Held;
pub use self::store::{Disk, Store};
use super::booster::Ground;
use super::link::Link;
pub use super::link::{Answer, Parts, Request};
use super::model::Assembled;
use super::objective::Kind;
use super::part::{Part, Preparation};
use super::plan::{Course, MOST_ROWS_TO_REFIT};
pub use super::setup::Job;
use super::setup::{Aim, Setup};
use super::validation::{TRAINED, Wanted};
use super::{BoostingClassifierModel, BoostingFit, BoostingRegressorModel};

/// Consecutive rows of a table.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    /// The number of the first in the whole table.
    pub first: u64,
    /// The features. A category is its code.
    pub x: Features<'a>,
    /// The targets. A class is its index.
    pub targets: &'a [f64],
    /// The weights, as counts, if the table has any.
    pub weights: Option<&'a [f64]>,
    /// Which rows early stopping holds out, if it is not to draw them.
    pub held_out: Option<&'a [bool]>,
}

/// The model of a [`Job`].
#[derive(Debug, Clone, PartialEq)]
pub enum BoostingModel {
    /// For classes.
    Classifier(BoostingClassifierModel),
    /// For numbers.
    Regressor(BoostingRegressorModel),
}

impl Job {
    /// Fails unless its loss needs nothing but sums over the rows.
    pub fn check_in_parts(&self) -> Result<()> {
        let fault = match (&self.aim, self.kind()) {
            (Aim::Ranks { .. }, _) => "ranking needs all rows of a group at once".to_owned(),
            (Aim::Numbers { loss, .. }, Some(Kind::Quantile(_) | Kind::Huber { .. })) => {
                format!("loss={} needs the quantiles of all residuals", loss.name())
            }
            _ => return Ok(()),
        };
        Err(Error::Unsupported(format!(
            "{fault}, so it cannot be boosted on rows that are in parts"
        )))
    }

    /// The survey of no rows.
    pub fn new_survey(&self, are_categories: &[bool]) -> Result<Survey> {
        self.check_in_parts()?;
        Survey::new(are_categories, self.plan.max_bins)
    }

    /// Adds some `rows` to a `survey`.
    pub fn survey(&self, survey: &mut Survey, rows: Rows<'_>, context: &Context<'_>) -> Result<()> {
        survey.add(rows.x, &self.counts_of(rows)?, rows.first, context)
    }

    fn counts_of(
        &self,
        Rows { first, x, targets, weights, held_out }: Rows<'_>,
    ) -> Result<Vec<u32>> {
        for len in [Some(targets.len()), weights.map(<[_]>::len), held_out.map(<[_]>::len)]
            .into_iter()
            .flatten()
        {
            check::count("targets, weights and marks, one for each row", x.nrows(), len)?;
        }
        x.check_finite_or_missing().map_err(|error| match error {
            Error::Feature { row, column, value, expected } => {
                Error::Feature { row: first as usize + row, column, value, expected }
            }
            other => other,
        })?;
        self.counts(first, targets, |row| [weights.map_or(1.0, |weights| weights[row]); 2])
    }

    /// The `rows` in their `bins`.
    pub fn hold(&self, bins: &Bins, rows: Rows<'_>, context: &Context<'_>) -> Result<Held> {
        let (counts, mut features) =
            (self.counts_of(rows)?, Binned::new(Cow::Owned(bins.clone()), false));
        features.append(rows.x, context)?;
        let mut part =
            Part::new(rows.first, features, rows.targets.to_vec(), rows.weights, &counts);
        part.places = rows
            .held_out
            .iter()
            .copied()
            .flatten()
            .map(|&is| if is { 0 } else { TRAINED })
            .collect();
        Ok(Held::new(part))
    }

    /// Boosts on the rows of all `parts`, which no other fit has used.
    pub fn fit(
        &self,
        bins: &Bins,
        parts: &dyn Parts,
        measures_training: bool,
        context: &Context<'_>,
    ) -> Result<BoostingFit<BoostingModel>> {
        self.check_in_parts()?;
        let (link, no_rows) = (Link::to(parts), Binned::new(Cow::Borrowed(bins), false));
        let mut setup = Setup::new(self, Part::new(0, no_rows, Vec::new(), None, &[]), &link)?;
        let (goal, nrows) = (setup.goal()?, setup.census.nrows());
        let wanted = self.plan.holds_out(nrows).then(|| setup.wanted(goal.objective.start.len()));
        let wanted = wanted.map(|own| Wanted {
            n_folds: if setup.census.has_places { 1 } else { own.n_folds },
            ..own
        });
        let folds = setup.deal(wanted, false)?;
        setup.tell(Preparation::Transform(goal.transform));
        let rules = setup.lay_out(&goal.objective)?;
        let ground = Ground {
            plan: &self.plan,
            rules: &rules,
            objective: &goal.objective,
            whole_loss: None,
            part: &setup.part,
            link: &link,
            has_weights: setup.census.has_weights,
            initial: None,
            n_earlier: 0,
        };
        // Marked rows may be the latest, which the model must not lack.
        let refits = nrows <= MOST_ROWS_TO_REFIT || setup.census.has_places;
        let fit = ground.boost(&Course { folds, refits, measures_training }, context)?;
        let is_logarithmic = goal.objective.kind.power().is_some();
        Ok(fit.map(|rounds| match goal.classes {
            None => BoostingModel::Regressor(Assembled::assemble(rounds, None, is_logarithmic)),
            classes => BoostingModel::Classifier(Assembled::assemble(rounds, classes, false)),
        }))
    }
}
