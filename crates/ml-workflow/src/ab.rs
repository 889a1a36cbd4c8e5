//! An A/B test on a table.

use ml_core::statistics::Moments;
use ml_core::{Error, Result};
use ml_eval::Difference;
use ml_eval::ab::{Arm, compare_means, compare_rates, rows_to_detect_mean, rows_to_detect_rate};
use ml_model::internal::{read_groups, read_weights};
use ml_table::{Column, ColumnType, Levels, Table};

/// Compares an outcome between the two groups of a table: the library form of `ml ab`.
///
/// ```
/// use ml_workflow::{AbTest, Table};
///
/// let result = AbTest::new("sex", "body_mass_g").run(&Table::read("../../data/penguins.csv")?)?;
/// assert!(result.arms[1].0 == "male" && result.effect.interval.0 > 500.0);
/// # Ok::<(), ml_workflow::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct AbTest {
    group: String,
    outcome: String,
    control: Option<String>,
    success: Option<String>,
    unit: Option<String>,
    weight: Option<String>,
}

/// What an A/B test found.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct AbResult {
    /// The control and then the treatment, each with its name.
    pub arms: [(String, Arm); 2],
    /// The value whose rate is compared, or `None` if means of numbers are.
    pub success: Option<String>,
    /// The treatment less the control.
    pub effect: Difference,
    /// The rows that were left out because the group or the outcome was empty.
    pub n_incomplete: usize,
    /// Whether each unit has an outcome of 0 or 1.
    of_rates: bool,
}

impl AbResult {
    /// The units that each arm needs to find a true `effect` four times in five, at the 5% level.
    pub fn rows_to_detect(&self, effect: f64) -> Result<usize> {
        let control = self.arms[0].1;
        if self.of_rates {
            rows_to_detect_rate(control.mean, control.mean + effect, 0.05, 0.8)
        } else {
            rows_to_detect_mean(effect, control.deviation, 0.05, 0.8)
        }
    }
}

impl AbTest {
    /// A test of the column `outcome`, of numbers or of two values, between the two values of `group`.
    pub fn new(group: &str, outcome: &str) -> Self {
        Self { group: group.to_owned(), outcome: outcome.to_owned(), ..Self::default() }
    }

    /// Names the control group. It is otherwise the one called `control`, `baseline`, `old`, `before` or
    /// `placebo`, or else the first in sorted order.
    pub fn control(self, group: &str) -> Self {
        Self { control: Some(group.to_owned()), ..self }
    }

    /// Names the outcome whose rate is compared. Of two, it is otherwise the affirmative or the rarer one.
    pub fn success(self, outcome: &str) -> Self {
        Self { success: Some(outcome.to_owned()), ..self }
    }

    /// Names a column of the units that were randomised, such as users. Each unit's rows are averaged,
    /// because they are not independent.
    pub fn unit(self, column: &str) -> Self {
        Self { unit: Some(column.to_owned()), ..self }
    }

    /// Names a column of how many times each row occurred.
    pub fn weight(self, column: &str) -> Self {
        Self { weight: Some(column.to_owned()), ..self }
    }

    /// Runs the test.
    pub fn run(&self, table: &Table) -> Result<AbResult> {
        let weights =
            self.weight.as_ref().map(|name| read_weights(table.column(name)?)).transpose()?;
        let (names, arms) = self.read_arms(table.column(&self.group)?)?;
        let (success, outcomes) =
            self.read_outcomes(table.column(&self.outcome)?, weights.as_deref())?;
        let weight = |row: usize| weights.as_ref().map_or(1.0, |weights| weights[row]);
        let mut rows: Vec<_> = (0..table.nrows())
            .filter(|&row| arms[row].is_some() && !outcomes[row].is_nan())
            .collect();
        let n_incomplete = table.nrows() - rows.len();
        rows.retain(|&row| weight(row) > 0.0);
        // Each unit's arm, outcome and weight.
        let mut units: Vec<_> =
            rows.iter().map(|&row| (arms[row], outcomes[row], weight(row))).collect();
        if let Some(name) = &self.unit {
            let (column, ids) = (table.column(name)?, read_groups(table.column(name)?)?);
            rows.sort_by_key(|&row| ids[row]);
            let average =
                |rows: &[usize]| match rows.iter().find(|&&row| arms[row] != arms[rows[0]]) {
                    Some(&row) => Err(column.fault(row, "is in both groups")),
                    None => Ok((
                        arms[rows[0]],
                        Moments::of(rows.iter().map(|&i| (outcomes[i], weight(i)))).mean,
                        1.0,
                    )),
                };
            units = rows.chunk_by(|&a, &b| ids[a] == ids[b]).map(average).collect::<Result<_>>()?;
        }
        let arm = |index: usize| {
            let (outcomes, weights): (Vec<_>, Vec<_>) =
                units.iter().filter(|u| u.0 == Some(index)).map(|u| (u.1, u.2)).unzip();
            let empty = |_| {
                Error::Input(format!("the group {:?} has no row with an outcome", names[index]))
            };
            Arm::new(&outcomes, Some(&weights)).map_err(empty)
        };
        let (a, b) = (arm(0)?, arm(1)?);
        let of_rates = units.iter().all(|unit| unit.1 == 0.0 || unit.1 == 1.0);
        let effect = if of_rates { compare_rates(a, b) } else { compare_means(a, b) }?;
        let [control, treatment] = names;
        Ok(AbResult {
            arms: [(control, a), (treatment, b)],
            success,
            effect,
            n_incomplete,
            of_rates,
        })
    }

    /// The names of the control and the treatment, and for each row 0 or 1.
    fn read_arms(&self, column: &Column) -> Result<([String; 2], Vec<Option<usize>>)> {
        let levels = Levels::of(column)?;
        let [_, second] = levels.names() else {
            let (name, count) = (column.name(), levels.names().len());
            return Err(Error::Input(format!(
                "an A/B test needs two groups, but {name:?} has {count}"
            )));
        };
        let control = match &self.control {
            Some(name) => levels.code_of(name, "group")?,
            None => usize::from(
                ["control", "baseline", "old", "before", "placebo"]
                    .contains(&second.to_lowercase().as_str()),
            ),
        };
        let names = [control, 1 - control].map(|code| levels.names()[code].clone());
        Ok((
            names,
            levels
                .codes(column)
                .into_iter()
                .map(|code| Some(usize::from(code? != control)))
                .collect(),
        ))
    }

    /// The value that counts as 1, if the column is not numbers, and each row's outcome.
    fn read_outcomes(
        &self,
        column: &Column,
        weights: Option<&[f64]>,
    ) -> Result<(Option<String>, Vec<f64>)> {
        if self.success.is_none() && ColumnType::of(column) != ColumnType::Category {
            return Ok((None, column.numbers()?));
        }
        let levels = Levels::of_labels(column)?;
        let success = match &self.success {
            Some(name) => levels.code_of(name, "outcome")?,
            None if levels.names().len() == 2 => levels.positive(column, weights),
            None => {
                let (name, count) = (column.name(), levels.names().len());
                return Err(Error::Input(format!(
                    "the outcome {name:?} has {count} values; name the one that counts (--success)"
                )));
            }
        };
        let outcome =
            |code: Option<usize>| code.map_or(f64::NAN, |code| f64::from(code == success));
        Ok((
            Some(levels.names()[success].clone()),
            levels.codes(column).into_iter().map(outcome).collect(),
        ))
    }
}
