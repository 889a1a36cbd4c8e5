//! A fit to rows that are all at hand. Only such a fit takes options, groups and times.

use std::borrow::Cow;

use ml_core::{Context, Error, PresentClasses, Result, Samples, Target, TargetView, check};
use ml_tree::engine::{self, Binned, Coding, Encoded, RowWeights, TreeSum};

use super::booster::Ground;
use super::custom::{Custom, WholeLoss};
use super::link::Link;
use super::model::{Assembled, Rounds};
use super::objective::{Kind, Objective};
use super::options::Offsets;
use super::part::{Part, Preparation};
use super::plan::{Course, MOST_ROWS_TO_REFIT};
use super::ranking::Lists;
use super::setup::{Aim, Goal, Job, Setup};
use super::validation::{self, ABSENT, Wanted};
use super::{BoostingClassifierLoss, BoostingFit, BoostingOptions};
use crate::bootstrap::has_separate_copies;

/// The training rows, or the given validation rows.
struct Rows<'a, T> {
    data: &'a Samples<'a, T>,
    targets: Vec<f64>,
    counts: Vec<u32>,
    /// Those that are not yet taken off the targets.
    offsets: Option<Vec<f64>>,
}

impl Job {
    pub(super) fn learn<T: Target, M: Assembled>(
        &self,
        data: &Samples<'_, T>,
        shared: Option<&Encoded>,
        context: &Context<'_>,
    ) -> Result<M> {
        let options = BoostingOptions { measures_training: false, ..BoostingOptions::new() };
        Ok(self.fit_in_memory(data, &options, shared, context)?.model)
    }

    pub(super) fn fit_in_memory<T: Target, M: Assembled>(
        &self,
        data: &Samples<'_, T>,
        options: &BoostingOptions<'_, T, M>,
        shared: Option<&Encoded>,
        context: &Context<'_>,
    ) -> Result<BoostingFit<M>> {
        let (offsets, is_custom) = (options.offsets, options.loss.is_some());
        if offsets[1].is_some() != (offsets[0].is_some() && options.validation.is_some()) {
            let fault = "validation rows need an offset or exposure if, and only if, the training rows have one";
            return Err(Error::Unsupported(fault.to_owned()));
        }
        let training = self.rows(data, offsets[0], is_custom)?;
        let given =
            options.validation.map(|own| self.rows(own, offsets[1], is_custom)).transpose()?;
        // Within the pool, handing out each node's work does not put the caller to sleep.
        let (fit, classes) =
            rayon::scope(|_| self.boost(training, given, options, shared, context))?;
        let is_logarithmic = self.kind().and_then(Kind::power).is_some();
        let fit = fit.map(|rounds| M::assemble(rounds, classes, is_logarithmic));
        match options.earlier {
            Some(earlier) if !earlier.is_like(&fit.model) => Err(unlike()),
            _ => Ok(fit),
        }
    }

