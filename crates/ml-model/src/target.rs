//! The columns to predict: telling the task from them, and reading them.

use std::collections::BTreeSet;

use ml_core::nalgebra::DMatrix;
use ml_core::simd::all;
use ml_core::{ClassSets, Classes, Error, Numbers, PartialClasses, Result, Vectors, check};
use ml_table::internal::Notation;
use ml_table::{Column, ColumnType, Levels, Table};
use serde::{Deserialize, Serialize};

use ml_catalog::{Grades, Outcome, Task};

/// The most classes in one target.
pub const MOST_CLASSES: usize = 1000;
/// Whole numbers are taken for classes if they have at most this many values, each of them common.
const MOST_NUMBERED_CLASSES: usize = 20;
/// A unit or a currency speaks for amounts, but `1 year` and `2 years` may well be classes.
const MOST_LETTERED_CLASSES: usize = 5;
const ROWS_PER_NUMBERED_CLASS: usize = 5;

/// The task that the cells of the target columns suggest.
pub fn suggested_task(columns: &[&Column]) -> Result<Task> {
    for column in columns {
        if task_of(column, columns.len() > 1)? == Task::Regress {
            return Ok(Task::Regress);
        }
    }
    Ok(Task::Classify)
}

/// One of `several` targets cannot have more than two classes.
fn task_of(column: &Column, several: bool) -> Result<Task> {
    // Long names of classes look like text.
    if matches!(ColumnType::of(column), ColumnType::Category | ColumnType::Text) {
        return Ok(Task::Classify);
    }
    let notation = Notation::of(column);
    let numbers = notation.numbers(column);
    if numbers.is_err() && !several && are_classes_with_a_word(column) {
        return Ok(Task::Classify);
    }
    let numbers = numbers.map_err(|error| {
        Error::Input(format!(
            "{error}; correct it or, if the target holds classes, say so (--task classify)"
        ))
    })?;
    let present = || numbers.iter().filter(|number| !number.is_nan());
    let mut seen = BTreeSet::new();
    let firsts = present().filter(|number| seen.insert(number.to_bits()));
    let distinct = firsts.take(MOST_NUMBERED_CLASSES + 1).count();
    let numbered_classes = !several
        && distinct
            <= if notation.is_lettered() { MOST_LETTERED_CLASSES } else { MOST_NUMBERED_CLASSES }
        && present().count() >= ROWS_PER_NUMBERED_CLASS * distinct
        && present().all(|number| number.fract() == 0.0);
    Ok(if distinct <= 2 || numbered_classes { Task::Classify } else { Task::Regress })
}

/// Whether it has a few whole numbers, and words that recur too often to be slips, as grades 1 to 5 and `U` do.
fn are_classes_with_a_word(column: &Column) -> bool {
    let levels = Levels::of(column).unwrap_or_default();
    let (names, codes) = (levels.names(), levels.codes(column));
    let rows = |code| codes.iter().filter(|&&own| own == Some(code)).count();
    let is_word = |code: usize| {
        !names[code].contains(|c: char| c.is_ascii_digit()) && rows(code) >= ROWS_PER_NUMBERED_CLASS
    };
    (1..=MOST_LETTERED_CLASSES).contains(&names.len())
        && (0..names.len()).all(|code| names[code].parse::<i64>().is_ok() || is_word(code))
}

/// A column that a model predicts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TargetColumn {
    pub(crate) name: String,
    #[doc(hidden)]
    pub classes: Option<Levels>,
    /// Of two classes, whether the first is the one that precision and recall are about.
    #[doc(hidden)]
    pub first_is_positive: bool,
    /// How numbers were written at training, which a few later rows may not show.
    notation: Option<Notation>,
}

impl TargetColumn {
    /// A target of numbers.
    pub fn of_numbers(name: &str) -> Self {
        Self { name: name.to_owned(), classes: None, first_is_positive: false, notation: None }
    }

    /// A target with these `classes`, in the order of the model's. Of two, the affirmative one is the
    /// [positive](Self::positive) one, or else the second.
    pub fn of_classes(name: &str, classes: impl IntoIterator<Item: ToString>) -> Result<Self> {
        let classes = Levels::named(classes)?;
        let no_rows = Column::from_text(name, [""]);
        let first_is_positive = classes.names().len() == 2 && classes.positive(&no_rows, None) == 0;
        Ok(Self { classes: Some(classes), first_is_positive, ..Self::of_numbers(name) })
    }

