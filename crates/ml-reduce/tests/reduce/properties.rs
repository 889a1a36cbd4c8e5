use ml_core::settings::{Settings, Value};
use ml_core::{NoTarget, Samples};
use ml_testkit::Problem;

use super::*;

#[test]
fn solvers_agree_on_tall_wide_sparse_shifted_and_weighted_rows() -> Result<()> {
    for (rows, columns) in [(400, 150), (50, 300)] {
        let mut x = Problem::new(1, rows, columns, 3).x;
        x.column_mut(2).add_scalar_mut(1.7e9);
        let sparse = to_sparse(&x);
        let fit = |solver, x: Features| {
            let weights = (0..rows).map(|row| (row % 4) as f64).collect();
            let data = Samples::new(x, NoTarget)?.with_weights(weights)?;
            Pca::new().n_components(5).svd_solver(solver).learn(&data, &Context::new())
        };
        let expected = fit(SvdSolver::Full, (&x).into())?;
        for &solver in SvdSolver::ALL {
            for found in [fit(solver, (&x).into())?, fit(solver, (&sparse).into())?] {
                assert!(found.warnings().is_empty());
                assert!((found.components() - expected.components()).amax() < 1e-5, "{solver:?}");
                assert_close(found.explained_variance(), expected.explained_variance(), 1e-9);
            }
        }
    }
    Ok(())
}

#[test]
fn low_rank_rows_give_orthonormal_components_that_multiply_back() -> Result<()> {
    let outer = dvector![1.0, 2.0, 3.0] * dvector![2.0, 0.0, 1.0, 2.0, 4.0].transpose();
    let blocks = |i: usize, j: usize| f64::from(i % 3 + j % 3 == 0 || i % 6 == 1 && j % 6 == 1);
    for (x, values) in [
        (outer, [5.0 * 14_f64.sqrt(), 0.0, 0.0]),
        (DMatrix::from_element(30, 30, 1.0), [30.0, 0.0, 0.0]),
        (DMatrix::from_fn(300, 300, blocks), [100.0, 50.0, 0.0]),
    ] {
        for solver in [SvdSolver::Auto, SvdSolver::Lanczos] {
            let model =
                TruncatedSvd::new().n_components(3).svd_solver(solver).fit(&to_sparse(&x))?;
            let tolerance = if solver == SvdSolver::Auto { 1e-12 } else { 1e-5 };
            assert_close(model.singular_values(), &values, tolerance);
            assert!((model.components() * model.components().transpose()).is_identity(1e-10));
            assert!((model.inverse_transform(&model.transform(&x)?)? - &x).amax() < 1e-6);
        }
    }
    Ok(())
}

#[test]
fn whitening_keeps_a_tiny_component_and_zeroes_an_empty_one() -> Result<()> {
    let mixing = dmatrix![1.0, 1.0, 1.8; 0.0, 1e-9, 0.0];
    let x = Problem::new(0, 200, 2, 1).x * mixing;
    let model = Pca::new().whiten(true).fit(&x)?;
    let scores = model.transform(&x)?.to_dense();
    let covariance = scores.transpose() * &scores / 199.0;
    assert!((covariance - DMatrix::from_diagonal(&dvector![1.0, 1.0, 0.0])).amax() < 1e-5);
    assert!((model.inverse_transform(&scores)? - x).amax() < 1e-12);
    Ok(())
}

#[test]
fn a_share_keeps_the_fewest_components_that_reach_it() -> Result<()> {
    let x = Problem::new(2, 100, 12, 3).x;
    for share in [0.3, 0.9, 1.0] {
        let ratios = Pca::new().n_components(share).fit(&x)?.explained_variance_ratio();
        let total: f64 = ratios.iter().sum();
        assert!(total >= share - 1e-9 && total - ratios[ratios.len() - 1] < share);
    }
    let mut pca = Pca::new();
    pca.set("n_components", &Value::Integer(2))?;
    assert_eq!(pca.fit(&x)?.n_components(), 2);
    assert!(
        pca.clone().n_components(13).fit(&x).is_err() && pca.n_components(1.5).fit(&x).is_err()
    );
    Ok(())
}

