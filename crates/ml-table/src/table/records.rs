//! Tables from a program's own records.

use foldhash::HashMap;
use ml_core::{Error, Result};
use serde::Serialize;
use serde_json::{Map, Value};

use super::builder::Builder;
use super::column::Cells;
use super::{Column, DecimalMark, Table};

/// Columns in order of first mention. A row that does not mention one has a missing cell there.
#[derive(Default)]
pub(crate) struct Gathered {
    columns: Vec<Gathering>,
    places: HashMap<String, usize>,
    rows: usize,
    /// The cells that were mentioned.
    given: usize,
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

impl Gathered {
    fn put(&mut self, name: &str, cell: &str) -> Result<&mut Gathering> {
        let place = self.places.get(name).copied().unwrap_or_else(|| {
            self.places.insert(name.to_owned(), self.columns.len());
            self.columns.push(Gathering { name: name.to_owned(), ..Gathering::default() });
            self.columns.len() - 1
        });
        let column = &mut self.columns[place];
        if column.len > self.rows {
            return Err(Error::Input(format!("row {} has two values for {name:?}", self.rows)));
        }
        column.pad(self.rows);
        column.cells.push(cell);
        column.len += 1;
        self.given += 1;
        Ok(column)
    }

    fn put_value(&mut self, name: &str, value: &Value) -> Result<()> {
        match value {
            Value::Null => drop(self.put(name, "")?),
            Value::Bool(flag) => drop(self.put(name, &flag.to_string())?),
            Value::String(text) => drop(self.put(name, text)?),
            Value::Number(number) => self.put(name, &number.to_string())?.has_typed_numbers = true,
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

    pub(crate) fn put_record(&mut self, fields: &Map<String, Value>) -> Result<()> {
        fields.iter().try_for_each(|(name, value)| self.put_value(name, value))?;
        self.rows += 1;
        Ok(())
    }

    /// The number of columns, and of the cells that no record mentioned.
    #[cfg(feature = "json")]
    pub(crate) fn size(&self) -> (usize, usize) {
        (self.columns.len(), self.rows.saturating_mul(self.columns.len()) - self.given)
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
            let text = serde_json::to_string(&record);
            let value: Value =
                text.and_then(|text| text.parse()).map_err(|error| fault(&error.to_string()))?;
            let fields = value.as_object().ok_or_else(|| fault("it has no named fields"))?;
            gathered.put_record(fields)?;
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
        for row in rows {
            for (name, cell) in row {
                gathered.put(name.as_ref(), cell.as_ref())?;
            }
            gathered.rows += 1;
        }
        gathered.finish()
    }
}
