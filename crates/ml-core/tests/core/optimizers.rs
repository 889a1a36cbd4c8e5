use ml_core::StopReason;
use ml_core::loss::{Logistic, Quantile, Squared};
use ml_core::optimize::*;
use ml_core::prelude::*;
use ml_testkit::{Problem, assert_close, config, to_sparse};
use proptest::prelude::*;

#[derive(serde::Deserialize)]
struct Reference {
    x: Vec<f64>,
    y: Vec<f64>,
    high: Vec<bool>,
    squared: Vec<f64>,
    logistic: Vec<f64>,
    quantile: Vec<f64>,
}

fn parameters(fit: LinearFit) -> Vec<f64> {
    [fit.coefficients, vec![fit.intercept]].concat()
}

#[test]
fn minimisers_match_scikit_learn() -> Result<()> {
    let reference: Reference =
        serde_json::from_str(include_str!("../reference/risk.json")).unwrap();
    let x = Features::row_major(&reference.x, 2)?;
    let (numbers, classes) =
        (Dataset::regression(x, &reference.y)?, Dataset::classification(x, &reference.high)?);
    for optimizer in [&Lbfgs::new() as &dyn Optimizer, &GradientDescent::new()] {
        let ridge = EmpiricalRisk::regression(&numbers, Squared).alpha(0.1);
        assert_close(&parameters(ridge.minimize(optimizer)?), &reference.squared, 1e-5);
        let logistic = EmpiricalRisk::binary(&classes, Logistic)?.alpha(0.1);
        assert_close(&parameters(logistic.minimize(optimizer)?), &reference.logistic, 1e-5);
    }
    let kinked = EmpiricalRisk::regression(&numbers, Quantile { quantile: 0.8 });
    assert_close(&parameters(kinked.minimize(&Lbfgs::new())?), &reference.quantile, 1e-5);
    Ok(())
}

proptest! {
    #![proptest_config(config(8))]

    #[test]
    fn mini_batch_methods_reach_the_minimum(problem in Problem::strategy()) {
        let risk = EmpiricalRisk::regression(&problem.regression(), Squared).alpha(0.01);
        let least = risk.minimize(&Lbfgs::new())?.value;
        let reaches = |optimizer: &dyn Optimizer, slack: f64| {
            let fit = risk.minimize(optimizer).unwrap();
            assert!(fit.value >= least - 1e-12 && fit.value < least + slack, "{fit:?} for {least}");
        };
        reaches(&Sgd::new().tol(1e-8), 1e-3);
        reaches(&Sgd::new().tol(1e-8).momentum(0.9), 1e-3);
        reaches(&Adam::new().tol(1e-8), 1e-3);
        for &schedule in Schedule::ALL {
            reaches(&Sgd::new().schedule(schedule).tol(1e-8).batch_size(8).learning_rate(0.2), 0.03);
        }
    }

    #[test]
    fn weights_offsets_and_storage_do_not_matter(problem in Problem::strategy()) {
        let weighted = problem.weighted((0..problem.x.nrows()).map(|row| (row % 3) as f64).collect());
        let slopes = |data: &ml_core::Samples<'_, _>| {
            let risk = EmpiricalRisk::regression(data, Squared).alpha(0.1);
            risk.minimize(&Lbfgs::new()).unwrap().coefficients
        };
        let expected = slopes(&weighted.as_copies().regression());
        assert_close(&slopes(&weighted.regression()), &expected, 1e-6);
        assert_close(&slopes(&weighted.map_numbers(|_, x| x + 1.7e9).regression()), &expected, 1e-6);
        assert_close(&slopes(&weighted.samples((&to_sparse(&problem.x)).into())?), &expected, 1e-6);
    }

    #[test]
    fn descent_never_rises_and_ignores_units(scale in -12..=12) {
        let bowl = |p: &[f64], gradient: &mut [f64]| {
            let unit = 10_f64.powi(scale);
            gradient.copy_from_slice(&[unit * (p[0] - 3.0), unit * 50.0 * p[1]]);
            unit * (0.5 * (p[0] - 3.0).powi(2) + 25.0 * p[1] * p[1])
        };
        let after = |steps| GradientDescent::new().max_iter(steps).minimize(&bowl, vec![0.0, 1.0]).unwrap();
        prop_assert!((0..12).all(|steps| after(steps + 1).value <= after(steps).value));
        prop_assert_eq!(after(1).convergence.reason, StopReason::IterationLimit);
        assert_close(&after(1000).point, &[3.0, 0.0], 1e-5);
    }
}

#[test]
fn failures_are_reported() {
    let start = || vec![1.0];
    let bowl = |p: &[f64], gradient: &mut [f64]| {
        gradient[0] = 4.0 * p[0].powi(3);
        p[0].powi(4)
    };
    let runaway = Sgd::new().learning_rate(1e30).minimize(&bowl, start());
    assert!(runaway.unwrap_err().to_string().contains("learning_rate"));
    let wrong_gradient = |p: &[f64], gradient: &mut [f64]| {
        gradient[0] = -1.0;
        p[0]
    };
    let stalled = Lbfgs::new().minimize(&wrong_gradient, start()).unwrap();
    assert_eq!(stalled.convergence.reason, StopReason::Stalled);
    assert!(Lbfgs::new().minimize(&|_: &[f64], _: &mut [f64]| f64::NAN, start()).is_err());
}

#[test]
fn momentum_survives_a_cut_of_the_rate_and_a_last_batch_of_one_row() -> Result<()> {
    for problem in [Problem::new(1_305_275_177, 41, 2, 4), Problem::new(2_376_113_722, 97, 3, 2)] {
        let risk = EmpiricalRisk::regression(&problem.regression(), Squared).alpha(0.01);
        let least = risk.minimize(&Lbfgs::new())?.value;
        for optimizer in
            [&Sgd::new().tol(1e-8).momentum(0.9) as &dyn Optimizer, &Adam::new().tol(1e-8)]
        {
            assert!(risk.minimize(optimizer)?.value < least + 1e-3);
        }
    }
    Ok(())
}
