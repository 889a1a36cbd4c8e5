//! The same bits in memory, in parts, and from disk.

use std::sync::Mutex;

use ml_ensemble::parts::{Answer, Bins, BoostingModel, Disk, Job, Parts, Request, Rows, Store};
use ml_ensemble::*;
use ml_testkit::{Problem, to_sparse, with_threads};

use super::*;

/// A table with a category, missing cells, a column that is mostly zeros and one of few values.
struct Table {
    x: DMatrix<f64>,
    y: Vec<f64>,
    weights: Option<Vec<f64>>,
}

impl Table {
    fn new(nrows: usize, n_classes: usize) -> Self {
        let mut x = noise(nrows, 5, 1);
        x.column_mut(0).apply(|cell| *cell = (30.0 * *cell * *cell).floor());
        x.column_mut(1).apply(|cell| *cell = if *cell < 0.95 { 0.0 } else { *cell });
        x.column_mut(2).apply(|cell| *cell = (*cell * 9.0).round() - 4.0);
        let signal =
            |row: usize| x.row(row).iter().map(|cell| (3.0 * cell).sin()).sum::<f64>().abs() + 0.1;
        let class =
            |signal: f64| if n_classes > 1 { signal.floor() % n_classes as f64 } else { signal };
        let y = (0..nrows).map(signal).map(class).collect();
        x.iter_mut().step_by(13).for_each(|cell| *cell = f64::NAN);
        Self { x, y, weights: None }
    }

    fn weighted(self) -> Self {
        let weights = noise(self.y.len(), 1, 2).map(|u| if u < 0.1 { 0.0 } else { 3.0 * u });
        Self { weights: Some(weights.data.into()), ..self }
    }

    fn samples<T: ml_core::Target>(&self, target: T) -> Result<ml_core::Samples<'_, T>> {
        let rows =
            Dataset::unsupervised(&self.x)?.categories(&[0])?.samples().with_target(target)?;
        self.weights.iter().cloned().try_fold(rows, ml_core::Samples::with_weights)
    }

    /// The bins, and a store of the parts that end at these shares of the rows. Every other part is sparse.
    fn store(&self, job: &Job, cuts: &[f64], memory: Option<usize>) -> Result<(Bins, Store)> {
        let (context, nrows) = (Context::new(), self.y.len());
        let ends = Vec::from_iter(
            [0.0].iter().chain(cuts).chain(&[1.0]).map(|cut| (cut * nrows as f64) as usize),
        );
        let each = |visit: &mut dyn FnMut(Rows<'_>) -> Result<()>| {
            ends.windows(2).enumerate().rev().try_for_each(|(index, at)| {
                let dense = self.x.rows(at[0], at[1] - at[0]).into_owned();
                let sparse = to_sparse(&dense);
                visit(Rows {
                    first: at[0] as u64,
                    x: if index % 2 == 0 { (&dense).into() } else { (&sparse).into() },
                    targets: &self.y[at[0]..at[1]],
                    weights: self.weights.as_ref().map(|weights| &weights[at[0]..at[1]]),
                    held_out: None,
                })
            })
        };
        let none = job.new_survey(&[true, false, false, false, false])?;
        let mut survey = none.clone();
        each(&mut |rows| {
            let mut own = none.clone();
            job.survey(&mut own, rows, &context)?;
            survey.merge(own)
        })?;
        let (bins, files) =
            (survey.bins(), vec![tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap()]);
        let mut store = Store::new(memory.map(|memory| Disk {
            files,
            folder: "".into(),
            memory,
            nrows,
            n_scores: 1,
        }));
        each(&mut |rows| store.add(job.hold(&bins, rows, &context)?))?;
        Ok((bins, store))
    }

    fn assert_same(&self, job: &Job, expected: &BoostingFit<BoostingModel>) -> Result<()> {
        for (cuts, memory) in [
            (&[0.3, 0.3, 0.31][..], None),
            (&[0.2, 0.5, 0.9], Some(0)),
            (&[0.1, 0.4, 0.7], Some(40 * self.y.len())),
        ] {
            let found = with_threads(1 + cuts.len() % 2 + usize::from(memory.is_none()), || {
                let (bins, store) = self.store(job, cuts, memory)?;
                job.fit(&bins, &store, true, &Context::new())
            })?;
            assert!(&found == expected, "{job:?} with {memory:?} bytes");
        }
        Ok(())
    }

    fn assert_classifies_alike(
        &self,
        learner: &HistGradientBoostingClassifier,
        n_classes: usize,
    ) -> Result<()> {
        let data =
            self.samples(Classes::new(self.y.iter().map(|&y| y as usize).collect(), n_classes)?)?;
        let expected = learner.learn_with(&data, &BoostingOptions::new(), &Context::new())?;
        self.assert_same(
            &learner.job(n_classes, &Context::new())?,
            &expected.map(BoostingModel::Classifier),
        )
    }

    fn assert_regresses_alike(&self, learner: &HistGradientBoostingRegressor) -> Result<()> {
        let data = self.samples(Numbers::new(self.y.clone())?)?;
        let expected = learner.learn_with(&data, &BoostingOptions::new(), &Context::new())?;
        self.assert_same(&learner.job(&Context::new())?, &expected.map(BoostingModel::Regressor))
    }
}

