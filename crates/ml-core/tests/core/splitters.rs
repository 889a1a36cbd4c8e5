use std::collections::BTreeSet;

use ml_core::prelude::*;
use ml_core::split::{Split, inner_splits};
use ml_testkit::config;
use proptest::collection::vec;
use proptest::prelude::*;

fn assert_partition(splits: &[Split], rows: usize) {
    let mut tested: Vec<_> = splits.iter().flat_map(|split| split.test.clone()).collect();
    tested.sort_unstable();
    assert!(tested.into_iter().eq(0..rows), "each row must be validated once");
    for Split { train, test } in splits {
        assert!(!test.is_empty() && train.len() + test.len() == rows);
        assert!(train.iter().all(|row| !test.contains(row)));
    }
}

fn range(counts: impl Iterator<Item = usize> + Clone) -> usize {
    counts.clone().max().unwrap() - counts.min().unwrap()
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn stratified_folds_are_even(labels in vec(0..4_usize, 30..90), folds in 2..8_usize, seed: u64) {
        let x = DMatrix::<f64>::zeros(labels.len(), 1);
        let splits = KFold::stratified(folds).seed(seed).split(Dataset::classification(&x, &labels)?.samples())?;
        assert_partition(&splits, labels.len());
        prop_assert!(range(splits.iter().map(|split| split.test.len())) <= 1);
        for class in 0..4 {
            let count = |split: &Split| split.test.iter().filter(|&&row| labels[row] == class).count();
            prop_assert!(range(splits.iter().map(count)) <= 1);
        }
    }

    #[test]
    fn every_splitter_keeps_groups_whole(rows in vec((0..2, 0..12), 60..90), seed: u64) {
        let (labels, groups): (Vec<i32>, Vec<i32>) = rows.into_iter().unzip();
        let x = DMatrix::<f64>::zeros(labels.len(), 1);
        let data = Dataset::classification(&x, &labels)?.groups(&groups)?;
        let mut splits = HoldOut::stratified(0.3).seed(seed).split(&data)?;
        prop_assert!((splits[0].test.len() as f64 / labels.len() as f64 - 0.3).abs() < 0.1);
        for k_fold in [KFold::new(4), KFold::stratified(4), KFold::grouped(4)] {
            let folds = k_fold.seed(seed).split(&data)?;
            assert_partition(&folds, labels.len());
            splits.extend(folds);
        }
        for Split { train, test } in splits {
            let groups_of = |rows: Vec<usize>| rows.iter().map(|&row| groups[row]).collect::<BTreeSet<_>>();
            prop_assert!(groups_of(train).is_disjoint(&groups_of(test)));
        }
    }

    #[test]
    fn forward_splits_train_on_the_past(times in vec((0..15).prop_map(f64::from), 40..60)) {
        let x = DMatrix::<f64>::zeros(times.len(), 1);
        let data = Dataset::unsupervised(&x)?.times(&times)?;
        let splits = ForwardSplit::new(4).split(&data)?;
        prop_assert_eq!(splits.len(), 4);
        for Split { train, test } in splits {
            prop_assert!(!train.is_empty() && !test.is_empty());
            prop_assert!(train.iter().all(|&a| test.iter().all(|&b| times[a] < times[b])));
        }
    }
}

#[test]
fn all_344_rows_are_validated_once() -> Result<()> {
    let x = DMatrix::<f64>::zeros(344, 1);
    assert_partition(&KFold::new(5).split(Dataset::unsupervised(&x)?.samples())?, 344);
    Ok(())
}

#[test]
fn a_hold_out_has_its_share_of_each_class() -> Result<()> {
    let x = DMatrix::<f64>::zeros(100, 1);
    let data = Dataset::classification(&x, &(0..100).map(|row| row < 20).collect::<Vec<_>>())?;
    let split = HoldOut::stratified(0.25).split_once(&data)?;
    assert_eq!(data.select(&split.test)?.class_totals(), [20.0, 5.0]);
    assert_eq!(HoldOut::new(0.07).split_once(&data)?.test.len(), 7);
    Ok(())
}

#[test]
fn every_fold_keeps_the_whole_class_list() -> Result<()> {
    let x = DMatrix::<f64>::zeros(11, 1);
    let data = Dataset::classification(&x, &"aaaaabbbbbc".chars().collect::<Vec<_>>())?;
    for split in KFold::stratified(3).split(&data)? {
        assert_eq!(data.select(&split.train)?.classes(), ['a', 'b', 'c']);
    }
    Ok(())
}

#[test]
fn impossible_splits_are_refused() -> Result<()> {
    let x = DMatrix::<f64>::zeros(4, 1);
    let data = Dataset::unsupervised(&x)?;
    for k_fold in [KFold::new(1), KFold::new(usize::MAX), KFold::grouped(2)] {
        assert!(k_fold.split(&data).is_err());
    }
    assert!(HoldOut::new(1.0).split(&data).is_err());
    assert!(KFold::new(3).split(data.groups(&[0, 0, 1, 1])?.samples()).is_err());
    Ok(())
}

#[test]
fn repeats_columns_gaps_and_single_rows() -> Result<()> {
    let x = DMatrix::from_fn(12, 1, |row, _| (row / 9) as f64);
    let data = Dataset::unsupervised(&x)?.categories(&[0])?;
    let splits = KFold::stratified_by_column(3, 0).repeats(2).split(&data)?;
    splits.chunks(3).for_each(|repeat| assert_partition(repeat, 12));
    assert_ne!(splits[..3], splits[3..]);
    assert!(splits.iter().all(|split| split.test.iter().filter(|&&row| row >= 9).count() == 1));
    assert_eq!(ForwardSplit::new(1).gap(2.0).split(&data)?[0].train, [0, 1, 2, 3]);
    assert!(LeaveOneOut.split(&data)?.iter().zip(0..).all(|(split, row)| split.test == [row]));
    let grouped = data.groups(&[0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 2])?;
    assert_eq!(LeaveOneOut.split(&grouped)?[1].test, [3, 4, 5, 6]);
    Ok(())
}

#[test]
fn splits_that_would_fill_the_memory_are_refused() -> Result<()> {
    let x = DMatrix::<f64>::zeros(200_000, 1);
    let data = Dataset::unsupervised(&x)?;
    let many = [KFold::new(200_000).split(&data), ForwardSplit::new(199_999).split(&data)];
    let groups: Vec<usize> = (0..200_000).map(|row| row % 10_000).collect();
    for splits in many.into_iter().chain([LeaveOneOut.split(data.groups(&groups)?.samples())]) {
        assert!(splits.unwrap_err().to_string().contains("splits times rows"));
    }
    Ok(())
}

#[test]
fn inner_folds_adapt_to_times_and_groups() -> Result<()> {
    let x = DMatrix::<f64>::zeros(12, 1);
    let plain = Dataset::unsupervised(&x)?.samples().clone();
    assert_eq!(inner_splits(&plain, usize::MAX, 0)?.len(), 12);
    assert!(inner_splits(&plain, 1, 0).is_err());
    let timed = plain.with_times((0..12).map(|row| f64::from(row / 4)).collect())?;
    assert_eq!(inner_splits(&timed, 5, 0)?, ForwardSplit::new(2).split(&timed)?);
    // Every group runs through the whole period, so no earlier row is free to train on.
    let panel = timed.with_groups((0..12).map(|row| row % 4).collect())?;
    assert_eq!(inner_splits(&panel, 5, 0)?, KFold::grouped(4).split(&panel)?);
    Ok(())
}