    fn rows<'a, T: Target>(
        &self,
        data: &'a Samples<'a, T>,
        offsets: Option<Offsets<'_>>,
        is_custom: bool,
    ) -> Result<Rows<'a, T>> {
        data.check("gradient boosting", &engine::abilities())?;
        let mut targets = match (data.target().view(), &self.aim) {
            (TargetView::Classes(y), &Aim::Classes { n_classes, .. }) => {
                check::count("classes of the validation rows", n_classes, y.n_classes())?;
                y.indices().iter().map(|&class| class as f64).collect()
            }
            (TargetView::Numbers(y), _) => y.values().to_vec(),
            _ => Vec::new(),
        };
        let is_logarithmic = self.kind().and_then(Kind::power).is_some();
        let mut offsets =
            offsets.map(|own| own.scores(data.nrows(), is_logarithmic)).transpose()?;
        // For a loss of the residuals, that also keeps the offsets out of the unit.
        if let Some(offsets) =
            offsets.take_if(|_| self.kind().is_some() && !is_logarithmic && !is_custom)
        {
            targets.iter_mut().zip(offsets).for_each(|(target, offset)| *target -= offset);
        }
        let counts = self.counts(0, &targets, |row| [data.weight(row), data.copies(row)])?;
        Ok(Rows { data, targets, counts, offsets })
    }

    fn boost<T: Target, M: Assembled>(
        &self,
        mut training: Rows<'_, T>,
        given: Option<Rows<'_, T>>,
        options: &BoostingOptions<'_, T, M>,
        shared: Option<&Encoded>,
        context: &Context<'_>,
    ) -> Result<(BoostingFit<Rounds>, Option<PresentClasses>)> {
        let (data, link, earlier) =
            (training.data, Link::default(), options.earlier.map(Assembled::rounds));
        let weights = RowWeights::of_counts(std::mem::take(&mut training.counts));
        let encoded = match shared {
            Some(shared) => Cow::Borrowed(shared),
            None => Cow::Owned(Encoded::new(
                data,
                &weights,
                Coding::BinsByShare(self.plan.max_bins),
                context,
            )?),
        };
        let targets = std::mem::take(&mut training.targets);
        let mut part =
            Part::new(0, Binned::new(encoded, true), targets, data.weights(), weights.counts());
        let is_reweighted = (0..data.nrows()).any(|row| data.copies(row) != data.weight(row));
        part.copies =
            is_reweighted.then(|| (0..data.nrows()).map(|row| data.copies(row)).collect());
        let mut setup = Setup::new(self, part, &link)?;

        let custom =
            options.loss.as_deref().map(|function| Custom { function, n_training: data.nrows() });
        let mut goal =
            if custom.is_some() { self.custom_goal(&mut setup)? } else { setup.goal()? };
        let holds_out =
            given.is_none() && (!options.is_warm || self.plan.early_stopping == Some(true));
        let wanted = holds_out.then(|| setup.wanted(goal.objective.start.len()));
        let wanted = wanted
            .map(|own| Wanted { n_folds: if options.is_warm { 1 } else { own.n_folds }, ..own });
        let mut folds = self.deal(&mut setup, data, &weights, wanted)?;
        drop(weights);
        setup.tell(Preparation::Transform(goal.transform.clone()));
        if let Some(custom) = &custom {
            goal.objective.start = vec![custom.start(&setup.part, training.offsets.as_deref())?];
        } else if let Some((power, offsets)) =
            goal.objective.kind.power().zip(training.offsets.as_deref())
        {
            goal.objective.start = vec![start_beside(&setup.part, power, offsets)];
        }
        if let Some(given) = &given {
            append(&mut setup.part, given, &goal, context)?;
            folds = vec![0];
        }

        let all = Vec::from_iter([&training].into_iter().chain(&given));
        let initial = initial_scores(&all, &goal.objective, earlier)?;
        let lists = self.lists(&setup.part, &all);
        let n_earlier = earlier.map_or(0, Rounds::n_iter);
        if self.plan.max_iter < n_earlier {
            let expected =
                format!("at least the {n_earlier} rounds of the model that is continued");
            return Err(Error::parameter("max_iter", self.plan.max_iter, expected));
        }
        let rules = setup.lay_out(&goal.objective)?;
        let ground = Ground {
            plan: &self.plan,
            rules: &rules,
            objective: &goal.objective,
            whole_loss: (custom.as_ref().map(|own| own as &dyn WholeLoss))
                .or(lists.as_ref().map(|own| own as _)),
            part: &setup.part,
            link: &link,
            has_weights: setup.census.has_weights,
            initial: initial.as_deref(),
            n_earlier,
        };
        let is_worth_it = data.times().is_some() || setup.census.nrows() <= MOST_ROWS_TO_REFIT;
        let refits = is_worth_it && given.is_none() && !options.is_warm;
        let mut fit = ground.boost(
            &Course { folds, refits, measures_training: options.measures_training },
            context,
        )?;
        if let Some(earlier) = earlier {
            fit.model = earlier.followed_by(fit.model)?;
        }
        Ok((fit, goal.classes))
    }

    fn custom_goal(&self, setup: &mut Setup<'_>) -> Result<Goal> {
        let refuse = |fault: &str| Err(Error::Unsupported(format!("a loss of your own {fault}")));
        match self.aim {
            Aim::Classes { loss: BoostingClassifierLoss::LogLoss, .. } => match setup.goal()? {
                Goal { objective: Objective { kind: Kind::Softmax, .. }, .. } => {
                    refuse("takes at most two classes")
                }
                goal => Ok(Goal {
                    objective: setup.plain(Kind::Given { is_log: true }).objective,
                    ..goal
                }),
            },
            _ if self.kind() == Some(Kind::Squared) => {
                Ok(setup.plain(Kind::Given { is_log: false }))
            }
            _ => refuse("cannot be used beside another loss"),
        }
    }

    /// The folds that validate, if there are to be any.
    fn deal<T: Target>(
        &self,
        setup: &mut Setup<'_>,
        data: &Samples<'_, T>,
        weights: &RowWeights,
        wanted: Option<Wanted>,
    ) -> Result<Vec<u8>> {
        let is_ranked = matches!(self.aim, Aim::Ranks { .. });
        let is_ordered = data.times().is_some() || data.groups().is_some() || is_ranked;
        let shares_copies = !is_ordered && has_separate_copies(data, weights);
        let n_cases = if shares_copies { setup.census.total_count } else { setup.census.nrows() };
        let mut wanted = wanted.filter(|_| self.plan.holds_out(n_cases));
        if let Some(own) = wanted.filter(|_| is_ordered) {
            let present = data
                .clone()
                .with_weights(weights.counts().iter().map(|&count| count.into()).collect())?;
            let present = if is_ranked { in_whole_groups(present)? } else { present };
            match validation::by_time_or_group(&present, own) {
                Ok(places) => setup.part.places = places,
                // Rows of one group or one time cannot be divided, which is no reason to refuse them.
                Err(_) if self.plan.early_stopping.is_none() => wanted = None,
                Err(error) => return Err(error),
            }
        }
        setup.deal(wanted, shares_copies)
    }

    fn lists<T: Target>(&self, part: &Part<'_>, all: &[&Rows<'_, T>]) -> Option<Lists> {
        let Aim::Ranks { truncation, ndcg_at } = self.aim else { return None };
        let groups = all.iter().enumerate().flat_map(|(set, Rows { data, .. })| {
            (0..data.nrows()).map(move |row| (set, data.groups().map_or(0, |groups| groups[row])))
        });
        Some(Lists::new(part, &Vec::from_iter(groups), truncation, ndcg_at))
    }
}

