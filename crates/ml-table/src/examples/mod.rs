//! A small real table, for trying things out.

use crate::{Table, TableReader};

/// 344 penguins of the Palmer Archipelago, with the columns `species`, `island`, `bill_length_mm`,
/// `bill_depth_mm`, `flipper_length_mm`, `body_mass_g`, `sex` and `year`.
///
/// Kristen Gorman and the Palmer Station Long Term Ecological Research Program collected the data, and
/// Allison Horst, Alison Hill and Kristen Gorman published the table under CC0.
///
/// ```
/// assert_eq!(ml_table::examples::penguins().nrows(), 344);
/// ```
pub fn penguins() -> Table {
    TableReader::new().parse(include_str!("penguins.csv")).expect("the table is well formed")
}
