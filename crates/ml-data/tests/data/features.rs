//! The steps beyond standardising, imputing and one-hot encoding; text; selection; generators.

use std::collections::BTreeMap;

use ml_core::statistics::Moments;
use ml_core::{Classes, Samples, Target};
use ml_data::prelude::*;
use ml_data::*;
use ml_eval::{Accuracy, RootMeanSquaredError, cross_validate};
use ml_testkit::{Conformance, Problem, assert_close, config, to_sparse};
use ml_tree::{DecisionTreeClassifier, DecisionTreeRegressor};
use proptest::prelude::*;

fn fitted<S: Step>(step: S, data: &Samples<'_, impl Target>) -> S::Model {
    step.learn(data, &Context::new()).unwrap()
}

fn output<S: Step>(step: S, data: &Samples<'_, impl Target>) -> DMatrix<f64> {
    fitted(step, data).transform(data.x()).unwrap().to_dense()
}

macro_rules! conform {
    ($($name:ident: $step:expr,)*) => {$(
        #[test]
        fn $name() {
            Conformance::step(&$step).assert();
        }
    )*};
}

mod conformance {
    use super::*;

    conform! {
        min_max: MinMaxScaler::new(),
        max_abs: MinMaxScaler::new().keep_zero(true),
        robust: RobustScaler::new(),
        quantiles: QuantileTransformer::new().n_quantiles(10).output_distribution(OutputDistribution::Normal),
        power: PowerTransformer::new(),
        normalizer: Normalizer::new(),
        clipper: OutlierClipper::new().tail(0.1).margin(0.5),
        quantile_bins: KBinsDiscretizer::new(),
        uniform_bins: KBinsDiscretizer::new().strategy(BinStrategy::Uniform).as_categories(true),
        polynomial: PolynomialFeatures::new(),
        splines: LinearSplines::new().n_pieces(4),
        neighbours: KnnImputer::new().add_indicator(true),
        ordinal: OrdinalEncoder::new().order(LevelOrder::Frequency),
        target: TargetEncoder::new(),
        dates: DateParts::new(),
        tfidf: TfidfTransformer::new().sublinear_tf(true),
        duplicates: DropDuplicates::new(),
        by_column: ColumnTransformer::new([0], RobustScaler::new()).and(Columns::Categories, OneHotEncoder::new()),
        variance: VarianceThreshold::new(),
        correlation: CorrelationThreshold::new().threshold(0.2),
        best_by_f: SelectKBest::new().k(2),
        best_by_information: SelectKBest::new().k(2).score_func(FeatureScore::MutualInformation),
        from_model: SelectFromModel::new(DecisionTreeRegressor::new().max_depth(3)),
        elimination: Rfe::new(DecisionTreeRegressor::new().max_depth(3), 2),
    }

    #[test]
    fn steps_for_classes() {
        Conformance::step_for::<Classes, _>(&SelectKBest::new().k(2)).assert();
        Conformance::step_for::<Classes, _>(
            &SelectKBest::new().k(2).score_func(FeatureScore::ChiSquare),
        )
        .assert();
        Conformance::step_for::<Classes, _>(&TargetEncoder::new()).assert();
    }

    #[test]
    fn steps_that_wrap_a_learner() {
        let tree = DecisionTreeRegressor::new().max_depth(2);
        Conformance::regressor(&TransformedTargetRegressor::new(&tree, TargetTransform::Asinh))
            .assert();
        let selector =
            SequentialFeatureSelector::new(&tree, RootMeanSquaredError).n_features_to_select(1);
        Conformance::regressor(&selector.then(&tree)).assert();
    }
}

const TEXTS: [&str; 4] =
    ["The cat sat on the mat", "Le café, the cafe\u{301}", "cat and dog and cat", "dog"];

