//! Replacing values by their ranks.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::statistics::map_columns;
use ml_core::{
    Abilities, ColumnKind, ColumnKinds, Context, Error, Features, Function, Model, OwnedFeatures,
    Result, Samples, ScaleInvariance, Source, Step, Target, Transformer, check,
};
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

use super::columnwise::{self, value_weights};

ml_core::choice! {
    /// What the ranks are spread over.
    pub enum OutputDistribution {
        /// Evenly from 0 to 1.
        Uniform = "uniform",
        /// A standard normal distribution.
        Normal = "normal",
    }
}

ml_core::settings! {
    /// Replaces each number by the share of the training weight below it, counting half of its own.
    ///
    /// New values are interpolated, and those beyond the training range get the rank of its end.
    /// scikit-learn sends the ends to 0 and 1, which a normal output turns into outliers of ±5.2.
    /// Missing cells and category columns pass unchanged. Sparse features are refused.
    ///
    /// ```
    /// use ml_data::{QuantileTransformer, prelude::*};
    ///
    /// let x = dmatrix![1.0; 10.0; 100.0; 1000.0];
    /// let ranks = QuantileTransformer::new().fit(&x)?.transform(&x)?;
    /// assert_eq!(ranks.to_dense(), dmatrix![0.125; 0.375; 0.625; 0.875]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct QuantileTransformer {
        /// About how many values of each column are kept to interpolate between. Lower it for a
        /// smaller model and a smoother map.
        n_quantiles: usize = 1000,
        /// What the ranks are spread over: uniform or normal. Use normal for a model that assumes
        /// bell-shaped columns, such as LDA.
        output_distribution: OutputDistribution = OutputDistribution::Uniform,
    }
}

impl QuantileTransformer {
    fn knots(&self, pairs: &mut [(f64, f64)]) -> Vec<(f64, f64)> {
        let values = value_weights(pairs);
        let total: f64 = values.iter().map(|value| value.1).sum();
        let slot = |weight: f64| (weight / total * self.n_quantiles as f64 + 1e-9).floor();
        let (mut knots, mut below) = (Vec::new(), 0.0);
        for (index, &(value, weight)) in values.iter().enumerate() {
            if index == 0 || index + 1 == values.len() || slot(below) < slot(below + weight) {
                let share = ((below + weight / 2.0) / total).clamp(1e-15, 1.0 - 1e-15);
                knots.push(match self.output_distribution {
                    OutputDistribution::Uniform => (value, share),
                    OutputDistribution::Normal => (value, Normal::standard().inverse_cdf(share)),
                });
            }
            below += weight;
        }
        knots
    }
}

impl Step for QuantileTransformer {
    type Model = QuantileTransformerModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<Self::Model> {
        check::at_least("n_quantiles", self.n_quantiles, 1)?;
        data.check("QuantileTransformer", &columnwise::any_input().sparse(false))?;
        let columns = map_columns(data.x(), data.weights(), |column, pairs| {
            let kind = columnwise::changed(data.kinds().get(column));
            Ranks { kind, knots: if kind.is_category() { Vec::new() } else { self.knots(pairs) } }
        });
        Ok(QuantileTransformerModel { columns })
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        next.sparse(false).shift_invariant(true).scale_invariance(ScaleInvariance::PerColumn)
    }
}

/// A fitted [`QuantileTransformer`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Ranks>", into = "Vec<Ranks>")]
pub struct QuantileTransformerModel {
    columns: Vec<Ranks>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Ranks {
    kind: ColumnKind,
    /// Training values in order, each with its output.
    knots: Vec<(f64, f64)>,
}

impl Ranks {
    fn of(&self, cell: f64) -> f64 {
        if cell.is_nan() || self.kind.is_category() {
            return cell;
        }
        let (below, above) = self.knots.split_at(self.knots.partition_point(|knot| knot.0 <= cell));
        match (below.last(), above.first()) {
            (Some(low), Some(high)) => {
                let share = (cell / 2.0 - low.0 / 2.0) / (high.0 / 2.0 - low.0 / 2.0);
                low.1 + (high.1 - low.1) * if share > 0.0 { share.min(1.0) } else { 0.0 }
            }
            (low, high) => low.or(high).map_or(0.0, |end| end.1),
        }
    }
}

impl Model for QuantileTransformerModel {
    fn n_features(&self) -> usize {
        self.columns.len()
    }
}

impl Transformer for QuantileTransformerModel {
    fn output_kinds(&self) -> ColumnKinds {
        self.columns.iter().map(|column| column.kind).collect()
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        input.to_vec()
    }

    fn sources(&self) -> Vec<Source> {
        Source::each_number(&self.output_kinds(), Function::Rising("rank"), "ranked")
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        columnwise::refuse_sparse("QuantileTransformer", x)?;
        columnwise::apply_each(x, self.columns.len(), |j, cell| self.columns[j].of(cell))
    }
}

impl TryFrom<Vec<Ranks>> for QuantileTransformerModel {
    type Error = Error;
    fn try_from(columns: Vec<Ranks>) -> Result<Self> {
        let sound = |Ranks { knots, .. }: &Ranks| {
            knots.is_sorted_by(|a, b| a.0 < b.0)
                && knots.iter().all(|knot| knot.0.is_finite() && knot.1.abs() < 10.0)
        };
        check::saved(columns.iter().all(sound), "quantiles are out of order")?;
        Ok(Self { columns })
    }
}

impl From<QuantileTransformerModel> for Vec<Ranks> {
    fn from(model: QuantileTransformerModel) -> Self {
        model.columns
    }
}

impl Export for QuantileTransformerModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let numbers = self.columns.iter().enumerate().filter(|own| !own.1.kind.is_category());
        let ranks = numbers.map(|(j, own)| (j, x.column(j).interpolate(&own.knots)));
        Ok(x.replaced(self.columns.len(), ranks).into())
    }
}
