//! Parts of rules 3 and 5: one heavy row or one far class does not spoil the rest.
//!
//! A penalty or a kernel's width may rightly give way to an extreme, but it does so by degrees. So each
//! check first tries milder cases, and blames only a learner that they leave untouched.

use ml_core::nalgebra::DMatrix;

use super::{Verdict, answers, require};
use crate::Problem;
use crate::subject::{Role, Subject};

/// Two groups of rows that one column tells apart, of which the first has a heavy row.
pub(super) fn heavy_row(subject: &Subject<'_>) -> Verdict {
    const ROWS: usize = 100;
    if !subject.abilities.weights || !matches!(subject.role, Role::Predictor | Role::Classifier) {
        return Ok(());
    }
    let mut problem = Problem::new(0, ROWS, 1, 2);
    problem.x = DMatrix::from_fn(ROWS, 1, |row, _| [1.0, 4.0][row % 2]);
    problem.numbers = (0..ROWS).map(|row| [5.0, 15.0][row % 2]).collect();
    let problem = subject.plain(&problem);
    // How differently the groups are answered. A refusal is no wrong answer.
    let contrast = |heavy: f64| {
        let weights = (0..ROWS).map(|row| if row == 0 { heavy } else { 1.0 }).collect();
        let found = answers(subject, &problem.weighted(weights), &problem.x).ok()?;
        Some((found.summary().row(1) - found.summary().row(0)).norm())
    };
    let (Some(mild), Some(strong)) = (contrast(1e4), contrast(1e5)) else { return Ok(()) };
    // A loss in proportion to the weight would have to show here to take a tenth at 1e8.
    let is_untouched = (mild - strong).abs() < 1e-4 * mild;
    if !is_untouched {
        return Ok(());
    }
    let Some(extreme) = contrast(1e8) else { return Ok(()) };
    require(extreme > 0.25 * mild, || {
        format!(
            "beside one row of weight 1e8, the outputs for two groups are {extreme:e} apart, \
             and {mild:e} beside one of 1e4 or 1e5"
        )
    })
}

/// Two near classes of unequal size, which one column tells apart, and a third far along that column.
pub(super) fn far_class(subject: &Subject<'_>) -> Verdict {
    const NEAR: usize = 150;
    const ROWS: usize = NEAR + 30;
    if subject.role != Role::Classifier {
        return Ok(());
    }
    let mut problem = Problem::new(0, ROWS, 1, 1);
    problem.classes = (0..ROWS).map(|row| if row < NEAR { row % 5 % 2 } else { 2 }).collect();
    problem.n_classes = 3;
    let near_errors = |far: f64| {
        let centres = [10.0, 18.0, far];
        let x = problem.x.map_with_location(|row, _, cell| cell + centres[problem.classes[row]]);
        let problem = subject.plain(&Problem { x, ..problem.clone() });
        let found = answers(subject, &problem, &problem.x).ok()?.classes?;
        Some((0..NEAR).filter(|&row| found[row] != problem.classes[row]).count())
    };
    if near_errors(3e3).is_none_or(|errors| errors > NEAR / 50) {
        return Ok(());
    }
    let errors = near_errors(1e7).unwrap_or(0);
    require(errors <= NEAR / 5, || {
        format!(
            "moving a third class from 3e3 to 1e7 confused {errors} of {NEAR} rows of two near ones"
        )
    })
}
