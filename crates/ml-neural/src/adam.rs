//! Adam with decoupled weight decay (Loshchilov and Hutter, 2019), in single precision, with a rate for each part of
//! the network.

use std::ops::Range;

use ml_linalg::vectorised;

use crate::network::Network;

const BETA_1: f32 = 0.9;
/// Far below the usual 0.999, which suits tables much worse (Holzmüller, Grinsztajn and Steinwart, 2024).
const BETA_2: f32 = 0.95;
const EPSILON: f32 = 1e-8;
/// What decays below this becomes 0, since arithmetic on subnormal numbers is very slow.
const TINY: f32 = 1e-18;

pub(crate) struct Adam {
    /// Some parameters, the factor on their learning rate, and that on their decay.
    parts: Vec<(Range<usize>, f32, f32)>,
    means: Vec<f32>,
    squares: Vec<f32>,
    /// The share of each moment that no gradient has filled yet.
    unfilled: (f32, f32),
}

#[inline(always)]
pub(crate) fn flushed(value: f32) -> f32 {
    if value.abs() < TINY { 0.0 } else { value }
}

impl Adam {
    pub(crate) fn new(network: &Network) -> Self {
        let mut parts = vec![
            (network.scales.clone(), 1.0, 1.0),
            (network.waves.clone(), 0.05, 0.0),
            (network.embeddings.clone(), 0.3, 1.0),
        ];
        for layer in &network.layers {
            // So a step moves a unit about as far, however many inputs it has.
            parts.push((layer.weights.clone(), (layer.n_inputs as f32).sqrt().recip(), 1.0));
            parts.push((layer.biases.clone(), 0.1, 0.0));
        }
        let zeros = vec![0.0; network.n_parameters()];
        Self { parts, means: zeros.clone(), squares: zeros, unfilled: (1.0, 1.0) }
    }

    /// Takes one step, and sets the `gradient` back to 0.
    pub(crate) fn step(
        &mut self,
        parameters: &mut [f32],
        gradient: &mut [f32],
        rate: f32,
        decay: f32,
    ) {
        self.unfilled = (flushed(self.unfilled.0 * BETA_1), flushed(self.unfilled.1 * BETA_2));
        let root = (1.0 - self.unfilled.1).sqrt();
        for (part, pace, shrinkage) in &self.parts {
            let (step, floor) = (rate * pace * root / (1.0 - self.unfilled.0), EPSILON * root);
            let kept = (1.0 - rate * decay * shrinkage).max(0.0);
            let own = parameters[part.clone()].iter_mut().zip(&mut gradient[part.clone()]);
            let moments = self.means[part.clone()].iter_mut().zip(&mut self.squares[part.clone()]);
            vectorised(
                #[inline(always)]
                || {
                    for ((parameter, slope), (mean, square)) in own.zip(moments) {
                        let slope = flushed(std::mem::take(slope));
                        *mean = flushed(BETA_1 * *mean + (1.0 - BETA_1) * slope);
                        *square =
                            (BETA_2 * *square + (1.0 - BETA_2) * slope * slope).max(TINY * TINY);
                        *parameter =
                            flushed(kept * *parameter - step * *mean / (square.sqrt() + floor));
                    }
                },
            );
        }
    }
}
