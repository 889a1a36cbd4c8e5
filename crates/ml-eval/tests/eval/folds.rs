use ml_eval::prelude::*;
use ml_eval::{Accuracy, Calibrated, LogLoss, compare, cross_validate, estimate_after_selection};
use ml_linear::LogisticRegression;

#[test]
fn every_one_of_344_rows_is_validated_once() -> Result<()> {
    let x = DMatrix::from_fn(344, 1, |row, _| row as f64);
    let data = Dataset::classification(&x, &[0, 1].repeat(172))?;
    let result = cross_validate(&LogisticRegression::new(), &data, KFold::new(5), Accuracy)?;
    let mut rows = result.fold_rows.concat();
    rows.sort_unstable();
    assert_eq!((rows, result.predictions.0.len()), ((0..344).collect(), 344));
    Ok(())
}

#[test]
fn a_class_of_one_row_has_its_column_in_every_fold() -> Result<()> {
    let (x, y) =
        (DMatrix::from_fn(11, 1, |row, _| row as f64), Vec::from_iter("aaaaabbbbbc".chars()));
    let data = Dataset::classification(&x, &y)?;
    let result = cross_validate(&LogisticRegression::new(), &data, KFold::stratified(3), LogLoss)?;
    let lone = result.fold_rows.concat().iter().position(|&row| row == 10).unwrap();
    assert_eq!((result.predictions.0.shape(), result.predictions.0[(lone, 2)]), ((11, 3), 0.0));
    assert_eq!(
        Calibrated::new(LogisticRegression::new()).cv(3).fit(&x, &y)?.predict_proba(&x)?.ncols(),
        3
    );
    Ok(())
}

#[test]
fn results_of_other_folds_or_rows_give_no_estimate() -> Result<()> {
    let x = DMatrix::from_fn(20, 1, |row, _| row as f64);
    let data = Dataset::classification(&x, &[0, 1].repeat(10))?;
    let on =
        |seed| compare(&[LogisticRegression::new()], &data, KFold::new(4).seed(seed), Accuracy);
    let (same, mixed) = ([on(1)?, on(1)?].concat(), [on(1)?, on(2)?].concat());
    assert!(estimate_after_selection(&same, &data, Accuracy, 0).is_ok());
    assert!(estimate_after_selection(&mixed, &data, Accuracy, 0).is_err());
    assert!(estimate_after_selection(&same, &*data.select(&[0, 1])?, Accuracy, 0).is_err());
    Ok(())
}
