//! Which candidates are compared, and on which rows.

use ml_core::settings::Value;
use ml_core::split::HoldOut;
use ml_core::{Error, Result, Samples, check};
use ml_eval::CalibrationMethod;

use super::goal::differ_in_scale;
use super::portfolio::portfolio;
use super::shape::Shape;
use super::{Search, Trainer};
use crate::candidate::Candidate;
use crate::catalog::Algorithm;
use crate::folds::Folds;
use crate::outcome::{Form, Outcome};

const MOST_CANDIDATES: usize = 10_000;

impl Trainer {
    pub(super) fn candidates(
        &self,
        data: &Samples<'_, Outcome>,
        folds: Folds,
    ) -> Result<Vec<Candidate>> {
        // One tree for several targets would split for the one with the largest unit.
        let form = if differ_in_scale(data) { Form::Numbers } else { data.target().form() };
        let mut candidates: Vec<_> = if self.models.is_empty() {
            let lines = portfolio(&Shape::of(data), self.effort, self.metric, self.may_store_rows);
            lines.iter().filter_map(|line| parse(line, form)).collect::<Result<_>>()?
        } else {
            let named = |name: &String| Ok(Candidate::new(Algorithm::for_form(name, form)?));
            self.models.iter().map(named).collect::<Result<_>>()?
        };
        // A blend calibrates its members itself.
        let is_blended = self.models.is_empty()
            && self.blends
            && self.search == Search::Exhaustive
            && !self.one_standard_error;
        for candidate in &mut candidates {
            candidate.for_sparse = data.x().is_sparse();
            if candidate.algorithm.has("seed") {
                candidate.set("seed", &Value::Integer(folds.seed))?;
            }
            let for_costs = self.costs.is_some()
                && form == Form::Classes
                && !is_blended
                && candidate.algorithm.needs_calibration();
            let method = self.calibration.or(for_costs.then_some(CalibrationMethod::Platt));
            candidate.calibration = method.map(|method| (method, folds.plain()));
        }
        self.axes
            .iter()
            .try_fold(candidates, |candidates, (name, values)| vary(&candidates, name, values))
    }

    /// The rows on which the portfolio is compared, if the table is too large for all.
    pub(super) fn rows_to_search(&self, data: &Samples<'_, Outcome>) -> Result<Option<Vec<usize>>> {
        const FEWEST_GROUPS: f64 = 100.0;
        if !self.models.is_empty() {
            return Ok(None);
        }
        let share = self.effort.rows_to_search(&Shape::of(data)) as f64 / data.nrows() as f64;
        // Groups are drawn whole, and a few would leave nothing to fold.
        let share = share.max(FEWEST_GROUPS / data.independent_rows() as f64);
        let sample = || Ok(HoldOut::stratified(share).seed(self.folds.seed).split_once(data)?.test);
        (share < 0.9).then(sample).transpose()
    }
}

/// A model's name and `name=value` pairs. `None` if the model does not fit the target.
fn parse(line: &str, form: Form) -> Option<Result<Candidate>> {
    let mut words = line.split_whitespace();
    let mut candidate = Candidate::new(Algorithm::for_form(words.next()?, form).ok()?);
    let mut pairs = words.filter_map(|pair| pair.split_once('='));
    Some(
        pairs
            .try_for_each(|(name, value)| candidate.set(name, &Value::parse(value)))
            .map(|()| candidate),
    )
}

/// Each candidate that has the parameter, once with each value, and the others as they are.
fn vary(candidates: &[Candidate], name: &str, values: &[Value]) -> Result<Vec<Candidate>> {
    if candidates.iter().all(|candidate| candidate.get(name).is_none()) {
        let own = candidates.iter().flat_map(|candidate| candidate.algorithm.parameters());
        let mut known: Vec<_> =
            own.chain(crate::preprocessing_parameters()).map(|p| p.name).collect();
        known.sort_unstable();
        known.dedup();
        return Err(Error::unknown_name("parameter", name, &known));
    }
    check::at_least(&format!("the number of values for {name}"), values.len(), 1)?;
    let mut varied = Vec::new();
    for candidate in candidates {
        for value in values {
            let mut candidate = candidate.clone();
            if candidate.get(name).is_some() {
                candidate.set(name, value)?;
            }
            if !varied.contains(&candidate) {
                varied.push(candidate);
            }
            check::limit("the number of candidates", varied.len(), MOST_CANDIDATES)?;
        }
    }
    Ok(varied)
}
