//! The table that a forecasting model learns from: a row for each series, origin and number of steps ahead.
//!
//! Values are given as their distance from the series' recent mean, in units of its recent size. So one model serves
//! large and small series, and a trend or a growing season does not leave the range that it knows.

use ml_core::Result;
use ml_core::parallel::try_map;
use ml_table::{Column, ColumnType, Table};

use super::Plan;
use super::calendar::{SECONDS_A_DAY, Unit};
use super::history::Series;
use super::past::{Filled, Past, carried, mean};

/// The column of how far ahead each row looks.
pub const STEPS_AHEAD: &str = "steps ahead";
/// How the columns start that tell how wide bounds must be. Neighbouring forecasts share their errors, so the many others
/// would seem to as well.
pub const TELL_OF_NOISE: [&str; 3] = [STEPS_AHEAD, "place in the season", "recent "];
/// The columns that are forecasts by themselves, with the names that they have as candidates.
pub const SIMPLE_FORECASTS: [(&str, &str); 4] = [
    ("seasonal-naive", "seasonal naive forecast"),
    ("seasonal-mean", "seasonal mean"),
    ("trend-plus-season", "trend plus season"),
    ("trend-times-season", "trend times season"),
];
/// A season of more steps is too long to be the measure of what is recent.
const LONGEST_WINDOW: usize = 200;
const SHORTEST_WINDOW: usize = 12;

/// One forecast to make or to learn from.
#[derive(Debug, Clone, Copy)]
pub struct Question {
    pub series: usize,
    /// The last step that is known, counted from the series' first.
    pub origin: usize,
    pub ahead: usize,
}

/// The rows for some questions.
#[derive(Debug, Clone)]
pub struct Examples {
    pub columns: Vec<(Column, ColumnType)>,
    /// For each row, the recent mean and size.
    pub scales: Vec<(f64, f64)>,
    /// The seasonal naive forecast.
    pub naive: Vec<f64>,
}

impl Examples {
    pub fn table(&self, more: impl IntoIterator<Item = Column>) -> Result<Table> {
        Table::new(self.columns.iter().map(|own| own.0.clone()).chain(more).collect())
    }
}

/// Takes the features of one row. Their names are made only where they are wanted.
struct Row {
    cells: Vec<f64>,
    names: Option<Vec<String>>,
    level: f64,
    size: f64,
}

impl Row {
    fn plain(&mut self, name: std::fmt::Arguments<'_>, value: f64) {
        // Rounding would otherwise pass for a difference between rows.
        self.cells.push(if value.abs() < 1e-13 { 0.0 } else { value });
        self.names.iter_mut().for_each(|names| names.push(name.to_string()));
    }

    fn change(&mut self, name: std::fmt::Arguments<'_>, change: f64) {
        self.plain(name, if self.size > 0.0 { change / self.size } else { 0.0 });
    }

    fn value(&mut self, name: std::fmt::Arguments<'_>, value: f64) {
        self.change(name, value - self.level);
    }
}

impl Plan {
    fn shortest_season(&self) -> usize {
        self.seasons.first().copied().unwrap_or(1)
    }

    /// The season that shapes a series most fully among its recent steps, and the whole seasons that count as recent.
    fn window(&self) -> (usize, usize) {
        let season = self
            .seasons
            .iter()
            .copied()
            .rfind(|&own| own <= LONGEST_WINDOW)
            .unwrap_or(self.shortest_season());
        (season, SHORTEST_WINDOW.next_multiple_of(season))
    }