#[test]
fn classifiers_are_the_same_in_parts() -> Result<()> {
    let plain = HistGradientBoostingClassifier::new().max_iter(5);
    let random = plain
        .clone()
        .subsample(0.7)
        .max_features_per_tree(0.8)
        .max_features(0.6)
        .random_strength(1.0);
    for n_classes in [2, 3] {
        Table::new(900, n_classes).assert_classifies_alike(&plain, n_classes)?;
        let balanced = random.clone().class_weight(ClassWeight::Balanced).random_thresholds(true);
        Table::new(900, n_classes).weighted().assert_classifies_alike(&balanced, n_classes)?;
    }
    Table::new(900, 2).assert_classifies_alike(&random.grow_policy(GrowPolicy::Symmetric), 2)?;
    Table::new(900, 3)
        .assert_classifies_alike(&plain.class_weight(ClassWeight::Given(vec![2.0, 0.0, 0.5])), 3)
}

#[test]
fn regressors_are_the_same_in_parts_or_refused() -> Result<()> {
    let trends = [0, 0, 2, 1, 1]
        .map(|at| [Monotonic::Free, Monotonic::Increasing, Monotonic::Decreasing][at]);
    let learner = HistGradientBoostingRegressor::new().max_iter(6).monotonic_cst(trends.to_vec());
    let learner = learner.interaction_cst(InteractionConstraints::Pairwise);
    let mut refused = Vec::new();
    for &loss in BoostingRegressorLoss::ALL {
        let outcome =
            Table::new(700, 1).weighted().assert_regresses_alike(&learner.clone().loss(loss));
        refused.extend(
            outcome.err().map(|error| error.to_string().split(' ').next().unwrap().to_owned()),
        );
    }
    assert_eq!(refused, ["loss=absolute_error", "loss=huber", "loss=quantile"]);
    Ok(())
}

/// Long enough for bins from a sample, and for a model that is not fitted again.
#[test]
fn a_long_table_is_the_same_in_parts() -> Result<()> {
    let learner = HistGradientBoostingRegressor::new().max_iter(2).subsample(0.9);
    Table::new(170_000, 1).weighted().assert_regresses_alike(&learner)
}

#[test]
fn bins_from_a_sample_keep_a_rare_value_and_a_far_one() -> Result<()> {
    let mut x = noise(600_000, 2, 1);
    x.column_mut(0).apply(|cell| *cell = (*cell * 9.0).ceil());
    (x[(77, 0)], x[(78, 1)]) = (4.5, 1e6);
    let y = Vec::from_iter((0..x.nrows()).map(|row| f64::from(row == 77 || row == 78)));
    let learner = HistGradientBoostingRegressor::new().early_stopping(false).min_samples_leaf(1);
    let model = learner.max_iter(1).learning_rate(1.0).l2_regularization(0.0).fit(&x, &y)?;
    ml_testkit::assert_close(&model.predict(&x.rows(76, 3))?, &[0.0, 1.0, 1.0], 1e-6);
    Ok(())
}

/// Loses its store now and then, and makes another from the requests so far.
struct Forgetful<'a> {
    make: &'a (dyn Fn() -> Store + Sync),
    state: Mutex<(Store, Vec<Request>)>,
}

impl Parts for Forgetful<'_> {
    fn exchange(&self, request: &Request) -> Result<Answer> {
        let (store, log) = &mut *self.state.lock().unwrap();
        if log.len() % 7 == 6 {
            *store = (self.make)();
            log.iter().try_for_each(|earlier| store.catch_up(earlier))?;
        }
        log.push(request.clone());
        store.exchange(request)
    }
}

#[test]
fn a_lost_store_catches_up_and_a_tree_takes_few_exchanges() -> Result<()> {
    let (table, context) = (Table::new(5000, 1), Context::new());
    let learner = HistGradientBoostingRegressor::new().max_iter(4).early_stopping(false);
    let job = learner.job(&context)?;
    let (bins, store) = table.store(&job, &[0.5], None)?;
    let make = || table.store(&job, &[0.3], None).unwrap().1;
    let parts = Forgetful { make: &make, state: Mutex::new((store, Vec::new())) };
    let expected = learner.learn(&table.samples(Numbers::new(table.y.clone())?)?, &context)?;
    assert_eq!(job.fit(&bins, &parts, false, &context)?.model, BoostingModel::Regressor(expected));
    // One for each split would be 32.
    assert!(parts.state.lock().unwrap().1.len() < 4 * 15);
    Ok(())
}

#[test]
fn a_scratch_file_that_cannot_be_written_is_an_error() -> Result<()> {
    let (Problem { x, numbers, .. }, context) = (Problem::new(0, 50, 2, 2), Context::new());
    let job = HistGradientBoostingRegressor::new().job(&context)?;
    let rows = Rows { first: 0, x: (&x).into(), targets: &numbers, weights: None, held_out: None };
    let mut survey = job.new_survey(&[false; 2])?;
    job.survey(&mut survey, rows, &context)?;
    let named = tempfile::NamedTempFile::new().unwrap();
    let files = vec![std::fs::File::open(named.path()).unwrap()];
    let mut store = Store::new(Some(Disk {
        files,
        folder: "scratch".into(),
        memory: 0,
        nrows: 50,
        n_scores: 1,
    }));
    let error = store.add(job.hold(&survey.bins(), rows, &context)?).unwrap_err();
    assert!(error.to_string().starts_with("\"scratch\": a scratch file"), "{error}");
    Ok(())
}
