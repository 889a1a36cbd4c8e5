//! The calendar parts of dates.

use std::f64::consts::TAU;

use jiff::Timestamp;
use jiff::tz::Offset;
use ml_core::graph::{Answers, Export, Tensor};
use ml_core::statistics::map_columns;
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Function, Model, OwnedFeatures,
    Result, Samples, Source, Step, Target, Transformer, check,
};
use serde::{Deserialize, Serialize};

use super::columnwise;

const SECONDS_A_DAY: f64 = 86_400.0;

ml_core::choice! {
    /// One part of a date.
    #[derive(Serialize, Deserialize)]
    pub enum DatePart {
        /// The year.
        Year = "year",
        /// The month, from 1.
        Month = "month",
        /// The day of the month, from 1.
        Day = "day",
        /// The day of the year, from 1.
        DayOfYear = "day_of_year",
        /// The day of the week, from 0 for Monday.
        Weekday = "weekday",
        /// The hour, from 0.
        Hour = "hour",
    }
}

impl DatePart {
    /// This part of a date given as days since 1970; NaN if that is missing or beyond the year ±9999.
    fn of(self, days: f64) -> f64 {
        let second = (days * SECONDS_A_DAY).round();
        let Some(moment) = Timestamp::from_second(second as i64).ok().filter(|_| !days.is_nan())
        else {
            return f64::NAN;
        };
        let time = Offset::UTC.to_datetime(moment);
        match self {
            Self::Year => time.year().into(),
            Self::Month => time.month().into(),
            Self::Day => time.day().into(),
            Self::DayOfYear => time.day_of_year().into(),
            Self::Weekday => time.weekday().to_monday_zero_offset().into(),
            Self::Hour => time.hour().into(),
        }
    }

