//! The range in which the saved model's true loss lies.
//!
//! It is a Bayesian bootstrap (Rubin, 1981) of the out-of-fold predictions. A bootstrap knows only what was seen,
//! and a rare class or a long tail hides its worst, so rows that stand for the unseen are drawn too.

use ml_catalog::Outcome;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::statistics::{Moments, quantile};
use ml_core::{Numbers, Result, Target, TargetView, Vectors, random};
use ml_eval::{Direction, Estimate, Metric, VectorValues};
use ml_model::MetricName;
use ml_model::internal::{Predicted, std_error};
use rand_distr::{Distribution, Gamma};

use crate::contest::{Contest, Validation};

const ROUNDS: usize = 200;
/// The folds' models differ from each other and from the saved one, which a bootstrap of rows does not see.
const WIDENING: f64 = 1.15;
/// About so many units are kept for each reason to keep one: its weight, its error and its rare class.
const UNITS: f64 = 150.0;
const MOST_ROWS_OF_A_UNIT: usize = 200;
/// Errors that are near in time are alike, so forward folds are drawn in so many stretches each.
const STRETCHES: usize = 4;
/// The unseen error of a number is the worst to expect among so many times the rows.
const UNSEEN_ROWS: f64 = 6.0;
/// The part of the loss that learning has removed goes on falling at about this power of the rows.
const LEARNING_RATE: f64 = 0.4;

/// Rows that are drawn together, and the number of such units that they stand for.
struct Unit {
    places: Vec<usize>,
    stands_for: f64,
}

/// Raises the `estimate`'s standard error to the bootstrap's, and gives its interval. The saved model learns from
/// `all_rows`.
pub(super) fn interval(
    estimate: &mut Estimate,
    validation: &Validation,
    contest: Contest<'_>,
    all_rows: usize,
) -> Result<Option<(f64, f64)>> {
    let (measure, seed) = (contest.measure, contest.folds.seed);
    if let Outcome::Grades(_) = contest.data.target()
        && let Predicted { truth: Outcome::Grades(truth), outputs, weights } =
            contest.predicted(validation)
    {
        let values = measure.of_groups(&truth, &outputs, Some(&weights))?;
        return Ok(of_groups(estimate, &values, contest));
    }
    // Every score is at most 1.
    let as_loss =
        |value: f64| if measure.name.direction() == Direction::Loss { value } else { 1.0 - value };
    let (rows, units) = sample(validation, contest);
    let loss = |rows: &Predicted, weights: &[f64]| {
        measure.measure(&rows.truth, &rows.outputs, Some(weights)).ok().map(as_loss)
    };
    let Some(own) = loss(&rows, &rows.weights) else { return Ok(None) };
    let unit_weight =
        rows.weights.iter().sum::<f64>() / units.iter().map(|unit| unit.stands_for).sum::<f64>();
    let row_weight = contest.data.total_weight() / contest.data.nrows() as f64;
    let (widened, n_bad) = with_unseen(&rows, validation, contest)?;
    let draws = try_map(ROUNDS, |round| {
        let generator = &mut random::stream(seed, round as u64);
        let mut draw =
            |shape: f64| Gamma::new(shape, 1.0).map_or(0.0, |gamma| gamma.sample(generator));
        let mut weights = rows.weights.clone();
        for Unit { places, stands_for } in &units {
            let factor = draw(*stands_for) / stands_for;
            places.iter().for_each(|&place| weights[place] *= factor);
        }
        let (seen, extra) = (weights.len(), widened.weights.len() - weights.len());
        let share = 1.0 / n_bad.max(1) as f64;
        weights.extend((0..extra).map(|_| draw(share) * row_weight.min(unit_weight)));
        let mut hopeful = weights.clone();
        hopeful[seen..seen + n_bad].fill(0.0);
        weights[seen + n_bad..].fill(0.0);
        Ok(loss(&widened, &hopeful).zip(loss(&widened, &weights)))
    })?;
    let (mut lows, mut highs): (Vec<_>, Vec<_>) =
        draws.into_iter().flatten().map(|(low, high)| ((low, 1.0), (high, 1.0))).unzip();
    let spread = Moments::of(lows.iter().copied()).deviation;
    let Some((low, high)) = quantile(&mut lows, 0.025).zip(quantile(&mut highs, 0.975)) else {
        return Ok(None);
    };

    let (centre, of_folds) = (as_loss(estimate.value), 2.0 * estimate.std_error.unwrap_or(0.0));
    let doubt = for_few(units.iter().map(|unit| unit.stands_for).sum());
    let high = centre + doubt * (WIDENING * (high - own)).max(of_folds);
    let mut low = centre - doubt * (WIDENING * (own - low)).max(of_folds);
    if centre >= 0.0 {
        let means = rows.outputs.0.row_mean();
        let outputs =
            VectorValues(DMatrix::from_fn(rows.weights.len(), means.len(), |_, j| means[j]));
        let constant = loss(&Predicted { outputs, ..rows.clone() }, &rows.weights);
        let learned = constant.map_or(1.0, |constant| 1.0 - centre / constant).max(0.0);
        let (searched, folds) = (contest.data.nrows() as f64, validation.fold_rows.len() as f64);
        let per_fold = validation.predictions.0.nrows() as f64 / folds;
        let fitted =
            if contest.data.times().is_some() { searched / 2.0 } else { searched - per_fold };
        let growth = all_rows as f64 / fitted;
        low = low.max(0.0) / growth.max(1.0).powf(LEARNING_RATE * learned);
    }
    estimate.std_error = Some(spread.max(of_folds / 2.0));
    Ok(Some(match measure.name {
        name if name.direction() == Direction::Loss => (low, high),
        MetricName::R2 => (1.0 - high, 1.0 - low),
        MetricName::Kappa | MetricName::Matthews => ((1.0 - high).max(-1.0), 1.0 - low),
        _ => ((1.0 - high).max(0.0), 1.0 - low),
    }))
}