#[test]
fn features_match_scikit_learn() -> Result<()> {
    let reference: BTreeMap<String, Vec<f64>> =
        serde_json::from_str(include_str!("../reference/features.json")).unwrap();
    let within = |tolerance, found: DMatrix<f64>, name: &str| {
        assert_close(found.transpose().as_slice(), &reference[name], tolerance);
    };
    let check = |found, name| within(1e-10, found, name);
    let x = DMatrix::from_row_slice(21, 3, &reference["x"]);
    let labels: Vec<_> = reference["classes"].iter().map(|&class| class as usize).collect();
    let (numbers, classes) =
        (Dataset::regression(&x, &reference["y"])?, Dataset::classification(&x, &labels)?);
    check(output(MinMaxScaler::new(), &numbers), "min_max");
    check(output(MinMaxScaler::new().keep_zero(true), &numbers), "max_abs");
    check(output(RobustScaler::new(), &numbers), "robust");
    within(1e-6, output(PowerTransformer::new(), &numbers), "power");
    check((output(QuantileTransformer::new(), &numbers) * 21.0).add_scalar(-0.5), "ranks");
    check(output(OutlierClipper::new().tail(0.1), &numbers), "clipped");
    check(output(Normalizer::new().norm(Norm::L1), &numbers), "l1");
    check(
        output(KBinsDiscretizer::new().n_bins(4).strategy(BinStrategy::Uniform), &numbers),
        "bins",
    );
    check(output(PolynomialFeatures::new().degree(3), &numbers).rows(0, 2).into(), "cubic");
    let holed = DMatrix::from_row_slice(21, 3, &reference["holed"])
        .map(|x| if x == -99.0 { f64::NAN } else { x });
    check(
        output(KnnImputer::new().n_neighbors(3), Dataset::unsupervised(&holed)?.samples()),
        "neighbours",
    );
    let codes = DMatrix::from_column_slice(21, 1, &reference["codes"]);
    let codes = Dataset::classification(&codes, &labels)?.categories(&[0])?;
    check(output(TargetEncoder::new().smooth(2.0), &codes), "target");

    let row = |scores: Vec<f64>| DMatrix::from_vec(1, scores.len(), scores);
    check(row(FeatureScore::F.of(&numbers)?), "f_regression");
    check(row(FeatureScore::F.of(&classes)?), "f_classif");
    check(row(FeatureScore::Correlation.of(&numbers)?), "correlation");
    check(
        row(FeatureScore::ChiSquare.of(Dataset::classification(&x.abs(), &labels)?.samples())?),
        "chi2",
    );
    let bias = (4.0 - 1.0) * (3.0 - 1.0) / (2.0 * 21.0);
    check(row(FeatureScore::MutualInformation.of(&codes)?).add_scalar(bias), "information");
    let kept = fitted(Rfe::new(DecisionTreeRegressor::new().max_depth(2), 2), &numbers);
    check(row(kept.kept().iter().map(|&column| column as f64).collect()), "rfe");

    let counts = CountVectorizer::new().terms(Terms::words(1, 2)).fit(&TEXTS)?.transform(&TEXTS)?;
    check(
        output(
            TfidfTransformer::new().sublinear_tf(true),
            Dataset::unsupervised(&counts)?.samples(),
        ),
        "tfidf",
    );
    check((&HashingVectorizer::new().n_features(16).transform(&TEXTS)?).into(), "hashed");
    Ok(())
}

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn monotone_steps_keep_the_order_of_each_column(problem in Problem::strategy()) {
        let data = problem.regression();
        for found in [
            output(PowerTransformer::new(), &data),
            output(QuantileTransformer::new().n_quantiles(7), &data),
            output(KBinsDiscretizer::new(), &data),
            output(OutlierClipper::new().tail(0.2), &data),
        ] {
            for (before, after) in problem.x.column_iter().zip(found.column_iter()) {
                let mut pairs: Vec<_> = before.iter().zip(&after).collect();
                pairs.sort_by(|a, b| a.0.total_cmp(b.0));
                prop_assert!(pairs.is_sorted_by(|a, b| a.1 <= b.1));
            }
        }
    }

    #[test]
    fn no_power_is_likelier_than_the_chosen_one(problem in Problem::strategy(), other in -2.0..4.0) {
        let x = problem.x.column(0).map(|x| x.exp().min(50.0) - 2.0);
        let log_likelihood = |lambda: f64| {
            let bend = |x: f64, power: f64| ((1.0 + x).powf(power) - 1.0) / power;
            let bent = x.map(|x| if x >= 0.0 { bend(x, lambda) } else { -bend(-x, 2.0 - lambda) });
            (lambda - 1.0) * x.map(|x| x.abs().ln_1p().copysign(x)).mean() - bent.variance().ln() / 2.0
        };
        let chosen = PowerTransformer::new().fit(&x)?.lambdas()[0];
        prop_assert!(log_likelihood(chosen) >= log_likelihood(other) - 1e-9);
    }

    #[test]
    fn polynomial_columns_are_the_products_that_they_are_named_for(
        problem in Problem::strategy(), degree in 1..4_usize, interaction_only: bool,
    ) {
        let model = PolynomialFeatures::new().degree(degree).interaction_only(interaction_only).fit(&problem.x)?;
        let names = model.output_names(&(0..problem.x.ncols()).map(|j| j.to_string()).collect::<Vec<_>>());
        let product = |row: usize, name: &str| name.split(' ').map(|factor| {
            let (column, power) = factor.split_once('^').unwrap_or((factor, "1"));
            problem.x[(row, column.parse().unwrap())].powi(power.parse().unwrap())
        }).product();
        let expected = DMatrix::from_fn(problem.x.nrows(), names.len(), |row, j| product(row, &names[j]));
        assert_close(model.transform(&to_sparse(&problem.x))?.to_dense().as_slice(), expected.as_slice(), 1e-12);
    }

    #[test]
    fn scores_pass_over_missing_cells_in_either_storage(problem in Problem::strategy()) {
        let problem = problem.with_missing();
        let present: Vec<_> = (0..problem.x.nrows()).filter(|&row| !problem.x[(row, 0)].is_nan()).collect();
        let (numbers, classes, sparse) = (problem.regression(), problem.classification(), to_sparse(&problem.x));
        let sparse = Samples::new(&sparse, numbers.target().clone())?;
        let expected = FeatureScore::F.of(&numbers.select(&present)?)?[0];
        assert_close(&[FeatureScore::F.of(&numbers)?[0], FeatureScore::F.of(&sparse)?[0]], &[expected; 2], 1e-9);
        assert_close(&FeatureScore::F.of(&classes)?[..1], &FeatureScore::F.of(&classes.select(&present)?)?[..1], 1e-9);
    }

    #[test]
    fn tfidf_in_a_fold_equals_a_vocabulary_of_that_fold(texts in prop::collection::vec("[abé ]{1,12}", 6..20)) {
        let vectorizer = CountVectorizer::new().terms(Terms::words(1, 2).and_characters(2, 3));
        let texts = [&["a b".to_owned()][..], &texts].concat();
        let (train, test) = texts.split_at(4);
        let weigh = |vocabulary: Vocabulary| {
            let model = TfidfTransformer::new().fit(&vocabulary.transform(train).unwrap()).unwrap();
            (model.output_names(vocabulary.terms()), model.transform(&vocabulary.transform(test).unwrap()).unwrap())
        };
        prop_assert_eq!(weigh(vectorizer.fit(&texts)?), weigh(vectorizer.fit(train)?));
    }
}

