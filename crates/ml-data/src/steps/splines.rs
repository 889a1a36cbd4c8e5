//! Linear splines, by which a linear model can follow a curve in each column.

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::statistics::map_columns;
use ml_core::{
    Abilities, ColumnKinds, Context, Error, Features, Function, Model, OwnedFeatures, Result,
    Samples, ScaleInvariance, Source, Step, Target, Transformer, check,
};
use serde::{Deserialize, Serialize};

use super::columnwise::{self, value_weights};

ml_core::settings! {
    /// Replaces each column by ramps, each of which rises from 0 to 1 between two neighbouring knots.
    ///
    /// A linear model of them is an additive model of broken lines, level beyond the training range. A
    /// penalty on its coefficients is one on the lines' slopes, which smooths them. The knots are
    /// quantiles, except that one common value, such as 0, uses up about one knot only.
    ///
    /// ```
    /// use ml_data::{LinearSplines, prelude::*};
    ///
    /// let model = LinearSplines::new().fit(&dmatrix![0.0; 10.0; 30.0])?;
    /// assert_eq!(model.transform(&dmatrix![5.0; 20.0])?.to_dense(), dmatrix![0.5, 0.0; 1.0, 0.5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub struct LinearSplines {
        /// The most ramps for a column. Raise it to follow sharper bends, and lower it if the model
        /// overfits.
        n_pieces: usize = 8,
    }
}

impl LinearSplines {
    fn knots(&self, pairs: &mut [(f64, f64)]) -> Vec<f64> {
        let (mut values, pieces) = (value_weights(pairs), self.n_pieces as f64);
        if values.len() <= self.n_pieces + 1 {
            return values.iter().map(|value| value.0).collect();
        }
        let total = |values: &[(f64, f64)]| values.iter().map(|value| value.1).sum::<f64>();
        for _ in 0..8 {
            let most = total(&values) / pieces;
            values.iter_mut().for_each(|value| value.1 = value.1.min(most));
        }
        let (total, last, mut below) = (total(&values), values.len() - 1, 0.0);
        let piece = |weight: f64| (weight / total * pieces + 1e-9).floor();
        let is_knot = |&(index, &(_, weight)): &(usize, &(f64, f64))| {
            below += weight;
            index == 0 || index == last || piece(below - weight) < piece(below)
        };
        values.iter().enumerate().filter(is_knot).map(|(_, value)| value.0).collect()
    }
}

impl Step for LinearSplines {
    type Model = SplineModel;

    fn learn<T: Target>(&self, data: &Samples<'_, T>, _: &Context<'_>) -> Result<SplineModel> {
        check::between("n_pieces", self.n_pieces, 1, 1000)?;
        data.check("LinearSplines", &Abilities::new())?;
        SavedKnots(map_columns(data.x(), data.weights(), |_, pairs| self.knots(pairs))).try_into()
    }

    fn abilities(&self, next: Abilities) -> Abilities {
        let next = next.sparse(false).categories(false).missing_values(false);
        next.shift_invariant(true).scale_invariance(ScaleInvariance::PerColumn)
    }
}

/// A fitted [`LinearSplines`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedKnots", into = "SavedKnots")]
pub struct SplineModel {
    knots: Vec<Vec<f64>>,
    /// The input column and the two ends of each output. A constant column has one ramp, of no length.
    ramps: Vec<(usize, f64, f64)>,
}

impl Model for SplineModel {
    fn n_features(&self) -> usize {
        self.knots.len()
    }
}

impl Transformer for SplineModel {
    fn output_kinds(&self) -> ColumnKinds {
        ColumnKinds::numbers(self.ramps.len())
    }

    fn output_names(&self, input: &[String]) -> Vec<String> {
        let name = |&(column, from, to): &(usize, f64, f64)| match self.knots[column][..] {
            [0.0, 1.0] => input[column].clone(),
            _ => format!("{} from {from} to {to}", input[column]),
        };
        self.ramps.iter().map(name).collect()
    }

    fn sources(&self) -> Vec<Source> {
        let source = |&(column, ..): &(usize, f64, f64)| match self.knots[column][..] {
            [0.0, 1.0] => Source::same(column),
            _ => Source::of(column, Function::Rising("ramp"), "made a broken line"),
        };
        self.ramps.iter().map(source).collect()
    }

    fn apply(&self, x: Features<'_>) -> Result<OwnedFeatures> {
        columnwise::refuse_sparse("LinearSplines", x)?;
        x.check_finite()?;
        let columns: Vec<_> = self.ramps.iter().map(|ramp| ramp.0).collect();
        columnwise::apply(x, self.knots.len(), &columns, |j, cell| match self.ramps[j] {
            (_, from, to) if cell <= from || from == to => 0.0,
            (_, _, to) if cell >= to => 1.0,
            (_, from, to) => (cell / 2.0 - from / 2.0) / (to / 2.0 - from / 2.0),
        })
    }
}

/// The knots of each column.
#[derive(Serialize, Deserialize)]
struct SavedKnots(Vec<Vec<f64>>);

impl TryFrom<SavedKnots> for SplineModel {
    type Error = Error;
    fn try_from(SavedKnots(knots): SavedKnots) -> Result<Self> {
        let mut ramps = Vec::new();
        for (column, knots) in knots.iter().enumerate() {
            let sound = knots.is_sorted_by(|a, b| a < b) && knots.iter().all(|x| x.is_finite());
            check::saved(sound && !knots.is_empty(), "knots are out of order")?;
            ramps.extend(knots.windows(2).map(|ends| (column, ends[0], ends[1])));
            ramps.extend((knots.len() == 1).then_some((column, knots[0], knots[0])));
        }
        Ok(Self { knots, ramps })
    }
}

impl From<SplineModel> for SavedKnots {
    fn from(model: SplineModel) -> Self {
        Self(model.knots)
    }
}

impl Export for SplineModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        let cells = x.columns(self.ramps.iter().map(|ramp| ramp.0));
        let run = |&(_, from, to): &(usize, f64, f64)| {
            if from == to { f64::INFINITY } else { to / 2.0 - from / 2.0 }
        };
        let (starts, runs): (Vec<_>, Vec<_>) =
            self.ramps.iter().map(|ramp| (ramp.1 / 2.0, run(ramp))).unzip();
        Ok(((cells / 2.0 - starts) / runs).clamp(0.0, 1.0).into())
    }
}
