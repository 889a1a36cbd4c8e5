//! Rule 3: weight k equals k copies, and weight 0 equals no row.

use ml_core::nalgebra::DMatrix;
use ml_core::random;
use rand::seq::SliceRandom;

use super::{Verdict, agree, answers, for_problems, require};
use crate::Problem;
use crate::compare::difference;
use crate::subject::{Answers, Role, Subject};

pub(super) fn weights(subject: &Subject<'_>) -> Verdict {
    for_problems(2, |problem| {
        let problem = subject.rich(problem);
        let uneven =
            problem.weighted((0..problem.x.nrows()).map(|i| (1 + i % 5 % 3) as f64).collect());
        if !subject.abilities.weights {
            return require(subject.fit(&uneven).is_err(), || "weights were not refused".into());
        }
        if subject.role == Role::Transductive {
            return same_for_training_rows(subject, &problem, &uneven);
        }
        if subject.abilities.samples_rows {
            nearer_to_copies(subject, &with_decoys(subject, &problem, 1.0, 0.0))?;
            return nearer_to_copies(subject, &with_decoys(subject, &problem, 8.0, 1.0));
        }
        // Training rows, because two equally good splits may differ elsewhere by a rounded tie.
        let weighted = answers(subject, &uneven, &problem.x)?;
        let copies = answers(subject, &uneven.as_copies(), &problem.x)?;
        agree("replacing weights by copies", &weighted, &copies)?;
        let padded = answers(subject, &with_decoys(subject, &problem, 1.0, 0.0), &problem.queries)?;
        agree("adding rows of weight 0", &answers(subject, &problem, &problem.queries)?, &padded)
    })
}

/// For a learner that answers only for its training rows: each row is compared with its first copy.
fn same_for_training_rows(subject: &Subject<'_>, problem: &Problem, uneven: &Problem) -> Verdict {
    let output = |problem: &Problem, rows: &[usize]| -> Verdict<Answers> {
        Ok(answers(subject, problem, &problem.x)?.values.select_rows(rows).into())
    };
    let rows: Vec<_> = (0..problem.x.nrows()).collect();
    let weights = uneven.weights.as_deref().unwrap_or_default();
    let first_copies: Vec<_> =
        rows.iter().map(|&row| weights[..row].iter().sum::<f64>() as usize).collect();
    agree(
        "replacing weights by copies",
        &output(uneven, &rows)?,
        &output(&uneven.as_copies(), &first_copies)?,
    )?;
    let padded = with_decoys(subject, problem, 1.0, 0.0);
    agree("adding rows of weight 0", &output(problem, &rows)?, &output(&padded, &rows)?)
}

/// The rows at weight `real`, then as many that contradict them at weight `decoy`.
fn with_decoys(subject: &Subject<'_>, problem: &Problem, real: f64, decoy: f64) -> Problem {
    let rows = problem.x.nrows();
    let mut both = problem.select(&(0..rows).chain(0..rows).collect::<Vec<_>>());
    let has_target = matches!(subject.role, Role::Predictor | Role::Classifier);
    let offset = if has_target { 1.0 / 64.0 } else { 6.0 };
    let moved = problem.map_numbers(|_, cell| (subject.prepare)(cell + offset));
    both.x.rows_mut(rows, rows).copy_from(&moved.x);
    both.numbers[rows..].iter_mut().for_each(|y| *y = 20.0 - *y);
    both.classes[rows..].iter_mut().for_each(|y| *y = (*y + 1) % problem.n_classes);
    both.weighted([vec![real; rows], vec![decoy; rows]].concat())
}

/// The mean output of a random fit, and the standard error of each of its cells.
struct Average {
    mean: DMatrix<f64>,
    error: DMatrix<f64>,
}

impl Average {
    /// Each order of the rows makes other random draws.
    fn over_orders(subject: &Subject<'_>, problem: &Problem, repeats: usize) -> Verdict<Self> {
        let shuffled = |turn: usize| {
            let mut order: Vec<_> = (0..problem.x.nrows()).collect();
            order.shuffle(&mut random::stream(problem.seed, 3 + turn as u64));
            let mut shuffled = problem.select(&order);
            // Groups are dealt into folds by their numbers, so those must change with the order too.
            shuffled.groups.iter_mut().flatten().for_each(|group| *group = order[*group]);
            Ok(answers(subject, &shuffled, &problem.queries)?.summary().clone())
        };
        let outputs: Vec<DMatrix<f64>> = (0..repeats).map(shuffled).collect::<Verdict<_>>()?;
        let count = repeats as f64;
        let mean = outputs.iter().sum::<DMatrix<f64>>() / count;
        let squares = outputs.iter().map(|one| one.zip_map(&mean, |a, b| difference(a, b).powi(2)));
        let error = squares.sum::<DMatrix<f64>>().map(|sum| (sum / (count - 1.0) / count).sqrt());
        Ok(Self { mean, error })
    }

    fn distance(&self, other: &Self) -> f64 {
        self.mean.iter().zip(&other.mean).map(|(&a, &b)| difference(a, b)).sum()
    }

    /// The [`distance`](Self::distance) at one standard error in every cell.
    fn noise(&self, other: &Self) -> f64 {
        let errors = self.error.iter().zip(&other.error).map(|(a, b)| a.hypot(*b));
        errors.filter(|error| error.is_finite()).sum()
    }
}

/// For a random fit: the weights must take the output most of the way to that of the copies.
///
/// A few fits clear most learners. To be blamed, one must fail by more than the noise of many.
fn nearer_to_copies(subject: &Subject<'_>, problem: &Problem) -> Verdict {
    let judge = |repeats: usize, standard_errors: f64| {
        let average = |problem: &Problem| Average::over_orders(subject, problem, repeats);
        let weighted = average(problem)?;
        let unweighted = average(&Problem { weights: None, ..problem.clone() })?;
        let nearer = |problem: &Problem| {
            let copies = average(&problem.as_copies())?;
            let (with, without) = (weighted.distance(&copies), unweighted.distance(&copies));
            // The same orders make the same draws, so equal outputs are no matter of noise.
            let allowance = if weighted.mean == unweighted.mean { 0.0 } else { standard_errors };
            require(with <= 0.7 * without + allowance * weighted.noise(&copies), || {
                format!(
                    "the output is {with:e} from that of copies with weights, and {without:e} without"
                )
            })
        };
        // A learner that splits its rows may deal a row's copies apart, or keep them together as a group.
        nearer(problem).or_else(|_| {
            nearer(&Problem { groups: Some((0..problem.x.nrows()).collect()), ..problem.clone() })
        })
    };
    judge(4, 0.0).or_else(|_| judge(64, 3.0))
}
