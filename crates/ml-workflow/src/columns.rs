//! Giving each column of the training table its type and role.

use ml_core::parallel::try_map;
use ml_core::{Error, Result, Samples};
use ml_data::{Column, ColumnType, Field, Levels, Schema, Table};

use crate::outcome::Outcome;
use crate::repeats::repeated_rows;

/// Larger weights weaken penalties, bootstraps and early stopping, and smaller ones strengthen penalties.
const USUAL_MEAN_WEIGHT: std::ops::Range<f64> = 0.2..5.0;

ml_core::choice! {
    /// What a column was used for.
    pub enum ColumnRole {
        /// The model predicts from it.
        Feature = "feature",
        /// The model predicts it.
        Target = "target",
        /// It groups the rows.
        Group = "group",
        /// It orders the rows.
        Time = "time",
        /// It weighs the rows.
        Weight = "weight",
        /// The user left it out.
        Dropped = "dropped",
        /// It was left out because all its cells are the same.
        Constant = "constant",
        /// It was left out because it holds identifiers or free text.
        Unused = "unused",
    }
}

/// One column of the training table.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnReport {
    /// Its name.
    pub name: String,
    /// Its type.
    pub column_type: ColumnType,
    /// What it was used for.
    pub role: ColumnRole,
    /// Its missing cells among the rows that were used.
    pub missing: usize,
    /// Its number of levels, if it is a feature of categories.
    pub levels: Option<usize>,
}

/// What the user said about columns.
#[derive(Debug, Clone, Default)]
pub(crate) struct ColumnOptions {
    pub(crate) targets: Vec<String>,
    pub(crate) group: Option<String>,
    pub(crate) time: Option<String>,
    pub(crate) weight: Option<String>,
    pub(crate) dropped: Vec<String>,
    pub(crate) types: Vec<(String, ColumnType)>,
}

/// The training table as the learners get it.
pub(crate) struct Input {
    pub(crate) schema: Schema,
    pub(crate) data: Samples<'static, Outcome>,
    pub(crate) columns: Vec<ColumnReport>,
    pub(crate) warnings: Vec<String>,
}

impl ColumnOptions {
    pub(crate) fn declared_type(&self, table: &Table, column: &Column) -> Option<ColumnType> {
        let names_it =
            |name: &str| table.column(name).is_ok_and(|found| found.name() == column.name());
        self.types
            .iter()
            .rev()
            .find(|(name, _)| names_it(name))
            .map(|&(_, column_type)| column_type)
    }

    /// The columns that the user gave a role, by their names in the table.
    fn roles<'a>(&self, table: &'a Table) -> Result<Vec<(&'a str, ColumnRole)>> {
        let mut roles: Vec<(&str, ColumnRole)> = Vec::new();
        for (names, role) in [
            (&self.targets[..], ColumnRole::Target),
            (self.group.as_slice(), ColumnRole::Group),
            (self.time.as_slice(), ColumnRole::Time),
            (self.weight.as_slice(), ColumnRole::Weight),
            (&self.dropped[..], ColumnRole::Dropped),
        ] {
            for name in names {
                let name = table.column(name)?.name();
                if roles.contains(&(name, ColumnRole::Target)) {
                    let what = format!("the {} column", role.name());
                    return Err(Error::parameter(
                        &what,
                        format!("{name:?}"),
                        "one that is not a target already",
                    ));
                }
                roles.push((name, role));
            }
        }
        self.types.iter().try_for_each(|(name, _)| table.column(name).map(|_| ()))?;
        Ok(roles)
    }

    pub(crate) fn read(&self, table: &Table, outcome: Outcome) -> Result<Input> {
        let roles = self.roles(table)?;
        let read = try_map(table.columns().len(), |index| {
            let column = &table.columns()[index];
            let role = roles.iter().find(|(name, _)| *name == column.name()).map(|&(_, role)| role);
            read_column(column, role, self.declared_type(table, column))
        })?;
        let (columns, fields): (Vec<_>, Vec<_>) = read.into_iter().unzip();
        let warnings = table
            .columns()
            .iter()
            .zip(&fields)
            .filter_map(|(c, field)| respelled(c, field.as_ref()?));
        let mut warnings: Vec<_> = table.notes().iter().cloned().chain(warnings).collect();
        let schema = Schema::new(fields.into_iter().flatten().collect())?;
        let mut data = schema.samples(table)?.with_target(outcome)?;
        if let Some(name) = &self.weight {
            data = data.with_weights(read_weights(table.column(name)?)?)?;
            if !USUAL_MEAN_WEIGHT.contains(&(data.total_weight() / data.nrows() as f64)) {
                warnings.push(format!(
                    "a row of weight k counts as k rows; if {name:?} holds relative weights and not counts, \
                     divide them by their mean"
                ));
            }
        }
        if let Some(name) = &self.group {
            data = data.with_groups(read_groups(table.column(name)?)?)?;
        }
        if let Some(name) = &self.time {
            data = data.with_times(read_times(table.column(name)?)?)?;
        }
        if self.group.is_none()
            && self.time.is_none()
            && !self.targets.is_empty()
            && let Some((groups, repeats)) = repeated_rows(data.x())
        {
            warnings.push(format!("rows that repeat an earlier row's features: {repeats}; each stays in the same fold as that row"));
            data = data.with_groups(groups)?;
        }
        Ok(Input { schema, data, columns, warnings })
    }
}

