//! What spares a node's search most of the work on sparse columns. None of it changes a result.

use super::criterion::Row;
use crate::engine::column::Column;
use crate::engine::sort::lists_by_row;

/// Looking into a column costs about as much as marking so many cells.
const MARKS_PER_LOOK: usize = 16;

/// The sparse columns in which each row has a cell.
#[derive(Debug)]
pub(super) struct SparseRows {
    starts: Vec<usize>,
    features: Vec<u32>,
}

impl SparseRows {
    /// `None` if no column is sparse.
    pub(super) fn new(columns: &[Column], nrows: usize) -> Option<Self> {
        columns.iter().find_map(Column::sparse_rows)?;
        let cells = |visit: &mut dyn FnMut(usize, u32)| {
            for (feature, column) in (0..).zip(columns) {
                let rows = column.sparse_rows().unwrap_or_default();
                rows.iter().for_each(|&row| visit(row as usize, feature));
            }
        };
        let (starts, features) = lists_by_row(nrows, cells);
        Some(Self { starts, features })
    }
}

/// Where the rows of the current node are, and which columns they have cells in.
#[derive(Debug, Default)]
pub(super) struct Presence {
    /// The position in the node of each of its rows. Other rows have stale ones.
    pub positions: Vec<u32>,
    /// For each sparse column, the last marked node that had a cell in it.
    stamps: Vec<u32>,
    marked_nodes: u32,
    /// Columns with an earlier stamp are all zero in this node.
    least_stamp: u32,
}

impl Presence {
    /// Turns to the node of `rows`, in which about `n_looks` columns will be searched.
    pub(super) fn enter(
        &mut self,
        table: &SparseRows,
        columns: &[Column],
        rows: &[Row],
        n_looks: usize,
    ) {
        let nrows = table.starts.len() - 1;
        if self.stamps.is_empty() {
            let stamp = |column: &Column| column.sparse_rows().map_or(u32::MAX, |_| 0);
            self.stamps = columns.iter().map(stamp).collect();
            self.positions = vec![0; nrows];
        }
        (0..).zip(rows).for_each(|(at, row)| self.positions[row.index as usize] = at);
        self.least_stamp = 0;
        if rows.len() * table.features.len().div_ceil(nrows) > MARKS_PER_LOOK * n_looks {
            return;
        }
        self.marked_nodes += 1;
        self.least_stamp = self.marked_nodes;
        for row in rows.iter().map(|row| row.index as usize) {
            let features = &table.features[table.starts[row]..table.starts[row + 1]];
            features.iter().for_each(|&feature| self.stamps[feature as usize] = self.marked_nodes);
        }
    }

    /// False only if the column is all zero in this node.
    #[inline]
    pub(super) fn may_vary(&self, feature: u32) -> bool {
        self.stamps.get(feature as usize).is_none_or(|&stamp| stamp >= self.least_stamp)
    }
}