#[test]
fn selecting_among_noise_inside_the_folds_stays_at_chance() -> Result<()> {
    let (x, y) = generate::Classification::new().n_features(5000).class_sep(0.0).sample()?;
    let data = Dataset::classification(&x, &y)?;
    let selector = SelectKBest::new().k(20);
    let learner = ml_linear::LogisticRegression::new();
    let honest = cross_validate(
        &(&selector).then(&learner),
        &data,
        KFold::stratified(5).repeats(3),
        Accuracy,
    )?;
    let (_, leaked) = selector.learn_and_apply(&data, &Context::new())?;
    let leaked = cross_validate(&learner, &leaked, KFold::stratified(5), Accuracy)?;
    assert!(
        (honest.score - 0.5).abs() < 0.15 && leaked.score > 0.75,
        "{} {}",
        honest.score,
        leaked.score
    );
    Ok(())
}

#[test]
fn a_rows_own_target_never_reaches_its_encoding() -> Result<()> {
    let x = DMatrix::from_fn(200, 1, |row, _| (row / 2) as f64);
    let (_, y) = generate::Classification::new().n_samples(200).flip_y(1.0).sample()?;
    let encode = |y: &[usize]| -> Result<f64> {
        let data = Dataset::classification(&x, y)?.categories(&[0])?;
        let grouped =
            data.with_target(ml_core::Numbers::new(y.iter().map(|&y| y as f64).collect())?)?;
        // Times fix the folds, which would otherwise follow the target.
        let data = grouped.with_times((0..200).map(f64::from).collect())?;
        Ok(TargetEncoder::new()
            .smooth(0.0)
            .learn_and_apply(&data, &Context::new())?
            .1
            .x()
            .to_dense()[199])
    };
    let mut flipped = y.clone();
    flipped[199] = 1 - y[199];
    assert_eq!(encode(&y)?, encode(&flipped)?);
    let data = Dataset::classification(&x, &y)?.categories(&[0])?;
    let (_, encoded) = TargetEncoder::new().smooth(0.0).learn_and_apply(&data, &Context::new())?;
    let tree = DecisionTreeClassifier::new().max_depth(2);
    assert!(cross_validate(&tree, &encoded, KFold::stratified(5), Accuracy)?.score < 0.65);
    Ok(())
}

