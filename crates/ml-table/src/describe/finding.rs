//! What looks wrong, or is worth knowing, in one column.

use std::fmt;

use ml_core::Error;

use super::{ColumnSummary, Declared};
use crate::hidden::{FEWEST_ROWS, MOST_OPEN_LEVELS};
use crate::schema::sentinel::{is_one_digit, refuse_sentinels};
use crate::schema::{holds_digit_codes, is_named_as_id};
use crate::table::date::{date_text, short_years};
use crate::table::distinct::Tallied;
use crate::table::letters::BARE;
use crate::table::missing::is_missing;
use crate::table::number::holds_only_numbers;
use crate::table::unit::Unit;
use crate::{Column, ColumnType, Field, Levels};

/// From this share on, a column's missing cells are pointed out.
const MANY_MISSING: f64 = 0.3;
/// An identifier with fewer values names kinds of thing, which new rows will have too.
const FEWEST_GROUPS: usize = 10;

ml_core::choice! {
    /// What a finding is about, from the gravest to the most harmless.
    pub enum FindingKind {
        /// A cell does not fit its column's type.
        Unreadable = "unreadable",
        /// One column predicts the target, or a few add up to it, almost perfectly.
        Giveaway = "giveaway",
        /// A number such as -999 seems to stand for a missing cell.
        Sentinel = "sentinel",
        /// Rows repeat earlier ones.
        Duplicates = "duplicates",
        /// Two categories may be one, or `NA` may be none.
        LookAlikes = "look-alikes",
        /// One category has several spellings.
        Spellings = "spellings",
        /// Numbers have letters around them, or numbers or dates have words among them.
        Words = "words",
        /// Many cells are missing.
        Missing = "missing",
        /// Digits are read as categories.
        Codes = "codes",
        /// An identifier recurs, as that of a patient with several rows does.
        Groups = "groups",
        /// The column names its rows.
        Identifier = "identifier",
        /// All cells are the same.
        Constant = "constant",
        /// The column holds dates.
        Date = "date",
        /// The column holds free text.
        Text = "text",
    }
}

impl FindingKind {
    /// Whether the user should look into it. The other kinds say what was done to a column.
    pub fn is_warning(self) -> bool {
        self as usize <= Self::LookAlikes as usize
    }
}

/// Something that the user should know of a table. It displays as its message.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What it is about.
    pub kind: FindingKind,
    /// The column, unless it is about rows.
    pub column: Option<String>,
    /// One line that names the column, and any remedy.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Finding {
    pub(super) fn about(column: &Column, kind: FindingKind, remark: &str) -> Self {
        let name = column.name();
        Self { kind, column: Some(name.to_owned()), message: format!("column {name:?} {remark}") }
    }

    pub(super) fn of_error(column: &Column, kind: FindingKind, error: &Error) -> Self {
        Self { kind, column: Some(column.name().to_owned()), message: error.to_string() }
    }
}

pub(super) fn of_target(
    column: &Column,
    summary: &ColumnSummary,
    declared: &Declared<'_>,
) -> Vec<Finding> {
    let sentinels = match refuse_sentinels(column) {
        _ if declared.column_type.is_some() => Vec::new(),
        Err(error) => vec![Finding::of_error(column, FindingKind::Sentinel, &error)],
        Ok(()) => doubtful_sentinels(column, summary)
            .into_iter()
            .chain(lone_extreme(column, summary))
            .take(1)
            .collect(),
    };
    let look_alikes = look_alikes(column, summary).filter(|_| declared.column_type.is_none());
    sentinels.into_iter().chain(look_alikes).chain(spellings(column, summary)).collect()
}