fn unlike() -> Error {
    Error::Unsupported(
        "a warm start needs the classes and the kind of loss of the model that it continues"
            .to_owned(),
    )
}

impl Offsets<'_> {
    fn scores(self, nrows: usize, is_logarithmic: bool) -> Result<Vec<f64>> {
        let (what, given, expected) = match self {
            Self::Scores(given) => ("offset", given, "a finite number"),
            Self::Exposures(given) if is_logarithmic => {
                ("exposure", given, "a finite number above 0")
            }
            Self::Exposures(_) => {
                return Err(Error::Unsupported(
                    "an exposure needs the loss poisson, gamma or tweedie".to_owned(),
                ));
            }
        };
        check::count("offsets or exposures, one for each row", nrows, given.len())?;
        let scores = Vec::from_iter(
            given.iter().map(|&own| if matches!(self, Self::Scores(_)) { own } else { own.ln() }),
        );
        match scores.iter().position(|score| !score.is_finite()) {
            Some(row) => Err(Error::Row { what, row, value: given[row], expected }),
            None => Ok(scores),
        }
    }
}

/// The same rows with a group for each, and with the latest time of that group.
fn in_whole_groups<T: Target>(data: Samples<'_, T>) -> Result<Samples<'_, T>> {
    let groups = data.groups().map_or_else(|| vec![0; data.nrows()], <[_]>::to_vec);
    let Some(times) = data.times() else { return data.with_groups(groups) };
    let mut latest = std::collections::BTreeMap::new();
    for (group, &time) in groups.iter().zip(times) {
        latest.entry(group).and_modify(|own| *own = time.max(*own)).or_insert(time);
    }
    let times = groups.iter().map(|group| latest[group]).collect();
    data.with_times(times)
}

/// The constant that is best on top of the `offsets`, for a loss of the Tweedie family.
fn start_beside(part: &Part<'_>, power: f64, offsets: &[f64]) -> f64 {
    let top = part.present().map(|row| offsets[row]).fold(f64::MIN, f64::max);
    let sum = |exponent: f64, factor: &dyn Fn(usize) -> f64| {
        let term = |row: usize| {
            part.weights.weight(row) * factor(row) * (exponent * (offsets[row] - top)).exp()
        };
        part.present().map(term).sum::<f64>()
    };
    (sum(1.0 - power, &|row| part.targets[row]) / sum(2.0 - power, &|_| 1.0)).ln() - top
}

/// Adds the `given` rows as those that the first fold holds out.
fn append<T: Target>(
    part: &mut Part<'_>,
    given: &Rows<'_, T>,
    goal: &Goal,
    context: &Context<'_>,
) -> Result<()> {
    let (data, nrows) = (given.data, part.nrows());
    for (row, &class) in given.targets.iter().enumerate().filter(|(row, _)| given.counts[*row] > 0)
    {
        if goal
            .classes
            .as_ref()
            .is_some_and(|own| own.indices().binary_search(&(class as usize)).is_err())
        {
            let expected = "one that the training rows have";
            return Err(Error::Row { what: "validation class", row, value: class, expected });
        }
    }
    part.features.append(data.x(), context)?;
    let targets = given.targets.iter().zip(&given.counts);
    part.targets.extend(targets.map(|(&target, &count)| goal.transform.apply(target, count > 0)));
    part.places.extend(given.counts.iter().map(|&count| if count > 0 { 0 } else { ABSENT }));
    if data.weights().is_some() || !part.weights.weights.is_empty() {
        let unit = engine::unit_of(data.weights().unwrap_or(&[1.0]).iter().copied());
        part.weights.weights.resize(nrows, 1.0);
        part.weights.weights.extend((0..data.nrows()).map(|row| data.weight(row) / unit));
    }
    part.weights.counts.resize(nrows, 1);
    part.weights.counts.extend(&given.counts);
    Ok(())
}

/// For each class, the scores of all rows before the first new round; unless they are the objective's start.
fn initial_scores<T: Target>(
    all: &[&Rows<'_, T>],
    objective: &Objective,
    earlier: Option<&Rounds>,
) -> Result<Option<Vec<Vec<f64>>>> {
    if earlier.is_none() && all[0].offsets.is_none() {
        return Ok(None);
    }
    let (mut start, mut trees, mut ncols) =
        (objective.start.clone(), Vec::new(), all[0].data.ncols());
    if let Some(Rounds { trees: sum, .. }) = earlier {
        if sum.n_outputs() != start.len() {
            return Err(unlike());
        }
        // On the same rows, the scores keep their bits.
        if sum.baseline() != objective.baseline() {
            start = sum
                .baseline()
                .iter()
                .map(|own| (own - objective.offset) / objective.unit)
                .collect();
        }
        (trees, ncols) = (sum.trees().to_vec(), sum.n_features());
        trees.iter_mut().for_each(|tree| tree.scale(objective.unit.recip()));
    }
    let mut scores = vec![Vec::new(); start.len()];
    let sum = TreeSum::new(ncols, start, trees)?;
    for rows in all {
        let x = rows.data.x();
        let mut sums = sum.start(x)?;
        sums.iter_mut().zip(rows.offsets.iter().flatten()).for_each(|(sum, offset)| *sum += offset);
        if earlier.is_some() {
            sum.add(x, 0..sum.trees().len(), |_, _| true, &mut sums);
        }
        for (class, scores) in scores.iter_mut().enumerate() {
            scores.extend(sums.iter().skip(class).step_by(sum.n_outputs()));
        }
    }
    Ok(Some(scores))
}
