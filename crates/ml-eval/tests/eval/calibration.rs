use ml_eval::Calibrated;
use ml_eval::prelude::*;
use ml_testkit::assert_close;

use crate::learners::ColumnAsMargin;
use crate::reference;

fn platt(margins: &[f64], y: &[bool]) -> Vec<f64> {
    let x = Features::row_major(margins, 1).unwrap();
    let model = Calibrated::new(ColumnAsMargin(0)).fit(x, y).unwrap();
    model.predict_proba(x).unwrap().column(1).iter().copied().collect()
}

#[test]
fn two_classes_match_scikit_learns_platt_scaling() {
    let y: Vec<_> = reference("classes").iter().map(|&class| class == 2.0).collect();
    assert_close(&platt(&reference("margins"), &y), &reference("platt"), 1e-6);
}

#[test]
fn the_size_of_the_scores_does_not_matter() {
    let (margins, y) = ([-3.0, -2.0, -1.0, 1.0, 2.0, 3.0], [false, false, true, false, true, true]);
    for size in [1e9, 1e-9] {
        assert_close(&platt(&margins.map(|margin| margin * size), &y), &platt(&margins, &y), 1e-8);
    }
}

#[test]
fn scores_that_point_the_wrong_way_give_the_class_shares() {
    assert_close(&platt(&[3.0, 2.0, 1.0, -1.0], &[false, false, false, true]), &[0.25; 4], 1e-12);
}

#[test]
fn isotonic_regression_matches_scikit_learn() -> Result<()> {
    let (margins, classes) = (reference("margins"), reference("classes"));
    let (x, y) = (
        Features::row_major(&margins, 1)?,
        classes.iter().map(|&class| class == 2.0).collect::<Vec<_>>(),
    );
    let model = Calibrated::new(ColumnAsMargin(0))
        .method(ml_eval::CalibrationMethod::Isotonic)
        .fit(x, &y)?;
    assert_close(model.predict_proba(x)?.column(1).as_slice(), &reference("isotonic"), 1e-12);
    Ok(())
}
