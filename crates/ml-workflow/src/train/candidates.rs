//! Which candidates are compared, and on which rows.

use ml_catalog::{Algorithm, Form, Outcome, Probabilities, Task};
use ml_core::settings::Value;
use ml_core::split::HoldOut;
use ml_core::{ColumnKind, Error, Result, Samples, Target, check};
use ml_eval::CalibrationMethod;
use ml_model::MetricName;
use ml_model::internal::{Measure, SIMPLE_FORECASTS};

use super::options::Trainer;
use super::portfolio::{Place, portfolio};
use super::problem::Problem;
use super::shape::Shape;
use crate::candidate::{CONSTRAINTS, Candidate, Trend, preprocessing_parameters};
use crate::contest::{differ_in_scale, feature_named};

const MOST_CANDIDATES: usize = 10_000;

pub(super) fn list(trainer: &Trainer, problem: &Problem) -> Result<Vec<Candidate>> {
    listed(trainer, problem, |place| place.least as u8 <= trainer.effort as u8)
}

/// The named candidates, or else those of the portfolio that are wanted.
pub(super) fn listed(
    trainer: &Trainer,
    problem: &Problem,
    is_wanted: impl FnMut(&Place) -> bool,
) -> Result<Vec<Candidate>> {
    let (data, measure, seed) = (&problem.input.data, problem.measure(), problem.folds.seed);
    let form = data.target().form();
    // A tuned threshold finds the best class to name by itself, so the baseline then needs no positive one.
    let measure =
        if trainer.tunes_threshold { Measure { targets: &[], ..measure } } else { measure };
    let named = |(index, learners): (usize, &Vec<Algorithm>)| {
        let algorithm = Algorithm::among(learners, form)?;
        if algorithm.task() == Task::Rank && problem.task != Task::Rank {
            return Err(Error::parameter(
                "the task",
                problem.task.name(),
                format!("rank for {}", algorithm.name()),
            ));
        }
        let algorithm =
            if algorithm.entry().is_baseline { measure.baseline(form) } else { algorithm };
        Ok(Candidate { is_custom: index >= trainer.models.len(), ..Candidate::new(algorithm) })
    };
    let mut candidates: Vec<_> = match trainer.is_automatic() {
        true => {
            let places = portfolio(trainer, &Shape::of(data), form, measure).into_iter();
            let share = measure.unit_cost.map(|_| measure.quantile);
            let copy = |&(name, column): &(&'static str, &str)| {
                Some(Candidate::copy_of(feature_named(&problem.input.schema, column)?, share, name))
            };
            let simple = SIMPLE_FORECASTS.iter().filter(|_| trainer.forecasts).filter_map(copy);
            simple.chain(places.filter(is_wanted).map(|place| place.candidate)).collect()
        }
        false => problem.named.iter().enumerate().map(named).collect::<Result<_>>()?,
    };
    // One tree for several targets would split for the one with the largest unit.
    let per_target = differ_in_scale(data);
    let non_negative: Vec<_> = (trainer.is_automatic()
        && problem.task == Task::Regress
        && !trainer.forecasts)
        .then(|| data.target().view().to_columns())
        .flatten()
        .map_or_else(Vec::new, |y| (0..y.ncols()).filter(|&j| y.column(j).min() >= 0.0).collect());
    for candidate in &mut candidates {
        (candidate.for_sparse, candidate.per_target) = (data.x().is_sparse(), per_target);
        candidate.trends.clone_from(&problem.trends);
        candidate.non_negative.clone_from(&non_negative);
        if candidate.algorithm.has("seed") {
            candidate.set("seed", &Value::Integer(seed))?;
        }
        // A blend calibrates its members itself.
        let is_rough = candidate.algorithm.entry().probabilities == Probabilities::Rough
            && !trainer.is_blended();
        let for_costs = is_rough && trainer.costs.is_some() && form == Form::Classes;
        let method = trainer.calibration.or(for_costs.then_some(CalibrationMethod::Platt));
        candidate.calibration = method.map(|method| (method, seed));
        aim(candidate, trainer, measure, form)?;
    }
    let varied = |mut all: Vec<Candidate>, (name, values): &(String, Vec<Value>)| {
        // Boosters take losses that networks do not, and the search then goes on without those.
        let takes =
            |own: &Candidate| values.iter().all(|value| own.clone().set(name, value).is_ok());
        if trainer.is_automatic() && all.iter().any(takes) {
            all.retain(|own| own.setting(name).is_none() || takes(own));
        }
        vary(&all, name, values)
    };
    let candidates = trainer.axes.iter().try_fold(candidates, varied)?;
    trainer.axes.iter().try_for_each(|axis| check_used(&candidates, &axis.0))?;
    let mut distinct = Vec::new();
    for mut candidate in candidates {
        candidate.algorithm.reset_unused()?;
        if !distinct.contains(&candidate) {
            distinct.push(candidate);
        }
    }
    Ok(distinct)
}

