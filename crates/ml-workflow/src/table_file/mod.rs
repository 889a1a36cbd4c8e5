//! A table in a file, which is read as often as memory requires.

mod memory;

use std::path::{Path, PathBuf};

use ml_core::{Context, Error, Result};
use ml_ensemble::parts::{BoostingModel, Disk, Store};
use ml_model::{Evaluation, Model};
use ml_table::{Describer, Description, Table, TableReader};

use crate::large::sampler::{TELLING_ROWS, bytes_per_row};
use crate::large::{AllRows, Coder, Draw, Sample, Sampler};
use crate::train::{Trainer, Training};

/// Training takes at most so many times the bytes of most files: of plain CSV, and of any that may be compressed.
const MOST_GROWTH: [u64; 2] = [64, 1024];
/// A part has about so many cells.
const CELLS_IN_A_PART: usize = 1 << 20;
/// What the program and the sample's fits take, and what each thread does for the part that it has in hand.
const OWN_BYTES: u64 = 96 << 20;
const BYTES_PER_THREAD: u64 = 16 << 20;

/// A file, or a folder of Parquet files, that may be too large for memory. One that fits is read whole.
///
/// ```
/// use ml_workflow::{Context, TableFile, Trainer};
///
/// let file = TableFile::new("../../data/penguins.csv").memory(1 << 30);
/// let training = file.train(&Trainer::new("species").model("boosting"), &Context::new())?;
/// assert_eq!(file.evaluate(&training.model, None, None)?.nrows, 344);
/// # Ok::<(), ml_workflow::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct TableFile {
    path: PathBuf,
    reader: TableReader,
    memory: u64,
}

enum Loaded {
    Whole(Table),
    Sampled(Sample),
}

impl TableFile {
    /// With the default reader, and the memory of the machine, its container or the process, whichever is least.
    /// Only Linux tells those.
    pub fn new(path: impl AsRef<Path>) -> Self {
        let memory = memory::limit().unwrap_or(u64::MAX);
        Self { path: path.as_ref().to_owned(), reader: TableReader::new(), memory }
    }

    /// Sets how it is read.
    pub fn reader(self, reader: TableReader) -> Self {
        Self { reader, ..self }
    }

    /// Sets the bytes of memory to keep within.
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: bytes, ..self }
    }

    /// Whether its size leaves it open that it fits, and it can be read in parts, as a pipe or svmlight cannot.
    pub fn may_be_too_large(&self) -> bool {
        let is_sparse = || {
            let start = self.reader.batches(&self.path).ok().and_then(|mut own| own.next()?.ok());
            start.is_none_or(|own| own.default_target().is_some())
        };
        self.is_large() && !is_sparse()
    }

    fn is_large(&self) -> bool {
        let is_plain = self.path.extension().is_some_and(|own| own == "csv");
        bytes_in(&self.path).saturating_mul(MOST_GROWTH[usize::from(!is_plain)]) > self.memory
    }

    /// As [`Trainer::train_with`]. If the table is too large, the types and the search come from a sample, and the
    /// chosen boosters learn from all rows, in bins in the folder for temporary files. The
    /// [notes](Training::notes) tell which members learned from what.
    pub fn train(&self, trainer: &Trainer, context: &Context<'_>) -> Result<Training> {
        match self.load(|start| trainer.sampler(start, self.memory), context)? {
            Loaded::Whole(table) => trainer.train_with(&table, context),
            Loaded::Sampled(sample) => {
                let rows = OnDisk(self, sample.nrows as usize);
                trainer.train_on_all(sample, &rows, context)
            }
        }
    }

    /// As [`Describer::describe`], with the reader's notes. If the table is too large, one more says what comes from
    /// a sample.
    pub fn describe(&self, describer: &Describer) -> Result<(Description, Vec<String>)> {
        let (table, is_whole) = self.whole_or_sample(&[], None)?;
        let (description, mut notes) = (describer.describe(&table)?, table.notes().to_vec());
        if is_whole {
            return Ok((description, notes));
        }
        notes.push(format!(
            "the table is too large for the memory, so the types, distinct values, medians and findings are those of a sample of {} rows",
            table.nrows()
        ));
        Ok((description.recounted(self.reader.batches(&self.path)?)?, notes))
    }

    /// As [`Model::evaluate_by`]. If the table is too large, a warning names the figures that come from a sample.
    pub fn evaluate(
        &self,
        model: &Model,
        by: Option<&str>,
        weight: Option<&str>,
    ) -> Result<Evaluation> {
        let targets = Vec::from_iter(model.targets().iter().map(|own| own.name().to_owned()));
        let (table, is_whole) = self.whole_or_sample(&targets, model.group())?;
        let evaluation = model.measure(&table, weight, by);
        if is_whole { evaluation } else { model.remeasure(evaluation?, self.parts()?, weight) }
    }

    fn whole_or_sample(&self, targets: &[String], group: Option<&str>) -> Result<(Table, bool)> {
        let sampler = |start: &Table| Sampler::new(start, self.memory, 0, targets, group);
        let sample = match self.load(sampler, &Context::new())? {
            Loaded::Whole(table) => return Ok((table, true)),
            Loaded::Sampled(sample) => sample,
        };
        // A description needs the ends of its columns, and a measure an even sample.
        let Draw { even, of_features, .. } = sample.draw()?;
        let rows = if targets.is_empty() { Draw::joined(&[&even, &of_features]) } else { even };
        Ok((sample.candidates.select(&rows)?.sampled_from(sample.eligible as usize), false))
    }

    fn load(
        &self,
        sampler: impl FnOnce(&Table) -> Sampler,
        context: &Context<'_>,
    ) -> Result<Loaded> {
        let mut batches = self.reader.batches(&self.path)?;
        let fits =
            |(start, nrows): (Table, usize)| nrows as u64 <= self.memory / bytes_per_row(&start);
        if !self.is_large() || batches.preview(TELLING_ROWS).is_some_and(fits) {
            return batches.whole().map(Loaded::Whole);
        }
        let start = batches.next().ok_or(Error::Empty("rows"))??;
        if start.default_target().is_some() {
            return self.reader.read(&self.path).map(Loaded::Whole);
        }
        let sampler = sampler(&start);
        let most_rows = (self.memory / bytes_per_row(&start)).max(2 * sampler.size);
        let thinned = |(table, numbers): &(Table, Vec<u64>), nrows| {
            let rows = sampler.candidates(table, numbers, nrows)?;
            Ok((table.select(&rows)?, Vec::from_iter(rows.iter().map(|&row| numbers[row]))))
        };
        let joined = |kept: Vec<(Table, Vec<u64>)>, nrows| {
            let kept = kept.into_iter().map(|own| thinned(&own, nrows));
            let (tables, numbers): (Vec<_>, Vec<_>) = kept.collect::<Result<_>>()?;
            thinned(&(Table::concat(&tables)?, numbers.concat()), nrows)
        };
        let (mut kept, mut n_kept, mut nrows, mut eligible) = (Vec::new(), 0, 0, 0);
        for batch in std::iter::once(Ok(start)).chain(batches) {
            context.check()?;
            let (batch, first) = (batch?, nrows);
            nrows += batch.nrows() as u64;
            eligible += sampler.eligible(&batch)?.len() as u64;
            let own = (batch, Vec::from_iter(first..nrows));
            let own = if nrows > most_rows { thinned(&own, eligible)? } else { own };
            n_kept += own.1.len() as u64;
            kept.push(own);
            if nrows > most_rows && n_kept > sampler.size {
                (kept, n_kept) = (vec![joined(kept, eligible)?], 0);
            }
        }
        if nrows <= most_rows {
            return Table::concat(&Vec::from_iter(kept.into_iter().map(|own| own.0)))
                .map(Loaded::Whole);
        }
        let (candidates, numbers) = joined(kept, eligible)?;
        Ok(Loaded::Sampled(Sample { sampler, candidates, numbers, nrows, eligible }))
    }

    /// Its rows, in tables large enough for the work on each to outweigh its upkeep.
    fn parts(&self) -> Result<impl Iterator<Item = Result<Table>>> {
        let mut batches = self.reader.batches(&self.path)?;
        let most = CELLS_IN_A_PART.min((self.memory >> 8).try_into().unwrap_or(usize::MAX)).max(1);
        Ok(std::iter::from_fn(move || {
            let (mut tables, mut cells) = (Vec::new(), 0);
            while cells < most
                && let Some(batch) = batches.next()
            {
                let Ok(batch) = batch else { return Some(batch) };
                cells += batch.nrows() * batch.ncols();
                tables.push(batch);
            }
            (!tables.is_empty()).then(|| Table::concat(&tables))
        }))
    }
}

