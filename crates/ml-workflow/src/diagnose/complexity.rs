//! Turning the winner's main parameter of complexity up and down.

use ml_core::Result;
use ml_core::settings::{Settings, Value};
use ml_core::split::Split;
use ml_eval::{ComplexityReading, FitCurve, complexity_curve_with};

use super::{Study, if_possible};
use crate::candidate::Candidate;
use crate::contest::Contest;

/// Parameters, each with its least valid whole value and with factors on its value from the simplest to the
/// most complex. The first that a model has a number for is used.
const PARAMETERS: [(&str, u64, &[f64]); 5] = [
    ("n_neighbors", 1, &[4.0, 2.0, 1.0, 0.5, 0.2]),
    ("C", 0, &[0.01, 0.1, 1.0, 10.0, 100.0]),
    ("max_leaf_nodes", 2, &[0.1, 0.3, 1.0, 3.0]),
    ("min_samples_leaf", 1, &[16.0, 4.0, 1.0, 0.25]),
    ("alpha", 0, &[100.0, 10.0, 1.0, 0.1, 0.01]),
];

/// How the metric changes with a model's complexity.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Complexity {
    /// The parameter that was varied.
    pub parameter: &'static str,
    /// Its values, from the simplest model to the most complex.
    pub values: Vec<Value>,
    /// The index of the winner's own value.
    pub own: usize,
    /// The metric at each value.
    pub curve: FitCurve,
    /// Where the winner lies.
    pub reading: ComplexityReading,
}

impl Study<'_> {
    /// `None` for a model without such a parameter.
    pub(super) fn complexity(
        &self,
        winner: &Candidate,
        splits: &Vec<Split>,
    ) -> Result<Option<Complexity>> {
        let turned = |&(parameter, least, factors): &(&'static str, u64, &[f64])| {
            let own =
                winner.algorithm.setting(parameter).filter(|own| own.unmet_need.is_none())?.value;
            let times = |factor: &f64| match own {
                Value::Integer(count) => {
                    Some(Value::Integer(((count as f64 * factor).round() as u64).max(least)))
                }
                // Rounded to the digits that a person would type.
                Value::Number(size) if size.is_normal() && *factor != 1.0 => {
                    format!("{:.5e}", size * factor).parse().ok().map(Value::Number)
                }
                Value::Number(size) if size.is_normal() => Some(own.clone()),
                _ => None,
            };
            let mut values = factors.iter().map(times).collect::<Option<Vec<_>>>()?;
            values.dedup();
            Some((parameter, values.iter().position(|value| *value == own)?, values))
        };
        let Some((parameter, own, values)) = PARAMETERS.iter().find_map(turned) else {
            return Ok(None);
        };
        let with_value = |value: &Value| -> Result<Candidate> {
            let mut candidate = winner.clone();
            candidate.algorithm.set(parameter, value).map(|()| candidate)
        };
        let candidates = values.iter().map(with_value).collect::<Result<Vec<_>>>()?;
        let Contest { data, measure, context, .. } = self.contest;
        let curve =
            if_possible(complexity_curve_with(&candidates, data, splits, measure, context))?;
        let read = curve.and_then(|curve| Some((curve.complexity_reading(own)?, curve)));
        Ok(read.map(|(reading, curve)| Complexity { parameter, values, own, reading, curve }))
    }
}
