//! From a table to a dataset whose target is one of its columns.

use ml_core::{ClassList, Classes, Dataset, Error, IntoTarget, Numbers, Result, Target};

use super::{Levels, Schema, sentinel};
use crate::{Column, Table};

impl Schema {
    /// The rows of `table` that have a class in the column `target`, with their features.
    ///
    /// ```
    /// use ml_table::{Column, Schema, Table};
    ///
    /// let table = Table::new(vec![
    ///     Column::from_numbers("age", [23.0, 41.0, 58.0]),
    ///     Column::from_text("paid", ["yes", "", "no"]),
    /// ])?;
    /// let data = Schema::of_columns(&table, &["age"])?.classification(&table, "paid")?;
    /// assert!(data.nrows() == 2 && data.classes() == ["no", "yes"]);
    /// # Ok::<(), ml_table::prelude::Error>(())
    /// ```
    pub fn classification(
        &self,
        table: &Table,
        target: &str,
    ) -> Result<Dataset<'static, Classes, ClassList<String>>> {
        let column = self.target(table, target)?;
        let levels = Levels::of_labels(&column)?;
        let label =
            |(row, code): (usize, Option<usize>)| Some((row, levels.names()[code?].clone()));
        let (rows, y): (Vec<_>, Vec<_>) =
            levels.codes(&column).into_iter().enumerate().filter_map(label).unzip();
        self.dataset(&table.select(&rows)?, &y[..])
    }

    /// The rows of `table` that have a number in the column `target`, with their features. A number such as
    /// -999 that seems to stand for a missing target is an error.
    pub fn regression(&self, table: &Table, target: &str) -> Result<Dataset<'static, Numbers>> {
        let column = self.target(table, target)?;
        sentinel::refuse_sentinels(&column)?;
        let (rows, y): (Vec<_>, Vec<_>) =
            column.numbers()?.into_iter().enumerate().filter(|cell| !cell.1.is_nan()).unzip();
        self.dataset(&table.select(&rows)?, &y[..])
    }

    fn target(&self, table: &Table, name: &str) -> Result<Column> {
        let column = table.column(name)?;
        if self.fields.iter().any(|field| field.name() == column.name()) {
            let expected = "a column that is no feature (see Schema::of_columns)";
            return Err(Error::parameter("the target", format!("{name:?}"), expected));
        }
        column.with_missing(&self.missing)
    }

    fn dataset<T: Target, L: Clone>(
        &self,
        table: &Table,
        y: impl IntoTarget<T, Labels = L>,
    ) -> Result<Dataset<'static, T, L>> {
        let (x, all) = (self.encode(table)?.x, Vec::from_iter(0..table.nrows()));
        // A selection owns its features.
        Dataset::new(&x, y)?.column_kinds(self.kinds())?.select(&all)
    }
}
