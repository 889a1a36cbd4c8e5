//! A row's strongest contributions, in words.

use std::fmt;

use ml_catalog::Task;
use ml_core::parallel::try_map;
use ml_core::{Result, check};
use ml_table::{Column, ColumnType, Table};

use super::{Explainer, Explanations};
use crate::words::{amount, cell_among};

/// Of a text, the different words that are tried, those that are named, and the characters that are shown.
const WORDS_TRIED: usize = 100;
const WORDS_NAMED: usize = 3;
const MOST_CHARACTERS: usize = 60;

/// One column's part in a row's result. It displays as a sentence, such as
/// `tenure = 5 (average 32.4) raises the odds of Churn = Yes by 84%`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Reason {
    /// The column's name.
    pub column: String,
    /// The cell as it was written, unless it is missing.
    pub value: Option<String>,
    /// What a number or date is compared with: the mean at training, or for an outlier the median.
    pub usual: Option<String>,
    is_median: bool,
    /// How much it moved the result.
    pub contribution: f64,
    /// For a text, the words that did most of that.
    pub words: Vec<String>,
    /// What it did, in words.
    pub effect: String,
}

impl Reason {
    /// The cell without its effect, such as `tenure = 5 (average 32.4)`.
    pub fn cause(&self) -> String {
        let Self { column, value, usual, words, .. } = self;
        let usual = usual.as_ref().filter(|_| usual != value);
        let kind = if self.is_median { "usually" } else { "average" };
        let usual = usual.map(|own| format!(" ({kind} {own})")).unwrap_or_default();
        match value {
            None => format!("a missing {column}"),
            Some(_) if !words.is_empty() => format!("{column} with \"{}\"", words.join("\", \"")),
            Some(cell) => match cell.char_indices().nth(MOST_CHARACTERS) {
                Some((cut, _)) => format!("{column} = {}…", &cell[..cut]),
                None => format!("{column} = {cell}{usual}"),
            },
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.cause(), self.effect)
    }
}

