//! A difference with its uncertainty, and the test of two learners on the same folds.

use ml_core::{Error, Result};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use crate::CrossValidation;
use crate::cross_validation::corrected_std_error;

/// The second of two quantities less the first.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// The observed difference.
    pub difference: f64,
    /// Its 95% confidence interval.
    pub interval: (f64, f64),
    /// The two-sided p-value of the hypothesis that the true difference is 0.
    pub p_value: f64,
}

impl Difference {
    /// By Student's t.
    pub(crate) fn from_std_error(difference: f64, std_error: f64, freedom: f64) -> Self {
        // Beyond this, statrs loses digits, and the first correction to the normal is enough.
        const NEARLY_NORMAL: f64 = 2000.0;
        let statistic = if difference == 0.0 { 0.0 } else { (difference / std_error).abs() };
        let (reach, tail) = match StudentsT::new(0.0, 1.0, freedom) {
            Ok(student) if freedom < NEARLY_NORMAL => {
                (student.inverse_cdf(0.975), student.sf(statistic))
            }
            _ => {
                let (z, freedom) =
                    (Normal::standard().inverse_cdf(0.975), freedom.max(NEARLY_NORMAL));
                let equivalent =
                    ((freedom - 0.5) * (statistic * statistic / freedom).ln_1p()).sqrt();
                (z + z * (z * z + 1.0) / (4.0 * freedom), Normal::standard().sf(equivalent))
            }
        };
        Self {
            difference,
            interval: (difference - reach * std_error, difference + reach * std_error),
            p_value: 2.0 * tail,
        }
    }
}

/// The mean fold score of `second` less that of `first`, by the paired t-test with the correction of
/// Nadeau and Bengio (2003). The plain test takes folds as independent, and finds far too much.
/// If every fold has the same gap, there is no variance to test by, and the p-value is the sign test's.
///
/// Both must come from the same folds, as the results of [`compare`](crate::compare) do.
pub fn paired_test<A, B>(
    first: &CrossValidation<A>,
    second: &CrossValidation<B>,
) -> Result<Difference> {
    if first.fold_rows != second.fold_rows {
        return Err(Error::Unsupported(
            "a paired test needs two results on the same folds".to_owned(),
        ));
    }
    let gaps: Vec<_> = first
        .fold_scores
        .iter()
        .zip(&second.fold_scores)
        .map(|(a, b)| Some((*b)? - (*a)?))
        .collect();
    let std_error = corrected_std_error(&gaps, first.overlap)
        .ok_or_else(|| Error::Degenerate("a paired test needs at least two folds".to_owned()))?;
    let count = gaps.iter().flatten().count() as f64;
    let mean = gaps.iter().flatten().sum::<f64>() / count;
    let mut test = Difference::from_std_error(mean, std_error, count - 1.0);
    if std_error <= 1e-9 * mean.abs() {
        test.p_value = test.p_value.max((1.0 - count).exp2());
    }
    Ok(test)
}
