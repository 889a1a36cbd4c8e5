//! Which candidates are compared.

use ml_core::settings::Value;
use ml_core::{Error, Result, Samples, check};
use ml_eval::CalibrationMethod;

use super::{Effort, Trainer};
use crate::candidate::Candidate;
use crate::catalog::Algorithm;
use crate::folds::Folds;
use crate::outcome::{Form, Outcome};

const MOST_CANDIDATES: usize = 10_000;
/// Predicting by neighbours costs rows × rows in cross-validation, and seldom wins on large tables.
const MOST_ROWS_FOR_NEIGHBOURS: usize = 25_000;

/// The least effort that includes a candidate, its model, and its parameters. Simpler ones come first,
/// because they win ties. Each is used for the tasks that its model does.
const PORTFOLIO: &[(Effort, &str, &str)] = &[
    (Effort::Quick, "baseline", ""),
    (Effort::Thorough, "logistic", "C=0.01"),
    (Effort::Normal, "logistic", "C=0.1"),
    (Effort::Quick, "logistic", ""),
    (Effort::Normal, "logistic", "C=10"),
    (Effort::Thorough, "logistic", "C=100"),
    (Effort::Thorough, "ridge", "alpha=1000"),
    (Effort::Normal, "ridge", "alpha=30"),
    (Effort::Quick, "ridge", ""),
    (Effort::Normal, "ridge", "alpha=0.001"),
    (Effort::Thorough, "knn", "n_neighbors=50 weights=distance"),
    (Effort::Normal, "knn", "n_neighbors=15 weights=distance"),
    (Effort::Quick, "knn", ""),
    (Effort::Normal, "forest", "min_samples_leaf=5 max_features=0.33"),
    (Effort::Quick, "forest", ""),
    (Effort::Thorough, "forest", "n_estimators=300 min_samples_leaf=2 max_features=0.5"),
    (Effort::Thorough, "extra-trees", "n_estimators=300 min_samples_leaf=2 max_features=0.5"),
    (
        Effort::Normal,
        "boosting",
        "learning_rate=0.05 max_iter=150 max_leaf_nodes=6 max_features=0.5",
    ),
    (Effort::Quick, "boosting", ""),
    (
        Effort::Normal,
        "boosting",
        "learning_rate=0.05 max_iter=600 max_features=0.3 early_stopping=true n_iter_no_change=30",
    ),
    (
        Effort::Thorough,
        "boosting",
        "learning_rate=0.02 max_iter=2000 max_leaf_nodes=12 max_features=0.3 subsample=0.8 early_stopping=true n_iter_no_change=60",
    ),
    (
        Effort::Thorough,
        "boosting",
        "learning_rate=0.02 max_iter=2000 max_leaf_nodes=63 max_features=0.5 subsample=0.8 early_stopping=true n_iter_no_change=60",
    ),
];

/// Above this many columns × classes, a round of boosting costs so much that lighter trees take over.
const WIDE: usize = 1000;
const TREES_FOR_WIDE_TABLES: &[(Effort, &str, &str)] = &[
    (Effort::Quick, "forest", "max_features=sqrt"),
    (
        Effort::Quick,
        "boosting",
        "learning_rate=0.2 max_leaf_nodes=6 max_features=0.1 max_bins=31 early_stopping=false",
    ),
    (
        Effort::Thorough,
        "boosting",
        "max_iter=300 max_leaf_nodes=10 max_features=0.1 max_bins=31 early_stopping=false",
    ),
];

impl Trainer {
    pub(super) fn candidates(
        &self,
        data: &Samples<'_, Outcome>,
        folds: Folds,
    ) -> Result<Vec<Candidate>> {
        let form = data.target().form();
        let mut algorithms = if self.models.is_empty() {
            self.portfolio(data)?
        } else {
            self.models.iter().map(|name| Algorithm::for_form(name, form)).collect::<Result<_>>()?
        };
        for algorithm in algorithms.iter_mut().filter(|algorithm| algorithm.has("seed")) {
            algorithm.set("seed", &Value::Integer(folds.seed))?;
        }
        for (name, values) in &self.axes {
            algorithms = vary(&algorithms, name, values)?;
        }
        let candidate = |algorithm: Algorithm| {
            let for_costs =
                self.costs.is_some() && form == Form::Classes && algorithm.needs_calibration();
            let method = self.calibration.or(for_costs.then_some(CalibrationMethod::Platt));
            Candidate {
                calibration: method.map(|method| (method, folds.plain())),
                ..Candidate::new(algorithm)
            }
        };
        Ok(algorithms.into_iter().map(candidate).collect())
    }

    fn portfolio(&self, data: &Samples<'_, Outcome>) -> Result<Vec<Algorithm>> {
        let mut algorithms = Vec::new();
        let trees_a_round = match data.target() {
            Outcome::Classes(y) if y.n_classes() > 2 => y.n_classes(),
            _ => 1,
        };
        let lighter = if data.ncols() * trees_a_round > WIDE { TREES_FOR_WIDE_TABLES } else { &[] };
        let kept = PORTFOLIO.iter().filter(|entry| lighter.iter().all(|light| light.1 != entry.1));
        for &(effort, name, parameters) in kept.chain(lighter) {
            let Ok(mut algorithm) = Algorithm::for_form(name, data.target().form()) else {
                continue;
            };
            for (name, value) in
                parameters.split_whitespace().filter_map(|pair| pair.split_once('='))
            {
                algorithm.set(name, &Value::parse(value))?;
            }
            let suits_size = match algorithm.get("n_neighbors") {
                Some(Value::Integer(k)) => {
                    (3 * k as usize..=MOST_ROWS_FOR_NEIGHBOURS).contains(&data.nrows())
                }
                _ => true,
            };
            if effort as u8 <= self.effort as u8 && suits_size {
                algorithms.push(algorithm);
            }
        }
        Ok(algorithms)
    }
}

/// Each algorithm that has the parameter, once with each value, and the others as they are.
fn vary(algorithms: &[Algorithm], name: &str, values: &[Value]) -> Result<Vec<Algorithm>> {
    if !algorithms.iter().any(|algorithm| algorithm.has(name)) {
        let mut known: Vec<_> =
            algorithms.iter().flat_map(Algorithm::parameters).map(|p| p.name).collect();
        known.sort_unstable();
        known.dedup();
        return Err(Error::unknown_name("parameter", name, &known));
    }
    check::at_least(&format!("the number of values for {name}"), values.len(), 1)?;
    let mut varied = Vec::new();
    for algorithm in algorithms {
        for value in values {
            let mut algorithm = algorithm.clone();
            if algorithm.has(name) {
                algorithm.set(name, value)?;
            }
            if !varied.contains(&algorithm) {
                varied.push(algorithm);
            }
            check::limit("the number of candidates", varied.len(), MOST_CANDIDATES)?;
        }
    }
    Ok(varied)
}
