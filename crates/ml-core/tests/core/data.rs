use ml_core::prelude::*;
use ml_core::scores::{argmax, softmax};
use ml_core::settings::{Settings, Value};

#[test]
fn classes_are_sorted_whatever_the_order_of_the_rows() -> Result<()> {
    let x = dmatrix![1.0; 2.0; 3.0];
    for labels in [["c", "a", "b"], ["b", "a", "c"]] {
        let data = Dataset::classification(&x, &labels)?;
        assert_eq!(data.classes(), ["a", "b", "c"]);
        assert_eq!(data.select(&[1])?.target().n_classes(), 3);
    }
    Ok(())
}

#[test]
fn balanced_class_weights_count_row_weights() -> Result<()> {
    let x = dmatrix![1.0; 2.0; 3.0];
    let data = Dataset::classification(&x, &[0, 0, 1])?.weights(&[1.0, 2.0, 3.0])?;
    assert_eq!(ClassWeight::Balanced.factors(&data)?, [1.0, 1.0]);
    Ok(())
}

#[test]
fn everything_travels_with_the_rows() -> Result<()> {
    let x = dmatrix![1.0, 0.0; 2.0, 2.0; 3.0, f64::NAN];
    let data = Dataset::regression(&x, &[4.0, 5.0, 6.0])?.weights(&[7.0, 8.0, 9.0])?;
    let data = data.groups(&["z", "y", "z"])?.times(&[3.0, 2.0, 1.0])?.categories(&[1])?;
    let part = data.samples().select(&[2, 1])?;
    assert_eq!(part.target().values(), [6.0, 5.0]);
    assert_eq!(part.weights(), Some(&[9.0, 8.0][..]));
    assert_eq!(part.groups(), Some(&[1, 0][..]));
    assert_eq!(part.times(), Some(&[1.0, 2.0][..]));
    assert_eq!(part.kinds().get(1), ml_core::ColumnKind::Category { levels: 3 });
    Ok(())
}

#[test]
fn bad_datasets_are_refused_in_plain_words() {
    let x = dmatrix![1.0; -2.0];
    let good = || Dataset::regression(&x, &[1.0, 2.0]).unwrap();
    for (error, words) in [
        (Dataset::regression(&x, &[1.0]).err(), "expected 2 targets"),
        (Dataset::regression(&x, &[1.0, f64::NAN]).err(), "target of row 1 is NaN"),
        (Dataset::classification(&x, &["a", "a"]).err(), "same class"),
        (Dataset::unsupervised(&DMatrix::<f32>::zeros(0, 2)).err(), "no rows"),
        (good().weights(&[1.0, -1.0]).err(), "weight of row 1 is -1"),
        (good().weights(&[0.0, 0.0]).err(), "no rows with a weight"),
        (good().categories(&[0]).err(), "row 1, column 0 is -2"),
        (good().categories(&[1]).err(), "below 1"),
        (good().select(&[2]).err(), "below 2"),
    ] {
        let message = error.expect(words).to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn softmax_keeps_the_winner_of_scores_closer_than_rounding() {
    let mut scores = [0.0, 1e-20, f64::NEG_INFINITY];
    softmax(&mut scores);
    assert_eq!((argmax(scores), scores[2]), (1, 0.0));
}

#[test]
fn settings_by_name_suggest_and_check() {
    let mut settings = ml_core::optimize::Sgd::new();
    let mut message =
        |name, value| settings.set(name, &Value::parse(value)).unwrap_err().to_string();
    assert!(message("momentun", "0.5").contains("did you mean \"momentum\"?"));
    assert!(message("batch_size", "1.5").contains("a whole number"));
    assert!(message("schedule", "fast").contains("one of constant"));
    settings.set("Learning-Rate", &Value::parse("2")).unwrap();
    assert_eq!(settings.learning_rate, 2.0);
}

#[test]
fn weights_are_counts_only_where_they_can_be() -> Result<()> {
    use ml_core::WeightKind::{self, Counts, Relative};
    let y: Vec<usize> = (0..40).map(|row| row % 2).collect();
    let fine = DMatrix::from_fn(40, 3, |row, column| ((row * (column + 1)) as f64).sin());
    let crossed = DMatrix::from_fn(40, 2, |row, column| [row / 2 % 4, row / 8][column] as f64);
    let repeated = DMatrix::from_fn(40, 2, |row, column| (row / 2 % (column + 2)) as f64);
    for (x, unit, expected) in [
        (&fine, 1.0, Counts),
        (&fine, 0.5, Relative),
        (&fine, 1000.0, Relative),
        (&fine.columns(0, 1).into_owned(), 1000.0, Relative),
        (&crossed, 1000.0, Counts),
        (&repeated, 1000.0, Relative),
    ] {
        let weights: Vec<f64> = (0..40).map(|row| unit * (row % 5) as f64).collect();
        let data = Dataset::classification(x, &y)?.weights(&weights)?;
        assert_eq!(WeightKind::of(&data), expected, "{unit}");
    }
    Ok(())
}

#[test]
fn relative_weights_have_no_unit() -> Result<()> {
    let (x, y) = (dmatrix![0.0; 1.0; 2.0], [0.0, 1.0, 2.0]);
    let weighted = |weights: [f64; 3]| Dataset::regression(&x, &y)?.relative_weights(&weights);
    assert_eq!(weighted([0.0, 1e6, 4e6])?.samples().weights(), Some(&[0.0, 0.4, 1.6][..]));
    assert_eq!(weighted([0.1; 3])?.samples().weights(), None);
    Ok(())
}

#[test]
fn a_quantile_of_very_many_values_is_that_of_their_sorted_copies() {
    let draw = |row: u64| ml_core::random::task_seed(5, row);
    for distinct in [3, 1000, u64::MAX] {
        let pairs: Vec<_> = (0..100_000)
            .map(|row| ((draw(row) % distinct) as f64, (draw(!row) % 3) as f64))
            .collect();
        let mut copies: Vec<_> = pairs.iter().flat_map(|own| vec![own.0; own.1 as usize]).collect();
        copies.sort_by(f64::total_cmp);
        for q in [0.0, 0.01, 0.25, 0.5, 1.0] {
            let place = q * copies.len() as f64;
            let at = |index: f64| copies[(index as usize).min(copies.len() - 1)];
            let expected = at(place.ceil() - 1.0).midpoint(at(place.floor()));
            assert_eq!(ml_core::statistics::quantile(&mut pairs.clone(), q), Some(expected));
        }
    }
}

#[test]
fn values_are_counted_alike_whether_they_recur_or_not() {
    for (len, distinct) in [(50, 7), (40_000, 7), (40_000, 3000), (40_000, 1 << 40)] {
        let value = |row: u32| match ml_core::random::task_seed(5, row.into()) % distinct {
            0 => f64::NAN,
            1 => -0.0,
            own => own as f64 - 4.0,
        };
        let mut sorted = Vec::from_iter((0..len).map(value).filter(|own| !own.is_nan()));
        sorted.sort_by(f64::total_cmp);
        let runs = sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as f64));
        assert_eq!(ml_core::statistics::value_counts((0..len).map(value)), Vec::from_iter(runs));
    }
}
