//! Tables from a program's own records.

use std::borrow::Cow;
use std::fmt::{self, Write};

use foldhash::HashMap;
use ml_core::{Error, Result};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::builder::Builder;
use super::column::Cells;
use super::json_value::{JsonValue, Twice, json_fault};
use super::{Column, DecimalMark, Table};

/// Columns in order of first mention. A row that does not mention one has a missing cell there.
#[derive(Default)]
pub(crate) struct Gathered {
    columns: Vec<Gathering>,
    places: HashMap<String, usize>,
    rows: usize,
    /// The cells that were mentioned.
    given: usize,
    /// Room to spell a number in.
    digits: String,
}

#[derive(Default)]
struct Gathering {
    name: String,
    cells: Builder,
    len: usize,
    has_typed_numbers: bool,
}

impl Gathering {
    fn pad(&mut self, len: usize) {
        (self.len..len).for_each(|_| self.cells.push(""));
        self.len = len;
    }
}

/// The name of a field, which is borrowed unless it has an escape.
#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

/// Takes the fields of one record as they are parsed.
impl<'a> Visitor<'a> for &mut Gathered {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("named fields")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some((Name(name), JsonValue(value))) = fields.next_entry()? {
            self.put_value(&name, &value).map_err(serde::de::Error::custom)?;
        }
        self.rows += 1;
        Ok(())
    }
}

impl Gathered {
    fn place(&mut self, name: &str) -> usize {
        self.places.get(name).copied().unwrap_or_else(|| {
            self.places.insert(name.to_owned(), self.columns.len());
            self.columns.push(Gathering { name: name.to_owned(), ..Gathering::default() });
            self.columns.len() - 1
        })
    }

    fn put(&mut self, name: &str, cell: &str) -> Result<&mut Gathering, Twice> {
        let place = self.place(name);
        let column = &mut self.columns[place];
        if column.len > self.rows {
            return Err(Twice(name.to_owned()));
        }
        column.pad(self.rows);
        column.cells.push(cell);
        column.len += 1;
        self.given += 1;
        Ok(column)
    }

    fn put_value(&mut self, name: &str, value: &Value) -> Result<(), Twice> {
        match value {
            Value::Null => drop(self.put(name, "")?),
            Value::Bool(flag) => drop(self.put(name, if *flag { "true" } else { "false" })?),
            Value::String(text) => drop(self.put(name, text)?),
            Value::Number(number) => {
                let mut digits = std::mem::take(&mut self.digits);
                digits.clear();
                _ = write!(digits, "{number}");
                self.put(name, &digits)?.has_typed_numbers = true;
                self.digits = digits;
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.put_value(&format!("{name}.{index}"), item)?;
                }
            }
            Value::Object(fields) => {
                for (inner, item) in fields {
                    self.put_value(&format!("{name}.{inner}"), item)?;
                }
            }
        }
        Ok(())
    }

    /// Adds a row.
    #[cfg(feature = "json")]
    pub(crate) fn push(&mut self, row: Vec<(Cow<'_, str>, &Value)>) -> Result<(), Twice> {
        row.iter().try_for_each(|(name, value)| self.put_value(name, value))?;
        self.rows += 1;
        Ok(())
    }

    /// The number of columns, and of the cells that no record mentioned.
    #[cfg(feature = "json")]
    pub(crate) fn size(&self) -> (usize, usize) {
        (self.columns.len(), self.rows.saturating_mul(self.columns.len()) - self.given)
    }

    /// Adds the rows of `part`, if `allows` accepts the [`size`](Self::size) that this makes.
    #[cfg(feature = "json")]
    pub(crate) fn append(
        &mut self,
        part: Self,
        allows: fn((usize, usize)) -> Result<()>,
    ) -> Result<()> {
        let places = Vec::from_iter(part.columns.iter().map(|own| self.place(&own.name)));
        let first = self.rows;
        (self.rows, self.given) = (first + part.rows, self.given + part.given);
        allows(self.size())?;
        for (place, own) in places.into_iter().zip(part.columns) {
            let column = &mut self.columns[place];
            column.pad(first);
            column.cells.append(&own.cells.finish());
            column.len += own.len;
            column.has_typed_numbers |= own.has_typed_numbers;
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<Table> {
        let column = |mut gathering: Gathering| {
            gathering.pad(self.rows);
            let mut column = Column::of(&gathering.name, Cells::Written(gathering.cells.finish()));
            column.hints.mark = gathering.has_typed_numbers.then_some(DecimalMark::Point);
            column
        };
        Table::new(self.columns.into_iter().map(column).collect())
    }
}

impl Table {
    /// A table with a row for each struct or map, and a column for each of their fields. `None` and NaN
    /// are missing. A nested field is called `outer.inner`, and an item of a list `list.0`.
    ///
    /// ```
    /// #[derive(serde::Serialize)]
    /// struct Visit { town: &'static str, age: Option<u32>, kg: f32 }
    ///
    /// let table = ml_table::Table::from_records([Visit { town: "Oslo", age: Some(31), kg: 68.7 }])?;
    /// assert_eq!(table.column("kg")?.numbers()?, [68.7]);
    /// assert_eq!(table.column("age")?.numbers()?, [31.0]);
    /// # Ok::<(), ml_core::Error>(())
    /// ```
    pub fn from_records(records: impl IntoIterator<Item = impl Serialize>) -> Result<Self> {
        let mut gathered = Gathered::default();
        for record in records {
            let row = gathered.rows;
            let fault = |why: &str| Error::Input(format!("row {row} is not a record: {why}"));
            // By way of text, so that an `f32` of 18.7 is the 18.7 of a file and not 18.700000763.
            let text = serde_json::to_string(&record).map_err(|error| fault(&error.to_string()))?;
            if !text.starts_with('{') {
                return Err(fault("it has no named fields"));
            }
            let put = serde_json::Deserializer::from_str(&text).deserialize_map(&mut gathered);
            put.map_err(|error| Error::Input(format!("row {row} {}", json_fault(&error))))?;
        }
        gathered.finish()
    }

    /// A table from rows of names and cells, as a form or a query string has them. The cells are read as
    /// those of a file.
    ///
    /// ```
    /// let table = ml_table::Table::from_rows([[("town", "Oslo"), ("age", "31")]])?;
    /// assert_eq!(table.column("age")?.numbers()?, [31.0]);
    /// # Ok::<(), ml_core::Error>(())
    /// ```
    pub fn from_rows<N: AsRef<str>, C: AsRef<str>>(
        rows: impl IntoIterator<Item = impl IntoIterator<Item = (N, C)>>,
    ) -> Result<Self> {
        let mut gathered = Gathered::default();
        for (index, row) in rows.into_iter().enumerate() {
            for (name, cell) in row {
                gathered
                    .put(name.as_ref(), cell.as_ref())
                    .map_err(|twice| Error::Input(format!("row {index} has {twice}")))?;
            }
            gathered.rows += 1;
        }
        gathered.finish()
    }
}