pub(super) fn of_column(
    column: &Column,
    summary: &ColumnSummary,
    declared: &Declared<'_>,
) -> Vec<Finding> {
    let about = |kind, remark: &str| Finding::about(column, kind, remark);
    if summary.is_constant {
        let what = if summary.n_distinct == 0 { "empty" } else { "constant" };
        return vec![about(FindingKind::Constant, &format!("is {what}, so it is left out"))];
    }
    if let Err(error) = &summary.field {
        return vec![Finding::of_error(column, FindingKind::Unreadable, error)];
    }
    let declare = |kind: &str| format!("--type {}={kind}", column.name().escape_debug());
    let of_type = match summary.column_type {
        ColumnType::Text if !summary.is_feature() => {
            Some(about(FindingKind::Identifier, "has no word twice, so it is left out"))
        }
        _ if declared.column_type.is_some() => None,
        ColumnType::Id if holds_only_numbers(column) && !holds_digit_codes(column) => {
            let remark = format!(
                "numbers the rows, so it is left out; if it is a quantity, say so ({})",
                declare("number")
            );
            Some(about(FindingKind::Identifier, &remark))
        }
        ColumnType::Id => {
            Some(about(FindingKind::Identifier, "holds identifiers, so it is left out"))
        }
        ColumnType::Date if let Some((first, last)) = short_years(column) => {
            let remark = format!(
                "holds dates whose short years are read as {first} to {last}; if that is wrong, \
                 write them in full"
            );
            Some(about(FindingKind::Date, &remark))
        }
        ColumnType::Date => Some(about(FindingKind::Date, "holds dates, and is used as such")),
        ColumnType::Text => {
            Some(about(FindingKind::Text, "holds free text, whose words are counted"))
        }
        _ if summary.n_distinct >= FEWEST_GROUPS && is_named_as_id(column.name()) => {
            let remark = format!(
                "is an identifier with {} values that recur, and is used as a feature",
                summary.n_distinct
            );
            Some(about(FindingKind::Groups, &remark))
        }
        ColumnType::Category if holds_digit_codes(column) => {
            let remark = format!(
                "has padded or very long digits, taken for codes; if they are amounts, say so ({})",
                declare("number")
            );
            Some(about(FindingKind::Codes, &remark))
        }
        _ => None,
    };
    let share = summary.n_missing as f64 / column.len() as f64;
    let missing = (share >= MANY_MISSING && summary.is_feature()).then(|| {
        about(FindingKind::Missing, &format!("is missing in {:.0}% of the rows", 100.0 * share))
    });
    let mut findings: Vec<_> = of_type.into_iter().chain(missing).collect();
    if declared.column_type.is_none() {
        findings.extend(look_alikes(column, summary));
        findings.extend(sentinels(column, summary));
        findings.extend(doubtful_sentinels(column, summary));
    }
    findings.extend(spellings(column, summary));
    findings.extend(words(column, summary));
    findings
}

fn words(column: &Column, summary: &ColumnSummary) -> Option<Finding> {
    const MOST_SHOWN: usize = 4;
    let field = summary.field.as_ref().ok()?;
    let remark = match (field.words(), field.notation().and_then(|notation| notation.unit())) {
        (Some(_), _) => {
            let open = field.clone().concealed(column);
            let shown: Vec<_> =
                open.words()?.shown().filter(|word| *word != BARE).take(MOST_SHOWN).collect();
            let kind = summary.column_type.name();
            let examples =
                if shown.is_empty() { String::new() } else { format!(" such as {shown:?}") };
            format!(
                "has words or letters{examples}, so the model gets both the {kind} and the word"
            )
        }
        (_, Some(Unit::Letters(usual))) => {
            format!("holds numbers written as {usual:?}, and is used as such")
        }
        (_, Some(Unit::Duration)) => "holds durations, which are read as seconds".to_owned(),
        _ => return None,
    };
    Some(Finding::about(column, FindingKind::Words, &remark))
}

fn look_alikes(column: &Column, summary: &ColumnSummary) -> Option<Finding> {
    let levels = summary.field.as_ref().ok()?.levels()?;
    let remark = match (levels.names().iter().find(|name| is_missing(name)), levels.look_alikes()) {
        (Some(code), _) => format!(
            "has {code:?} among codes like it, so that is a category; if it means missing, say so (--missing {}={code})",
            column.name().escape_debug()
        ),
        (_, Some((one, other))) => format!(
            "has {} beside {}, which stay apart; if they are one, spell them alike",
            quoted(column, levels, one),
            quoted(column, levels, other)
        ),
        _ => return None,
    };
    Some(Finding::about(column, FindingKind::LookAlikes, &remark))
}

