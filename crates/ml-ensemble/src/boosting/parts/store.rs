//! The parts that one process has, in memory or on disk.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Mutex;

use ml_core::{Error, Result};
use rayon::prelude::*;

use super::held::{Held, Item, Use};
use super::shelf::{Index, Shelf};
use crate::boosting::link::{Answer, Parts, Request, locked};

/// Where a [`Store`] keeps what does not fit in memory.
#[derive(Debug)]
pub struct Disk {
    /// An empty scratch file for each thread.
    pub files: Vec<File>,
    /// Their folder, for messages.
    pub folder: PathBuf,
    /// The bytes that parts may keep in memory.
    pub memory: usize,
    /// The rows of all parts.
    pub nrows: usize,
    /// The scores of each row.
    pub n_scores: usize,
}

/// Parts that answer together.
#[derive(Debug)]
pub struct Store {
    lanes: Mutex<Vec<Lane>>,
    n_parts: usize,
    folder: PathBuf,
    /// The memory for each row of all parts, and what is left of that for the parts so far.
    bytes_per_row: f64,
    credit: f64,
    n_scores: usize,
}

/// The parts that one thread takes in turn.
#[derive(Debug, Default)]
struct Lane {
    parts: Vec<Kept>,
    shelf: Option<Shelf>,
}

#[derive(Debug)]
struct Kept {
    held: Held,
    index: Index,
    /// The items of the tiers below this one stay in memory.
    n_tiers: usize,
}

/// Items by what keeping a byte of them in memory saves: each pass changes the first, and reads the next two.
fn tier(item: Item) -> usize {
    match item {
        Item::Branches => 0,
        Item::Gradients => 1,
        Item::Groups | Item::TreeGroups => 2,
        Item::Column(_) => 4,
        _ => 3,
    }
}

impl Store {
    /// A store without parts. With no `disk`, it keeps all in memory.
    pub fn new(disk: Option<Disk>) -> Self {
        let Some(Disk { files, folder, memory, nrows, n_scores }) = disk else {
            let lanes =
                Vec::from_iter((0..rayon::current_num_threads()).map(|_| Lane::default())).into();
            return Self {
                lanes,
                n_parts: 0,
                folder: PathBuf::new(),
                bytes_per_row: 0.0,
                credit: 0.0,
                n_scores: 0,
            };
        };
        let lane = |file| Lane { parts: Vec::new(), shelf: Some(Shelf { file, end: 0 }) };
        let (lanes, bytes_per_row) =
            (Vec::from_iter(files.into_iter().map(lane)).into(), memory as f64 / nrows as f64);
        Self { lanes, n_parts: 0, folder, bytes_per_row, credit: 0.0, n_scores }
    }

    /// Adds a part, before the first request.
    pub fn add(&mut self, mut held: Held) -> Result<()> {
        let nrows = held.part.nrows();
        if nrows == 0 {
            return Ok(());
        }
        let items: Vec<_> = held.first_items().collect();
        let mut bytes = [8 * nrows, 16 * nrows, 8 * nrows, (17 + 8 * self.n_scores) * nrows, 0];
        for &item in &items {
            let size: usize = held.buffers(item).iter().map(|buffer| buffer.bytes().len()).sum();
            bytes[tier(item)] += size;
        }
        bytes[2] += bytes[4];
        // Each part may keep its share of the memory, and what earlier ones left of theirs.
        let (share, mut n_tiers, mut kept) = (self.bytes_per_row * nrows as f64, 0, 0.0);
        self.credit += share;
        while n_tiers < bytes.len() && kept < share && kept + bytes[n_tiers] as f64 <= self.credit {
            kept += bytes[n_tiers] as f64;
            n_tiers += 1;
        }
        self.credit -= kept;
        let mut kept = Kept { held, index: Index::default(), n_tiers };
        let mut lanes = locked(&self.lanes);
        let place = self.n_parts % lanes.len();
        if let Some(shelf) = &mut lanes[place].shelf {
            let stored = kept.fetch(items.into_iter().map(|item| (item, Use::Replaces)), shelf);
            stored
                .and_then(|()| kept.index.put_back(&mut kept.held, shelf))
                .map_err(|error| self.failed(&error))?;
        }
        lanes[place].parts.push(kept);
        self.n_parts += 1;
        Ok(())
    }

    fn failed(&self, error: &io::Error) -> Error {
        Error::io(
            &self.folder,
            &io::Error::new(error.kind(), format!("a scratch file here failed: {error}")),
        )
    }

    /// Carries out a `request` whose answer is known, as a store does that takes the place of a lost one.
    pub fn catch_up(&self, request: &Request) -> Result<()> {
        self.carry_out(request, false).map(drop)
    }

    fn carry_out(&self, Request(steps): &Request, is_answered: bool) -> Result<Answer> {
        let work = |Lane { parts, shelf }: &mut Lane| {
            let mut answer = Answer::default();
            for kept in parts {
                for (at, step) in steps.iter().enumerate() {
                    if let Some(shelf) = shelf {
                        kept.fetch(kept.held.needs(step), shelf)
                            .map_err(|error| self.failed(&error))?;
                    }
                    kept.held.take(
                        step,
                        (is_answered && at + 1 == steps.len()).then_some(&mut answer),
                    )?;
                }
                if let Some(shelf) = shelf {
                    kept.index
                        .put_back(&mut kept.held, shelf)
                        .map_err(|error| self.failed(&error))?;
                }
            }
            Ok(answer)
        };
        locked(&self.lanes)
            .par_iter_mut()
            .with_max_len(1)
            .map(work)
            .try_reduce(Answer::default, |a, b| Ok(a.plus(b)))
    }
}

impl Kept {
    fn fetch(
        &mut self,
        needs: impl IntoIterator<Item = (Item, Use)>,
        shelf: &mut Shelf,
    ) -> io::Result<()> {
        let mut stored = needs.into_iter().filter(|need| tier(need.0) >= self.n_tiers);
        stored.try_for_each(|need| self.index.fetch(&mut self.held, need, shelf))
    }
}

impl Parts for Store {
    fn exchange(&self, request: &Request) -> Result<Answer> {
        self.carry_out(request, true)
    }
}
