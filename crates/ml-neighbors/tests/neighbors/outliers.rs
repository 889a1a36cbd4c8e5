use ml_testkit::{Conformance, Problem};

use super::*;

#[test]
fn conforms() {
    let default = LocalOutlierFactor::new;
    for learner in [default(), default().n_neighbors(5).p(1.0).contamination(0.1)] {
        Conformance::outlier_detector(&learner).assert();
    }
}

#[test]
fn contamination_is_the_share_of_training_rows_above_the_threshold() -> Result<()> {
    let model = LocalOutlierFactor::new().contamination(0.1).fit(&Problem::new(0, 200, 3, 2).x)?;
    let above = model.training_scores().iter().filter(|&&score| score > model.threshold());
    assert_eq!(above.count(), 20);
    Ok(())
}

#[test]
fn a_clump_of_duplicates_makes_no_outliers_of_the_rows_around_it() -> Result<()> {
    let cell = |row: usize, _| match row {
        0..40 => row as f64,
        40 => 200.0,
        _ => 20.0,
    };
    let scores = LocalOutlierFactor::new().n_neighbors(3).fit(&DMatrix::from_fn(90, 1, cell))?;
    for (row, &score) in scores.training_scores().iter().enumerate() {
        assert!(if row == 40 { score > 20.0 } else { score < 2.0 }, "row {row} has {score}");
    }
    let equal = LocalOutlierFactor::new().fit(&DMatrix::from_element(30, 2, 1.0));
    assert!(matches!(equal, Err(Error::Degenerate(_))));
    Ok(())
}

#[test]
fn a_far_row_stands_out_in_a_small_table() -> Result<()> {
    for rows in 5..25 {
        let x = DMatrix::from_fn(rows, 1, |row, _| if row == 0 { 500.0 } else { row as f64 });
        let model = LocalOutlierFactor::new().fit(&x)?;
        let scores = model.training_scores();
        assert!(scores[0] > 10.0 && scores[1..].iter().all(|&score| score < 1.5), "{scores:?}");
    }
    Ok(())
}
