//! Properties and hard cases of the learners that place no new rows.

use super::*;

fn plain_dbscan(x: &DMatrix<f64>, eps: f64, min_samples: usize) -> Vec<Option<usize>> {
    let rows = x.nrows();
    let gaps = DMatrix::from_fn(rows, rows, |a, b| (x.row(a) - x.row(b)).norm());
    let near = |a: usize| (0..rows).filter(|&b| gaps[(a, b)] <= eps).collect::<Vec<_>>();
    let core: Vec<bool> = (0..rows).map(|row| near(row).len() >= min_samples).collect();
    let (mut groups, mut pending) = (vec![None; rows], Vec::new());
    for first in 0..rows {
        pending.push(first);
        while let Some(row) = pending.pop() {
            if core[row] && groups[row].is_none() {
                groups[row] = Some(first);
                pending.extend(near(row));
            }
        }
    }
    renumbered((0..rows).map(|row| {
        let cores = near(row).into_iter().filter(|&other| core[other]);
        groups[cores.min_by(|&a, &b| gaps[(row, a)].total_cmp(&gaps[(row, b)]))?]
    }))
}

#[test]
fn both_methods_of_dbscan_match_the_definition() -> Result<()> {
    for (seed, eps, min_samples) in
        [(0, 0.15, 3), (1, 0.25, 8), (2, 0.5, 1), (3, 0.25, 2), (1, 0.9, 100)]
    {
        let mut x = Problem::new(seed, 600, 2, 3).x;
        if seed > 1 {
            // Duplicates, and distances of exactly eps.
            x.apply(|cell| *cell = (*cell * 4.0).round() / 4.0);
        }
        let learner = Dbscan::new().eps(eps).min_samples(min_samples);
        let expected = plain_dbscan(&x, eps, min_samples);
        assert_eq!(learner.fit(&x)?.labels(), expected);
        assert_eq!(learner.fit(&to_sparse(&x))?.labels(), expected);
    }
    Ok(())
}

#[test]
fn a_radius_that_covers_all_of_many_rows_takes_linear_memory() {
    for (columns, eps) in [(2, 2.0), (25, 5.0)] {
        let x = Problem::new(0, 50_000, columns, 1).x.map(|cell| cell.rem_euclid(1.0));
        let peak = ml_testkit::peak_memory(|| {
            assert_eq!(Dbscan::new().eps(eps).fit(&x).unwrap().labels(), vec![Some(0); 50_000]);
        });
        assert!(peak < 100 * x.len() as u64, "{peak}");
    }
}

/// Three blobs whose rows alternate, and then one far row.
fn blobs() -> DMatrix<f64> {
    let x = Problem::new(4, 301, 3, 1).x;
    x.map_with_location(|i, _, cell| cell + if i == 300 { 500.0 } else { 30.0 * (i % 3) as f64 })
}

#[test]
fn defaults_find_plain_blobs_in_any_units() -> Result<()> {
    for x in [blobs(), blobs() * 1e-9, blobs().add_scalar(1.7e9)] {
        let (dbscan, hdbscan) = (Dbscan::new().fit(&x)?, Hdbscan::new().fit(&x)?);
        for labels in [dbscan.labels(), hdbscan.labels()] {
            let right = (0..300).filter(|&row| labels[row] == Some(row % 3)).count();
            assert!(right >= 297 && labels[300].is_none(), "{labels:?}");
        }
        let given = Dbscan::new().eps(dbscan.eps()).fit(&x)?;
        assert!(dbscan.eps_was_chosen() && !given.eps_was_chosen());
        assert_eq!(given.labels(), dbscan.labels());
    }
    Ok(())
}

#[test]
fn hdbscan_does_not_depend_on_the_order_of_the_rows() -> Result<()> {
    let x = Problem::new(7, 3000, 2, 4).x.map(|cell| (cell * 16.0).round());
    let reversed = x.select_rows(&(0..3000).rev().collect::<Vec<_>>());
    let (forward, backward) = (Hdbscan::new().fit(&x)?, Hdbscan::new().fit(&reversed)?);
    assert!(forward.n_clusters() > 1);
    assert_eq!(renumbered(backward.labels().iter().rev().copied()), forward.labels());
    Ok(())
}

#[test]
fn one_blob_is_one_cluster_only_if_that_is_allowed() -> Result<()> {
    let (x, learner) = (Problem::new(0, 60, 1, 1).x, Hdbscan::new().min_cluster_size(40));
    assert_eq!(learner.fit(&x)?.n_clusters(), 0);
    assert_eq!(learner.allow_single_cluster(true).fit(&x)?.n_clusters(), 1);
    Ok(())
}

