//! The distribution P over pairs of neighbouring rows.

use ml_core::memory::on_huge_pages;
use ml_core::{Result, check};
use ml_linalg::{dot, exp_in_place};
use ml_neighbors::{Neighbor, NeighborIndex};
use rayon::prelude::*;

/// For each row, its partners in ascending order with their probabilities. It is symmetric and sums to 1.
pub(super) struct Affinities {
    /// Row after row, since every step reads them all.
    partners: Vec<(u32, f32)>,
    starts: Vec<usize>,
}

impl Affinities {
    pub(super) fn new(index: &NeighborIndex, perplexity: f64) -> Result<Self> {
        let rows = index.nrows();
        let count = ((3.0 * perplexity) as usize + 1).min(rows - 1);
        check::limit("rows × 3 × perplexity", rows.saturating_mul(count), 1 << 28)?;
        let neighbors = index.kneighbors_of_rows(count)?;
        let shares: Vec<_> = neighbors.par_iter().map(|near| gaussian(near, perplexity)).collect();
        let mut partners = vec![Vec::new(); rows];
        for (row, (near, shares)) in neighbors.into_iter().zip(shares).enumerate() {
            for (other, share) in near.iter().zip(shares) {
                let half = (share / (2 * rows) as f64) as f32;
                partners[row].push((other.index as u32, half));
                partners[other.index].push((row as u32, half));
            }
        }
        partners.par_iter_mut().for_each(|pairs| {
            pairs.sort_unstable_by_key(|pair| pair.0);
            pairs.dedup_by(|second, first| {
                first.1 += if first.0 == second.0 { second.1 } else { 0.0 };
                first.0 == second.0
            });
            pairs.retain(|pair| pair.1.is_normal());
        });
        let mut all = on_huge_pages(Vec::with_capacity(partners.iter().map(Vec::len).sum()));
        let mut starts = vec![0];
        for own in partners {
            all.extend(own);
            starts.push(all.len());
        }
        Ok(Self { partners: all, starts })
    }

    pub(super) fn of(&self, row: usize) -> &[(u32, f32)] {
        &self.partners[self.starts[row]..self.starts[row + 1]]
    }
}

/// The Gaussian over `near`, nearest first, whose entropy is the logarithm of `perplexity`, or else as
/// near to that as equal distances allow.
fn gaussian(near: &[Neighbor], perplexity: f64) -> Vec<f64> {
    let (first, unit) = (near[0].distance, near[near.len() - 1].distance.max(f64::MIN_POSITIVE));
    let gap =
        |other: &Neighbor| (other.distance - first) / unit * ((other.distance + first) / unit);
    let gaps: Vec<f64> = near.iter().map(gap).collect();
    // Bisection on the logarithm of the precision, which may be of any size.
    let (mut low, mut high, mut shares) = (-20.0_f64, 200.0, vec![0.0; gaps.len()]);
    for _ in 0..32 {
        let middle = low.midpoint(high);
        let precision = middle.exp();
        shares
            .iter_mut()
            .zip(&gaps)
            .for_each(|(share, gap)| *share = (-precision * gap).max(-200.0));
        exp_in_place(&mut shares);
        let total: f64 = shares.iter().sum();
        shares.iter_mut().for_each(|share| *share /= total);
        let entropy = total.ln() + precision * dot(&shares, &gaps);
        (low, high) = if entropy > perplexity.ln() { (middle, high) } else { (low, middle) };
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_perplexity_is_met_in_any_units_and_beside_a_far_row() {
        for (unit, last) in [(1.0, 30.0), (1e-100, 30.0), (1e100, 30.0), (1.0, 1e12)] {
            let distances = (1..30).map(f64::from).chain([last]);
            let near: Vec<_> =
                distances.map(|d| Neighbor { index: 0, distance: d * unit }).collect();
            let entropy: f64 = gaussian(&near, 10.0).iter().map(|p| -p * p.ln()).sum();
            assert!((entropy.exp() - 10.0).abs() < 1e-4, "{unit:e}, {last:e}: {entropy}");
        }
    }
}
