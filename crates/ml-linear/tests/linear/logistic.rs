use ml_core::scores::argmax_rows;
use ml_core::{Classes, Warning};
use ml_linear::LogisticModel;

use super::*;

/// Classes that depend on the standardised columns, with noise.
fn classes_for(x: &DMatrix<f64>, n_classes: usize) -> Vec<usize> {
    let mut standard = x.clone();
    for mut column in standard.column_iter_mut() {
        column.add_scalar_mut(-column.mean());
        column /= column.variance().sqrt().max(f64::MIN_POSITIVE) * (x.ncols() as f64).sqrt();
    }
    argmax_rows(&(standard * noise(x.ncols(), n_classes, 3) + noise(x.nrows(), n_classes, 4)))
}

fn unpenalised() -> LogisticRegression {
    LogisticRegression::new().c(f64::INFINITY)
}

#[test]
fn every_level_of_curvature_finds_the_optimum_of_unscaled_data() {
    let unscaled = |x: DMatrix<f64>| {
        x.map_with_location(|i, j, cell| (cell + x[(i, 0)]) * [1.0, 300.0, 0.01][j % 3] + 2000.0)
    };
    for (x, n_classes, sparse) in [
        (unscaled(noise(500, 6, 0)), 2, false),
        (unscaled(noise(500, 6, 0)), 4, true),
        (unscaled(noise(4000, 60, 0)), 5, false),
        (unscaled(noise(150, 200, 0)), 2, false),
        (unscaled(noise(3000, 100, 0)), 13, false),
        (unscaled(noise(200, 3000, 0)), 3, false),
        (with_unit(noise(300, 5, 0), 1e17), 3, false),
        (with_unit(noise(40, 300, 0), 1e17), 2, true),
        (mostly_zero(1500, 1400, 20), 2, true),
        (mostly_zero(1500, 1400, 20), 3, true),
        (noise(60, 1500, 0).add_scalar(TIMESTAMP), 3, false),
    ] {
        let (classes, weights) = (classes_for(&x, n_classes), uneven_weights(x.nrows()));
        let form: ml_core::OwnedFeatures =
            if sparse { to_sparse(&x).into() } else { x.clone().into() };
        let data = Dataset::classification(&form, &classes).unwrap().weights(&weights).unwrap();
        let model = LogisticRegression::new().c(0.5).fit_dataset(&data).unwrap();
        assert_eq!(model.warnings(), [], "{:?}", x.shape());
        let p = model.predict_proba(&x).unwrap();
        let slopes = p.map_with_location(|i, k, p| weights[i] * (p - f64::from(classes[i] == k)));
        let slopes = slopes.columns_range(usize::from(n_classes == 2)..).into_owned();
        assert_stationary(&x, &slopes, model.coefficients(), 2.0, 1e-4);
    }
}

#[test]
fn separable_wide_data_gives_a_finite_model_at_any_cap() {
    let classes: Vec<usize> = (0..60).map(|i| i % 3).collect();
    let x = noise(60, 200, 0).map_with_location(|i, j, cell| f64::from(cell > 0.9 || j == i % 3));
    for (c, max_iter) in
        [1.0, 1e12, f64::INFINITY].into_iter().flat_map(|c| [(c, 1), (c, 7), (c, 100_000)])
    {
        let model = LogisticRegression::new().c(c).max_iter(max_iter).fit(&x, &classes).unwrap();
        assert!(model.coefficients().iter().all(|coefficient| coefficient.is_finite()));
        assert_eq!(model.predict(&x).unwrap(), classes);
        assert!(model.convergence().converged() || max_iter < 100);
        assert!(!model.convergence().converged() || max_iter > 1);
    }
}

#[test]
fn separable_data_in_huge_units_converges() {
    let x = dmatrix![1.0; 2.0; 3.0; 4.0; 5.0; 6.0] * 1e12;
    for classes in [[0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]] {
        let model = LogisticRegression::new().fit(&x, &classes).unwrap();
        assert_eq!((model.warnings(), model.predict(&x).unwrap()), (vec![], classes.to_vec()));
    }
}

#[test]
fn separation_is_reported_and_has_no_standard_errors() {
    let x = dmatrix![0.0; 0.0; 0.0; 1.0; 1.0; 1.0];
    for classes in [[0, 0, 0, 1, 1, 1], [0, 1, 0, 1, 1, 1], [0, 1, 2, 0, 1, 1]] {
        let model = unpenalised().fit(&x, &classes).unwrap();
        assert!(matches!(model.warnings()[..], [Warning::Note(_)]), "{classes:?}");
        assert!(model.inference().unwrap_err().to_string().contains("separable"));
    }
}

#[test]
fn collinear_or_penalised_fits_have_no_standard_errors() {
    let base = noise(100, 2, 0);
    let (x, classes) = (base.select_columns(&[0, 1, 0]), classes_for(&base, 2));
    let model = unpenalised().fit(&x, &classes).unwrap();
    assert!(model.inference().unwrap_err().to_string().contains("collinear"));
    let plain = unpenalised().fit(&base, &classes).unwrap();
    let p = |model: &LogisticModel, x: &DMatrix<f64>| model.predict_proba(x).unwrap();
    assert_close(p(&model, &x).as_slice(), p(&plain, &base).as_slice(), 1e-10);
    let penalised = LogisticRegression::new().fit(&base, &classes).unwrap();
    assert!(penalised.inference().unwrap_err().to_string().contains("penalty"));
}

