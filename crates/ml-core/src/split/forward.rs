//! Validation forward in time.

use super::{Split, Splitter};
use crate::{Error, Result, Samples, Target, check};

/// Cuts the rows by time into one block more than there are folds, and validates on each block but
/// the first, training on all that came before it.
///
/// Rows are ordered by the dataset's times, or else as they stand. Rows of equal time stay in one
/// block. If the rows are grouped, earlier rows of a group under validation are left out of training.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ForwardSplit {
    folds: usize,
    gap: f64,
}

impl ForwardSplit {
    /// Validates on `folds` successive blocks.
    pub fn new(folds: usize) -> Self {
        Self { folds, gap: 0.0 }
    }

    /// Trains only on rows that are more than `gap` before the block, in the units of the times, or in
    /// rows if there are none.
    #[must_use]
    pub fn gap(self, gap: f64) -> Self {
        Self { gap, ..self }
    }
}

impl Splitter for ForwardSplit {
    fn split<T: Target>(&self, data: &Samples<'_, T>) -> Result<Vec<Split>> {
        check::at_least("the number of folds", self.folds, 1)?;
        check::non_negative("the gap", self.gap)?;
        let time = |row: usize| data.times().map_or(row as f64, |times| times[row]);
        let mut order: Vec<usize> = (0..data.nrows()).filter(|&i| data.weight(i) > 0.0).collect();
        order.sort_by(|&a, &b| time(a).total_cmp(&time(b)));
        let cuts: Vec<usize> =
            (1..order.len()).filter(|&at| time(order[at - 1]) < time(order[at])).collect();
        if cuts.len() < self.folds {
            let expected = format!("below the number of distinct times, {}", cuts.len() + 1);
            return Err(Error::parameter("the number of folds", self.folds, expected));
        }
        super::check_size(self.folds, order.len())?;
        let mut bounds = Vec::new();
        let mut first_free = 0;
        for fold in 0..self.folds {
            let ideal = order.len() * (fold + 1) / (self.folds + 1);
            let last_free = cuts.len() - (self.folds - fold);
            let cut = cuts.partition_point(|&at| at < ideal).clamp(first_free, last_free);
            bounds.push(cuts[cut]);
            first_free = cut + 1;
        }
        bounds.push(order.len());
        let split = |block: &[usize]| {
            let start = time(order[block[0]]);
            let earlier = order[..block[0]].partition_point(|&row| start - time(row) > self.gap);
            split_apart(&order[..earlier], &order[block[0]..block[1]], data.groups())
        };
        bounds.windows(2).map(split).collect()
    }
}

fn split_apart(earlier: &[usize], block: &[usize], groups: Option<&[usize]>) -> Result<Split> {
    let (mut train, mut test) = (earlier.to_vec(), block.to_vec());
    if let Some(groups) = groups {
        let tested: std::collections::BTreeSet<_> = test.iter().map(|&row| groups[row]).collect();
        train.retain(|&row| !tested.contains(&groups[row]));
    }
    if train.is_empty() {
        let message = "every earlier row is within the gap or shares a group with a later one, so none is left to train on";
        return Err(Error::Degenerate(message.to_owned()));
    }
    train.sort_unstable();
    test.sort_unstable();
    Ok(Split { train, test })
}
