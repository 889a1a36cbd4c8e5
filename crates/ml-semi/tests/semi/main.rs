//! Tests of `ml-semi`.

use ml_linear::LogisticRegression;
use ml_neighbors::{KNeighborsClassifier, NearestNeighbors};
use ml_semi::prelude::*;
use ml_semi::{LabelPropagation, LabelSpreading, SelfTraining};
use ml_testkit::{Conformance, Problem, assert_close, config};
use proptest::prelude::*;
use rand::seq::SliceRandom;

#[test]
fn every_learner_conforms() {
    Conformance::probabilistic_classifier(&LabelSpreading::new()).assert();
    Conformance::probabilistic_classifier(&LabelPropagation::new()).assert();
    Conformance::probabilistic_classifier(&SelfTraining::new(LogisticRegression::new())).assert();
}

#[test]
fn results_match_scikit_learn() -> Result<()> {
    let all: serde_json::Value =
        serde_json::from_str(include_str!("../reference/semi.json")).unwrap();
    let reference = |name: &str| serde_json::from_value::<Vec<f64>>(all[name].clone()).unwrap();
    let labels = |name| {
        reference(name).iter().map(|&y| (y >= 0.0).then_some(y as usize)).collect::<Vec<_>>()
    };
    let check = |found: DMatrix<f64>, name| {
        assert_close(found.transpose().as_slice(), &reference(name), 1e-6)
    };
    let (x, y) = (DMatrix::from_row_slice(30, 2, &reference("x")), labels("y"));
    check(LabelSpreading::new().n_neighbors(4).fit(&x, &y)?.label_distributions(), "spreading");
    check(LabelPropagation::new().n_neighbors(4).fit(&x, &y)?.label_distributions(), "propagation");
    let model = SelfTraining::new(LogisticRegression::new().tol(1e-14)).fit(&x, &y)?;
    assert_eq!(model.transduction(), labels("adopted"));
    check(model.predict_proba(&x.rows(0, 4))?, "self_training");
    Ok(())
}

fn first_labels(problem: &Problem, count: usize) -> Vec<Option<usize>> {
    problem.classes.iter().enumerate().map(|(row, &class)| (row < count).then_some(class)).collect()
}

proptest! {
    #![proptest_config(config(8))]

    #[test]
    fn graph_methods_solve_their_equations(problem in Problem::strategy()) {
        let (x, y, rows) = (&problem.x, first_labels(&problem, 20), problem.x.nrows());
        let mut graph = DMatrix::zeros(rows, rows);
        for (row, near) in NearestNeighbors::new().fit(x)?.kneighbors_of_rows(7)?.iter().enumerate() {
            near.iter().for_each(|neighbor| graph[(row, neighbor.index)] = 0.5);
        }
        graph += graph.transpose();
        let degrees: DVector<f64> = graph.column_sum();
        let given = DMatrix::from_fn(rows, problem.n_classes, |row, class| f64::from(y[row] == Some(class)));

        let shares = LabelPropagation::new().fit(x, &y)?.label_distributions();
        let means = (&graph * &shares).map_with_location(|i, k, sum| if i < 20 { given[(i, k)] } else { sum / degrees[i] });
        assert_close(shares.as_slice(), means.as_slice(), 1e-6);

        let normalised = graph.map_with_location(|i, j, w| w / (degrees[i] * degrees[j]).sqrt());
        let flow = (0..400).fold(given.clone(), |flow, _| &normalised * flow * 0.9 + &given * 0.1);
        let expected = flow.map_with_location(|row, _, part| part / flow.row(row).sum());
        assert_close(LabelSpreading::new().fit(x, &y)?.label_distributions().as_slice(), expected.as_slice(), 1e-6);
    }

    #[test]
    fn self_training_ends_when_it_is_sure_of_no_more(problem in Problem::strategy()) {
        let y = first_labels(&problem, 12);
        let model = SelfTraining::new(LogisticRegression::new()).max_iter(200).fit(&problem.x, &y)?;
        let probabilities = model.predict_proba(&problem.x)?;
        prop_assert_eq!(&model.transduction()[..12], &y[..12]);
        for (label, shares) in model.transduction().iter().zip(probabilities.row_iter()) {
            prop_assert!(label.is_some() || shares.max() <= 0.75);
        }
    }
}

#[test]
fn labels_reach_the_far_end_of_a_chain_and_an_island() -> Result<()> {
    let x =
        DMatrix::from_fn(1010, 1, |row, _| if row < 1000 { row as f64 } else { 1e4 + row as f64 });
    let y: Vec<_> = (0..1010)
        .map(|row| [(0, 'a'), (999, 'b')].iter().find(|end| end.0 == row).map(|end| end.1))
        .collect();
    for model in [
        LabelSpreading::new().n_neighbors(4).fit(&x, &y)?,
        LabelPropagation::new().n_neighbors(4).fit(&x, &y)?,
    ] {
        assert!(model.convergence().converged() && model.warnings().len() == 1);
        assert_eq!(model.transduction(), [vec![0; 500], vec![1; 510]].concat());
    }
    Ok(())
}

#[test]
#[ignore = "needs ML_RS_DATA"]
fn with_100_labels_of_mnist_spreading_beats_neighbours() -> Result<()> {
    const SEEDS: u64 = 5;
    let file =
        std::fs::File::open(format!("{}/mnist_5k.csv.gz", std::env::var("ML_RS_DATA").unwrap()))
            .unwrap();
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(file)).unwrap();
    let target = text.lines().next().unwrap().split(',').position(|name| name == "label").unwrap();
    let cells: Vec<f32> =
        text.lines().skip(1).flat_map(|l| l.split(',')).map(|c| c.parse().unwrap()).collect();
    let table = DMatrix::from_row_slice(5000, 785, &cells);
    let (y, x): (Vec<_>, _) = (
        table.column(target).iter().map(|&y| y as usize).collect(),
        table.clone().remove_column(target),
    );
    let mut accuracies = [0.0; 4];
    for seed in 0..SEEDS {
        let mut rows: Vec<usize> = (0..5000).collect();
        rows.shuffle(&mut ml_core::random::stream(seed, 0));
        let (known, unknown) = rows.split_at(100);
        let partial: Vec<_> = (0..5000).map(|row| known.contains(&row).then_some(y[row])).collect();
        let few: Vec<_> = known.iter().map(|&row| y[row]).collect();
        let nearest = |k| {
            KNeighborsClassifier::new().n_neighbors(k).fit(&x.select_rows(known), &few)?.predict(&x)
        };
        let answers = [
            LabelSpreading::new().fit(&x, &partial)?.transduction(),
            nearest(1)?,
            nearest(3)?,
            nearest(5)?,
        ];
        for (mean, said) in accuracies.iter_mut().zip(answers) {
            *mean += unknown.iter().filter(|&&row| said[row] == y[row]).count() as f64
                / 4900.0
                / SEEDS as f64;
        }
    }
    assert!(accuracies[1..].iter().all(|knn| accuracies[0] >= knn + 0.05), "{accuracies:?}");
    Ok(())
}