    /// The `questions` are in the order of their series.
    pub fn examples(&self, series: &[Series], questions: &[Question]) -> Result<Examples> {
        let runs: Vec<_> = questions.chunk_by(|a, b| a.series == b.series).collect();
        let rows = try_map(runs.len(), |run| {
            let own = &series[runs[run][0].series];
            let filled = Filled::new(&own.values, self.naive_season);
            let row = |(at, question): (usize, &Question)| {
                let past = filled.until(question.origin);
                (
                    self.row(own, past, question.ahead, run + at == 0),
                    past.profile(question.ahead, self.naive_season, 1).mean,
                )
            };
            Ok(Vec::from_iter(runs[run].iter().enumerate().map(row)))
        })?;
        let (rows, naive): (Vec<_>, Vec<_>) = rows.into_iter().flatten().unzip();
        let names = rows.first().and_then(|own| own.names.as_deref()).unwrap_or_default();
        let numbers = |(j, name): (usize, &String)| {
            (Column::from_numbers(name, rows.iter().map(|row| row.cells[j])), ColumnType::Number)
        };
        let mut columns: Vec<_> = names.iter().enumerate().map(numbers).collect();
        for (j, name) in self.roles.series.iter().enumerate() {
            columns.push((
                Column::from_text(name, questions.iter().map(|own| &series[own.series].key[j])),
                ColumnType::Category,
            ));
        }
        for (j, field) in self.known.iter().enumerate() {
            let cells =
                questions.iter().map(|own| series[own.series].known[j][own.origin + own.ahead]);
            columns.push(
                match field.levels().filter(|_| field.column_type() == ColumnType::Category) {
                    Some(levels) => {
                        let codes = cells.map(|cell| (!cell.is_nan()).then_some(cell as usize));
                        (
                            Column::from_codes(field.name(), levels.names(), codes)?,
                            ColumnType::Category,
                        )
                    }
                    None => (Column::from_numbers(field.name(), cells), ColumnType::Number),
                },
            );
        }
        Ok(Examples {
            columns,
            scales: rows.iter().map(|row| (row.level, row.size)).collect(),
            naive,
        })
    }

    fn row(&self, series: &Series, past: Past<'_>, ahead: usize, is_named: bool) -> Row {
        let window = self.window().1;
        let mut row = Row {
            cells: Vec::new(),
            names: is_named.then(Vec::new),
            level: past.mean(0, window),
            size: past.size(window),
        };
        row.plain(format_args!("{STEPS_AHEAD}"), ahead as f64);
        row.plain(format_args!("steps of history"), past.len().min(4 * window) as f64);
        row.plain(format_args!("recent share of gaps"), past.gaps(window));
        row.change(format_args!("recent unrest"), past.unrest(4 * window));
        self.add_levels(&mut row, past, ahead);
        self.add_simple_forecasts(&mut row, past, ahead);
        self.seasons.iter().for_each(|&season| self.add_season(&mut row, past, ahead, season));
        self.add_calendar(&mut row, series.first + (past.len() - 1 + ahead) as i64);
        self.add_known(&mut row, series, past, ahead);
        row
    }

    fn add_levels(&self, row: &mut Row, past: Past<'_>, ahead: usize) {
        let (season, window) = self.window();
        (0..3).for_each(|back| {
            row.value(format_args!("value {back} before the last"), past.lag(back))
        });
        for width in
            distinct([3, self.shortest_season().max(6), 2 * window, 4 * window, 16 * window])
                .filter(|&own| own != window)
        {
            row.value(format_args!("mean of the last {width}"), past.mean(0, width));
        }
        for spans in [1, 8] {
            row.value(
                format_args!("trend over up to {}", (spans + 1) * window),
                past.line(window, spans, season)(ahead as f64),
            );
        }
        if self.seasons.is_empty() {
            // What a line cannot learn from the steps ahead alone: that the latest value fades, and a slope adds up.
            row.change(
                format_args!("last value, fading"),
                (past.lag(0) - row.level) / (ahead as f64).sqrt(),
            );
            row.change(
                format_args!("latest slope"),
                (past.mean(0, 2) - past.mean(2, 2)) * (ahead as f64).sqrt(),
            );
        }
    }

    fn add_simple_forecasts(&self, row: &mut Row, past: Past<'_>, ahead: usize) {
        let ((season, window), [naive, mean, added, multiplied]) =
            (self.window(), SIMPLE_FORECASTS.map(|own| own.1));
        let (profile, line) =
            (past.profile(ahead, season, (window / season).max(4)), past.line(window, 3, season));
        let [plus, times] =
            carried(profile.mean, line(ahead as f64 - profile.distance), line(ahead as f64));
        row.value(format_args!("{naive}"), past.profile(ahead, self.naive_season, 1).mean);
        row.value(
            format_args!("{mean}"),
            past.profile(ahead, season, (4 * window / season).max(12)).mean,
        );
        row.value(format_args!("{added}"), plus);
        row.value(format_args!("{multiplied}"), times);
    }

