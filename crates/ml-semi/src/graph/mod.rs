//! Labels that flow along a graph in which each row is joined to its nearest neighbours.
//!
//! An edge weighs 1 if both rows chose each other, and ½ if one did. A part of the graph that no label
//! reaches takes the class shares of the nearest row that one does reach.

mod edges;
mod harmonic;
mod model;
mod spreading;

use ml_core::nalgebra::DMatrix;
use ml_core::{
    Abilities, Context, Convergence, Error, Learner, PartialClasses, Result, Samples,
    ScaleInvariance, check,
};
use ml_neighbors::{DistanceMetric, NearestNeighbors};

pub use model::LabelGraphModel;

use edges::Graph;

/// How much of each class reached each row, rows × classes, and how the solver ended.
type Flow = (DMatrix<f64>, Convergence);

macro_rules! graph_learner {
    (
        $(#[$meta:meta])* $learner:ident { $($own:tt)* }
        |$this:ident, $graph:ident, $y:ident, $context:ident| $solve:block
    ) => {
        ml_core::settings! {
            $(#[$meta])*
            ///
            /// The graph is always sparse, unlike scikit-learn's default, so memory is linear in the rows.
            /// Row weights are refused, because copies of a row would be its only neighbours.
            pub struct $learner {
                $($own)*
                /// How many of the nearest rows each row is joined to, and a new row asks. Raise it
                /// if labels do not reach all rows, and lower it if they leak between classes.
                n_neighbors: usize = 7,
                /// How far apart two rows are. Try cosine for text or embeddings, and manhattan if
                /// one large difference should count for less.
                metric: DistanceMetric = DistanceMetric::Euclidean,
                /// The most passes over the graph. Raise it if the fit warns that it did not
                /// converge.
                max_iter: usize = 10_000,
                /// The relative change at which the passes end. Raise it for a quicker, rougher
                /// fit.
                tol: f64 = 1e-8,
            }
        }

        impl Learner for $learner {
            type Target = PartialClasses;
            type Model = LabelGraphModel;

            fn learn(&self, data: &Samples<'_, PartialClasses>, $context: &Context<'_>) -> Result<Self::Model> {
                check::non_negative("tol", self.tol)?;
                data.check(stringify!($learner), &self.abilities())?;
                let ($this, $y) = (self, data.target());
                fit(data, self.n_neighbors, self.metric, $context, |$graph| $solve)
            }

            fn abilities(&self) -> Abilities {
                NearestNeighbors::new().metric(self.metric).abilities().scale_invariance(ScaleInvariance::Uniform)
            }
        }
    };
}

graph_learner! {
    /// Keeps the given labels, and makes every other row's class shares the weighted mean of its
    /// neighbours' (Zhu, Ghahramani and Lafferty, 2003).
    ///
    /// ```
    /// use ml_semi::{LabelPropagation, prelude::*};
    ///
    /// let x = dmatrix![0.0; 1.0; 2.0; 10.0; 11.0; 12.0];
    /// let y = [Some('a'), None, None, None, None, Some('b')];
    /// assert_eq!(LabelPropagation::new().n_neighbors(2).fit(&x, &y)?.transduction(), [0, 0, 0, 1, 1, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    LabelPropagation {}
    |settings, graph, y, context| { harmonic::solve(graph, y, settings, context) }
}

graph_learner! {
    /// Solves F = α S F + (1 − α) Y, where S is the symmetrically normalised graph and Y holds the given
    /// labels (Zhou and others, 2004). A given label can be outvoted, so wrong ones do less harm.
    ///
    /// ```
    /// use ml_semi::{LabelSpreading, prelude::*};
    ///
    /// let x = dmatrix![0.0; 1.0; 2.0; 10.0; 11.0; 12.0];
    /// let y = [Some('a'), None, None, None, None, Some('b')];
    /// assert_eq!(LabelSpreading::new().n_neighbors(2).fit(&x, &y)?.transduction(), [0, 0, 0, 1, 1, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    LabelSpreading {
        /// The share of a row's evidence that comes from its neighbours. Lower it to trust the
        /// given labels more; at scikit-learn's 0.2, a row heeds little but the nearest label.
        alpha: f64 = 0.9,
    }
    |settings, graph, y, context| { spreading::solve(graph, y, settings, context) }
}

fn fit(
    data: &Samples<'_, PartialClasses>,
    n_neighbors: usize,
    metric: DistanceMetric,
    context: &Context<'_>,
    solve: impl FnOnce(&Graph) -> Result<Flow>,
) -> Result<LabelGraphModel> {
    check::at_least("n_neighbors", n_neighbors, 1)?;
    check::at_least("the number of rows", data.nrows(), 2)?;
    if data.target().indices().iter().all(Option::is_none) {
        return Err(Error::Empty("labelled rows"));
    }
    let (k, search) = (n_neighbors.min(data.nrows() - 1), NearestNeighbors::new().metric(metric));
    let graph = Graph::new(&search.learn(&data.without_target(), context)?.kneighbors_of_rows(k)?);
    LabelGraphModel::new(data, solve(&graph)?, k, metric, context)
}