#[test]
fn a_power_keeps_the_digits_of_timestamps() -> Result<()> {
    let x = dmatrix![0.0; 1.0; 2.0; 7.0];
    let found =
        output(PowerTransformer::new(), Dataset::unsupervised(&x.add_scalar(1.7e9))?.samples());
    assert_close(
        found.as_slice(),
        output(StandardScaler::new(), Dataset::unsupervised(&x)?.samples()).as_slice(),
        1e-7,
    );
    Ok(())
}

#[test]
fn correlation_keeps_the_digits_of_timestamps() -> Result<()> {
    let x = dmatrix![0.0; 1.0; 2.0; 3.0].add_scalar(1.7e9);
    let data = Dataset::regression(&x, &[1.0, 3.0, 2.0, 4.0])?;
    let variance = Moments::of_slice(x.as_slice(), None).deviation.powi(2);
    let found = [variance, FeatureScore::Correlation.of(&data)?[0], FeatureScore::F.of(&data)?[0]];
    assert_close(&found, &[1.25, 0.8, 32.0 / 9.0], 1e-12);
    Ok(())
}

#[test]
fn names_survive_a_chain_of_steps() -> Result<()> {
    let x = dmatrix![1.0, 0.0, 5.0; f64::NAN, 1.0, 5.0; 3.0, 2.0, 5.0];
    let data = Dataset::unsupervised(&x)?.categories(&[1])?;
    let numbers = (SimpleImputer::new().add_indicator(true), RobustScaler::new());
    let by_column = ColumnTransformer::new(Columns::Numbers, numbers)
        .and([1], OneHotEncoder::new().max_categories(2));
    let names = fitted((by_column, VarianceThreshold::new()), &data)
        .output_names(&["age", "town", "year"].map(String::from));
    assert_eq!(names, ["age", "age is missing", "town=0", "town is rare"]);
    Ok(())
}

#[test]
fn date_parts_follow_the_calendar_before_and_after_1970() -> Result<()> {
    // 1969-12-31 18:00 was a Wednesday, and 2024-02-29 06:00 a Thursday.
    let data = Samples::owned(dmatrix![-0.25; 19_782.25; f64::NAN], ml_core::NoTarget)?;
    let data = data.with_kinds([ml_core::ColumnKind::Date].into_iter().collect())?;
    let found = output(DateParts::new().parts(DatePart::ALL.to_vec()), &data);
    assert_eq!(
        found.view((0, 1), (2, 6)),
        dmatrix![1969.0, 12.0, 31.0, 365.0, 2.0, 18.0; 2024.0, 2.0, 29.0, 60.0, 3.0, 6.0]
    );
    assert!(found.row(2).iter().all(|cell| cell.is_nan()));
    Ok(())
}

