//! Rules 1 and 6: bad and degenerate input gives a typed error or a sound model.

use ml_core::nalgebra::DMatrix;
use ml_core::{ColumnKinds, Context, Error};

use super::{Verdict, attempt, for_problems, require, sound, succeeds};
use crate::subject::{Fitted, Role, Subject};
use crate::{Problem, to_sparse};

/// What a call must do with an input.
#[derive(Clone, Copy)]
enum Must {
    Succeed,
    Refuse,
    NotPanic,
}

impl Must {
    fn succeed_if(able: bool) -> Self {
        if able { Self::Succeed } else { Self::Refuse }
    }

    fn judge<T>(self, what: &str, result: ml_core::Result<T>) -> Verdict<Option<T>> {
        match (self, result) {
            (Self::Succeed, result) => succeeds(what, result).map(Some),
            (Self::Refuse, Ok(_)) => Err(format!("{what} was not refused")),
            (_, result) => Ok(result.ok()),
        }
    }
}

fn fitting(subject: &Subject<'_>, what: &str, must: Must, problem: &Problem) -> Verdict {
    let what = format!("a fit with {what}");
    attempt(&what, || {
        let Some(model) = must.judge(&what, subject.fit(problem))? else { return Ok(()) };
        asking(subject, &*model, &format!("the rows of {what}"), must, &problem.x)?;
        asking(subject, &*model, &format!("new rows after {what}"), must, &problem.queries)
    })
}

fn asking(
    subject: &Subject<'_>,
    model: &dyn Fitted,
    what: &str,
    must: Must,
    x: &DMatrix<f64>,
) -> Verdict {
    let what = format!("a prediction for {what}");
    let must = if subject.role == Role::Transductive { Must::Succeed } else { must };
    attempt(&what, || match must.judge(&what, model.ask(x.into()))? {
        Some(answers) => sound(subject, x, &answers).map_err(|fault| format!("{what}: {fault}")),
        None => Ok(()),
    })
}

fn with_cell(x: &DMatrix<f64>, value: f64) -> DMatrix<f64> {
    let mut x = x.clone();
    x[(5, 1)] = value;
    x
}

pub(super) fn no_panic(subject: &Subject<'_>) -> Verdict {
    let abilities = &subject.abilities;
    let missing = Must::succeed_if(abilities.missing_values);
    let cells = [
        (f64::NAN, missing),
        (f64::INFINITY, Must::Refuse),
        (f64::NEG_INFINITY, Must::Refuse),
        (1e300, Must::NotPanic),
        (-f64::MAX, Must::NotPanic),
        (5e-324, Must::NotPanic),
    ];
    for_problems(1, |problem| {
        let problem = subject.plain(problem);
        let model = succeeds("a fit", subject.fit(&problem))?;
        for (value, must) in cells {
            let what = format!("a cell of {value:e}");
            let x = with_cell(&problem.x, value);
            fitting(subject, &what, must, &Problem { x, ..problem.clone() })?;
            asking(subject, &*model, &what, must, &with_cell(&problem.queries, value))?;
        }
        if !abilities.missing_values {
            let x = with_cell(&problem.x, f64::NAN);
            let error = subject.fit(&Problem { x, ..problem.clone() }).err();
            require(error == Some(Error::MissingValue { row: 5, column: 1 }), || {
                format!("NaN in row 5, column 1 gave the error {error:?}")
            })?;
        }
        let (rows, columns) = problem.queries.shape();
        for (what, must, x) in [
            ("too many columns", Must::Refuse, DMatrix::zeros(rows, columns + 1)),
            ("too few columns", Must::Refuse, DMatrix::zeros(rows, columns - 1)),
            ("no rows", Must::Succeed, DMatrix::zeros(0, columns)),
            ("huge rows", Must::NotPanic, problem.queries.map(|cell| cell.signum() * f64::MAX)),
        ] {
            asking(subject, &*model, what, must, &x)?;
        }
        extremes(subject, &problem)?;
        other_forms(subject, &problem)
    })
}

