//! How the history of time series becomes the features of a model that forecasts.
#![allow(missing_docs)]

pub(crate) mod calendar;
pub(crate) mod features;
pub(crate) mod history;
mod past;

use ml_core::{Result, check};
use ml_table::Field;
use serde::{Deserialize, Serialize};

use calendar::Calendar;
use history::{Repeats, Roles};

/// The most steps ahead.
pub const MOST_STEPS: usize = 10_000;
const LONGEST_SEASON: usize = 1 << 24;

/// How a table becomes a model's features, as decided at training.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub roles: Roles,
    /// The columns that are known ahead.
    pub known: Vec<Field>,
    pub calendar: Calendar,
    /// In steps, the shortest first.
    pub seasons: Vec<usize>,
    /// The season that the naive forecast repeats, or 1.
    pub naive_season: usize,
    pub horizon: usize,
    /// Unless they must be few.
    pub repeats: Option<Repeats>,
    pub zero_gaps: bool,
}

impl Plan {
    pub(crate) fn check(&self) -> Result<()> {
        let are_seasons = self
            .seasons
            .iter()
            .chain([&self.naive_season])
            .all(|own| (1..=LONGEST_SEASON).contains(own));
        let is_sound =
            are_seasons && self.seasons.len() <= 8 && self.seasons.is_sorted_by(|a, b| a < b);
        check::saved(
            is_sound && self.calendar.is_sound() && (1..=MOST_STEPS).contains(&self.horizon),
            "the steps of the forecast are out of range",
        )
    }

    /// The length of a step, such as `1 hour`.
    pub fn step(&self) -> String {
        self.calendar.in_words()
    }
}
