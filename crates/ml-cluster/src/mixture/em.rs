//! Expectation-maximisation. Each round is one pass: a block's responsibilities go straight into sums of
//! deviations from the current means, so nothing of size rows × components is kept.

use ml_core::memory::on_huge_pages;
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::reduce_chunks;
use ml_core::statistics::Moments;
use ml_core::{
    Clusterer, ColumnKinds, Context, Convergence, Error, Learner, NoTarget, Result, Samples,
    StopReason, check,
};
use ml_linalg::{add_scaled, dot, spread_within, vectorised};
use rayon::prelude::*;

use super::component::{BLOCK, Component, Gaussian, Lanes, expect, load};
use super::products::Products;
use super::{CovarianceType, GaussianMixture, MixtureModel};
use crate::KMeans;

pub(super) struct Problem<'a> {
    pub(super) settings: &'a GaussianMixture,
    /// Each with the share of the total weight that its rows have.
    pub(super) blocks: Vec<(Vec<Lanes>, Lanes)>,
    pub(super) columns: Vec<Moments>,
    /// The deviation that each column is measured by, which is above 0.
    pub(super) units: Vec<f64>,
    pub(super) data: &'a Samples<'a, NoTarget>,
}

impl<'a> Problem<'a> {
    pub(super) fn new(
        settings: &'a GaussianMixture,
        data: &'a Samples<'a, NoTarget>,
    ) -> Result<Self> {
        let (x, total) = (data.x(), data.total_weight());
        let columns = Moments::of_columns(x, data.weights())?;
        let units: Vec<f64> = columns.iter().map(|column| column.deviation).collect();
        if units.iter().any(|&unit| unit > 0.0 && unit < 1e-140) {
            let fault = "the values are too small to compute with; scale them up";
            return Err(Error::Degenerate(fault.to_owned()));
        }
        let units = positive_units(units, settings);
        let block = |start: usize| {
            let rows = start..x.nrows().min(start + BLOCK);
            let share = |i| if i < rows.len() { data.weight(start + i) / total } else { 0.0 };
            (load(x, rows.clone()), std::array::from_fn(share))
        };
        let blocks: Vec<_> = (0..x.nrows()).into_par_iter().step_by(BLOCK).map(block).collect();
        Ok(Self { settings, blocks, columns, units, data })
    }

    /// The mixture that the likeliest of `starts` leads to, after its mean log likelihood.
    pub(super) fn solve(
        &self,
        starts: Vec<Vec<Gaussian>>,
        floors: &[f64],
        context: &Context<'_>,
    ) -> Result<(f64, MixtureModel)> {
        let GaussianMixture { max_iter, tol, covariance_type, .. } = *self.settings;
        let first_round = |start| {
            let start = self.constrain(start, floors)?;
            let (likelihood, better) = self.round(&start, floors)?;
            Ok((likelihood, if max_iter == 0 { start } else { better }))
        };
        let likelier = |a: Result<(f64, _)>, b: Result<(f64, _)>| match (&a, &b) {
            (Ok(first), Ok(second)) if second.0 > first.0 + 1e-6 => b,
            _ => a,
        };
        let (mut likelihood, mut components) = starts
            .into_iter()
            .map(first_round)
            .reduce(likelier)
            .ok_or(Error::Empty("starts"))??;
        let reason = if max_iter == 0 { StopReason::Converged } else { StopReason::IterationLimit };
        let mut convergence = Convergence { reason, iterations: max_iter.min(1) };
        while convergence.iterations < max_iter && !convergence.converged() {
            context.report("rounds", convergence.iterations, max_iter)?;
            let previous = likelihood;
            (likelihood, components) = self.round(&components, floors)?;
            convergence.iterations += 1;
            if (likelihood - previous).abs() < tol {
                // A move whose components collapse is only a move that failed.
                let moved = (!self.settings.has_given_start())
                    .then(|| first_round(self.split_and_merge(&components)?).ok())
                    .flatten();
                match moved.filter(|moved| moved.0 > likelihood + tol.max(1e-6)) {
                    Some(moved) => (likelihood, components) = moved,
                    None => convergence.reason = StopReason::Converged,
                }
            }
        }
        let collapsed =
            (0..components.len()).filter(|&c| self.is_point(&components[c], floors)).collect();
        Ok((likelihood, MixtureModel { covariance_type, components, collapsed, convergence }))
    }

