//! Rules 2, 4 and 5: changes of threads, storage and units that must not change the model.

use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Features, ScaleInvariance};

use super::{
    Verdict, agree, agree_within, answers, for_problems, identical, require, sound, succeeds,
};
use crate::subject::{Answers, Role, Subject};
use crate::{Problem, same_bits, sparse_where, to_sparse, with_threads};

const TIMESTAMP: f64 = 1.7e9;
/// About 1e12. A power of two scales exactly, so that no tie is broken by the test's own rounding.
const HUGE_UNIT: f64 = (1_u64 << 40) as f64;

pub(super) fn deterministic(subject: &Subject<'_>) -> Verdict {
    let same_on_any_pool = |problem: &Problem| {
        // Sums of cells on the problem's grid are exact in any order, which would hide the fault.
        let mut problem = subject.rich(&problem.map_numbers(|_, cell| cell * 1.1));
        problem.numbers.iter_mut().for_each(|y| *y *= 1.1);
        let fit_on = |threads| {
            with_threads(threads, || -> Verdict<_> {
                let model = succeeds("a fit", subject.fit(&problem))?;
                Ok((model.save(), succeeds("a prediction", model.ask((&problem.x).into()))?))
            })
        };
        let (one, three) = (fit_on(1)?, fit_on(3)?);
        identical("going from one thread to three", &one.1, &three.1)?;
        require(one.0 == three.0, || {
            "going from one thread to three changed the saved model".into()
        })
    };
    for_problems(1, same_on_any_pool)?;
    same_on_any_pool(&Problem::new(1, 5000, 5, 3))
}

pub(super) fn representation(subject: &Subject<'_>) -> Verdict {
    for_problems(2, |problem| {
        let problem = subject.rich(problem);
        let x = &problem.x;
        let expected = answers(subject, &problem, x)?;
        let in_form = |what: &str, tolerance: f64, form: Features<'_>| {
            let fit = (subject.learn)(&problem, form, &Context::new());
            let found = succeeds(what, succeeds(what, fit)?.ask(form))?;
            agree_within(tolerance, what, &expected, &found)
        };
        let by_rows = x.transpose();
        let row_major = succeeds("a view", Features::row_major(by_rows.as_slice(), x.ncols()))?;
        in_form("row-major storage", super::TOLERANCE, row_major)?;
        let spaced = DMatrix::from_fn(2 * x.nrows(), 2 * x.ncols(), |i, j| {
            if i % 2 + j % 2 == 0 { x[(i / 2, j / 2)] } else { f64::INFINITY }
        });
        let strided = spaced.view_with_steps((0, 0), x.shape(), (1, 1));
        in_form("a strided view", super::TOLERANCE, (&strided).into())?;
        in_form("single precision", 1e-3, (&x.map(|cell| cell as f32)).into())?;
        if subject.abilities.sparse {
            in_form("sparse storage", super::TOLERANCE, (&to_sparse(x)).into())?;
            in_form("storing zeros", super::TOLERANCE, (&sparse_where(x, |_| true)).into())?;
        }
        if subject.role == Role::Transductive {
            Ok(())
        } else {
            one_model_many_batches(subject, &problem)
        }
    })
}

fn one_model_many_batches(subject: &Subject<'_>, problem: &Problem) -> Verdict {
    let model = succeeds("a fit", subject.fit(problem))?;
    let ask = |x: Features<'_>| succeeds("a prediction", model.ask(x));
    let queries = &problem.queries;
    let together = ask(queries.into())?;
    let repeated: Vec<usize> = (0..700).map(|row| (row * 5) % queries.nrows()).collect();
    for rows in [&[0][..], &[7], &[36], &[3, 2, 1], &repeated] {
        let found = ask((&queries.select_rows(rows)).into())?;
        let expected = together.values.select_rows(rows);
        require(same_bits(expected.as_slice(), found.values.as_slice()), || {
            format!("a row's output changed in a batch of {}", rows.len())
        })?;
    }
    if subject.abilities.sparse {
        agree("asking with sparse rows", &together, &ask((&to_sparse(queries)).into())?)?;
    }
    Ok(())
}

pub(super) fn units(subject: &Subject<'_>) -> Verdict {
    let abilities = &subject.abilities;
    let uniform = abilities.scale_invariance >= ScaleInvariance::Uniform;
    let per_column = abilities.scale_invariance == ScaleInvariance::PerColumn;
    type Change = fn(usize, f64) -> f64;
    let changes: [(&str, bool, Change); 5] = [
        ("adding 1.7e9 to a column", abilities.shift_invariant, |j, x| match j {
            0 => x + TIMESTAMP,
            _ => x,
        }),
        ("adding 1.7e9 to all columns", abilities.shift_invariant, |_, x| x + TIMESTAMP),
        ("scaling all columns by 1e12", uniform, |_, x| x * HUGE_UNIT),
        ("scaling all columns by 1e-12", uniform, |_, x| x / HUGE_UNIT),
        ("scaling columns by 1e12 and 1e-12", per_column, |j, x| match j {
            0 => x * HUGE_UNIT,
            1 => x / HUGE_UNIT,
            _ => x,
        }),
    ];
    for_problems(2, |problem| {
        let problem = subject.rich(problem);
        let expected: Answers = answers(subject, &problem, &problem.queries)?;
        for (what, invariant, change) in changes {
            let changed = problem.map_numbers(change);
            let in_context = |fault| format!("after {what}, {fault}");
            if invariant {
                let found = answers(subject, &changed, &changed.queries).map_err(in_context)?;
                agree(what, &expected, &found)?;
            } else if let Ok(model) = subject.fit(&changed)
                && let Ok(found) = model.ask((&changed.queries).into())
            {
                sound(subject, &changed.queries, &found).map_err(in_context)?;
            }
        }
        Ok(())
    })
}
