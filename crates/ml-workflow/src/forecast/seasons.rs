//! Finding the seasons: the distances at which a series is more like itself than at those around them.

use std::cell::RefCell;
use std::collections::HashMap;

use ml_model::internal::{Calendar, SECONDS_A_DAY, Series, Unit};

use super::step::WEEK;

const MOST_SEASONS: usize = 4;
/// So many of the latest steps are looked at, over all series.
const MOST_STEPS: usize = 50_000;
/// A season that the calendar does not suggest is looked for up to this length, or this many shorter seasons.
const LONGEST_UNUSUAL: (usize, usize) = (400, 31);
/// How much more alike a season's steps must be: as a share, and in standard errors.
const USUAL_BAR: (f64, f64) = (0.01, 1.5);
const UNUSUAL_BAR: (f64, f64) = (0.05, 4.0);
/// Distances within this factor of each other are as good.
const MARGIN: f64 = 1.1;
const FEWEST_PAIRS: usize = 4;

/// How unlike the steps are that lie some distance apart (a variogram of absolute differences).
pub(super) struct Variogram<'a> {
    series: Vec<&'a [f64]>,
    known: RefCell<HashMap<usize, Option<(f64, usize)>>>,
}

fn changes(values: &[f64], lag: usize) -> impl Iterator<Item = f64> + Clone {
    values.iter().skip(lag).zip(values).map(|(now, then)| now - then).filter(|own| !own.is_nan())
}

impl<'a> Variogram<'a> {
    /// The longest series tell the most.
    pub(super) fn new(series: &'a [Series]) -> Self {
        let mut series: Vec<_> = series
            .iter()
            .map(|own| &own.values[own.values.len().saturating_sub(MOST_STEPS)..])
            .collect();
        series.sort_by_key(|own| std::cmp::Reverse(own.len()));
        let mut steps = 0;
        series.retain(|own| {
            steps += own.len();
            steps - own.len() < MOST_STEPS
        });
        Self { series, known: RefCell::default() }
    }

    /// The mean size of the changes over a `lag`, less each series' trend, and their number.
    fn measured(&self, lag: usize) -> Option<(f64, usize)> {
        *self.known.borrow_mut().entry(lag).or_insert_with(|| {
            let (mut sum, mut pairs) = (0.0, 0);
            for changes in self.series.iter().map(|own| changes(own, lag)) {
                let (total, count) =
                    changes.clone().fold((0.0, 0), |(total, count), own| (total + own, count + 1));
                if count >= FEWEST_PAIRS {
                    sum += changes.map(|own| (own - total / count as f64).abs()).sum::<f64>();
                    pairs += count;
                }
            }
            (pairs > 0).then(|| (sum / pairs as f64, pairs))
        })
    }

    fn at(&self, lag: usize) -> f64 {
        self.measured(lag).map_or(f64::NAN, |own| own.0)
    }

    /// Whether `lag` passes the `bar` against the lags a part of it away, in whole `shorter` seasons.
    fn is_season(&self, lag: usize, shorter: usize, bar: (f64, f64)) -> bool {
        let Some((own, pairs)) = self.measured(lag) else { return false };
        let aside = [2, 3, 4].map(|parts| (lag / parts / shorter).max(1) * shorter);
        let around: Vec<_> = aside
            .iter()
            .flat_map(|by| [lag - by, lag + by])
            .filter_map(|own| self.measured(own))
            .collect();
        let around = around.iter().map(|own| own.0).sum::<f64>() / around.len() as f64;
        // Exact data leaves only rounding, which has patterns of its own.
        let size = self.series[0].iter().fold(0.0, |most, own| own.abs().max(most));
        around > 1e-12 * size && 1.0 - own / around > bar.0.max(bar.1 / (pairs as f64).sqrt())
    }

    /// In steps, the shortest first.
    pub(super) fn seasons(&self, calendar: &Calendar) -> Vec<usize> {
        let (usual, mut seasons) = (self.usual_lengths(calendar), Vec::new());
        while seasons.len() < MOST_SEASONS {
            let shorter = seasons.last().copied().unwrap_or(1);
            let usual =
                usual.iter().map(|length| (length / shorter as f64).round() as usize * shorter);
            let usual = usual
                .filter(|&lag| lag > shorter)
                .find(|&lag| self.is_season(lag, shorter, USUAL_BAR));
            let is_better = |own: usize, usual: usize| {
                !own.is_multiple_of(usual) && MARGIN * self.at(own) < self.at(usual)
            };
            let unusual = self
                .unusual(shorter)
                .filter(|&own| usual.is_none_or(|usual| is_better(own, usual)));
            let Some(season) = unusual.or(usual) else { break };
            seasons.push(season);
        }
        seasons
    }

    /// The shortest of the clearest seasons of any length.
    fn unusual(&self, shorter: usize) -> Option<usize> {
        let longest =
            LONGEST_UNUSUAL.0.max(LONGEST_UNUSUAL.1 * shorter).min(2 * self.series[0].len() / 5);
        let is_peak = |&lag: &usize| {
            self.at(lag) < self.at(lag - shorter).min(self.at(lag + shorter))
                && self.is_season(lag, shorter, UNUSUAL_BAR)
        };
        let peaks: Vec<_> = (2 * shorter..=longest).step_by(shorter).filter(is_peak).collect();
        let least = peaks.iter().map(|&lag| self.at(lag)).fold(f64::INFINITY, f64::min);
        let floor = 1e-6 * self.at(shorter);
        peaks.into_iter().find(|&lag| self.at(lag) <= MARGIN * least + floor)
    }

    /// The hour, day, week and year in open steps.
    fn usual_lengths(&self, calendar: &Calendar) -> Vec<f64> {
        let per_unit = calendar.open.len() as f64 / f64::from(calendar.cycle) / calendar.step;
        match calendar.unit {
            Unit::Numbers => vec![calendar.open.len() as f64],
            Unit::Months { .. } => vec![12.0 * per_unit],
            Unit::Seconds => {
                let week = WEEK * per_unit;
                let counts =
                    if f64::from(calendar.cycle) * calendar.step == WEEK { 4..=7 } else { 7..=7 };
                let days =
                    counts.map(|count| (week / f64::from(count)).round()).filter(|&day| day >= 2.0);
                let day = days.min_by(|&a, &b| self.at(a as usize).total_cmp(&self.at(b as usize)));
                [3600.0 / calendar.step]
                    .into_iter()
                    .chain(day)
                    .chain([week, 365.25 * SECONDS_A_DAY * per_unit])
                    .collect()
            }
        }
    }

    /// Of the `seasons`, the one that is best to repeat up to the `horizon`, or else 1.
    pub(super) fn best_to_repeat(&self, seasons: &[usize], horizon: usize) -> usize {
        let error = |season: usize| {
            let aheads = (1..=horizon).step_by(horizon.div_ceil(16));
            let all = aheads.flat_map(|ahead| {
                self.series.iter().flat_map(move |own| changes(own, ahead.next_multiple_of(season)))
            });
            let (sum, count) =
                all.fold((0.0, 0.0), |(sum, count), own| (sum + own.abs(), count + 1.0));
            if count > 0.0 { sum / count } else { f64::INFINITY }
        };
        let errors = seasons.iter().map(|&season| (season, error(season)));
        errors.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(1, |own| own.0)
    }
}
