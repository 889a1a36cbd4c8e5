//! Networks in a graph.

use ml_core::graph::{Cells, Tensor};
use ml_core::nalgebra::DMatrix;

use crate::inputs::{Input, Inputs, REACH, code};
use crate::network::Network;
use crate::periodic::{OUTPUTS, PER_WAVE, WAVES};

/// The mean of the outputs of the `members`.
pub(crate) fn outputs<'g>(
    inputs: &Inputs,
    network: &Network,
    members: &[Vec<f32>],
    x: Tensor<'g>,
) -> Tensor<'g> {
    let numbers = numbers(inputs, x);
    let sum = members.iter().fold(x.each_row(vec![0.0]), |sum, parameters| {
        let parameters = Vec::from_iter(parameters.iter().map(|&own| f64::from(own)));
        let periodic = numbers.filter(|_| inputs.n_periodic > 0);
        let periodic =
            periodic.map(|own| waves(own, inputs.n_periodic, &parameters[network.waves.clone()]));
        let mut parts = Vec::from_iter(periodic.into_iter().chain(numbers));
        parts.extend(embeddings(inputs, network, &parameters, x));
        parts.extend(parts.is_empty().then(|| x.each_row(vec![0.0])));
        sum + layers(network, &parameters, Tensor::beside(parts))
    });
    sum / members.len() as f64
}

/// The bounded numbers, the periodic ones first, if there are any.
fn numbers<'g>(inputs: &Inputs, x: Tensor<'g>) -> Option<Tensor<'g>> {
    let (mut first, mut rest) = (Vec::new(), Vec::new());
    let (mut columns, mut centers, mut scales) = (Vec::new(), Vec::new(), Vec::new());
    for (j, input) in inputs.columns.iter().enumerate() {
        let Input::Number { center, scale, periodic, flagged } = *input else { continue };
        // A column's number and its flag stand side by side.
        if periodic { &mut first } else { &mut rest }.push(2 * columns.len());
        rest.extend(flagged.then_some(2 * columns.len() + 1));
        columns.push(j);
        centers.push(center);
        scales.push(scale);
    }
    let count = Some(columns.len()).filter(|&count| count > 0)?;
    let cells = x.columns(columns);
    let z = ((cells - centers) / scales).filled(0.0).clamp(-1e9, 1e9);
    let both = Tensor::beside([z / ((z / REACH).square() + 1.0).sqrt(), cells.is_nan().number()]);
    Some(both.columns(first.into_iter().chain(rest).map(|at| at / 2 + at % 2 * count)))
}

/// The periodic outputs of the first `count` of the `numbers`.
fn waves<'g>(numbers: Tensor<'g>, count: usize, parameters: &[f64]) -> Tensor<'g> {
    let part = |place: usize| {
        let cells = parameters[place..].iter().step_by(PER_WAVE).copied();
        numbers.graph.constant(&[count, WAVES], Cells::Numbers(cells.collect()))
    };
    let turns = numbers.columns(0..count).reshape(&[0, count, 1]) * part(0) + part(1);
    let r = turns - turns.round();
    let square = r.square();
    let heights = r * (square * (square * 42.0 - 35.0) + 6.125);
    Tensor::beside(
        (0..OUTPUTS).map(|output| (heights * part(2 + output)).sum().reshape(&[0, count])),
    )
}

fn embeddings<'g>(
    inputs: &Inputs,
    network: &Network,
    parameters: &[f64],
    x: Tensor<'g>,
) -> Vec<Tensor<'g>> {
    let categories = inputs.columns.iter().enumerate().filter_map(|(j, input)| match input {
        Input::Category(codes) => Some((j, codes)),
        _ => None,
    });
    let embedded = categories.zip(&network.tables).map(|((j, codes), (start, table))| {
        x.column(j).by_code(codes.clone(), |cell| {
            let place = codes
                .binary_search(&code(cell))
                .ok()
                .filter(|_| cell != -1.0)
                .map_or(0, |place| place + 1);
            parameters[start + place * table.width..][..table.width].to_vec()
        })
    });
    embedded.collect()
}

fn layers<'g>(network: &Network, parameters: &[f64], embedded: Tensor<'g>) -> Tensor<'g> {
    let mut values = embedded * &parameters[network.scales.clone()];
    for (index, layer) in network.layers.iter().enumerate() {
        if index > 0 {
            let t = (values * 0.25 + 0.5).max(0.0).min(1.0);
            values = values * t.square() * (t * -2.0 + 3.0);
        }
        let weights = DMatrix::from_row_slice(
            layer.n_inputs,
            layer.n_outputs,
            &parameters[layer.weights.clone()],
        );
        values = values.times(&weights) + &parameters[layer.biases.clone()];
    }
    values
}
