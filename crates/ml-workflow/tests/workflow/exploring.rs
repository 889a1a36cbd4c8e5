use ml_eval::adjusted_rand_score;
use ml_workflow::{Explorer, Model, Result, Structure, Table, Task, Trainer, models};

use crate::{numbers, penguins};

/// Four tight blobs, with a far row first.
fn blobs(far: f64) -> Table {
    numbers(200, ["a", "b"], |row, [u, v, w]| {
        let centre = if row == 0.0 {
            [far; 2]
        } else {
            [10.0 * (row % 2.0), 10.0 * ((row / 2.0).floor() % 2.0)]
        };
        [centre[0] + u + w, 1000.0 * (centre[1] + v - w)]
    })
}

fn names(task: Task) -> impl Iterator<Item = &'static str> {
    models().into_iter().filter(move |model| model.tasks[0].0 == task).map(|model| model.name)
}

#[test]
fn every_clusterer_finds_the_blobs_unaided() -> Result<()> {
    let truth: Vec<_> = (0..200).map(|row| row % 4).collect();
    for name in names(Task::Cluster) {
        let Structure::Clusters(found) =
            Explorer::cluster().model(name).explore(&blobs(0.0))?.structure
        else {
            panic!("{name}")
        };
        assert!(adjusted_rand_score(&found, &truth)? > 0.9, "{name}");
    }
    assert!(
        Explorer::cluster().explore(&blobs(0.0))?.choices[0]
            .starts_with("n_clusters=4 has the highest mean silhouette")
    );
    assert!(Explorer::cluster().set("n_clusters", 3).explore(&blobs(0.0))?.choices.is_empty());
    Ok(())
}

#[test]
fn every_detector_scores_the_far_row_highest() -> Result<()> {
    for name in names(Task::Outliers) {
        let Structure::Outliers { scores, flags } =
            Explorer::outliers().model(name).explore(&blobs(30.0))?.structure
        else {
            panic!("{name}")
        };
        assert!(flags[0] && scores.iter().all(|&score| score <= scores[0]), "{name}");
    }
    Ok(())
}

#[test]
fn only_learners_that_place_new_rows_give_a_model_and_it_saves() -> Result<()> {
    let table = penguins().select(&(0..344).step_by(4).collect::<Vec<_>>())?;
    for (task, explorer) in [
        (Task::Cluster, Explorer::cluster()),
        (Task::Reduce, Explorer::reduce()),
        (Task::Outliers, Explorer::outliers()),
    ] {
        for name in names(task) {
            let exploration = explorer.clone().model(name).explore(&table)?;
            assert_eq!(
                exploration.model.is_none(),
                ["dbscan", "hdbscan", "agglomerative", "tsne"].contains(&name)
            );
            let Some(model) = exploration.model else { continue };
            let found = Model::from_bytes(&model.to_bytes()?)?.predict(&table)?.structure();
            assert_eq!(found, model.predict(&table)?.structure(), "{name}");
            assert!(name == "lof" || found == Ok(exploration.structure), "{name}");
        }
    }
    Ok(())
}

#[test]
fn an_empty_target_is_an_unlabelled_row_for_semi_supervised_models() -> Result<()> {
    let table = numbers(200, ["a", "b", "y"], |row, [u, v, _]| {
        [3.0 * (row % 2.0) + u, v, if row < 12.0 { row % 2.0 } else { f64::NAN }]
    });
    for name in ["self-training", "label-spreading"] {
        let training = Trainer::new("y").model(name).model("logistic").diagnose().train(&table)?;
        assert_eq!((training.nrows, training.n_unlabelled, training.chosen), (200, 0, 0), "{name}");
        assert_eq!(training.diagnostics.unwrap().assessment.classes.unwrap().confusion.sum(), 12.0);
        assert_eq!(training.model.predict(&table)?.labels().unwrap(), ["0", "1"].repeat(100));
    }
    Ok(())
}

#[test]
fn a_lone_9999_is_an_outlier_and_not_a_missing_cell() -> Result<()> {
    let table = crate::numbers(200, ["a", "b"], |row, [a, b, _]| {
        [if row == 9.0 { 9999.0 } else { 200.0 * a }, b]
    });
    let found = Explorer::outliers().explore(&table)?.structure;
    assert!(matches!(found, Structure::Outliers { flags, .. } if flags[9]));
    Ok(())
}
