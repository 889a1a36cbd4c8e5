//! What row weights mean to a tree.

use ml_core::settings::Parameter;
use ml_core::statistics::UsualWeight;
use ml_core::{ClassSets, ClassWeight, Classes, Error, Result, Samples, Target};
use serde::{Deserialize, Serialize};

/// Counts stop here, so that `f32` holds them exactly. Heavier rows keep their full weight.
const MOST_COPIES: f64 = (1 << 24) as f64;
/// Keeps products of weights from underflowing.
const LEAST_WEIGHT: f64 = 1e-100;
/// A row of so many medians has its own way already, and the others still show in a sum with it.
const MOST_MEDIANS: f64 = 1e10;

/// How many rows each row stands for, and how much it matters.
///
/// Limits such as `min_samples_leaf` and bins go by the counts: a row counts as its
/// [copies](Samples::copies) rounded to a whole number, but as at least 1 unless its weight is 0. So
/// weight k is k copies, and weights that are all small fractions leave the limits and penalties as
/// they are without weights.
#[derive(Debug, Clone)]
pub struct RowWeights {
    counts: Vec<u32>,
    weights: Vec<f64>,
    total_count: u64,
    all_count_once: bool,
    /// The sum of the weights as they were given, over their sum here.
    given_unit: f64,
}

impl RowWeights {
    /// The weights of `data`.
    pub fn new<T: Target>(data: &Samples<'_, T>) -> Self {
        let count = |row| Self::count(data.weight(row), data.copies(row));
        let counts: Vec<u32> = (0..data.nrows()).map(count).collect();
        let weights = data.weights().map_or_else(|| vec![1.0; data.nrows()], |w| rescaled(data, w));
        Self {
            total_count: counts.iter().map(|&count| u64::from(count)).sum(),
            all_count_once: counts.iter().all(|&count| count <= 1),
            given_unit: data.total_weight() / weights.iter().sum::<f64>(),
            counts,
            weights,
        }
    }

    /// Rows that weigh as much as their `counts`.
    pub fn of_counts(counts: Vec<u32>) -> Self {
        Self {
            total_count: counts.iter().map(|&count| u64::from(count)).sum(),
            all_count_once: counts.iter().all(|&count| count <= 1),
            given_unit: 1.0,
            weights: counts.iter().map(|&count| count.into()).collect(),
            counts,
        }
    }

    /// How many rows one of this `weight` and so many `copies` stands for.
    #[inline]
    pub fn count(weight: f64, copies: f64) -> u32 {
        if weight == 0.0 { 0 } else { (copies.clamp(1.0, MOST_COPIES) + 0.5) as u32 }
    }

    /// The weights of `data` times the factors of their classes, which leave the counts alone.
    pub fn with_class_weight(data: &Samples<'_, Classes>, factors: &ClassWeight) -> Result<Self> {
        Ok(Self::new(&data.class_weighted(factors)?))
    }

    /// The weights of `data`. Fails if there are class `factors`, since a row has no one class.
    pub fn for_class_sets(data: &Samples<'_, ClassSets>, factors: &ClassWeight) -> Result<Self> {
        if *factors != ClassWeight::Uniform {
            let expected = "none when rows have sets of classes; weigh the rows instead";
            return Err(Error::parameter("class_weight", factors.to_value(), expected));
        }
        Ok(Self::new(data))
    }

    /// How many rows each row stands for.
    pub fn counts(&self) -> &[u32] {
        &self.counts
    }

    /// The weights, raised if need be until the usual row stands for a whole one.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The sum of the counts.
    pub fn total_count(&self) -> u64 {
        self.total_count
    }

    /// Whether no row stands for more than one.
    pub fn all_count_once(&self) -> bool {
        self.all_count_once
    }

    /// The rows that have weight, in order.
    pub fn present_rows(&self) -> Vec<u32> {
        (0..self.counts.len() as u32).filter(|&row| self.counts[row as usize] > 0).collect()
    }

    /// The index, count and weight of each row that has weight, in order.
    pub fn sample(&self) -> impl Iterator<Item = (u32, u32, f64)> + '_ {
        let rows = (0..).zip(&self.counts).zip(&self.weights);
        rows.map(|((row, &count), &weight)| (row, count, weight)).filter(|row| row.1 > 0)
    }

    /// A sum of rescaled weights in the units that the caller gave.
    pub fn as_given(&self, weight: f64) -> f64 {
        weight * self.given_unit
    }
}

fn rescaled<T: Target>(data: &Samples<'_, T>, weights: &[f64]) -> Vec<f64> {
    let usual = UsualWeight::of(weights.iter().copied());
    let copies = UsualWeight::of((0..data.nrows()).map(|row| data.copies(row)));
    let scale = WeightScale::new(usual, copies.mean, weights.iter().copied().fold(0.0, f64::max));
    weights.iter().map(|&weight| scale.apply(weight)).collect()
}

/// What brings weights to units of one row, and within what sums and squares can hold.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct WeightScale {
    most_usual: f64,
    lowering: f64,
    unit: f64,
}

impl WeightScale {
    /// For weights of a `usual` size up to the `heaviest`, where the usual row stands for so many `copies`.
    pub fn new(usual: UsualWeight, copies: f64, heaviest: f64) -> Self {
        Self {
            most_usual: usual.most,
            lowering: (usual.most / heaviest * (MOST_MEDIANS / UsualWeight::MOST_MEDIANS)).min(1.0),
            unit: copies.min(1.0).clamp(usual.mean / MOST_COPIES, usual.mean * MOST_COPIES),
        }
    }

    /// A weight in the new units.
    #[inline]
    pub fn apply(&self, weight: f64) -> f64 {
        match weight {
            0.0 => 0.0,
            _ => ((weight * self.lowering).max(weight.min(self.most_usual)) / self.unit)
                .max(LEAST_WEIGHT),
        }
    }
}

/// A power of two near the largest size among `values`. Dividing by it is exact, and keeps squares
/// within range.
pub fn unit_of(values: impl IntoIterator<Item = f64>) -> f64 {
    let largest = values.into_iter().fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs()));
    f64::from_bits(largest.min(f64::MAX).to_bits() >> 52 << 52)
}
