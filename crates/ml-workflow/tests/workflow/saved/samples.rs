//! A saved file of every kind of model, under `tests/saved/`, and what each predicts. They are the promise
//! that a model file opens in every later release, so they are added to and never written again.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ml_catalog::{Algorithm, Form};
use ml_testkit::assert_close;
use ml_workflow::{
    CalibrationMethod, Column, Effort, Explorer, FORMAT_VERSION, Forecaster, MetricName, Model,
    Result, Table, Task, Trainer,
};

/// Settings that change what is saved, as a target, a model and its parameters.
const VARIATIONS: &[&str] = &[
    "kind svm kernel=linear",
    "kind svm kernel=poly",
    "good svm kernel=sigmoid",
    "good logistic C=inf",
    "kind knn metric=manhattan weights=distance algorithm=brute",
    "amount knn metric=cosine",
    "amount knn metric=minkowski p=3",
    "amount knn metric=chebyshev",
    "kind centroid metric=manhattan",
    "kind forest oob_score=true",
    "good boosting loss=exponential",
    "good boosting early_stopping=true grow_policy=symmetric",
    "amount boosting loss=poisson",
    "amount boosting loss=quantile",
    "amount ridge numbers=ranks log_target=true",
    "amount ridge numbers=normal categories=target",
    "amount ridge numbers=splines components=3",
    "amount ridge fourier=8",
    "amount mlp n_networks=2 loss=quantile",
    "kind tree categories=target",
    "- mixture covariance_type=tied",
    "- mixture covariance_type=diag",
    "- mixture covariance_type=spherical",
    "- pca whiten=true",
    "- kernel-pca kernel=linear",
    "- kernel-pca kernel=poly",
];

fn folder() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/saved"))
}

fn table(name: &str) -> Table {
    Table::read(folder().join(name)).unwrap()
}

pub(super) fn queries() -> Table {
    let own = table("queries.csv");
    Table::new([own.columns(), &sparse_columns(own.nrows())].concat()).unwrap()
}

/// Three years of two shops, with a price that is known ahead.
pub(super) fn history() -> Table {
    let months = (0..78).map(|row| format!("{}-{:02}", 2020 + row / 24, 1 + row / 2 % 12));
    let sold = |row: i32| if row < 72 { f64::from(20 + row / 2 % 12 - row % 5) } else { f64::NAN };
    let columns = vec![
        Column::from_text("month", months),
        Column::from_text("shop", (0..78).map(|row| ["north", "south"][row % 2])),
        Column::from_numbers("price", (0..78).map(|row| f64::from(row % 5))),
        Column::from_numbers("sold", (0..78).map(sold)),
    ];
    Table::new(columns).unwrap()
}

/// Enough columns, with few enough cells, that the features stay sparse.
fn sparse_columns(rows: usize) -> Vec<Column> {
    let column = |j: usize| {
        let cells =
            (j % 23..rows).step_by(11 + j % 17).map(|row| (row, (1 + (row + j) % 3) as f64));
        Column::from_sparse(&format!("feature_{j}"), rows, cells.collect()).unwrap()
    };
    (0..200).map(column).collect()
}

/// The training table with the `targets` and with `x`, `z`, `town` and `more` as its features.
pub(super) fn columns(targets: &[&str], more: &[&str]) -> Result<Table> {
    let all = table("training.csv");
    let names = ["x", "z", "town"].iter().chain(more).chain(targets);
    Table::new(names.map(|name| all.column(name).cloned()).collect::<Result<_>>()?)
}

fn named(targets: &[&str], name: &str, settings: &[&str]) -> Result<Model> {
    let algorithm = &Algorithm::named(name)?[0];
    let small =
        [("n_estimators", "3"), ("n_clusters", "3"), ("n_components", "2"), ("layer_size", "4")];
    let small = small.into_iter().filter(|pair| algorithm.has(pair.0));
    let rounds = name.ends_with("boosting").then_some(("max_iter", "5"));
    let pairs = small.chain(rounds).chain(settings.iter().filter_map(|pair| pair.split_once('=')));
    let ranks = algorithm.task() == Task::Rank;
    let table = columns(targets, if ranks { &["kind"] } else { &[] })?;
    let Some((first, others)) = targets.split_first() else {
        let explorer = match algorithm.task() {
            Task::Cluster => Explorer::cluster(),
            Task::Reduce => Explorer::reduce(),
            _ => Explorer::outliers(),
        };
        let explorer = pairs.fold(explorer.model(name), |e, (name, value)| e.set(name, value));
        return Ok(explorer.explore(&table)?.model.unwrap());
    };
    let trainer = others.iter().fold(Trainer::new(first), |trainer, target| trainer.target(target));
    let trainer = if ranks { trainer.task(Task::Rank).group("kind") } else { trainer };
    let trainer =
        pairs.fold(trainer.model(name), |trainer, (name, value)| trainer.set(name, value));
    Ok(trainer.without_cross_validation().train(&table)?.model)
}

