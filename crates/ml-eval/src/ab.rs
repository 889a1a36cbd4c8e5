//! A/B tests: assigning units to arms, comparing the arms, and planning the size.

use ml_core::statistics::Moments;
use ml_core::{Error, Result, check, random};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::Difference;

/// The arm of the unit called `id`, drawn in proportion to `shares`.
///
/// It depends only on the arguments, on every machine and in every release, so nothing has to be stored.
/// Give each experiment its own `seed`. The ids `17` and `17.0`, as a column of floats writes it, are one.
///
/// ```
/// let arm = ml_eval::ab::assign("customer 17", 2024, &[0.5, 0.5])?;
/// assert!(arm < 2 && ml_eval::ab::assign("customer 17", 2024, &[0.5, 0.5])? == arm);
/// assert_eq!(ml_eval::ab::assign("17.0", 1, &[1.0; 99])?, ml_eval::ab::assign("17", 1, &[1.0; 99])?);
/// # Ok::<(), ml_core::Error>(())
/// ```
pub fn assign(id: &str, seed: u64, shares: &[f64]) -> Result<usize> {
    shares.iter().try_for_each(|&share| check::non_negative("a share", share))?;
    let total: f64 = shares.iter().sum();
    check::positive("the sum of the shares", total)?;
    let is_digits = |digits: &&str| digits.bytes().all(|byte| byte.is_ascii_digit());
    let id = id.strip_suffix(".0").filter(is_digits).unwrap_or(id);
    let hash = id.bytes().fold(random::task_seed(seed, id.len() as u64), |hash, byte| {
        random::task_seed(hash, byte.into())
    });
    let mut left = (hash >> 11) as f64 / (1_u64 << 53) as f64 * total;
    let is_drawn = |share: &f64| {
        left -= share;
        left < 0.0
    };
    Ok(shares.iter().position(is_drawn).unwrap_or(shares.len() - 1))
}

/// The outcomes of one arm, one for each independent unit.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Arm {
    /// The number of units.
    pub size: f64,
    /// Their mean outcome, which for zeros and ones is the rate.
    pub mean: f64,
    /// The standard deviation of the outcomes, with the size as divisor.
    pub deviation: f64,
}

impl Arm {
    /// An arm of finite outcomes. One of weight k counts as k units.
    pub fn new(outcomes: &[f64], weights: Option<&[f64]>) -> Result<Self> {
        let values = crate::Values(outcomes.to_vec());
        crate::metrics::Rows::new(&ml_core::Numbers::new(outcomes.to_vec())?, &values, weights)?;
        let Moments { weight, mean, deviation, .. } = Moments::of_slice(outcomes, weights);
        Ok(Self { size: weight, mean, deviation })
    }

    /// An arm in which `successes` of `size` units succeeded.
    pub fn of_successes(successes: usize, size: usize) -> Result<Self> {
        check::at_least("the size of an arm", size, successes.max(1))?;
        let mean = successes as f64 / size as f64;
        Ok(Self { size: size as f64, mean, deviation: (mean * (1.0 - mean)).sqrt() })
    }

    /// Wilson's score interval of the rate.
    fn rate_interval(&self) -> (f64, f64) {
        let pull = normal_quantile(0.975).powi(2) / self.size;
        let (centre, reach) =
            (self.mean + pull / 2.0, (pull * (self.mean * (1.0 - self.mean) + pull / 4.0)).sqrt());
        ((centre - reach) / (1.0 + pull), (centre + reach) / (1.0 + pull))
    }
}

fn normal_quantile(share: f64) -> f64 {
    Normal::standard().inverse_cdf(share)
}

