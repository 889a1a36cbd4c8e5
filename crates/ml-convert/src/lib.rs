//! Models to ONNX, and from LightGBM and XGBoost.
//!
//! ```no_run
//! use ml_convert::{Importer, Onnx};
//!
//! let model = Importer::new().read("lightgbm.txt")?.model;
//! model.save("churn.model")?;
//! Onnx::of(&model)?.save("churn.onnx")?;
//! # Ok::<(), ml_convert::ml_model::Error>(())
//! ```

mod import;
mod onnx;

pub use import::{Imported, Importer};
pub use ml_model;
pub use onnx::{Onnx, Port};
