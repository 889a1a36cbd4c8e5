//! Choosing the rows that early stopping watches.

use std::collections::BTreeSet;

use ml_core::split::{HoldOut, KFold, Split, Splitter};
use ml_core::statistics::UsualWeight;
use ml_core::{Error, Result, Samples, Target};
use ml_tree::engine::RowWeights;

use crate::bootstrap::has_separate_copies;

/// With fewer validation rows than this, the best round is largely chance.
const WANTED_ROWS: f64 = 2000.0;
const MOST_FOLDS: usize = 10;
/// A round's cost grows with columns × trees, so the folds together stay within this many of those.
const MOST_HISTOGRAMS: usize = 1500;
/// A row is dominant if it is unusually heavy and outweighs this share of the table.
const DOMINANT_SHARE: f64 = 0.1;

/// The rows of one run of boosting, each list in order.
#[derive(Default)]
pub(super) struct Fold {
    pub training: Vec<u32>,
    /// The training rows that no round may leave out.
    pub dominant: Vec<u32>,
    /// The validation rows that are not trained on.
    pub held_out: Vec<u32>,
    /// The validation rows, with their weights.
    pub validation: Vec<(u32, f64)>,
}

/// The rows that are to be divided.
pub(super) struct Rows<'a, T> {
    data: &'a Samples<'a, T>,
    weights: &'a RowWeights,
    /// Whether some copies of a row are validated on and the rest trained on.
    deals_copies: bool,
    /// The rows whose error would decide alone when to stop, and whose absence would undo a round.
    dominant: Vec<u32>,
}

impl<'a, T: Target> Rows<'a, T> {
    pub(super) fn new(data: &'a Samples<'a, T>, weights: &'a RowWeights) -> Self {
        let is_unordered = data.times().is_none() && data.groups().is_none();
        let deals_copies = is_unordered && has_separate_copies(data, weights);
        let mut dominant = Vec::new();
        if weights.weights().iter().any(|&weight| weight > 1.0) && !deals_copies {
            let usual = UsualWeight::of(weights.weights().iter().copied());
            let most =
                usual.most.max(DOMINANT_SHARE * usual.mean * weights.sample().count() as f64);
            dominant.extend(weights.sample().filter(|row| row.2 > most).map(|row| row.0));
        }
        Self { data, weights, deals_copies, dominant }
    }

    /// How many can be held out without each other.
    pub(super) fn n_cases(&self) -> u64 {
        match self.deals_copies {
            true => self.weights.total_count(),
            false => self.weights.sample().count() as u64,
        }
    }

    pub(super) fn without_validation(&self) -> Fold {
        let (training, dominant) = (self.weights.present_rows(), self.dominant.clone());
        Fold { training, dominant, ..Fold::default() }
    }

    /// Folds that each validate on the share `fraction` of the rows, for rounds of `width` trees.
    pub(super) fn folds(&self, width: usize, fraction: f64, seed: u64) -> Result<Vec<Fold>> {
        let data = &self.data.clone().with_weights(self.weights.weights().to_vec())?;
        let splits = match data.times() {
            Some(times) => vec![latest(data, times, fraction)?],
            None => at_random(data, self.weights.sample().count(), width, fraction, seed)?,
        };
        let fold = |split: &Split| {
            let mut fold = Fold { dominant: self.dominant.clone(), ..Fold::default() };
            let has = |rows: &[usize], row: u32| rows.binary_search(&(row as usize)).is_ok();
            for (row, count, weight) in self.weights.sample() {
                if self.dominant.binary_search(&row).is_ok() {
                    fold.training.push(row);
                } else if self.deals_copies && count > 1 {
                    fold.training.push(row);
                    fold.validation.push((row, weight * fraction));
                } else if has(&split.test, row) {
                    fold.held_out.push(row);
                    fold.validation.push((row, weight));
                } else if data.times().is_none() || has(&split.train, row) {
                    fold.training.push(row);
                }
            }
            fold
        };
        let mut folds: Vec<Fold> = splits.iter().map(fold).collect();
        folds.retain(|fold| !fold.validation.is_empty());
        if folds.iter().all(|fold| fold.held_out.is_empty()) {
            // They are all the same.
            folds.truncate(1);
        }
        Ok(folds)
    }
}

fn at_random<T: Target>(
    data: &Samples<'_, T>,
    n_rows: usize,
    width: usize,
    fraction: f64,
    seed: u64,
) -> Result<Vec<Split>> {
    let affordable = (MOST_HISTOGRAMS / (data.ncols() * width)).min(MOST_FOLDS);
    let wanted = ((WANTED_ROWS / (n_rows as f64 * fraction)).ceil() as usize).min(affordable);
    // There may be too few rows or groups for the folds, and yet enough for one split.
    if wanted > 1
        && let Ok(mut folds) =
            KFold::stratified(fraction.recip().round() as usize).seed(seed).split(data)
    {
        folds.truncate(wanted);
        return Ok(folds);
    }
    HoldOut::stratified(fraction).seed(seed).split(data)
}

/// Validates on the latest rows. Rows of equal time stay together, and earlier rows of a group under
/// validation are left out.
fn latest<T: Target>(data: &Samples<'_, T>, times: &[f64], fraction: f64) -> Result<Split> {
    let rows = || (0..data.nrows()).filter(|&row| data.weight(row) > 0.0);
    let mut sorted: Vec<f64> = rows().map(|row| times[row]).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let ideal = sorted.len() - ((sorted.len() as f64 * fraction) as usize).max(1);
    let start = sorted[ideal..].iter().find(|&&time| time > sorted[0]);
    let (test, mut train): (Vec<_>, Vec<_>) =
        rows().partition(|&row| start.is_some_and(|&start| times[row] >= start));
    if let Some(groups) = data.groups() {
        let tested: BTreeSet<usize> = test.iter().map(|&row| groups[row]).collect();
        let apart: Vec<_> =
            train.iter().copied().filter(|&row| !tested.contains(&groups[row])).collect();
        // Where most groups run through the whole period, as in a panel, time alone divides the rows.
        if 2 * apart.len() >= train.len() {
            train = apart;
        }
    }
    if test.is_empty() {
        let message = "early stopping needs rows of at least two different times";
        return Err(Error::Degenerate(message.to_owned()));
    }
    Ok(Split { train, test })
}
