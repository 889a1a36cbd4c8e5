//! Prediction: adding up the leaves that rows reach.

mod descend;
mod keys;
mod layout;
mod lone;
mod ranks;
mod scatter;
mod sweep;

use std::ops::Range;
use std::sync::OnceLock;

use ml_core::cache::warm;
use ml_core::nalgebra::DMatrix;
use ml_core::{Error, Features, Matrix, Model, PresentClasses, Result, check};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::descend::Descent;
use self::keys::{Block, Keyed};
use self::layout::Layout;
use self::lone::Lone;
use self::ranks::HEIGHT;
use self::sweep::{FEWEST_ROWS, FEWEST_TREES, Sweep};
use super::{LeafTarget, Tree};

/// A model that is a sum of trees.
pub trait Trees: Model {
    /// Those trees, and how their sums become its answers.
    fn tree_sum(&self) -> (&TreeSum, Link<'_>);

    /// Its rules as text, if it is one tree.
    fn rules(&self, _: &crate::ExportOptions) -> Option<String> {
        None
    }
}

/// How the sums of a model's trees become its answers.
#[derive(Debug, Clone, Copy)]
pub enum Link<'a> {
    /// They are the answers.
    Sum,
    /// They are divided by the number of trees.
    Mean,
    /// They are logarithms.
    Exp,
    /// They are scores of these classes, whose softmax is the probabilities. A single one is that of the second.
    Scores(&'a PresentClasses),
}

/// Trees whose leaf values are added up.
///
/// If leaves hold fewer values than there are outputs, the trees take the outputs in turn.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedTreeSum")]
pub struct TreeSum {
    n_features: usize,
    /// What each output starts from.
    baseline: Vec<f64>,
    trees: Vec<Tree>,
    /// About how many splits a row meets in all the trees.
    #[serde(skip)]
    n_steps: usize,
    #[serde(skip)]
    single: OnceLock<Layout<i32>>,
    #[serde(skip)]
    double: OnceLock<Layout<i64>>,
    #[serde(skip)]
    whole: OnceLock<Option<Sweep>>,
    #[serde(skip)]
    tops: OnceLock<Option<Sweep>>,
    #[serde(skip)]
    lone: OnceLock<Option<Lone>>,
}

#[derive(Deserialize)]
struct SavedTreeSum {
    n_features: usize,
    baseline: Vec<f64>,
    trees: Vec<Tree>,
}

impl TryFrom<SavedTreeSum> for TreeSum {
    type Error = Error;
    fn try_from(SavedTreeSum { n_features, baseline, trees }: SavedTreeSum) -> Result<Self> {
        let width = trees.first().map_or(1, Tree::width);
        let fits = width > 0 && !baseline.is_empty() && baseline.len().is_multiple_of(width);
        check::saved(fits && n_features > 0, "the trees do not match the outputs")?;
        trees.iter().try_for_each(|tree| tree.check(n_features, width))?;
        Self::new(n_features, baseline, trees)
            .map_err(|_| Error::Damaged("the trees' values are out of range".to_owned()))
    }
}

impl PartialEq for TreeSum {
    fn eq(&self, other: &Self) -> bool {
        (self.n_features, &self.baseline, &self.trees)
            == (other.n_features, &other.baseline, &other.trees)
    }
}

impl TreeSum {
    /// Trees of one width over `n_features` columns, which add to one `baseline` for each output.
    /// Fails if a sum could overflow.
    pub fn new(n_features: usize, baseline: Vec<f64>, trees: Vec<Tree>) -> Result<Self> {
        let n_nodes = trees.iter().map(|tree| tree.nodes.len()).sum();
        check::limit("the number of tree nodes", n_nodes, i32::MAX as usize)?;
        let mut bound = 0.0;
        for values in trees.iter().map(|tree| &tree.values).chain([&baseline]) {
            check::no_overflow(values)?;
            bound += values.iter().fold(0.0, |most, value| value.abs().max(most));
        }
        check::no_overflow([&bound])?;
        let (single, double, whole, tops, lone) = Default::default();
        let n_steps = trees.iter().map(|tree| tree.nodes.len().max(1).ilog2() as usize).sum();
        Ok(Self { n_features, baseline, trees, n_steps, single, double, whole, tops, lone })
    }

    /// The number of feature columns.
    pub fn n_features(&self) -> usize {
        self.n_features
    }