/// Models that use the parts of the file around the learner.
fn whole_pipelines() -> Result<Vec<(&'static str, Model)>> {
    let train = |trainer: Trainer, targets: &[&str], more: &[&str]| {
        Ok::<_, ml_core::Error>(trainer.train(&columns(targets, more)?)?.model)
    };
    let of = |target, model| Trainer::new(target).model(model);
    let typed = |model| of("good", model).order("size", ["small", "medium", "large"]);
    let blend = |target| {
        Trainer::new(target).effort(Effort::Quick).set("n_estimators", 3).set("max_iter", 20)
    };
    let costs = Table::new(vec![
        Column::from_text("truth", ["no", "yes"]),
        Column::from_numbers("no", [0.0, 5.0]),
        Column::from_numbers("yes", [1.0, 0.0]),
    ])?;
    let (all, isotonic) = (&["size", "day", "note"][..], CalibrationMethod::Isotonic);
    let plain = |trainer, target| train(trainer, &[target], &[]);
    let good = table("training.csv").column("good")?.clone();
    let many = Column::from_text("many", (0..good.len()).map(|row| format!("c{}", row % 16)));
    let many = Table::new([columns(&[], &[])?.columns(), &[many]].concat())?;
    let sparse = Table::new([sparse_columns(good.len()), vec![good]].concat())?;
    // The target follows a product and a cross, and the words of towns that are too rare to be known.
    let cells = |of: fn(usize) -> f64| (0..600).map(of);
    let tangled = Table::new(vec![
        Column::from_numbers("x", cells(|row| (row as f64).sin())),
        Column::from_numbers("z", cells(|row| (row as f64).cos())),
        Column::from_text("size", (0..600).map(|row| ["small", "medium", "large"][row % 3])),
        Column::from_text(
            "town",
            (0..600).map(|row| format!("{} t{}", ["new", "old"][row % 2], row % 100)),
        ),
        Column::from_numbers(
            "amount",
            cells(|row| (2.0 * row as f64).sin() + ((row % 2) * (1 + row % 3)) as f64),
        ),
    ])?;
    let few =
        |trainer: Trainer| trainer.set("n_estimators", 3).set("max_iter", 3).set("layer_size", 4);
    let forecaster = Forecaster::new("month", "sold", 3).series("shop").effort(Effort::Quick);
    let combined = of("amount", "tree").set("max_depth", 3).set("pairs", 1).set("crosses", 1);
    Ok(vec![
        ("interactions", combined.train(&tangled)?.model),
        ("spelling", few(Trainer::new("amount")).without_blending().train(&tangled)?.model),
        ("all-types-sparse", train(typed("logistic"), &["good"], all)?),
        ("all-types-summarised", train(typed("tree"), &["good"], all)?),
        (
            "sparse-leaves",
            of("many", "forest")
                .set("n_estimators", 3)
                .without_cross_validation()
                .train(&many)?
                .model,
        ),
        ("sparse-svm", of("good", "svm").train(&sparse)?.model),
        ("sparse-knn", of("good", "knn").train(&sparse)?.model),
        ("topics", Explorer::reduce().explore(&columns(&[], &["note"])?)?.model.unwrap()),
        ("blend-of-classes", plain(blend("kind"), "kind")?),
        ("blend-of-numbers", plain(blend("amount"), "amount")?),
        ("fold-models", plain(of("amount", "ridge").folds(2).average_folds(), "amount")?),
        ("unit-costs", plain(of("amount", "quantile").unit_costs(3.0, 1.0), "amount")?),
        ("forecast", forecaster.forecast(&history())?.model),
        ("costs", plain(of("good", "tree").costs(costs), "good")?),
        ("threshold", plain(of("good", "lda").metric(MetricName::F1).tune_threshold(), "good")?),
        ("isotonic", plain(of("kind", "lda").calibrate(isotonic), "kind")?),
        ("priors", plain(of("good", "lda"), "good")?.with_priors(&[("no", 0.9), ("yes", 0.1)])?),
        ("weights", train(of("good", "knn").weight("amount"), &["good"], &["amount"])?),
        (
            "missing",
            of("amount", "ridge")
                .train(&columns(&["amount"], &[])?.with_missing(["town=pune"])?)?
                .model,
        ),
        ("per-target", train(of("good", "logistic").target("high"), &["good", "high"], &[])?),
    ])
}

/// Every model that should have a file, as this version trains it.
pub(super) static FRESH: LazyLock<Vec<(String, Model)>> = LazyLock::new(|| fresh().unwrap());

