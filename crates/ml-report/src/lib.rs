//! HTML pages and charts about a model. Each page is one file with inline SVG and no scripts, on which every text
//! from a table is escaped.
//!
//! The pages about a training run, which need what only `ml-workflow` knows, are put together there, in its
//! module `report`.

mod assessment;
#[doc(hidden)]
pub mod chart;
mod drift;
mod evaluation;
mod page;
#[doc(hidden)]
pub mod plot;
#[doc(hidden)]
pub mod words;

pub use drift::drift;
pub use evaluation::evaluation;

/// What other crates of ml-rs need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::assessment::sections as assessment;
    pub use crate::page::{against_baseline, heaviest_member, notes, page, share_right};
}
