//! From settings and sums over the rows to weights, an objective and folds.

use ml_core::statistics::{self, UsualWeight};
use ml_core::{ClassWeight, Error, PresentClasses, Result, check};
use ml_tree::engine::{GradientRules, RowWeights, Sketch, WeightScale, unit_of};

use super::link::{Answer, Link, Step};
use super::objective::{Kind, Objective, Transform};
use super::part::{Census, Part, Preparation};
use super::plan::Plan;
use super::validation::{Deal, Lottery, Wanted};
use super::{BoostingClassifierLoss, BoostingRegressorLoss};

/// A row is dominant if it is unusually heavy and outweighs this share of the table.
const DOMINANT_SHARE: f64 = 0.1;

/// What is minimised.
#[derive(Debug, Clone)]
pub(super) enum Aim {
    Classes { loss: BoostingClassifierLoss, class_weight: ClassWeight, n_classes: usize },
    Numbers { loss: BoostingRegressorLoss, quantile: f64, alpha: f64, power: f64 },
    Ranks { truncation: usize, ndcg_at: usize },
}

/// A booster whose settings are in range.
#[derive(Debug, Clone)]
pub struct Job {
    pub(super) plan: Plan,
    pub(super) aim: Aim,
}

impl Job {
    pub(super) fn new(plan: Plan, aim: Aim) -> Result<Self> {
        plan.check()?;
        if let Aim::Classes { class_weight: ClassWeight::Given(factors), n_classes, .. } = &aim {
            check::count("class weights, one for each class", *n_classes, factors.len())?;
            factors.iter().try_for_each(|&factor| check::non_negative("a class weight", factor))?;
        }
        Ok(Self { plan, aim })
    }

    /// The loss of numbers.
    pub(super) fn kind(&self) -> Option<Kind> {
        let Aim::Numbers { loss, quantile, alpha, power } = self.aim else { return None };
        Some(match loss {
            BoostingRegressorLoss::SquaredError => Kind::Squared,
            BoostingRegressorLoss::AbsoluteError => Kind::Quantile(0.5),
            BoostingRegressorLoss::Quantile => Kind::Quantile(quantile),
            BoostingRegressorLoss::Huber => Kind::Huber { alpha, first_delta: 0.0 },
            BoostingRegressorLoss::Poisson => Kind::Poisson,
            BoostingRegressorLoss::Gamma => Kind::Tweedie(2.0),
            BoostingRegressorLoss::Tweedie => Kind::Tweedie(power),
        })
    }

    fn n_classes(&self) -> usize {
        if let Aim::Classes { n_classes, .. } = self.aim { n_classes } else { 1 }
    }

    /// How many rows each stands for, given its weight and copies. Fails if a weight or a target cannot be used.
    pub(super) fn counts(
        &self,
        first: u64,
        targets: &[f64],
        weight: impl Fn(usize) -> [f64; 2],
    ) -> Result<Vec<u32>> {
        let (least, expected) = match (&self.aim, self.kind()) {
            (Aim::Classes { .. }, _) => (0.0, "one of the classes"),
            (Aim::Ranks { .. }, _) => (0.0, "at least 0, as a grade of relevance"),
            (_, Some(Kind::Poisson)) => (0.0, "at least 0 for the Poisson loss"),
            (_, Some(Kind::Tweedie(2.0))) => {
                (0_f64.next_up(), "above 0 for the gamma loss; the Tweedie loss takes 0")
            }
            (_, Some(Kind::Tweedie(_))) => (0.0, "at least 0 for the Tweedie loss"),
            _ => (f64::MIN, "a finite number"),
        };
        let count = |(row, &target): (usize, &f64)| {
            let refuse = |what, value, expected| {
                Err(Error::Row { what, row: first as usize + row, value, expected })
            };
            let [weight, copies] = weight(row);
            let factor = match &self.aim {
                _ if !(0.0..=f64::MAX).contains(&weight) => {
                    return refuse("weight", weight, "a finite number of at least 0");
                }
                Aim::Classes { n_classes, .. } if !(0.0..*n_classes as f64).contains(&target) => {
                    return refuse("target", target, expected);
                }
                _ if weight > 0.0 && !(least..=f64::MAX).contains(&target) => {
                    return refuse("target", target, expected);
                }
                Aim::Classes { class_weight: ClassWeight::Given(factors), .. } => {
                    factors[target as usize]
                }
                _ => 1.0,
            };
            Ok(RowWeights::count(weight * factor, copies))
        };
        targets.iter().enumerate().map(count).collect()
    }
}

/// The rows of a fit while they are prepared.
pub(super) struct Setup<'a> {
    pub job: &'a Job,
    pub part: Part<'a>,
    pub link: &'a Link<'a>,
    pub census: Census,
    /// The usual size of the weights, once they are rescaled.
    usual: UsualWeight,
}