/// Has the `candidate` fit the loss that the metric or a given quantile stands for.
fn aim(
    candidate: &mut Candidate,
    trainer: &Trainer,
    measure: Measure<'_>,
    form: Form,
) -> Result<()> {
    let (algorithm, is_baseline) = (&candidate.algorithm, candidate.algorithm.entry().is_baseline);
    let may_reweigh = !is_baseline && !candidate.is_custom && algorithm.abilities().weights;
    candidate.preprocessing.relative_errors |=
        measure.name == MetricName::Mape && may_reweigh && form.simpler() == Form::Numbers;
    if trainer.quantiles().is_none() {
        return Ok(());
    }
    if algorithm.has("quantile") {
        let own = ["loss", "strategy"].into_iter().find(|name| algorithm.has(name));
        return own.map_or(Ok(()), |name| candidate.set(name, &Value::parse("quantile")));
    }
    // For the median, the search may blend in models of the mean.
    match trainer.is_automatic() {
        true => Ok(()),
        false => Err(Error::parameter(
            "the model",
            algorithm.name(),
            "one that can fit a quantile, such as boosting or quantile",
        )),
    }
}

/// Each candidate that has the parameter, once with each value, and the others as they are.
fn vary(candidates: &[Candidate], name: &str, values: &[Value]) -> Result<Vec<Candidate>> {
    check::at_least(&format!("the number of values for {name}"), values.len(), 1)?;
    let mut varied = Vec::new();
    for candidate in candidates {
        if candidate.setting(name).is_none() {
            varied.push(candidate.clone());
            continue;
        }
        check::limit("the number of candidates", varied.len() + values.len(), MOST_CANDIDATES)?;
        for value in values {
            let mut candidate = candidate.clone();
            candidate.set(name, value)?;
            varied.push(candidate);
        }
    }
    Ok(varied)
}

/// Fails unless the parameter called `name` has an effect in some candidate, or just restates its default.
fn check_used(candidates: &[Candidate], name: &str) -> Result<()> {
    let settings: Vec<_> =
        candidates.iter().filter_map(|own| Some((own, own.setting(name)?))).collect();
    if settings.is_empty() {
        let own = candidates.iter().flat_map(|candidate| candidate.algorithm.parameters());
        let mut known: Vec<_> =
            own.chain(preprocessing_parameters()).map(|setting| setting.name).collect();
        known.sort_unstable();
        known.dedup();
        return Err(Error::unknown_name("parameter", name, &known));
    }
    if settings.iter().any(|(_, setting)| setting.unmet_need.is_none()) {
        return Ok(());
    }
    let mut changed = settings
        .iter()
        .filter(|(own, setting)| own.algorithm.default_of(name).as_ref() != Some(&setting.value));
    changed.try_for_each(|(_, setting)| setting.check_used())
}

/// The feature of each monotone column, and the way in which the last output moves with it.
pub(super) fn trends(trainer: &Trainer, problem: &Problem) -> Result<Vec<(usize, Trend)>> {
    let is_one_model = problem.named.len() == 1 && trainer.trends.is_empty();
    if trainer.axis(CONSTRAINTS).is_some() && !is_one_model {
        let expected = "left out, because it binds only the models that have it; --monotone COLUMN=up binds them all";
        return Err(Error::parameter(CONSTRAINTS, "given", expected));
    }
    let mut trends: Vec<(usize, Trend)> = Vec::new();
    for (name, trend) in &trainer.trends {
        let name = problem.table.column(name)?.name();
        let refusal =
            |expected| Error::parameter("the monotone column", format!("{name:?}"), expected);
        let is_ordered = |kind: ColumnKind| !kind.is_category();
        let mut fields = problem.input.schema.fields().iter();
        let feature =
            fields.position(|field| field.name() == name && field.kind().is_some_and(is_ordered));
        let feature = feature
            .ok_or_else(|| refusal("a feature of numbers, dates or ordered levels (--order)"))?;
        let trend = match (problem.targets[0].classes(), problem.measure().common_positive()) {
            (None, _) | (_, Some(1)) => *trend,
            (_, Some(_)) => [Trend::Down, Trend::Up][*trend as usize],
            (_, None) => {
                return Err(refusal(
                    "left out unless the target is a number or has two classes, which several must share",
                ));
            }
        };
        if trends.iter().any(|&(other, way)| other == feature && way != trend) {
            return Err(refusal("up or down, and not both"));
        }
        trends.push((feature, trend));
    }
    Ok(trends)
}

/// The rows on which candidates are compared, and their indices if the table is too large for all.
pub(super) fn rows_to_search<'a>(
    trainer: &Trainer,
    data: &Samples<'a, Outcome>,
) -> Result<(Option<Vec<usize>>, Samples<'a, Outcome>)> {
    const FEWEST_GROUPS: f64 = 100.0;
    if !trainer.is_automatic() {
        return Ok((None, data.clone()));
    }
    let share = trainer.effort.rows_to_search(&Shape::of(data)) as f64 / data.nrows() as f64;
    // Groups are drawn whole, and a few would leave nothing to fold.
    let share = share.max(FEWEST_GROUPS / data.independent_rows() as f64);
    if share >= 0.9 {
        return Ok((None, data.clone()));
    }
    let rows = HoldOut::stratified(share).seed(trainer.folds.seed).split_once(data)?.test;
    let sample = data.select(&rows)?;
    Ok((Some(rows), sample))
}
