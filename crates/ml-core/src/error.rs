//! The one error type of every ml-rs crate.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

/// The result of anything in ml-rs that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Each message is one line. Rows and columns of matrices count from 0.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its valid range.
    Parameter {
        /// The setting.
        name: String,
        /// What it was set to.
        value: String,
        /// What would be valid.
        expected: String,
    },
    /// A name matches none of those on offer.
    UnknownName {
        /// What kind of thing was looked for, such as "column".
        what: String,
        /// The name that was given.
        name: String,
        /// The nearest name, or all of them.
        hint: String,
    },
    /// Two things that must have the same size do not.
    Shape {
        /// What was counted.
        what: &'static str,
        /// The count that would fit.
        expected: usize,
        /// The count that was given.
        found: usize,
    },
    /// There is nothing to work on.
    Empty(&'static str),
    /// A feature is NaN where missing values are not supported.
    MissingValue {
        /// The row of the first such cell.
        row: usize,
        /// Its column.
        column: usize,
    },
    /// A feature has a value that cannot be used.
    Feature {
        /// The row of the first such cell.
        row: usize,
        /// Its column.
        column: usize,
        /// The value.
        value: f64,
        /// What would be valid.
        expected: String,
    },
    /// A row's target, weight or time cannot be used.
    Row {
        /// Which property of the row.
        what: &'static str,
        /// The first such row.
        row: usize,
        /// The value.
        value: f64,
        /// What would be valid.
        expected: &'static str,
    },
    /// Classification needs two classes.
    SingleClass,
    /// The data has a form that this learner or step does not take.
    Unsupported(String),
    /// The data is well formed, but does not determine a result.
    Degenerate(String),
    /// The work would pass a stated limit.
    Limit {
        /// What is limited.
        what: String,
        /// What the input asks for.
        size: usize,
        /// The most that is allowed.
        limit: usize,
    },
    /// A table or its text cannot be read as it is.
    Input(String),
    /// A saved model is not one that a fit could have produced.
    Damaged(String),
    /// The operating system refused to read or write a file.
    Io {
        /// The file.
        path: PathBuf,
        /// The class of failure.
        kind: std::io::ErrorKind,
        /// The operating system's words.
        message: String,
    },
    /// The caller cancelled the work through its [`Context`](crate::Context).
    Cancelled,
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Parameter { name, value, expected } => {
                write!(f, "{name} is {value}, but must be {expected}")
            }
            Self::UnknownName { what, name, hint } => {
                write!(f, "there is no {what} named {name:?}; {hint}")
            }
            Self::Shape { what, expected, found } => {
                write!(f, "expected {expected} {what}, but found {found}")
            }
            Self::Empty(what) => write!(f, "the data has no {what}"),
            Self::MissingValue { row, column } => write!(
                f,
                "row {row}, column {column} is NaN, but must be a number: impute missing values first, \
                 or use a learner that accepts them"
            ),
            Self::Feature { row, column, value, expected } => {
                write!(f, "row {row}, column {column} is {value}, but must be {expected}")
            }
            Self::Row { what, row, value, expected } => {
                write!(f, "the {what} of row {row} is {value}, but must be {expected}")
            }
            Self::SingleClass => {
                f.write_str("all rows have the same class, but classification needs at least two")
            }
            Self::Unsupported(words) | Self::Degenerate(words) | Self::Input(words) => {
                f.write_str(words)
            }
            Self::Limit { what, size, limit } => {
                write!(f, "{what} would be {size}, above the limit of {limit}")
            }
            Self::Damaged(fault) => write!(f, "the saved model is damaged: {fault}"),
            Self::Io { path, message, .. } => write!(f, "{path:?}: {message}"),
            Self::Cancelled => f.write_str("cancelled"),
        }
    }
}

impl std::error::Error for Error {}

impl Error {
    /// A setting is outside its valid range.
    pub fn parameter(name: &str, value: impl Display, expected: impl Display) -> Self {
        Self::Parameter {
            name: name.to_owned(),
            value: value.to_string(),
            expected: expected.to_string(),
        }
    }

    /// `name` is none of the `known` names. Suggests the nearest, or else lists them.
    pub fn unknown_name<S: AsRef<str>>(what: &str, name: &str, known: &[S]) -> Self {
        const MOST_LISTED: usize = 24;
        const LEAST_LIKENESS: f64 = 0.6;
        let wanted = name.to_lowercase();
        let likeness = |other: &str| likeness(&wanted, &other.to_lowercase());
        let names = known.iter().map(AsRef::as_ref);
        let hint = match names.clone().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
            None => "there are none to choose from".to_owned(),
            Some(nearest) if likeness(nearest) >= LEAST_LIKENESS => {
                format!("did you mean {nearest:?}?")
            }
            Some(nearest) if known.len() > MOST_LISTED => {
                format!("the nearest of {} is {nearest:?}", known.len())
            }
            Some(_) => {
                let quoted: Vec<_> = names.map(|name| format!("{name:?}")).collect();
                format!("choose from {}", quoted.join(", "))
            }
        };
        Self::UnknownName { what: what.to_owned(), name: name.to_owned(), hint }
    }

    /// Reading or writing `path` failed.
    pub fn io(path: &Path, error: &std::io::Error) -> Self {
        Self::Io { path: path.to_owned(), kind: error.kind(), message: error.to_string() }
    }

    /// Intermediate results left the range of `f64`.
    pub fn overflow() -> Self {
        Self::Degenerate("the values are too large to compute with; scale them down".to_owned())
    }
}

/// 1 less the edits that turn `a` into `b`, as a share of the longer. Swapping two neighbours is one edit.
fn likeness(a: &str, b: &str) -> f64 {
    let [a, b] = [a, b].map(|text| text.chars().collect::<Vec<_>>());
    let (mut before, mut last) = (Vec::new(), Vec::from_iter(0..=b.len()));
    for i in 0..a.len() {
        let mut edits = vec![i + 1];
        for j in 0..b.len() {
            let plain = (last[j] + usize::from(a[i] != b[j])).min(last[j + 1].min(edits[j]) + 1);
            let is_swap = i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j];
            edits.push(if is_swap { plain.min(before[j - 1] + 1) } else { plain });
        }
        before = std::mem::replace(&mut last, edits);
    }
    1.0 - last[b.len()] as f64 / a.len().max(b.len()).max(1) as f64
}

#[test]
fn likeness_counts_edits() {
    let pairs =
        [("kitten", "sitting"), ("from", "form"), ("größe", "grösse"), ("", "ab"), ("", "")];
    assert_eq!(
        pairs.map(|(a, b)| likeness(a, b)),
        [1.0 - 3.0 / 7.0, 0.75, 1.0 - 2.0 / 6.0, 0.0, 1.0]
    );
}