    /// With `exact`, every spelling is a class of its own.
    #[doc(hidden)]
    pub fn new(column: &Column, task: Task, exact: bool, weights: Option<&[f64]>) -> Result<Self> {
        let name = column.name().to_owned();
        if column.present().next().is_none() {
            return Err(Error::Input(format!("the target {name:?} is empty in every row")));
        }
        if task != Task::Classify {
            let notation = Some(Notation::of(column));
            return Ok(Self { notation, ..Self::of_numbers(&name) });
        }
        let classes = if exact { Levels::exact(column) } else { Levels::of_labels(column)? };
        if let [only] = classes.names() {
            let message =
                format!("the target {name:?} has the single class {only:?}, but needs two");
            return Err(Error::Input(message));
        }
        check::limit(
            &format!("the number of classes in {name:?}"),
            classes.names().len(),
            MOST_CLASSES,
        )?;
        let first_is_positive =
            classes.names().len() == 2 && classes.positive(column, weights) == 0;
        Ok(Self { name, classes: Some(classes), first_is_positive, notation: None })
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its classes in sorted order, or `None` if it holds numbers.
    pub fn classes(&self) -> Option<&[String]> {
        self.classes.as_ref().map(Levels::names)
    }

    /// Of two classes, the one that precision, recall, F1 and average precision are about.
    pub fn positive(&self) -> Option<&str> {
        let [first, second] = self.classes()? else { return None };
        Some(if self.first_is_positive { first } else { second })
    }

    /// The number or class index in each row, or NaN.
    pub(crate) fn values(&self, table: &Table) -> Result<Vec<f64>> {
        let column = table.column(&self.name)?;
        let Some(classes) = &self.classes else {
            return self.notation.clone().unwrap_or_else(|| Notation::of(column)).numbers(column);
        };
        let numbered = classes.names().iter().all(|class| class.parse::<f64>().is_ok());
        let value = |(row, code): (usize, Option<usize>)| match code {
            Some(code) => Ok(code as f64),
            None if column.text(row).is_none() || numbered && column.holds_no_number(row) => {
                Ok(f64::NAN)
            }
            None => Err(column.fault(row, "is not a class that the model was trained on")),
        };
        classes.codes(column).into_iter().enumerate().map(value).collect()
    }
}

/// The rows of `table` that have all their targets, and those targets. With `keep_unlabelled`, a single
/// column of classes keeps every row.
pub fn read_targets(
    targets: &[TargetColumn],
    table: &Table,
    keep_unlabelled: bool,
) -> Result<(Vec<usize>, Outcome)> {
    let mut columns =
        targets.iter().map(|target| target.values(table)).collect::<Result<Vec<_>>>()?;
    let mut rows = Vec::from_iter(0..table.nrows());
    for values in columns.iter().filter(|values| !all(values, |value| !value.is_nan())) {
        rows.retain(|&row| !values[row].is_nan());
    }
    if rows.is_empty() {
        return Err(Error::Empty("row in which the target is filled in"));
    }
    if let ([_], Some(classes), true) = (targets, targets[0].classes(), keep_unlabelled) {
        let indices = columns[0].iter().map(|&class| (!class.is_nan()).then_some(class as usize));
        let target = PartialClasses::new(indices.collect(), classes.len())?;
        return Ok(((0..table.nrows()).collect(), Outcome::PartialClasses(target)));
    }
    for values in columns.iter_mut().filter(|_| rows.len() < table.nrows()) {
        *values = rows.iter().map(|&row| values[row]).collect();
    }
    let cells = columns.into_iter().reduce(|mut all, more| {
        all.extend(more);
        all
    });
    let cells = DMatrix::from_vec(rows.len(), targets.len(), cells.unwrap_or_default());
    let outcome = match (targets[0].classes(), targets.len()) {
        (None, 1) => Outcome::Numbers(Numbers::new(cells.data.into())?),
        (None, _) => Outcome::Vectors(Vectors::new(cells)?),
        (Some(classes), 1) => Outcome::Classes(Classes::new(
            Vec::from(cells.data).into_iter().map(|class| class as usize).collect(),
            classes.len(),
        )?),
        (Some(_), _) => {
            if let Some(target) = targets.iter().find(|t| t.classes().is_none_or(|c| c.len() != 2))
            {
                return Err(Error::Input(format!(
                    "several targets must each have two classes, but {:?} has more; train a model for each",
                    target.name
                )));
            }
            Outcome::ClassSets(ClassSets::new(cells.map(|class| class == 1.0))?)
        }
    };
    Ok((rows, outcome))
}

/// What to say of so many `rows` without a target.
pub fn unlabelled_warning(rows: usize) -> Option<String> {
    (rows > 0)
        .then(|| format!("rows left out because the target is empty, or NA or the like: {rows}"))
}

/// The weight of each row.
pub fn read_weights(column: &Column) -> Result<Vec<f64>> {
    let weights = column.numbers()?;
    match weights.iter().position(|weight| weight.is_nan() || *weight < 0.0) {
        Some(row) => Err(column.fault(row, "is not a weight, which is a number of at least 0")),
        None => Ok(weights),
    }
}

/// The number of each row's group.
pub fn read_groups(column: &Column) -> Result<Vec<usize>> {
    // Taking two spellings of one group for two groups would leak.
    let levels = Levels::of(column)?;
    let group = |(row, code): (usize, Option<usize>)| {
        code.ok_or_else(|| column.fault(row, "is missing, but every row needs its group"))
    };
    levels.codes(column).into_iter().enumerate().map(group).collect()
}

/// The `outcome` of each row of `table` as a grade, by which to order the rows of each `group`.
pub fn graded(
    outcome: Outcome,
    target: &TargetColumn,
    table: &Table,
    group: &str,
) -> Result<Outcome> {
    let Outcome::Numbers(grades) = outcome else {
        return Err(Error::parameter("the number of targets", "above 1", "1, to rank by"));
    };
    if let Some(row) = grades.values().iter().position(|&grade| grade < 0.0) {
        return Err(table
            .column(target.name())?
            .fault(row, "is no grade to rank by, which is at least 0"));
    }
    Ok(Outcome::Grades(Grades { grades, groups: read_groups(table.column(group)?)? }))
}
