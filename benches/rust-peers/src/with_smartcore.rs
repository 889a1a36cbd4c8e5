//! smartcore's contenders. Copying the arrays into its own matrix type is not timed.

use smartcore::algorithm::neighbour::cover_tree::CoverTree;
use smartcore::decomposition::pca::{PCA, PCAParameters};
use smartcore::ensemble::random_forest_classifier::RandomForestClassifier;
use smartcore::linalg::basic::arrays::Array;
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::linear::logistic_regression::{LogisticRegression, LogisticRegressionParameters};
use smartcore::linear::ridge_regression::{RidgeRegression, RidgeRegressionParameters};
use smartcore::metrics::distance::Distances;
use smartcore::svm::Kernels;
use smartcore::svm::svc::{SVC, SVCParameters};
use smartcore::tree::decision_tree_classifier::DecisionTreeClassifier;

use crate::arrays::{Arrays, Cell};
use crate::stopwatch::Stopwatch;
use crate::{Peer, Result};

pub const PEERS: &[(&str, Peer)] = &[
    ("forest-fit", forest_fit),
    ("forest-predict", forest_predict),
    ("tree", tree),
    ("logistic", logistic),
    ("ridge", ridge),
    ("svm-rbf", rbf_svm),
    ("knn-narrow", neighbours),
    ("pca", pca),
];

type Forest = RandomForestClassifier<f32, i32, DenseMatrix<f32>, Vec<i32>>;

fn matrix<C: Cell + std::fmt::Debug + std::fmt::Display>(
    data: &Arrays,
    name: &str,
) -> Result<DenseMatrix<C>> {
    let (rows, columns) = data.shape(name);
    Ok(DenseMatrix::new(rows, columns, data.cells(name).to_vec(), false)?)
}

fn as_output(classes: Vec<i32>) -> Vec<f64> {
    classes.into_iter().map(f64::from).collect()
}

fn forest_fit(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let (x, y) = (matrix(data, "x")?, data.cells("y").to_vec());
    let model = watch.time(|| Forest::fit(&x, &y, Default::default()))?;
    Ok(as_output(model.predict(&matrix(data, "test_x")?)?))
}

fn forest_predict(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let model = Forest::fit(&matrix(data, "x")?, &data.cells("y").to_vec(), Default::default())?;
    let test = matrix(data, "test_x")?;
    Ok(as_output(watch.time(|| model.predict(&test))?))
}

fn tree(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let (x, y) = (matrix::<f32>(data, "x")?, data.cells::<i32>("y").to_vec());
    let model = watch.time(|| DecisionTreeClassifier::fit(&x, &y, Default::default()))?;
    Ok(as_output(model.predict(&matrix(data, "test_x")?)?))
}

fn logistic(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let (x, y) = (matrix::<f64>(data, "x")?, data.cells::<i32>("y").to_vec());
    let settings = LogisticRegressionParameters::default().with_alpha(1.0);
    let model = watch.time(|| LogisticRegression::fit(&x, &y, settings.clone()))?;
    Ok(model.coefficients().iterator(0).chain(model.intercept().iterator(0)).copied().collect())
}

fn ridge(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let (x, y) = (matrix::<f64>(data, "x")?, data.cells::<f64>("y").to_vec());
    let model =
        watch.time(|| RidgeRegression::fit(&x, &y, RidgeRegressionParameters::default()))?;
    Ok(model.coefficients().iterator(0).chain([model.intercept()]).copied().collect())
}

fn rbf_svm(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let (x, test) = (matrix::<f64>(data, "x")?, matrix::<f64>(data, "test_x")?);
    let signs: Vec<i32> = data.cells::<i32>("y").iter().map(|class| 2 * class - 1).collect();
    let kernel = Kernels::rbf().with_gamma(1.0 / data.shape("x").1 as f64);
    let settings = SVCParameters::default().with_kernel(kernel);
    let model = watch.time(|| SVC::fit(&x, &signs, &settings))?;
    Ok(model.predict(&test)?.into_iter().map(|sign| f64::from(sign > 0.0)).collect())
}

fn neighbours(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let rows = |name| data.cells::<f64>(name).chunks(data.shape(name).1).map(<[f64]>::to_vec);
    watch.time(|| {
        let (index, mut found) =
            (CoverTree::new(rows("x").collect(), Distances::euclidian())?, Vec::new());
        for query in rows("test_x") {
            found.extend(index.find(&query, 10)?.iter().map(|neighbour| neighbour.0 as f64));
        }
        Ok(found)
    })
}

fn pca(data: &Arrays, watch: &mut Stopwatch) -> Result<Vec<f64>> {
    let x = matrix::<f64>(data, "x")?;
    let model = watch.time(|| PCA::fit(&x, PCAParameters::default().with_n_components(20)))?;
    // Its components are columns.
    Ok(model.components().iterator(1).copied().collect())
}