    /// The number of sums for each row.
    pub fn n_outputs(&self) -> usize {
        self.baseline.len()
    }

    /// What each output starts from.
    pub fn baseline(&self) -> &[f64] {
        &self.baseline
    }

    /// The trees.
    pub fn trees(&self) -> &[Tree] {
        &self.trees
    }

    /// Fails unless there are trees, and each leaf by itself is a whole prediction of a `T`.
    pub fn check_predictions<T: LeafTarget>(&self) -> Result<()> {
        let width = self.n_outputs();
        let is_whole = |tree: &Tree| {
            tree.width() == width && tree.leaves().all(|leaf| T::is_prediction(width, leaf))
        };
        let are_valid = !self.trees.is_empty()
            && self.baseline.iter().all(|&start| start == 0.0)
            && self.trees.iter().all(is_whole);
        check::saved(are_valid, "a leaf does not hold a prediction")
    }

    /// The sums over all trees, row after row.
    pub fn sums(&self, x: Features<'_>) -> Result<Vec<f64>> {
        let mut sums = self.start(x)?;
        self.add(x, 0..self.trees.len(), |_, _| true, &mut sums);
        Ok(sums)
    }

    /// Checks `x`, and gives the sums over no trees, row after row.
    pub fn start(&self, x: Features<'_>) -> Result<Vec<f64>> {
        x.check_width(self.n_features)?;
        x.check_finite_or_missing()?;
        Ok(self.baseline.repeat(x.nrows()))
    }

    /// Adds the given `trees` to what [`start`](Self::start) gave for the same `x`, wherever
    /// `counts(tree, row)` holds.
    pub fn add(
        &self,
        x: Features<'_>,
        trees: Range<usize>,
        counts: impl Fn(usize, usize) -> bool + Sync,
        sums: &mut [f64],
    ) {
        match x {
            Features::F32(x) => self.add_blocks(x, &self.single, trees, counts, sums),
            Features::F64(x) => self.add_blocks(x, &self.double, trees, counts, sums),
        }
    }

    /// Sums that are stored row after row, as a matrix of rows × outputs.
    pub fn to_matrix(&self, sums: &[f64]) -> DMatrix<f64> {
        DMatrix::from_row_slice(sums.len() / self.n_outputs(), self.n_outputs(), sums)
    }

    fn add_blocks<F: Keyed>(
        &self,
        x: Matrix<'_, F>,
        layout: &OnceLock<Layout<F::Key>>,
        trees: Range<usize>,
        counts: impl Fn(usize, usize) -> bool + Sync,
        sums: &mut [f64],
    ) {
        let add = |tree, leaves: &[u32], first: usize, sums: &mut [f64]| {
            self.add_leaves(tree, leaves, |at| counts(tree, first + at), sums);
        };
        let layout = || layout.get_or_init(|| Layout::new::<F>(&self.trees));
        let are_mostly_unread = |slots: usize| 2 * slots > 3 * self.n_steps;
        if let Matrix::Dense(x) = x
            && are_mostly_unread(x.ncols())
            && are_mostly_unread(layout().slots.len())
        {
            return self.by_blocks(sums, 32, Descent::default, |descent, rows, sums| {
                // Where most cache lines will be read, they come sooner in order.
                if x.ncols() * size_of::<F>() < 128 * self.n_steps {
                    let cells = rows.clone().filter_map(|row| x.row_slice(row));
                    cells.for_each(|row| warm(row, |cell| cell.to_f64().to_bits()));
                }
                let keys = keys::unloaded(x, &layout().slots, rows.clone());
                let visit = |tree, leaves: &[u32]| add(tree, leaves, rows.start, sums);
                descent.run(layout(), trees.clone(), keys, |_, _| {}, visit);
            });
        }
        let ranks = trees.len() >= FEWEST_TREES;
        let sweeps = ranks && x.nrows() >= FEWEST_ROWS;
        let whole = || self.whole.get_or_init(|| Sweep::whole(&self.trees)).as_ref();
        let lone = || self.lone.get_or_init(|| Lone::new(&self.trees, whole)).as_ref();
        if ranks
            && !sweeps
            && let Some(lone) = lone()
            && let Some(sweep) = whole()
        {
            return sums.chunks_exact_mut(self.n_outputs()).enumerate().for_each(|(row, sums)| {
                lone.add(&sweep.keys(x, row), trees.clone(), |tree| counts(tree, row), sums);
            });
        }
        if sweeps && let Some(sweep) = whole() {
            let room = || (sweep.block(x), [0; HEIGHT]);
            return self.by_blocks(sums, HEIGHT, room, |(block, leaves), rows, sums| {
                block.load(rows.clone());
                for tree in trees.clone() {
                    sweep.run(tree, &block.keys, leaves);
                    add(tree, &leaves[..rows.len()], rows.start, sums);
                }
            });
        }
        let layout = layout();
        let height = Block::<F>::height(&layout.slots, x.nrows());
        // Blocks are shorter only if the trees read hundreds of features, which would all have to be ranked too.
        let tops = (sweeps && height >= HEIGHT)
            .then(|| self.tops.get_or_init(|| Sweep::tops(&self.trees)).as_ref())
            .flatten();
        let room = || {
            let ranked = (0..height / HEIGHT).filter_map(|_| Some(tops?.block(x)));
            (Block::new(x, layout, height), Vec::from_iter(ranked), Descent::default())
        };
        self.by_blocks(sums, height, room, |(block, ranked, descent), rows, sums| {
            let keys = block.load(rows.clone());
            let n_ranked = ranked.len().min(rows.len().div_ceil(HEIGHT));
            let ranked = &mut ranked[..n_ranked];
            for (own, first) in ranked.iter_mut().zip(rows.clone().step_by(HEIGHT)) {
                own.load(first..rows.end.min(first + HEIGHT));
            }
            let start = |tree, nodes: &mut [u32]| {
                let Some(tops) = tops else { return };
                for (own, nodes) in ranked.iter().zip(nodes.as_chunks_mut().0) {
                    tops.run(tree, &own.keys, nodes);
                }
            };
            descent.run(layout, trees.clone(), keys, start, |tree, leaves| {
                if keys.will_visit_most_of(self.trees[tree].values.len()) {
                    warm(&self.trees[tree].values, |value| value.to_bits());
                }
                add(tree, leaves, rows.start, sums);
            });
        });
    }

