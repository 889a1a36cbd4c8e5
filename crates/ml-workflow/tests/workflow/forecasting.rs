//! Forecasts follow what a series does, see nothing of its future, and say how far they can be trusted.

use ml_workflow::{
    Column, Effort, Forecaster, Forecasting, Model, Repeats, Result, Table, Trainer,
};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::numbers;

fn quick(horizon: usize) -> Forecaster {
    Forecaster::new("t", "y", horizon).effort(Effort::Quick)
}

fn series<T: AsRef<str>>(times: impl IntoIterator<Item = T>, y: impl Fn(usize) -> f64) -> Table {
    let times = Column::from_text("t", times);
    let values = Column::from_numbers("y", (0..times.len()).map(y));
    Table::new(vec![times, values]).unwrap()
}

fn first(found: &Forecasting) -> &[f64] {
    &found.forecast.series[0].predictions
}

/// The days of 2024, which began on a Monday.
fn days() -> impl Iterator<Item = String> {
    let lengths = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    (1..)
        .zip(lengths)
        .flat_map(|(month, days)| (1..=days).map(move |day| format!("2024-{month:02}-{day:02}")))
}

fn logistic(uniform: f64) -> f64 {
    (uniform / (1.0 - uniform)).ln()
}

#[test]
fn a_trend_and_a_growing_season_go_on() -> Result<()> {
    let truth = |t: f64| (100.0 + 2.5 * t) * (1.0 + 0.3 * (t * std::f64::consts::PI / 6.0).sin());
    let found = quick(12)
        .forecast(&numbers(120, ["t", "y"], |t, [e, ..]| [t, truth(t) + 4.0 * (e - 0.5)]))?;
    assert_eq!(found.seasons, [12]);
    let errors = (120..).zip(first(&found)).map(|(t, own)| (own / truth(t.into()) - 1.0).abs());
    assert!(errors.fold(0.0, f64::max) < 0.02, "{:?}", first(&found));
    assert!(found.estimate.value < 0.2 * found.naive_error);
    assert!(found.candidates.iter().any(|own| own.to_string().starts_with("seasonal-naive")));
    Ok(())
}

#[test]
fn nothing_after_the_origin_changes_a_forecast_but_the_columns_known_ahead() -> Result<()> {
    const ORIGIN: f64 = 90.0;
    let table = |rows: usize, later: f64, promoted: f64| {
        numbers(rows, ["t", "promotion", "visitors", "y"], |t, [on, e, _]| {
            let promotion = if t < ORIGIN {
                f64::from(on < 0.3)
            } else if t < ORIGIN + 3.0 {
                promoted
            } else {
                later
            };
            let y = 50.0 + 20.0 * promotion + t % 7.0 + e;
            // The visitors give the target away, and are known only beyond the horizon.
            let visitors = if t < ORIGIN {
                2.0 * y
            } else if t < ORIGIN + 3.0 {
                f64::NAN
            } else {
                later
            };
            [t, promotion, visitors, if t < ORIGIN { y } else { f64::NAN }]
        })
    };
    let found = quick(3).forecast(&table(93, 0.0, 0.0))?;
    assert_eq!(found.known, ["promotion"]);
    for (rows, later) in [(94, 1.0), (120, 1e9), (400, -3.0)] {
        let other = quick(3).forecast(&table(rows, later, 0.0))?;
        assert_eq!((first(&other), other.estimate.value), (first(&found), found.estimate.value));
    }
    assert!(
        found.model.forecast(&table(90, 0.0, 0.0)).unwrap_err().to_string().contains("promotion")
    );
    let promoted = found.model.forecast(&table(93, 0.0, 1.0))?;
    for (with, without) in promoted.series[0].predictions.iter().zip(first(&found)) {
        assert!((with - without - 20.0).abs() < 2.0, "{with} and {without}");
    }
    Ok(())
}

