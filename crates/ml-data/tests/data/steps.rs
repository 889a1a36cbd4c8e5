use std::collections::BTreeMap;

use ml_core::statistics::Moments;
use ml_data::prelude::*;
use ml_data::{
    DropLevel, ImputeStrategy, Interactions, KnnImputer, OneHotEncoder, SimpleImputer,
    StandardScaler, ToSparse,
};
use ml_testkit::{Conformance, Problem, assert_close, config};
use proptest::prelude::*;

fn output<S: Step>(step: S, data: &ml_core::Samples<'_, impl ml_core::Target>) -> DMatrix<f64> {
    step.learn(data, &Context::new()).unwrap().transform(data.x()).unwrap().to_dense()
}

#[test]
fn every_step_conforms() {
    Conformance::step(&StandardScaler::new()).assert();
    Conformance::step(&StandardScaler::new().with_mean(false)).assert();
    for &strategy in ImputeStrategy::ALL {
        Conformance::step(&SimpleImputer::new().strategy(strategy).add_indicator(true)).assert();
    }
    Conformance::step(&OneHotEncoder::new()).assert();
    Conformance::step(&OneHotEncoder::new().drop(DropLevel::First).max_categories(3)).assert();
    Conformance::step(&(StandardScaler::new(), OneHotEncoder::new(), SimpleImputer::new()))
        .assert();
}

#[test]
fn steps_match_scikit_learn() -> Result<()> {
    let reference: BTreeMap<String, Vec<f64>> =
        serde_json::from_str(include_str!("../reference/steps.json")).unwrap();
    let check = |found: DMatrix<f64>, name: &str| {
        assert_close(found.transpose().as_slice(), &reference[name], 1e-12)
    };
    let x = Dataset::unsupervised(Features::row_major(&reference["x"], 2)?)?;
    check(output(StandardScaler::new(), x.weights(&reference["weights"])?.samples()), "scaled");
    let holed: Vec<_> =
        reference["holed"].iter().map(|&x| if x < 0.0 { f64::NAN } else { x }).collect();
    let holed = Dataset::unsupervised(Features::row_major(&holed, 2)?)?;
    for &strategy in &ImputeStrategy::ALL[..3] {
        check(
            output(SimpleImputer::new().strategy(strategy).add_indicator(true), &holed),
            strategy.name(),
        );
    }
    let codes =
        Dataset::unsupervised(Features::row_major(&reference["codes"], 1)?)?.categories(&[0])?;
    check(output(OneHotEncoder::new().max_categories(3), &codes), "pooled");
    check(output(OneHotEncoder::new().drop(DropLevel::First), &codes), "dropped");
    Ok(())
}

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn each_step_does_its_one_job(problem in Problem::strategy()) {
        let problem = problem.with_category().with_missing();
        let (data, numbers) = (problem.regression(), problem.x.ncols() - 1);
        for column in &Moments::of_columns((&output(StandardScaler::new(), &data)).into(), None)?[..numbers] {
            assert_close(&[column.mean, column.deviation], &[0.0, 1.0], 1e-12);
        }
        let filled = output(SimpleImputer::new(), &data);
        prop_assert!(filled.iter().zip(&problem.x).all(|(new, old)| new == old || old.is_nan() && new.is_finite()));
        let encoded = output(OneHotEncoder::new().min_frequency(12.0), &data);
        prop_assert!(encoded.columns_range(numbers..).column_sum().iter().all(|&ones| ones == 1.0));
    }
}

#[test]
fn a_constant_and_a_tiny_column_are_told_apart() -> Result<()> {
    let x = DMatrix::from_fn(10, 2, |row, column| [0.1, (row + 1) as f64 * 1e-20][column]);
    let scaler = StandardScaler::new().fit(&x)?;
    let scaled = scaler.transform(&x)?.to_dense();
    assert!(scaled.column(0).iter().all(|&cell| cell == 0.0));
    assert_close(&[scaled.column(1).variance()], &[1.0], 1e-12);
    assert_eq!(scaler.transform(&dmatrix![0.2, 0.0])?.to_dense()[0], 0.1);
    Ok(())
}

#[test]
fn an_unknown_cell_is_not_taken_for_the_level_that_is_left_out() -> Result<()> {
    let x = dmatrix![0.0; 1.0; 1.0; 2.0];
    let data = Dataset::unsupervised(&x)?.categories(&[0])?;
    let encoder = OneHotEncoder::new().drop(DropLevel::First).learn(&data, &Context::new())?;
    let later = encoder.transform(&dmatrix![0.0; f64::NAN; 7.0])?.to_dense();
    assert_eq!(later, dmatrix![0.0, 0.0; 0.5, 0.25; 0.5, 0.25]);
    Ok(())
}

