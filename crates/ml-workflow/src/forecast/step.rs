//! Finding the step of the times, and the steps at which there is never a value.

use std::collections::BTreeSet;

use ml_core::{Error, Result};
use ml_model::internal::{Calendar, MOST_BETWEEN, Rows, SECONDS_A_DAY, Unit, civil, thinned};

pub(super) const WEEK: f64 = 7.0 * SECONDS_A_DAY;
const SHORTEST_MONTH: f64 = 27.0 * SECONDS_A_DAY;
/// The most steps in a cycle that has closed ones: the minutes of a week.
const LONGEST_CYCLE: f64 = 10_080.0;

pub(super) fn calendar(series: &[Rows], has_dates: bool) -> Result<Calendar> {
    let mut times: Vec<_> = series.iter().flat_map(|own| &own.seen).map(|row| row.0).collect();
    times.sort_unstable_by(f64::total_cmp);
    times.dedup();
    if let Some(calendar) = numbered_periods(&times).filter(|_| !has_dates) {
        return Ok(calendar);
    }
    let plain = if has_dates { Unit::Seconds } else { Unit::Numbers };
    let (mut unit, mut gaps) = (plain, gaps(series, plain));
    let (step, share) = commonest(&gaps).ok_or(Error::Empty("series with two different times"))?;
    if has_dates && step >= SHORTEST_MONTH {
        let (months, is_aligned) = months(&times);
        let own = self::gaps(series, months);
        if commonest(&own).is_some_and(|(step, other)| step > 0.0 && (is_aligned || other > share))
        {
            (unit, gaps) = (months, own);
        }
    }
    gaps.retain(|&gap| gap > 0.0);
    let (usual, median) = (
        commonest(&gaps).map_or(step, |own| own.0),
        gaps.get(gaps.len() / 2).copied().unwrap_or(step),
    );
    // Rounded or jittering times show their step only on average.
    let mean =
        gaps.iter().sum::<f64>() / gaps.iter().map(|gap| (gap / median).round()).sum::<f64>();
    let day = (unit == Unit::Seconds && usual > SECONDS_A_DAY).then_some(SECONDS_A_DAY);
    let are_days = unit == Unit::Seconds && gaps.iter().all(|gap| gap % SECONDS_A_DAY == 0.0);
    let steps = [usual]
        .into_iter()
        .chain(day)
        .chain(gaps.first().copied())
        .chain((!are_days).then_some(mean));
    let origins = [times[times.len() - 1], times[times.len() / 2]].map(|time| unit.position(time));
    let sample = thinned(&times, 5000);
    let fits = |own: &Calendar| {
        let steps = own.nearest(times[times.len() - 1]).0.abs_diff(own.nearest(times[0]).0);
        let between = sample.iter().filter(|&&time| !own.nearest(time).1).count();
        between as f64 <= MOST_BETWEEN * sample.len() as f64
            && (own.step == usual || steps <= 10 * times.len() as u64)
    };
    let found =
        steps.flat_map(|step| origins.map(|origin| Calendar::new(unit, origin, step))).find(fits);
    Ok(with_closed_steps(found.unwrap_or(Calendar::new(unit, origins[0], usual)), &times))
}

/// Quarters that are written as 20244, and months or weeks as 202412.
fn numbered_periods(times: &[f64]) -> Option<Calendar> {
    [(10, 4), (100, 12), (100, 52), (100, 53)].into_iter().find_map(|(cycle, last): (u32, u32)| {
        let period = |&time: &f64| {
            let (year, period) = (time as u32 / cycle, time as u32 % cycle);
            (time.fract() == 0.0 && (1900..2200).contains(&year) && (1..=last).contains(&period))
                .then_some(period)
        };
        let periods: Vec<_> = times.iter().map(period).collect::<Option<_>>()?;
        let first = *periods.first()?;
        let is_step =
            |step: &u32| last % step == 0 && periods.iter().all(|own| own % step == first % step);
        let step = (1..=last).rfind(is_step)?;
        let open = (1..=last).filter(|own| own % step == first % step).collect();
        Some(Calendar { cycle, open, ..Calendar::new(Unit::Numbers, 0.0, 1.0) })
    })
}

