//! Metrics of how scores order the rows within each group, such as the results of each search.
//!
//! Rows with equal scores count as the mean over all their orders (McSherry and Najork, 2008).

use ml_core::{Error, Result, check};

/// A measure from 0 to 1 of one group's order, from the highest score down. Higher is better.
///
/// The truth is a grade of at least 0, and a row is relevant if that is above 0. A group without a relevant row has
/// no value, and is left out of means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RankingMetric {
    /// The sum over so many top places of (2^grade − 1) / log₂(1 + place), as a share of the greatest possible.
    Ndcg(usize),
    /// The mean, over the relevant rows, of the share of relevant rows down to each.
    AveragePrecision,
    /// 1 over the place of the first relevant row.
    ReciprocalRank,
}

impl RankingMetric {
    /// Each group that has a value, in order, with that value. A group's rows may stand anywhere.
    pub fn by_group(
        self,
        truth: &[f64],
        scores: &[f64],
        groups: &[usize],
    ) -> Result<Vec<(usize, f64)>> {
        check::count("scores, one for each row", truth.len(), scores.len())?;
        check::count("groups, one for each row", truth.len(), groups.len())?;
        if let Self::Ndcg(k) = self {
            check::at_least("the K of ndcg@K", k, 1)?;
        }
        if let Some(row) = truth.iter().position(|grade| !(0.0..=f64::MAX).contains(grade)) {
            let expected = "at least 0, as a grade of relevance";
            return Err(Error::Row { what: "target", row, value: truth[row], expected });
        }
        if scores.iter().any(|score| score.is_nan()) {
            return Err(Error::Degenerate("a score is NaN".to_owned()));
        }
        let mut rows = Vec::from_iter(0..truth.len());
        rows.sort_by(|&a, &b| groups[a].cmp(&groups[b]).then(scores[b].total_cmp(&scores[a])));
        let of_group = |rows: &[usize]| {
            let ties = rows.chunk_by(|&a, &b| scores[a] == scores[b]);
            let ties =
                Vec::from_iter(ties.map(|tied| Vec::from_iter(tied.iter().map(|&row| truth[row]))));
            let value = match self {
                Self::Ndcg(k) => normalised_gain(&ties, k),
                Self::AveragePrecision => average_precision(&ties),
                Self::ReciprocalRank => reciprocal_rank(&ties),
            };
            rows.iter().any(|&row| truth[row] > 0.0).then_some((groups[rows[0]], value.min(1.0)))
        };
        Ok(rows.chunk_by(|&a, &b| groups[a] == groups[b]).filter_map(of_group).collect())
    }

    /// The mean over the groups.
    pub fn mean(self, truth: &[f64], scores: &[f64], groups: &[usize]) -> Result<f64> {
        match self.by_group(truth, scores, groups)? {
            values if values.is_empty() => {
                Err(Error::Degenerate("no group has a row with a grade above 0".to_owned()))
            }
            values => Ok(values.iter().map(|own| own.1).sum::<f64>() / values.len() as f64),
        }
    }
}

/// The mean [NDCG](RankingMetric::Ndcg) of the top `k` rows of each group.
///
/// ```
/// // The first group is in order. In the second, the relevant row is as likely first as second.
/// let found = ml_eval::ndcg(&[2.0, 0.0, 1.0, 0.0], &[0.9, 0.1, 0.5, 0.5], &[7, 7, 8, 8], 1)?;
/// assert_eq!(found, 0.75);
/// # Ok::<(), ml_eval::prelude::Error>(())
/// ```
pub fn ndcg(truth: &[f64], scores: &[f64], groups: &[usize], k: usize) -> Result<f64> {
    RankingMetric::Ndcg(k).mean(truth, scores, groups)
}

/// The mean over the groups of the [average precision](RankingMetric::AveragePrecision).
pub fn mean_average_precision(truth: &[f64], scores: &[f64], groups: &[usize]) -> Result<f64> {
    RankingMetric::AveragePrecision.mean(truth, scores, groups)
}

/// The mean over the groups of the [reciprocal rank](RankingMetric::ReciprocalRank).
pub fn mean_reciprocal_rank(truth: &[f64], scores: &[f64], groups: &[usize]) -> Result<f64> {
    RankingMetric::ReciprocalRank.mean(truth, scores, groups)
}

/// `ties` has the grades of each run of equal scores.
fn normalised_gain(ties: &[Vec<f64>], k: usize) -> f64 {
    let mut best = ties.concat();
    best.sort_unstable_by(|a, b| b.total_cmp(a));
    // In units of 2 to the greatest grade, so that none overflows.
    let gain =
        |&grade: &f64| (grade - best[0]).exp2() * -(-grade * std::f64::consts::LN_2).exp_m1();
    let sum = |gains: &mut dyn Iterator<Item = f64>| -> f64 {
        gains.take(k).zip(2_u32..).map(|(gain, place)| gain / f64::from(place).log2()).sum()
    };
    let mean = |tied: &Vec<f64>| {
        std::iter::repeat_n(tied.iter().map(gain).sum::<f64>() / tied.len() as f64, tied.len())
    };
    sum(&mut ties.iter().flat_map(mean)) / sum(&mut best.iter().map(gain))
}

/// The number of rows in each run of ties, and of relevant ones.
fn counts(ties: &[Vec<f64>]) -> impl Iterator<Item = (usize, f64)> {
    ties.iter().map(|tied| (tied.len(), tied.iter().filter(|&&grade| grade > 0.0).count() as f64))
}

fn average_precision(ties: &[Vec<f64>]) -> f64 {
    let (mut above, mut found, mut sum) = (0, 0.0, 0.0);
    for (size, relevant) in counts(ties) {
        // If a row of the run is relevant, each other one is with this chance.
        let others = (relevant - 1.0) / (size - 1).max(1) as f64;
        let precision = |at: usize| (found + 1.0 + at as f64 * others) / (above + at + 1) as f64;
        sum += relevant / size as f64 * (0..size).map(precision).sum::<f64>();
        (above, found) = (above + size, found + relevant);
    }
    sum / found
}

fn reciprocal_rank(ties: &[Vec<f64>]) -> f64 {
    let chances = counts(ties)
        .flat_map(|(size, relevant)| (0..size).map(move |at| relevant / (size - at) as f64));
    let (mut none_yet, mut sum) = (1.0, 0.0);
    for (place, chance) in (1_u32..).zip(chances) {
        sum += none_yet * chance / f64::from(place);
        none_yet *= 1.0 - chance;
    }
    sum
}
