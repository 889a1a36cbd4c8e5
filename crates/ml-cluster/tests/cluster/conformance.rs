use ml_testkit::Conformance;

use super::*;

fn column(labels: impl ExactSizeIterator<Item = Option<usize>>) -> DMatrix<f64> {
    DMatrix::from_iterator(labels.len(), 1, labels.map(|label| label.map_or(-1.0, |c| c as f64)))
}

#[test]
fn k_means() {
    let clusters =
        |model: &KMeansModel, x: Features| Ok(column(model.clusters(x)?.into_iter().map(Some)));
    let three = || KMeans::new().n_clusters(3);
    for learner in [KMeans::new(), three().init(KMeansInit::Random), three().batch_size(32)] {
        Conformance::unsupervised(&learner, clusters).assert();
    }
    Conformance::step(&three().distances()).assert();
}

#[test]
fn mixtures() {
    for &shape in CovarianceType::ALL {
        let learner = GaussianMixture::new().n_components(2).covariance_type(shape);
        Conformance::unsupervised(&learner, |model, x| model.predict_proba(x)).assert();
    }
}

#[test]
fn mixtures_from_random_rows() {
    for init in [MixtureInit::PlusPlus, MixtureInit::RandomRows] {
        let learner = GaussianMixture::new().n_components(2).init_params(init);
        Conformance::unsupervised(&learner, |model, x| model.predict_proba(x)).assert();
    }
}

#[test]
fn dbscan() {
    for learner in
        [Dbscan::new(), Dbscan::new().eps(0.7).p(1.0), Dbscan::new().metric(DistanceMetric::Cosine)]
    {
        Conformance::transductive(&learner, |model| column(model.labels().iter().copied()))
            .assert();
    }
}

#[test]
fn hdbscan() {
    for &method in ClusterSelection::ALL {
        let learner = Hdbscan::new().cluster_selection_method(method);
        Conformance::transductive(&learner, |model| column(model.labels().iter().copied()))
            .assert();
    }
}

#[test]
fn agglomerative() {
    for &linkage in Linkage::ALL {
        let learner = AgglomerativeClustering::new().n_clusters(3).linkage(linkage);
        let labels = |model: &AgglomerativeModel| column(model.labels().iter().copied().map(Some));
        Conformance::transductive(&learner, labels).assert();
    }
}
