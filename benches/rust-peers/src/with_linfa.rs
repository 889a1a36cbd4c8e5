//! linfa's contenders.

use linfa::prelude::*;
use linfa_clustering::{Dbscan, KMeans, KMeansInit};
use linfa_elasticnet::ElasticNet;
use linfa_logistic::MultiLogisticRegression;
use linfa_nn::distance::L2Dist;
use linfa_nn::{CommonNearestNeighbour, NearestNeighbour};
use linfa_reduction::Pca;
use linfa_svm::Svm;
use linfa_trees::DecisionTree;
use ndarray::{Array1, ArrayView2, s};

use crate::arrays::{Arrays, Cell};
use crate::stopwatch::Stopwatch;
use crate::{Peer, Result, lasso_search};

pub const PEERS: &[(&str, Peer)] = &[
    ("tree", tree),
    ("logistic", logistic),
    ("ridge", ridge),
    ("lasso", lasso),
    ("svm-rbf", rbf_svm),
    ("knn-wide", |data, watch| {
        neighbours::<f32>(CommonNearestNeighbour::LinearSearch, data, watch)
    }),
    ("knn-narrow", |data, watch| neighbours::<f64>(CommonNearestNeighbour::KdTree, data, watch)),
    ("k-means", k_means),
    ("dbscan", dbscan),
    ("pca", pca),
];

fn matrix<'a, C: Cell>(data: &'a Arrays, name: &str) -> Result<ArrayView2<'a, C>> {
    Ok(ArrayView2::from_shape(data.shape(name), data.cells(name))?)
}

fn classes(data: &Arrays) -> Array1<usize> {
    data.cells::<i32>("y").iter().map(|&class| class as usize).collect()
}

fn tree(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let training = DatasetBase::new(matrix::<f32>(data, "x")?, classes(data));
    let model = watch.time(|| DecisionTree::params().fit(&training))?;
    Ok(model.predict(&matrix::<f32>(data, "test_x")?).iter().map(|&class| class as f64).collect())
}

fn logistic(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let training = DatasetBase::new(matrix::<f64>(data, "x")?, classes(data));
    let model = watch.time(|| MultiLogisticRegression::default().fit(&training))?;
    Ok(model.params().t().iter().chain(model.intercept()).copied().collect())
}

fn ridge(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let y = Array1::from(data.cells::<f64>("y").to_vec());
    // linfa divides the squared error by the rows.
    let settings = ElasticNet::ridge().penalty(1.0 / y.len() as f64);
    let training = DatasetBase::new(matrix::<f64>(data, "x")?, y);
    let model = watch.time(|| settings.fit(&training))?;
    Ok(model.hyperplane().iter().copied().chain([model.intercept()]).collect())
}

fn lasso(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    watch.time(|| {
        lasso_search::errors(data, |x, y, alpha| {
            let model =
                ElasticNet::lasso().penalty(alpha).fit(&DatasetBase::new(x.view(), y.view()))?;
            Ok((model.hyperplane().clone(), model.intercept()))
        })
    })
}

fn rbf_svm(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let x = matrix::<f64>(data, "x")?;
    // linfa's width is 1 / gamma. The tolerance is scikit-learn's.
    let settings = Svm::<f64, bool>::params().gaussian_kernel(x.ncols() as f64).eps(1e-3);
    let training = DatasetBase::new(x.to_owned(), classes(data).mapv(|class| class == 1));
    let model = watch.time(|| settings.fit(&training))?;
    let predicted: Array1<bool> = model.predict(&matrix::<f64>(data, "test_x")?);
    Ok(predicted.into_iter().map(f64::from).collect())
}

fn neighbours<F: linfa::Float + Cell>(
    method: CommonNearestNeighbour,
    data: &Arrays,
    watch: &mut Stopwatch,
) -> Result<Vec<f64>> {
    let (x, queries) = (matrix::<F>(data, "x")?, matrix::<F>(data, "test_x")?);
    watch.time(|| {
        let (index, mut rows) = (method.from_batch(&x, L2Dist)?, Vec::new());
        for query in queries.rows() {
            rows.extend(index.k_nearest(query, 10)?.iter().map(|found| found.1 as f64));
        }
        Ok(rows)
    })
}

fn k_means(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let x = matrix::<f32>(data, "x")?;
    let start = KMeansInit::Precomputed(x.slice(s![..64, ..]).to_owned());
    // The tolerance must be above 0.
    let settings = KMeans::params(64)
        .init_method(start)
        .n_runs(1)
        .max_n_iterations(30)
        .tolerance(f32::MIN_POSITIVE);
    let model = watch.time(|| settings.fit(&DatasetBase::from(x)))?;
    Ok(model.centroids().iter().map(|&cell| cell.into()).collect())
}

fn dbscan(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let x = matrix::<f64>(data, "x")?;
    let labels = watch.time(|| Dbscan::params(10).tolerance(0.4).transform(&x))?;
    Ok(labels.iter().map(|label| label.map_or(-1.0, |cluster| cluster as f64)).collect())
}

fn pca(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let rows = DatasetBase::from(matrix::<f64>(data, "x")?);
    Ok(watch.time(|| Pca::params(20).fit(&rows))?.components().iter().copied().collect())
}