    /// The same in a graph. Years that start in March end with their leap day, and repeat after 400.
    fn export(self, days: Tensor<'_>) -> Tensor<'_> {
        fn whole(count: Tensor<'_>, per_unit: f64) -> Tensor<'_> {
            (count / per_unit).floor()
        }
        /// The days from 1 March of the year 0 to that of the `year`.
        fn start_of(year: Tensor<'_>) -> Tensor<'_> {
            year * 365.0 + whole(year, 4.0) - whole(year, 100.0) + whole(year, 400.0)
        }
        let second = (days * SECONDS_A_DAY).round();
        let day = whole(second, SECONDS_A_DAY) + 719_468.0;
        let guess = whole(day + 2.0, 365.2425);
        let year = guess - start_of(guess).above(day).number();
        let in_year = day - start_of(year);
        let month = whole(in_year * 5.0 + 2.0, 153.0);
        let calendar_year = year + month.at_least(10.0).number();
        match self {
            Self::Year => calendar_year,
            Self::Month => (month + 2.0).modulo(12.0) + 1.0,
            Self::Day => in_year - whole(month * 153.0 + 2.0, 5.0) + 1.0,
            Self::DayOfYear => day - start_of(calendar_year - 1.0) - 305.0,
            Self::Weekday => (day + 2.0).modulo(7.0),
            Self::Hour => whole(second.modulo(SECONDS_A_DAY), 3600.0),
        }
    }

    fn period(self) -> Option<f64> {
        match self {
            Self::Year => None,
            Self::Month => Some(12.0),
            Self::Day => Some(31.0),
            Self::DayOfYear => Some(365.25),
            Self::Weekday => Some(7.0),
            Self::Hour => Some(24.0),
        }
    }
}

ml_core::settings! {
    /// Appends the parts of each column of kind [`Date`](ColumnKind::Date). The dates themselves stay,
    /// for the trend. A part that is the same in all training rows is left out.
    ///
    /// ```
    /// use ml_data::{Column, DatePart, DateParts, Schema, Table, prelude::*};
    ///
    /// let table = Table::new(vec![Column::from_text("sold", ["2024-02-29", "2024-03-04"])])?;
    /// let data = Schema::infer(&table)?.samples(&table)?;
    /// let parts = DateParts::new().parts(vec![DatePart::Year, DatePart::Weekday]);
    /// let model = parts.learn(&data, &Context::new())?;
    /// assert_eq!(model.output_names(&["sold".into()]), ["sold", "sold weekday"]);
    /// assert_eq!(model.transform(data.x())?.to_dense().column(1).as_slice(), [3.0, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct DateParts {
        /// The parts to append. Add the day of the year for a finer season, or leave out parts that
        /// cannot matter.
        parts: Vec<DatePart> = vec![DatePart::Month, DatePart::Day, DatePart::Weekday, DatePart::Hour],
        /// Whether each part that wraps round becomes a sine and a cosine, so that December is next
        /// to January. Turn it on for linear models and distances.
        cyclic: bool = false,
    }
}

impl Step for DateParts {
    type Model = DatePartsModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<DatePartsModel> {
        data.check("DateParts", &columnwise::any_input())?;
        let added = map_columns(data.x(), data.weights(), |source, pairs| {
            let varies = |part: &&DatePart| {
                let mut values = pairs.iter().map(|pair| part.of(pair.0)).filter(|x| !x.is_nan());
                values.next().is_some_and(|first| values.any(|value| value != first))
            };
            let waves = |&part: &DatePart| match part.period() {
                Some(_) if self.cyclic => vec![(part, Wave::Sine), (part, Wave::Cosine)],
                _ => vec![(part, Wave::Plain)],
            };
            let parts = self.parts.iter().filter(|_| data.kinds().get(source) == ColumnKind::Date);
            let outputs = parts.filter(varies).flat_map(waves);
            outputs.map(|(part, wave)| Added { source, part, wave }).collect::<Vec<_>>()
        });
        SavedParts { kinds: data.kinds().iter().collect(), added: added.concat() }.try_into()
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next
    }
}

/// A fitted [`DateParts`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedParts", into = "SavedParts")]
pub struct DatePartsModel(SavedParts);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct SavedParts {
    kinds: Vec<ColumnKind>,
    added: Vec<Added>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Added {
    source: usize,
    part: DatePart,
    wave: Wave,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Wave {
    Plain,
    Sine,
    Cosine,
}

impl Added {
    /// The output, given the value of its part.
    fn of(&self, value: f64) -> f64 {
        let angle = || TAU * value / self.part.period().unwrap_or(1.0);
        match self.wave {
            Wave::Plain => value,
            Wave::Sine => angle().sin(),
            Wave::Cosine => angle().cos(),
        }
    }
}

impl Model for DatePartsModel {
    fn n_features(&self) -> usize {
        self.0.kinds.len()
    }
}

impl Transformer for DatePartsModel {
    fn output_kinds(&self) -> ColumnKinds {
        self.0
            .kinds
            .iter()
            .copied()
            .chain(self.0.added.iter().map(|_| ColumnKind::Number))
            .collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        let name = |added: &Added| {
            let wave = ["", " sine", " cosine"][added.wave as usize];
            format!("{} {}{wave}", input[added.source], added.part.name())
        };
        input.iter().cloned().chain(self.0.added.iter().map(name)).collect()
    }

    fn sources(&self) -> Vec<Source> {
        let part = |added: &Added| {
            Source::of(added.source, Function::Other("part"), "calendar parts added")
        };
        (0..self.n_features()).map(Source::same).chain(self.0.added.iter().map(part)).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        let columns = (0..self.n_features()).chain(self.0.added.iter().map(|added| added.source));
        // A part has few values, so each wave is worked out once.
        let waves = |added: &Added| {
            let count = added.part.period().map_or(0, |period| period as usize + 2);
            Vec::from_iter((0..count.min(x.nrows() / 4)).map(|value| added.of(value as f64)))
        };
        let waves: Vec<_> = self.0.added.iter().map(waves).collect();
        columnwise::apply(x, self.n_features(), &Vec::from_iter(columns), |j, cell| {
            let Some(index) = j.checked_sub(self.n_features()) else { return cell };
            let value = self.0.added[index].part.of(cell);
            let known = waves[index].get(value as usize).filter(|_| !value.is_nan());
            known.copied().unwrap_or_else(|| self.0.added[index].of(value))
        })
    }
}

impl TryFrom<SavedParts> for DatePartsModel {
    type Error = Error;
    fn try_from(saved: SavedParts) -> Result<Self> {
        let within = saved.added.iter().all(|added| added.source < saved.kinds.len());
        check::saved(within, "a date part names no column")?;
        Ok(Self(saved))
    }
}

impl From<DatePartsModel> for SavedParts {
    fn from(model: DatePartsModel) -> Self {
        model.0
    }
}

impl Export for DatePartsModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let added = self.0.added.iter().map(|own| {
            let values = own.part.export(x.column(own.source));
            let wave = |value: f64| vec![if value < 0.0 { f64::NAN } else { own.of(value) }];
            // A runtime's own sine may differ in the last bit, which is enough to cross a threshold.
            match own.part.period().filter(|_| own.wave != Wave::Plain) {
                Some(period) => values.by_code(0..=period.ceil() as u32, wave),
                None => values,
            }
        });
        Ok(Tensor::beside([x].into_iter().chain(added)).into())
    }
}
