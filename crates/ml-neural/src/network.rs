//! The network as a function of one flat list of parameters, and its gradient.
//!
//! A row's numbers and embeddings are each multiplied by a learned scale, and then pass through dense layers.

use std::ops::Range;

use ml_core::random::Generator;
use ml_linalg::{View, add_product, vectorised};
use rand::RngExt;

use crate::inputs::{Inputs, Rows, Table};
use crate::periodic::{self, Waves};

/// A dense layer's place among the parameters.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Layer {
    pub n_inputs: usize,
    pub n_outputs: usize,
    /// Those of one input stand together.
    pub weights: Range<usize>,
    pub biases: Range<usize>,
}

/// Where each part lies among the parameters.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Network {
    pub layers: Vec<Layer>,
    pub scales: Range<usize>,
    pub waves: Range<usize>,
    pub embeddings: Range<usize>,
    pub tables: Vec<(usize, Table)>,
    /// The inputs of the first layer that are a row's numbers. Periodic outputs come before, and categories after.
    numbers: Range<usize>,
}

/// The rectifier x · s(x), where s is a cubic step from 0 at −2 to 1 at 2, and its slope. It is close to GELU,
/// and needs no exponential.
#[inline(always)]
pub(crate) fn activate(x: f32) -> (f32, f32) {
    let t = (0.25 * x + 0.5).clamp(0.0, 1.0);
    let step = t * t * (3.0 - 2.0 * t);
    (x * step, step + 1.5 * x * t * (1.0 - t))
}

/// What a pass forward leaves for the pass back.
#[derive(Debug, Default)]
pub(crate) struct Trace {
    /// The inputs before scaling.
    embedded: Vec<f32>,
    /// What goes into each layer, and what comes out of the last.
    values: Vec<Vec<f32>>,
    /// The slope of each hidden unit's activation.
    slopes: Vec<Vec<f32>>,
    spare: Vec<f32>,
}

impl Network {
    /// `sizes` has the outputs of each layer.
    pub(crate) fn new(inputs: &Inputs, sizes: &[usize]) -> Self {
        let first = periodic::OUTPUTS * inputs.n_periodic;
        let numbers = first..first + inputs.n_numbers;
        // A table of constants still gets a layer, whose one input is 0.
        let width = (numbers.end + inputs.tables.iter().map(|own| own.width).sum::<usize>()).max(1);
        let mut end = 0;
        let mut next = |len: usize| {
            end += len;
            end - len..end
        };
        let layer = |(&n_inputs, &n_outputs)| {
            let (weights, biases) = (next(n_inputs * n_outputs), next(n_outputs));
            Layer { n_inputs, n_outputs, weights, biases }
        };
        let layers = [&width].into_iter().chain(sizes).zip(sizes).map(layer).collect();
        let (scales, waves) = (next(width), next(periodic::PER_COLUMN * inputs.n_periodic));
        let tables = inputs.tables.iter().map(|&own| (next(own.levels * own.width).start, own));
        let tables = tables.collect();
        Self { layers, scales, embeddings: waves.end..end, waves, tables, numbers }
    }

    pub(crate) fn n_parameters(&self) -> usize {
        self.embeddings.end
    }