/// For a table of counts, each log count has variance 1 / count, independently.
#[test]
fn multinomial_standard_errors_follow_from_the_counts() {
    let counts = [10.0, 20.0, 40.0, 25.0, 5.0, 8.0];
    let x = dmatrix![0.0; 0.0; 0.0; 1.0; 1.0; 1.0];
    let data = Dataset::classification(&x, &[0, 1, 2, 0, 1, 2]).unwrap().weights(&counts).unwrap();
    let inference = unpenalised().fit_dataset(&data).unwrap().inference().unwrap();
    for class in 0..3 {
        let term = |i: usize| (f64::from(i % 3 == class) - 1.0 / 3.0).powi(2) / counts[i];
        let expected = [3, 6].map(|cells| (0..cells).map(term).sum::<f64>().sqrt());
        let found =
            [inference.intercepts[class].std_error, inference.coefficients[class].std_error];
        assert_close(&found, &expected, 1e-9);
    }
}

#[test]
fn a_class_without_weight_keeps_its_column() {
    let x = dmatrix![0.0; 1.0; 2.0; 3.0; 4.0; 5.0];
    let data = Dataset::classification(&x, &["a", "a", "b", "b", "c", "c"]).unwrap();
    let model = LogisticRegression::new()
        .fit_dataset(&data.weights(&[1.0, 1.0, 0.0, 0.0, 1.0, 1.0]).unwrap());
    let model = model.unwrap();
    let p = model.predict_proba(&x).unwrap();
    assert_eq!((p.ncols(), p.column(1).max(), model.fitted_classes()), (3, 0.0, &[0, 2][..]));
}

#[test]
fn the_order_of_rows_changes_no_sign() {
    let x = noise(40, 3, 0);
    let (classes, reversed) = (classes_for(&x, 2), (0..40).rev().collect::<Vec<_>>());
    let data = Samples::new(&x, Classes::new(classes, 2).unwrap()).unwrap();
    let fit =
        |data: &Samples<Classes>| LogisticRegression::new().learn(data, &Context::new()).unwrap();
    let (forward, backward) = (fit(&data), fit(&data.select(&reversed).unwrap()));
    assert_close(forward.coefficients().as_slice(), backward.coefficients().as_slice(), 1e-10);
}

#[test]
fn c_must_be_above_zero() {
    for c in [0.0, -1.0, f64::NAN] {
        let error = LogisticRegression::new().c(c).fit(&dmatrix![0.0; 1.0], &[0, 1]).unwrap_err();
        assert!(error.to_string().starts_with("c is "));
    }
}

#[test]
fn reversed_rows_with_a_rare_class_give_the_same_classes_and_coefficients() -> Result<()> {
    for labels in ["aaaaabbbbbc", "aaaaabbbbb"] {
        let fit = |rows: Vec<(usize, char)>| {
            let x = DMatrix::from_fn(rows.len(), 1, |at, _| rows[at].0 as f64);
            LogisticRegression::new().fit(&x, &rows.iter().map(|row| row.1).collect::<Vec<_>>())
        };
        let rows: Vec<_> = labels.chars().enumerate().collect();
        let (backward, forward) = (fit(rows.iter().rev().copied().collect())?, fit(rows)?);
        assert_eq!(forward.classes(), backward.classes());
        assert_close(forward.coefficients().as_slice(), backward.coefficients().as_slice(), 1e-10);
        assert!(forward.coefficients()[forward.coefficients().len() - 1] > 0.0);
    }
    Ok(())
}

#[test]
fn a_start_from_a_sample_or_without_the_row_space_ends_at_the_optimum() -> Result<()> {
    // The last column is so rare that a sample lacks it.
    let tall =
        noise(20_000, 4, 0).map_with_location(|i, j, x| if j < 3 { x } else { f64::from(i < 5) });
    for (x, n_classes) in [(&tall, 2), (&tall, 3), (&noise(320, 2200, 1), 2)] {
        let y = classes_for(x, n_classes);
        let model = LogisticRegression::new().fit(x, &y)?;
        let slopes = model.predict_proba(x)?.map_with_location(|i, k, p| p - f64::from(y[i] == k));
        let slopes = slopes.columns_range(usize::from(n_classes == 2)..).into_owned();
        assert_eq!(model.warnings(), []);
        assert_stationary(x, &slopes, model.coefficients(), 1.0, 1e-4);
    }
    Ok(())
}

#[test]
fn the_gap_between_two_like_columns_is_found_among_many_sparse_ones() {
    let x = with_twins(3000, 1400, 1e-5);
    let chance = noise(3000, 1, 6);
    let classes = Vec::from_iter((0..3000).map(|i| x[(i, 2)] - x[(i, 1)] + chance[i] > 0.0));
    let model = LogisticRegression::new().fit(&to_sparse(&x), &classes).unwrap();
    assert_eq!(model.warnings(), []);
    let right = model.predict(&x).unwrap().iter().zip(&classes).filter(|(a, b)| a == b).count();
    assert!(right > 2850 && model.coefficients()[2] > 0.5, "{right}");
}
