use ml_core::scores::argmax_rows;
use ml_eval::prelude::*;
use ml_eval::*;
use ml_testkit::{Problem, assert_close, config, peak_memory};
use proptest::prelude::*;

use crate::reference;

fn separation(x: &DMatrix<f64>, labels: &[usize]) -> [f64; 4] {
    let trust = trustworthiness(x, &x.columns(0, 2), 4);
    [
        silhouette_score(x, labels),
        davies_bouldin_score(x, labels),
        calinski_harabasz_score(x, labels),
        trust,
    ]
    .map(Result::unwrap)
}

#[test]
fn measures_match_scikit_learn() -> Result<()> {
    let matrix = |name| DMatrix::from_row_slice(24, 3, &reference(name));
    let classes: Vec<_> = reference("classes").iter().map(|&class| class as usize).collect();
    let (x, decisions) = (matrix("points"), argmax_rows(&matrix("p")));
    assert_close(&silhouette_samples(&x, &classes)?, &reference("silhouettes"), 1e-12);
    let agreement = [
        adjusted_rand_score(&classes, &decisions)?,
        normalized_mutual_info_score(&classes, &decisions)?,
    ];
    assert_close(&agreement, &["rand", "mutual_information"].map(reference).concat(), 1e-12);
    let expected =
        ["davies_bouldin", "calinski_harabasz", "trustworthiness"].map(reference).concat();
    assert_close(&separation(&x, &classes)[1..], &expected, 1e-12);
    Ok(())
}

proptest! {
    #![proptest_config(config(8))]

    #[test]
    fn offsets_units_and_label_names_do_not_matter(problem in Problem::strategy()) {
        let (x, labels) = (&problem.x, &problem.classes);
        let renamed: Vec<_> = labels.iter().map(|label| 9 - label).collect();
        for changed in [x.add_scalar(1.7e9), x * 2_f64.powi(600), x * 2_f64.powi(-600)] {
            assert_close(&separation(&changed, &renamed), &separation(x, labels), 1e-12);
        }
        assert_close(&[adjusted_rand_score(labels, &renamed)?, normalized_mutual_info_score(labels, &renamed)?], &[1.0; 2], 1e-12);
    }
}

#[test]
fn the_rand_index_of_many_rows_is_exact() -> Result<()> {
    let (a, b): (Vec<_>, Vec<_>) = (0..400_000).map(|row| (row % 2, row / 2 % 2)).unzip();
    assert_close(&[adjusted_rand_score(&a, &b)? * 399_998.0], &[-1.0], 1e-14);
    Ok(())
}

#[test]
fn the_silhouette_needs_no_distance_matrix() {
    let problem = Problem::new(0, 4000, 2, 3);
    assert!(
        peak_memory(|| assert!(silhouette_score(&problem.x, &problem.classes).is_ok())) < 1 << 20
    );
}
