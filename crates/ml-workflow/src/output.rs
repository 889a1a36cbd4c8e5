//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ml_core::{Error, Result};
use tempfile::NamedTempFile;

/// Writes `bytes` to a temporary file beside `path` and renames it, so that a failure or a kill leaves an
/// existing file as it was. A device or pipe is written directly.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let Some((mut draft, destination)) = draft_for(path)? else {
            return File::create(path)?.write_all(bytes);
        };
        draft.as_file_mut().write_all(bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(destination)?;
        Ok(())
    };
    write().map_err(|error| Error::io(path, &error))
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
