//! The fixed mapping from a table's columns to a feature matrix.

mod infer;
mod levels;

use ml_core::nalgebra::DMatrix;
use ml_core::parallel::try_map;
use ml_core::{ColumnKind, ColumnKinds, Error, NoTarget, Result, Samples};
use serde::{Deserialize, Serialize};

pub use infer::ColumnType;
pub use levels::Levels;

use crate::{Column, Table};

/// How one column is read, as decided at training.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Field {
    name: String,
    reading: Reading,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Reading {
    /// `12` and `12%` may or may not be meant alike, so the sign must be used as at training.
    Number {
        percent: bool,
    },
    Category(Levels),
    Date,
    Text,
    Id,
}

impl Field {
    /// The field of the type that the column's cells show. Fails at a cell that does not fit it.
    pub fn infer(column: &Column) -> Result<Self> {
        match ColumnType::of(column) {
            ColumnType::Category => {
                Ok(Self::reading(column, Reading::Category(Levels::of(column)?)))
            }
            other => ColumnType::with_remedy(column, Self::declare(column, other)),
        }
    }

    /// The field of a given type. Fails at a cell that does not fit it. Declared categories keep every
    /// spelling apart.
    pub fn declare(column: &Column, column_type: ColumnType) -> Result<Self> {
        let field = Self::reading(
            column,
            match column_type {
                ColumnType::Number => Reading::Number { percent: column.contains('%') },
                ColumnType::Category => Reading::Category(Levels::exact(column)),
                ColumnType::Date => Reading::Date,
                ColumnType::Text => Reading::Text,
                ColumnType::Id => Reading::Id,
            },
        );
        field.values(column)?;
        Ok(field)
    }

    fn reading(column: &Column, reading: Reading) -> Self {
        Self { name: column.name().to_owned(), reading }
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The column's type.
    pub fn column_type(&self) -> ColumnType {
        match self.reading {
            Reading::Number { .. } => ColumnType::Number,
            Reading::Category(_) => ColumnType::Category,
            Reading::Date => ColumnType::Date,
            Reading::Text => ColumnType::Text,
            Reading::Id => ColumnType::Id,
        }
    }

    /// The levels, if the column holds categories.
    pub fn levels(&self) -> Option<&Levels> {
        if let Reading::Category(levels) = &self.reading { Some(levels) } else { None }
    }

    /// The kind of feature that the column becomes, if any.
    pub fn kind(&self) -> Option<ColumnKind> {
        match &self.reading {
            Reading::Number { .. } | Reading::Date => Some(ColumnKind::Number),
            Reading::Category(levels) => {
                Some(ColumnKind::Category { levels: levels.names().len() as u32 })
            }
            Reading::Text | Reading::Id => None,
        }
    }

    /// The cells as numbers or category codes, with NaN for a missing cell or an unknown category.
    pub fn values(&self, column: &Column) -> Result<Vec<f64>> {
        match &self.reading {
            Reading::Number { percent } => {
                let numbers = column.numbers()?;
                let differs = |&row: &usize| {
                    numbers[row].abs() > 0.0 && column.written(row).contains('%') != *percent
                };
                let in_doubt = *percent || column.contains('%');
                match in_doubt.then(|| (0..column.len()).find(differs)).flatten() {
                    Some(row) if *percent => {
                        Err(column.fault(row, "lacks the column's percent sign"))
                    }
                    Some(row) => {
                        Err(column.fault(row, "has a percent sign, unlike the training data"))
                    }
                    None => Ok(numbers),
                }
            }
            Reading::Category(levels) => Ok(levels
                .codes(column)
                .iter()
                .map(|code| code.map_or(f64::NAN, |c| c as f64))
                .collect()),
            Reading::Date => column.dates(),
            Reading::Text | Reading::Id => Ok(vec![f64::NAN; column.len()]),
        }
    }
}

/// The columns that become features, in order. It finds them in any table by name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Field>", into = "Vec<Field>")]
pub struct Schema {
    fields: Vec<Field>,
}

/// A table as a feature matrix.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Encoded {
    /// One column for each field, with NaN where a cell is missing.
    pub x: DMatrix<f64>,
    /// The columns that had categories unknown to the schema, and in how many cells. These are NaN too.
    pub unseen: Vec<(String, usize)>,
}

impl Schema {
    /// The schema of those `fields` that can be features. Fails if none can.
    pub fn new(mut fields: Vec<Field>) -> Result<Self> {
        fields.retain(|field| field.kind().is_some());
        if fields.is_empty() {
            return Err(Error::Empty("column of numbers, categories or dates to learn from"));
        }
        Ok(Self { fields })
    }

    /// Infers a field for each column of the table.
    pub fn infer(table: &Table) -> Result<Self> {
        Self::new(try_map(table.columns().len(), |index| Field::infer(&table.columns()[index]))?)
    }

    /// The fields, one for each feature column.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// What each feature column holds.
    pub fn kinds(&self) -> ColumnKinds {
        self.fields.iter().filter_map(Field::kind).collect()
    }

    /// The table's features. Other columns and the order of columns do not matter.
    pub fn encode(&self, table: &Table) -> Result<Encoded> {
        let columns = try_map(self.fields.len(), |index| {
            let field = &self.fields[index];
            // Tables mostly keep their order, and a search for each name would be quadratic.
            let mut nearby = table.columns().iter().skip(index).take(8);
            let column = match nearby.find(|column| column.name() == field.name) {
                Some(column) => column,
                None => table.column(&field.name)?,
            };
            let values = field.values(column)?;
            let is_unseen = |&row: &usize| values[row].is_nan() && column.text(row).is_some();
            let unseen = field.levels().map_or(0, |_| (0..values.len()).filter(is_unseen).count());
            Ok((values, unseen))
        })?;
        let counts = self.fields.iter().zip(&columns).filter(|(_, column)| column.1 > 0);
        let unseen = counts.map(|(field, column)| (field.name.clone(), column.1)).collect();
        let cells = columns.into_iter().flat_map(|column| column.0);
        Ok(Encoded { x: DMatrix::from_iterator(table.nrows(), self.fields.len(), cells), unseen })
    }

    /// The table's features as training rows that know their column kinds. Add a target with
    /// [`Samples::with_target`].
    pub fn samples(&self, table: &Table) -> Result<Samples<'static, NoTarget>> {
        Samples::owned(self.encode(table)?.x, NoTarget)?.with_kinds(self.kinds())
    }
}

impl TryFrom<Vec<Field>> for Schema {
    type Error = Error;
    fn try_from(fields: Vec<Field>) -> Result<Self> {
        Self::new(fields)
    }
}

impl From<Schema> for Vec<Field> {
    fn from(schema: Schema) -> Self {
        schema.fields
    }
}
