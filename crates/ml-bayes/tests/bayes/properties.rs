use ml_bayes::prelude::*;
use ml_bayes::*;
use ml_core::Classes;
use ml_core::scores::softmax_rows;
use ml_testkit::{Problem, assert_close, config};
use proptest::prelude::*;

/// Bayes' rule holds, new priors equal a refit with them, and a fit to the model's own samples finds it.
fn is_generative<L: Learner<Target = Classes, Model: GenerativeClassifier>>(
    learner: L,
    problem: &Problem,
) {
    let model = learner.learn(&problem.classification(), &Context::new()).unwrap();
    let queries = Features::from(&problem.queries);
    let priors: Vec<f64> = (1..=problem.n_classes).map(|class| class as f64).collect();
    let joint =
        model.log_likelihoods(queries).unwrap().map_with_location(|_, k, l| l + priors[k].ln());
    let shifted = model.with_priors(&priors).unwrap();
    assert_close(
        shifted.predict_proba(queries).unwrap().as_slice(),
        softmax_rows(joint).as_slice(),
        1e-9,
    );

    let (x, y) = shifted.sample(40_000, problem.seed).unwrap();
    let refitted = learner.fit(&x, &y).unwrap();
    let gain = 2.0 * (log_likelihood(&*refitted, &x, &y) - log_likelihood(&shifted, &x, &y));
    // If the samples are the model's, this is χ² with a degree of freedom for each parameter, however
    // poorly the rows determine one (Wilks, 1938); smoothing only lowers it. Fewer than 250 parameters
    // pass 400 less than once in 10⁸ times, and a fit must not be worse than the truth.
    assert!((0.0..400.0).contains(&gain), "{gain}");
}

/// The sum of ln p(x, y) over the rows.
fn log_likelihood(model: &impl GenerativeClassifier, x: &DMatrix<f64>, y: &[usize]) -> f64 {
    let (likelihoods, priors) = (model.log_likelihoods(x.into()).unwrap(), model.priors());
    y.iter().enumerate().map(|(row, &class)| likelihoods[(row, class)] + priors[class].ln()).sum()
}

fn all_are_generative(problem: &Problem) {
    is_generative(GaussianNb::new(), problem);
    is_generative(LinearDiscriminantAnalysis::new(), problem);
    is_generative(QuadraticDiscriminantAnalysis::new(), problem);
    is_generative(BernoulliNb::new(), problem);
    is_generative(MultinomialNb::new(), &counts(problem));
    is_generative(CategoricalNb::new(), &counts(problem));
}

#[test]
fn models_with_rare_levels_in_many_classes_are_generative() {
    all_are_generative(&Problem::new(611_587_139, 103, 6, 4));
}

/// The density of one column, with the other missing, is the sum over that one's values.
fn marginalises(model: &impl GenerativeClassifier, values: &[f64], step: f64) {
    let grid = DMatrix::from_fn(values.len(), 2, |row, column| [1.0, values[row]][column]);
    let summed: f64 = model.log_density(&grid).unwrap().iter().map(|log| log.exp() * step).sum();
    let marginal = model.log_density(&dmatrix![1.0, f64::NAN; f64::NAN, f64::NAN]).unwrap();
    assert_close(&[summed.ln(), 0.0], &marginal, 1e-6);
}

fn counts(problem: &Problem) -> Problem {
    problem.map_numbers(|_, cell| cell.abs().round())
}

proptest! {
    #![proptest_config(config(3))]

    #[test]
    fn every_model_is_generative(problem in Problem::strategy()) {
        all_are_generative(&problem);
    }

    #[test]
    fn a_missing_feature_is_integrated_out(seed: u64) {
        let (problem, context) = (Problem::new(seed, 60, 2, 3).map_numbers(|_, x| 2.0 * x), Context::new());
        let (line, whole): (Vec<_>, Vec<_>) = ((-600..600).map(|i| f64::from(i) / 20.0).collect(), (0..99).map(f64::from).collect());
        let (numbers, counts) = (problem.classification(), counts(&problem));
        marginalises(&GaussianNb::new().learn(&numbers, &context)?, &line, 0.05);
        marginalises(&LinearDiscriminantAnalysis::new().learn(&numbers, &context)?, &line, 0.05);
        marginalises(&QuadraticDiscriminantAnalysis::new().learn(&numbers, &context)?, &line, 0.05);
        marginalises(&BernoulliNb::new().learn(&numbers, &context)?, &whole[..2], 1.0);
        marginalises(&MultinomialNb::new().learn(&counts.classification(), &context)?, &whole, 1.0);
        let levels = counts.x.column(1).max() as usize + 1;
        marginalises(&CategoricalNb::new().learn(&counts.classification(), &context)?, &whole[..levels], 1.0);
    }

    #[test]
    fn mixed_columns_multiply_their_likelihoods(seed: u64) {
        let problem = Problem::new(seed, 60, 2, 3).with_category().with_missing();
        let (numbers, codes, y) = (problem.x.column(0), problem.x.column(1), &problem.classes);
        let expected = GaussianNb::new().fit(&numbers, y)?.log_likelihoods((&numbers).into())?
            + CategoricalNb::new().fit(&codes, y)?.log_likelihoods((&codes).into())?;
        let mixed = MixedNb::new().learn(&problem.classification(), &Context::new())?;
        assert_close(mixed.log_likelihoods((&problem.x).into())?.as_slice(), expected.as_slice(), 1e-12);
    }

    #[test]
    fn a_duplicate_column_changes_no_probability(problem in Problem::strategy()) {
        let widen = |x: &DMatrix<f64>| x.select_columns(&(0..x.ncols()).chain([0]).collect::<Vec<_>>());
        let fit = |x: &DMatrix<f64>| LinearDiscriminantAnalysis::new().fit(x, &problem.classes).unwrap();
        let found = fit(&widen(&problem.x)).predict_proba(&widen(&problem.queries))?;
        assert_close(found.as_slice(), fit(&problem.x).predict_proba(&problem.queries)?.as_slice(), 1e-6);
    }
}

