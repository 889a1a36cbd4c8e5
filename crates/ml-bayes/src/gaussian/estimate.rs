//! Maximum-likelihood class means and covariances, with shrinkage and with missing cells.

use std::ops::Range;

use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::parallel::try_map;
use ml_core::statistics::Moments;
use ml_core::{Classes, Context, Features, Result, Samples, check};
use ml_linalg::{Design, add_scaled, dot, spread_within, vectorised};
use rayon::prelude::*;

use super::Shrinkage;
use super::density::Normals;
use super::whitening::{Units, Whitening};
use crate::model::MOST_CELLS;

/// The share of a variance, or of a typical class's if that is larger, that is added to it so that
/// constant and collinear columns leave the covariance invertible.
const VARIANCE_FLOOR: f64 = 1e-9;
const ROUNDS_WITH_MISSING_CELLS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sharing {
    Pooled,
    PerClass,
}

/// The rows, class after class.
struct Sorted {
    rows: Vec<usize>,
    weights: Vec<f64>,
    is_weighted: bool,
    /// The places of each class.
    classes: Vec<Range<usize>>,
}

/// Some classes that share a covariance, with their missing cells filled in.
struct Scatter<'a> {
    /// Row after row, each less the mean of its class.
    deviations: &'a [f64],
    weights: &'a [f64],
    n_classes: usize,
    covariance: DMatrix<f64>,
}

pub(super) fn estimate(
    data: &Samples<'_, Classes>,
    sharing: Sharing,
    shrinkage: Shrinkage,
    context: &Context<'_>,
) -> Result<Normals> {
    if let Shrinkage::Fixed(share) = shrinkage {
        check::unit_interval("shrinkage", share)?;
    }
    let (y, n_classes) = (data.target().indices(), data.target().n_classes());
    let has_missing = data.x().check_finite().is_err();
    let n_sharing = if sharing == Sharing::Pooled { n_classes } else { 1 };
    // Filling missing cells takes a square for each class.
    let n_squares = if has_missing { n_classes } else { n_classes / n_sharing };
    let size = data.ncols().saturating_pow(2).saturating_mul(n_squares);
    check::limit("the number of cells in the covariances", size, MOST_CELLS)?;
    let moments = Moments::of_columns_in_groups(data.x(), data.weights(), Some(y), n_classes)?;
    let (units, sorted) = (Units::of(&moments, data.ncols())?, Sorted::new(data));
    let rounds = if has_missing { ROUNDS_WITH_MISSING_CELLS } else { 1 };
    let (mut normals, typical) = starting_point(&moments, units, sharing);
    let width = normals.units.width();
    let mut cells = on_huge_pages(vec![0.0; data.nrows() * width]);
    for round in 0..rounds {
        context.report("rounds", round, rounds)?;
        let mut rest = &mut cells[..];
        let parts = sorted.classes.iter().filter_map(|own| rest.split_off_mut(..own.len() * width));
        let of_class = |(class, cells): (usize, &mut [f64])| {
            let (places, own) =
                (&sorted.classes[class], (&normals.means[class][..], normals.whitening(class)));
            let weights = &sorted.weights[places.clone()];
            normals.units.standardise_rows(data.x(), &sorted.rows[places.clone()], cells);
            let has_gaps = has_missing && cells.iter().any(|cell| cell.is_nan());
            let uncertainty = has_gaps.then(|| fill(cells, weights, own)).transpose()?;
            Ok((center(cells, weights), uncertainty))
        };
        let found: Vec<_> =
            Vec::from_iter(parts).into_par_iter().enumerate().map(of_class).collect();
        let (means, uncertainties): (Vec<_>, Vec<_>) = found.into_iter().collect::<Result<_>>()?;
        let scatters = try_map(n_classes / n_sharing, |at| {
            let classes = at * n_sharing..(at + 1) * n_sharing;
            sorted.scatter(&cells, classes.clone(), &uncertainties[classes])
        })?;
        let mut variances = &typical * VARIANCE_FLOOR;
        for own in &scatters {
            variances += own.covariance.diagonal() * (own.weight() / data.total_weight());
        }
        let whiten = |own| whitening(own, variances.as_slice(), typical.as_slice(), shrinkage);
        let whitenings: Vec<_> = scatters.into_par_iter().map(whiten).collect();
        normals =
            Normals::new(normals.units, means, whitenings.into_iter().collect::<Result<_>>()?);
    }
    Ok(normals)
}

