//! Dealing rows into parts of given shares, keeping groups whole and strata in proportion.

use rand::seq::SliceRandom;

use crate::random::Generator;
use crate::{ColumnKind, Error, Result, Samples, Target, TargetView, check};

/// What each part gets its share of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Strata {
    None,
    Target,
    Column(usize),
}

/// Rows reduced to what matters for dealing them.
pub(super) struct Deck<'a> {
    /// The stratum of each row, from `0..n_strata`.
    strata: Vec<usize>,
    n_strata: usize,
    groups: Option<&'a [usize]>,
    weights: Option<&'a [f64]>,
}

impl<'a> Deck<'a> {
    pub(super) fn new<T: Target>(data: &'a Samples<'_, T>, by: Strata) -> Result<Self> {
        let (nrows, stratify) = (data.nrows(), by == Strata::Target);
        let strata = match data.target().view() {
            _ if let Strata::Column(column) = by => column_strata(data, column)?,
            TargetView::Classes(y) if stratify => y.indices().to_vec(),
            TargetView::PartialClasses(y) if stratify => {
                y.indices().iter().map(|class| class.unwrap_or(y.n_classes())).collect()
            }
            TargetView::Numbers(y) if stratify => rank_bins(y.values()),
            _ => vec![0; nrows],
        };
        let n_strata = strata.iter().max().map_or(0, |last| last + 1);
        Ok(Self { strata, n_strata, groups: data.groups(), weights: data.weights() })
    }

    /// The part that each row goes to. Every part gets a row with weight.
    pub(super) fn deal(&self, shares: &[f64], mut generator: Generator) -> Result<Vec<usize>> {
        // A row without weight counts as no row, so it must not take a real row's place.
        let has_weight = |&row: &usize| self.weights.is_none_or(|weights| weights[row] > 0.0);
        let mut rows: Vec<usize> = (0..self.strata.len()).filter(has_weight).collect();
        let Some(groups) = self.groups else {
            enough("rows", rows.len(), shares.len())?;
            rows.shuffle(&mut generator);
            rows.sort_by_key(|&row| self.strata[row]);
            return Ok(self.deal_rows(&rows, shares));
        };
        rows.sort_by_key(|&row| (groups[row], self.strata[row]));
        let mut members: Vec<&[usize]> = rows.chunk_by(|&a, &b| groups[a] == groups[b]).collect();
        enough("groups", members.len(), shares.len())?;
        members.shuffle(&mut generator);
        Ok(self.deal_groups(groups, members, shares))
    }

    /// Gives each part its quota of the rows, evenly spaced along them and so along each stratum.
    fn deal_rows(&self, rows: &[usize], shares: &[f64]) -> Vec<usize> {
        let mut turns: Vec<(f64, usize)> = Vec::with_capacity(rows.len());
        // Equal parts take strict turns, so that their counts of a stratum differ by at most 1.
        let equal_shares = shares.iter().all(|&share| share == shares[0]);
        for (part, quota) in quotas(rows.len(), shares).into_iter().enumerate() {
            let spacing = if equal_shares { 1.0 } else { 1.0 / quota as f64 };
            turns.extend((0..quota).map(|turn| ((turn as f64 + 0.5) * spacing, part)));
        }
        turns.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut parts = vec![shares.len() - 1; self.strata.len()];
        rows.iter().zip(turns).for_each(|(&row, (_, part))| parts[row] = part);
        parts
    }

    /// Gives each group, largest first, to the part that has the least of its share of those strata.
    fn deal_groups(
        &self,
        groups: &[usize],
        mut members: Vec<&[usize]>,
        shares: &[f64],
    ) -> Vec<usize> {
        members.sort_by_key(|rows| std::cmp::Reverse(rows.len()));
        let mut totals = vec![0.0; self.n_strata];
        members.iter().copied().flatten().for_each(|&row| totals[self.strata[row]] += 1.0);
        let mut held = vec![vec![0.0; self.n_strata]; shares.len()];
        let mut sizes = vec![0.0; shares.len()];
        let mut part_of_group = Vec::with_capacity(members.len());
        for (dealt, rows) in members.iter().enumerate() {
            let by_stratum = || rows.chunk_by(|&a, &b| self.strata[a] == self.strata[b]);
            // The growth in Σ held² / (share · total²), which is least when all are in proportion.
            let strain = |part: usize| -> f64 {
                let growth = |run: &[usize]| {
                    let (stratum, added) = (self.strata[run[0]], run.len() as f64);
                    added * (2.0 * held[part][stratum] + added)
                        / (totals[stratum] * totals[stratum])
                };
                by_stratum().map(growth).sum::<f64>() / shares[part]
            };
            let empty_parts = sizes.iter().filter(|&&size| size == 0.0).count();
            let must_fill = members.len() - dealt <= empty_parts;
            let part = (0..shares.len())
                .filter(|&part| !must_fill || sizes[part] == 0.0)
                .map(|part| (strain(part), sizes[part] / shares[part], part))
                .min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)))
                .map_or(0, |best| best.2);
            by_stratum().for_each(|run| held[part][self.strata[run[0]]] += run.len() as f64);
            sizes[part] += rows.len() as f64;
            part_of_group.push((groups[rows[0]], part));
        }
        part_of_group.sort_unstable();
        let part_of = |group: &usize| match part_of_group.binary_search_by_key(group, |g| g.0) {
            Ok(found) => part_of_group[found].1,
            Err(_) => shares.len() - 1,
        };
        groups.iter().map(part_of).collect()
    }
}

fn enough(what: &str, count: usize, parts: usize) -> Result<()> {
    if count >= parts {
        return Ok(());
    }
    Err(Error::Degenerate(format!(
        "{parts} parts need at least {parts} {what}, but there are {count}"
    )))
}

/// Whole numbers, each at least 1, that sum to `count` and follow `shares`. Earlier parts round up.
fn quotas(count: usize, shares: &[f64]) -> Vec<usize> {
    let mut left = count;
    let quota = |part: usize| {
        let ideal = left as f64 * shares[part] / shares[part..].iter().sum::<f64>();
        // The slack keeps a product such as 0.07 × 100 from rounding up to 8.
        let quota = ((ideal - 1e-6).ceil() as usize).clamp(1, left - (shares.len() - 1 - part));
        left -= quota;
        quota
    };
    (0..shares.len()).map(quota).collect()
}

/// Strata for a numeric target: up to ten bins of consecutive ranks. Equal values share a bin.
fn rank_bins(values: &[f64]) -> Vec<usize> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let bins = (values.len() / 10).clamp(1, 10);
    let rank = |value: &f64| sorted.partition_point(|other| other.total_cmp(value).is_lt());
    values.iter().map(|value| rank(value) * bins / values.len()).collect()
}

/// Missing cells form a stratum of their own.
fn column_strata<T: Target>(data: &Samples<'_, T>, column: usize) -> Result<Vec<usize>> {
    check::between("the column to stratify by", column, 0, data.ncols() - 1)?;
    let mut cells = vec![0.0; data.nrows()];
    for (row, cell) in cells.iter_mut().enumerate() {
        data.x().for_each_stored(row, |j, value| {
            if j == column {
                *cell = value
            }
        });
    }
    let strata = match data.kinds().get(column) {
        ColumnKind::Category { .. } => cells.iter().map(|&code| code as usize).collect(),
        _ => rank_bins(&cells),
    };
    Ok(strata
        .iter()
        .zip(&cells)
        .map(|(stratum, cell)| if cell.is_nan() { 0 } else { stratum + 1 })
        .collect())
}