#[test]
fn each_selector_finds_the_informative_columns() -> Result<()> {
    let problem =
        generate::Regression::new().n_samples(300).n_features(8).n_informative(3).noise(0.5);
    let (mut x, y) = problem.sample()?;
    // A bare coefficient would make this column look useless.
    x.column_mut(1).scale_mut(1e6);
    let (data, line) = (Dataset::regression(&x, &y)?, ml_linear::LinearRegression::new());
    let greedy =
        SequentialFeatureSelector::new(&line, RootMeanSquaredError).n_features_to_select(3);
    for selection in [
        fitted(SelectKBest::new().k(3), &data),
        fitted(SelectKBest::new().k(3).score_func(FeatureScore::MutualInformation), &data),
        fitted(SelectFromModel::new(&line), &data),
        fitted(Rfe::new(&line, 3).step(2), &data),
        fitted(&greedy, &data),
        fitted(greedy.clone().direction(SearchDirection::Backward), &data),
    ] {
        assert_eq!(selection.kept(), [0, 1, 2]);
    }
    Ok(())
}

#[test]
fn generators_make_what_they_describe() -> Result<()> {
    let problem = generate::Regression::new().seed(4);
    let (x, y) = problem.sample()?;
    let line = ml_linear::LinearRegression::new().fit(&x, &y)?;
    assert_close(line.coefficients().as_slice(), &problem.coefficients(), 1e-10);
    assert_ne!(x, problem.seed(5).sample()?.0);
    let (x, moon) = generate::Moons::new().sample()?;
    let radius =
        |row: usize| (x[(row, 0)] - moon[row] as f64).hypot(x[(row, 1)] - moon[row] as f64 / 2.0);
    assert_close(&(0..100).map(radius).collect::<Vec<_>>(), &[1.0; 100], 1e-12);
    let (x, _) = generate::Blobs::new().cluster_std(0.0).sample()?;
    assert_eq!(first_occurrences(&x)[..6], [0, 1, 2, 0, 1, 2]);
    let (x, y) = generate::Classification::new().n_classes(4).class_sep(9.0).sample()?;
    assert!(
        (0..100).all(
            |row| y[row] == usize::from(x[(row, 0)] > 0.0) + 2 * usize::from(x[(row, 1)] > 0.0)
        )
    );
    Ok(())
}

#[test]
fn splines_fit_a_bend_exactly_and_spend_few_knots_on_a_common_value() -> Result<()> {
    let x = DMatrix::from_fn(9, 1, |row, _| row as f64);
    let y: Vec<f64> = x.iter().map(|x| (x - 3.0).abs()).collect();
    let model = LinearSplines::new().then(ml_linear::LinearRegression::new()).fit(&x, &y)?;
    assert_close(&model.predict(&dmatrix![0.5; 6.25; 99.0])?, &[2.5, 3.25, 5.0], 1e-10);
    let mostly_zero = DMatrix::from_fn(1000, 1, |row, _| row.saturating_sub(900) as f64);
    assert!(LinearSplines::new().fit(&mostly_zero)?.sources().len() >= 7);
    Ok(())
}

#[test]
fn a_long_column_gets_the_power_of_its_distinct_values() -> Result<()> {
    let cell = |row: usize, column: usize| {
        let even = (row % 3000) as f64 / 500.0;
        [even.exp() - 9.0, 1.7e9 + even.powi(3), -1e30 * (row % 3000 == 7) as u8 as f64 - even, 5.0]
            [column]
    };
    let [short, long] = [3000, 9000].map(|rows| DMatrix::from_fn(rows, 4, cell));
    let [exact, binned] = [&short, &long].map(|x| PowerTransformer::new().fit(x).unwrap());
    let difference = exact.transform(&short)?.to_dense() - binned.transform(&short)?.to_dense();
    assert!(difference.amax() < 1e-5, "{}", difference.amax());
    Ok(())
}
