//! The buffers of parts in a scratch file.
//!
//! They are read and written, and not mapped, so that they count towards no limit on memory, and a full disk is an
//! error like any other.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use super::held::{Held, Item, Use};

/// A file that one thread's parts share.
#[derive(Debug)]
pub(super) struct Shelf {
    pub file: File,
    pub end: u64,
}

#[derive(Debug, Clone, Copy, Default)]
struct Slot {
    start: u64,
    room: usize,
    len: usize,
}

/// Where the items of one part are.
#[derive(Debug, Default)]
pub(super) struct Index {
    slots: BTreeMap<(Item, usize), Slot>,
    /// The items that are in use, and whether each has changed.
    out: BTreeMap<Item, bool>,
}

impl Index {
    /// Brings an item into memory.
    pub(super) fn fetch(
        &mut self,
        held: &mut Held,
        (item, how): (Item, Use),
        shelf: &mut Shelf,
    ) -> io::Result<()> {
        if how != Use::Replaces && !self.out.contains_key(&item) {
            for (at, buffer) in held.buffers(item).into_iter().enumerate() {
                if let Some(slot) = self.slots.get(&(item, at)).filter(|slot| slot.len > 0) {
                    shelf.file.seek(SeekFrom::Start(slot.start))?;
                    shelf.file.read_exact(buffer.make_room(slot.len))?;
                }
            }
        }
        *self.out.entry(item).or_default() |= how != Use::Reads;
        Ok(())
    }

    /// Frees the memory of all items that were fetched.
    pub(super) fn put_back(&mut self, held: &mut Held, shelf: &mut Shelf) -> io::Result<()> {
        for (item, has_changed) in std::mem::take(&mut self.out) {
            for (at, buffer) in held.buffers(item).into_iter().enumerate() {
                if has_changed {
                    let (slot, len) =
                        (self.slots.entry((item, at)).or_default(), buffer.bytes().len());
                    if len > slot.room {
                        // What has grown once will vary again.
                        (slot.start, slot.room) =
                            (shelf.end, if slot.room > 0 { len + len / 4 } else { len });
                        shelf.end += slot.room as u64;
                    }
                    slot.len = len;
                    if len > 0 {
                        shelf.file.seek(SeekFrom::Start(slot.start))?;
                        shelf.file.write_all(buffer.bytes())?;
                    }
                }
                buffer.release();
            }
        }
        Ok(())
    }
}
