use ml_ensemble::{FencedForest, IsolationForest};
use ml_testkit::{Conformance, assert_close};

use super::*;

#[test]
fn conforms() {
    let learner = IsolationForest::new().n_estimators(30);
    Conformance::outlier_detector(&learner).assert();
    Conformance::outlier_detector(&learner.max_samples(32).contamination(0.1)).assert();
}

#[test]
fn scores_match_scikit_learn_within_the_noise_of_the_trees() -> Result<()> {
    let reference: std::collections::BTreeMap<String, Vec<f64>> =
        serde_json::from_str(include_str!("../reference/isolation.json")).unwrap();
    let x = DMatrix::from_row_slice(60, 2, &reference["x"]);
    let model = IsolationForest::new().n_estimators(4000).max_samples(32).fit(&x)?;
    assert_close(&model.outlier_scores(&x)?, &reference["scores"], 0.015);
    Ok(())
}

#[test]
fn contamination_is_the_share_of_training_rows_above_the_threshold() -> Result<()> {
    let x = noise(400, 3, 1);
    let flags = IsolationForest::new().contamination(0.05).fit(&x)?.is_outlier(&x)?;
    assert_eq!(flags.iter().filter(|&&flag| flag).count(), 20);
    Ok(())
}

#[test]
fn the_default_threshold_flags_a_far_row_and_few_others() -> Result<()> {
    let mut x = (0..6).map(|seed| noise(1000, 4, seed)).sum::<DMatrix<f64>>();
    x.row_mut(0).fill(9.0);
    let flags = IsolationForest::new().fit(&x)?.is_outlier(&x)?;
    assert!(flags[0] && flags.iter().filter(|&&flag| flag).count() < 20);
    Ok(())
}

#[test]
fn equal_rows_are_all_usual() -> Result<()> {
    let x = DMatrix::from_element(50, 2, 0.1);
    assert_close(&IsolationForest::new().fit(&x)?.outlier_scores(&x)?, &[0.5; 50], 1e-12);
    Ok(())
}

/// About normal, in independent columns.
fn bell(nrows: usize, ncols: usize) -> DMatrix<f64> {
    (0..12).map(|seed| noise(nrows, ncols, seed)).sum()
}

/// Whether the first row is flagged and scores highest.
fn finds_the_first_row(x: &DMatrix<f64>) -> Result<bool> {
    let model = FencedForest::new().fit(x)?;
    let scores = model.outlier_scores(x)?;
    Ok(model.is_outlier(x)?[0] && scores[1..].iter().all(|&other| other < scores[0]))
}

#[test]
fn a_fenced_forest_conforms() {
    Conformance::outlier_detector(&FencedForest::of(IsolationForest::new().n_estimators(30)))
        .assert();
}

#[test]
fn fences_find_one_gross_cell_among_many_columns() -> Result<()> {
    for (columns, cell) in [(10, 1e4), (200, 40.0), (30, -30.0)] {
        let mut x = bell(1000, columns);
        (x[(0, 3)], x[(5, 1)]) = (cell, f64::NAN);
        assert!(finds_the_first_row(&x)?, "{columns} columns");
    }
    Ok(())
}

#[test]
fn fences_find_usual_cells_that_break_a_relation() -> Result<()> {
    let mut x = bell(1000, 12);
    x.set_column(1, &(x.column(0) + x.column(1) * 0.1));
    (x[(0, 0)], x[(0, 1)]) = (5.0, 7.6);
    assert!(finds_the_first_row(&x)?);
    Ok(())
}

#[test]
fn fences_leave_the_scores_of_nearly_all_clean_rows_as_they_are() -> Result<()> {
    for x in [bell(2000, 10), bell(2000, 10).map(f64::exp)] {
        let fenced = FencedForest::new().fit(&x)?.outlier_scores(&x)?;
        let plain = IsolationForest::new().fit(&x)?.outlier_scores(&x)?;
        assert!(fenced.iter().zip(&plain).all(|(a, b)| a >= b));
        assert!(fenced.iter().zip(&plain).filter(|(a, b)| a != b).count() < 40);
    }
    Ok(())
}

#[test]
fn fences_see_both_of_two_devices_that_take_turns() -> Result<()> {
    let x = bell(30_000, 2).map_with_location(|row, _, cell| cell + [0.0, 15.0][row % 2]);
    let fenced = FencedForest::new().fit(&x)?.outlier_scores(&x)?;
    let plain = IsolationForest::new().fit(&x)?.outlier_scores(&x)?;
    let raised = fenced.iter().zip(&plain).filter(|(a, b)| a != b).count();
    assert!(raised < 30, "{raised}");
    Ok(())
}

#[test]
fn fences_find_a_gross_cell_beside_a_constant_and_leave_rare_flags() -> Result<()> {
    let mut x = bell(3000, 20);
    for (constant, flags) in [(5.0, 0), (0.0, 0), (0.0, 1), (0.0, 2), (0.0, 8)] {
        x.column_mut(3).fill(constant);
        x.view_mut((10, 3), (flags, 1)).fill(1.0);
        let fenced = FencedForest::new().fit(&x)?;
        let plain = IsolationForest::new().fit(&x)?.outlier_scores(&x)?;
        assert_eq!(fenced.outlier_scores(&x)?[10..18], plain[10..18], "{flags} flags");
        x[(0, 3)] = 6543.0;
        assert!(fenced.is_outlier(&x)?[0], "a new row, {flags} flags");
        assert!(finds_the_first_row(&x)?, "{constant}, {flags} flags");
        x.view_mut((1, 3), (2, 1)).fill(6000.0);
        assert_eq!(FencedForest::new().fit(&x)?.is_outlier(&x)?[..3], [true; 3], "{flags} flags");
    }
    Ok(())
}