/// For a metric from 0 to 1 that is the mean of the groups' weighted `values`.
fn of_groups(
    estimate: &mut Estimate,
    values: &[(f64, f64)],
    contest: Contest<'_>,
) -> Option<(f64, f64)> {
    let (error, worth) = std_error(values)?;
    // Repeated folds show each group several times.
    let repeats = contest.folds.repeats.unwrap_or(1) as f64;
    let (error, worth) = (error * repeats.sqrt(), worth / repeats);
    estimate.std_error = Some(error);
    let reach = 1.96 * WIDENING * for_few(worth) * error;
    Some(((estimate.value - reach).max(0.0), (estimate.value + reach).min(1.0)))
}

/// How much wider an interval from so many `units` must be than their bootstrap's. That has too little variance, by
/// (n − 1) / (n + 1), and the rest is the series for Student's t over the normal quantile.
fn for_few(units: f64) -> f64 {
    let freedom = (units - 1.0).max(1.0);
    ((freedom + 2.0) / freedom).sqrt() * (1.0 + (1.21 + (1.44 + 1.3 / freedom) / freedom) / freedom)
}

/// The squared distance of each row's outputs from its truth.
fn errors(truth: &Outcome, outputs: &DMatrix<f64>) -> Vec<f64> {
    let of_class = |(row, class): (usize, Option<usize>)| {
        class.map_or(0.0, |own| (1.0 - outputs[(row, own)]).powi(2))
    };
    match (classes(truth), truth.view().to_columns()) {
        (Some(classes), _) => classes.into_iter().enumerate().map(of_class).collect(),
        (_, Some(y)) => (y - outputs).row_iter().map(|row| row.norm_squared()).collect(),
        _ => vec![0.0; outputs.nrows()],
    }
}

/// The class of each row, if there is one target of classes.
fn classes(truth: &Outcome) -> Option<Vec<Option<usize>>> {
    match truth.view() {
        TargetView::Classes(y) => Some(y.indices().iter().copied().map(Some).collect()),
        TargetView::PartialClasses(y) => Some(y.indices().to_vec()),
        _ => None,
    }
}