    /// The mean log likelihood of `components`, and the better ones that one round makes of them.
    fn round(&self, components: &[Component], floors: &[f64]) -> Result<(f64, Vec<Component>)> {
        let means: Vec<_> = components.iter().map(|c| c.gaussian.mean.clone()).collect();
        let (sums, likelihood) = self.accumulate(&means, |block, scratch, shares| {
            expect(components, &self.blocks[block].0, scratch, shares)
        });
        check::no_overflow([&likelihood])?;
        Ok((likelihood, self.constrain(self.maximise(&means, &sums)?, floors)?))
    }

    /// The clusters of the standardised rows. A far cluster squeezes the others together in its columns,
    /// so if some columns are far narrower within clusters than others, a further start stretches
    /// those until they count for more than the others. That repeats, since a stray far row hides a squeeze.
    pub(super) fn starts(&self, seed: u64, context: &Context<'_>) -> Result<Vec<Vec<Gaussian>>> {
        const SQUEEZED: f64 = 1.0 / 3.0;
        const MOST_STARTS: usize = 4;
        let (mut units, mut starts) = (self.units.clone(), Vec::new());
        loop {
            let clusters = self.k_means(&units, seed, context)?;
            let spreads = self.spreads(&clusters);
            starts.push(clusters);
            let varying = (0..units.len()).filter(|&j| self.columns[j].deviation > 0.0);
            let widest = varying.map(|j| spreads[j] / units[j]).fold(0.0, f64::max).min(1.0);
            let is_squeezed = |&j: &usize| spreads[j] < SQUEEZED * widest * units[j];
            let squeezed: Vec<_> = (0..units.len()).filter(is_squeezed).collect();
            if squeezed.is_empty() || starts.len() == MOST_STARTS {
                return Ok(starts);
            }
            squeezed.into_iter().for_each(|j| units[j] = SQUEEZED * spreads[j]);
        }
    }

