//! Times as whole numbers of steps.

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Span};
use serde::{Deserialize, Serialize};

pub const SECONDS_A_DAY: f64 = 86_400.0;
/// A time may lie this share of a step from its place.
const SLACK: f64 = 0.25;

/// What a step is counted in.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Unit {
    /// The times are plain numbers.
    Numbers,
    Seconds,
    /// Each is dated on this day, or on its last if it is shorter, and at this second.
    Months {
        day: i8,
        second: u32,
    },
}

/// The times at which series have values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calendar {
    pub unit: Unit,
    /// Where step 0 is, and how long a step is.
    pub origin: f64,
    pub step: f64,
    /// Of every `cycle` steps only the `open` ones count, as the working days of a week do. They are in order.
    pub cycle: u32,
    pub open: Vec<u32>,
}

/// The time that is so many `days` after 1970 began.
pub fn civil(days: f64) -> Option<DateTime> {
    let since = SignedDuration::from_millis((days * SECONDS_A_DAY * 1000.0).round() as i64);
    DateTime::constant(1970, 1, 1, 0, 0, 0, 0).checked_add(since).ok()
}

impl Unit {
    /// A `time` in this unit. Dates come as days since 1970.
    pub fn position(self, time: f64) -> f64 {
        match self {
            Self::Numbers => time,
            Self::Seconds => (time * SECONDS_A_DAY * 1000.0).round() / 1000.0,
            Self::Months { .. } => civil(time)
                .map_or(f64::NAN, |own| 12.0 * f64::from(own.year()) + f64::from(own.month() - 1)),
        }
    }
}

impl Calendar {
    pub fn new(unit: Unit, origin: f64, step: f64) -> Self {
        Self { unit, origin, step, cycle: 1, open: vec![0] }
    }

    pub(super) fn is_sound(&self) -> bool {
        let are_open = self.open.is_sorted_by(|a, b| a < b)
            && self.open.last().is_some_and(|&last| last < self.cycle);
        are_open && self.origin.is_finite() && self.step.is_finite() && self.step > 0.0
    }

    /// The nearest step to a `time`, open or not, and whether it is near enough.
    pub fn nearest(&self, time: f64) -> (i64, bool) {
        const FARTHEST: f64 = 1e15;
        let steps = (self.unit.position(time) - self.origin) / self.step;
        (steps.round().clamp(-FARTHEST, FARTHEST) as i64, (steps - steps.round()).abs() <= SLACK)
    }

    /// The number of a `time` among the open steps, if it is at one.
    pub(super) fn index(&self, time: f64) -> Option<i64> {
        let (step, cycle) = (self.nearest(time).0, i64::from(self.cycle));
        let place = self.open.binary_search(&(step.rem_euclid(cycle) as u32)).ok()?;
        Some(step.div_euclid(cycle) * self.open.len() as i64 + place as i64)
    }

    fn position(&self, index: i64) -> f64 {
        let count = self.open.len() as i64;
        let slot = f64::from(self.open[index.rem_euclid(count) as usize]);
        self.origin + self.step * (index.div_euclid(count) as f64 * f64::from(self.cycle) + slot)
    }

    /// The time of the open step with this `index`, unless times are numbers or it is beyond the year 9999.
    pub(super) fn date(&self, index: i64) -> Option<DateTime> {
        match self.unit {
            Unit::Numbers => None,
            Unit::Seconds => civil(self.position(index) / SECONDS_A_DAY),
            Unit::Months { day, second } => {
                // Adding months to a day of January stops at the end of a shorter month.
                let months = Span::new().try_months(self.position(index) as i64).ok()?;
                let date = Date::new(0, 1, day).and_then(|own| own.checked_add(months)).ok()?;
                date.at(0, 0, 0, 0).checked_add(SignedDuration::from_secs(second.into())).ok()
            }
        }
    }

    /// That time as a number or in ISO 8601, with a `separator` before any time of day, and then the `zone`.
    pub(crate) fn text(&self, index: i64, separator: char, zone: &str) -> String {
        let Some(time) = self.date(index) else {
            // Fifteen digits hide the rounding of steps such as 0.1.
            return format!("{:.14e}", self.position(index))
                .parse::<f64>()
                .unwrap_or(f64::NAN)
                .to_string();
        };
        let is_daily = self.unit != Unit::Seconds || self.step % SECONDS_A_DAY == 0.0;
        match is_daily && zone.is_empty() && time == time.start_of_day() {
            true => time.date().to_string(),
            false => format!("{}{separator}{}{zone}", time.date(), time.time()),
        }
    }

    /// The step in words, such as `15 minutes`.
    pub(super) fn in_words(&self) -> String {
        let units: &[(f64, &str)] = match self.unit {
            Unit::Numbers => return self.step.to_string(),
            Unit::Seconds => &[
                (604_800.0, "week"),
                (SECONDS_A_DAY, "day"),
                (3600.0, "hour"),
                (60.0, "minute"),
                (1.0, "second"),
            ],
            Unit::Months { .. } => &[(12.0, "year"), (1.0, "month")],
        };
        let (length, name) =
            units.iter().find(|own| self.step % own.0 == 0.0).unwrap_or(&units[units.len() - 1]);
        format!("{} {name}{}", self.step / length, if self.step == *length { "" } else { "s" })
    }
}
