//! A summary of each column of a table, and what looks wrong with it.

mod counter;
mod finding;
mod formula;
mod giveaway;
mod recount;
mod repeats;
mod summary;

use ml_core::Result;
use ml_core::parallel::try_map;

pub use finding::{Finding, FindingKind};
pub use summary::{ColumnSummary, Spread};

use crate::{ColumnType, Table};

/// What the user knows of a table's columns: the library form of `ml describe`.
///
/// ```
/// use ml_table::{Column, Describer, FindingKind, Table};
///
/// let depths = (0..50).map(|row| if row % 10 == 0 { -999.0 } else { f64::from(row) });
/// let description = Describer::new().describe(&Table::new(vec![Column::from_numbers("depth", depths)])?)?;
/// assert_eq!(description.findings[0].kind, FindingKind::Sentinel);
/// # Ok::<(), ml_core::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Describer {
    targets: Vec<String>,
    ignored: Vec<String>,
    types: Vec<(String, ColumnType)>,
    orders: Vec<(String, Vec<String>)>,
    is_brief: bool,
}

/// What a table holds.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Description {
    /// The number of rows.
    pub nrows: usize,
    /// Every column, in order.
    pub columns: Vec<ColumnSummary>,
    /// What the user should know, the gravest kinds first.
    pub findings: Vec<Finding>,
    /// For each row, the first with the same features, if enough rows were entered more than once to
    /// flatter a validation that does not keep them together.
    pub repeat_groups: Option<Vec<usize>>,
}

/// What was said about one column.
#[derive(Default)]
struct Declared<'a> {
    column_type: Option<ColumnType>,
    order: Option<&'a [String]>,
    is_target: bool,
    is_ignored: bool,
    is_brief: bool,
}

impl Describer {
    /// With nothing declared.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names a column to predict, so that one which gives it away is found.
    pub fn target(mut self, column: &str) -> Self {
        self.targets.push(column.to_owned());
        self
    }

    /// Names a column that will be no feature. It is summarised, but has no findings.
    pub fn ignore(mut self, column: &str) -> Self {
        self.ignored.push(column.to_owned());
        self
    }

    /// Declares a column's type, which is otherwise inferred.
    pub fn column_type(mut self, column: &str, column_type: ColumnType) -> Self {
        self.types.push((column.to_owned(), column_type));
        self
    }

    /// Declares a column to be ordinal, with these levels from lowest to highest.
    pub fn order(mut self, column: &str, levels: impl IntoIterator<Item = impl ToString>) -> Self {
        self.orders.push((column.to_owned(), levels.into_iter().map(|l| l.to_string()).collect()));
        self.column_type(column, ColumnType::Ordinal)
    }

    /// Spares the sorting of long columns of numbers. The findings stay, but of the spread only the ends are exact,
    /// and there may be more distinct values.
    #[doc(hidden)]
    pub fn briefly(self) -> Self {
        Self { is_brief: true, ..self }
    }

    /// Describes `table`. A cell that does not fit its column is a finding, and no error.
    pub fn describe(&self, table: &Table) -> Result<Description> {
        let (columns, declared) = (table.columns(), self.declared(table)?);
        let mut summaries =
            try_map(columns.len(), |j| ColumnSummary::of(&columns[j], &declared[j]))?;
        let (mut counters, others): (Vec<_>, Vec<_>) =
            (0..columns.len()).filter(|&j| summaries[j].is_feature()).partition(|&j| {
                declared[j].column_type.is_none()
                    && counter::counts_rows(&columns[j], &summaries[j], j == 0)
            });
        // If there is nothing else to learn from, it is meant as a feature.
        counters.retain(|_| !others.is_empty());
        for &j in &counters {
            summaries[j] = ColumnSummary::of(
                &columns[j],
                &Declared { column_type: Some(ColumnType::Id), ..Declared::default() },
            )?;
        }
        let is_feature = |&j: &usize| summaries[j].is_feature();
        let features: Vec<_> =
            (0..columns.len()).filter(is_feature).map(|j| (&columns[j], &summaries[j])).collect();
        let of_column = |j: usize| {
            let wanted = !declared[j].is_ignored && !declared[j].is_target;
            Ok(if wanted {
                finding::of_column(&columns[j], &summaries[j], &declared[j])
            } else {
                Vec::new()
            })
        };
        let mut findings = try_map(columns.len(), of_column)?.concat();
        let targets: Vec<_> = (0..columns.len())
            .filter(|&j| declared[j].is_target)
            .map(|j| (&columns[j], &summaries[j]))
            .collect();
        for doubt in counters.iter().filter_map(|&j| counter::doubt(&columns[j], *targets.first()?))
        {
            findings.retain(|own| own.column != doubt.column);
            findings.push(doubt);
        }
        let repeats = repeats::Repeats::of(&features, &targets, table.nrows())?;
        findings.extend(repeats.finding(&columns[0]));
        let repeat_groups = repeats.into_groups();
        for j in (0..columns.len()).filter(|&j| declared[j].is_target) {
            let target = (&columns[j], &summaries[j]);
            findings.extend(finding::of_target(target.0, target.1, &declared[j]));
            findings.extend(giveaway::find(target, &features, repeat_groups.as_deref())?);
        }
        findings.sort_by_key(|finding| finding.kind as usize);
        Ok(Description { nrows: table.nrows(), columns: summaries, findings, repeat_groups })
    }

    fn declared(&self, table: &Table) -> Result<Vec<Declared<'_>>> {
        let mut all: Vec<Declared<'_>> = table
            .columns()
            .iter()
            .map(|_| Declared { is_brief: self.is_brief, ..Declared::default() })
            .collect();
        let place = |name: &str| table.position(name);
        for name in &self.targets {
            all[place(name)?].is_target = true;
        }
        for name in &self.ignored {
            all[place(name)?].is_ignored = true;
        }
        for (name, column_type) in &self.types {
            all[place(name)?].column_type = Some(*column_type);
        }
        for (name, levels) in &self.orders {
            all[place(name)?].order = Some(levels);
        }
        Ok(all)
    }
}
