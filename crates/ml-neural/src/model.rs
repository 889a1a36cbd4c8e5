//! Fitted networks.

use std::sync::Arc;

use ml_core::graph::{Answers, Export, Tensor};
use ml_core::nalgebra::DMatrix;
use ml_core::parallel::matrix_by_blocks;
use ml_core::{
    Boosted, Classifier, Error, Features, Model, PresentClasses, ProbabilisticClassifier,
    Regressor, Result, check,
};
use ml_linalg::{PackedRows, vectorised};
use serde::{Deserialize, Serialize};

use crate::inputs::{Inputs, Rows};
use crate::network::{Network, activate, scale};
use crate::periodic::Waves;

pub(crate) const MOST_LAYERS: usize = 64;
pub(crate) const MOST_UNITS: usize = 1 << 16;
const ROWS_PER_TASK: usize = 128;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Saved {
    inputs: Inputs,
    /// The outputs of each layer.
    sizes: Vec<usize>,
    /// The parameters of each network.
    members: Vec<Vec<f32>>,
    n_iter: usize,
    validation_losses: Vec<f64>,
}

/// Networks of one shape, whose outputs are averaged.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Saved", into = "Saved")]
pub(crate) struct Networks {
    saved: Arc<Saved>,
    network: Network,
    /// Each member's waves and layers, in a form whose sums do not depend on the batch.
    packed: Arc<[(Waves, Vec<PackedRows<f32>>)]>,
}

impl PartialEq for Networks {
    fn eq(&self, other: &Self) -> bool {
        self.saved == other.saved
    }
}

impl TryFrom<Saved> for Networks {
    type Error = Error;
    fn try_from(saved: Saved) -> Result<Self> {
        let are_in_range = (1..=MOST_LAYERS + 1).contains(&saved.sizes.len())
            && saved.sizes.iter().all(|size| (1..=MOST_UNITS << 8).contains(size));
        check::saved(are_in_range, "a network's layers are out of range")?;
        let network = Network::new(&saved.inputs, &saved.sizes);
        let fits = |own: &Vec<f32>| {
            own.len() == network.n_parameters() && own.iter().all(|own| own.is_finite())
        };
        let is_sound = !saved.members.is_empty() && saved.members.iter().all(fits);
        check::saved(is_sound, "the weights do not fit the network")?;
        let are_finite = saved.validation_losses.iter().all(|loss| loss.is_finite());
        check::saved(are_finite, "a validation loss is not finite")?;
        let pack = |parameters: &Vec<f32>| {
            let layers = network.layers.iter().map(|layer| {
                let weights = &parameters[layer.weights.clone()];
                let by_unit = DMatrix::from_row_slice(layer.n_inputs, layer.n_outputs, weights);
                PackedRows::new(by_unit.as_slice(), layer.n_inputs)
            });
            (Waves::new(&parameters[network.waves.clone()]), layers.collect())
        };
        let packed = saved.members.iter().map(pack).collect();
        Ok(Self { saved: Arc::new(saved), network, packed })
    }
}

impl From<Networks> for Saved {
    fn from(networks: Networks) -> Self {
        Arc::unwrap_or_clone(networks.saved)
    }
}

impl Networks {
    pub(crate) fn new(
        inputs: Inputs,
        sizes: Vec<usize>,
        members: Vec<Vec<f32>>,
        n_iter: usize,
        validation_losses: Vec<f64>,
    ) -> Result<Self> {
        Saved { inputs, sizes, members, n_iter, validation_losses }.try_into()
    }

    /// Rows × outputs.
    pub(crate) fn outputs(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        x.check_width(self.saved.inputs.n_features())?;
        x.check_finite_or_missing()?;
        let (width, share) = (self.network.n_outputs(), (self.packed.len() as f64).recip());
        let outputs = matrix_by_blocks(x.nrows(), width, ROWS_PER_TASK, |rows, means| {
            let (rows, mut room) = (self.saved.inputs.encode(x, rows), Default::default());
            for member in (0..self.packed.len()).filter(|_| rows.len > 0) {
                let outputs = self.outputs_of(member, &rows, &mut room);
                means
                    .iter_mut()
                    .zip(outputs)
                    .for_each(|(sum, &own)| *sum += share * f64::from(own));
            }
        });
        check::no_overflow(&outputs).map(|()| outputs)
    }