/// An objective, and how the targets must change for it.
pub(super) struct Goal {
    pub objective: Objective,
    pub transform: Transform,
    pub classes: Option<PresentClasses>,
}

fn usual(sketch: Option<Sketch>) -> (UsualWeight, f64) {
    let counts = sketch.map_or(vec![(1.0, 1)], Sketch::counts);
    let pairs = Vec::from_iter(counts.iter().map(|&(weight, count)| (weight, count as f64)));
    let most =
        UsualWeight::MOST_MEDIANS * statistics::quantile(&mut pairs.clone(), 0.5).unwrap_or(1.0);
    let total: f64 = pairs.iter().map(|(weight, count)| count * weight.min(most)).sum();
    let mean = total / pairs.iter().map(|pair| pair.1).sum::<f64>();
    (UsualWeight { most, mean }, pairs.last().map_or(1.0, |pair| pair.0))
}

impl<'a> Setup<'a> {
    /// Counts the rows, and settles their weights.
    pub(super) fn new(job: &'a Job, part: Part<'a>, link: &'a Link<'a>) -> Result<Self> {
        let mut setup = Self { job, part, link, census: Census::default(), usual: usual(None).0 };
        let Answer { census, sketch: copies, .. } =
            setup.ask(Preparation::Count { n_classes: job.n_classes() })?;
        setup.census = census;
        if setup.census.nrows() == 0 {
            return Err(Error::Empty("rows with a weight above 0"));
        }
        check::limit("the number of rows", setup.census.nrows() as usize, i32::MAX as usize)?;
        let factors = setup.class_factors()?;
        if setup.census.has_weights || factors.is_some() {
            setup.census.has_weights = true;
            let (given, heaviest) = usual(setup.ask(Preparation::Reweigh(factors))?.sketch);
            check::no_overflow([&heaviest, &given.mean])?;
            let scale = WeightScale::new(given, usual(copies).0.mean, heaviest);
            setup.usual =
                UsualWeight { most: scale.apply(given.most), mean: scale.apply(given.mean) };
            setup.tell(Preparation::Rescale(scale));
        }
        Ok(setup)
    }

    fn ask(&mut self, step: Preparation) -> Result<Answer> {
        Ok(self.part.prepare(&step).plus(self.link.ask(|| Step::Prepare(step))?))
    }

    pub(super) fn tell(&mut self, step: Preparation) {
        self.part.prepare(&step);
        self.link.tell(|| Step::Prepare(step));
    }

    fn class_totals(&mut self) -> Result<Vec<f64>> {
        Ok(self.ask(Preparation::WeighClasses { n_classes: self.job.n_classes() })?.values())
    }

    fn class_factors(&mut self) -> Result<Option<Vec<f64>>> {
        match &self.job.aim {
            Aim::Classes { class_weight: ClassWeight::Given(factors), .. } => {
                Ok(Some(factors.clone()))
            }
            Aim::Classes { class_weight: ClassWeight::Balanced, .. } => {
                let totals = self.class_totals()?;
                let each = totals.iter().sum::<f64>()
                    / totals.iter().filter(|&&total| total > 0.0).count() as f64;
                Ok(Some(
                    totals
                        .iter()
                        .map(|&total| if total > 0.0 { each / total } else { 1.0 })
                        .collect(),
                ))
            }
            _ => Ok(None),
        }
    }

    /// An objective that leaves the targets as they are, and starts from 0.
    pub(super) fn plain(&self, kind: Kind) -> Goal {
        let (most_weight, total_count) = (self.usual.most, self.census.total_count as f64);
        let objective =
            Objective { kind, most_weight, total_count, start: vec![0.0], offset: 0.0, unit: 1.0 };
        Goal { objective, transform: Transform::None, classes: None }
    }

    pub(super) fn goal(&mut self) -> Result<Goal> {
        match (&self.job.aim, self.job.kind()) {
            (Aim::Classes { loss, .. }, _) => self.of_classes(*loss),
            (_, Some(kind)) => self.of_numbers(kind),
            _ => Ok(self.plain(Kind::Given { is_log: true })),
        }
    }

