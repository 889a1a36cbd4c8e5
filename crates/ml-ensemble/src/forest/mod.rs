//! Random forests (Breiman, 2001) and extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).
//!
//! Both average deep trees, and lower the variance of that average by making the trees differ: in
//! their rows, in the features that each split may use, or in their thresholds.
//!
//! Each forest turns its settings into a [`Plan`] and its data into a [`Task`]. The plan grows the trees.

mod classifier;
mod grow;
mod model;
mod parts;
mod regressor;

use ml_core::{Batch, Context, Learner, Result, Samples, Target};
use ml_tree::engine::{Encoded, Task};

pub use self::classifier::{ExtraTreesClassifier, RandomForestClassifier};
use self::grow::Plan;
pub use self::model::ForestModel;
pub use self::parts::{ForestPart, GrowInParts};
pub use self::regressor::{ExtraTreesRegressor, RandomForestRegressor};

/// What the four forests differ in.
trait Forest<T: Target>: Learner<Target = T, Model = ForestModel<T>> {
    /// How the trees are grown.
    fn plan(&self, context: &Context<'_>) -> Plan;

    /// What the trees predict, and how much each row weighs.
    fn task<'a>(&self, data: &'a Samples<'_, T>) -> Result<Task<'a>>;
}

/// Fits several forests. Those with the same bins that `weigh_alike` share one encoding of the features.
fn fit_batch<T: Target, F: Forest<T>>(batch: Batch<'_, F>, weigh_alike: fn(&F, &F) -> bool) {
    let (data, context) = (batch.data(), batch.context());
    let coding = |forest: &F| forest.plan(context).coding();
    Encoded::share(
        batch,
        |a, b| coding(a) == coding(b) && weigh_alike(a, b),
        |first| Ok((first.task(data)?.weights, coding(first))),
        |one, shared| one.plan(context).fit(data, &one.task(data)?, Some(shared), context),
    );
}
