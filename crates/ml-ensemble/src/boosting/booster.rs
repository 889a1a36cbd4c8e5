//! One run of boosting on one set of training rows, a round at a time.

use std::iter::repeat_with;

use ml_core::scores::sigmoid;
use ml_core::{Result, random};
use ml_tree::engine::{Elsewhere, ExactSum, GradientGrower, GradientRules, GradientTree, Leaf};
use rayon::prelude::*;

use super::custom::WholeLoss;
use super::link::{Answer, Fold, Link, Step};
use super::objective::Objective;
use super::part::Part;
use super::plan::Plan;
use super::run::{Draw, Round, Run};

/// Beyond this, one tree keeps the threads busy, and several at once would only take more memory.
const MOST_ROWS_FOR_TREES_ABREAST: usize = 200_000;

/// What all runs of a fit share.
#[derive(Clone, Copy)]
pub(super) struct Ground<'a> {
    pub plan: &'a Plan,
    pub rules: &'a GradientRules,
    pub objective: &'a Objective,
    pub whole_loss: Option<&'a dyn WholeLoss>,
    /// The rows that are here, and the others.
    pub part: &'a Part<'a>,
    pub link: &'a Link<'a>,
    pub has_weights: bool,
    /// The scores to start from, if they differ between rows.
    pub initial: Option<&'a [Vec<f64>]>,
    /// The rounds of the model that is continued.
    pub n_earlier: usize,
}

/// A weighted sum of losses, and the weight.
pub(super) type Measured = [f64; 2];

pub(super) struct Booster<'a> {
    ground: Ground<'a>,
    /// Each grows the trees of a run of classes.
    growers: Vec<GradientGrower<'a>>,
    run: Run,
    measures_training: bool,
    pub trees: Vec<GradientTree>,
    /// At the start, and after each round.
    pub validation: Vec<Measured>,
    pub training: Vec<Measured>,
}

impl<'a> Booster<'a> {
    pub(super) fn new(ground: Ground<'a>, fold: Fold, measures_training: bool) -> Result<Self> {
        let Ground { part, link, objective, rules, .. } = ground;
        let mut run = Run::new(part, fold, objective);
        if let Some(initial) = ground.initial {
            run.scores.clone_from_slice(initial);
        }
        link.tell(|| Step::Begin(fold, objective.clone()));
        let is_small = !link.has_parts() && part.nrows() <= MOST_ROWS_FOR_TREES_ABREAST;
        let abreast = if is_small { rayon::current_num_threads().min(run.scores.len()) } else { 1 };
        let elsewhere = link.has_parts().then_some(link as &dyn Elsewhere);
        let growers = repeat_with(|| GradientGrower::new(&part.features, elsewhere, rules))
            .take(abreast)
            .collect();
        let (trees, validation, training) = Default::default();
        let mut booster =
            Self { ground, growers, run, measures_training, trees, validation, training };
        booster.take_stock().map(|()| booster)
    }

    pub(super) fn n_rounds(&self) -> usize {
        self.trees.len() / self.run.scores.len()
    }

    /// Adds a tree for each score.
    pub(super) fn advance(&mut self) -> Result<()> {
        let Ground { plan, objective, part, n_earlier, .. } = self.ground;
        let (rounds, width) = (n_earlier + self.n_rounds(), self.run.scores.len());
        let seed = random::task_seed(plan.seed, 1 + (rounds * width) as u64);
        let draw = Draw { share: plan.subsample, seed: random::task_seed(seed, 0) };
        self.run.draw(part, draw);
        let Run { fold, scores, round } = &mut self.run;
        let turn = Turn {
            ground: self.ground,
            fold: *fold,
            round,
            draw,
            seed,
            scale: objective.scale(part, &round.rows[0], &scores[0]),
            random_strength: plan.random_strength
                * sigmoid(objective.total_count.ln() - rounds as f64 * plan.learning_rate),
        };
        let each = width.div_ceil(self.growers.len());
        let grow_run = |(index, (scores, grower)): (usize, (&mut [Vec<f64>], &mut _))| {
            let classes = (index * each..).zip(scores);
            classes
                .map(|(class, scores)| turn.grow(grower, class, scores))
                .collect::<Result<Vec<_>>>()
        };
        let runs = scores.par_chunks_mut(each).zip(&mut self.growers).enumerate();
        let trees = runs.map(grow_run).collect::<Result<Vec<_>>>()?;
        self.trees.extend(trees.into_iter().flatten());
        self.take_stock()
    }

