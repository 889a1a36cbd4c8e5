//! Some programs count svmlight's indices from 0 and others from 1, and a file does not say which.

use std::collections::BTreeSet;

use ml_core::{Error, Result};

use super::{Field, Schema};
use crate::table::SPARSE_PREFIX;
use crate::{Column, Table};

/// Fewer rows may lack an index, or have a new one, by chance.
const TELLING_ROWS: usize = 20;

fn indices<'a>(names: impl Iterator<Item = &'a str>) -> BTreeSet<i128> {
    names
        .filter_map(|name| name.strip_prefix(SPARSE_PREFIX)?.parse::<u64>().ok().map(i128::from))
        .collect()
}

impl Schema {
    /// Fails if just one of the schema and the table has the index 0, and they agree better when one is shifted.
    pub(super) fn check_index_base(&self, table: &Table) -> Result<()> {
        if !table.omits_zeros {
            return Ok(());
        }
        let known = indices(self.fields.iter().map(Field::name));
        let given = indices(table.columns().iter().map(Column::name));
        let shift = i128::from(given.contains(&0)) - i128::from(known.contains(&0));
        let unknown =
            |shift| given.iter().filter(|&index| !known.contains(&(index + shift))).count();
        // Among very many rare indices, a few new ones are the rule.
        let margin = if self.sparse { unknown(0).isqrt().max(2) } else { 0 };
        let is_exact = unknown(shift) == 0 && given.len() == known.len();
        let is_better = table.nrows() >= TELLING_ROWS && unknown(shift) + margin < unknown(0);
        if shift == 0 || !(is_exact || is_better) {
            return Ok(());
        }
        let (now, then) = if shift > 0 { (0, 1) } else { (1, 0) };
        Err(Error::Input(format!(
            "the indices seem to count from {now}, but at training they counted from {then}; write both files alike"
        )))
    }
}
