//! A component's weighted products of each two columns, over the rows that have a share in it.
//!
//! The more columns there are, the fewer rows two components share.

use ml_linalg::{View, add_product};

use super::component::{BLOCK, Lanes, subtract};
use super::em::times;

/// A row whose share is below this part of another's is left out. To show in the sums, it would have to weigh
/// or deviate millions of times more.
const NEGLIGIBLE: f64 = 1e-24;
const MOST_WAITING: usize = 2 * BLOCK;

#[derive(Clone, Default)]
pub(super) struct Products {
    greatest_share: f64,
    /// The deviations of rows that are still to be added, row after row.
    waiting: Vec<f64>,
    /// The same times their weights.
    weighted: Vec<f64>,
}

impl Products {
    /// Adds the products of a `block`'s deviations from the `mean` to the `sums`, by the next [`flush`](Self::flush).
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        (block, mean): (&[Lanes], &[f64]),
        [shares, weights]: [&Lanes; 2],
        [deviations, weighted]: [&mut [Lanes]; 2],
        sums: &mut [f64],
    ) {
        // Shares are not negative, so their bits are in their order, and integer maxima vectorise.
        let bits =
            shares.iter().fold(self.greatest_share.to_bits(), |most, own| most.max(own.to_bits()));
        self.greatest_share = f64::from_bits(bits);
        let (width, least) = (block.len(), NEGLIGIBLE * self.greatest_share);
        let count = shares.iter().filter(|&&share| share > least).count();
        // Gathering a row takes as long as the products of so many columns.
        const GATHERING: usize = 64;
        if count * (width + GATHERING) >= BLOCK * width {
            subtract(block, mean, deviations);
            (0..width).for_each(|j| weighted[j] = times(weights, &deviations[j]));
            let left = View::row_major(weighted.as_flattened(), width, BLOCK);
            return add_product(
                sums,
                left,
                View::column_major(deviations.as_flattened(), BLOCK, width),
            );
        }
        for lane in (0..BLOCK).filter(|&lane| shares[lane] > least) {
            let start = self.waiting.len();
            self.waiting.extend(block.iter().zip(mean).map(|(column, mean)| column[lane] - mean));
            self.weighted.extend(self.waiting[start..].iter().map(|own| weights[lane] * own));
        }
        if self.waiting.len() >= MOST_WAITING * width {
            self.flush(width, sums);
        }
    }

    pub(super) fn flush(&mut self, width: usize, sums: &mut [f64]) {
        let count = self.waiting.len() / width;
        if count > 0 {
            let left = View::column_major(&self.weighted, width, count);
            add_product(sums, left, View::row_major(&self.waiting, count, width));
        }
        self.waiting.clear();
        self.weighted.clear();
    }
}
