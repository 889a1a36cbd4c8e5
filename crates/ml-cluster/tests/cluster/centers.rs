//! Properties and hard cases of k-means and mixtures.

use ml_core::settings::{Settings, Value};

use super::*;

#[test]
fn every_row_gets_its_truly_nearest_centre_even_beside_a_far_cluster() -> Result<()> {
    for gap in [0.0, 1e3, 1.7e9, 1e25] {
        let mut x = Problem::new(3, 3000, 7, 4).x;
        x.view_mut((0, 0), (1400, 1)).add_scalar_mut(gap);
        let model = KMeans::new().n_clusters(9).n_init(1).tol(0.0).fit(&x)?;
        let (centres, labels, mut inertia) = (model.cluster_centers(), model.predict(&x)?, 0.0);
        for (row, &label) in x.row_iter().zip(&labels) {
            let squares: Vec<f64> = centres.row_iter().map(|c| (row - c).norm_squared()).collect();
            assert!(squares.iter().all(|&other| squares[label] <= other), "gap {gap:e}");
            inertia += squares[label];
        }
        assert_close(&[model.inertia()], &[inertia], 1e-9);
        assert_eq!(model.predict(&to_sparse(&x))?, labels, "gap {gap:e}");
        for (cluster, centre) in centres.row_iter().enumerate().filter(|_| gap < 1e20) {
            let rows: Vec<_> = (0..x.nrows()).filter(|&row| labels[row] == cluster).collect();
            assert!((x.select_rows(&rows).row_mean() - centre).amax() < 1e-4);
        }
    }
    Ok(())
}

#[test]
fn inertia_falls_with_rounds_and_restarts_and_batches_come_close() -> Result<()> {
    let (x, one) = (Problem::new(1, 4000, 4, 4).x, KMeans::new().n_init(1));
    let inertia = |learner: KMeans| learner.fit(&x).unwrap().inertia();
    let path: Vec<f64> = (1..8).map(|rounds| inertia(one.clone().max_iter(rounds))).collect();
    assert!(path.is_sorted_by(|a, b| a >= b));
    assert!(!one.clone().max_iter(1).fit(&x)?.warnings().is_empty());
    assert!(inertia(one.clone().n_init(6)) <= inertia(one.clone()));
    assert!(inertia(KMeans::new().batch_size(256)) < 1.04 * inertia(one));
    Ok(())
}

#[test]
fn batches_of_wide_rows_find_the_clusters_of_all_and_a_bad_cell_is_named() -> Result<()> {
    let mut x =
        Problem::new(2, 330, 900, 3).x.map_with_location(|i, _, cell| cell + 9.0 * (i % 3) as f64);
    let (whole, learner) =
        (KMeans::new().n_clusters(3), KMeans::new().n_clusters(3).batch_size(200));
    let model = whole.fit(&x)?;
    for batched in [learner.fit(&x)?, learner.fit(&to_sparse(&x))?] {
        assert!((1.0..1.01).contains(&(batched.inertia() / model.inertia())));
    }
    for cell in [f64::NAN, f64::INFINITY] {
        x[(301, 7)] = cell;
        for error in [model.predict(&x), model.predict(&to_sparse(&x))] {
            assert_eq!(error, Features::from(&x).check_finite().map(|()| Vec::new()));
        }
    }
    Ok(())
}

#[test]
fn components_of_wide_rows_that_lie_apart_have_the_moments_of_their_own() -> Result<()> {
    for (shape, gap) in [CovarianceType::Full, CovarianceType::Tied]
        .into_iter()
        .flat_map(|own| [(own, 9.0), (own, 1e5)])
    {
        let x = Problem::new(2, 1200, 40, 2)
            .x
            .map_with_location(|i, _, cell| cell + gap * (i % 6) as f64);
        let model =
            GaussianMixture::new().n_components(6).covariance_type(shape).reg_covar(0.0).fit(&x)?;
        let (labels, found) = (model.predict(&x)?, model.covariances());
        let of_group = |group: usize| {
            let own = x.select_rows(&Vec::from_iter((group..1200).step_by(6)));
            ml_linalg::Covariance::new((&own).into(), None).unwrap().matrix
        };
        let pooled = (1..6).map(of_group).fold(of_group(0), |sum, own| sum + own) / 6.0;
        for group in 0..6 {
            let expected =
                if shape == CovarianceType::Tied { pooled.clone() } else { of_group(group) };
            assert!((&found[labels[group]] - expected).amax() < 1e-8, "{shape:?} {gap}");
        }
    }
    Ok(())
}