impl Sorted {
    fn new(data: &Samples<'_, Classes>) -> Self {
        let mut members = vec![Vec::new(); data.target().n_classes()];
        data.target()
            .indices()
            .iter()
            .enumerate()
            .for_each(|(row, &class)| members[class].push(row));
        let (rows, mut end) = (members.concat(), 0);
        let places = |own: &Vec<usize>| {
            end += own.len();
            end - own.len()..end
        };
        let weights = rows.iter().map(|&row| data.weight(row)).collect();
        let classes = members.iter().map(places).collect();
        Self { rows, weights, is_weighted: data.weights().is_some(), classes }
    }

    /// That of adjacent `classes`, from the `deviations` of all rows and what filling them left uncertain.
    fn scatter<'a>(
        &'a self,
        deviations: &'a [f64],
        classes: Range<usize>,
        uncertainties: &[Option<DMatrix<f64>>],
    ) -> Result<Scatter<'a>> {
        let width = deviations.len() / self.rows.len();
        let (start, end) = (self.classes[classes.start].start, self.classes[classes.end - 1].end);
        let (deviations, weights) =
            (&deviations[start * width..end * width], &self.weights[start..end]);
        let design = Design::shifted(Features::row_major(deviations, width)?, vec![0.0; width]);
        let products = design.gram(self.is_weighted.then_some(weights));
        let sums = uncertainties.iter().flatten().fold(products, |sum, own| sum + own);
        let covariance = sums / weights.iter().sum::<f64>();
        check::no_overflow(covariance.as_slice())?;
        Ok(Scatter { deviations, weights, n_classes: classes.len(), covariance })
    }
}

impl Scatter<'_> {
    fn weight(&self) -> f64 {
        self.weights.iter().sum()
    }

    /// The weighted mean of |z|⁴, where z is a row's deviation in units of these `variances`.
    fn fourth_moment(&self, variances: &[f64]) -> f64 {
        let square = |row: &[f64]| row.iter().zip(variances).map(|(x, v)| x * x / v).sum::<f64>();
        let rows = self.deviations.chunks_exact(variances.len()).zip(self.weights);
        rows.map(|(row, weight)| weight * square(row).powi(2)).sum::<f64>() / self.weight()
    }
}

/// The means of the cells that are there, with independent columns. Beside them, each column's variance
/// in a typical class.
fn starting_point(moments: &[Moments], units: Units, sharing: Sharing) -> (Normals, DVector<f64>) {
    let width = units.width();
    let moments: Vec<_> =
        moments.chunks_exact(units.n_features()).map(|own| units.standard_moments(own)).collect();
    let typical = DVector::from_fn(width, |j, _| {
        let present = moments.iter().map(|class| class[j]).filter(|own| own.weight > 0.0);
        spread_within(present.map(|own| (own.mean, own.deviation)), 1.0)
    });
    let independent = |deviations: &DVector<f64>| {
        Whitening(DMatrix::from_diagonal(&deviations.map(f64::recip)).data.into())
    };
    // A class that lacks a column altogether keeps the mean and deviation of all rows.
    let of_class = |class: &Vec<Moments>| {
        independent(&DVector::from_fn(width, |j, _| match class[j].weight > 0.0 {
            true => class[j].deviation.max(typical[j]),
            false => 1.0,
        }))
    };
    let whitenings = match sharing {
        Sharing::Pooled => vec![independent(&typical)],
        Sharing::PerClass => moments.iter().map(of_class).collect(),
    };
    let means = moments.iter().map(|class| class.iter().map(|own| own.mean).collect()).collect();
    (Normals::new(units, means, whitenings), typical.map(|deviation| deviation * deviation))
}

