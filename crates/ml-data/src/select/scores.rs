//! How much each column alone says about the target.

use ml_core::statistics::Moments;
use ml_core::{Abilities, Classes, Error, Result, Samples, Target, TargetView};

use super::information;
use crate::steps::columnwise::{any_input, map_cells};
use crate::steps::summaries::fold_rows;
use crate::steps::target_columns;

const ROUNDING: f64 = 1e-13;

ml_core::choice! {
    /// A measure of one column against the target. Higher is better, and missing cells are passed over.
    pub enum FeatureScore {
        /// The magnitude of Pearson's correlation; with several classes or outputs, the largest.
        Correlation = "correlation",
        /// The F statistic: of a one-way analysis of variance for classes, else of a straight line.
        F = "f",
        /// Pearson's χ² of the column's total in each class, for counts.
        ChiSquare = "chi2",
        /// The mutual information in nats, between up to 16 quantile bins of each side, less the bias of
        /// Miller and Madow. It sees any shape, and takes categories. scikit-learn estimates it from
        /// neighbours, with random noise.
        MutualInformation = "mutual_info",
    }
}

impl FeatureScore {
    /// The score of each column of `data`.
    ///
    /// ```
    /// use ml_data::{FeatureScore, prelude::*};
    ///
    /// let x = dmatrix![0.0; 1.0; 2.0; 3.0].add_scalar(1.7e9);
    /// let data = Dataset::regression(&x, &[1.0, 3.0, 2.0, 4.0])?;
    /// assert!((FeatureScore::F.of(&data)?[0] - 32.0 / 9.0).abs() < 1e-12);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn of<T: Target>(self, data: &Samples<'_, T>) -> Result<Vec<f64>> {
        let name = format!("the {} score", self.name());
        data.check(&name, &self.input())?;
        let scores = match (self, data.target().view()) {
            (Self::MutualInformation, _) => information::of_columns(&name, data)?,
            (Self::F, TargetView::Classes(y)) => by_class(data, y, variance_ratio)?,
            (Self::ChiSquare, TargetView::Classes(y)) => {
                data.x().check_cells("at least 0, as a count is", |cell| {
                    cell >= 0.0 || cell.is_nan()
                })?;
                by_class(data, y, chi_square)?
            }
            (Self::ChiSquare, _) => {
                return Err(Error::Unsupported(format!("{name} needs a target of classes")));
            }
            (Self::F, _) => {
                by_correlation(&name, data, |r, rows| r * r / (1.0 - r * r) * (rows - 2.0))?
            }
            (Self::Correlation, TargetView::Classes(y)) => by_class(data, y, best_correlation)?,
            (Self::Correlation, _) => by_correlation(&name, data, |r, _| r)?,
        };
        // 0/0 is a column that says nothing.
        Ok(scores.into_iter().map(|score| if score > 0.0 { score } else { 0.0 }).collect())
    }

    pub(super) fn input(self) -> Abilities {
        any_input().categories(self == Self::MutualInformation)
    }
}

/// The stored cells of a column, and the weight of the zeros that it omits.
fn moments<T: Target>(data: &Samples<'_, T>, cells: &[(usize, f64)], total: f64) -> Moments {
    let stored = cells.iter().map(|&(row, cell)| (cell, data.weight(row)));
    let omitted = if cells.len() < data.nrows() {
        total - stored.clone().map(|c| c.1).sum::<f64>()
    } else {
        0.0
    };
    Moments::of(stored.chain([(0.0, omitted)]))
}

/// Weighted sums over the present cells of one class, of z = (cell − mean) / deviation.
#[derive(Clone, Copy, Default)]
struct Sums {
    weight: f64,
    first: f64,
}

fn by_class<T: Target>(
    data: &Samples<'_, T>,
    y: &Classes,
    score: fn(Moments, &[Sums]) -> f64,
) -> Result<Vec<f64>> {
    if data.x().is_sparse() {
        return Ok(by_class_sparse(data, y, score));
    }
    let (moments, width) = (Moments::of_columns(data.x(), data.weights())?, data.ncols());
    let (classes, weights) = (y.indices(), data.weights());
    let frames: Vec<_> = moments.iter().map(|own| (own.mean, own.deviation)).collect();
    let add = |sums: &mut [Sums], row: usize, cells: &[f64]| {
        let weight = weights.map_or(1.0, |weights| weights[row]);
        let columns = sums[classes[row] * width..].iter_mut().zip(cells).zip(&frames);
        for ((sums, cell), (mean, deviation)) in columns {
            let first = weight * ((cell - mean) / deviation);
            sums.weight += if cell.is_nan() { 0.0 } else { weight };
            sums.first += if cell.is_nan() { 0.0 } else { first };
        }
    };
    let sums = fold_rows(data, y.n_classes(), add, |sums, later| {
        sums.weight += later.weight;
        sums.first += later.first;
    });
    let of_column = |(column, moments)| {
        let classes = sums.iter().skip(column).step_by(width).filter(|class| class.weight > 0.0);
        score(moments, &Vec::from_iter(classes.copied()))
    };
    Ok(moments.into_iter().enumerate().map(of_column).collect())
}