#[test]
fn a_centre_that_starts_far_from_all_rows_is_moved_among_them() -> Result<()> {
    let (x, mut learner) = (dmatrix![0.0; 1.0; 10.0; 11.0], KMeans::new().n_clusters(2));
    learner.set("init", &Value::parse("0; 1e6"))?;
    assert_eq!(learner.clone().fit(&x)?.inertia(), 1.0);
    assert!(learner.clone().batch_size(16).fit(&x)?.inertia() < 5.0);
    assert!(learner.n_clusters(3).fit(&x).is_err());
    Ok(())
}

#[test]
fn more_clusters_than_distinct_points_is_an_error_that_counts_them() {
    let x = dmatrix![1.0; 1.0; 1.0; 4.0; 4.0; 4.0];
    for error in [
        KMeans::new().n_clusters(3).fit(&x).err(),
        KMeans::new().n_clusters(usize::MAX).batch_size(4).fit(&to_sparse(&x)).err(),
        GaussianMixture::new().n_components(3).fit(&x).err(),
        AgglomerativeClustering::new().n_clusters(3).fit(&x).err(),
        AgglomerativeClustering::new().fit(&x).unwrap().cut(3).err(),
    ] {
        assert!(error.unwrap().to_string().contains("only 2 distinct points exist"));
    }
    assert_eq!(KMeans::new().n_clusters(2).fit(&x).unwrap().inertia(), 0.0);
}

#[test]
fn each_round_of_a_mixture_raises_the_likelihood() {
    let x = Problem::new(2, 500, 3, 3).x;
    for &shape in CovarianceType::ALL {
        let learner = GaussianMixture::new().n_components(3).covariance_type(shape).reg_covar(0.0);
        let aic = |rounds| learner.clone().tol(0.0).max_iter(rounds).fit(&x)?.aic(&x);
        let path: Vec<f64> = (1..8).map(|rounds| aic(rounds).unwrap()).collect();
        assert!(path.is_sorted_by(|a, b| a >= b), "{shape:?}: {path:?}");
    }
}

#[test]
fn draws_from_a_mixture_give_it_back_and_bic_finds_its_size() -> Result<()> {
    let mut x = Problem::new(5, 300, 2, 1).x * dmatrix![1.0, 0.8; 0.0, 0.5];
    x.rows_mut(0, 100).add_scalar_mut(12.0);
    for &shape in CovarianceType::ALL {
        let learner = |count| GaussianMixture::new().n_components(count).covariance_type(shape);
        let model = learner(2).fit(&x)?;
        let (draws, sources) = model.sample(6000, 1)?;
        assert_eq!(model.predict(&draws)?, sources);
        let again = learner(2).fit(&draws)?;
        for (own, other) in again.predict(&model.means())?.into_iter().enumerate() {
            assert!((model.weights()[own] - again.weights()[other]).abs() < 0.03);
            assert!((&model.covariances()[own] - &again.covariances()[other]).amax() < 0.15);
        }
        for count in [1, 3] {
            assert!(again.bic(&draws)? < learner(count).fit(&draws)?.bic(&draws)?);
        }
    }
    Ok(())
}

#[test]
fn a_collapsed_component_is_reported_or_an_error_that_names_the_remedy() -> Result<()> {
    let mut x = Problem::new(0, 80, 2, 1).x;
    x.rows_mut(0, 20).fill(30.0);
    for unit in [1.0, 1e-12] {
        let (x, learner) = (&x * unit, GaussianMixture::new().n_components(2));
        let model = learner.fit(&x)?;
        assert_eq!(model.collapsed_components(), [model.predict(&x)?[0]]);
        assert!(model.bic(&x)?.is_finite() && model.warnings().len() == 1);
        assert!(learner.reg_covar(0.0).fit(&x).unwrap_err().to_string().contains("reg_covar"));
    }
    Ok(())
}

