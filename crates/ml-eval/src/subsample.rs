//! A smaller dataset that is like the whole.

use ml_core::split::HoldOut;
use ml_core::{Result, Samples, Target, check};

/// About the given `share` of the rows: stratified, with groups whole, and in their order. A share of 1,
/// or a single row or group, gives all rows.
pub fn subsample<'a, T: Target>(
    data: &Samples<'a, T>,
    share: f64,
    seed: u64,
) -> Result<Samples<'a, T>> {
    check::share("the share of rows", share)?;
    if share == 1.0 || data.independent_rows() < 2 {
        return Ok(data.clone());
    }
    data.select(&HoldOut::stratified(share).seed(seed).split_once(data)?.test)
}
