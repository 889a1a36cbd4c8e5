//! Rules 7 and 8: one class list, and one answer.

use ml_core::scores::argmax_rows;

use super::{Verdict, answers, for_problems, require, sound};
use crate::Problem;
use crate::subject::{Role, Subject};

pub(super) fn class_list(subject: &Subject<'_>) -> Verdict {
    if subject.role != Role::Classifier {
        return Ok(());
    }
    for_problems(1, |problem| {
        let (rows, columns) = problem.x.shape();
        let problem = subject.rich(&Problem::new(problem.seed, rows, columns, 3));
        for absent in 0..3 {
            let kept = |row: &usize| problem.classes[*row] != absent;
            let mut forms = vec![problem.select(&(0..rows).filter(kept).collect::<Vec<_>>())];
            if subject.abilities.weights {
                forms.push(problem.weighted((0..rows).map(|row| kept(&row).into()).collect()));
            }
            for form in forms {
                let found = answers(subject, &form, &problem.queries)?;
                sound(subject, &problem.queries, &found)?;
                require(found.values.ncols() == 3 && found.summary().ncols() == 3, || {
                    format!("without class {absent}, the output lacks a column for each class")
                })?;
                let predicted = found.classes.iter().flatten().any(|&class| class == absent);
                let probable = found.probabilities.is_some_and(|p| p.column(absent).max() > 0.0);
                require(!predicted && !probable, || {
                    format!("class {absent} has no weight, but is predicted or has a probability")
                })?;
            }
        }
        Ok(())
    })
}

pub(super) fn one_answer(subject: &Subject<'_>) -> Verdict {
    if subject.role != Role::Classifier {
        return Ok(());
    }
    for_problems(2, |problem| {
        // Rounding to whole numbers makes ties.
        for problem in [problem, &problem.map_numbers(|_, cell| cell.round())] {
            let problem = subject.rich(problem);
            let found = answers(subject, &problem, &problem.queries)?;
            let is_prediction = |matrix| found.classes == Some(argmax_rows(matrix));
            require(is_prediction(&found.values), || "a prediction is not the best score".into())?;
            let Some(probabilities) = &found.probabilities else { continue };
            require(is_prediction(probabilities), || {
                "a prediction is not the most probable".into()
            })?;
            let sums_to_one = probabilities.column_sum().iter().all(|sum| (sum - 1.0).abs() < 1e-9);
            require(sums_to_one && probabilities.min() >= 0.0, || {
                "a row of probabilities is negative or does not sum to 1".into()
            })?;
        }
        Ok(())
    })
}