#[test]
fn the_linear_kernel_gives_pca_and_zeros_beyond_the_rank() -> Result<()> {
    let x = Problem::new(3, 300, 3, 2).x.add_scalar(1.7e9);
    let kernel = KernelPca::new().kernel(Kernel::Linear).n_components(5).fit(&x)?;
    let plain = Pca::new().fit(&x)?.transform(&x)?.to_dense().resize_horizontally(5, 0.0);
    assert!((kernel.transform(&x)?.to_dense().abs() - plain.abs()).amax() < 1e-5);
    Ok(())
}

#[test]
fn too_many_rows_for_a_kernel_matrix_is_an_error_that_names_the_limit() {
    let error = KernelPca::new().fit(&DMatrix::<f64>::zeros(100_000, 1)).unwrap_err().to_string();
    assert!(error.contains("max_rows") && error.contains("10000"), "{error}");
}

#[test]
fn tsne_keeps_blobs_apart_in_each_dimension_even_with_duplicates() -> Result<()> {
    let noise = Problem::new(4, 120, 8, 1).x;
    let x = noise.map_with_location(|i, j, cell| match i % 3 {
        0 => 0.0,
        blob => cell + if j == blob { 20.0 } else { 0.0 },
    });
    for dimensions in 1..=3 {
        let model = Tsne::new().n_components(dimensions).max_iter(400).fit(&x)?;
        let gap = |a, b| (model.embedding().row(a) - model.embedding().row(b)).norm();
        for row in 0..120 {
            let others = (0..120).filter(|&other| other != row);
            let nearest = others.min_by(|&a, &b| gap(row, a).total_cmp(&gap(row, b))).unwrap();
            assert_eq!(nearest % 3, row % 3, "{dimensions} dimensions");
        }
    }
    assert!(Tsne::new().perplexity(120.0).fit(&x).is_err());
    Ok(())
}

#[test]
fn the_indefinite_kernel_is_refused() {
    let error = KernelPca::new().kernel(Kernel::Sigmoid).fit(&dmatrix![0.0; 1.0; 3.0]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "kernel is sigmoid, but must be linear, poly, rbf or precomputed"
    );
}

#[test]
fn lanczos_finds_many_components_and_every_copy_of_a_repeated_one() -> Result<()> {
    let flat = |j: usize| 1.0 + 1.0 / (j + 30) as f64;
    let repeated = |j: usize| if j < 25 { 3.0 } else { 2.0 - j as f64 / 400.0 };
    let graded = |j: usize| if j < 2 { 1e4 } else { 1.0 / j as f64 };
    let few = |j: usize| 20_usize.saturating_sub(j) as f64;
    for value in [flat, repeated, graded, few] {
        let values: Vec<f64> = (0..400).map(value).collect();
        let x = DMatrix::from_diagonal(&values.clone().into());
        let learner = TruncatedSvd::new().n_components(40).svd_solver(SvdSolver::Lanczos);
        for model in [learner.fit(&x)?, learner.fit(&to_sparse(&x))?] {
            for (found, expected) in model.singular_values().iter().zip(&values) {
                // An eigenvalue is off by at most the residual at which the iteration stops.
                let residual = 1e-7 * expected * expected + 1e-13 * values[0] * values[0];
                assert!(
                    (found * found - expected * expected).abs() <= residual,
                    "{found} for {expected}"
                );
            }
            let components = model.components();
            assert!(
                (&components * components.transpose() - DMatrix::identity(40, 40)).amax() < 1e-10
            );
        }
    }
    Ok(())
}

#[test]
fn a_component_without_spread_is_told_from_one_with_little() -> Result<()> {
    let cells = Problem::new(2, 200, 6, 3).x;
    for (rest, unit) in [(0.0, 1.0), (1e-9, 1.0), (0.1, 1e15)] {
        let x = cells.map_with_location(|i, j, cell| match j {
            0 => f64::from(i % 3 == 0) + rest * (i as f64).sin(),
            1 | 2 => f64::from(i % 3 == j),
            3 => unit * cell,
            _ => cell,
        });
        let (found, exact) = (Pca::new().fit(&x)?, Pca::new().svd_solver(SvdSolver::Full).fit(&x)?);
        for (found, exact) in found.singular_values().iter().zip(exact.singular_values()) {
            assert!((found - exact).abs() <= 1e-6 * exact + 1e-13, "{found} is not {exact}");
        }
    }
    Ok(())
}