#[test]
fn the_estimate_has_seen_no_future_and_bounds_hold_at_every_horizon() -> Result<()> {
    let mut generator = ml_core::random::stream(3, 0);
    let steps = (0..2600).scan(1000.0, |at, _| {
        *at += logistic(generator.random());
        Some(*at)
    });
    let walk: Vec<_> = steps.collect();
    let until = |end: usize| series((0..end).map(|t| t.to_string()), |t| walk[t]);
    let found = quick(9).forecast(&until(1000))?;
    // Nothing beats the last value of a random walk, whose error grows with the root of the horizon.
    assert!(found.seasons.is_empty() && found.estimate.value > 0.93 * found.naive_error);
    let growth = found.by_horizon[8].error / found.by_horizon[0].error;
    assert!((2.3..4.0).contains(&growth), "{growth}");

    let model = Model::from_bytes(&found.model.to_bytes()?)?.with_interval(0.9)?;
    let mut held = [0.0; 9];
    for end in (1000..2591).step_by(4) {
        let bounds = model.forecast(&until(end))?.series.remove(0).bounds.unwrap();
        for (ahead, (low, high)) in bounds.into_iter().enumerate() {
            held[ahead] += f64::from((low..=high).contains(&walk[end + ahead])) / 398.0;
        }
    }
    assert!(held.iter().all(|share| (0.8..0.97).contains(share)), "{held:?}");
    Ok(())
}

#[test]
fn the_order_of_rows_and_exact_repeats_change_nothing() -> Result<()> {
    let table = numbers(240, ["shop", "t", "y"], |row, [e, ..]| {
        let (shop, t) = (row % 3.0, (row / 3.0).floor());
        [shop, t, 10f64.powf(shop) * (5.0 + t % 4.0 + 0.2 * e)]
    });
    let mut rows: Vec<_> = (0..240).chain(0..100).collect();
    rows.shuffle(&mut ml_core::random::stream(0, 0));
    let [found, shuffled] =
        [table.select(&rows)?, table].map(|own| quick(4).series("shop").forecast(&own).unwrap());
    assert_eq!(found.forecast.series, shuffled.forecast.series);
    for (own, size) in found.forecast.series.iter().zip([1.0, 10.0, 100.0]) {
        assert!(
            (0..)
                .zip(&own.predictions)
                .all(|(t, own)| (own / size - 5.1 - f64::from(t)).abs() < 0.15),
            "{own:?}"
        );
    }
    Ok(())
}

#[test]
fn the_next_times_follow_the_calendar_of_the_rows() -> Result<()> {
    let months = || (0..48).map(|own| (2020 + own / 12, 1 + own % 12));
    let hours = || {
        days()
            .skip(85)
            .take(9)
            .flat_map(|day| (0..24).map(move |hour| format!("{day} {hour:02}:00")))
    };
    let changed =
        hours().filter(|own| own != "2024-03-31 02:00").chain(["2024-04-01 02:00".to_owned()]);
    let ends = days().zip(days().skip(1)).filter(|pair| pair.1.ends_with("01")).map(|pair| pair.0);
    let cases: [(Vec<String>, _, _); 11] = [
        (
            months().skip(31).map(|(year, month)| format!("{year}{month:02}")).collect(),
            "1",
            ["202401", "202402"],
        ),
        (
            months().skip(2).step_by(3).map(|(year, month)| format!("{year}{month:02}")).collect(),
            "1",
            ["202403", "202406"],
        ),
        ((1..=51).map(|week| format!("2023{week:02}")).collect(), "1", ["202352", "202401"]),
        (days().step_by(7).collect(), "1 week", ["2025-01-06", "2025-01-13"]),
        (
            (0..).zip(days().take(61)).filter(|own| own.0 % 7 < 5).map(|own| own.1).collect(),
            "1 day",
            ["2024-03-04", "2024-03-05"],
        ),
        (changed.collect(), "1 hour", ["2024-04-04 00:00:00", "2024-04-04 01:00:00"]),
        (
            months().map(|(year, month)| format!("{year}-{month:02}")).collect(),
            "1 month",
            ["2024-01-01", "2024-02-01"],
        ),
        (
            months().step_by(3).map(|(year, month)| format!("{year}-{month:02}-15")).collect(),
            "3 months",
            ["2024-01-15", "2024-04-15"],
        ),
        (ends.collect(), "1 month", ["2024-12-31", "2025-01-31"]),
        (
            months().map(|(year, month)| format!("{year}{month:02}")).collect(),
            "1",
            ["202401", "202402"],
        ),
        ((0..30).map(|own| format!("{:.1}", 0.1 * f64::from(own))).collect(), "0.1", ["3", "3.1"]),
    ];
    for (times, step, next) in cases {
        let found = quick(2).forecast(&series(times, |row| 10.0 + (row as f64).sin()))?;
        assert_eq!(
            (&*found.step, &found.forecast.series[0].times[..]),
            (step, &next.map(str::to_owned)[..])
        );
    }
    Ok(())
}

