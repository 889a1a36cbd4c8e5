//! What the columns of a feature matrix hold.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// What a feature column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ColumnKind {
    /// A quantity, or anything else with an order.
    #[default]
    Number,
    /// A code from `0..levels`, without order.
    Category {
        /// How many codes there are.
        levels: u32,
    },
    /// Days since 1970, with the time of day as the fraction. Learners take it as a number.
    Date,
    /// How often one term occurs in a text. Learners take it as a number.
    Term {
        /// Which of the row's texts; the terms of one text share it.
        text: u32,
    },
}

impl ColumnKind {
    /// Whether the values are codes without order. All other kinds are quantities.
    pub fn is_category(self) -> bool {
        matches!(self, Self::Category { .. })
    }

    /// Whether the values count a term of a text.
    pub fn is_term(self) -> bool {
        matches!(self, Self::Term { .. })
    }
}

/// The kind of each column of a feature matrix. Clones are cheap, and plain numbers cost no memory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColumnKinds {
    len: usize,
    /// `None` if all columns are numbers.
    kinds: Option<Arc<[ColumnKind]>>,
}

impl ColumnKinds {
    /// `len` columns of numbers.
    pub fn numbers(len: usize) -> Self {
        Self { len, kinds: None }
    }

    /// The number of columns.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no columns.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The kind of one column.
    #[inline]
    pub fn get(&self, column: usize) -> ColumnKind {
        self.kinds.as_ref().map_or(ColumnKind::Number, |kinds| kinds[column])
    }

    /// The kind of each column, in order.
    pub fn iter(&self) -> impl Iterator<Item = ColumnKind> + '_ {
        (0..self.len).map(|column| self.get(column))
    }

    /// The first column that holds categories.
    pub fn first_category(&self) -> Option<usize> {
        self.kinds.as_ref()?.iter().position(|kind| kind.is_category())
    }
}

impl FromIterator<ColumnKind> for ColumnKinds {
    fn from_iter<I: IntoIterator<Item = ColumnKind>>(kinds: I) -> Self {
        let kinds: Arc<[ColumnKind]> = kinds.into_iter().collect();
        let mixed = kinds.iter().any(|kind| *kind != ColumnKind::Number);
        Self { len: kinds.len(), kinds: mixed.then_some(kinds) }
    }
}
