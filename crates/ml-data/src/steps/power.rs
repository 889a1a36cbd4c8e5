//! The transformation of Yeo and Johnson (2000): ψ(x) = ((1 + x)^λ − 1) / λ for x ≥ 0, and
//! −((1 − x)^(2 − λ) − 1) / (2 − λ) below, with the λ under which the result is most likely normal.

use ml_core::statistics::{Moments, map_columns, quantile};
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Function, Model, OwnedFeatures,
    Result, Samples, ScaleInvariance, Source, Step, Target, Transformer, check,
};
use serde::{Deserialize, Serialize};

use super::columnwise;

/// How far λ may be from 1. Steeper powers would throw new values far out.
const REACH: f64 = 6.0;
/// Nearer powers differ in their likelihood by about its rounding.
const RESOLUTION: f64 = 1e-7;
const MOST_TRIALS: usize = 100;

ml_core::settings! {
    /// Makes each column of numbers less skewed by the Yeo-Johnson power that fits it best, from −5 to 7,
    /// and standardises the result. Missing cells and category columns pass unchanged.
    ///
    /// ```
    /// use ml_data::{PowerTransformer, prelude::*};
    ///
    /// let x = DMatrix::from_fn(41, 1, |row, _| (row as f64 / 4.0).exp_m1());
    /// let model = PowerTransformer::new().fit(&x)?;
    /// assert!(model.lambdas()[0].abs() < 0.1); // close to a logarithm
    /// # Ok::<(), Error>(())
    /// ```
    pub struct PowerTransformer {
        /// The power for every column, in place of the best. Set it if you know the shape: 0 takes
        /// ln(1 + x) of values from 0 up.
        lambda: Option<f64> = None,
    }
}

/// (e^(λu) − 1) / λ
fn bend(lambda: f64, u: f64) -> f64 {
    if (lambda * u).abs() < 1e-12 { u } else { (lambda * u).exp_m1() / lambda }
}

/// (ψ(x) − ψ(origin)) / ψ′(origin) for one λ, which keeps its digits however far from 0 the column lies.
///
/// A negative origin is the mirror image of a positive one, with 2 − λ.
struct RelativePower {
    sign: f64,
    lambda: f64,
    /// 1 + the size of the origin.
    unit: f64,
    /// The value at 0, and the factor on what lies beyond.
    at_zero: f64,
    beyond: f64,
}

/// All that a power needs of a cell: its logarithm, and whether 0 lies between it and the origin.
type Place = (f64, bool);

fn place(origin: f64, x: f64) -> Place {
    let (origin, x) = if origin < 0.0 { (-origin, -x) } else { (origin, x) };
    match x >= 0.0 {
        true => (((x - origin) / (1.0 + origin)).max(-1.0 + 1e-16).ln_1p(), false),
        false => ((-x).ln_1p(), true),
    }
}

impl RelativePower {
    fn new(lambda: f64, origin: f64) -> Self {
        let (sign, lambda) = if origin < 0.0 { (-1.0, 2.0 - lambda) } else { (1.0, lambda) };
        let unit = 1.0 + origin.abs();
        let at_zero = unit * bend(lambda, place(origin, 0.0).0);
        Self { sign, lambda, unit, at_zero, beyond: unit.powf(1.0 - lambda) }
    }

    fn of(&self, (logarithm, is_beyond): Place) -> f64 {
        self.sign
            * match is_beyond {
                false => self.unit * bend(self.lambda, logarithm),
                true => self.at_zero - bend(2.0 - self.lambda, logarithm) * self.beyond,
            }
    }

    /// Each of `places` has its weight.
    fn moments(&self, places: &[(Place, f64)]) -> Moments {
        let bent = Vec::from_iter(places.iter().map(|&(place, weight)| (self.of(place), weight)));
        Moments::of(bent.iter().copied())
    }
}

