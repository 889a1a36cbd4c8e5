//! Maximum-likelihood class means and covariances, with shrinkage and with missing cells.

use std::borrow::Cow;

use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::parallel::try_map;
use ml_core::statistics::Moments;
use ml_core::{Classes, Context, Features, Result, Samples, check};
use ml_linalg::{Covariance, add_scaled, dot, spread_within};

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

/// The rows of one class in standard units.
struct Class {
    /// Row-major, with NaN where a cell is missing.
    cells: Vec<f64>,
    has_missing: bool,
    weights: Vec<f64>,
}

/// The weighted moments of some rows about their class means.
struct Scatter {
    weight: f64,
    /// The rows, each counted by its weight but at least once, less the means that were fitted.
    freedom: f64,
    count: f64,
    covariance: DMatrix<f64>,
}

/// The rows of one class with their missing cells filled in.
struct Filled<'a> {
    cells: Cow<'a, [f64]>,
    mean: Vec<f64>,
    scatter: Scatter,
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
    let cells = data.ncols().saturating_mul(data.ncols()).saturating_mul(data.target().n_classes());
    check::limit("the number of covariance cells, columns² × classes", cells, MOST_CELLS)?;
    let (y, n_classes) = (data.target().indices(), data.target().n_classes());
    let moments = Moments::of_columns_in_groups(data.x(), data.weights(), Some(y), n_classes)?;
    let units = Units::of(&moments, data.ncols())?;
    let classes = split_by_class(data, &units)?;
    let has_missing = classes.iter().any(|class| class.has_missing);
    let rounds = if has_missing { ROUNDS_WITH_MISSING_CELLS } else { 1 };
    let (mut normals, typical) = starting_point(&moments, units, sharing);
    for round in 0..rounds {
        context.report("rounds", round, rounds)?;
        let filled =
            try_map(classes.len(), |k| fill(&classes[k], &normals.means[k], normals.whitening(k)))?;
        let pooled = pool(&filled);
        let variances = pooled.covariance.diagonal() + &typical * VARIANCE_FLOOR;
        let whiten = |scatter: &Scatter, members: std::ops::Range<usize>| {
            let fourth = || {
                fourth_moment(
                    &classes[members.clone()],
                    &filled[members.clone()],
                    variances.as_slice(),
                )
            };
            whitening(scatter, variances.as_slice(), typical.as_slice(), shrinkage, fourth)
        };
        normals.whitenings = match sharing {
            Sharing::Pooled => vec![whiten(&pooled, 0..classes.len())?],
            Sharing::PerClass => try_map(classes.len(), |k| whiten(&filled[k].scatter, k..k + 1))?,
        };
        normals.means = filled.into_iter().map(|class| class.mean).collect();
    }
    Ok(normals)
}

fn split_by_class(data: &Samples<'_, Classes>, units: &Units) -> Result<Vec<Class>> {
    let mut members = vec![Vec::new(); data.target().n_classes()];
    data.target().indices().iter().enumerate().for_each(|(row, &class)| members[class].push(row));
    try_map(members.len(), |class| {
        let cells = units.standardise_rows(data.x(), &members[class]);
        let has_missing = cells.iter().fold(false, |any, cell| any | cell.is_nan());
        Ok(Class {
            cells,
            has_missing,
            weights: members[class].iter().map(|&row| data.weight(row)).collect(),
        })
    })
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
    (Normals { units, means, whitenings }, typical.map(|deviation| deviation * deviation))
}

/// Replaces missing cells by their expectations, and adds their uncertainty to the covariance.
fn fill<'a>(class: &'a Class, mean: &[f64], whitening: &Whitening) -> Result<Filled<'a>> {
    let (width, mut cells) = (mean.len(), Cow::from(&class.cells));
    let mut uncertainty = None;
    let gapped = if class.has_missing { &mut cells.to_mut()[..] } else { &mut [] };
    let rows = gapped.chunks_exact_mut(width).zip(&class.weights);
    for (row, weight) in rows.filter(|(row, _)| row.iter().any(|cell| cell.is_nan())) {
        let completion =
            whitening.complete(&row.iter().zip(mean).map(|(x, m)| x - m).collect::<Vec<_>>())?;
        let (missing, covariance) = (&completion.missing, completion.covariance());
        let uncertainty = uncertainty.get_or_insert_with(|| DMatrix::zeros(width, width));
        for (a, &i) in missing.iter().enumerate() {
            row[i] = mean[i] + completion.expected[a];
            missing
                .iter()
                .enumerate()
                .for_each(|(b, &j)| uncertainty[(i, j)] += weight * covariance[(a, b)]);
        }
    }
    let moments = Covariance::new(Features::row_major(&cells, width)?, Some(&class.weights))?;
    let (weight, count) =
        (moments.total_weight, class.weights.iter().map(|w| w.max(1.0)).sum::<f64>());
    let covariance = uncertainty.into_iter().fold(moments.matrix, |sum, own| sum + own / weight);
    let scatter = Scatter { weight, freedom: count - 1.0, count, covariance };
    Ok(Filled { cells, mean: moments.mean.data.into(), scatter })
}

fn pool(classes: &[Filled<'_>]) -> Scatter {
    let sum =
        |part: fn(&Scatter) -> f64| classes.iter().map(|class| part(&class.scatter)).sum::<f64>();
    let weight = sum(|scatter| scatter.weight);
    let width = classes[0].mean.len();
    let mut cells = on_huge_pages(vec![0.0; width * width]);
    for Filled { scatter: own, .. } in classes {
        add_scaled(&mut cells, own.weight / weight, own.covariance.as_slice());
    }
    let covariance = DMatrix::from_vec(width, width, cells);
    Scatter { weight, freedom: sum(|s| s.freedom), count: sum(|s| s.count), covariance }
}

/// The weighted sum of |z|⁴, where z is a row's deviation in units of the pooled deviations.
fn fourth_moment(classes: &[Class], filled: &[Filled<'_>], variances: &[f64]) -> f64 {
    let of_class = |(class, filled): (&Class, &Filled<'_>)| {
        let square = |row: &[f64]| -> f64 {
            row.iter()
                .zip(&filled.mean)
                .zip(variances)
                .map(|((x, mean), v)| (x - mean).powi(2) / v)
                .sum()
        };
        let rows = filled.cells.chunks_exact(variances.len()).zip(&class.weights);
        rows.map(|(row, weight)| weight * square(row).powi(2)).sum::<f64>()
    };
    classes.iter().zip(filled).map(of_class).sum()
}

fn whitening(
    scatter: &Scatter,
    variances: &[f64],
    typical: &[f64],
    shrinkage: Shrinkage,
    fourth_moment: impl Fn() -> f64,
) -> Result<Whitening> {
    let width = variances.len();
    let unspanned = (1.0 - scatter.freedom / width as f64).max(0.0);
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
            let noise = (fourth_moment() / scatter.weight - size) / scatter.count;
            (noise / distance).min(1.0).max(unspanned)
        }
    };
    let mut covariance = &scatter.covariance * (1.0 - share);
    for j in 0..width {
        let variance = covariance[(j, j)] + share * variances[j];
        covariance[(j, j)] = variance + VARIANCE_FLOOR * variance.max(typical[j]);
    }
    Whitening::new(covariance)
}
