//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use ml_core::{Error, Result};

use crate::file::MAGIC;
use crate::model::Model;

impl Model {
    /// Writes the model to a file, which appears whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        check_replaceable_by_model(path.as_ref())?;
        write_atomically(path.as_ref(), &self.to_bytes()?)
    }
}

/// Writes `bytes` beside `path` and moves them there, so that a failure or a kill leaves an existing file
/// as it was. A device or pipe is written directly.
pub fn write_atomically(path: &Path, mut bytes: &[u8]) -> Result<()> {
    let mut write = || match place_of(path)? {
        Some(place) => replace(&place, &mut bytes),
        None => open_device(path)?.write_all(bytes),
    };
    write().map_err(|error| Error::io(path, &error))
}

/// Fails now if [`write_atomically`] could not create `path`, so that no long work is lost.
pub fn check_writable(path: &Path) -> Result<()> {
    let check = || place_of(path)?.map(|place| spool_for(&place)).transpose();
    check().map(drop).map_err(|error| Error::io(path, &error))
}

/// Fails if a model saved at `path` would replace what may be a table: anything but a model, a file called
/// `.model`, or one line of words.
pub fn check_replaceable_by_model(path: &Path) -> Result<()> {
    const PEEKED_BYTES: u64 = 256;
    let mut start = Vec::new();
    if place_of(path).is_ok_and(|place| place.is_some())
        && path.extension().is_none_or(|own| own != "model")
    {
        // A file that cannot be read is not known to be anything.
        let _ = File::open(path).and_then(|file| file.take(PEEKED_BYTES).read_to_end(&mut start));
    }
    let are_words =
        start.trim_ascii().iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b' ');
    if start.starts_with(&MAGIC[..]) || are_words {
        return Ok(());
    }
    Err(Error::Input(format!(
        "{path:?} is no model and may be a table, so it is not replaced; choose another path"
    )))
}

/// [`write_atomically`] for output that comes a part at a time. Until the [`commit`](Self::commit), the
/// parts wait in a file without a name, so that Ctrl-C leaves nothing behind.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    file: File,
    place: Option<PathBuf>,
}

impl AtomicFile {
    /// Starts a file that will appear at `path`.
    pub fn create(path: &Path) -> Result<Self> {
        let open = || {
            let place = place_of(path)?;
            let file = place.as_deref().map_or_else(|| open_device(path), spool_for)?;
            Ok(Self { path: path.to_owned(), file, place })
        };
        open().map_err(|error| Error::io(path, &error))
    }

    /// Adds `bytes` at the end.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|error| Error::io(&self.path, &error))
    }

    /// Makes the file appear.
    pub fn commit(mut self) -> Result<()> {
        let Some(place) = &self.place else { return Ok(()) };
        let moved = self.file.rewind().and_then(|()| replace(place, &mut self.file));
        moved.map_err(|error| Error::io(&self.path, &error))
    }
}

/// The absolute path of the file to replace, unless `path` is a device or pipe.
fn place_of(path: &Path) -> io::Result<Option<PathBuf>> {
    // These may lead to a file that the shell opened, whose earlier contents must stay.
    const DESCRIPTORS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    match fs::metadata(path) {
        _ if DESCRIPTORS.iter().any(|descriptor| path.starts_with(descriptor)) => Ok(None),
        Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => Ok(None),
        // Replacing the file behind a link keeps the link.
        Ok(_) => fs::canonicalize(path).map(Some),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        Err(error) if path.to_string_lossy().ends_with(std::path::is_separator) => Err(error),
        Err(_) => {
            let place = std::path::absolute(path)?;
            match fs::read_link(&place) {
                Ok(target) => place_of(&folder_of(&place)?.join(target)),
                Err(_) => Ok(Some(place)),
            }
        }
    }
}

fn open_device(path: &Path) -> io::Result<File> {
    File::options().append(true).open(path)
}

fn folder_of(place: &Path) -> io::Result<&Path> {
    Ok(place.parent().ok_or(io::ErrorKind::NotFound)?)
}

fn spool_for(place: &Path) -> io::Result<File> {
    tempfile::tempfile_in(folder_of(place)?)
}

/// Only root can give a file away, so others keep just its group, and that only if they are in it.
#[cfg(unix)]
fn keep_owner(file: &File, earlier: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let group = Some(earlier.gid());
    let _ = fchown(file, Some(earlier.uid()), group).or_else(|_| fchown(file, None, group));
}

#[cfg(not(unix))]
fn keep_owner(_: &File, _: &fs::Metadata) {}

fn replace(place: &Path, contents: &mut impl Read) -> io::Result<()> {
    // Opened plainly, because tempfile's own files can be read by their owner alone.
    let create = |draft: &Path| File::create_new(draft);
    let mut draft = tempfile::Builder::new().prefix(".ml-").make_in(folder_of(place)?, create)?;
    if let Ok(earlier) = fs::metadata(place) {
        keep_owner(draft.as_file(), &earlier);
        draft.as_file().set_permissions(earlier.permissions())?;
    }
    io::copy(contents, draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    Ok(draft.into_temp_path().persist(place)?)
}