/// The least `loss` within `REACH` of 1 and where it is, by parabolas and golden sections (Brent, 1973).
fn minimise(loss: impl Fn(f64) -> f64) -> (f64, f64) {
    const GOLDEN: f64 = 0.381_966_011_250_105;
    let (mut low, mut high) = (1.0 - REACH, 1.0 + REACH);
    // The best three (loss, λ) so far, and the last two steps.
    let (mut best, mut steps) = ([(loss(1.0), 1.0); 3], [0.0_f64; 2]);
    for _ in 0..MOST_TRIALS {
        let [(least, x), (second, w), (third, v)] = best;
        if (x - low).max(high - x) <= 2.0 * RESOLUTION {
            break;
        }
        let (r, q) = ((x - w) * (least - third), (x - v) * (least - second));
        let vertex = ((x - v) * q - (x - w) * r) / (2.0 * (r - q));
        let farther = if x - low > high - x { low - x } else { high - x };
        steps = match vertex.abs() < 0.5 * steps[1].abs() && low < x + vertex && x + vertex < high {
            true if vertex.abs() < RESOLUTION => [RESOLUTION.copysign(farther), steps[0]],
            true => [vertex, steps[0]],
            false => [GOLDEN * farther, farther],
        };
        let trial = (loss(x + steps[0]), x + steps[0]);
        let is_better = trial.0 < least;
        *(if (trial.1 < x) == is_better { &mut high } else { &mut low }) =
            if is_better { x } else { trial.1 };
        if is_better {
            best = [trial, best[0], best[1]];
        } else if trial.0 <= second || w == x {
            best = [best[0], trial, best[1]];
        } else if trial.0 <= third || v == x || v == w {
            best[2] = trial;
        }
    }
    best[0]
}

/// Far fewer places that give any power nearly the same moments: for each narrow bin of logarithms, two with its mean and
/// variance.
fn condensed(places: Vec<(Place, f64)>) -> Vec<(Place, f64)> {
    const FEWEST_BINS: usize = 1024;
    const WIDEST_BIN: f64 = 1.0 / 256.0;
    if places.len() <= 4 * FEWEST_BINS {
        return places;
    }
    let mut few = Vec::new();
    for side in [false, true] {
        let logs = || places.iter().filter(|own| own.0.1 == side).map(|own| (own.0.0, own.1));
        let (low, high) =
            logs().fold((f64::MAX, f64::MIN), |(low, high), own| (own.0.min(low), own.0.max(high)));
        let width = ((high - low) / FEWEST_BINS as f64).clamp(f64::MIN_POSITIVE, WIDEST_BIN);
        let mut bins = vec![[0.0; 3]; ((high - low) / width) as usize + 1];
        for (log, weight) in logs() {
            let at = (log - low) / width;
            let (bin, within) = (&mut bins[at as usize], at - (at as usize) as f64);
            *bin = [bin[0] + weight, bin[1] + weight * within, bin[2] + weight * within * within];
        }
        for (index, [weight, sum, squares]) in
            bins.into_iter().enumerate().filter(|own| own.1[0] > 0.0)
        {
            let mean = sum / weight;
            let spread = (squares / weight - mean * mean).max(0.0).sqrt();
            few.extend(
                [mean - spread, mean + spread]
                    .map(|own| ((low + (index as f64 + own) * width, side), weight / 2.0)),
            );
        }
    }
    few
}

fn best_lambda(places: &[(Place, f64)], origin: f64) -> f64 {
    // The logarithm of 1 + a cell's size, with its sign, less that of the origin.
    let (sign, of_origin) = (if origin < 0.0 { -1.0 } else { 1.0 }, origin.abs().ln_1p());
    let signed = |(log, is_beyond): Place| sign * if is_beyond { -log - of_origin } else { log };
    let slope = Moments::of(places.iter().map(|own| (signed(own.0), own.1))).mean;
    let loss = |lambda: f64| {
        let loss = RelativePower::new(lambda, origin).moments(places).deviation.ln()
            - (lambda - 1.0) * slope;
        if loss.is_finite() { loss } else { f64::INFINITY }
    };
    let (least, best) = minimise(loss);
    // Where the likelihood is flat, as for a column of tiny range, rounding must not pick the power.
    if least < loss(1.0) - 1e-12 { best } else { 1.0 }
}