impl Explainer<'_> {
    /// For each row of `table`, the `top` strongest of its `explanations`, the strongest first. Columns without any
    /// effect are left out, and so for an outlier are those that make it less odd.
    pub fn reasons(
        &self,
        table: &Table,
        explanations: &Explanations,
        top: usize,
    ) -> Result<Vec<Vec<Reason>>> {
        let (model, fields, names) = (self.model, self.model.fields(), self.model.output_names());
        check::count("explanations, one for each row", table.nrows(), explanations.base.len())?;
        check::count(
            "contributions, one for each column",
            fields.len(),
            explanations.contributions.ncols(),
        )?;
        try_map(table.nrows(), |row| {
            let (own, output) = (explanations.contributions.row(row), explanations.outputs[row]);
            let strength =
                |&j: &usize| if model.task() == Task::Outliers { own[j] } else { own[j].abs() };
            let mut strongest: Vec<_> = (0..fields.len()).filter(|j| strength(j) > 0.0).collect();
            strongest.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
            let reason = |j: usize| {
                let (field, contribution) = (&fields[j], own[j]);
                // A sparse file leaves out the columns that are zero throughout.
                let value =
                    table.column(field.name()).map_or(Some("0".into()), |own| own.text(row));
                let usual =
                    model.profiles().filter(|_| field.levels().is_none() && field.kind().is_some());
                let is_median = model.task() == Task::Outliers;
                let usual = usual.map(|own| &own[j]).and_then(|own| {
                    let usual = if is_median { own.distribution.usual() } else { own.mean() };
                    Some(cell_among(field, usual?, own.spread()))
                });
                let words = match &value {
                    Some(text) if field.column_type() == ColumnType::Text => self.strongest_words(
                        table,
                        (row, field.name(), text),
                        output,
                        contribution,
                    )?,
                    _ => Vec::new(),
                };
                let (column, effect) =
                    (field.name().to_owned(), self.effect(&names[output], output, contribution));
                Ok(Reason {
                    column,
                    value: value.map(String::from),
                    usual,
                    is_median,
                    contribution,
                    words,
                    effect,
                })
            };
            strongest.into_iter().take(top).map(reason).collect()
        })
    }

    fn effect(&self, name: &str, output: usize, contribution: f64) -> String {
        let (targets, size) = (self.model.targets(), amount(contribution.abs()));
        match self.model.task() {
            Task::Classify => {
                let target = &targets[if targets.len() > 1 { output } else { 0 }];
                let class =
                    if targets.len() > 1 { target.positive().unwrap_or(name) } else { name };
                let event = format!("the odds of {} = {class}", target.name());
                match contribution.exp() {
                    factor if factor >= 1000.0 => format!("makes {event} over 1000 times as high"),
                    factor if (factor - 1.0).abs() < 0.005 => format!("hardly changes {event}"),
                    factor if factor >= 2.0 => {
                        format!("makes {event} {} times as high", amount(factor))
                    }
                    factor if factor >= 1.0 => {
                        format!("raises {event} by {:.0}%", 100.0 * (factor - 1.0))
                    }
                    factor => {
                        format!("lowers {event} by {:.0}%", (100.0 * (1.0 - factor)).min(99.0))
                    }
                }
            }
            Task::Cluster => format!(
                "speaks {} cluster {name}",
                if contribution > 0.0 { "for" } else { "against" }
            ),
            _ => {
                format!("{} {name} by {size}", if contribution > 0.0 { "raises" } else { "lowers" })
            }
        }
    }

    /// The words of a `text` whose absence would take back most of its `contribution`.
    fn strongest_words(
        &self,
        table: &Table,
        (row, name, text): (usize, &str, &str),
        output: usize,
        contribution: f64,
    ) -> Result<Vec<String>> {
        let bare = |word: &str| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let all: Vec<_> = text.split_whitespace().map(|word| (word, bare(word))).collect();
        let mut seen = std::collections::BTreeSet::from([""]);
        let words: Vec<&str> = all
            .iter()
            .map(|own| &*own.1)
            .filter(|own| seen.insert(own))
            .take(WORDS_TRIED)
            .collect();
        let without = |word: &&str| {
            all.iter().filter(|own| own.1 != *word).map(|own| own.0).collect::<Vec<_>>().join(" ")
        };
        let texts = Column::from_text(name, words.iter().map(without).chain([text.to_owned()]));
        let (copies, own) = (table.select(&vec![row; texts.len()])?, table.column(name)?.name());
        let columns = copies
            .columns()
            .iter()
            .map(|column| if column.name() == own { &texts } else { column });
        let answers = self.model.predict(&Table::new(columns.cloned().collect())?)?.outputs;
        let result = |row: usize| match (self.model.task(), self.model.targets()) {
            (Task::Cluster, _) => f64::from(answers[(row, 0)] == output as f64),
            (Task::Classify, targets) => {
                // The other classes still tell how sure a model is whose `yes` has rounded to 1.
                let (own, yes) = (answers.row(row), answers[(row, output)]);
                let others = own.iter().enumerate().filter(|own| own.0 != output).map(|own| own.1);
                let no: f64 = if targets.len() > 1 { 1.0 - yes } else { others.sum() };
                let log_odds = yes.max(f64::MIN_POSITIVE).ln() - no.max(f64::MIN_POSITIVE).ln();
                if targets.len() > 1 && targets[output].first_is_positive {
                    -log_odds
                } else {
                    log_odds
                }
            }
            _ => answers[(row, output)],
        };
        let effect = |at: usize| contribution.signum() * (result(words.len()) - result(at));
        let mut places: Vec<_> = (0..words.len()).filter(|&at| effect(at) > 0.0).collect();
        places.sort_by(|&a, &b| effect(b).total_cmp(&effect(a)));
        Ok(places.into_iter().take(WORDS_NAMED).map(|at| words[at].to_owned()).collect())
    }
}

impl Reason {
    #[doc(hidden)]
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({
            "column": self.column, "value": self.value, "usual": self.usual, "contribution": self.contribution,
            "words": self.words, "text": self.to_string(),
        })
    }
}