/// Column by column, since sums for every class and column could far outnumber the stored cells.
fn by_class_sparse<T: Target>(
    data: &Samples<'_, T>,
    y: &Classes,
    score: fn(Moments, &[Sums]) -> f64,
) -> Vec<f64> {
    let mut totals = vec![0.0; y.n_classes()];
    y.indices().iter().enumerate().for_each(|(row, &class)| totals[class] += data.weight(row));
    let total = data.total_weight();
    map_cells(data.x(), |_, cells| {
        let moments = moments(data, cells, total);
        let (mut sums, mut omitted) = (vec![Sums::default(); totals.len()], totals.clone());
        let mut add = |class: usize, cell: f64, weight: f64| {
            sums[class].weight += weight;
            sums[class].first += weight * ((cell - moments.mean) / moments.deviation);
        };
        for &(row, cell) in cells.iter().filter(|cell| data.weight(cell.0) > 0.0) {
            omitted[y.indices()[row]] -= data.weight(row);
            if !cell.is_nan() {
                add(y.indices()[row], cell, data.weight(row));
            }
        }
        if cells.len() < data.nrows() {
            omitted
                .iter()
                .enumerate()
                .for_each(|(class, &weight)| add(class, 0.0, weight.max(0.0)));
        }
        sums.retain(|class| class.weight > 0.0);
        score(moments, &sums)
    })
}

fn between_classes(classes: &[Sums]) -> f64 {
    classes.iter().map(|class| class.first * class.first / class.weight).sum()
}

fn variance_ratio(Moments { weight, .. }: Moments, classes: &[Sums]) -> f64 {
    let (between, count) = (between_classes(classes), classes.len() as f64);
    // Columns that part the classes perfectly tie, whatever rounding is left in each.
    let within = if weight - between > ROUNDING * weight { weight - between } else { 0.0 };
    (between / (count - 1.0)) / (within / (weight - count))
}

/// A class's observed total less its expected one is deviation × `first`.
fn chi_square(Moments { mean, deviation, .. }: Moments, classes: &[Sums]) -> f64 {
    between_classes(classes) * deviation * (deviation / mean)
}

/// The largest correlation with the indicator of one class.
fn best_correlation(Moments { weight, .. }: Moments, classes: &[Sums]) -> f64 {
    let of_class =
        |class: &Sums| class.first.abs() / (class.weight * (weight - class.weight)).sqrt();
    if classes.len() < 2 {
        0.0
    } else {
        classes.iter().map(of_class).map(rounded).fold(0.0, f64::max)
    }
}

/// A correlation that is undefined is 0, and perfect ones tie.
fn rounded(r: f64) -> f64 {
    match r {
        _ if !r.is_finite() => 0.0,
        _ if r > 1.0 - ROUNDING => 1.0,
        _ => r,
    }
}

fn by_correlation<T: Target>(
    name: &str,
    data: &Samples<'_, T>,
    score: fn(f64, f64) -> f64,
) -> Result<Vec<f64>> {
    let mut targets = target_columns(name, data.target())?;
    for y in targets.as_mut_slice().chunks_mut(data.nrows()) {
        let Moments { mean, deviation, .. } = Moments::of_slice(y, data.weights());
        y.iter_mut().for_each(|y| *y = (*y - mean) / deviation);
    }
    let total = data.total_weight();
    Ok(map_cells(data.x(), |_, cells| {
        let Moments { weight, mean, deviation, .. } = moments(data, cells, total);
        // Sums start from those of a column of `origin`s, so that omitted zeros need no visit.
        let origin = if cells.len() < data.nrows() { 0.0 } else { mean };
        let correlation = |y: &[f64]| {
            let (mut sum, mut squares, mut products) = (0.0, total, 0.0);
            for &(row, cell) in cells.iter().filter(|cell| data.weight(cell.0) > 0.0) {
                let weighted = data.weight(row) * y[row];
                if cell.is_nan() {
                    (sum, squares) = (sum - weighted, squares - weighted * y[row]);
                } else {
                    products += weighted * ((cell - origin) / deviation);
                }
            }
            let covariance = products - (mean - origin) / deviation * sum;
            rounded(covariance.abs() / (weight * (squares - sum * sum / weight)).sqrt())
        };
        score(targets.as_slice().chunks(data.nrows()).map(correlation).fold(0.0, f64::max), weight)
    }))
}
