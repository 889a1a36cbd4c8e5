//! `ml describe`

use clap::Args;
use ml_workflow::{ColumnSummary, ColumnType, Describer, Description, Finding, Spread, date_text};
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::files::{Data, Memory};
use crate::options::Types;
use crate::render::{number, table};
use crate::terminal::{self, inert};

const MOST_COLUMNS_SHOWN: usize = 200;
const MOST_FINDINGS_OF_A_KIND: usize = 20;

#[derive(Args)]
pub(crate) struct Describe {
    /// Also look for a column that alone gives this one away (repeatable)
    #[arg(long, value_name = "COLUMN")]
    target: Vec<String>,
    /// Report nothing about this column, and find duplicate rows without it (repeatable)
    #[arg(long, value_name = "COLUMN")]
    drop: Vec<String>,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    memory: Memory,
    #[command(flatten)]
    types: Types,
}

impl Describe {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        let describer = self.target.iter().fold(Describer::new(), |d, name| d.target(name));
        let describer = self.drop.iter().fold(describer, |d, name| d.ignore(name));
        let describer = self.types.apply(describer, Describer::column_type, Describer::order);
        let (description, notes) = if let Some(file) = self.memory.large(&self.data)? {
            file.describe(&describer)?
        } else {
            let data = self.data.read()?;
            let target = data.default_target().filter(|_| self.target.is_empty());
            (
                target.into_iter().fold(describer, Describer::target).describe(&data)?,
                data.notes().to_vec(),
            )
        };
        terminal::warn(&notes);
        if json {
            terminal::print_json(&as_json(&description, &notes))
        } else {
            terminal::print(&as_text(&description))
        }
    }
}

/// The date of a value of a column with this `spread`. A column of times alone is read as lying in the first day of 1970.
fn moment(days: f64, spread: Spread) -> String {
    if spread.min < 0.0 || spread.max >= 1.0 || spread.max == 0.0 {
        return date_text(days);
    }
    let seconds = ((days * 86_400.0).round() as u32).min(86_399);
    format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

fn summary(column: &ColumnSummary) -> String {
    const MOST_CHARACTERS: usize = 24;
    let value = |(text, count): &(String, usize)| match text.char_indices().nth(MOST_CHARACTERS) {
        Some((cut, _)) => format!("{}… ({count})", &text[..cut]),
        None => format!("{text} ({count})"),
    };
    let short = |value: f64| {
        if value.fract() == 0.0 && value.abs() < 1e15 { value.to_string() } else { number(value) }
    };
    match column.spread {
        Some(s) if column.column_type == ColumnType::Date => {
            format!("{} to {}", moment(s.min, s), moment(s.max, s))
        }
        Some(s) => format!(
            "{} to {}, median {}, mean {}",
            short(s.min),
            short(s.max),
            short(s.median),
            short(s.mean)
        ),
        None => column.commonest.iter().take(3).map(value).collect::<Vec<_>>().join(", "),
    }
}

fn as_text(Description { nrows: rows, columns, findings, .. }: &Description) -> String {
    let row = |c: &ColumnSummary| {
        vec![
            c.name.clone(),
            c.column_type.name().to_owned(),
            c.n_missing.to_string(),
            c.n_distinct.to_string(),
            summary(c),
        ]
    };
    let rest = |all: usize, most: usize| match all.saturating_sub(most) {
        0 => String::new(),
        more => format!("  and {more} more; --json lists all\n"),
    };
    let mut text = format!("{rows} rows, {} columns\n\n", columns.len());
    text += &table(
        &["column", "type", ">missing", ">distinct", "summary"],
        columns.iter().take(MOST_COLUMNS_SHOWN).map(row),
    );
    text += &rest(columns.len(), MOST_COLUMNS_SHOWN);
    text += if findings.is_empty() { "\nNothing looks wrong.\n" } else { "\nFindings\n\n" };
    for alike in findings.chunk_by(|a, b| a.kind == b.kind) {
        let shown = alike.iter().take(MOST_FINDINGS_OF_A_KIND);
        text.extend(shown.map(|finding| format!("  {}\n", inert(&finding.message))));
        text += &rest(alike.len(), MOST_FINDINGS_OF_A_KIND);
    }
    text
}

fn column_as_json(column: &ColumnSummary) -> Value {
    let mut object = json!({
        "name": column.name, "type": column.column_type.name(), "missing": column.n_missing, "distinct": column.n_distinct,
    });
    match column.spread {
        Some(s) if column.column_type == ColumnType::Date => {
            for (key, days) in [("min", s.min), ("median", s.median), ("max", s.max)] {
                object[key] = json!(moment(days, s));
            }
        }
        Some(s) => {
            for (key, value) in [
                ("mean", s.mean),
                ("std", s.deviation),
                ("min", s.min),
                ("median", s.median),
                ("max", s.max),
            ] {
                object[key] = json!(value);
            }
        }
        None => {
            let value = |(text, count): &(String, usize)| json!({ "value": text, "count": count });
            object["commonest"] = column.commonest.iter().map(value).collect();
        }
    }
    object
}

fn as_json(description: &Description, notes: &[String]) -> Value {
    let finding =
        |f: &Finding| json!({ "kind": f.kind.name(), "column": f.column, "message": f.message });
    json!({
        "rows": description.nrows,
        "columns": description.columns.iter().map(column_as_json).collect::<Value>(),
        "findings": description.findings.iter().map(finding).collect::<Value>(),
        "warnings": notes,
    })
}