/// The column's report, and its field if it is a feature.
fn read_column(
    column: &Column,
    role: Option<ColumnRole>,
    declared: Option<ColumnType>,
) -> Result<(ColumnReport, Option<Field>)> {
    let is_constant = || (1..column.len()).all(|row| column.text(row) == column.text(0));
    let role = role.or_else(|| (column.len() > 1 && is_constant()).then_some(ColumnRole::Constant));
    let field = match (role, declared) {
        (Some(_), _) => None,
        (None, Some(column_type)) => Some(Field::declare(column, column_type)?),
        (None, None) => Some(Field::infer(column)?),
    };
    let column_type = field
        .as_ref()
        .map(Field::column_type)
        .or(declared)
        .unwrap_or_else(|| ColumnType::of(column));
    let field = field.filter(|field| field.kind().is_some());
    let is_missing = |&row: &usize| {
        column.text(row).is_none()
            || column_type == ColumnType::Number && column.holds_no_number(row)
    };
    let report = ColumnReport {
        name: column.name().to_owned(),
        column_type,
        role: role.unwrap_or(if field.is_some() {
            ColumnRole::Feature
        } else {
            ColumnRole::Unused
        }),
        missing: (0..column.len()).filter(is_missing).count(),
        levels: field.as_ref().and_then(Field::levels).map(|levels| levels.names().len()),
    };
    Ok((report, field))
}

/// Says so if some cell was read as another spelling of it.
fn respelled(column: &Column, field: &Field) -> Option<String> {
    let levels = field.levels()?;
    levels.codes(column).into_iter().enumerate().find_map(|(row, code)| {
        let (cell, level) = (column.written(row), &levels.names()[code?]);
        let name = column.name();
        (cell != *level).then(|| {
            format!(
                "in column {name:?}, other spellings count as the commonest: {cell:?} as {level:?}"
            )
        })
    })
}

pub(crate) fn read_weights(column: &Column) -> Result<Vec<f64>> {
    let weights = column.numbers()?;
    match weights.iter().position(|weight| weight.is_nan() || *weight < 0.0) {
        Some(row) => Err(column.fault(row, "is not a weight, which is a number of at least 0")),
        None => Ok(weights),
    }
}

pub(crate) fn read_groups(column: &Column) -> Result<Vec<usize>> {
    // Taking two spellings for one group is harmless, and taking them for two would leak.
    let levels = Levels::of(column).unwrap_or_else(|_| Levels::exact(column));
    let group = |(row, code): (usize, Option<usize>)| {
        code.ok_or_else(|| column.fault(row, "is missing, but every row needs its group"))
    };
    levels.codes(column).into_iter().enumerate().map(group).collect()
}

fn read_times(column: &Column) -> Result<Vec<f64>> {
    let numeric = matches!(ColumnType::of(column), ColumnType::Number | ColumnType::Id);
    let times = if numeric { column.numbers()? } else { column.dates()? };
    match times.iter().position(|time| time.is_nan()) {
        Some(row) => Err(column.fault(row, "is missing, but every row needs its time")),
        None => Ok(times),
    }
}