/// The rate of `b` less that of `a`, with the pooled z-test and Newcombe's (1998) interval, which holds up
/// at rates near 0 and 1.
///
/// ```
/// use ml_eval::ab::{Arm, compare_rates};
///
/// let effect = compare_rates(Arm::of_successes(100, 1000)?, Arm::of_successes(140, 1000)?)?;
/// assert!(effect.p_value < 0.01 && effect.interval.0 > 0.01);
/// # Ok::<(), ml_core::Error>(())
/// ```
pub fn compare_rates(a: Arm, b: Arm) -> Result<Difference> {
    [a, b].iter().try_for_each(|arm| check::unit_interval("a rate", arm.mean))?;
    let (difference, pooled) =
        (b.mean - a.mean, (a.mean * a.size + b.mean * b.size) / (a.size + b.size));
    let std_error = (pooled * (1.0 - pooled) * (1.0 / a.size + 1.0 / b.size)).sqrt();
    let ((a_low, a_high), (b_low, b_high)) = (a.rate_interval(), b.rate_interval());
    Ok(Difference {
        difference,
        interval: (
            difference - (b.mean - b_low).hypot(a_high - a.mean),
            difference + (b_high - b.mean).hypot(a.mean - a_low),
        ),
        p_value: if difference == 0.0 {
            1.0
        } else {
            2.0 * Normal::standard().sf(difference.abs() / std_error)
        },
    })
}

/// The mean of `b` less that of `a`, by Welch's t-test, which does not assume equal variances.
pub fn compare_means(a: Arm, b: Arm) -> Result<Difference> {
    if a.size < 2.0 || b.size < 2.0 {
        return Err(Error::Degenerate(
            "comparing means needs at least two units in each arm".to_owned(),
        ));
    }
    let [a_error, b_error] = [a, b].map(|arm| arm.deviation / (arm.size - 1.0).sqrt());
    let std_error = a_error.hypot(b_error);
    if std_error == 0.0 && a.mean != b.mean {
        let message =
            "no outcome varies within its arm, so there is no noise to measure the difference by";
        return Err(Error::Degenerate(message.to_owned()));
    }
    let doubt = (a_error / std_error).powi(4) / (a.size - 1.0)
        + (b_error / std_error).powi(4) / (b.size - 1.0);
    let freedom = if std_error > 0.0 { doubt.recip() } else { a.size + b.size - 2.0 };
    Ok(Difference::from_std_error(b.mean - a.mean, std_error, freedom))
}

fn quantiles(level: f64, power: f64) -> Result<(f64, f64)> {
    check::proper_fraction("the significance level", level)?;
    check::proper_fraction("the power", power)?;
    Ok((normal_quantile(1.0 - level / 2.0), normal_quantile(power)))
}

/// The units that each arm needs for a two-sided test at `level` (such as 0.05) to find, with the chance
/// `power` (such as 0.8), that a rate has moved from `before` to `after`.
pub fn rows_to_detect_rate(before: f64, after: f64, level: f64, power: f64) -> Result<usize> {
    [before, after].iter().try_for_each(|&rate| check::unit_interval("a rate", rate))?;
    check::positive("the size of the effect", (after - before).abs())?;
    let ((z_level, z_power), variance) =
        (quantiles(level, power)?, |rate: f64| rate * (1.0 - rate));
    let spread = z_level * (2.0 * variance(before.midpoint(after))).sqrt()
        + z_power * (variance(before) + variance(after)).sqrt();
    Ok((spread / (after - before)).powi(2).ceil() as usize)
}

/// The same for a change of `effect` in a mean whose outcomes have the standard `deviation`, with
/// Guenther's (1981) allowance for estimating that.
pub fn rows_to_detect_mean(effect: f64, deviation: f64, level: f64, power: f64) -> Result<usize> {
    check::positive("the size of the effect", effect.abs())?;
    check::positive("the standard deviation", deviation)?;
    let (z_level, z_power) = quantiles(level, power)?;
    Ok(((2.0 * ((z_level + z_power) * deviation / effect).powi(2) + z_level * z_level / 4.0).ceil()
        as usize)
        .max(2))
}
