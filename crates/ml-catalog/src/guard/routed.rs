//! One model for rows like those of training, and another for new groups or later dates.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::{Error, Features, Model, Result, Warning, check};
use serde::{Deserialize, Serialize};

use super::{column_of, relayed};
use crate::node::Node;

/// What makes a cell new.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Novelty {
    /// It is missing, as an unseen category is.
    Missing,
    /// Its hash is [none of these](Self::none_of), which rise.
    NoneOf(Vec<u64>),
    /// It is above this number.
    Above(f64),
}

fn hash(number: f64) -> u64 {
    // Adding 0 makes the two zeros one value.
    ml_core::fingerprint::saved(0, &(number + 0.0).to_le_bytes())
}

impl Novelty {
    /// It is none of the numbers that recur among these `cells`. They may name people, so only hashes are kept.
    pub fn none_of(cells: &[f64]) -> Self {
        let mut all: Vec<_> =
            cells.iter().filter(|cell| !cell.is_nan()).map(|&cell| hash(cell)).collect();
        all.sort_unstable();
        Self::NoneOf(all.chunk_by(|a, b| a == b).filter_map(|run| run.get(1).copied()).collect())
    }

    /// Whether the `cell` is new.
    pub fn holds_for(&self, cell: f64) -> bool {
        match self {
            Self::Missing => cell.is_nan(),
            Self::NoneOf(known) => known.binary_search(&hash(cell)).is_err(),
            Self::Above(last) => cell > *last,
        }
    }
}

/// Two models, of which one answers for the rows that are new in a given column.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "(Node, Node, usize, Novelty)")]
pub struct RoutedModel {
    familiar: Node,
    novel: Node,
    column: usize,
    novelty: Novelty,
}

impl TryFrom<(Node, Node, usize, Novelty)> for RoutedModel {
    type Error = Error;
    fn try_from((familiar, novel, column, novelty): (Node, Node, usize, Novelty)) -> Result<Self> {
        Self::new(familiar, novel, column, novelty)
    }
}

impl RoutedModel {
    /// Rows whose cell in `column` has the `novelty` go to the `novel` model, and all others to the `familiar` one.
    pub fn new(familiar: Node, novel: Node, column: usize, novelty: Novelty) -> Result<Self> {
        let fits = familiar.shape() == novel.shape() && column < familiar.n_features();
        check::saved(fits, "the model for new rows does not fit the other")?;
        Ok(Self { familiar, novel, column, novelty })
    }

    /// The model for rows like those of training.
    pub fn model(&self) -> &Node {
        &self.familiar
    }

    /// The model for the others.
    pub fn novel(&self) -> &Node {
        &self.novel
    }

    /// The rows of `x` for each of the two, in that order.
    pub fn divide(&self, x: Features<'_>) -> [Vec<usize>; 2] {
        let cells = column_of(x, self.column);
        (0..x.nrows()).partition(|&row| !self.novelty.holds_for(cells[row])).into()
    }

    fn relay(
        &self,
        x: Features<'_>,
        ask: impl Fn(&Node, Features<'_>) -> Result<DMatrix<f64>>,
    ) -> Result<DMatrix<f64>> {
        x.check_width(self.n_features())?;
        let [known, new] = self.divide(x);
        if new.is_empty() || known.is_empty() {
            return ask(if new.is_empty() { &self.familiar } else { &self.novel }, x);
        }
        // Checked here, a fault names its row in the whole.
        x.check_finite_or_missing()?;
        let mut answers = DMatrix::zeros(x.nrows(), 0);
        for (model, rows) in [(&self.familiar, known), (&self.novel, new)] {
            let own = ask(model, x.select_rows(&rows).view())?;
            if answers.is_empty() {
                answers = DMatrix::zeros(x.nrows(), own.ncols());
            }
            check::count("outputs", answers.ncols(), own.ncols())?;
            rows.iter().zip(own.row_iter()).for_each(|(&row, own)| answers.set_row(row, &own));
        }
        Ok(answers)
    }
}

impl Model for RoutedModel {
    fn n_features(&self) -> usize {
        self.familiar.n_features()
    }

    fn warnings(&self) -> Vec<Warning> {
        Warning::distinct([&self.familiar, &self.novel].into_iter().flat_map(Node::warnings))
    }
}

relayed!(RoutedModel);

impl Export for RoutedModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let cells = x.column(self.column);
        let is_new = match &self.novelty {
            Novelty::Missing => cells.is_nan(),
            Novelty::Above(last) => cells.above(*last),
            Novelty::NoneOf(known) => {
                let hashes = known.iter().map(|hash| hash.cast_signed()).collect();
                let cells = cells.equals(0.0).choose(0.0, cells);
                cells.saved_hash(0).translate(hashes, vec![0; known.len()], 1).equals(1_i64)
            }
        };
        let (familiar, novel) = (self.familiar.export(x)?, self.novel.export(x)?);
        Ok(Answers {
            outputs: is_new.choose(novel.outputs, familiar.outputs),
            scores: is_new.choose(novel.scores, familiar.scores),
        })
    }
}