#[test]
fn sparse_storage_changes_no_cell() {
    Conformance::step(&ToSparse::new()).assert();
    let data = Problem::new(0, 30, 3, 2).with_category();
    let (data, step) = (data.regression(), (ToSparse::new(), OneHotEncoder::new()));
    assert!(step.learn_and_apply(&data, &Context::new()).unwrap().1.x().is_sparse());
    assert_eq!(output(step, &data), output(OneHotEncoder::new(), &data));
}

#[test]
fn many_sparse_rows_get_the_indicators_and_fillings_of_dense_ones() -> Result<()> {
    let cells = |unknown: f64| {
        DMatrix::from_fn(9000, 4, |row, j| match (j, row % 101) {
            (0 | 2, 0) => unknown,
            (0, own) => (own % 7 * (own % 5) * 40) as f64,
            (1, own) => {
                if own == 3 {
                    f64::NAN
                } else {
                    (row % 3) as f64 - 1.0
                }
            }
            (_, own) => (own % j) as f64,
        })
    };
    for (drop, most) in DropLevel::ALL.iter().flat_map(|&drop| [(drop, 4), (drop, 99)]) {
        for known in [cells(0.0), cells(f64::NAN)] {
            let data = Dataset::unsupervised(&known)?.categories(&[0, 2, 3])?;
            let encoder =
                OneHotEncoder::new().drop(drop).max_categories(most).fit_dataset(&data)?;
            for x in [cells(f64::NAN), cells(5.0), cells(0.5)] {
                let (dense, sparse) = (encoder.transform(&x)?, encoder.transform_to_sparse(&x)?);
                let imputer = SimpleImputer::new().add_indicator(true).fit(&dense)?;
                assert!(sparse.view().is_sparse());
                let expected = imputer.transform(&dense)?.to_dense();
                assert_eq!(imputer.transform(&sparse)?.to_dense(), expected);
                let stored = encoder.transform(&ToSparse::new().fit(&x)?.transform(&x)?)?;
                assert_eq!(imputer.transform(&stored)?.to_dense(), expected);
            }
        }
    }
    Ok(())
}

#[test]
fn scaling_while_encoding_is_one_after_the_other() -> Result<()> {
    let problem = Problem::new(1, 3000, 5, 2).with_category().with_missing();
    let (data, context) = (problem.regression(), Context::new());
    let scaler = StandardScaler::new().learn(&data, &context)?;
    let encoder = OneHotEncoder::new().learn(&data, &context)?;
    let found = encoder.scaled_to_sparse(&scaler, data.x())?.to_dense();
    let expected = encoder.transform(&scaler.transform(data.x())?)?.to_dense();
    assert!(ml_testkit::same_bits(
        found.add_scalar(0.0).as_slice(),
        expected.add_scalar(0.0).as_slice()
    ));
    Ok(())
}

#[test]
fn an_imputer_looks_as_far_as_its_neighbours_and_their_ties_reach() -> Result<()> {
    // The 50 nearest rows lack the cell, and the next 200 are tied.
    let x = DMatrix::from_fn(400, 2, |row, j| match (j, row) {
        (0, 50..250) => 50.0,
        (1, ..50) => f64::NAN,
        _ => row as f64,
    });
    let filled = KnnImputer::new().fit(&x)?.transform(&dmatrix![0.0, f64::NAN])?.to_dense();
    assert_close(filled.as_slice(), &[0.0, 149.5], 1e-12);
    Ok(())
}

#[test]
fn interactions_are_found_where_they_are_and_nowhere_else() -> Result<()> {
    let step = Interactions::new().max_pairs(1).max_crosses(1);
    let cells = Problem::new(1, 3000, 7, 1).x;
    let x = DMatrix::from_fn(3000, 6, |row, j| match j {
        ..3 => cells[(row, j)].exp(),
        _ => (cells[(row, j)].abs() * 1000.0).floor() % 6.0,
    });
    let names = ["a", "b", "c", "p", "q", "r"].map(String::from);
    let added = |target: &dyn Fn(usize) -> f64| {
        let y: Vec<_> = (0..3000).map(|row| target(row) + cells[(row, 6)]).collect();
        let model =
            step.learn(&*Dataset::regression(&x, &y)?.categories(&[3, 4, 5])?, &Context::new())?;
        Ok::<_, Error>((model.output_names(&names).split_off(6), model))
    };
    assert_eq!(added(&|row| cells[(row, 0)] + x[(row, 3)] - x[(row, 4)])?.0, [""; 0]);
    let (found, model) = added(&|row| {
        (cells[(row, 0)] - cells[(row, 2)]).abs() + (x[(row, 3)] + x[(row, 5)]) % 2.0
    })?;
    assert_eq!(found, ["a ÷ c", "p with r"]);
    let new = model
        .transform(&dmatrix![6.0, 1.0, 2.0, 1.0, 0.0, 2.0; 6.0, 1.0, 0.0, 9.0, 0.0, 2.0])?
        .to_dense();
    assert!(
        new[(0, 6)] == 3.0 && new[(0, 7)] < 36.0 && new[(1, 6)].is_nan() && new[(1, 7)].is_nan()
    );
    Ok(())
}
