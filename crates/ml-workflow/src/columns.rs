//! Giving each column of the training table its type and role.

use ml_core::{Error, Result, Samples, WeightKind};
use ml_table::{
    Column, ColumnSummary, ColumnType, Describer, Description, Field, Finding, FindingKind, Schema,
    Table,
};

use ml_catalog::Outcome;
use ml_model::ColumnProfile;
use ml_model::internal::{read_groups, read_weights};

use crate::profile::profiles;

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
    pub n_missing: usize,
    /// Its number of levels, if it is a feature of categories.
    pub n_levels: Option<usize>,
}

/// What the user said about columns.
#[derive(Debug, Clone, Default)]
pub(crate) struct ColumnOptions {
    pub(crate) targets: Vec<String>,
    pub(crate) group: Option<String>,
    pub(crate) time: Option<String>,
    pub(crate) weight: Option<String>,
    pub(crate) weight_kind: Option<WeightKind>,
    pub(crate) dropped: Vec<String>,
    pub(crate) types: Vec<(String, ColumnType)>,
    pub(crate) orders: Vec<(String, Vec<String>)>,
    /// A lone 9999 is the very thing that a search for outliers should find.
    pub(crate) keeps_sentinels: bool,
}

/// The training table as the learners get it.
pub(crate) struct Input {
    pub(crate) schema: Schema,
    pub(crate) data: Samples<'static, Outcome>,
    pub(crate) columns: Vec<ColumnReport>,
    pub(crate) profiles: Vec<ColumnProfile>,
    /// Whether the weights count the cases of each combination, and those are independent.
    pub(crate) is_tabulated: bool,
    pub(crate) warnings: Vec<String>,
    pub(crate) notes: Vec<String>,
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
                // Times carry trends and seasons, so they stay a feature besides ordering the rows.
                let kind =
                    || self.declared_type(table, column).unwrap_or_else(|| ColumnType::of(column));
                if role != ColumnRole::Time
                    || !matches!(kind(), ColumnType::Date | ColumnType::Number)
                {
                    roles.push((name, role));
                }
            }
        }
        Ok(roles)
    }

    fn describer(&self, roles: &[(&str, ColumnRole)]) -> Describer {
        let mut describer = Describer::new().briefly();
        describer = self.orders.iter().fold(describer, |d, (name, levels)| d.order(name, levels));
        describer = self.types.iter().fold(describer, |d, (name, kind)| d.column_type(name, *kind));
        roles.iter().fold(describer, |describer, &(name, role)| match role {
            ColumnRole::Target => describer.target(name),
            _ => describer.ignore(name),
        })
    }

    fn describe(&self, table: &Table, roles: &[(&str, ColumnRole)]) -> Result<Description> {
        let mut describer = self.describer(roles);
        // Said to be times, 1, 2, 3, … are no row numbers.
        for time in self.time.iter().map(|name| table.column(name)) {
            let time = time?;
            if self.declared_type(table, time).is_none()
                && ColumnType::of(time) == ColumnType::Number
            {
                describer = describer.column_type(time.name(), ColumnType::Number);
            }
        }
        let description = describer.describe(table)?;
        let fields = description.columns.iter().filter_map(|column| column.field.as_ref().ok());
        let blanked = fields.filter(|field| self.keeps_sentinels && !field.sentinels().is_empty());
        let names: Vec<_> = blanked.map(Field::name).collect();
        if names.is_empty() {
            return Ok(description);
        }
        names
            .iter()
            .fold(describer, |d, name| d.column_type(name, ColumnType::Number))
            .describe(table)
    }

    pub(crate) fn read(&self, table: &Table, outcome: Outcome) -> Result<Input> {
        let roles = self.roles(table)?;
        let (mut description, mut warnings) = (self.describe(table, &roles)?, Vec::new());
        let read =
            description.columns.iter().cloned().zip(table.columns()).map(|(summary, column)| {
                let role =
                    roles.iter().find(|(name, _)| *name == summary.name).map(|&(_, role)| role);
                read_column(column, summary, role)
            });
        let (columns, fields): (Vec<_>, Vec<_>) = read.collect::<Result<_>>()?;
        let schema = Schema::new(fields.into_iter().flatten().collect(), table)?;
        let mut data = schema.samples(table)?.with_target(outcome)?;
        let profiles = profiles(&schema, (table, data.x()), &description.columns)?;
        let mut is_tabulated = false;
        if let Some(name) = &self.weight {
            data = data.with_weights(read_weights(table.column(name)?)?)?;
            let kind = self.weight_kind.unwrap_or_else(|| WeightKind::of(&data));
            is_tabulated = kind == WeightKind::Counts && WeightKind::is_cross_tabulation(&data);
            let doubt = match kind {
                WeightKind::Counts if is_tabulated => Some(
                    "counts of rows; if only their ratios matter, say so (--weight-kind relative)",
                ),
                WeightKind::Counts => None,
                _ => Some(
                    "relative, and divided by their mean; if each says how often its row occurred, \
                     say so (--weight-kind counts)",
                ),
            };
            let doubt = doubt.filter(|_| self.weight_kind.is_none());
            warnings
                .extend(doubt.map(|doubt| format!("the weights in {name:?} are taken as {doubt}")));
            data = kind.apply(data)?;
        }
        if let Some(name) = &self.group {
            data = data.with_groups(read_groups(table.column(name)?)?)?;
        }
        if let Some(name) = &self.time {
            data = data.with_times(read_times(table.column(name)?)?)?;
        }
        is_tabulated &= self.groups_repeats();
        let repeats = description.repeat_groups.filter(|_| self.groups_repeats() && !is_tabulated);
        if let Some(groups) = repeats {
            data = data.with_groups(groups)?;
        }
        // In a table of counts, each combination of features has a row for each outcome.
        let findings = &mut description.findings;
        findings.retain(|finding| !is_tabulated || finding.kind != FindingKind::Duplicates);
        let (found, notes) =
            warnings_and_notes(findings, data.groups().is_some() && self.groups_repeats());
        let is_emptied =
            |own: &&ColumnReport| own.role == ColumnRole::Unused && own.n_levels.is_some();
        let emptied = columns
            .iter()
            .filter(is_emptied)
            .map(|own| format!("column {:?} has no category twice, so it is left out", own.name));
        let notes = notes.into_iter().chain(emptied).collect();
        let warnings = [table.notes(), &found, &warnings].concat();
        Ok(Input { schema, data, columns, profiles, is_tabulated, warnings, notes })
    }

    fn groups_repeats(&self) -> bool {
        self.group.is_none() && self.time.is_none() && !self.targets.is_empty()
    }
}

