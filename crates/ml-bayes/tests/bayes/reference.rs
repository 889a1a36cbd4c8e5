use ml_bayes::prelude::*;
use ml_bayes::*;
use ml_core::{Classes, Samples};
use ml_testkit::assert_close;

fn reference(name: &str) -> Vec<f64> {
    let all: serde_json::Value =
        serde_json::from_str(include_str!("../reference/bayes.json")).unwrap();
    serde_json::from_value(all[name].clone()).unwrap()
}

fn table() -> (Samples<'static, Classes>, DMatrix<f64>) {
    let x = DMatrix::from_row_slice(30, 3, &reference("x"));
    let y = Classes::new(reference("y").iter().map(|&class| class as usize).collect(), 3).unwrap();
    let asked = x.rows(0, 6).into_owned();
    (Samples::owned(x, y).unwrap().with_weights(reference("weights")).unwrap(), asked)
}

#[track_caller]
fn check(name: &str, learner: impl Learner<Target = Classes, Model: ProbabilisticClassifier>) {
    let (data, asked) = table();
    let found = learner.learn(&data, &Context::new()).unwrap().predict_proba(&asked).unwrap();
    assert_close(found.transpose().as_slice(), &reference(name), 1e-7);
}

#[test]
fn naive_bayes_matches_scikit_learn() {
    check("gaussian", GaussianNb::new());
    check("multinomial", MultinomialNb::new());
    check("bernoulli", BernoulliNb::new().binarize(1.0));
    check("categorical", CategoricalNb::new());
}

#[test]
fn lda_matches_scikit_learn() -> Result<()> {
    check("lda", LinearDiscriminantAnalysis::new());
    let (data, asked) = table();
    let projection = LdaProjection::new().learn(&data, &Context::new())?;
    assert_close(projection.explained_variance_ratio(), &reference("ratios"), 1e-7);
    let expected = DMatrix::from_row_slice(6, 2, &reference("projection"));
    for (found, expected) in
        projection.transform(&asked)?.to_dense().column_iter().zip(expected.column_iter())
    {
        assert_close((found * found.dot(&expected).signum()).as_slice(), expected.as_slice(), 1e-7);
    }
    Ok(())
}

#[test]
fn qda_matches_scikit_learn_and_its_marginals_match_scipy() -> Result<()> {
    check("qda", QuadraticDiscriminantAnalysis::new());
    let (data, mut asked) = table();
    asked.column_mut(0).fill(f64::NAN);
    let model = QuadraticDiscriminantAnalysis::new().learn(&data, &Context::new())?;
    assert_close(
        model.log_likelihoods((&asked).into())?.column(0).as_slice(),
        &reference("marginal"),
        1e-7,
    );
    Ok(())
}

/// Table 4.1 of *The Elements of Statistical Learning*.
#[test]
#[ignore = "needs ML_RS_DATA"]
fn vowel_error_rates_are_the_published_ones() -> Result<()> {
    let read = |name: &str| {
        let path = format!("{}/esl/vowel_{name}.csv", std::env::var("ML_RS_DATA").unwrap());
        let text = std::fs::read_to_string(path).unwrap();
        let cells: Vec<f64> =
            text.lines().skip(1).flat_map(|l| l.split(',')).map(|c| c.parse().unwrap()).collect();
        let table = DMatrix::from_row_slice(cells.len() / 11, 11, &cells);
        (table.column(0).iter().map(|&y| y as u8).collect::<Vec<_>>(), table.remove_column(0))
    };
    let (train, test) = (read("train"), read("test"));
    let lda = LinearDiscriminantAnalysis::new().fit(&train.1, &train.0)?;
    let qda = QuadraticDiscriminantAnalysis::new().fit(&train.1, &train.0)?;
    for (model, (y, x), printed) in
        [(&lda, &train, 0.32), (&lda, &test, 0.56), (&qda, &train, 0.01), (&qda, &test, 0.53)]
    {
        let wrong = model.predict(x)?.iter().zip(y).filter(|(said, truth)| said != truth).count();
        assert_close(&[wrong as f64 / y.len() as f64], &[printed], 0.005);
    }
    Ok(())
}
