//! The parts that trees are made with, for `ml-ensemble`. They may change in any release.
//!
//! A fit turns the row weights into [`RowWeights`] and the features into integer codes ([`Encoded`]),
//! once. [`Cart`] or [`GradientGrower`] then grows each [`Tree`], and a [`TreeSum`] saves and serves them.

mod bins;
mod buffer;
mod build;
mod cart;
mod column;
mod encode;
mod exact;
mod export;
mod gradient;
mod leaves;
mod marks;
mod member;
mod serve;
mod shapley;
mod sketch;
mod sort;
mod survey;
mod tree;
mod weights;

pub use buffer::Buffer;
pub use build::Described;
pub(crate) use cart::NodeFacts;
pub use cart::{Cart, CartRules, Goal, Grown, Splitting, Task};
pub use encode::{Coding, Encoded};
pub use exact::ExactSum;
pub use export::export;
pub use gradient::{
    Binned, Elsewhere, GradientGrower, GradientRules, GradientTree, Histograms, Leaf, Sizes, Split,
    Start, Totals, TreeRows, Weights,
};
pub use leaves::{LeafTarget, abilities, check_importances, importances};
pub use member::joint_importances;
pub use ml_core::simd::vectorised;
pub use serve::{Link, TreeSum, Trees};
pub use shapley::Shapley;
pub use sketch::{Sketch, chance};
pub use survey::Survey;
pub(crate) use tree::Node;
pub use tree::{Question, Tree};
pub use weights::{RowWeights, WeightScale, unit_of};
