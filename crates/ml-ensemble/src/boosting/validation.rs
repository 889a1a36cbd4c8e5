//! Choosing the rows that early stopping watches.
//!
//! Each row has a place: the number of the fold that holds it out, or one of the constants here.

use std::collections::BTreeSet;

use ml_core::split::{HoldOut, KFold, Split, Splitter};
use ml_core::{Error, Result, Samples, Target};
use ml_tree::engine::{ExactSum, chance};
use serde::{Deserialize, Serialize};

use super::part::{Census, Part};

/// Some copies of the row are validated on in every fold, and it is also trained on.
pub(super) const SHARED: u8 = 251;
/// Its error would decide alone when to stop, and its absence would undo a round. So it is always trained on.
pub(super) const DOMINANT: u8 = 252;
pub(super) const TRAINED: u8 = 253;
/// It is trained on only where nothing is held out.
pub(super) const SKIPPED: u8 = 254;
/// It has no weight.
pub(super) const ABSENT: u8 = 255;

/// With fewer validation rows than this, the best round is largely chance.
const WANTED_ROWS: f64 = 2000.0;
const MOST_FOLDS: usize = 10;
/// A round's cost grows with columns × trees, so the folds together stay within this many of those.
const MOST_HISTOGRAMS: usize = 1500;

/// The share of the rows that each fold validates on, and how many folds would be of use.
#[derive(Debug, Clone, Copy)]
pub(super) struct Wanted {
    pub fraction: f64,
    pub n_folds: usize,
    pub seed: u64,
}

impl Wanted {
    /// For rounds that build so many `histograms`.
    pub(super) fn new(fraction: f64, nrows: u64, histograms: usize, seed: u64) -> Self {
        let affordable =
            (MOST_HISTOGRAMS / histograms).min(MOST_FOLDS).min(fraction.recip().round() as usize);
        let n_folds =
            ((WANTED_ROWS / (nrows as f64 * fraction)).ceil() as usize).min(affordable).max(1);
        Self { fraction, n_folds, seed }
    }

    /// Half as many folds of twice the size, if there are many small ones. They find as good a number of rounds, sooner.
    pub(super) fn paired(self) -> Self {
        match self.n_folds > MOST_FOLDS / 2 && self.fraction * MOST_FOLDS as f64 <= 1.0 {
            true => Self { fraction: 2.0 * self.fraction, n_folds: self.n_folds / 2, ..self },
            false => self,
        }
    }
}

/// Folds that follow from a row's number among those of its class.
///
/// The rows line up class after class, and are cut into blocks that have a row for each fold. Each block is turned by
/// a random angle. So every fold has its share of each class, and no part needs more than counts from the others.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Lottery {
    /// For each part, its first row and the place in that line of its first of each class.
    starts: Vec<(u64, Vec<u64>)>,
    block: u64,
    /// The rows of a block that a fold takes.
    width: f64,
    seed: u64,
}

impl Lottery {
    pub(super) fn new(Wanted { fraction, n_folds, seed }: Wanted, census: &Census) -> Self {
        let (mut starts, mut next, nrows) = (census.parts.clone(), 0, census.nrows());
        starts.sort_unstable();
        for class in 0..starts.first().map_or(0, |part| part.1.len()) {
            starts.iter_mut().for_each(|part| next += std::mem::replace(&mut part.1[class], next));
        }
        let block = (fraction.min(1.0 - fraction).recip().round() as u64).min(nrows).max(1);
        let width = match n_folds {
            1 if nrows >= 4 * block => fraction * block as f64,
            // Few rows must leave one on each side.
            _ if fraction > 0.5 => block as f64 - 1.0,
            _ => 1.0,
        };
        Self { starts, block, width, seed: ml_core::random::task_seed(seed, 0) }
    }

