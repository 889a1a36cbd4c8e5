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
    // Classes are padded to whole groups, whose sums stay in registers.
    const GROUP: usize = 4;
    let (classes, order) =
        (y.n_classes().next_multiple_of(GROUP), graph.outwards_from(y.indices()));
    // This is F over the root of each row's degree, which has the same shares and plain means for steps.
    let mut evidence = vec![0.0; graph.nrows() * classes];
    let mut sums = vec![0.0; classes];
    let mut convergence = Convergence { reason: StopReason::IterationLimit, iterations: 0 };
    while convergence.iterations < settings.max_iter && !convergence.converged() {
        context.report("passes", convergence.iterations, settings.max_iter)?;
        let mut settled = true;
        for &row in &order {
            let share = settings.alpha / graph.degree(row);
            for (at, sums) in (0..).step_by(GROUP).zip(sums.as_chunks_mut::<GROUP>().0) {
                let add = |sums: [f64; GROUP], other: usize| {
                    let parts = &evidence[other * classes + at..][..GROUP];
                    std::array::from_fn(|k| sums[k] + parts[k])
                };
                *sums = graph.neighbors(row).fold([0.0; GROUP], add).map(|sum| sum * share);
            }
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
    Ok((
        DMatrix::from_fn(graph.nrows(), y.n_classes(), |row, k| evidence[row * classes + k]),
        convergence,
    ))
}
