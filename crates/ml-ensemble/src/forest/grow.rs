//! Growing a forest: the features are encoded once, and each thread takes whole trees.

use std::ops::Range;

use ml_core::{Context, Error, Result, Samples, Target, check, random};
use ml_tree::engine::{self, Cart, CartRules, Coding, Encoded, RowWeights, Task, TreeSum};

use super::{ForestModel, ForestPart};
use crate::OutOfBag;
use crate::bootstrap::Bootstrap;
use crate::members::{check_n_estimators, fit_each};

/// With many outputs that are not zero, a small table can make a huge forest. The first tree shows it.
const MOST_LEAF_NUMBERS: usize = 1 << 30;

/// The settings of any forest.
pub(super) struct Plan {
    pub n_estimators: usize,
    pub rules: CartRules,
    pub max_bins: Option<usize>,
    pub bootstrap: bool,
    pub max_samples: f64,
    pub oob_score: bool,
    pub seed: u64,
}

impl Plan {
    pub(super) fn fit<T: Target, U>(
        &self,
        data: &Samples<'_, T>,
        task: &Task<'_>,
        shared: Option<&Encoded>,
        context: &Context<'_>,
    ) -> Result<ForestModel<U>> {
        let grown = self.grow(data, task, shared, 0..self.n_estimators, context)?;
        self.assemble(data, &task.weights, grown)
    }

    /// The trees with these numbers. Each depends only on the seed and its own number.
    pub(super) fn grow<T: Target>(
        &self,
        data: &Samples<'_, T>,
        Task { weights, goal }: &Task<'_>,
        shared: Option<&Encoded>,
        numbers: Range<usize>,
        context: &Context<'_>,
    ) -> Result<ForestPart> {
        self.check()?;
        check::between("the end of the range of trees", numbers.end, 1, self.n_estimators)?;
        check::between("the start of the range of trees", numbers.start, 0, numbers.end - 1)?;
        data.check("a forest", &engine::abilities())?;
        let bootstrap = Bootstrap::new(data, weights, self.max_samples)?;
        let features = match shared {
            Some(shared) => shared,
            None => &Encoded::new(data, weights, self.coding(), context)?,
        };
        let cart = Cart::new(features, goal, self.rules.clone())?;
        let grown = fit_each("trees", numbers.len(), context, |place, context| {
            let tree = numbers.start + place;
            let seed = random::task_seed(self.seed, 2 * tree as u64);
            let grown = if self.bootstrap {
                cart.grow(
                    &mut bootstrap.sample(&bootstrap.draw(&mut self.rows_of(tree))),
                    seed,
                    context,
                )?
            } else {
                cart.grow(&mut weights.sample(), seed, context)?
            };
            if goal.n_outputs() >= Cart::MANY_OUTPUTS {
                let numbers = grown.tree.n_values().saturating_mul(self.n_estimators);
                let what = "the number of values in the leaves of all trees";
                check::limit(what, numbers, MOST_LEAF_NUMBERS)?;
            }
            Ok((grown.tree, grown.gains))
        })?;
        let (trees, gains): (Vec<_>, Vec<_>) = grown.into_iter().unzip();
        let trees = TreeSum::new(data.ncols(), vec![0.0; goal.n_outputs()], trees)?;
        Ok(ForestPart { seed: self.seed, first: numbers.start, trees, gains })
    }

    /// The model of a part that has all the trees.
    pub(super) fn assemble<T: Target, U>(
        &self,
        data: &Samples<'_, T>,
        weights: &RowWeights,
        ForestPart { trees, gains, .. }: ForestPart,
    ) -> Result<ForestModel<U>> {
        let importances = engine::importances(data.ncols(), gains.into_iter().flatten());
        let out_of_bag = self.oob_score.then(|| {
            self.out_of_bag(data, &trees, &Bootstrap::new(data, weights, self.max_samples)?)
        });
        Ok(ForestModel::new(trees, importances, out_of_bag.transpose()?))
    }

    pub(super) fn coding(&self) -> Coding {
        self.max_bins.map_or(Coding::Exact, Coding::Bins)
    }

    fn check(&self) -> Result<()> {
        if !self.bootstrap && (self.oob_score || self.max_samples != 1.0) {
            return Err(Error::parameter("bootstrap", false, "true for oob_score or max_samples"));
        }
        check_n_estimators(self.n_estimators)
    }

    /// What draws the rows of one tree.
    fn rows_of(&self, tree: usize) -> random::Generator {
        random::stream(self.seed, 2 * tree as u64 + 1)
    }

    /// Draws the samples again, a few trees at a time, rather than keep them all.
    fn out_of_bag<T: Target>(
        &self,
        data: &Samples<'_, T>,
        trees: &TreeSum,
        bootstrap: &Bootstrap<'_>,
    ) -> Result<OutOfBag> {
        const TOGETHER: usize = 32;
        let (mut sums, mut voters) = (trees.start(data.x())?, vec![0; data.nrows()]);
        for first in (0..self.n_estimators).step_by(TOGETHER) {
            let batch = first..self.n_estimators.min(first + TOGETHER);
            let mut left_out = vec![0_u32; data.nrows()];
            for tree in batch.clone() {
                let own = bootstrap.left_out(&mut self.rows_of(tree));
                for (bits, is_left_out) in left_out.iter_mut().zip(own) {
                    *bits |= u32::from(is_left_out) << (tree - first);
                }
            }
            trees.add(
                data.x(),
                batch,
                |tree, row| left_out[row] >> (tree - first) & 1 == 1,
                &mut sums,
            );
            voters.iter_mut().zip(left_out).for_each(|(voters, bits)| *voters += bits.count_ones());
        }
        OutOfBag::new(data, &sums, &voters)
    }
}