/// Replaces missing cells by their expectations, and gives the weighted sum of their covariances.
fn fill(
    cells: &mut [f64],
    weights: &[f64],
    (mean, whitening): (&[f64], &Whitening),
) -> Result<DMatrix<f64>> {
    let mut uncertainty = DMatrix::zeros(mean.len(), mean.len());
    let rows = cells.chunks_exact_mut(mean.len()).zip(weights);
    for (row, weight) in rows.filter(|(row, _)| row.iter().any(|cell| cell.is_nan())) {
        let completion =
            whitening.complete(&row.iter().zip(mean).map(|(x, m)| x - m).collect::<Vec<_>>())?;
        let (missing, covariance) = (&completion.missing, completion.covariance());
        for (a, &i) in missing.iter().enumerate() {
            row[i] = mean[i] + completion.expected[a];
            missing
                .iter()
                .enumerate()
                .for_each(|(b, &j)| uncertainty[(i, j)] += weight * covariance[(a, b)]);
        }
    }
    Ok(uncertainty)
}

/// Takes their mean from the rows, and returns it.
fn center(cells: &mut [f64], weights: &[f64]) -> Vec<f64> {
    let (width, total) = (cells.len() / weights.len(), weights.iter().sum::<f64>());
    // Measured from one of the rows, equal cells leave exact zeros.
    let heaviest = ml_core::scores::argmax(weights.iter().copied());
    let (origin, mut rest) = (cells[heaviest * width..][..width].to_vec(), vec![0.0; width]);
    vectorised(
        #[inline(always)]
        || {
            for (row, weight) in cells.chunks_exact(width).zip(weights) {
                let share = weight / total;
                for ((sum, cell), origin) in rest.iter_mut().zip(row).zip(&origin) {
                    *sum += share * (cell - origin);
                }
            }
            for row in cells.chunks_exact_mut(width) {
                for ((cell, origin), rest) in row.iter_mut().zip(&origin).zip(&rest) {
                    *cell = (*cell - origin) - rest;
                }
            }
        },
    );
    add_scaled(&mut rest, 1.0, &origin);
    rest
}

fn whitening(
    scatter: Scatter<'_>,
    variances: &[f64],
    typical: &[f64],
    shrinkage: Shrinkage,
) -> Result<Whitening> {
    // Each row counts by its weight, but at least once.
    let (width, count) = (variances.len(), scatter.weights.iter().map(|w| w.max(1.0)).sum::<f64>());
    let unspanned = (1.0 - (count - scatter.n_classes as f64) / width as f64).max(0.0);
    let share = match shrinkage {
        Shrinkage::Fixed(share) => share,
        Shrinkage::IfNeeded if unspanned == 0.0 => 0.0,
        _ => {
            // Of the scaled covariance, and of that less the identity.
            let (mut size, mut distance) = (0.0, 0.0);
            let (scales, mut scaled) =
                (Vec::from_iter(variances.iter().map(|own| own.sqrt().recip())), Vec::new());
            for (j, column) in scatter.covariance.as_slice().chunks_exact(width).enumerate() {
                scaled.clear();
                scaled.extend(column.iter().zip(&scales).map(|(cell, own)| cell * own * scales[j]));
                size += dot(&scaled, &scaled);
                scaled[j] -= 1.0;
                distance += dot(&scaled, &scaled);
            }
            let noise = (scatter.fourth_moment(variances) - size) / count;
            (noise / distance).min(1.0).max(unspanned)
        }
    };
    let mut covariance = scatter.covariance * (1.0 - share);
    for j in 0..width {
        let variance = covariance[(j, j)] + share * variances[j];
        covariance[(j, j)] = variance + VARIANCE_FLOOR * variance.max(typical[j]);
    }
    Whitening::new(covariance)
}