impl PowerTransformer {
    fn column(&self, kind: ColumnKind, pairs: &mut [(f64, f64)]) -> Power {
        let origin = quantile(pairs, 0.5).unwrap_or(0.0);
        let cells = || pairs.iter().filter(|own| !own.0.is_nan() && !kind.is_category());
        let places = condensed(cells().map(|&(x, weight)| (place(origin, x), weight)).collect());
        // Any power fits two values equally well, after standardising.
        let (low, high) = cells()
            .fold((f64::MAX, f64::MIN), |(low, high), own| (own.0.min(low), own.0.max(high)));
        let has_three = cells().any(|own| low < own.0 && own.0 < high);
        let lambda = self
            .lambda
            .unwrap_or_else(|| if has_three { best_lambda(&places, origin) } else { 1.0 });
        let Moments { mean, deviation, .. } = RelativePower::new(lambda, origin).moments(&places);
        Power {
            kind,
            lambda,
            origin,
            mean,
            deviation: if deviation == 0.0 { 1.0 } else { deviation },
        }
    }
}

impl Step for PowerTransformer {
    type Model = PowerModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<PowerModel> {
        check::finite("lambda", self.lambda.unwrap_or(1.0))?;
        data.check("PowerTransformer", &columnwise::any_input().sparse(false))?;
        let columns = map_columns(data.x(), data.weights(), |column, pairs| {
            self.column(columnwise::changed(data.kinds().get(column)), pairs)
        });
        columns.try_into().map_err(|_| Error::overflow())
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next.sparse(false).shift_invariant(false).scale_invariance(ScaleInvariance::None)
    }
}

/// A fitted [`PowerTransformer`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Power>", into = "Vec<Power>")]
pub struct PowerModel {
    columns: Vec<Power>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Power {
    kind: ColumnKind,
    lambda: f64,
    origin: f64,
    mean: f64,
    deviation: f64,
}

impl PowerModel {
    /// The power of each column.
    pub fn lambdas(&self) -> Vec<f64> {
        self.columns.iter().map(|column| column.lambda).collect()
    }
}

impl Model for PowerModel {
    fn n_features(&self) -> usize {
        self.columns.len()
    }
}

impl Transformer for PowerModel {
    fn output_kinds(&self) -> ColumnKinds {
        self.columns.iter().map(|column| column.kind).collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        input.to_vec()
    }

    fn sources(&self) -> Vec<Source> {
        Source::each_number(&self.output_kinds(), Function::Rising("power"), "raised to a power")
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        columnwise::refuse_sparse("PowerTransformer", x)?;
        let powers = Vec::from_iter(
            self.columns.iter().map(|own| RelativePower::new(own.lambda, own.origin)),
        );
        columnwise::apply_each(x, self.columns.len(), |j, cell| {
            let Power { kind, origin, mean, deviation, .. } = self.columns[j];
            if cell.is_nan() || kind.is_category() {
                return cell;
            }
            let output = (powers[j].of(place(origin, cell)) - mean) / deviation;
            // NaN here is an overflow, and must not pass for a missing cell.
            if output.is_nan() { f64::INFINITY } else { output }
        })
    }
}

impl TryFrom<Vec<Power>> for PowerModel {
    type Error = Error;
    fn try_from(columns: Vec<Power>) -> Result<Self> {
        let sound = |c: &Power| {
            [c.lambda, c.origin, c.mean, c.deviation].iter().all(|x| x.is_finite())
                && c.deviation > 0.0
        };
        check::saved(columns.iter().all(sound), "a power or its scale is not a number")?;
        Ok(Self { columns })
    }
}

impl From<PowerModel> for Vec<Power> {
    fn from(model: PowerModel) -> Self {
        model.columns
    }
}
