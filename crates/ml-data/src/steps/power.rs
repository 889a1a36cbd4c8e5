//! The transformation of Yeo and Johnson (2000): ψ(x) = ((1 + x)^λ − 1) / λ for x ≥ 0, and
//! −((1 − x)^(2 − λ) − 1) / (2 − λ) below, with the λ under which the result is most likely normal.

use ml_core::statistics::{Moments, map_columns, quantile};
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Function, Model, OwnedFeatures,
    Result, Samples, ScaleInvariance, Source, Step, Target, Transformer, check,
};
use serde::{Deserialize, Serialize};

use super::columnwise::{self, value_weights};

/// How far λ may be from 1. Steeper powers would throw new values far out.
const REACH: f64 = 6.0;
const GOLDEN_SECTIONS: usize = 45;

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
        /// The power for every column, in place of the best.
        lambda: Option<f64> = None,
    }
}

/// (e^(λu) − 1) / λ
fn bend(lambda: f64, u: f64) -> f64 {
    if (lambda * u).abs() < 1e-12 { u } else { (lambda * u).exp_m1() / lambda }
}

/// (ψ(x) − ψ(origin)) / ψ′(origin), which keeps its digits however far from 0 the column lies.
fn relative_power(lambda: f64, origin: f64, x: f64) -> f64 {
    if origin < 0.0 {
        return -relative_power(2.0 - lambda, -origin, -x);
    }
    let unit = 1.0 + origin;
    let down_to_zero =
        unit * bend(lambda, ((x.max(0.0) - origin) / unit).max(-1.0 + 1e-16).ln_1p());
    if x >= 0.0 {
        down_to_zero
    } else {
        down_to_zero - bend(2.0 - lambda, (-x).ln_1p()) * unit.powf(1.0 - lambda)
    }
}

fn transformed_moments(values: &[(f64, f64)], lambda: f64, origin: f64) -> Moments {
    let bent: Vec<_> =
        values.iter().map(|&(x, w)| (relative_power(lambda, origin, x), w)).collect();
    Moments::of(bent.iter().copied())
}

fn best_lambda(values: &[(f64, f64)], origin: f64) -> f64 {
    let signed_log = |x: f64| x.abs().ln_1p().copysign(x);
    let logs = values.iter().map(|&(x, weight)| (signed_log(x) - signed_log(origin), weight));
    let slope = Moments::of(logs).mean;
    let loss = |lambda: f64| {
        let loss =
            transformed_moments(values, lambda, origin).deviation.ln() - (lambda - 1.0) * slope;
        if loss.is_finite() { loss } else { f64::INFINITY }
    };
    let ratio = (5.0_f64.sqrt() - 1.0) / 2.0;
    let (mut far, mut near) = (1.0 - REACH, 1.0 + REACH);
    let mut best = far + ratio * (near - far);
    let mut least = loss(best);
    for _ in 0..GOLDEN_SECTIONS {
        let trial = best + (1.0 - ratio) * (far - best);
        let value = loss(trial);
        if value < least {
            (near, best, least) = (best, trial, value);
        } else {
            (far, near) = (near, trial);
        }
    }
    // Where the likelihood is flat, as for a column of tiny range, rounding must not pick the power.
    if least < loss(1.0) - 1e-12 { best } else { 1.0 }
}

impl PowerTransformer {
    fn column(&self, kind: ColumnKind, pairs: &mut [(f64, f64)]) -> Power {
        let origin = quantile(pairs, 0.5).unwrap_or(0.0);
        let values = if kind.is_category() { Vec::new() } else { value_weights(pairs) };
        // Any power fits two values equally well, after standardising.
        let lambda = self
            .lambda
            .unwrap_or_else(|| if values.len() > 2 { best_lambda(&values, origin) } else { 1.0 });
        let Moments { mean, deviation, .. } = transformed_moments(&values, lambda, origin);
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
        columnwise::apply_each(x, self.columns.len(), |j, cell| {
            let Power { kind, lambda, origin, mean, deviation } = self.columns[j];
            if cell.is_nan() || kind.is_category() {
                return cell;
            }
            let output = (relative_power(lambda, origin, cell) - mean) / deviation;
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
