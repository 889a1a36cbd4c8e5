//! A way out of a poor optimum (after Ueda, Nakano, Ghahramani and Hinton, 2000).
//!
//! K-means would rather halve a wide cluster than part two narrow ones, and no round undoes that. So two
//! components that overlap are merged, and one that has two peaks is split. Most fits have no such pair or
//! no such component, and pay for at most one pass over the rows.

use ml_core::parallel::reduce_chunks;
use ml_linalg::add_scaled;

use super::component::{BLOCK, Component, Gaussian, expect};
use super::em::{Problem, times, total};

/// Two components overlap if merging them costs their rows less log likelihood than this.
const MOST_MERGE_COST: f64 = 0.05;
/// Kurtosis less squared skewness is 3 for a Gaussian, and falls to 1 as two peaks move apart.
const MOST_FOR_TWO_PEAKS: f64 = 2.4;
/// It must also lie so many standard errors below 3.
const LEAST_EVIDENCE: f64 = 2.5;
/// Below this share of the variance, a spread is rounding.
const ROUNDING: f64 = 1e-9;

impl Problem<'_> {
    /// A start with two of `components` merged and a third split, if any are suited to that.
    pub(super) fn split_and_merge(&self, components: &[Component]) -> Option<Vec<Gaussian>> {
        let (kept, freed) = self.overlapping_pair(components)?;
        let (split, column) = self.two_peaks(components, [kept, freed])?;
        let mut means: Vec<_> = components.iter().map(|c| c.gaussian.mean.clone()).collect();
        means[freed] = means[split].clone();
        let (sums, _) = self.accumulate(&means, |block, scratch, shares| {
            let cells = &self.blocks[block].0;
            let densities = expect(components, cells, scratch, shares);
            for (lane, &cell) in cells[column].iter().enumerate() {
                shares[kept][lane] += std::mem::take(&mut shares[freed][lane]);
                if cell > means[split][column] {
                    shares[freed][lane] = std::mem::take(&mut shares[split][lane]);
                }
            }
            densities
        });
        let start = self.maximise(&means, &sums).ok()?;
        // A half with a single value or too few rows would gain likelihood only by collapsing.
        let least_variance = ROUNDING * self.variance(&components[split].gaussian, column);
        let is_sound = |half: &Gaussian| {
            self.variance(half, column) > least_variance
                && self.rows(half.weight) > 2.0 * self.data.ncols() as f64
        };
        (is_sound(&start[split]) && is_sound(&start[freed])).then_some(start)
    }

    /// The two components that lose least by being merged, if they overlap and there is a third.
    fn overlapping_pair(&self, components: &[Component]) -> Option<(usize, usize)> {
        let pairs = (0..components.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let cost = |(a, b): (usize, usize)| {
            (self.merge_cost(&components[a].gaussian, &components[b].gaussian), (a, b))
        };
        let (cost, pair) = pairs.map(cost).min_by(|a, b| a.0.total_cmp(&b.0))?;
        (components.len() > 2 && cost < MOST_MERGE_COST).then_some(pair)
    }

    /// The log likelihood that a row loses by the merger, if each row had one component and no columns
    /// were correlated.
    fn merge_cost(&self, a: &Gaussian, b: &Gaussian) -> f64 {
        let [p, q] = [a, b].map(|own| own.weight / (a.weight + b.weight));
        let widening = |j: usize| {
            let (u, v) = (self.variance(a, j), self.variance(b, j));
            let merged = p * u + q * v + p * q * (a.mean[j] - b.mean[j]).powi(2);
            0.5 * (p * (merged / u).ln() + q * (merged / v).ln())
        };
        (0..a.mean.len()).map(widening).sum::<f64>() + p * p.ln() + q * q.ln()
    }

    /// The component outside `pair`, and the column, that most surely have two peaks.
    fn two_peaks(&self, components: &[Component], pair: [usize; 2]) -> Option<(usize, usize)> {
        let evidence = |(at, sums): (usize, &[f64; 5])| {
            let place = (at / self.data.ncols(), at % self.data.ncols());
            let shape = kurtosis_less_squared_skewness(sums);
            // At exactly 1, the column is a flag.
            let is_suited =
                !pair.contains(&place.0) && (1.0 + ROUNDING..MOST_FOR_TWO_PEAKS).contains(&shape);
            is_suited.then(|| ((3.0 - shape) * (self.rows(sums[0]) / 24.0).sqrt(), place))
        };
        let sums = self.power_sums(components);
        let found = sums.iter().enumerate().filter_map(evidence);
        let (evidence, place) = found.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (evidence > LEAST_EVIDENCE).then_some(place)
    }

    /// For each component and column, the weighted sums of the standardised cells to the powers 0 to 4.
    fn power_sums(&self, components: &[Component]) -> Vec<[f64; 5]> {
        let width = self.data.ncols();
        let part = |blocks: std::ops::Range<usize>| {
            let mut sums = vec![[0.0; 5]; components.len() * width];
            let [mut scratch, mut shares] =
                [width, components.len()].map(|len| vec![[0.0; BLOCK]; len]);
            for (cells, weights) in &self.blocks[blocks] {
                expect(components, cells, &mut scratch, &mut shares);
                for (at, sums) in sums.iter_mut().enumerate() {
                    let (c, j) = (at / width, at % width);
                    let own = &components[c].gaussian;
                    let (mean, factor) = (own.mean[j], self.variance(own, j).sqrt().recip());
                    let mut terms = times(&shares[c], weights);
                    let standard = cells[j].map(|cell| (cell - mean) * factor);
                    for sum in sums {
                        *sum += total(&terms);
                        terms = times(&terms, &standard);
                    }
                }
            }
            sums
        };
        reduce_chunks(self.blocks.len(), 16, part, |mut a, b| {
            add_scaled(a.as_flattened_mut(), 1.0, b.as_flattened());
            a
        })
    }

    fn variance(&self, gaussian: &Gaussian, column: usize) -> f64 {
        gaussian.covariance[column * self.diagonal_step()]
    }

    /// The number of rows that a `share` of the weight stands for.
    fn rows(&self, share: f64) -> f64 {
        share * self.data.total_weight().max(self.data.nrows() as f64)
    }
}

/// From the sums of the powers 0 to 4 of some values.
fn kurtosis_less_squared_skewness(sums: &[f64; 5]) -> f64 {
    let [_, mean, squares, cubes, fourths] = sums.map(|sum| sum / sums[0]);
    let variance = squares - mean.powi(2);
    let third = cubes - 3.0 * mean * squares + 2.0 * mean.powi(3);
    let fourth = fourths - 4.0 * mean * cubes + 6.0 * mean.powi(2) * squares - 3.0 * mean.powi(4);
    (fourth - third.powi(2) / variance) / variance.powi(2)
}
