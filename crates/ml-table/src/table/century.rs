//! The hundred years that years of two digits stand for.

use std::collections::BTreeSet;

use ml_core::{Error, Result, check};
use serde::{Deserialize, Serialize};

/// Short years that come this close to each other across the usual century's ends are one run.
const CLOSE: i16 = 10;
/// A run ends where at least so many years pass without a date.
const CLEAR: i16 = 4;

/// Its first year.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u16", into = "u16")]
pub(crate) struct Century(i16);

impl Century {
    /// As in POSIX.
    pub(crate) const USUAL: Self = Self(1969);

    /// The usual one, unless that would cut a run of `years` in two, as it would births from 1940 to 1999.
    /// `None` if the run has no clear end, or could well be a century later.
    pub(crate) fn of(years: impl Iterator<Item = i16>) -> Option<Self> {
        let years: BTreeSet<i16> = years.map(|year| Self::USUAL.year_ending_in(year)).collect();
        let Some((first, last)) = years.first().zip(years.last()) else { return Some(Self::USUAL) };
        let across = first + 100 - last;
        if across > CLOSE {
            return Some(Self::USUAL);
        }
        let gaps = years.iter().zip(years.iter().skip(1)).map(|(from, to)| (to - from, to));
        let (gap, start) = gaps.max()?;
        if across >= CLEAR.max(gap) {
            return Some(Self::USUAL);
        }
        // `25` to `75` may be the years in which loans end.
        let is_long_ago = *start < 2030 && start - gap < 1990;
        // New dates are mostly later ones, so most of the gap goes after the run.
        (gap >= CLEAR.max(2 * across) && !is_long_ago).then_some(Self(start - 100 - gap / 4))
    }

    pub(crate) fn first_and_last(self) -> (i16, i16) {
        (self.0, self.0 + 99)
    }

    pub(crate) fn year_ending_in(self, short: i16) -> i16 {
        self.0 + (short - self.0).rem_euclid(100)
    }
}

impl From<Century> for u16 {
    fn from(century: Century) -> Self {
        century.0.unsigned_abs()
    }
}

impl TryFrom<u16> for Century {
    type Error = Error;
    fn try_from(first: u16) -> Result<Self> {
        check::saved((1800..2100).contains(&first), "a century is out of range")
            .map(|()| Self(first as i16))
    }
}