    /// Brings everything up to the current scores, and notes the losses.
    fn take_stock(&mut self) -> Result<()> {
        let Ground { part, link, objective, whole_loss, .. } = self.ground;
        let (fold, with_training) = (self.run.fold, self.measures_training);
        self.run.refresh(part, whole_loss)?;
        link.tell(|| Step::Refresh(fold));
        if fold.is_some() || with_training {
            let here =
                Answer::of_sums(self.run.measure(part, (objective, whole_loss), with_training));
            let sums = here.plus(link.ask(|| Step::Measure { fold, with_training })?).values();
            self.validation.extend(fold.map(|_| [sums[0], sums[1]]));
            self.training.extend(with_training.then_some([sums[2], sums[3]]));
        }
        Ok(())
    }
}

impl Drop for Booster<'_> {
    fn drop(&mut self) {
        self.ground.link.tell(|| Step::End(self.run.fold));
    }
}

/// What the trees of one round are grown by.
struct Turn<'a> {
    ground: Ground<'a>,
    fold: Fold,
    round: &'a Round,
    draw: Draw,
    seed: u64,
    scale: f64,
    random_strength: f64,
}

impl Turn<'_> {
    /// Grows the tree of one `class`, and adds it to the `scores`. Each step is taken here, and by the other parts.
    fn grow(
        &self,
        grower: &mut GradientGrower<'_>,
        class: usize,
        scores: &mut [f64],
    ) -> Result<GradientTree> {
        let Self {
            ground: Ground { plan, objective, part, link, rules, .. },
            fold,
            draw,
            scale,
            ..
        } = *self;
        let most_count = rules.most_count();
        let sizes = self.round.derive(
            &mut grower.rows,
            (part, objective),
            (class, scores),
            (scale, most_count),
        );
        let sizes = sizes.plus(link.ask(|| Step::Derive { fold, class, draw, most_count })?.sizes);
        let start = grower.plan(
            &sizes,
            random::task_seed(self.seed, 1 + class as u64),
            self.random_strength > 0.0,
        );
        let totals =
            grower.rows.start(&start, &part.features, &part.weights).plus(link.start(&start)?);
        grower.grow(&totals, self.random_strength)?;

        let (leaves, rows) = (grower.leaves(), &grower.rows);
        let settle = |leaf: &Leaf| {
            plan.learning_rate
                * objective.step(leaf, (part, rows.training_rows(leaf.branches[0])), scores, scale)
        };
        let values: Vec<f64> = match objective.is_robust() {
            true => leaves.par_iter().map(settle).collect(),
            false => leaves.iter().map(settle).collect(),
        };
        let by_leaf = leaves.iter().zip(&values);
        let by_branch = Vec::from_iter(
            by_leaf.flat_map(|(leaf, &value)| leaf.branches.iter().map(move |&own| (own, value))),
        );
        rows.add_to(&by_branch, scores);
        let finish = |weighs| Step::Finish { fold, class, values: by_branch.clone(), weighs };
        if !self.ground.has_weights {
            link.tell(|| finish(false));
            return Ok(
                grower.tree(values, &Vec::from_iter(leaves.iter().map(|leaf| leaf.count as f64)))
            );
        }
        let mut elsewhere = link.ask(|| finish(true))?.sums.into_iter();
        let weigh = |leaf: &Leaf| {
            let mut sum = ExactSum::default();
            for &branch in &leaf.branches {
                sum += &rows.weight_of(branch, &part.weights);
                elsewhere.next().iter().for_each(|other| sum += other);
            }
            sum.value()
        };
        Ok(grower.tree(values, &Vec::from_iter(leaves.iter().map(weigh))))
    }
}