/// A few hundred units that stand for all. Those that matter most are the likeliest to be kept.
fn sample(validation: &Validation, Contest { data, .. }: Contest<'_>) -> (Predicted, Vec<Unit>) {
    let rows = validation.fold_rows.concat();
    let (truth, outputs) = (data.target().select(&rows), &validation.predictions.0);
    let (errors, classes) = (errors(&truth, outputs), classes(&truth));
    let weight = |place: usize| data.weight(rows[place]);
    let class = |place: usize| classes.as_ref().and_then(|own| own[place]).unwrap_or(0);
    let (mut totals, mut all_errors) = (vec![0.0; outputs.ncols()], f64::MIN_POSITIVE);
    for (place, error) in errors.iter().enumerate() {
        totals[class(place)] += weight(place);
        all_errors += weight(place) * error;
    }
    let (total, count) = (totals.iter().sum::<f64>(), totals.len() as f64);
    let claim = |&place: &usize| {
        weight(place)
            * (1.0 / total + errors[place] / all_errors + 1.0 / (count * totals[class(place)]))
    };

    let unit = |row: usize| data.groups().map_or(row, |groups| groups[row]);
    let keys: Vec<_> = data.times().map_or_else(
        || rows.iter().map(|&row| unit(row)).collect(),
        |times| stretches(validation, times),
    );
    let mut places: Vec<_> = (0..rows.len()).filter(|&place| weight(place) > 0.0).collect();
    places.sort_by_key(|&place| keys[place]);
    let with_claim = |own: &'_ [usize]| UNITS * own.iter().map(claim).sum::<f64>();
    let mut all: Vec<_> = places
        .chunk_by_mut(|&a, &b| keys[a] == keys[b])
        .map(|own| (with_claim(own), own))
        .collect();
    // Taken at even steps through this order, the sample has the spread of the whole.
    all.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1[0].cmp(&b.1[0])));

    let (mut kept, mut weights, mut units, mut due) = (Vec::new(), Vec::new(), Vec::new(), 0.5);
    for (claim, own) in all {
        let chance = claim.min(1.0);
        due += chance;
        if due < 1.0 {
            continue;
        }
        due -= 1.0;
        own.sort_by(|&a, &b| errors[a].total_cmp(&errors[b]));
        let first = kept.len();
        for alike in own.chunks(own.len().div_ceil(MOST_ROWS_OF_A_UNIT)) {
            kept.push(alike[alike.len() / 2]);
            weights.push(alike.iter().map(|&place| weight(place)).sum::<f64>() / chance);
        }
        units.push(Unit { places: (first..kept.len()).collect(), stands_for: 1.0 / chance });
    }
    let outputs = VectorValues(outputs.select_rows(&kept));
    (Predicted { truth: truth.select(&kept), outputs, weights }, units)
}

/// For each validated row, its stretch of time.
fn stretches(validation: &Validation, times: &[f64]) -> Vec<usize> {
    let of_fold = |(fold, rows): (usize, &Vec<usize>)| {
        let mut own: Vec<_> = rows.iter().map(|&row| times[row]).collect();
        own.sort_unstable_by(f64::total_cmp);
        let stretch =
            |&row: &usize| own.partition_point(|&time| time < times[row]) * STRETCHES / rows.len();
        rows.iter().map(|row| fold * STRETCHES + stretch(row)).collect::<Vec<_>>()
    };
    validation.fold_rows.iter().enumerate().flat_map(of_fold).collect()
}

