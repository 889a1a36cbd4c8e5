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

/// Margins that are the true log odds, up to noise from a fixed sequence.
fn honest_margins() -> (Vec<f64>, Vec<bool>) {
    let margins: Vec<f64> = (0..400).map(|row| f64::from(row) / 50.0 - 4.0).collect();
    let happens = |(row, margin): (usize, &f64)| {
        (row as f64 * 0.618_034).fract() < 1.0 / (1.0 + (-margin).exp())
    };
    let y = margins.iter().enumerate().map(happens).collect();
    (margins, y)
}

#[test]
fn one_wild_score_does_not_flatten_the_others() {
    let (mut margins, y) = honest_margins();
    let plain = platt(&margins, &y);
    margins[399] = 1e8;
    assert_close(&platt(&margins, &y)[..399], &plain[..399], 0.02);
}

#[test]
fn a_few_large_scores_among_many_tiny_ones_are_not_taken_for_wild() {
    let margin = |row: usize| [-1.0, 1.0][row % 2] * if row < 200 { 3.0 } else { 1e-3 };
    let is_right = |row: usize| if row < 200 { row % 20 >= 4 } else { row % 4 >= 2 };
    let (margins, y): (Vec<_>, Vec<_>) =
        (0..2000).map(|row| (margin(row), (row % 2 == 1) == is_right(row))).unzip();
    assert_close(&platt(&margins, &y)[..2], &[0.2, 0.8], 0.01);
}

#[test]
fn weights_that_sum_to_one_do_not_blur_the_probabilities() -> Result<()> {
    let (margins, y) = honest_margins();
    let truth = ml_core::Classes::new(y.into_iter().map(usize::from).collect(), 2)?;
    let scores = ml_eval::Scores(ml_core::scores::from_margins(&margins));
    let odds = |weights| {
        let method = ml_eval::CalibrationMethod::Platt;
        let scores = ml_eval::Calibration::fit(method, &truth, &scores, weights)?.apply(&scores)?.0;
        Ok::<_, Error>(scores.column(1) - scores.column(0))
    };
    assert_close(odds(Some(&[1.0 / 400.0; 400]))?.as_slice(), odds(None)?.as_slice(), 1e-6);
    Ok(())
}
