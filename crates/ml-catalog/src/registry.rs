//! Saving a node under the name of its kind, and finding that kind again.

use std::any::TypeId;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{LazyLock, PoisonError, RwLock};

use ml_core::{Error, Result, check};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::codec::{self, Named, Reader};
use crate::node::{Kind, Loader, Node};

/// No pipeline nests deeper, and a damaged file must not overflow the stack.
const MOST_DEPTH: usize = 100;

static LOADERS: LazyLock<RwLock<BTreeMap<&str, Loader>>> = LazyLock::new(|| {
    let all = crate::list::loaders().into_iter().chain(crate::wrappers::all_loaders());
    RwLock::new(all.map(|loader| (loader.name, loader)).collect())
});

/// Lets this program open files that hold a [kind of your own](crate::node!). Fails if another type has its name.
pub fn register<K: Kind>() -> Result<()> {
    let mut loaders = LOADERS.write().unwrap_or_else(PoisonError::into_inner);
    if loaders.entry(K::NAME).or_insert(Loader::of::<K>()).type_id == TypeId::of::<K>() {
        return Ok(());
    }
    Err(Error::parameter("the name of the kind", K::NAME, "one that no other type has"))
}

/// The names of the kinds that this program can open.
pub fn kinds() -> Vec<&'static str> {
    LOADERS.read().unwrap_or_else(PoisonError::into_inner).keys().copied().collect()
}

impl Node {
    /// Reads the saved form that the `kind` had at this `version`.
    pub fn read(kind: &str, version: u32, saved: &mut Reader<'_>) -> Result<Self> {
        thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
        let loader = LOADERS.read().unwrap_or_else(PoisonError::into_inner).get(kind).copied();
        let loader = loader.ok_or_else(|| {
            codec::needs(format_args!(
                "the kind {kind:?}, which this program lacks; it may be from a newer release, need a \
                 Cargo feature, or be a kind of your own that must be registered"
            ))
        })?;
        check::saved(DEPTH.get() < MOST_DEPTH, "its parts are nested too deeply")?;
        DEPTH.set(DEPTH.get() + 1);
        let node = (loader.read)(version, saved);
        DEPTH.set(DEPTH.get() - 1);
        node
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        let ((name, version), contents) =
            (self.0.kind(), self.0.encode().map_err(ser::Error::custom)?);
        Named { name, version, contents: &contents }.serialize(writer)
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let Named { name, version, contents } = Named::deserialize(reader)?;
        let node = Reader::new(contents).read_all(|saved| Self::read(name, version, saved));
        node.map_err(de::Error::custom)
    }
}