#[test]
fn missing_cells_at_training_do_not_weaken_correlations() -> Result<()> {
    let whole = Problem::new(0, 6000, 2, 2);
    let x = &whole.x * dmatrix![1.0, 1.0; 0.0, 0.3];
    let holed =
        x.map_with_location(|row, column, cell| if row % 5 == column { f64::NAN } else { cell });
    let density = |training| {
        QuadraticDiscriminantAnalysis::new().fit(training, &whole.classes)?.log_density(&x)
    };
    let loss: f64 = density(&x)?.iter().zip(density(&holed)?).map(|(a, b)| a - b).sum();
    assert!(loss / 6000.0 < 0.005, "{loss}");
    Ok(())
}

#[test]
fn shrinkage_rescues_more_columns_than_rows() -> Result<()> {
    let problem = Problem::new(0, 30, 60, 3);
    let truth: Vec<_> = (0..problem.queries.nrows()).map(|row| row % 3).collect();
    assert_eq!(
        LinearDiscriminantAnalysis::new()
            .fit(&problem.x, &problem.classes)?
            .predict(&problem.queries)?,
        truth
    );
    assert_eq!(
        QuadraticDiscriminantAnalysis::new()
            .fit(&problem.x, &problem.classes)?
            .predict(&problem.queries)?,
        truth
    );
    Ok(())
}

#[test]
fn other_covariances_replace_those_that_a_model_has_predicted_with() -> Result<()> {
    let (x, y) = (dmatrix![0.0; 2.0; 6.0; 8.0], [0, 0, 1, 1]);
    for model in [
        LinearDiscriminantAnalysis::new().fit(&x, &y)?,
        QuadraticDiscriminantAnalysis::new().fit(&x, &y)?,
    ] {
        let odds =
            |own: &DiscriminantModel| own.scores((&dmatrix![5.0]).into()).map(|s| s[1] - s[0]);
        let wider = Vec::from_iter(model.covariances().iter().map(|own| own * 3.0));
        assert_close(&[odds(&model)?], &[6.0], 1e-6);
        assert_close(&[odds(&model.with_covariances(&wider)?)?], &[2.0], 1e-6);
    }
    Ok(())
}

#[test]
fn a_class_of_one_row_has_finite_probabilities() -> Result<()> {
    let (x, y) = (dmatrix![1.0; 2.0; 3.0; 9.0], ['a', 'a', 'a', 'b']);
    let model = GaussianNb::new().fit(&x, &y)?;
    assert!(model.predict(&x)? == y && model.predict_proba(&x)?.iter().all(|p| p.is_finite()));
    Ok(())
}

#[test]
fn a_plain_number_is_a_fixed_shrinkage() {
    assert_eq!(LinearDiscriminantAnalysis::new().shrinkage(0.3).shrinkage, Shrinkage::Fixed(0.3));
}

/// Classes at 0, 8 and `far` in the first column, with the given deviations there.
fn beside_a_far_class(far: f64, deviations: [f64; 3]) -> (DMatrix<f64>, Vec<usize>) {
    let y: Vec<usize> = (0..420).map(|row| row / 200).collect();
    let cell = |row: usize, column, noise: f64| match column {
        0 => [0.0, 8.0, far][y[row]] + deviations[y[row]] * noise,
        _ => noise,
    };
    let noise = Problem::new(0, 420, 2, 1).x;
    let centre = noise.column(0).mean();
    (noise.add_scalar(-centre).map_with_location(cell), y)
}

#[test]
fn a_far_class_leaves_near_ones_apart() -> Result<()> {
    let errors =
        |found: Vec<usize>, y: &[usize]| found.iter().zip(y).filter(|(a, b)| a != b).count();
    for far in [1e7, 1e12] {
        for deviations in [[1.0; 3], [0.0; 3], [1.0, 1.0, far / 100.0], [0.0, 0.0, far / 100.0]] {
            let (x, y) = beside_a_far_class(far, deviations);
            let holed =
                x.map_with_location(|i, j, cell| if i % 3 + j == 0 { f64::NAN } else { cell });
            for training in [&x, &holed] {
                let mut found = vec![
                    GaussianNb::new().fit(training, &y)?.predict(&x)?,
                    MixedNb::new().fit(training, &y)?.predict(&x)?,
                    QuadraticDiscriminantAnalysis::new().fit(training, &y)?.predict(&x)?,
                ];
                // A wide class does widen the one covariance that all share.
                if deviations[2] <= 1.0 {
                    found.push(LinearDiscriminantAnalysis::new().fit(training, &y)?.predict(&x)?);
                }
                let errors: Vec<_> = found.into_iter().map(|found| errors(found, &y)).collect();
                assert!(errors.iter().all(|&count| count <= 2), "{far} {deviations:?}: {errors:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn many_dense_rows_of_counts_get_the_scores_of_sparse_ones() -> Result<()> {
    let x = DMatrix::from_fn(100, 9, |i, j| (i * j % 5) as f64);
    let model = MultinomialNb::new().fit(&x, &Vec::from_iter((0..100).map(|row| row % 6)))?;
    assert_eq!(model.predict_proba(&x)?, model.predict_proba(&CsrMatrix::from(&x))?);
    assert!(model.predict_proba(&x.add_scalar(-1.0)).is_err());
    Ok(())
}