    /// The rows, measured in `units` from their means.
    pub(super) fn standard_rows(&self, units: &[f64]) -> Result<Samples<'static, NoTarget>> {
        let standard = |i: usize, j: usize| {
            (self.blocks[i / BLOCK].0[j][i % BLOCK] - self.columns[j].mean) / units[j]
        };
        let (height, mut cells) =
            (self.data.nrows(), on_huge_pages(vec![0.0; self.data.nrows() * units.len()]));
        cells.par_chunks_mut(height).enumerate().for_each(|(j, column)| {
            column.iter_mut().enumerate().for_each(|(i, cell)| *cell = standard(i, j));
        });
        let x = DMatrix::from_vec(height, units.len(), cells).into();
        self.data.with_features(x, ColumnKinds::numbers(units.len()))
    }

    /// The rows of `standard`, which are measured in `units`, in the units of the data.
    pub(super) fn restored(&self, standard: &DMatrix<f64>, units: &[f64]) -> Vec<Vec<f64>> {
        let cell = |c: usize, j: usize| self.columns[j].mean + units[j] * standard[(c, j)];
        (0..standard.nrows()).map(|c| (0..units.len()).map(|j| cell(c, j)).collect()).collect()
    }

    /// The Gaussians of the clusters that k-means finds when the columns are measured in `units`.
    fn k_means(&self, units: &[f64], seed: u64, context: &Context<'_>) -> Result<Vec<Gaussian>> {
        let rows = self.standard_rows(units)?;
        let k_means = KMeans::new().n_clusters(self.settings.n_components).tol(1e-2).seed(seed);
        let clusters = k_means.learn(&rows, &context.quiet())?;
        let (labels, centers) = (clusters.predict(rows.x())?, clusters.cluster_centers());
        let means = self.restored(&centers, units);
        let (sums, _) = self.accumulate(&means, |block, _, shares| {
            shares.fill([0.0; BLOCK]);
            let lanes = labels[block * BLOCK..].iter().zip(0..BLOCK);
            lanes.for_each(|(&label, lane)| shares[label][lane] = 1.0);
            [0.0; BLOCK]
        });
        self.maximise(&means, &sums)
    }

    /// Each column's deviation in a typical one of `clusters`, which is above 0.
    pub(super) fn spreads(&self, clusters: &[Gaussian]) -> Vec<f64> {
        let of_column = |j: usize| {
            let moments = |own: &Gaussian| {
                (own.mean[j], own.covariance[j * self.diagonal_step()].max(0.0).sqrt())
            };
            match self.columns[j].deviation {
                0.0 => 0.0,
                overall => spread_within(clusters.iter().map(moments), overall),
            }
        };
        positive_units((0..self.units.len()).map(of_column).collect(), self.settings)
    }

    /// What is added to each column's variance.
    pub(super) fn floors(&self, clusters: &[Gaussian]) -> Vec<f64> {
        self.spreads(clusters).iter().map(|unit| self.settings.reg_covar * unit * unit).collect()
    }

    /// For each component in turn: its weight, the sums of deviations from its mean, and those of their
    /// products. Beside them, the mean of what `respond` returns as it fills in a block's shares.
    pub(super) fn accumulate(
        &self,
        means: &[Vec<f64>],
        respond: impl Fn(usize, &mut [Lanes], &mut [Lanes]) -> Lanes + Sync,
    ) -> (Vec<f64>, f64) {
        let width = self.units.len();
        let each = 1 + width + self.settings.covariance_type.cells(width);
        let has_correlations = self.settings.covariance_type.has_correlations();
        let part = |blocks: std::ops::Range<usize>| {
            let (mut sums, mut likelihood) = (vec![0.0; means.len() * each], 0.0);
            let [mut deviations, mut weighted, mut shares] =
                [width, width, means.len()].map(|len| vec![[0.0; BLOCK]; len]);
            let mut products = vec![Products::default(); means.len()];
            let mut lanes = vec![[[0.0; 8]; 2]; means.len() * width];
            for index in blocks {
                let (block, weights) = &self.blocks[index];
                likelihood += dot(&respond(index, &mut deviations, &mut shares), weights);
                let components = sums.chunks_exact_mut(each).zip(lanes.chunks_exact_mut(width));
                let components = components.zip(&mut products).zip(means.iter().zip(&shares));
                for (((sums, lanes), products), (mean, shares)) in components {
                    vectorised(
                        #[inline(always)]
                        || {
                            let weights = times(shares, weights);
                            sums[0] += total(&weights);
                            add_moments(&weights, block, mean, lanes);
                            if has_correlations {
                                let room = [&mut deviations[..], &mut weighted];
                                products.add(
                                    (block, mean),
                                    [shares, &weights],
                                    room,
                                    &mut sums[1 + width..],
                                );
                            }
                        },
                    );
                }
            }
            for (sums, products) in sums.chunks_exact_mut(each).zip(&mut products) {
                products.flush(width, &mut sums[1 + width..]);
            }
            for (sums, lanes) in sums.chunks_exact_mut(each).zip(lanes.chunks_exact(width)) {
                for (j, [first, second]) in lanes.iter().enumerate() {
                    sums[1 + j] = first.iter().sum();
                    if !has_correlations {
                        sums[1 + width + j] = second.iter().sum();
                    }
                }
            }
            (sums, likelihood)
        };
        let merge = |mut a: (Vec<f64>, f64), b: (Vec<f64>, f64)| {
            add_scaled(&mut a.0, 1.0, &b.0);
            (a.0, a.1 + b.1)
        };
        reduce_chunks(self.blocks.len(), 16, part, merge)
    }

    pub(super) fn maximise(&self, means: &[Vec<f64>], sums: &[f64]) -> Result<Vec<Gaussian>> {
        let (width, shape) = (self.units.len(), self.settings.covariance_type);
        let gaussian = |(old, sums): (&Vec<f64>, &[f64])| {
            // A component that has lost all its rows stays where it is.
            let weight = sums[0].max(1e-200);
            let shift: Vec<f64> = sums[1..=width].iter().map(|sum| sum / weight).collect();
            let products = &sums[1 + width..];
            let mut covariance = Vec::from_iter(products.iter().map(|own| own / weight));
            if shape.has_correlations() {
                for (i, j) in (0..width).flat_map(|i| (i..width).map(move |j| (i, j))) {
                    covariance[i * width + j] -= shift[i] * shift[j];
                    covariance[j * width + i] = covariance[i * width + j];
                }
            } else {
                let pairs = covariance.iter_mut().zip(&shift);
                pairs.for_each(|(own, shift)| *own = (*own - shift * shift).max(0.0));
            }
            let mean = old.iter().zip(&shift).map(|(old, shift)| old + shift).collect();
            Gaussian { weight, mean, covariance }
        };
        check::no_overflow(sums)?;
        Ok(means.iter().zip(sums.chunks_exact(sums.len() / means.len())).map(gaussian).collect())
    }

    /// Gives the covariances their shape and their floor.
    fn constrain(&self, mut gaussians: Vec<Gaussian>, floors: &[f64]) -> Result<Vec<Component>> {
        let (width, shape) = (self.units.len(), self.settings.covariance_type);
        if shape == CovarianceType::Tied {
            let mut pooled = vec![0.0; width * width];
            gaussians.iter().for_each(|own| add_scaled(&mut pooled, own.weight, &own.covariance));
            gaussians.iter_mut().for_each(|own| own.covariance.clone_from(&pooled));
        }
        // Keeps collinear columns invertible in a component that is far wider than the others.
        let growth = 1.0 + self.settings.reg_covar.min(1e-12);
        for Gaussian { covariance, .. } in &mut gaussians {
            if shape == CovarianceType::Spherical {
                let variance = covariance.iter().sum::<f64>() / width as f64;
                covariance.fill(variance);
            }
            let variances = covariance.iter_mut().step_by(self.diagonal_step());
            variances
                .zip(floors)
                .for_each(|(variance, floor)| *variance = *variance * growth + floor);
        }
        let fault = "a component collapsed onto a point or a plane; raise reg_covar";
        Component::all(gaussians).ok_or_else(|| Error::Degenerate(fault.to_owned()))
    }

    pub(super) fn diagonal_step(&self) -> usize {
        if self.settings.covariance_type.has_correlations() { self.units.len() + 1 } else { 1 }
    }

    /// Whether the floor is most of the component's variance in every column.
    fn is_point(&self, component: &Component, floors: &[f64]) -> bool {
        let variances = component.gaussian.covariance.iter().step_by(self.diagonal_step());
        variances.zip(floors).all(|(&variance, floor)| variance < 2.0 * floor)
    }
}