#[test]
fn a_far_cluster_leaves_near_ones_apart() -> Result<()> {
    let truth: Vec<_> = (0..600).map(|row| Some(row / 200)).collect();
    let errors = |labels: Vec<usize>| {
        let labels = renumbered(labels.into_iter().map(Some));
        labels.iter().zip(&truth).filter(|(a, b)| a != b).count()
    };
    for (far, columns) in [(300.0, 1), (1e7, 1), (60.0, 2), (300.0, 3), (1e7, 3), (1e10, 2)] {
        let mut x = Problem::new(0, 600, columns, 1).x;
        (0..600).for_each(|row| x[(row, 0)] += [0.0, 8.0, far][row / 200]);
        let labels = KMeans::new().n_clusters(3).fit(&x)?.predict(&x)?;
        assert!(errors(labels) <= 5, "k-means, {far}, {columns}");
        for &shape in CovarianceType::ALL {
            for (share, seed) in [(1e-6, 0), (1e-6, 1), (0.01, 0), (0.01, 2)] {
                let learner = GaussianMixture::new().n_components(3).covariance_type(shape);
                let labels = learner.reg_covar(share).seed(seed).fit(&x)?.predict(&x)?;
                assert!(errors(labels) <= 5, "{shape:?}, {share}, {far}, {columns}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_wide_cluster_leaves_narrow_ones_apart() -> Result<()> {
    let truth: Vec<_> = (0..900).map(|row| Some(row / 300)).collect();
    let clusters = [([0.0, 0.0], 1.0), ([6.0, 0.0], 1.0), ([100.0, 100.0], 10.0)];
    for seed in 0..8 {
        let noise = Problem::new(seed, 1800, 1, 1).x;
        let mean = noise.mean();
        let x = DMatrix::from_fn(900, 2, |row, j| {
            let (centre, deviation) = clusters[row / 300];
            centre[j] + deviation * (noise[2 * row + j] - mean)
        });
        for shape in [CovarianceType::Full, CovarianceType::Diagonal, CovarianceType::Spherical] {
            let model = GaussianMixture::new().n_components(3).covariance_type(shape).fit(&x)?;
            let labels = renumbered(model.predict(&x)?.into_iter().map(Some));
            let errors = labels.iter().zip(&truth).filter(|(a, b)| a != b).count();
            assert!(errors <= 9, "{shape:?}, seed {seed}: {errors}");
        }
    }
    Ok(())
}

#[test]
fn wide_and_sparse_rows_with_ties_get_the_nearest_of_many_centres() -> Result<()> {
    for gap in [0.0, 1e4] {
        // Whole numbers put many rows equally near to two of the first centres.
        let mut x = Problem::new(5, 700, 130, 4).x.map(|cell| cell.round().clamp(0.0, 1.0));
        x.view_mut((0, 0), (15, 1)).add_scalar_mut(gap);
        let start = x.rows(0, 40).into_owned();
        let (mut sums, mut sizes) = (DMatrix::zeros(40, 130), [0.0; 40]);
        for row in x.row_iter() {
            let nearest =
                ml_core::scores::argmax(start.row_iter().map(|own| -(own - row).norm_squared()));
            sums.row_mut(nearest).zip_apply(&row, |sum: &mut f64, cell| *sum += cell);
            sizes[nearest] += 1.0;
        }
        let expected = sums.map_with_location(|center, _, sum| sum / sizes[center]);
        let learner = KMeans::new().n_clusters(40).init(start).max_iter(1);
        for model in [learner.fit(&x)?, learner.fit(&to_sparse(&x))?] {
            assert!((model.cluster_centers() - &expected).amax() < 1e-9);
        }
    }
    Ok(())
}