/// The distances between neighbouring times of each series, in order of size.
fn gaps(series: &[Rows], unit: Unit) -> Vec<f64> {
    let pairs =
        series.iter().flat_map(|own| own.seen.windows(2)).filter(|pair| pair[0].0 < pair[1].0);
    let mut gaps: Vec<_> =
        pairs.map(|pair| unit.position(pair[1].0) - unit.position(pair[0].0)).collect();
    // Numbers such as 0.3 − 0.2 are off in their last digits.
    gaps.iter_mut()
        .filter(|gap| gap.fract() != 0.0)
        .for_each(|gap| *gap = format!("{gap:.5e}").parse().unwrap_or(*gap));
    gaps.sort_unstable_by(f64::total_cmp);
    gaps
}

/// Of `sorted` values the commonest, or the least of those, with its share.
fn commonest(sorted: &[f64]) -> Option<(f64, f64)> {
    let run = sorted.chunk_by(|a, b| a == b).rev().max_by_key(|run| run.len())?;
    Some((run[0], run.len() as f64 / sorted.len() as f64))
}

/// Months that are dated as the `times` are, and whether all of those are dated alike.
fn months(times: &[f64]) -> (Unit, bool) {
    const LAST_WORKING_DAYS: i8 = 3;
    let dates: Vec<_> = times.iter().filter_map(|&time| civil(time)).collect();
    let mut days: Vec<_> = dates.iter().map(|own| f64::from(own.day())).collect();
    days.sort_unstable_by(f64::total_cmp);
    let (day, share) = commonest(&days).unwrap_or((1.0, 0.0));
    let are_within = |days: i8| dates.iter().all(|own| own.days_in_month() - own.day() <= days);
    let is_end = are_within(0) || share < 1.0 && are_within(LAST_WORKING_DAYS);
    let second = (times[times.len() - 1].rem_euclid(1.0) * SECONDS_A_DAY).round() as u32;
    (Unit::Months { day: if is_end { 31 } else { day as i8 }, second }, is_end || share == 1.0)
}

/// Weekends, nights and the like: the steps of a cycle that none of the `times` has, unless that may be chance.
fn with_closed_steps(calendar: Calendar, times: &[f64]) -> Calendar {
    const MOST_CHANCE: f64 = 1e-3;
    let lengths: &[f64] = match calendar.unit {
        Unit::Seconds => &[WEEK, SECONDS_A_DAY],
        Unit::Months { .. } => &[12.0],
        Unit::Numbers => &[],
    };
    let mut steps: Vec<_> = times.iter().map(|&time| calendar.nearest(time).0).collect();
    steps.dedup();
    let cycles = lengths
        .iter()
        .map(|length| length / calendar.step)
        .filter(|own| own.fract() == 0.0 && *own <= LONGEST_CYCLE);
    let closed = cycles.map(|cycle| cycle as i64).find_map(|cycle| {
        let open = Vec::from_iter(BTreeSet::from_iter(
            steps.iter().map(|step| step.rem_euclid(cycle) as u32),
        ));
        let before = |step: i64| {
            step.div_euclid(cycle) * open.len() as i64
                + open.partition_point(|&own| i64::from(own) < step.rem_euclid(cycle)) as i64
        };
        let filled =
            steps.len() as f64 / (before(steps[steps.len() - 1]) - before(steps[0]) + 1) as f64;
        let seen = steps.len() as f64 / open.len() as f64;
        let is_sure = seen >= 1.5 && (1.0 - filled).powf(seen) < MOST_CHANCE;
        (is_sure && open.len() < cycle as usize).then(|| Calendar {
            cycle: cycle as u32,
            open,
            ..calendar.clone()
        })
    });
    closed.unwrap_or(calendar)
}