    pub(crate) fn n_outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].n_outputs
    }

    /// Random parameters with which every row gets the outputs `start`.
    pub(crate) fn initial(&self, start: &[f64], generator: &mut Generator) -> Vec<f32> {
        let mut parameters = vec![0.0; self.n_parameters()];
        let mut fill = |part: &mut [f32], reach: f32| {
            part.fill_with(|| reach * generator.random_range(-1.0..1.0));
        };
        let (last, hidden) = self.layers.split_last().expect("there is an output layer");
        for layer in hidden {
            fill(&mut parameters[layer.weights.clone()], (12.0 / layer.n_inputs as f32).sqrt());
            fill(&mut parameters[layer.biases.clone()], 0.5);
        }
        parameters[last.biases.clone()].iter_mut().zip(start).for_each(|(own, &x)| *own = x as f32);
        parameters[self.scales.clone()].fill(1.0);
        for &(start, Table { levels, width }) in &self.tables {
            let known = &mut parameters[start + width..start + levels * width];
            match levels - 1 {
                2 => known.copy_from_slice(&[-1.0, 1.0]),
                count if count == width => {
                    known.iter_mut().step_by(width + 1).for_each(|own| *own = 1.5)
                }
                _ => fill(known, 0.2),
            }
        }
        periodic::initialise(&mut parameters[self.waves.clone()], generator);
        parameters
    }

    /// The embeddings of a row's categories, each with where it goes among the inputs.
    fn embeddings_of(
        &self,
        rows: &Rows,
        row: usize,
    ) -> impl Iterator<Item = (Range<usize>, usize)> {
        let places = self.tables.iter().zip(&rows.places[row * self.tables.len()..]);
        places.scan(self.numbers.end, |input, (&(start, Table { width, .. }), &place)| {
            let start = start + place as usize * width;
            *input += width;
            Some((start..start + width, *input - width))
        })
    }

    /// Sets `out` to the inputs of each row, before scaling.
    pub(crate) fn embed(&self, parameters: &[f32], waves: &Waves, rows: &Rows, out: &mut Vec<f32>) {
        let (width, count) = (self.scales.len(), self.numbers.len());
        out.resize(rows.len * width, 0.0);
        for (row, out) in out.chunks_exact_mut(width).enumerate() {
            out[self.numbers.clone()].copy_from_slice(&rows.numbers[row * count..][..count]);
            for (own, input) in self.embeddings_of(rows, row) {
                out[input..].iter_mut().zip(&parameters[own]).for_each(|(out, &own)| *out = own);
            }
        }
        waves.embed(out, width);
    }

    /// The outputs of each row. A hidden unit is dropped with the chance `dropout`, by draws from `generator`.
    pub(crate) fn forward<'t>(
        &self,
        parameters: &[f32],
        rows: &Rows,
        (dropout, generator): (f32, &mut Generator),
        trace: &'t mut Trace,
    ) -> &'t mut [f32] {
        let Trace { embedded, values, slopes, .. } = trace;
        values.resize(self.layers.len() + 1, Vec::new());
        slopes.resize(self.layers.len() - 1, Vec::new());
        self.embed(parameters, &Waves::new(&parameters[self.waves.clone()]), rows, embedded);
        values[0].clone_from(embedded);
        scale(&mut values[0], &parameters[self.scales.clone()]);
        for (index, layer) in self.layers.iter().enumerate() {
            let [input, output] = values.get_disjoint_mut([index, index + 1]).expect("they differ");
            output.clear();
            (0..rows.len).for_each(|_| output.extend(&parameters[layer.biases.clone()]));
            let input = View::column_major(input, layer.n_inputs, rows.len);
            add_product(output, layer.matrix(parameters), input);
            if let Some(slopes) = slopes.get_mut(index) {
                slopes.resize(output.len(), 0.0);
                activate_and_drop(output, slopes, dropout, generator.random());
            }
        }
        &mut values[self.layers.len()]
    }

    /// Adds to `gradient`, once the outputs of [`forward`](Self::forward) have been replaced by the loss's slopes.
    pub(crate) fn backward(
        &self,
        parameters: &[f32],
        rows: &Rows,
        trace: &mut Trace,
        gradient: &mut [f32],
    ) {
        let Trace { embedded, values, slopes, spare } = trace;
        for (index, layer) in self.layers.iter().enumerate().rev() {
            let [input, output] = values.get_disjoint_mut([index, index + 1]).expect("they differ");
            add_rows(&mut gradient[layer.biases.clone()], output);
            let output = View::column_major(output, layer.n_outputs, rows.len);
            let inputs = View::row_major(input, rows.len, layer.n_inputs);
            add_product(&mut gradient[layer.weights.clone()], output, inputs);
            input.fill(0.0);
            add_product(input, layer.matrix(parameters).transpose(), output);
            if let Some(below) = index.checked_sub(1) {
                scale(input, &slopes[below]);
            }
        }
        let (slopes, width) = (&mut values[0], self.scales.len());
        spare.clone_from(slopes);
        scale(spare, embedded);
        add_rows(&mut gradient[self.scales.clone()], spare);
        scale(slopes, &parameters[self.scales.clone()]);
        for (row, slopes) in slopes.chunks_exact(width).enumerate() {
            for (own, input) in self.embeddings_of(rows, row) {
                gradient[own].iter_mut().zip(&slopes[input..]).for_each(|(sum, own)| *sum += own);
            }
        }
        let waves = Waves::new(&parameters[self.waves.clone()]);
        waves.add_gradient(embedded, slopes, width, &mut gradient[self.waves.clone()]);
    }
}

impl Layer {
    /// Outputs × inputs.
    fn matrix<'a>(&self, parameters: &'a [f32]) -> View<'a, f32> {
        View::column_major(&parameters[self.weights.clone()], self.n_outputs, self.n_inputs)
    }
}

/// Multiplies each of the `rows`, which are as long as `factors`, by those.
pub(crate) fn scale(rows: &mut [f32], factors: &[f32]) {
    vectorised(
        #[inline(always)]
        || {
            for row in rows.chunks_exact_mut(factors.len()) {
                row.iter_mut().zip(factors).for_each(|(cell, factor)| *cell *= factor);
            }
        },
    );
}

fn add_rows(sums: &mut [f32], rows: &[f32]) {
    vectorised(
        #[inline(always)]
        || {
            for row in rows.chunks_exact(sums.len()) {
                sums.iter_mut().zip(row).for_each(|(sum, cell)| *sum += cell);
            }
        },
    );
}

fn activate_and_drop(values: &mut [f32], slopes: &mut [f32], dropout: f32, seed: u32) {
    let (bar, boost) = ((dropout * u32::MAX as f32) as u32, 1.0 / (1.0 - dropout));
    vectorised(
        #[inline(always)]
        || {
            for (at, (value, slope)) in values.iter_mut().zip(slopes).enumerate() {
                // A hash of the unit's place vectorises, which draws from a generator would not.
                let bits = seed.wrapping_add(at as u32).wrapping_mul(0x9E37_79B9);
                let is_kept = (bits ^ (bits >> 15)).wrapping_mul(0x85EB_CA6B) >= bar;
                let (factor, own) = (if is_kept { boost } else { 0.0 }, activate(*value));
                (*value, *slope) = (factor * own.0, factor * own.1);
            }
        },
    );
}
