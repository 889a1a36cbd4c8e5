//! Giving each column of the training table its type and role.

use ml_core::{Error, Result, Samples};
use ml_data::{
    Column, ColumnSummary, ColumnType, Describer, Description, Field, FindingKind, Levels, Schema,
    Table,
};

use crate::outcome::Outcome;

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
        /// It was left out because it holds identifiers.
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
    pub(crate) orders: Vec<(String, Vec<String>)>,
}

/// The training table as the learners get it.
pub(crate) struct Input {
    pub(crate) schema: Schema,
    pub(crate) data: Samples<'static, Outcome>,
    pub(crate) columns: Vec<ColumnReport>,
    pub(crate) warnings: Vec<String>,
}

impl ColumnOptions {
    pub(crate) fn order(&mut self, column: &str, levels: impl IntoIterator<Item = impl ToString>) {
        self.types.push((column.to_owned(), ColumnType::Ordinal));
        self.orders.push((column.to_owned(), levels.into_iter().map(|l| l.to_string()).collect()));
    }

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
                let column = table.column(name)?;
                let name = column.name();
                if roles.contains(&(name, ColumnRole::Target)) {
                    let what = format!("the {} column", role.name());
                    return Err(Error::parameter(
                        &what,
                        format!("{name:?}"),
                        "one that is not a target already",
                    ));
                }
                // Dates carry trends and seasons, so they stay a feature besides ordering the rows.
                let is_date = || {
                    self.declared_type(table, column).unwrap_or_else(|| ColumnType::of(column))
                        == ColumnType::Date
                };
                if role != ColumnRole::Time || !is_date() {
                    roles.push((name, role));
                }
            }
        }
        Ok(roles)
    }

    fn describer(&self, roles: &[(&str, ColumnRole)]) -> Describer {
        let mut describer = Describer::new();
        describer = self.orders.iter().fold(describer, |d, (name, levels)| d.order(name, levels));
        describer = self.types.iter().fold(describer, |d, (name, kind)| d.column_type(name, *kind));
        roles.iter().fold(describer, |describer, &(name, role)| match role {
            ColumnRole::Target => describer.target(name),
            _ => describer.ignore(name),
        })
    }

    pub(crate) fn read(&self, table: &Table, outcome: Outcome) -> Result<Input> {
        let roles = self.roles(table)?;
        let description = self.describer(&roles).describe(table)?;
        let mut warnings = [table.notes(), &self.warnings(&description)].concat();
        let read = description.columns.into_iter().map(|summary| {
            let role = roles.iter().find(|(name, _)| *name == summary.name).map(|&(_, role)| role);
            read_column(summary, role)
        });
        let (columns, fields): (Vec<_>, Vec<_>) = read.collect::<Result<_>>()?;
        let schema = Schema::new(fields.into_iter().flatten().collect(), table)?;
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
        if let Some(groups) = description.repeat_groups.filter(|_| self.groups_repeats()) {
            data = data.with_groups(groups)?;
        }
        Ok(Input { schema, data, columns, warnings })
    }

    fn groups_repeats(&self) -> bool {
        self.group.is_none() && self.time.is_none() && !self.targets.is_empty()
    }

    /// The first few findings of each kind.
    fn warnings(&self, description: &Description) -> Vec<String> {
        const MOST_OF_A_KIND: usize = 5;
        let mut warnings = Vec::new();
        for alike in description.findings.chunk_by(|a, b| a.kind == b.kind) {
            if alike[0].kind == FindingKind::Duplicates
                && self.groups_repeats()
                && description.repeat_groups.is_some()
            {
                warnings.push(format!("{}; each stays in the same fold as that row", alike[0]));
                continue;
            }
            warnings.extend(alike.iter().take(MOST_OF_A_KIND).map(ToString::to_string));
            if let more @ 1.. = alike.len().saturating_sub(MOST_OF_A_KIND) {
                warnings.push(format!("more columns like that: {more} (see ml describe)"));
            }
        }
        warnings
    }
}

/// The column's report, and its field if it is a feature.
fn read_column(
    summary: ColumnSummary,
    role: Option<ColumnRole>,
) -> Result<(ColumnReport, Option<Field>)> {
    let is_feature = summary.is_feature();
    let ColumnSummary { name, column_type, n_missing: missing, is_constant, field, .. } = summary;
    let (role, field) = match role {
        Some(role) => (role, None),
        None if is_constant => (ColumnRole::Constant, None),
        None if is_feature => (ColumnRole::Feature, Some(field?)),
        None => field.map(|_| (ColumnRole::Unused, None))?,
    };
    let levels = field.as_ref().and_then(Field::levels).map(|levels| levels.names().len());
    Ok((ColumnReport { name, column_type, role, missing, levels }, field))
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
    let times = match ColumnType::of(column) {
        ColumnType::Date => column.dates()?,
        ColumnType::Number => column.numbers()?,
        _ => column.numbers().or_else(|_| column.dates())?,
    };
    match times.iter().position(|time| time.is_nan()) {
        Some(row) => Err(column.fault(row, "is missing, but every row needs its time")),
        None => Ok(times),
    }
}