#[test]
fn a_list_of_sales_needs_to_be_called_one() -> Result<()> {
    let sales = (0..)
        .zip(days().take(140))
        .flat_map(|(day, date)| vec![date; [3, 1, 0, 2, 2, 4, 5][day % 7]]);
    let sales = series(sales.chain(["2024-01-03".to_owned(), "2024-02-07".to_owned()]), |row| {
        1.0 + (row % 2) as f64 * 1e-3
    });
    assert!(quick(7).forecast(&sales).unwrap_err().to_string().contains("--repeats sum"));
    let found = quick(7).repeats(Repeats::Sum).zero_gaps().forecast(&sales)?;
    assert!(
        first(&found)
            .iter()
            .zip([3.0, 1.0, 0.0, 2.0, 2.0, 4.0, 5.0])
            .all(|(own, count)| (own - count).abs() < 0.1)
    );
    Ok(())
}

#[test]
fn a_history_that_cannot_be_forecast_says_why() {
    let refusal = |horizon, table: Table| quick(horizon).forecast(&table).unwrap_err().to_string();
    assert!(refusal(2, series(days().take(5), |_| 1.0)).contains("5 steps of 1 day"));
    assert!(refusal(25, series(days().take(30), |_| 1.0)).contains("at most 20"));
    assert!(
        refusal(2, series(days().take(30).chain(["2204-01-31".to_owned()]), |_| 1.0))
            .contains("2204-01-31")
    );
    let halves = days().filter(|own| own.ends_with("01") || own.ends_with("15"));
    assert!(refusal(2, series(halves, |_| 1.0)).contains("between the steps"));
    assert!(refusal(2, series(days().take(30), |_| f64::NAN)).contains("\"y\""));
}

#[test]
fn a_constant_stays_as_it_is() -> Result<()> {
    for level in [0.0, -7.5] {
        assert_eq!(first(&quick(3).forecast(&series(days().take(40), |_| level))?), [level; 3]);
    }
    Ok(())
}

#[test]
fn costs_choose_the_quantile_and_state_the_result() -> Result<()> {
    // For noise that is even from 0 to 10, the cheapest answer is 8, and costs 4 × 0.2 + 3.2 a row.
    let table = numbers(1500, ["t", "y"], |t, [e, ..]| [t, 100.0 + 10.0 * e]);
    let found = quick(2).unit_costs(4.0, 1.0).forecast(&table)?;
    assert!(first(&found).iter().all(|own| (own - 108.0).abs() < 0.7), "{:?}", first(&found));
    assert!((found.naive_error - 5.8).abs() < 0.5, "{}", found.naive_error);
    assert!((found.estimate.value - 4.0).abs() < 0.35, "{}", found.estimate.value);

    let table = numbers(1500, ["x", "y"], |_, [x, e, _]| [x, 20.0 * x + 10.0 * e]);
    let training = Trainer::new("y").effort(Effort::Quick).unit_costs(4.0, 1.0).train(&table)?;
    assert!((training.estimate.unwrap().value - 4.0).abs() < 0.25);
    let model = Model::from_bytes(&training.model.to_bytes()?)?;
    let middle = model.predict(&Table::new(vec![Column::from_numbers("x", [0.5])])?)?.numbers()?[0];
    assert!((middle - 18.0).abs() < 0.5, "{middle}");
    let cost =
        model.evaluate(&table)?.metrics.iter().find(|own| own.0 == training.metric).unwrap().1;
    assert!((cost - 4.0).abs() < 0.25, "{cost}");
    Ok(())
}

#[test]
fn a_column_whose_presence_or_value_would_give_the_target_away_is_not_used() -> Result<()> {
    let unfinished = numbers(400, ["shop", "t", "visitors", "y"], |row, [e, ..]| {
        [row % 4.0, (row / 4.0).floor(), e, if row == 399.0 { f64::NAN } else { 10.0 * e }]
    });
    let sales = numbers(202, ["t", "price", "y"], |t, [price, ..]| {
        [t, price, if t < 200.0 { 5.0 } else { f64::NAN }]
    });
    let sales =
        sales.select(&Vec::from_iter((0..202).filter(|row| row * row % 11 < 4 || *row > 198)))?;
    for found in
        [quick(2).series("shop").forecast(&unfinished)?, quick(2).zero_gaps().forecast(&sales)?]
    {
        assert!(
            found.known.is_empty()
                && found.forecast.warnings.iter().any(|own| own.contains("is not used"))
        );
    }
    Ok(())
}