/// The `rows`, then so many that go wrong in a way that may not have been seen, and then as many that go right.
fn with_unseen(
    rows: &Predicted,
    validation: &Validation,
    contest: Contest<'_>,
) -> Result<(Predicted, usize)> {
    let (seen, outputs) = (rows.weights.len(), &rows.outputs.0);
    let extended = |matrix: &DMatrix<f64>, more: &[Vec<f64>]| {
        let cell = |row: usize, j| {
            row.checked_sub(seen).map_or_else(|| matrix[(row, j)], |place| more[place][j])
        };
        DMatrix::from_fn(seen + more.len(), matrix.ncols(), cell)
    };
    let row_of = |matrix: &DMatrix<f64>, row| matrix.row(row).iter().copied().collect::<Vec<_>>();
    let (truth, said) = match (&rows.truth, rows.truth.view().to_columns()) {
        (Outcome::Numbers(_) | Outcome::Vectors(_), Some(y)) => {
            let all = contest.data.target().select(&validation.fold_rows.concat());
            let errors = errors(&all, &validation.predictions.0);
            let misses = &y - outputs;
            let worst = (0..seen)
                .max_by(|&a, &b| misses.row(a).norm().total_cmp(&misses.row(b).norm()))
                .unwrap_or(0);
            let further = outputs + misses * beyond_the_worst(errors, contest.data.nrows());
            let y = extended(&y, &[row_of(&further, worst), row_of(&y, worst)]);
            let said = vec![row_of(outputs, worst), row_of(&y, worst)];
            match rows.truth {
                Outcome::Numbers(_) => (Outcome::Numbers(Numbers::new(y.data.into())?), said),
                _ => (Outcome::Vectors(Vectors::new(y)?), said),
            }
        }
        (truth, y) => {
            // A typical row of the rarest class and one of the commonest, each taken for the other.
            let of_first_target = || {
                y.iter()
                    .flat_map(|y| y.column(0).into_iter().map(|&own| Some(own as usize)))
                    .collect()
            };
            let (labels, errors) =
                (classes(truth).unwrap_or_else(of_first_target), errors(truth, outputs));
            let mut places: Vec<_> = (0..seen).filter(|&place| labels[place].is_some()).collect();
            places
                .sort_by(|&a, &b| labels[a].cmp(&labels[b]).then(errors[a].total_cmp(&errors[b])));
            let mut runs: Vec<_> = places.chunk_by(|&a, &b| labels[a] == labels[b]).collect();
            let total = |run: &[usize]| run.iter().map(|&place| rows.weights[place]).sum::<f64>();
            runs.sort_by(|a, b| total(a).total_cmp(&total(b)));
            let [rare, common] =
                [runs.first(), runs.last()].map(|run| run.map_or(0, |run| run[run.len() / 2]));
            let right = |place: usize| match &y {
                Some(y) if matches!(truth, Outcome::ClassSets(_)) => row_of(y, place),
                _ => (0..outputs.ncols())
                    .map(|class| f64::from(labels[place] == Some(class)))
                    .collect(),
            };
            let said =
                vec![row_of(outputs, common), row_of(outputs, rare), right(rare), right(common)];
            (truth.select(&(0..seen).chain([rare, common, rare, common]).collect::<Vec<_>>()), said)
        }
    };
    let outputs = VectorValues(extended(outputs, &said));
    Ok((Predicted { truth, outputs, weights: vec![0.0; seen + said.len()] }, said.len() / 2))
}

/// How many times the largest of these squared `errors`' roots the largest among [more](UNSEEN_ROWS) `rows` would be, if the
/// tail goes on as a power law (Hill, 1975; Weissman, 1978).
fn beyond_the_worst(mut errors: Vec<f64>, rows: usize) -> f64 {
    errors.retain(|&error| error > 0.0);
    let count = errors.len().isqrt().max(2);
    if count >= errors.len() {
        return 1.0;
    }
    let (largest, &mut edge, _) = errors.select_nth_unstable_by(count, |a, b| b.total_cmp(a));
    let index = (largest.iter().map(|error| 0.5 * (error / edge).ln()).sum::<f64>() / count as f64)
        .min(1.0);
    let worst = largest.iter().copied().fold(edge, f64::max);
    // Repeated folds show each row several times.
    let shown = (count as f64).min(count as f64 * rows as f64 / errors.len() as f64);
    ((edge / worst).sqrt() * (UNSEEN_ROWS * shown).powf(index)).max(1.0)
}
