//! Cells far from all others, at training and at prediction.

use ml_workflow::{Column, Effort, Result, Table, Trainer, date_text};

use crate::{numbers, rmse};

fn quick() -> Trainer {
    Trainer::new("y").effort(Effort::Quick)
}

#[test]
fn one_wrong_cell_moves_neither_the_estimate_nor_a_prediction() -> Result<()> {
    let table = |wrong: f64| {
        numbers(300, ["x", "y"], |row, [x, noise, _]| {
            [if row == 7.0 { wrong } else { x }, 10.0 * x + noise]
        })
    };
    let training = quick().train(&table(43.21))?;
    assert!(training.estimate.unwrap().value < 0.6 && rmse(&training.model, &table(0.5)) < 0.6);
    let far = Table::new(vec![Column::from_numbers("x", [-1e6, 1.5, 1e6])])?;
    let model = quick().train(&table(0.5))?.model;
    let predictions = model.predict(&far)?;
    let [low, beyond, high] = predictions.numbers()?[..] else { panic!() };
    assert!(low >= 0.0 && beyond > 11.0 && high < 25.0, "{low}, {beyond} and {high}");
    assert_eq!(predictions.far(), [("x".to_owned(), 2)]);
    Ok(())
}

#[test]
fn a_far_cell_that_the_target_follows_is_believed() -> Result<()> {
    let table = numbers(300, ["x", "z", "y"], |row, [x, z, _]| {
        let x = if row == 7.0 { 43.21 } else { x };
        [x, z, 10.0 * x + z]
    });
    assert!(rmse(&quick().train(&table)?.model, &table) < 1e-3);
    Ok(())
}

#[test]
fn a_date_far_beyond_training_keeps_its_weekday() -> Result<()> {
    let table = |first: usize| {
        let days = (first..first + 280).map(|row| 19_000 + first + row % 28);
        let y = days.clone().map(|day| if day % 7 == 3 { 10.5 } else { 1.5 });
        let x = numbers(280, ["x"], |_, [x, ..]| [x]).columns()[0].clone();
        Table::new(vec![
            Column::from_text("on", days.map(|day| date_text(day as f64))),
            x,
            Column::from_numbers("y", y),
        ])
    };
    assert!(
        rmse(&quick().task(ml_workflow::Task::Regress).train(&table(0)?)?.model, &table(500)?)
            < 1.0
    );
    Ok(())
}

#[test]
fn a_column_that_has_gone_empty_is_pointed_out() -> Result<()> {
    let model = Trainer::new("y")
        .model("ridge")
        .train(&numbers(50, ["x", "y"], |_, [x, y, _]| [x, y]))?
        .model;
    let blank = |rows| Table::new(vec![Column::from_numbers("x", vec![f64::NAN; rows])]);
    assert!(model.predict(&blank(1)?)?.warnings().is_empty());
    let warnings = |batches: Vec<_>| {
        model.predict_batches(batches, |_, _| Result::<()>::Ok(())).unwrap().warnings
    };
    assert!(warnings(vec![blank(1), blank(1), blank(1)])[0].contains("\"x\" is empty"));
    assert!(warnings(vec![blank(9), Ok(numbers(1, ["x"], |_, _| [0.5]))]).is_empty());
    Ok(())
}

#[test]
fn a_code_that_the_target_cannot_have_leaves_its_row_out() -> Result<()> {
    let table = |code_of_z: f64| {
        numbers(200, ["x", "z", "y"], |row, [x, z, noise]| {
            [
                x,
                if row < 5.0 { code_of_z } else { z },
                if row % 10.0 == 3.0 { -200.0 } else { 9.0 * x + noise },
            ]
        })
    };
    let training = Trainer::new("y").model("ridge").train(&table(-200.0))?;
    assert!(
        training.n_unlabelled == 20 && training.warnings.concat().contains("target \"y\" has -200")
    );
    assert!(rmse(&training.model, &table(0.0)) < 0.35);
    // With no sign that it is a code, it may be the very loss that matters.
    assert!(quick().train(&table(0.5)).unwrap_err().to_string().contains("--missing y=-200"));
    Ok(())
}

#[test]
fn a_wrong_cell_among_rare_flags_or_in_the_target_does_not_pass() -> Result<()> {
    let table = numbers(400, ["flag", "x", "y"], |row, [x, noise, _]| {
        let flag = f64::from(row % 150.0 == 3.0);
        [if row == 9.0 { 500.0 } else { flag }, x, 5.0 * x + 3.0 * flag + noise]
    });
    assert!(quick().train(&table)?.estimate.unwrap().value < 0.5);
    let table = numbers(400, ["x", "y"], |row, [x, y, _]| [x, if row == 9.0 { 12.3 } else { y }]);
    assert!(quick().train(&table)?.warnings[0].contains("row 9"));
    Ok(())
}