fn extremes(subject: &Subject<'_>, problem: &Problem) -> Verdict {
    let rows = problem.x.nrows();
    for size in [1e300, 1e-300] {
        let numbers = problem.numbers.iter().map(|y| y * size).collect();
        for (what, extreme) in [
            ("cells", problem.map_numbers(|_, cell| cell * size)),
            ("targets", Problem { numbers, ..problem.clone() }),
            ("weights", problem.weighted(vec![size; rows])),
        ] {
            fitting(subject, &format!("{what} of size {size:e}"), Must::NotPanic, &extreme)?;
        }
    }
    let empty = problem.map_numbers(|column, cell| if column == 0 { f64::NAN } else { cell });
    fitting(subject, "a column of NaN", Must::NotPanic, &empty)
}

fn other_forms(subject: &Subject<'_>, problem: &Problem) -> Verdict {
    let abilities = &subject.abilities;
    let categories = problem.clone().with_category();
    fitting(subject, "categories", Must::succeed_if(abilities.categories), &categories)?;
    if let Ok(model) = subject.fit(&categories) {
        for code in [4.0, 300.0, 1e10, -1.0, 0.5] {
            let mut x = categories.queries.clone();
            x.column_mut(x.ncols() - 1).fill(code);
            asking(subject, &*model, &format!("the category code {code}"), Must::NotPanic, &x)?;
        }
    }
    attempt("sparse input", || {
        let sparse = to_sparse(&problem.x);
        let fit = (subject.learn)(problem, (&sparse).into(), &Context::new());
        Must::succeed_if(abilities.sparse).judge("a fit with sparse features", fit)?;
        let asked = succeeds("a fit", subject.fit(problem))?.ask((&sparse).into());
        Must::NotPanic.judge("a prediction for sparse features", asked).map(drop)
    })
}

pub(super) fn degenerate(subject: &Subject<'_>) -> Verdict {
    for_problems(1, |problem| {
        let problem = subject.plain(problem);
        let rows = problem.x.nrows();
        let with_column = |cell: &dyn Fn(f64) -> f64| {
            let widen = |x: &DMatrix<f64>| {
                let mut wide = x.clone().insert_column(x.ncols(), 0.0);
                wide.set_column(x.ncols(), &x.column(0).map(cell));
                wide
            };
            let kinds = ColumnKinds::numbers(problem.x.ncols() + 1);
            Problem {
                x: widen(&problem.x),
                queries: widen(&problem.queries),
                kinds,
                ..problem.clone()
            }
        };
        let lone_class: Vec<_> = (0..rows).filter(|&i| i == 0 || problem.classes[i] != 0).collect();
        let one_class: Vec<_> = (0..rows).filter(|&i| problem.classes[i] == 0).collect();
        let cases = [
            ("a constant column", with_column(&|_| 0.1)),
            ("a zero column", with_column(&|_| 0.0)),
            ("a duplicate column", with_column(&|cell| cell)),
            ("a collinear column", with_column(&|cell| 1.8 * cell + 32.0)),
            ("only constant columns", Problem { x: problem.x.map(|_| 3.0), ..problem.clone() }),
            ("a constant target", Problem { numbers: vec![7.0; rows], ..problem.clone() }),
            ("a class of one row", problem.select(&lone_class)),
            ("rows of one class only", problem.select(&one_class)),
            ("one row", problem.select(&[0])),
            ("two rows", problem.select(&[0, 1])),
            ("two distinct rows", problem.select(&[0, 1].repeat(15))),
            ("more columns than rows", subject.plain(&Problem::new(problem.seed, 12, 40, 3))),
        ];
        cases.iter().try_for_each(|(what, case)| {
            // A fit may refuse, but a model that it returns must work.
            let what = format!("a fit with {what}");
            attempt(&what, || match subject.fit(case) {
                Ok(model) => asking(subject, &*model, &what, Must::Succeed, &case.queries),
                Err(_) => Ok(()),
            })
        })
    })
}
