use ml_testkit::{saved_and_loaded, to_sparse};
use ml_tree::prelude::*;
use ml_tree::{DecisionTreeClassifier, DecisionTreeRegressor, ExportOptions};

#[test]
fn thresholds_are_midpoints_at_any_offset_and_scale() -> Result<()> {
    let timestamps = [0.0, 1.0, 2.0, 3.0].map(|step| 1.7e9 + step);
    let neighbours = [0.5, 1.0_f64.next_up(), 1.0_f64.next_up().next_up(), 2.0];
    for (x, threshold) in [
        (timestamps, "1700000001.5"),
        ([1e-9, 2e-9, 3e-9, 4e-9], "2.5e-9"),
        (neighbours, "1.0000000000000002"),
        ([f64::MIN, -1e308, 1e308, f64::MAX], "0"),
    ] {
        let x = DMatrix::from_column_slice(4, 1, &x);
        let model = DecisionTreeClassifier::new().fit(&x, &[0, 0, 1, 1])?;
        assert_eq!(model.predict(&x)?, [0, 0, 1, 1]);
        let text = model.export_text(&ExportOptions::new())?;
        assert!(text.starts_with(&format!("if x[0] <= {threshold}:")), "{text}");
    }
    Ok(())
}

#[test]
fn single_precision_rows_meet_the_exact_threshold() -> Result<()> {
    for missing_class in [0, 1] {
        let x = dmatrix![0.1 - 1e-12; 0.1 + 1e-12; f64::NAN];
        let model = DecisionTreeClassifier::new().fit(&x, &[0, 1, missing_class])?;
        let rows = dmatrix![0.1_f32.next_down(); 0.1; f32::NAN];
        assert_eq!(model.predict(&rows)?, [0, 1, missing_class]);
    }
    Ok(())
}

#[test]
fn targets_far_from_zero_or_tiny_are_told_apart() -> Result<()> {
    let x = DMatrix::from_fn(8, 1, |row, _| row as f64);
    for (offset, unit) in [(1.7e9, 1e-6), (0.0, 1e-250), (0.0, 1e100)] {
        let y = [0.0, 1.0, 0.0, 1.0, 9.0, 8.0, 9.0, 8.0].map(|y| offset + unit * y);
        assert_eq!(DecisionTreeRegressor::new().fit(&x, &y)?.predict(&x)?, y);
    }
    Ok(())
}

#[test]
fn zero_is_never_missing() -> Result<()> {
    let x = dmatrix![-1.0; 0.0; 1.0; f64::NAN];
    let model = DecisionTreeClassifier::new().fit(&to_sparse(&x), &[0, 1, 2, 3])?;
    let stored = CsrMatrix::try_from_csr_data(3, 1, vec![0, 1, 1, 2], vec![0, 0], vec![0.0, -0.0]);
    assert_eq!(model.predict(&stored.unwrap())?, [1, 1, 1]);
    assert_eq!(model.predict(&x)?, [0, 1, 2, 3]);
    Ok(())
}

#[test]
fn a_class_without_weight_keeps_its_column() -> Result<()> {
    let x = DMatrix::from_fn(6, 1, |row, _| row as f64);
    let data = Dataset::classification(&x, &["a", "a", "b", "b", "c", "c"])?;
    let model = DecisionTreeClassifier::new()
        .fit_dataset(&data.weights(&[1.0, 1.0, 0.0, 0.0, 1.0, 1.0])?)?;
    assert_eq!(model.predict_proba(&dmatrix![2.0; 3.0])?, dmatrix![1.0, 0.0, 0.0; 0.0, 0.0, 1.0]);
    Ok(())
}

#[test]
fn one_split_divides_thousands_of_categories_and_strangers_go_with_the_missing() -> Result<()> {
    for (levels, spacing) in [(40, 1), (3000, 1), (40, 100_000)] {
        let code = |row: usize| if row < levels { (row * spacing) as f64 } else { f64::NAN };
        let x = DMatrix::from_fn(levels + 1, 1, |row, _| code(row));
        let y: Vec<bool> = (0..=levels).map(|row| row % 3 == 0 || row == levels).collect();
        let data = Dataset::classification(&x, &y)?.categories(&[0])?;
        let model = DecisionTreeClassifier::new().fit_dataset(&data)?;
        assert_eq!((model.n_leaves(), model.predict(&x)?), (2, y));
        let strangers = dmatrix![4e6 + 1.0; -1.0; 1.5; 4_294_967_297.0; 1e30];
        assert_eq!(model.predict(&strangers)?, [true; 5]);
    }
    Ok(())
}

#[test]
fn a_split_that_gains_nothing_is_made_for_those_below_it() -> Result<()> {
    let (x, y) = (dmatrix![0.0, 0.0; 0.0, 1.0; 1.0, 0.0; 1.0, 1.0], [0, 1, 1, 0]);
    assert_eq!(DecisionTreeClassifier::new().fit(&x, &y)?.predict(&x)?, y);
    Ok(())
}

#[test]
fn a_chain_of_thousands_of_splits_needs_no_stack() {
    let work = || -> Result<()> {
        let x = DMatrix::from_fn(4000, 1, |row, _| row as f64);
        let y: Vec<usize> = (0..4000).map(|row| row % 2).collect();
        let learner = DecisionTreeClassifier::new().ccp_alpha(1e-12);
        let model = saved_and_loaded(&learner.fit(&x, &y)?);
        assert_eq!((model.depth(), model.predict(&x)?), (3999, y));
        assert!(model.export_text(&ExportOptions::new())?.len() < 2_000_000);
        Ok(())
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(work).unwrap().join().unwrap().unwrap();
}

#[test]
fn settings_out_of_range_are_named() {
    let tree = DecisionTreeRegressor::new;
    for (name, learner) in [
        ("max_depth", tree().max_depth(0)),
        ("min_samples_leaf", tree().min_samples_leaf(0)),
        ("max_leaf_nodes", tree().max_leaf_nodes(1)),
        ("max_features", tree().max_features(1.5)),
        ("max_features", tree().max_features(0)),
        ("ccp_alpha", tree().ccp_alpha(f64::NAN)),
    ] {
        let error = learner.fit(&dmatrix![0.0; 1.0], &[0.0, 1.0]).unwrap_err();
        assert!(error.to_string().starts_with(name), "{error}");
    }
}

#[test]
fn rounding_in_the_weights_breaks_no_tie_in_a_leaf() -> Result<()> {
    let (x, query) = (DMatrix::<f64>::zeros(4, 1), dmatrix![0.0]);
    for tenths in 1..100 {
        let weights = [0.1, f64::from(tenths) / 10.0, f64::from(tenths + 1) / 10.0, 0.0];
        for y in [[0, 0, 1, 1], [1, 1, 0, 0], [0, 0, 1, 2], [1, 1, 0, 2]] {
            let data = Dataset::classification(&x, &y)?.weights(&weights)?;
            assert_eq!(DecisionTreeClassifier::new().fit_dataset(&data)?.predict(&query)?, [0]);
        }
        let sets = [vec!['a'], vec!['a'], vec!['b'], vec![]];
        let data = Dataset::multi_label(&x, &sets)?.weights(&weights)?;
        let model = DecisionTreeClassifier::new().multi_label().fit_dataset(&data)?;
        assert!(model.predict(&query)?[0].is_empty());
    }
    Ok(())
}
