//! Reading a cost matrix from a table, and deciding by it.

use ml_core::nalgebra::DMatrix;
use ml_core::{Error, Result};
use ml_eval::CostMatrix;
use ml_table::{Column, Levels, Table};

use crate::model::Model;
use crate::target::TargetColumn;
use crate::words::leave_out;

/// True classes stand down the first column and predicted classes across the header, in any order.
pub fn read_costs(table: &Table, targets: &[TargetColumn]) -> Result<CostMatrix> {
    let [TargetColumn { classes: Some(classes), .. }] = targets else {
        return leave_out("costs", "unless there is one target of classes");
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
    let position = |(class, name): (usize, &String)| {
        let found = Vec::from_iter((0..codes.len()).filter(|&at| codes[at] == Some(class)));
        let count = found.len();
        let fault =
            || format!("the costs need one {what} for the class {name:?}, but have {count}");
        if let [only] = found[..] { Ok(only) } else { Err(Error::Input(fault())) }
    };
    classes.names().iter().enumerate().map(position).collect()
}

impl Model {
    /// The model that decides by these `costs` in place of any that it was trained with. True classes stand down
    /// their first column, and predicted classes across the header.
    pub fn with_costs(mut self, costs: &Table) -> Result<Self> {
        let costs = read_costs(costs, self.targets())?;
        if !self.node().has_probabilities() {
            return Err(Error::parameter(
                "costs",
                "given",
                "left out, because the model has no probabilities",
            ));
        }
        self.contents.costs = Some(costs);
        Ok(self)
    }

    /// Of two classes, the probability of the second above which it is predicted, if costs or tuning have set that.
    pub fn threshold(&self) -> Option<f64> {
        let costs = self.costs().filter(|costs| costs.nrows() == 2)?;
        let (false_alarm, miss) = (costs[(0, 1)] - costs[(0, 0)], costs[(1, 0)] - costs[(1, 1)]);
        (false_alarm > 0.0 && miss > 0.0).then(|| false_alarm / (false_alarm + miss))
    }
}