#[test]
fn a_single_cluster_leaves_far_rows_as_noise() -> Result<()> {
    let x = dmatrix![0.0; 1.0; 2.1; 3.3; 4.6; 6.0; 7.5; 1000.0];
    let model = Hdbscan::new().min_samples(2).allow_single_cluster(true).fit(&x)?;
    // From scikit-learn's HDBSCAN(5, min_samples=2, allow_single_cluster=True).
    assert_eq!(model.labels(), [vec![Some(0); 5], vec![None; 3]].concat());
    assert_eq!(model.probabilities(), [1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
    Ok(())
}

#[test]
fn many_duplicates_of_two_rows_are_two_clusters() -> Result<()> {
    let pairs = |rows| DMatrix::from_fn(rows, 2, |row, _| (row % 2) as f64);
    let expected = |rows: usize| (0..rows).map(|row| row % 2);
    let (many, clusters) = (pairs(40_000), expected(40_000).map(Some).collect::<Vec<_>>());
    assert_eq!(Dbscan::new().fit(&many)?.labels(), clusters);
    assert_eq!(Hdbscan::new().fit(&many)?.labels(), clusters);
    for &linkage in Linkage::ALL {
        let model = AgglomerativeClustering::new().linkage(linkage).fit(&pairs(300))?;
        assert_eq!(model.labels(), expected(300).collect::<Vec<_>>());
    }
    Ok(())
}

#[test]
fn wards_tree_is_the_same_beside_many_constant_columns() -> Result<()> {
    let x = Problem::new(4, 333, 3, 3).x;
    let merges =
        |x: &DMatrix<f64>| AgglomerativeClustering::new().fit(x).map(|own| own.merges().to_vec());
    assert_eq!(merges(&x.clone().resize_horizontally(1500, 7.0))?, merges(&x)?);
    Ok(())
}

#[test]
fn single_linkage_of_many_rows_has_the_heights_of_prims_tree() -> Result<()> {
    let x = Problem::new(9, 2500, 3, 3).x.map(|cell| (cell * 32.0).round());
    let gap = |a: usize, b: usize| (0..3).map(|j| (x[(a, j)] - x[(b, j)]).abs()).sum::<f64>();
    let mut outside: Vec<(usize, f64)> = (1..2500).map(|row| (row, gap(0, row))).collect();
    let mut heights = Vec::new();
    while let Some(at) = (0..outside.len()).min_by(|&a, &b| outside[a].1.total_cmp(&outside[b].1)) {
        let (row, height) = outside.swap_remove(at);
        outside.iter_mut().for_each(|other| other.1 = other.1.min(gap(row, other.0)));
        heights.push(height);
    }
    heights.sort_by(f64::total_cmp);
    let model = AgglomerativeClustering::new().linkage(Linkage::Single).p(1.0).fit(&x)?;
    assert_eq!(model.merges().iter().map(|merge| merge.height).collect::<Vec<_>>(), heights);
    Ok(())
}

#[test]
fn cuts_by_count_and_by_height_agree() -> Result<()> {
    for &linkage in Linkage::ALL {
        let learner = AgglomerativeClustering::new().linkage(linkage);
        let model = learner.fit(&blobs())?;
        let height = model.merges()[297].height;
        let expected: Vec<_> = (0..300).map(|row| row % 3).chain([3]).collect();
        assert_eq!(model.cut(4)?, expected);
        assert_eq!(model.cut_at_height(height)?, expected);
        assert_eq!(learner.distance_threshold(height).fit(&blobs())?.labels(), expected);
    }
    Ok(())
}

#[test]
fn too_many_rows_for_a_quadratic_linkage_is_an_error_that_names_the_limit() {
    let x = DMatrix::from_fn(100_001, 1, |row, _| row as f64);
    for linkage in [Linkage::Ward, Linkage::Complete, Linkage::Average] {
        let error = AgglomerativeClustering::new().linkage(linkage).fit(&x).unwrap_err();
        assert!(
            matches!(&error, Error::Limit { what, .. } if what.contains("max_rows")),
            "{error}"
        );
    }
}

#[test]
fn the_chosen_eps_joins_rows_that_rounding_has_put_on_a_grid() -> Result<()> {
    let cell = |row: usize, column: usize| [row % 5 + row / 500 * 20, row / 5 % 5][column] as f64;
    assert_eq!(Dbscan::new().fit(&DMatrix::from_fn(1000, 2, cell))?.n_clusters(), 2);
    let three_values = DMatrix::from_fn(90, 1, |row, _| (row % 3) as f64);
    assert_eq!(Dbscan::new().fit(&three_values)?.n_clusters(), 3);
    Ok(())
}

#[test]
fn links_between_all_rows_change_no_merge() -> Result<()> {
    let x = DMatrix::from_fn(40, 3, |row, j| ((row * row + 1) as f64 * (j + 1) as f64).sin());
    let links = Vec::from_iter((0..40).flat_map(|a| (0..a).map(move |b| [a, b])));
    for &linkage in Linkage::ALL {
        let learner = AgglomerativeClustering::new().n_clusters(5).linkage(linkage);
        let (free, linked) =
            (learner.fit(&x)?, learner.clone().connectivity(links.clone()).fit(&x)?);
        let heights = |model: &AgglomerativeModel| {
            Vec::from_iter(model.merges().iter().map(|own| own.height))
        };
        assert_close(&heights(&linked), &heights(&free), 1e-12);
        assert_eq!(linked.labels(), free.labels());
        assert!(learner.connectivity(vec![[0, 40]]).fit(&x).is_err());
    }
    Ok(())
}
