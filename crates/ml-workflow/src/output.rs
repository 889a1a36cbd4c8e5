//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ml_core::{Error, Result};
use tempfile::{NamedTempFile, TempPath};

/// A file that is written beside its place and moved there on [`commit`](Self::commit), so that a failure
/// or a kill leaves an existing file as it was. A device or pipe is written directly.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    file: File,
    /// The temporary file, which is deleted on drop, and the place to move it to.
    draft: Option<(TempPath, PathBuf)>,
}

impl AtomicFile {
    /// Starts a file that will appear at `path`.
    pub fn create(path: &Path) -> Result<Self> {
        let open = || match draft_for(path)? {
            Some((draft, destination)) => {
                let (file, temporary) = draft.into_parts();
                Ok((file, Some((temporary, destination))))
            }
            None => Ok((File::create(path)?, None)),
        };
        let (file, draft) = open().map_err(|error| Error::io(path, &error))?;
        Ok(Self { path: path.to_owned(), file, draft })
    }

    /// Adds `bytes` at the end.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|error| Error::io(&self.path, &error))
    }

    /// Makes the file appear.
    pub fn commit(self) -> Result<()> {
        let Self { path, file, draft } = self;
        let Some((temporary, destination)) = draft else { return Ok(()) };
        let synced = file.sync_all();
        drop(file);
        synced
            .and_then(|()| Ok(temporary.persist(destination)?))
            .map_err(|error| Error::io(&path, &error))
    }
}

/// Writes `bytes` as an [`AtomicFile`].
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.append(bytes)?;
    file.commit()
}

/// Fails now if [`write_atomically`] could not create `path`, so that no long work is lost.
pub fn check_writable(path: &Path) -> Result<()> {
    draft_for(path).map(drop).map_err(|error| Error::io(path, &error))
}

/// A temporary file and the place to move it to, unless `path` is a device or pipe.
fn draft_for(path: &Path) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let existing = fs::metadata(path).ok();
    let destination = match &existing {
        Some(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Some(found) if !found.is_file() => return Ok(None),
        // Replacing the file behind a link keeps the link.
        Some(_) => fs::canonicalize(path)?,
        None => std::path::absolute(path)?,
    };
    let folder = destination.parent().ok_or(io::ErrorKind::NotFound)?;
    // Opened plainly, because tempfile's own files can be read by their owner alone.
    let create = |draft: &Path| File::create_new(draft);
    let draft = tempfile::Builder::new().prefix(".ml-").make_in(folder, create)?;
    if let Some(found) = existing {
        draft.as_file().set_permissions(found.permissions())?;
    }
    Ok(Some((draft, destination)))
}