    /// Gives `work` its `room`, and the rows and sums of each block of this `height`.
    fn by_blocks<R>(
        &self,
        sums: &mut [f64],
        height: usize,
        room: impl Fn() -> R + Sync + Send,
        work: impl Fn(&mut R, Range<usize>, &mut [f64]) + Sync,
    ) {
        let block = |room: &mut R, (index, sums): (usize, &mut [f64])| {
            work(room, index * height..index * height + sums.len() / self.n_outputs(), sums);
        };
        if sums.len() > height * self.n_outputs() {
            sums.par_chunks_mut(height * self.n_outputs()).enumerate().for_each_init(room, block);
        } else if !sums.is_empty() {
            block(&mut room(), (0, sums));
        }
    }

    #[inline]
    fn add_leaves(
        &self,
        tree: usize,
        leaves: &[u32],
        counts: impl Fn(usize) -> bool,
        sums: &mut [f64],
    ) {
        #[inline(always)]
        fn add<'a>(
            width: usize,
            values: &[f64],
            rows: impl Iterator<Item = (&'a mut [f64], usize)>,
        ) {
            for (sums, leaf) in rows {
                let value = &values[leaf * width..][..width];
                sums[..width].iter_mut().zip(value).for_each(|(sum, value)| *sum += value);
            }
        }
        let (values, sparse) = (&self.trees[tree].values, self.trees[tree].sparse.as_ref());
        if self.n_outputs() == 1 && sparse.is_none() {
            let rows = sums.iter_mut().zip(leaves).enumerate().filter(|(at, _)| counts(*at));
            return rows.for_each(|(_, (sum, &leaf))| *sum += values[leaf as usize]);
        }
        let width = self.trees[tree].width();
        let first = tree * width % self.n_outputs();
        let rows = sums.chunks_exact_mut(self.n_outputs()).zip(leaves).enumerate();
        let rows = rows.filter(|(at, _)| counts(*at));
        let rows = rows.map(|(_, (sums, &leaf))| (&mut sums[first..], leaf as usize));
        if let Some(sparse) = sparse {
            return rows.for_each(|(sums, leaf)| {
                sparse.span(leaf).for_each(|at| sums[sparse.places[at] as usize] += values[at]);
            });
        }
        // Constant widths unroll.
        match width {
            1 => add(1, values, rows),
            2 => add(2, values, rows),
            _ => add(width, values, rows),
        }
    }
}