/// The numbers or dates that are read as missing cells.
fn sentinels(column: &Column, summary: &ColumnSummary) -> Vec<Finding> {
    let (is_date, kind) = (summary.column_type == ColumnType::Date, summary.column_type.name());
    let finding = |&code: &f64| {
        let values =
            Field::declare(column, summary.column_type).and_then(|field| field.values(column));
        let count = values.iter().flatten().filter(|&&value| value == code).count();
        let remark = format!(
            "has {} in {count} of its cells, far from its other {kind}s, so they are read as \
             missing; if it is a real {kind}, say so (--type {}={kind})",
            if is_date {
                date_text(code)
            } else {
                if code.abs() < 1e16 { code.to_string() } else { format!("{code:e}") }
            },
            column.name().escape_debug()
        );
        Finding::about(column, FindingKind::Sentinel, &remark)
    };
    summary.field.iter().flat_map(|field| field.sentinels()).map(finding).collect()
}

/// An extreme that is written like a code for "unknown", but is near enough to be real, and so is still read as a
/// number.
fn doubtful_sentinels(column: &Column, summary: &ColumnSummary) -> Vec<Finding> {
    let Some([lowest, low, high, highest]) = summary
        .ends
        .filter(|_| summary.column_type == ColumnType::Number && summary.n_distinct >= 4)
    else {
        return Vec::new();
    };
    let is_apart = |end: f64, next: f64| {
        end.abs() >= 99.0 && is_one_digit(end) && (end - next).abs() > 0.5 * (high.0 - low.0)
    };
    // Counts and measurements are never negative, so there -1 needs no gap. Scales such as -1 to 1 have few values.
    let is_low = is_apart(lowest.0, low.0)
        || lowest.0 < 0.0 && low.0 >= 0.0 && summary.n_distinct > 10 && lowest.1 > 1.0;
    let finding = |(value, count): (f64, f64)| {
        let remark = format!(
            "has {value} in {count} of its cells, unlike its other numbers; if that means missing, say so (--missing {}={value})",
            column.name().escape_debug()
        );
        Finding::about(column, FindingKind::Sentinel, &remark)
    };
    is_low
        .then_some(lowest)
        .into_iter()
        .chain(is_apart(highest.0, high.0).then_some(highest))
        .map(finding)
        .collect()
}

/// One target so far from all others that its error outweighs theirs.
fn lone_extreme(column: &Column, summary: &ColumnSummary) -> Option<Finding> {
    const RANGES: f64 = 5.0;
    let [lowest, low, high, highest] = summary.ends.filter(|_| summary.n_distinct >= 20)?;
    let is_far = |(end, next): &((f64, f64), (f64, f64))| {
        end.1 == 1.0 && (end.0 - next.0).abs() > RANGES * (high.0 - low.0)
    };
    let ((value, _), _) = [(lowest, low), (highest, high)].into_iter().find(is_far)?;
    let row = column.numbers().ok()?.iter().position(|&own| own == value)?;
    let fault = column.fault(
        row,
        "lies far from the target's other numbers, and rules its error; check that it is right",
    );
    Some(Finding::of_error(column, FindingKind::Sentinel, &fault))
}

/// The first cell that is read as another spelling of it.
fn spellings(column: &Column, summary: &ColumnSummary) -> Option<Finding> {
    let levels = summary.field.as_ref().ok()?.levels()?;
    let written = Column::from_text("", column.tally().iter().map(|value| &value.text));
    levels.codes(&written).into_iter().enumerate().find_map(|(row, code)| {
        let (cell, level) = (written.written(row), &levels.names()[code?]);
        let remark = || {
            let [cell, level] = [&*cell, level].map(|own| quoted(column, levels, own));
            format!("has other spellings, which count as the commonest: {cell} as {level}")
        };
        (cell != *level).then(|| Finding::about(column, FindingKind::Spellings, &remark()))
    })
}

/// The `cell` in quotes, or its place if its level is so rare that a report must not show it.
fn quoted(column: &Column, levels: &Levels, cell: &str) -> String {
    let code = levels.code_of(cell, "level").ok();
    let rows = || levels.codes(column).into_iter().filter(|&own| own == code).count();
    let is_rare = |_: &Tallied<'_>| levels.names().len() > MOST_OPEN_LEVELS && rows() < FEWEST_ROWS;
    let rare = column.tally().into_iter().find(|value| value.text == cell).filter(is_rare);
    rare.map_or_else(
        || format!("{cell:?}"),
        |value| format!("that in {}", column.place(value.first_row)),
    )
}
