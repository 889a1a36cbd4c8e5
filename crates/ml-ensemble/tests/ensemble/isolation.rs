use ml_ensemble::IsolationForest;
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
