//! Values from `tests/reference/generate.py`.

use std::collections::BTreeMap;

use super::*;

fn numbers(name: &str) -> Vec<f64> {
    let all = serde_json::from_str(include_str!("../reference/clusters.json"));
    BTreeMap::<String, _>::remove(&mut all.unwrap(), name).unwrap()
}

fn x() -> DMatrix<f64> {
    DMatrix::from_row_slice(45, 2, &numbers("x"))
}

fn labels(name: &str) -> Vec<Option<usize>> {
    renumbered(numbers(name).into_iter().map(|label| (label >= 0.0).then_some(label as usize)))
}

#[test]
fn weighted_k_means_matches_scikit_learn() -> Result<()> {
    let (x, weights) = (x(), (0..45).map(|row| f64::from(1 + row % 4)).collect());
    let data = Samples::new(&x, NoTarget)?.with_weights(weights)?;
    let learner = KMeans::new().n_clusters(5).init(x.rows(0, 5).into_owned()).tol(0.0);
    let model = learner.learn(&data, &Context::new())?;
    assert_close(model.cluster_centers().as_slice(), &numbers("centres"), 1e-9);
    assert_close(&[model.inertia()], &numbers("inertia"), 1e-9);
    Ok(())
}

#[test]
fn mixtures_match_scikit_learn() -> Result<()> {
    for &shape in CovarianceType::ALL {
        let learner = GaussianMixture::new().n_components(3).covariance_type(shape);
        let model = learner.reg_covar(0.0).tol(1e-13).fit(&x())?;
        let found = [model.log_density(&x())?, vec![model.bic(&x())?, model.aic(&x())?]].concat();
        assert_close(&found, &numbers(shape.name()), 1e-6);
    }
    Ok(())
}

#[test]
fn dbscan_matches_scikit_learn() -> Result<()> {
    let model = Dbscan::new().eps(0.9).min_samples(4).fit(&x())?;
    let core: Vec<f64> = (0..45).filter(|&row| model.is_core()[row]).map(|r| r as f64).collect();
    assert_eq!((model.labels(), core), (&labels("dbscan")[..], numbers("core")));
    Ok(())
}

#[test]
fn hdbscan_matches_scikit_learn() -> Result<()> {
    for &method in ClusterSelection::ALL {
        let learner = Hdbscan::new().min_cluster_size(4).min_samples(2);
        let model = learner.cluster_selection_method(method).fit(&x())?;
        assert_eq!(model.labels(), labels(method.name()));
        let probabilities = numbers(&format!("{}_probabilities", method.name()));
        assert_close(model.probabilities(), &probabilities, 1e-9);
    }
    Ok(())
}

#[test]
fn trees_of_merges_match_scipy() -> Result<()> {
    for &linkage in Linkage::ALL {
        let model = AgglomerativeClustering::new().linkage(linkage).fit(&x())?;
        let row = |m: &Merge| [m.children[0] as f64, m.children[1] as f64, m.height, m.size as f64];
        let found: Vec<f64> = model.merges().iter().flat_map(row).collect();
        assert_close(&found, &numbers(linkage.name()), 1e-9);
    }
    Ok(())
}