/// The first few findings of each kind: those that need the user's attention, and those that say what was done.
fn warnings_and_notes(
    findings: &[Finding],
    repeats_are_grouped: bool,
) -> (Vec<String>, Vec<String>) {
    const MOST_OF_A_KIND: usize = 5;
    let (mut warnings, mut notes) = (Vec::new(), Vec::new());
    for alike in findings.chunk_by(|a, b| a.kind == b.kind) {
        if alike[0].kind == FindingKind::Duplicates && repeats_are_grouped {
            notes.push(format!("{}; each stays in the same fold as that row", alike[0]));
            continue;
        }
        let lines = if alike[0].kind.is_warning() { &mut warnings } else { &mut notes };
        lines.extend(alike.iter().take(MOST_OF_A_KIND).map(ToString::to_string));
        if let more @ 1.. = alike.len().saturating_sub(MOST_OF_A_KIND) {
            lines.push(format!("more columns like that: {more} (see ml describe)"));
        }
    }
    (warnings, notes)
}

/// The column's report, and its field if it is a feature.
fn read_column(
    column: &Column,
    summary: ColumnSummary,
    role: Option<ColumnRole>,
) -> Result<(ColumnReport, Option<Field>)> {
    let is_feature = summary.is_feature();
    let ColumnSummary { name, column_type, n_missing, is_constant, field, .. } = summary;
    let (role, field) = match role {
        Some(role) => (role, None),
        None if is_constant => (ColumnRole::Constant, None),
        None if is_feature => (ColumnRole::Feature, Some(field?)),
        None => field.map(|_| (ColumnRole::Unused, None))?,
    };
    let n_levels = field.as_ref().and_then(Field::levels).map(|levels| levels.names().len());
    let mut field = field.map(|field| field.concealed(column));
    let is_emptied = field
        .take_if(|field| field.levels().is_some_and(|levels| levels.names().is_empty()))
        .is_some();
    let role = if is_emptied { ColumnRole::Unused } else { role };
    Ok((ColumnReport { name, column_type, role, n_missing, n_levels }, field))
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
