//! Reading a cost matrix from a table.

use ml_core::nalgebra::DMatrix;
use ml_core::{Error, Result};
use ml_eval::CostMatrix;
use ml_table::{Column, Levels, Table};

use ml_model::TargetColumn;

/// True classes stand down the first column and predicted classes across the header, in any order.
pub(super) fn read(table: &Table, targets: &[TargetColumn]) -> Result<CostMatrix> {
    let [TargetColumn { classes: Some(classes), .. }] = targets else {
        return Err(Error::parameter(
            "costs",
            "given",
            "left out unless there is one target of classes",
        ));
    };
    let (labels, columns) = (&table.columns()[0], &table.columns()[1..]);
    let rows = positions(classes, labels, "row")?;
    let header = Column::from_text("header", columns.iter().map(Column::name));
    let mut costs = DMatrix::zeros(rows.len(), rows.len());
    for (predicted, position) in positions(classes, &header, "column")?.into_iter().enumerate() {
        let in_costs = |error| Error::Input(format!("in the costs, {error}"));
        let cells = columns[position].numbers().map_err(in_costs)?;
        for (truth, &row) in rows.iter().enumerate() {
            if cells[row].is_nan() {
                return Err(in_costs(columns[position].fault(row, "is missing")));
            }
            costs[(truth, predicted)] = cells[row];
        }
    }
    CostMatrix::new(costs)
}

/// Where each class stands among `labels`.
fn positions(classes: &Levels, labels: &Column, what: &str) -> Result<Vec<usize>> {
    let codes = classes.codes(labels);
    let position = |(class, name): (usize, &String)| match (0..codes.len())
        .filter(|&at| codes[at] == Some(class))
        .collect::<Vec<_>>()[..]
    {
        [only] => Ok(only),
        ref found => {
            let count = found.len();
            Err(Error::Input(format!(
                "the costs need one {what} for the class {name:?}, but have {count}"
            )))
        }
    };
    classes.names().iter().enumerate().map(position).collect()
}

/// Costs under which each class weighs the same, given the weight that each has.
pub(super) fn balanced(totals: &[f64]) -> Result<CostMatrix> {
    let mean = totals.iter().sum::<f64>() / totals.len() as f64;
    let cost = |truth: usize, predicted| {
        if truth == predicted || totals[truth] == 0.0 { 0.0 } else { mean / totals[truth] }
    };
    CostMatrix::new(DMatrix::from_fn(totals.len(), totals.len(), cost))
}
