//! Cutting numbers into intervals.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::statistics::map_columns;
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Function, Model, OwnedFeatures,
    Result, Samples, ScaleInvariance, Source, Step, Target, Transformer, check,
};
use serde::{Deserialize, Serialize};

use super::columnwise::{self, value_weights};

ml_core::choice! {
    /// Where the edges of the bins go.
    pub enum BinStrategy {
        /// So that the bins hold equal weight, as far as ties allow. Edges lie midway between values.
        Quantile = "quantile",
        /// So that the bins are equally wide.
        Uniform = "uniform",
    }
}

ml_core::settings! {
    /// Replaces each number by the index of its bin. A value on an edge goes to the upper bin.
    ///
    /// Missing cells and category columns pass unchanged. Two bins make a binary feature.
    ///
    /// ```
    /// use ml_data::{KBinsDiscretizer, prelude::*};
    ///
    /// let x = dmatrix![1.0; 2.0; 30.0; 400.0];
    /// let model = KBinsDiscretizer::new().n_bins(2).fit(&x)?;
    /// assert_eq!(model.edges(0), [16.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct KBinsDiscretizer {
        /// The most bins for a column. Raise it to keep more detail, if there are rows enough for
        /// each bin.
        n_bins: usize = 5,
        /// Whether bins hold equal shares of the rows (quantile), or are equally wide (uniform).
        /// Use uniform if the edges should be evenly spaced, as in a histogram.
        strategy: BinStrategy = BinStrategy::Quantile,
        /// Whether the bins are categories, and not numbers. Turn it on before a
        /// [`OneHotEncoder`](crate::OneHotEncoder), so that a linear model gets a coefficient for
        /// each bin.
        as_categories: bool = false,
    }
}

/// The edges that cut (value, weight) `pairs` into at most `bins` of about equal weight.
pub(crate) fn quantile_edges(pairs: &mut [(f64, f64)], bins: usize) -> Vec<f64> {
    let values = value_weights(pairs);
    let total: f64 = values.iter().map(|value| value.1).sum();
    let mut below = 0.0;
    // A value goes where the middle of its weight falls, so a common one gets a bin of its own.
    let placed = values.iter().map(|&(value, weight)| {
        below += weight;
        (value, (((below - weight / 2.0) / total * bins as f64 + 1e-9) as usize).min(bins - 1))
    });
    let (mut edges, mut last) = (Vec::new(), (0.0_f64, usize::MAX));
    for (value, bin) in placed {
        if last.1 < bin {
            edges.push(last.0.midpoint(value).max(last.0.next_up()));
        }
        last = (value, bin);
    }
    edges
}

fn uniform_edges(pairs: &[(f64, f64)], bins: usize) -> Vec<f64> {
    let values = || pairs.iter().map(|pair| pair.0).filter(|value| !value.is_nan());
    let (least, most) =
        values().reduce(f64::min).zip(values().reduce(f64::max)).unwrap_or_default();
    let edge = |index: usize| least + (most / 2.0 - least / 2.0) * index as f64 / bins as f64 * 2.0;
    let mut edges: Vec<_> =
        (1..bins).map(edge).filter(|&edge| edge > least && edge <= most).collect();
    edges.dedup();
    edges
}

impl Step for KBinsDiscretizer {
    type Model = BinsModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<BinsModel> {
        check::between("n_bins", self.n_bins, 2, 1 << 16)?;
        data.check("KBinsDiscretizer", &columnwise::any_input().sparse(false))?;
        let columns = map_columns(data.x(), data.weights(), |column, pairs| {
            let kind = data.kinds().get(column);
            let edges = (!kind.is_category()).then(|| match self.strategy {
                BinStrategy::Quantile => quantile_edges(pairs, self.n_bins),
                BinStrategy::Uniform => uniform_edges(pairs, self.n_bins),
            });
            let kind = match &edges {
                Some(edges) if self.as_categories => {
                    ColumnKind::Category { levels: edges.len() as u32 + 1 }
                }
                _ => columnwise::changed(kind),
            };
            Bins { kind, edges }
        });
        Ok(BinsModel { columns })
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next.sparse(false).shift_invariant(true).scale_invariance(ScaleInvariance::PerColumn)
    }
}

/// A fitted [`KBinsDiscretizer`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Bins>", into = "Vec<Bins>")]
pub struct BinsModel {
    columns: Vec<Bins>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Bins {
    kind: ColumnKind,
    edges: Option<Vec<f64>>,
}

impl BinsModel {
    /// The edges between the bins of one column; none for a category or a column that does not exist.
    pub fn edges(&self, column: usize) -> &[f64] {
        self.columns.get(column).and_then(|column| column.edges.as_deref()).unwrap_or_default()
    }
}

impl Model for BinsModel {
    fn n_features(&self) -> usize {
        self.columns.len()
    }
}

impl Transformer for BinsModel {
    fn output_kinds(&self) -> ColumnKinds {
        self.columns.iter().map(|column| column.kind).collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        input.to_vec()
    }

    fn sources(&self) -> Vec<Source> {
        let source = |(j, bins): (usize, &Bins)| match bins.edges {
            Some(_) => Source::of(j, Function::Rising("bin"), "cut into bins"),
            None => Source::same(j),
        };
        self.columns.iter().enumerate().map(source).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        columnwise::refuse_sparse("KBinsDiscretizer", x)?;
        columnwise::apply_each(x, self.columns.len(), |j, cell| match &self.columns[j].edges {
            Some(edges) if !cell.is_nan() => edges.partition_point(|&edge| edge <= cell) as f64,
            _ => cell,
        })
    }
}

impl TryFrom<Vec<Bins>> for BinsModel {
    type Error = Error;
    fn try_from(columns: Vec<Bins>) -> Result<Self> {
        let sorted = columns.iter().flat_map(|bins| &bins.edges).all(|edges| edges.is_sorted());
        check::saved(sorted, "the edges of bins are out of order")?;
        Ok(Self { columns })
    }
}

impl From<BinsModel> for Vec<Bins> {
    fn from(model: BinsModel) -> Self {
        model.columns
    }
}

impl Export for BinsModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let binned = |(j, own): (usize, &Bins)| {
            let cells = x.column(j);
            Some((j, cells.is_nan().choose(cells, cells.count_reached(own.edges.clone()?))))
        };
        Ok(x.replaced(self.columns.len(), self.columns.iter().enumerate().filter_map(binned))
            .into())
    }
}
