//! Conjugate gradients for label propagation: the graph's Laplacian on the unlabelled rows, preconditioned
//! by their degrees, once for each class.

use ml_core::nalgebra::{DMatrix, DVector};
use ml_core::parallel::try_map;
use ml_core::{Context, Convergence, PartialClasses, Result, StopReason};

use super::{Flow, Graph, LabelPropagation};

pub(super) fn solve(
    graph: &Graph,
    y: &PartialClasses,
    settings: &LabelPropagation,
    context: &Context<'_>,
) -> Result<Flow> {
    let solved =
        try_map(y.n_classes(), |class| solve_class(graph, y.indices(), class, settings, context))?;
    let ends = || solved.iter().map(|(_, convergence)| *convergence);
    let slowest = ends().max_by_key(|end| (!end.converged(), end.iterations));
    let shares =
        DMatrix::from_fn(graph.nrows(), y.n_classes(), |row, class| solved[class].0[row].max(0.0));
    Ok((shares, slowest.unwrap_or(Convergence { reason: StopReason::Converged, iterations: 0 })))
}

fn solve_class(
    graph: &Graph,
    labels: &[Option<usize>],
    class: usize,
    settings: &LabelPropagation,
    context: &Context<'_>,
) -> Result<(DVector<f64>, Convergence)> {
    // How far each unlabelled row lies above its neighbours, summed over its edges.
    let laplacian = |values: &DVector<f64>| {
        values.map_with_location(|row, _, value| match labels[row] {
            Some(_) => 0.0,
            None => graph.neighbors(row).map(|other| value - values[other]).sum(),
        })
    };
    let precondition =
        |residual: &DVector<f64>| residual.map_with_location(|row, _, r| r / graph.degree(row));
    let mut shares = DVector::from_fn(labels.len(), |row, _| f64::from(labels[row] == Some(class)));
    let mut residual = -laplacian(&shares);
    let mut direction = precondition(&residual);
    let mut size = residual.dot(&direction);
    let enough = size * settings.tol * settings.tol;
    let mut iterations = 0;
    while size > enough && iterations < settings.max_iter {
        context.check()?;
        let response = laplacian(&direction);
        let step = size / direction.dot(&response);
        if !step.is_finite() {
            return Ok((shares, Convergence { reason: StopReason::Stalled, iterations }));
        }
        shares.axpy(step, &direction, 1.0);
        residual.axpy(-step, &response, 1.0);
        let scaled = precondition(&residual);
        let next_size = residual.dot(&scaled);
        direction.axpy(1.0, &scaled, next_size / size);
        (size, iterations) = (next_size, iterations + 1);
    }
    let reason = if size > enough { StopReason::IterationLimit } else { StopReason::Converged };
    Ok((shares, Convergence { reason, iterations }))
}
