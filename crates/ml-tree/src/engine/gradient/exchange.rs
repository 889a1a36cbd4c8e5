//! What passes between a growing tree and the parts of its rows. Each sum is exact, so the tree is the same
//! however the rows are divided.

use ml_core::Result;
use serde::{Deserialize, Serialize};

use super::Histogram;
use super::histogram::Sums;
use super::size::Size;
use super::split::Judge;
use crate::engine::ExactSum;
use crate::engine::column::Cut;

/// Rows of a growing tree that are on disk or on other machines.
pub trait Elsewhere: Sync {
    /// Passes on a split, at the latest before the next histograms are asked for.
    fn split(&self, split: Split);

    /// The histograms of the `branches`. Each call costs a pass over the disk, or a round trip.
    fn histograms(&self, branches: &[usize]) -> Result<Histograms>;
}

/// The sizes of the derivatives of the training rows, which settle the units of fixed point.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sizes {
    pub(super) gradients: Size,
    pub(super) hessians: Size,
    pub(super) count: u64,
}

impl Sizes {
    /// Those of two sets of rows.
    #[must_use]
    pub fn plus(mut self, other: Self) -> Self {
        self.gradients = self.gradients.plus(other.gradients);
        self.hessians = self.hessians.plus(other.hessians);
        self.count += other.count;
        self
    }
}

/// The units and features of a tree.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Start {
    pub(super) judge: Judge,
    pub(super) most_count: u32,
    pub(super) has_noise: bool,
    /// The features, in order, unless it uses all.
    pub features: Option<Vec<usize>>,
}

/// The sums of the training rows in fixed point.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Totals {
    pub(super) sums: Sums,
    /// If splits get noise, the squared gradients, each counted by its weight.
    pub(super) squares: ExactSum,
}

impl Totals {
    /// Those of two sets of rows.
    #[must_use]
    pub fn plus(mut self, other: Self) -> Self {
        self.sums += other.sums;
        self.squares += &other.squares;
        self
    }
}

/// The division of a branch into the next two.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Split {
    pub(super) parent: usize,
    /// The feature that it reads.
    pub feature: usize,
    pub(super) cut: Cut,
}

/// For some branches, the sums of the training rows with each code.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Histograms(pub(super) Vec<Histogram>);

impl Histograms {
    /// Those of two sets of rows.
    #[must_use]
    pub fn plus(mut self, other: Self) -> Self {
        if self.0.is_empty() {
            return other;
        }
        for (own, other) in self.0.iter_mut().flatten().zip(other.0.iter().flatten()) {
            own.iter_mut().zip(other).for_each(|(sums, &other)| *sums += other);
        }
        self
    }
}
