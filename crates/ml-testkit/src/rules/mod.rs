//! The rules as seeded properties.

mod bad_input;
mod classes;
mod equivalence;
mod extremes;
mod resources;
mod saving;
mod weights;

use std::panic::{AssertUnwindSafe, catch_unwind};

use ml_core::nalgebra::DMatrix;
use ml_core::{Result, Rule};
use proptest::test_runner::{TestCaseError, TestRunner};

use crate::subject::{Answers, Role, Subject};
use crate::{Problem, config, largest_difference, same_bits};

/// `Err` holds the evidence against the learner.
type Verdict<T = ()> = std::result::Result<T, String>;
pub(crate) type Check = fn(&Subject<'_>) -> Verdict;

pub(crate) const RULES: &[(Rule, Check)] = &[
    (Rule::NoPanic, bad_input::no_panic),
    (Rule::Deterministic, equivalence::deterministic),
    (Rule::Weights, |subject| {
        weights::weights(subject).and_then(|()| extremes::heavy_row(subject))
    }),
    (Rule::Representation, equivalence::representation),
    (Rule::Units, |subject| {
        equivalence::units(subject).and_then(|()| extremes::far_class(subject))
    }),
    (Rule::Degenerate, bad_input::degenerate),
    (Rule::ClassList, classes::class_list),
    (Rule::OneAnswer, classes::one_answer),
    (Rule::Convergence, resources::convergence),
    #[cfg(feature = "memory")]
    (Rule::Memory, resources::memory),
    (Rule::Saving, saving::saving),
];

/// How far two equivalent fits may differ, as a share of the spread of their output.
const TOLERANCE: f64 = 1e-4;

pub(crate) fn run(check: Check, subject: &Subject<'_>) -> Verdict {
    attempt("the check", || check(subject))
}

/// Runs `work`, turning a panic into evidence, and says that the evidence concerns `what`.
fn attempt<T>(what: &str, work: impl FnOnce() -> Verdict<T>) -> Verdict<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Err(format!("{what} panicked: {text}"))
    })
}

/// Checks `property` on `cases` pairs of problems. One of each pair has an odd seed, and so gets
/// categories and missing cells from [`Subject::rich`].
fn for_problems(cases: u32, property: impl Fn(&Problem) -> Verdict) -> Verdict {
    let both = |problem: Problem| -> Verdict {
        for seed in [problem.seed & !1, problem.seed | 1] {
            let problem =
                Problem::new(seed, problem.x.nrows(), problem.x.ncols(), problem.n_classes);
            property(&problem).map_err(|fault| format!("{fault}, on {problem:?}"))?;
        }
        Ok(())
    };
    let outcome = TestRunner::new(config(cases))
        .run(&Problem::strategy(), |problem| both(problem).map_err(TestCaseError::fail));
    outcome.map_err(|error| match error {
        proptest::test_runner::TestError::Fail(reason, _) => reason.to_string(),
        aborted => aborted.to_string(),
    })
}

fn require(holds: bool, evidence: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(evidence()) }
}

fn succeeds<T>(what: &str, result: Result<T>) -> Verdict<T> {
    result.map_err(|error| format!("{what} failed: {error}"))
}

/// Fits `problem` and asks about `x`; both must succeed.
fn answers(subject: &Subject<'_>, problem: &Problem, x: &DMatrix<f64>) -> Verdict<Answers> {
    succeeds("a prediction", succeeds("a fit", subject.fit(problem))?.ask(x.into()))
}

fn agree_within(tolerance: f64, what: &str, a: &Answers, b: &Answers) -> Verdict {
    let finite = || a.summary().iter().copied().filter(|value| value.is_finite());
    let (lowest, highest) = (finite().fold(f64::MAX, f64::min), finite().fold(f64::MIN, f64::max));
    let spread = (highest - lowest).max(1e-6 * highest.abs()).max(0.0);
    let difference = largest_difference(a.summary().as_slice(), b.summary().as_slice());
    require(difference <= tolerance * spread, || {
        format!("{what} changed the output by {difference:e}, where its spread is {spread:e}")
    })
}

fn agree(what: &str, a: &Answers, b: &Answers) -> Verdict {
    agree_within(TOLERANCE, what, a, b)
}

fn identical(what: &str, a: &Answers, b: &Answers) -> Verdict {
    let same = same_bits(a.values.as_slice(), b.values.as_slice())
        && same_bits(a.summary().as_slice(), b.summary().as_slice());
    require(same, || format!("{what} changed the bits of the output"))
}

/// The answers about `x` have a row for each of its rows, and only numbers that are allowed.
fn sound(subject: &Subject<'_>, x: &DMatrix<f64>, answers: &Answers) -> Verdict {
    let has_all_rows = answers.values.nrows() == x.nrows() || subject.role == Role::Transductive;
    require(has_all_rows, || "the output has the wrong row count".into())?;
    let passes_missing = subject.role == Role::Step && x.iter().any(|cell| cell.is_nan());
    let allowed = |value: f64| {
        value.is_finite()
            || value.is_nan() && passes_missing
            || value == f64::NEG_INFINITY
                && subject.role != Role::Step
                && answers.values.ncols() > 1
    };
    match answers.values.iter().chain(answers.summary().iter()).find(|&&value| !allowed(value)) {
        Some(value) => Err(format!("the output holds {value}")),
        None => Ok(()),
    }
}
