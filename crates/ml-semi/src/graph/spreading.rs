//! Gauss-Seidel passes for label spreading.
//!
//! Evidence falls geometrically with the distance from a label. These passes only add and multiply
//! positive numbers, so far rows keep their relative accuracy, which conjugate gradients would drown.

use ml_core::nalgebra::DMatrix;
use ml_core::{Context, Convergence, PartialClasses, Result, StopReason, check};

use super::{Flow, Graph, LabelSpreading};

pub(super) fn solve(
    graph: &Graph,
    y: &PartialClasses,
    settings: &LabelSpreading,
    context: &Context<'_>,
) -> Result<Flow> {
    check::proper_fraction("alpha", settings.alpha)?;
    let (classes, order) = (y.n_classes(), graph.outwards_from(y.indices()));
    // This is F over the root of each row's degree, which has the same shares and plain means for steps.
    let mut evidence = vec![0.0; graph.nrows() * classes];
    let mut sums = vec![0.0; classes];
    let mut convergence = Convergence { reason: StopReason::IterationLimit, iterations: 0 };
    while convergence.iterations < settings.max_iter && !convergence.converged() {
        context.report("passes", convergence.iterations, settings.max_iter)?;
        let mut settled = true;
        for &row in &order {
            sums.fill(0.0);
            for other in graph.neighbors(row) {
                sums.iter_mut()
                    .zip(&evidence[other * classes..])
                    .for_each(|(sum, part)| *sum += part);
            }
            sums.iter_mut().for_each(|sum| *sum *= settings.alpha / graph.degree(row));
            if let Some(class) = y.indices()[row] {
                sums[class] += (1.0 - settings.alpha) / graph.degree(row).sqrt();
            }
            let own = &mut evidence[row * classes..][..classes];
            // Evidence only grows from zero, so the change of the total bounds that of each class.
            let (before, after) = (own.iter().sum::<f64>(), sums.iter().sum::<f64>());
            settled &= after - before <= settings.tol * after || after < f64::MIN_POSITIVE;
            own.copy_from_slice(&sums);
        }
        convergence.iterations += 1;
        if settled {
            convergence.reason = StopReason::Converged;
        }
    }
    Ok((DMatrix::from_row_slice(graph.nrows(), classes, &evidence), convergence))
}
