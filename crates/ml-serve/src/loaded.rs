//! The model in use, and the file that may replace it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use ml_model::{Column, Explainer, Model, Reason, Result, Table};

type LazyExplainer<'m> = OnceLock<Result<Explainer<'m>>>;

self_cell::self_cell! {
    /// A model, and its explainer once a request has needed it.
    pub(crate) struct Loaded {
        owner: Model,
        #[not_covariant]
        dependent: LazyExplainer,
    }
}

impl Loaded {
    pub(crate) fn model(&self) -> &Model {
        self.borrow_owner()
    }

    /// The `top` strongest for each row.
    pub(crate) fn reasons(&self, table: &Table, top: usize) -> Result<Vec<Vec<Reason>>> {
        self.with_dependent(|model, explainer| {
            let explainer =
                explainer.get_or_init(|| model.explainer(None)).as_ref().map_err(Clone::clone)?;
            explainer.reasons(table, &explainer.explain(table)?, top.min(model.fields().len()))
        })
    }
}

/// What changes when a file is written or replaced.
type Stamp = (u64, Option<SystemTime>, [i64; 3]);

/// A model file, and how it looked when it was last read.
#[derive(Debug)]
pub(crate) struct Watched {
    pub path: PathBuf,
    stamp: Option<Stamp>,
}

impl Watched {
    pub(crate) fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), stamp: None }
    }

    pub(crate) fn has_changed(&self) -> bool {
        self.look() != self.stamp
    }

    pub(crate) fn load(&mut self) -> Result<Loaded> {
        // Taken first, so that a write during the reading counts as a further change.
        self.stamp = self.look();
        let model = Model::load(&self.path)?;
        model.check_by_rows()?;
        // The first prediction lays out the trees, which no request should wait for. Its answer does not matter.
        let blanks = model.fields().iter().map(|field| Column::from_text(field.name(), [""]));
        let _ = Table::new(blanks.collect()).and_then(|row| model.predict(&row).map(drop));
        Ok(Loaded::new(model, |_| OnceLock::new()))
    }

    fn look(&self) -> Option<Stamp> {
        let file = fs::metadata(&self.path).ok()?;
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            [file.ino().cast_signed(), file.ctime(), file.ctime_nsec()]
        };
        #[cfg(not(unix))]
        let identity = [0; 3];
        Some((file.len(), file.modified().ok(), identity))
    }
}