/// The size of a file, or of all in a folder. That of a pipe is 0.
fn bytes_in(path: &Path) -> u64 {
    let Ok(entries) = path.read_dir() else {
        return path.metadata().ok().filter(|own| own.is_file()).map_or(0, |own| own.len());
    };
    // A link to a folder could lead in a circle.
    let paths =
        entries.flatten().map(|own| own.path()).filter(|own| !(own.is_symlink() && own.is_dir()));
    paths.map(|own| bytes_in(&own)).sum()
}

/// A file and its number of rows.
struct OnDisk<'a>(&'a TableFile, usize);

impl OnDisk<'_> {
    /// Gives `visit` each part and the rows [before](Coder::survey) it, and adds up the counts that it returns.
    fn pass(
        &self,
        stage: &str,
        context: &Context<'_>,
        mut visit: impl FnMut(&Table, [u64; 2]) -> Result<usize>,
    ) -> Result<usize> {
        let mut before = [0, 0];
        for part in self.0.parts()? {
            let part = part?;
            before = [before[0] + part.nrows() as u64, before[1] + visit(&part, before)? as u64];
            context.report(stage, self.1.min(before[0] as usize), self.1)?;
        }
        if before[0] != self.1 as u64 {
            return Err(Error::Input(format!("{:?} changed while it was read", self.0.path)));
        }
        Ok(before[1] as usize)
    }
}

impl AllRows for OnDisk<'_> {
    fn boost(&self, coder: &Coder, context: &Context<'_>) -> Result<(BoostingModel, usize)> {
        let (folder, threads) = (std::env::temp_dir(), rayon::current_num_threads());
        // They have no names, so they go with the process, however it ends.
        let files =
            (0..threads).map(|_| tempfile::tempfile().map_err(|error| Error::io(&folder, &error)));
        let files = files.collect::<Result<_>>()?;
        let (mut survey, quiet) = (coder.new_survey()?, &context.quiet());
        let nrows = self.pass("rows surveyed", context, |part, before| {
            coder.survey(&mut survey, part, before, quiet)
        })?;
        let bins = survey.bins();
        let memory =
            (self.0.memory / 4 * 3).saturating_sub(OWN_BYTES + BYTES_PER_THREAD * threads as u64);
        let memory = memory.try_into().unwrap_or(usize::MAX);
        let mut store =
            Store::new(Some(Disk { files, folder, memory, nrows, n_scores: coder.n_scores() }));
        self.pass("rows binned", context, |part, before| {
            let Some((held, count)) = coder.hold(&bins, part, before, quiet)? else { return Ok(0) };
            store.add(held).map(|()| count)
        })?;
        Ok((coder.job()?.fit(&bins, &store, false, context)?.model, nrows))
    }
}