    fn export<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        crate::export::outputs(&self.saved.inputs, &self.network, &self.saved.members, x)
    }

    fn outputs_of<'a>(&self, member: usize, rows: &Rows, room: &'a mut [Vec<f32>; 2]) -> &'a [f32] {
        let (parameters, (waves, layers)) = (&self.saved.members[member], &self.packed[member]);
        let [values, next] = room;
        values.clear();
        self.network.embed(parameters, waves, rows, values);
        scale(values, &parameters[self.network.scales.clone()]);
        for (index, (layer, weights)) in self.network.layers.iter().zip(layers).enumerate() {
            let (biases, is_hidden) = (&parameters[layer.biases.clone()], index + 1 < layers.len());
            next.resize(rows.len * biases.len(), 0.0);
            weights.dot_products(values, next);
            vectorised(
                #[inline(always)]
                || {
                    for row in next.chunks_exact_mut(biases.len()) {
                        for (value, bias) in row.iter_mut().zip(biases) {
                            *value =
                                if is_hidden { activate(*value + bias).0 } else { *value + bias };
                        }
                    }
                },
            );
            std::mem::swap(values, next);
        }
        values
    }
}

/// Fitted networks for classes. The scores are log probabilities, up to a constant for each row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedClassifier")]
pub struct MlpClassifierModel {
    networks: Networks,
    classes: PresentClasses,
}

#[derive(Deserialize)]
struct SavedClassifier {
    networks: Networks,
    classes: PresentClasses,
}

impl MlpClassifierModel {
    pub(crate) fn new(networks: Networks, classes: PresentClasses) -> Result<Self> {
        let fits = networks.network.n_outputs() == classes.indices().len();
        check::saved(fits, "the network does not fit the classes")?;
        Ok(Self { networks, classes })
    }
}

impl TryFrom<SavedClassifier> for MlpClassifierModel {
    type Error = Error;
    fn try_from(SavedClassifier { networks, classes }: SavedClassifier) -> Result<Self> {
        Self::new(networks, classes)
    }
}

/// Fitted networks for numbers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedRegressor")]
pub struct MlpRegressorModel {
    networks: Networks,
    /// The prediction is `center` + `unit` × the output.
    center: f64,
    unit: f64,
}

#[derive(Deserialize)]
struct SavedRegressor {
    networks: Networks,
    center: f64,
    unit: f64,
}

impl MlpRegressorModel {
    pub(crate) fn new(networks: Networks, center: f64, unit: f64) -> Result<Self> {
        let fits = networks.network.n_outputs() == 1 && center.is_finite() && unit.is_finite();
        check::saved(fits, "the network does not predict one finite number")?;
        Ok(Self { networks, center, unit })
    }
}

impl TryFrom<SavedRegressor> for MlpRegressorModel {
    type Error = Error;
    fn try_from(SavedRegressor { networks, center, unit }: SavedRegressor) -> Result<Self> {
        Self::new(networks, center, unit)
    }
}

macro_rules! accessors {
    ($model:ident) => {
        impl $model {
            /// The number of epochs that led to the model.
            pub fn n_iter(&self) -> usize {
                self.networks.saved.n_iter
            }

            /// The mean loss on the validation rows after each epoch that early stopping tried; for numbers, of the
            /// standardised target. Empty without early stopping.
            pub fn validation_losses(&self) -> &[f64] {
                &self.networks.saved.validation_losses
            }
        }

        impl Boosted for $model {
            fn n_rounds(&self) -> usize {
                self.n_iter()
            }
        }

        impl Model for $model {
            fn n_features(&self) -> usize {
                self.networks.saved.inputs.n_features()
            }
        }
    };
}

accessors!(MlpClassifierModel);
accessors!(MlpRegressorModel);

impl Classifier for MlpClassifierModel {
    fn n_classes(&self) -> usize {
        self.classes.n_classes()
    }

    fn scores(&self, x: Features<'_>) -> Result<DMatrix<f64>> {
        Ok(self.classes.expand(self.networks.outputs(x)?, f64::NEG_INFINITY))
    }
}

impl ProbabilisticClassifier for MlpClassifierModel {}

impl Regressor for MlpRegressorModel {
    fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
        let outputs = self.networks.outputs(x)?;
        let values: Vec<_> = outputs.iter().map(|own| self.center + self.unit * own).collect();
        check::no_overflow(&values).map(|()| values)
    }
}

impl Export for MlpClassifierModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok(Answers::of_classes(
            self.networks.export(x),
            self.classes.indices().len(),
            &self.classes,
        ))
    }
}

impl Export for MlpRegressorModel {
    fn export<'g>(&self, x: Tensor<'g>) -> Result<Answers<'g>> {
        Ok((self.networks.export(x) * self.unit + self.center).into())
    }
}
