//! Normal densities in a graph, for complete rows and for those with missing cells.

use ml_core::graph::{Attribute, Cells, Tensor};
use ml_core::nalgebra::DMatrix;

use super::density::Normals;
use super::whitening::Whitening;

/// The log density in each class, up to a constant for each row of `cells`, which are in standard units.
pub(super) fn discriminants<'g>(normals: &Normals, cells: Tensor<'g>) -> Tensor<'g> {
    let whitened: Vec<_> = normals.whitenings.iter().map(|own| own.view().to_matrix()).collect();
    let rows: Vec<_> =
        whitened.iter().map(|own| cells.filled(0.0).times(&own.transpose())).collect();
    let of_class = |(class, mean): (usize, &Vec<f64>)| {
        let own = normals.whitening(class);
        (rows[class % rows.len()] - own.apply(mean).as_slice()).square().sum() * -0.5
            + own.log_peak()
    };
    let complete = Tensor::beside(normals.means.iter().enumerate().map(of_class));
    // A marginal density costs the cube of the width, so only the rows that need one get one.
    let gaps =
        cells.is_nan().number().sum().above(0.0).apply("NonZero", Vec::new()).gather(0, 0_i64);
    let places = gaps.with("Unsqueeze", vec![1_i64], Vec::new());
    let marginal = marginal(normals, cells.gather(0, gaps));
    cells.graph.add::<1>("ScatterND", &[complete, places, marginal], Vec::new())[0]
}

/// Each cell that is present has its density given those before it, and then updates the others' means and
/// covariances. The shapes are rows × classes × columns × (columns or 1).
fn marginal<'g>(normals: &Normals, cells: Tensor<'g>) -> Tensor<'g> {
    let (graph, width, classes) = (cells.graph, normals.units.width(), normals.means.len());
    let covariance = |own: &Whitening| {
        let root = own.colour(DMatrix::identity(width, width));
        Vec::from((&root * root.transpose()).data)
    };
    let covariances = Cells::Numbers(normals.whitenings.iter().flat_map(covariance).collect());
    let mut covariances = graph.constant(&[1, normals.whitenings.len(), width, width], covariances);
    let means = graph.constant(&[1, classes, width, 1], Cells::Numbers(normals.means.concat()));
    let cells = cells.reshape(&[0, 1, width, 1]);
    let (mut errors, present) = (cells.filled(0.0) - means, cells.is_nan().choose(0.0, 1.0));
    let mut terms = Vec::new();
    for j in 0..width as i64 {
        let (column, is_present) = (covariances.gather(3, vec![j]), present.gather(2, vec![j]));
        let (variance, error) = (column.gather(2, vec![j]), errors.gather(2, vec![j]));
        terms.push(is_present * (error.square() / variance + variance.ln()));
        let gain = is_present * column / variance;
        errors = errors - gain * error;
        covariances = covariances - gain * covariances.gather(2, vec![j]);
    }
    let terms = graph.add::<1>("Concat", &terms, vec![("axis", Attribute::Integer(3))])[0];
    terms.sum().reshape(&[0, classes]) * -0.5
}