fn fresh() -> Result<Vec<(String, Model)>> {
    let mut models = Vec::new();
    let named_ones =
        Algorithm::all().filter(|own| own.entry().name.is_some() && own.entry().places_new_rows);
    let with_forms = |own: Algorithm| {
        own.learners().into_iter().map(move |learner| (own.name(), learner.form()))
    };
    for (name, form) in named_ones.flat_map(with_forms) {
        let targets: &[&str] = match form {
            Form::Numbers if name == "ranking-boosting" => &["high"],
            Form::Numbers => &["amount"],
            Form::Vectors => &["amount", "level"],
            Form::Classes => &["kind"],
            Form::ClassSets => &["good", "high"],
            Form::PartialClasses => &["partly"],
            Form::None => &[],
        };
        models.push((format!("{name}-{form:?}"), named(targets, name, &[])?));
    }
    for line in VARIATIONS {
        let words: Vec<_> = line.split(' ').collect();
        let targets = if words[0] == "-" { &[] } else { &words[..1] };
        models
            .push((words[1..].join("-").replace('=', "-"), named(targets, words[1], &words[2..])?));
    }
    models.extend(whole_pipelines()?.into_iter().map(|(name, model)| (name.to_owned(), model)));
    models.extend(super::by_hand::models()?);
    Ok(models)
}

/// The outputs for the queries, column after column, and then the index of each class decided on.
pub(super) fn answers(model: &Model) -> Result<Vec<f64>> {
    if model.task() == Task::Forecast {
        return Ok(model
            .forecast(&history())?
            .series
            .into_iter()
            .flat_map(|own| own.predictions)
            .collect());
    }
    let predictions = model.predict(&queries())?;
    let decisions = predictions.targets().flat_map(|own| own.class_indices().unwrap_or_default());
    Ok(predictions.outputs.iter().copied().chain(decisions.map(|class| class as f64)).collect())
}

/// The path and the expected answers of each file of one format version.
pub(super) fn saved(version: u32) -> Vec<(PathBuf, Vec<f64>)> {
    let folder = folder().join(format!("v{version}"));
    let entry = |line: &str| {
        let (name, numbers) = line.split_once(' ').unwrap();
        let numbers = numbers.split(' ').map(|number| number.parse().unwrap());
        (folder.join(format!("{name}.model")), numbers.collect())
    };
    fs::read_to_string(folder.join("answers.txt")).unwrap_or_default().lines().map(entry).collect()
}

#[test]
fn every_saved_file_opens_whole_and_predicts_what_it_did() -> Result<()> {
    assert_eq!([1, 2].map(|version| saved(version).len()), [94, 161]);
    for version in 1..=FORMAT_VERSION {
        for (path, expected) in saved(version) {
            let model = Model::load(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
            let found = answers(&model)?;
            // Processors and system libraries differ in the last bits of sums, exp and sin.
            let agrees = std::panic::catch_unwind(|| assert_close(&found, &expected, 1e-6));
            assert!(agrees.is_ok(), "{path:?} predicts something else");
            let (bytes, again) = (model.to_bytes()?, Model::from_bytes(&model.to_bytes()?)?);
            assert!(
                version < FORMAT_VERSION || bytes == fs::read(&path).unwrap(),
                "{path:?} is saved differently"
            );
            assert!(
                ml_testkit::same_bits(&answers(&again)?, &found),
                "{path:?} changes when it is saved again"
            );
            assert_eq!(
                (model.format(), again.members(), again.importances()),
                (version, model.members(), model.importances())
            );
            assert_eq!(model.treatments().len(), model.fields().len());
        }
    }
    Ok(())
}

/// With `ML_RS_RELEASE=1`, which is for a release, it adds those that have no sample file yet.
#[test]
fn every_kind_of_model_loads_to_the_same_bits() -> Result<()> {
    let folder = folder().join(format!("v{FORMAT_VERSION}"));
    for (name, model) in &*FRESH {
        let own = answers(model).unwrap_or_else(|error| panic!("{name}: {error}"));
        let loaded = answers(&Model::from_bytes(&model.to_bytes()?)?)?;
        assert!(ml_testkit::same_bits(&own, &loaded), "{name}");
        let (path, list) = (folder.join(format!("{name}.model")), folder.join("answers.txt"));
        if !path.exists() && std::env::var_os("ML_RS_RELEASE").is_some() {
            fs::create_dir_all(&folder).unwrap();
            model.save(&path)?;
            let numbers: String = own.iter().map(|number| format!(" {number:?}")).collect();
            let earlier = fs::read_to_string(&list).unwrap_or_default();
            fs::write(&list, format!("{earlier}{name}{numbers}\n")).unwrap();
        }
    }
    Ok(())
}