    fn add_season(&self, row: &mut Row, past: Past<'_>, ahead: usize, season: usize) {
        let shortest = self.shortest_season();
        if season > self.window().0 {
            // A single step of so long ago is mostly noise, so the steps around it count too.
            let lengths = past.seasons_back(ahead, season, 3, ahead + shortest);
            let around = |own: usize| {
                past.mean((own - ahead).saturating_sub(shortest / 2), shortest)
                    - past.mean(own, shortest)
            };
            row.change(
                format_args!("change of level at this time of the season of {season}"),
                mean(lengths.map(around)).unwrap_or(0.0),
            );
            row.value(
                format_args!("a season of {season} before"),
                past.profile(ahead, season, 1).mean,
            );
            return row.value(
                format_args!("3 seasons of {season}, at today's level"),
                past.moved(ahead, season, 3, self.window().1)[1],
            );
        }
        for count in [1, 3, 8] {
            let profile = past.profile(ahead, season, count).mean;
            row.value(format_args!("mean of {count} seasons of {season}"), profile);
            for width in distinct([1, 3, shortest]).filter(|&width| count > 1 || width != 3) {
                let [plus, times] = past.moved(ahead, season, count, width);
                row.value(
                    format_args!("{count} seasons of {season}, moved by the last {width}"),
                    plus,
                );
                if count > 1 && width > 1 {
                    row.value(
                        format_args!("{count} seasons of {season}, scaled by the last {width}"),
                        times,
                    );
                }
                if count == 3 {
                    let fading = width as f64 / (width + ahead) as f64;
                    row.change(
                        format_args!(
                            "surprise of the last {width} in the season of {season}, fading"
                        ),
                        (plus - profile) * fading,
                    );
                }
            }
        }
    }

    fn add_calendar(&self, row: &mut Row, index: i64) {
        for &season in &self.seasons {
            row.plain(
                format_args!("place in the season of {season}"),
                index.rem_euclid(season as i64) as f64,
            );
        }
        // The day of the year would pass for the time itself, unless the year is known to repeat.
        let is_yearly = self
            .seasons
            .last()
            .is_some_and(|&own| own as f64 * self.calendar.step > 200.0 * SECONDS_A_DAY);
        if self.calendar.unit == Unit::Seconds {
            let days = self.calendar.date(index).map_or([f64::NAN; 3], |own| {
                let weekday = own.weekday().to_monday_zero_offset();
                [own.day().into(), weekday.into(), own.day_of_year().into()]
            });
            let periods = ["month", "week"].into_iter().chain(is_yearly.then_some("year"));
            periods.zip(days).for_each(|(of, day)| row.plain(format_args!("day of the {of}"), day));
        }
    }

    /// The lags already hold what a price or a holiday did at their own steps, so its change from those counts.
    fn add_known(&self, row: &mut Row, series: &Series, past: Past<'_>, ahead: usize) {
        let (season, target) = (self.window().0, past.len() - 1 + ahead);
        for (field, cells) in self.known.iter().zip(&series.known) {
            if field.column_type() == ColumnType::Category
                && field.levels().is_some_and(|own| own.names().len() > 2)
            {
                continue;
            }
            let change = |lengths: &mut dyn Iterator<Item = usize>| {
                mean(
                    lengths
                        .map(|own| cells[target] - cells[target - own])
                        .filter(|own| !own.is_nan()),
                )
                .unwrap_or(0.0)
            };
            row.plain(
                format_args!("{} less its last", field.name()),
                change(&mut [ahead].into_iter()),
            );
            for count in [1, 3, 8] {
                let name = format_args!("{} less its mean of {count} seasons", field.name());
                row.plain(name, change(&mut past.seasons_back(ahead, season, count, 0)));
            }
        }
    }
}

fn distinct<const N: usize>(widths: [usize; N]) -> impl Iterator<Item = usize> {
    std::collections::BTreeSet::from(widths).into_iter()
}
