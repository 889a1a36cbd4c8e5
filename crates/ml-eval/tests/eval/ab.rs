use ml_core::random;
use ml_eval::Difference;
use ml_eval::ab::*;
use ml_eval::prelude::*;
use ml_testkit::assert_close;
use rand::RngExt;

use crate::reference;

fn parts(test: Difference) -> [f64; 3] {
    [test.interval.0, test.interval.1, test.p_value]
}

#[test]
fn tests_and_sizes_match_scipy_and_statsmodels() -> Result<()> {
    let wide: Vec<_> = reference("values")[..9].iter().map(|value| 3.0 * value).collect();
    let welch = compare_means(Arm::new(&reference("numbers"), None)?, Arm::new(&wide, None)?)?;
    assert_close(&parts(welch), &reference("welch"), 1e-6);
    let rates = compare_rates(Arm::of_successes(2, 50)?, Arm::of_successes(9, 40)?)?;
    assert_close(&parts(rates), &reference("rates"), 1e-9);
    let sizes =
        [rows_to_detect_rate(0.1, 0.12, 0.05, 0.8)?, rows_to_detect_mean(1.0, 2.0, 0.05, 0.8)?];
    assert_eq!(sizes.map(|size| size as f64), reference("sizes")[..]);
    Ok(())
}

#[test]
fn a_true_null_is_rejected_one_time_in_twenty_and_a_planned_effect_four_in_five() -> Result<()> {
    const RUNS: u64 = 4000;
    let planned = rows_to_detect_rate(0.3, 0.45, 0.05, 0.8)?;
    let mut rejections = [0.0; 3];
    for run in 0..RUNS {
        let mut generator = random::stream(run, 0);
        let mut arm = |size: usize, outcome: &dyn Fn(f64) -> f64| {
            Arm::new(&(0..size).map(|_| outcome(generator.random())).collect::<Vec<_>>(), None)
                .unwrap()
        };
        let rate = |rate: f64| move |uniform: f64| f64::from(uniform < rate);
        let tests = [
            compare_rates(arm(300, &rate(0.1)), arm(200, &rate(0.1)))?,
            compare_means(arm(60, &|u| u - 0.5), arm(15, &|u| 4.0 * (u - 0.5)))?,
            compare_rates(arm(planned, &rate(0.3)), arm(planned, &rate(0.45)))?,
        ];
        rejections
            .iter_mut()
            .zip(tests)
            .for_each(|(share, test)| *share += f64::from(test.p_value < 0.05) / RUNS as f64);
    }
    assert_close(&rejections[..2], &[0.05; 2], 0.012);
    assert_close(&rejections[2..], &[0.8], 0.025);
    Ok(())
}

#[test]
fn assignment_follows_the_shares_and_seeds_are_independent() -> Result<()> {
    let mut counts = [0.0; 4];
    for id in (0..20_000).map(|id| format!("user {id}")) {
        counts[2 * assign(&id, 1, &[1.0, 3.0])? + assign(&id, 2, &[1.0, 1.0])?] += 1.0 / 20_000.0;
    }
    assert_close(&counts, &[0.125, 0.125, 0.375, 0.375], 0.01);
    // Running experiments rely on these never changing.
    assert_eq!(["a", "b", "é"].map(|id| assign(id, 7, &[1.0; 1000]).unwrap()), [596, 547, 741]);
    Ok(())
}