    fn of_classes(&mut self, loss: BoostingClassifierLoss) -> Result<Goal> {
        let totals = self.class_totals()?;
        let flags: Vec<bool> = totals.iter().map(|&total| total > 0.0).collect();
        let present = PresentClasses::try_from(flags).map_err(|_| Error::SingleClass)?;
        let logs: Vec<f64> = present.indices().iter().map(|&class| totals[class].ln()).collect();
        let (kind, start, unit) = match (loss, &logs[..]) {
            (BoostingClassifierLoss::LogLoss, [no, yes]) => (Kind::Logistic, vec![yes - no], 1.0),
            (BoostingClassifierLoss::LogLoss, _) => {
                let all = totals.iter().sum::<f64>().ln();
                (Kind::Softmax, logs.iter().map(|log| log - all).collect(), 1.0)
            }
            (_, [no, yes]) => (Kind::Exponential, vec![0.5 * (yes - no)], 2.0),
            _ => {
                return Err(Error::parameter("loss", loss.name(), "log_loss for over two classes"));
            }
        };
        let target = |class: usize| {
            let index = present.indices().binary_search(&class).unwrap_or(0) as f64;
            if kind == Kind::Softmax { index } else { 2.0 * index - 1.0 }
        };
        Ok(Goal {
            objective: Objective { start, unit, ..self.plain(kind).objective },
            transform: Transform::Classes((0..totals.len()).map(target).collect()),
            classes: Some(present),
        })
    }

    fn of_numbers(&mut self, kind: Kind) -> Result<Goal> {
        let ends = self.census.ends.unwrap_or_default();
        let (unit, mut goal) = (unit_of(ends), self.plain(kind));
        let quantile = |part: &Part<'_>, share: f64| {
            let pair = |row: usize| (part.targets[row] / unit, part.weights.weight(row));
            statistics::quantile(&mut Vec::from_iter(part.present().map(pair)), share)
                .unwrap_or(0.0)
        };
        let center = match kind {
            Kind::Quantile(share) => quantile(&self.part, share),
            Kind::Huber { .. } => quantile(&self.part, 0.5),
            _ => {
                let sums = self.ask(Preparation::AddTargets { unit })?.values();
                // Equal targets must give exactly their value.
                (sums[1] / sums[0]).clamp(ends[0] / unit, ends[1] / unit)
            }
        };
        if kind.power().is_some() {
            if center <= 0.0 {
                return Err(Error::Degenerate("this loss needs a target above 0".to_owned()));
            }
            goal.objective.offset = center.ln() + unit.ln();
            return Ok(Goal {
                transform: Transform::Numbers { unit, center: 0.0, divisor: center },
                ..goal
            });
        }
        (goal.objective.offset, goal.objective.unit) = (center * unit, unit);
        if let Kind::Huber { alpha, .. } = kind {
            let (rows, centers) =
                (self.part.present().map(|row| row as u32), vec![center * unit; self.part.nrows()]);
            let first_delta =
                goal.objective.scale(&self.part, &Vec::from_iter(rows), &centers) / unit;
            goal.objective.kind = Kind::Huber { alpha, first_delta };
        }
        Ok(Goal { transform: Transform::Numbers { unit, center, divisor: 1.0 }, ..goal })
    }

    /// The folds that are of use for rounds of `width` trees.
    pub(super) fn wanted(&self, width: usize) -> Wanted {
        let Plan { validation_fraction, seed, .. } = self.job.plan;
        Wanted::new(
            validation_fraction,
            self.census.nrows(),
            self.part.features.ncols() * width,
            seed,
        )
    }

    /// Gives each row its place, by lot unless it has one, and lists the folds that can be used.
    pub(super) fn deal(&mut self, wanted: Option<Wanted>, shares_copies: bool) -> Result<Vec<u8>> {
        let is_by_lot = !self.census.has_places && self.part.places.is_empty();
        let wanted = wanted.map(|own| if is_by_lot && !shares_copies { own.paired() } else { own });
        let deal = Deal {
            n_folds: wanted.map_or(0, |wanted| wanted.n_folds),
            lottery: wanted.filter(|_| is_by_lot).map(|wanted| Lottery::new(wanted, &self.census)),
            most_weight: self
                .usual
                .most
                .max(DOMINANT_SHARE * self.usual.mean * self.census.nrows() as f64),
            shared_fraction: shares_copies.then(|| wanted.map_or(0.0, |wanted| wanted.fraction)),
        };
        let folds = deal.folds(&self.ask(Preparation::Deal(deal.clone()))?.values());
        if folds.is_empty() && wanted.is_some() && self.job.plan.early_stopping == Some(true) {
            return Err(Error::Degenerate(
                "early stopping needs rows to train on and rows to hold out".to_owned(),
            ));
        }
        Ok(folds)
    }

    /// The rules of the trees, for which the features are then laid out.
    pub(super) fn lay_out(&mut self, objective: &Objective) -> Result<GradientRules> {
        let rules = self.job.plan.rules(&self.part.features, objective)?;
        let GradientRules { features_per_tree, min_samples_leaf, .. } = rules;
        self.tell(Preparation::LayOut { features_per_tree, min_samples_leaf });
        Ok(rules)
    }
}
