//! The fixed mapping from a table's columns to a feature matrix.

mod dataset;
mod encode;
mod export;
mod field;
mod infer;
mod levels;
mod quantities;
pub(crate) mod sentinel;
mod spelling;
mod svmlight;
mod words;

use std::ops::Range;

use ml_core::parallel::try_map;
use ml_core::{ColumnKind, ColumnKinds, Error, NoTarget, Result, Samples, check};
use serde::{Deserialize, Serialize};

pub use encode::Encoded;
pub use field::Field;
pub use infer::ColumnType;
pub use infer::is_named_as_time;
pub(crate) use infer::{holds_digit_codes, is_named_as_id};
pub use levels::Levels;

use crate::table::missing::Named;
use crate::{Column, Table, Vocabulary};

/// The most feature columns, with every term of every text.
pub(crate) const MOST_FEATURES: usize = 5_000_000;
/// A sparse table is made dense if it is narrower than this, or has more than this share of its cells.
const FEWEST_SPARSE_COLUMNS: usize = 200;
const MOST_SPARSE_SHARE: f64 = 0.2;

/// The columns that become features. It finds them in any table by name.
///
/// Fields of one feature come first, in the table's order, and then those of text. Between their features stand
/// those of the [words](Self::word_fields), and after them the terms of any [spellings](Field::spelling).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedSchema", into = "SavedSchema")]
pub struct Schema {
    fields: Vec<Field>,
    sparse: bool,
    missing: Named,
}

#[derive(Serialize, Deserialize)]
struct SavedSchema {
    fields: Vec<Field>,
    sparse: bool,
    missing: Vec<String>,
}

impl Schema {
    /// The schema of those `fields` that give features. Fails if none does. The features are sparse if
    /// there is text, or if `table`, which the fields are from, is wide and sparse.
    pub fn new(fields: Vec<Field>, table: &Table) -> Result<Self> {
        let stored = |field: &Field| {
            let cells = table.find(field.name()).and_then(|column| field.stored(column));
            cells.map_or(table.nrows(), <[_]>::len) as f64
        };
        let share =
            fields.iter().map(stored).sum::<f64>() / fields.len() as f64 / table.nrows() as f64;
        let sparse = fields.len() >= FEWEST_SPARSE_COLUMNS && share <= MOST_SPARSE_SHARE;
        SavedSchema { fields, sparse, missing: table.missing.words.clone() }.try_into()
    }

    /// Infers a field for each column of the table.
    pub fn infer(table: &Table) -> Result<Self> {
        Self::inferred(&table.columns().iter().collect::<Vec<_>>(), table)
    }

    /// Infers a field for each of the columns with these `names`.
    pub fn of_columns(table: &Table, names: &[impl AsRef<str>]) -> Result<Self> {
        let columns = names.iter().map(|name| table.column(name.as_ref()));
        Self::inferred(&columns.collect::<Result<Vec<_>>>()?, table)
    }

    fn inferred(columns: &[&Column], table: &Table) -> Result<Self> {
        Self::new(try_map(columns.len(), |index| Field::infer(columns[index]))?, table)
    }

    /// The [further values](Table::with_missing) that are read as missing, in lower case.
    pub fn missing(&self) -> &[String] {
        &self.missing.words
    }

    /// The fields, in the order of their features.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The number of feature columns.
    pub fn n_features(&self) -> usize {
        let more = |field: &Field| {
            usize::from(field.words().is_some()) + field.spelling().map_or(0, Vocabulary::len)
        };
        self.fields.iter().map(|field| field.width() + more(field)).sum()
    }

    /// The number of fields that are no text. Each has the feature of its own index.
    pub fn n_singles(&self) -> usize {
        self.fields.partition_point(|field| field.vocabulary().is_none())
    }

    /// The indices of the fields that have [words](Field::words). Their features are in this order, from
    /// [`n_singles`](Self::n_singles) on.
    pub fn word_fields(&self) -> Vec<usize> {
        (0..self.n_singles()).filter(|&index| self.fields[index].words().is_some()).collect()
    }

    fn worded(&self) -> impl Iterator<Item = (&Field, &Levels)> {
        self.fields.iter().filter_map(|field| Some((field, field.words()?)))
    }