    fn places(&self, part: &Part<'_>, n_folds: usize) -> Vec<u8> {
        let mut places = vec![TRAINED; part.nrows()];
        let Some((_, next)) = self.starts.iter().find(|own| own.0 == part.first) else {
            return places;
        };
        let mut next = next.clone();
        for row in part.present() {
            let n_classes = next.len();
            let place = &mut next[part.class_of(row, n_classes)];
            let bits = chance(self.seed, *place / self.block);
            let turned = (*place + (bits >> 32)) % self.block;
            let fold = (turned as f64 + f64::from(bits as u32) / 2_f64.powi(32)) / self.width;
            places[row] = if fold < n_folds as f64 { fold as u8 } else { TRAINED };
            *place += 1;
        }
        places
    }
}

/// How rows get their places.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Deal {
    pub n_folds: usize,
    /// Without it, rows keep any places that they have.
    pub lottery: Option<Lottery>,
    /// A heavier row is dominant.
    pub most_weight: f64,
    /// In a cross-tabulation, the share of a row's copies that is validated on.
    pub shared_fraction: Option<f64>,
}

impl Deal {
    /// Gives the weight that each fold holds out, then that of the shared rows, and then that of all.
    pub(super) fn apply(&self, part: &mut Part<'_>) -> Vec<ExactSum> {
        if let Some(lottery) = &self.lottery {
            part.places = lottery.places(part, self.n_folds);
        }
        part.places.resize(part.nrows(), TRAINED);
        part.shared_fraction = self.shared_fraction.unwrap_or(0.0);
        let mut sums = vec![ExactSum::default(); self.n_folds + 2];
        for (row, place) in part.places.iter_mut().enumerate() {
            let weight = part.weights.weight(row);
            *place = match (part.weights.count(row), self.shared_fraction) {
                (0, _) => ABSENT,
                (2.., Some(_)) => SHARED,
                (_, None) if weight > self.most_weight => DOMINANT,
                _ => *place,
            };
            match *place {
                SHARED => sums[self.n_folds].add(weight),
                fold if usize::from(fold) < self.n_folds => sums[usize::from(fold)].add(weight),
                _ => {}
            }
            sums[self.n_folds + 1].add(weight);
        }
        sums
    }

    /// The folds that have rows on both sides, given what all parts answered.
    pub(super) fn folds(&self, weights: &[f64]) -> Vec<u8> {
        let (held_out, [shared, all]) =
            (&weights[..self.n_folds], [0, 1].map(|at| weights[self.n_folds + at]));
        let mut folds = Vec::from_iter((0..self.n_folds as u8).filter(|&fold| {
            held_out[usize::from(fold)] + shared > 0.0 && held_out[usize::from(fold)] < all
        }));
        if held_out.iter().all(|&weight| weight == 0.0) {
            // They are all the same.
            folds.truncate(1);
        }
        folds
    }
}

/// The places of rows that have times or groups.
pub(super) fn by_time_or_group<T: Target>(
    data: &Samples<'_, T>,
    wanted: Wanted,
) -> Result<Vec<u8>> {
    let Wanted { fraction, n_folds, seed } = wanted;
    let folds = || KFold::stratified(fraction.recip().round() as usize).seed(seed).split(data);
    let splits = match data.times() {
        Some(times) => vec![latest(data, times, fraction)?],
        // There may be too few groups for the folds, and yet enough for one split.
        None if n_folds > 1
            && let Ok(folds) = folds() =>
        {
            folds
        }
        None => HoldOut::stratified(fraction).seed(seed).split(data)?,
    };
    let mut places = vec![if data.times().is_some() { SKIPPED } else { TRAINED }; data.nrows()];
    splits[0].train.iter().for_each(|&row| places[row] = TRAINED);
    for (fold, split) in (0..).zip(&splits).take(n_folds) {
        split.test.iter().for_each(|&row| places[row] = fold);
    }
    Ok(places)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_many_small_folds_are_paired() {
        let paired = |fraction, nrows| {
            let Wanted { fraction, n_folds, .. } = Wanted::new(fraction, nrows, 20, 0).paired();
            (n_folds, fraction)
        };
        assert_eq!(paired(0.1, 2000), (5, 0.2));
        assert_eq!(paired(0.15, 2000), (7, 0.15));
        assert_eq!(paired(0.1, 4000), (5, 0.1));
    }
}
