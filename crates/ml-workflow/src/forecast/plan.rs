//! Settling how a table is read as time series.

use ml_catalog::Task;
use ml_core::{Error, Result};
use ml_model::TargetColumn;
use ml_model::internal::{Plan, Roles, Series};
use ml_table::{ColumnType, Field, Table};

use super::seasons::Variogram;
use super::{Forecaster, known, step};

impl Forecaster {
    fn roles(&self, table: &Table) -> Result<Roles> {
        let names = [&self.time, &self.target].into_iter().chain(&self.series);
        let columns = names.map(|name| table.column(name)).collect::<Result<Vec<_>>>()?;
        for (index, own) in columns.iter().enumerate() {
            if columns[..index].iter().any(|other| other.name() == own.name()) {
                return Err(Error::parameter(
                    "a column",
                    format!("{:?}", own.name()),
                    "just one of the time, the target and the series",
                ));
            }
            if index != 1 && ["prediction", "lower", "upper"].contains(&own.name()) {
                return Err(Error::Input(format!(
                    "the forecast has a column {:?} of its own; rename that of the table",
                    own.name()
                )));
            }
        }
        let has_numbers =
            ColumnType::of(columns[0]) != ColumnType::Date && columns[0].numbers().is_ok();
        Ok(Roles {
            time: Field::declare(
                columns[0],
                if has_numbers { ColumnType::Number } else { ColumnType::Date },
            )?,
            target: TargetColumn::new(columns[1], Task::Regress, false, None)?,
            series: columns[2..].iter().map(|own| own.name().to_owned()).collect(),
            missing: table.missing_words().to_vec(),
        })
    }

    /// Nothing here looks at a row beyond the horizon.
    pub(super) fn plan(&self, table: &Table) -> Result<(Plan, Vec<Series>, Vec<String>)> {
        let roles = self.roles(table)?;
        let sorted = roles.sort(table)?;
        let calendar =
            step::calendar(&sorted.series, roles.time.column_type() == ColumnType::Date)?;
        let (horizon, repeats, zero_gaps) = (self.horizon, self.repeats, self.zero_gaps);
        let mut plan = Plan {
            roles,
            known: Vec::new(),
            calendar,
            seasons: Vec::new(),
            naive_season: 1,
            horizon,
            repeats,
            zero_gaps,
        };
        let series = plan.history(&sorted)?.series;
        let variogram = Variogram::new(&series);
        plan.seasons = variogram.seasons(&plan.calendar);
        plan.naive_season = variogram.best_to_repeat(&plan.seasons, horizon);
        let taken = [&self.time, &self.target].into_iter().chain(&self.series).chain(&self.dropped);
        let taken = taken.map(|name| Ok(table.column(name)?.name())).collect::<Result<Vec<_>>>()?;
        let warnings;
        (plan.known, warnings) = known::known(&plan, &sorted, &series, &taken)?;
        let series = if plan.known.is_empty() { series } else { plan.history(&sorted)?.series };
        Ok((plan, series, warnings))
    }
}
