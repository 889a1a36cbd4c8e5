//! The gradient and the optimizer, against finite differences and PyTorch.

use std::collections::BTreeMap;

use ml_core::loss::Squared;
use ml_core::nalgebra::DMatrix;
use ml_core::{Dataset, random};
use ml_testkit::Problem;

use crate::adam::Adam;
use crate::inputs::{Inputs, Rows};
use crate::model::Networks;
use crate::network::{Network, Trace};
use crate::objective::Objective;

struct Case<'a> {
    network: Network,
    rows: Rows,
    objective: Objective<'a>,
    dropout: f32,
}

impl Case<'_> {
    /// Far from any start, so that every part matters.
    fn parameters(&self) -> Vec<f32> {
        (0..self.network.n_parameters())
            .map(|at| (0.5 * (1.0 + 0.37 * (at * at) as f64).sin()) as f32)
            .collect()
    }

    fn loss_and_gradient(&self, parameters: &[f32]) -> (f64, Vec<f32>) {
        let (mut trace, mut gradient, mut sum) =
            (Trace::default(), vec![0.0; parameters.len()], 0.0);
        let chance = (self.dropout, &mut random::stream(0, 0));
        let outputs = self.network.forward(parameters, &self.rows, chance, &mut trace);
        self.objective.differentiate(
            &Vec::from_iter(0..self.rows.len as u32),
            outputs,
            |_, loss| sum += loss,
        );
        self.network.backward(parameters, &self.rows, &mut trace, &mut gradient);
        (sum / self.rows.len as f64, gradient)
    }
}

#[test]
fn the_gradient_is_the_slope_of_the_loss() {
    // More columns than are worked on at once.
    let problem = Problem::new(1, 24, 19, 3).with_category().with_missing();
    let inputs = Inputs::new(&problem.regression(), true).unwrap();
    let numbers = Objective::Numbers(problem.numbers.iter().map(|y| y.sin()).collect(), &Squared);
    for (objective, width, dropout) in
        [(Objective::Classes(&problem.classes), 3, 0.0), (numbers, 1, 0.3)]
    {
        let (network, rows) =
            (Network::new(&inputs, &[5, 4, width]), inputs.encode((&problem.x).into(), 0..24));
        let case = Case { network, rows, objective, dropout };
        let (parameters, network) = (case.parameters(), &case.network);
        let gradient = case.loss_and_gradient(&parameters).1;
        let layers = network.layers.iter().flat_map(|layer| [&layer.weights, &layer.biases]);
        for part in layers.chain([&network.scales, &network.waves, &network.embeddings]) {
            let (mut error, mut size) = (0.0, 0.0);
            for at in part.clone() {
                let moved = |step: f32| {
                    let mut moved = parameters.clone();
                    moved[at] += step;
                    case.loss_and_gradient(&moved).0
                };
                let slope = (moved(0.004) - moved(-0.004)) / 0.008;
                (error, size) =
                    (error + (slope - f64::from(gradient[at])).powi(2), size + slope * slope);
            }
            assert!(error < 1e-4 * size, "{part:?}: {error} of {size}");
        }
    }
}

#[test]
fn outputs_gradient_and_steps_match_pytorch() {
    let reference: BTreeMap<String, Vec<f64>> =
        serde_json::from_str(include_str!("../tests/reference/network.json")).unwrap();
    let check = |found: Vec<f64>, name: &str| {
        let difference = ml_testkit::largest_difference(&found, &reference[name]);
        assert!(difference < 2e-5, "{name}: {difference}");
    };
    let wide = |own: &[f32]| own.iter().map(|&own| f64::from(own)).collect();
    let x = DMatrix::from_row_slice(9, 4, &reference["x"]);
    let inputs =
        Inputs::new(&Dataset::unsupervised(&x).unwrap().categories(&[3]).unwrap(), true).unwrap();
    let (network, rows) = (Network::new(&inputs, &[4, 4, 2]), inputs.encode((&x).into(), 0..9));
    let case = Case {
        network,
        rows,
        objective: Objective::Classes(&[0, 1, 1, 0, 1, 0, 0, 1, 1]),
        dropout: 0.0,
    };
    let (mut parameters, mut adam) = (case.parameters(), Adam::new(&case.network));
    let model =
        Networks::new(inputs, vec![4, 4, 2], vec![parameters.clone()], 1, Vec::new()).unwrap();
    check(model.outputs((&x).into()).unwrap().transpose().data.into(), "outputs");
    check(wide(&case.loss_and_gradient(&parameters).1), "gradient");
    for _ in 0..3 {
        let mut gradient = case.loss_and_gradient(&parameters).1;
        adam.step(&mut parameters, &mut gradient, 0.06, 0.02);
    }
    check(wide(&parameters), "after three steps");
}