    /// The index and the terms of each field that has any, in the order of their features, which are the last.
    pub fn vocabularies(&self) -> impl Iterator<Item = (usize, &Vocabulary)> {
        let with = |terms: fn(&Field) -> Option<&Vocabulary>| {
            self.fields
                .iter()
                .enumerate()
                .filter_map(move |(index, field)| Some((index, terms(field)?)))
        };
        with(Field::vocabulary).chain(with(Field::spelling))
    }

    /// What the codes of this `feature` stand for, if it has any.
    pub fn levels(&self, feature: usize) -> Option<&Levels> {
        match feature.checked_sub(self.n_singles()) {
            None => self.fields[feature].levels(),
            Some(place) => self.worded().nth(place).map(|pair| pair.1),
        }
    }

    /// Whether [`encode`](Self::encode) gives sparse rows.
    pub fn is_sparse(&self) -> bool {
        self.sparse
    }

    /// The schema of as many features, in which the fields at these `indices` store no categories or terms.
    #[doc(hidden)]
    #[must_use]
    pub fn without_names(&self, indices: &[usize]) -> Self {
        let field = |(index, field): (usize, &Field)| {
            if indices.contains(&index) { field.without_names() } else { field.clone() }
        };
        Self {
            fields: self.fields.iter().enumerate().map(field).collect(),
            sparse: self.sparse,
            missing: self.missing.clone(),
        }
    }

    /// Whether they are sparse without there being any text.
    #[doc(hidden)]
    pub fn has_sparse_numbers(&self) -> bool {
        self.sparse && self.vocabularies().next().is_none()
    }

    /// The feature columns of each field, apart from its words and its spelling.
    pub fn ranges(&self) -> Vec<Range<usize>> {
        let next = |end: &mut usize, field: &Field| {
            *end += field.width();
            Some(*end - field.width()..*end)
        };
        let mut ranges: Vec<_> = self.fields.iter().scan(0, next).collect();
        let words = self.worded().count();
        for range in &mut ranges[self.n_singles()..] {
            *range = range.start + words..range.end + words;
        }
        ranges
    }

    /// The name of each feature column.
    pub fn feature_names(&self) -> Vec<String> {
        let words = self.worded().map(|(field, _)| format!("{} (word)", field.name()));
        let terms = self.vocabularies().flat_map(|(index, own)| {
            own.terms().iter().map(move |term| format!("{}: {term}", self.fields[index].name()))
        });
        let singles = self.fields[..self.n_singles()].iter().map(|field| field.name().to_owned());
        singles.chain(words).chain(terms).collect()
    }

    /// What each feature column holds.
    pub fn kinds(&self) -> ColumnKinds {
        let texts = self.vocabularies().map(|own| own.1).zip(0..);
        let terms = texts.flat_map(|(words, text)| vec![ColumnKind::Term { text }; words.len()]);
        let words = self.worded().map(|(_, words)| words.kind());
        self.fields.iter().filter_map(Field::kind).chain(words).chain(terms).collect()
    }

    /// The table's features as training rows that know their column kinds. For rows with a target, see
    /// [`classification`](Self::classification) and [`regression`](Self::regression).
    pub fn samples(&self, table: &Table) -> Result<Samples<'static, NoTarget>> {
        Samples::owned(self.encode(table)?.x, NoTarget)?.with_kinds(self.kinds())
    }
}

impl TryFrom<SavedSchema> for Schema {
    type Error = Error;
    fn try_from(SavedSchema { mut fields, sparse, missing }: SavedSchema) -> Result<Self> {
        fields.retain(|field| field.width() > 0);
        fields.sort_by_key(|field| field.vocabulary().is_some());
        let last = fields
            .last()
            .ok_or(Error::Empty("column of numbers, categories, dates or text to learn from"))?;
        let sparse = sparse
            || last.vocabulary().is_some()
            || fields.iter().any(|own| own.spelling().is_some());
        let schema = Self { fields, sparse, missing: Named::new(missing) };
        check::limit("the number of features", schema.n_features(), MOST_FEATURES)?;
        Ok(schema)
    }
}

impl From<Schema> for SavedSchema {
    fn from(Schema { fields, sparse, missing }: Schema) -> Self {
        Self { fields, sparse, missing: missing.words }
    }
}
