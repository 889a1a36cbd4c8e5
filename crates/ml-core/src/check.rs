//! Checks that settings, shapes and saved models share, so that all report faults in the same words.

use crate::{Error, Result};

fn number(name: &str, value: f64, valid: bool, expected: &str) -> Result<()> {
    if valid { Ok(()) } else { Err(Error::parameter(name, value, expected)) }
}

/// The setting is finite.
pub fn finite(name: &str, value: f64) -> Result<()> {
    number(name, value, value.is_finite(), "a finite number")
}

/// The setting is finite and above 0.
pub fn positive(name: &str, value: f64) -> Result<()> {
    number(name, value, value.is_finite() && value > 0.0, "a finite number above 0")
}

/// The setting is finite and at least 0.
pub fn non_negative(name: &str, value: f64) -> Result<()> {
    number(name, value, value.is_finite() && value >= 0.0, "a finite number of at least 0")
}

/// The setting lies in \[0, 1\].
pub fn unit_interval(name: &str, value: f64) -> Result<()> {
    number(name, value, (0.0..=1.0).contains(&value), "from 0 to 1")
}

/// The setting lies in (0, 1).
pub fn proper_fraction(name: &str, value: f64) -> Result<()> {
    number(name, value, value > 0.0 && value < 1.0, "above 0 and below 1")
}

/// The setting lies in (0, 1].
pub fn share(name: &str, value: f64) -> Result<()> {
    number(name, value, value > 0.0 && value <= 1.0, "above 0 and at most 1")
}

/// The setting is a count of at least `least`.
pub fn at_least(name: &str, value: usize, least: usize) -> Result<()> {
    if value >= least {
        Ok(())
    } else {
        Err(Error::parameter(name, value, format!("at least {least}")))
    }
}

/// The setting is a count from `least` to `most`.
pub fn between(name: &str, value: usize, least: usize, most: usize) -> Result<()> {
    if (least..=most).contains(&value) {
        Ok(())
    } else {
        Err(Error::parameter(name, value, format!("from {least} to {most}")))
    }
}

/// There are as many of `what` as `expected`.
pub fn count(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::Shape { what, expected, found }) }
}

/// `size` does not pass the `limit` on `what`.
pub fn limit(what: &str, size: usize, limit: usize) -> Result<()> {
    if size <= limit { Ok(()) } else { Err(Error::Limit { what: what.to_owned(), size, limit }) }
}

/// A saved model has a property that every fitted one has; `fault` says what is wrong otherwise.
pub fn saved(holds: bool, fault: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Damaged(fault.to_owned())) }
}

/// Computed `values` stayed within the range of `f64`.
pub fn no_overflow<'a>(values: impl IntoIterator<Item = &'a f64>) -> Result<()> {
    if values.into_iter().all(|value| value.is_finite()) { Ok(()) } else { Err(Error::overflow()) }
}
