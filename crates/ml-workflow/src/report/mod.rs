//! HTML reports (feature `report`): each is one page with inline SVG and no scripts, on which every text
//! from a table is escaped. `name` is what the page calls the table.

mod explanation;
mod exploration;
mod fit;
mod forecasting;
mod training;
#[doc(hidden)]
pub mod words;

pub use exploration::exploration;
pub use forecasting::forecasting;
pub use ml_report::{drift, evaluation};
pub use training::training;