/// The deviations of the columns, made equal for spherical components, and with 1 for 0.
fn positive_units(mut units: Vec<f64>, settings: &GaussianMixture) -> Vec<f64> {
    if settings.covariance_type == CovarianceType::Spherical {
        let common = (dot(&units, &units) / units.len() as f64).sqrt();
        units.fill(common);
    }
    units.iter_mut().filter(|unit| **unit == 0.0).for_each(|unit| *unit = 1.0);
    units
}

#[inline(always)]
pub(super) fn times(a: &Lanes, b: &Lanes) -> Lanes {
    let mut product = *a;
    product.iter_mut().zip(b).for_each(|(a, b)| *a *= b);
    product
}

#[inline(always)]
pub(super) fn total(lanes: &Lanes) -> f64 {
    let mut sums = [0.0; 8];
    for group in lanes.as_chunks::<8>().0 {
        sums.iter_mut().zip(group).for_each(|(sum, lane)| *sum += lane);
    }
    sums.iter().sum()
}

/// Adds each column's weighted deviations and their squares to sums that are kept in vector lanes.
#[inline(always)]
fn add_moments(weights: &Lanes, block: &[Lanes], mean: &[f64], sums: &mut [[[f64; 8]; 2]]) {
    for ((column, mean), sums) in block.iter().zip(mean).zip(sums) {
        // Keeps the compiler from vectorising across columns instead of along them.
        std::hint::black_box(());
        let [mut first, mut second] = *sums;
        for (cells, weights) in column.as_chunks::<8>().0.iter().zip(weights.as_chunks::<8>().0) {
            for lane in 0..8 {
                let deviation = cells[lane] - mean;
                first[lane] += weights[lane] * deviation;
                second[lane] += weights[lane] * deviation * deviation;
            }
        }
        *sums = [first, second];
    }
}
