//! Work that is done once for each distinct cell of a column.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Column;
use super::missing::is_missing;

/// One of a column's distinct cells.
pub(crate) struct Tallied<'a> {
    pub(crate) text: Cow<'a, str>,
    pub(crate) count: usize,
    pub(crate) first_row: usize,
}

impl Column {
    /// `convert` of each cell, which is asked about a repeated cell only once.
    pub(crate) fn map<T: Copy + Default>(&self, convert: impl Fn(&str) -> T) -> Vec<T> {
        let mut out = vec![T::default(); self.len()];
        self.map_into(&mut out, convert);
        out
    }

    /// As [`map`](Self::map), into a slice of the column's length.
    pub(crate) fn map_into<T: Copy>(&self, out: &mut [T], convert: impl Fn(&str) -> T) {
        let mut of_numbers = HashMap::default();
        let Some(cells) = self.as_written() else {
            for (row, out) in out.iter_mut().enumerate() {
                let key = self.number_key(row);
                *out = *of_numbers.entry(key).or_insert_with(|| convert(&self.cell(row)));
            }
            return;
        };
        let of_texts: Vec<T> = cells.texts().map(&convert).collect();
        cells.fill(out, |word| match word.text() {
            Some(index) => of_texts[index],
            None => *of_numbers.entry(word.0).or_insert_with(|| convert(&word.written())),
        });
    }

    /// What tells a cell that is no text from the others, without spelling it.
    #[inline]
    fn number_key(&self, row: usize) -> u64 {
        self.as_written()
            .map_or_else(|| self.cells.number(row).to_bits(), |cells| cells.word(row).0)
    }

    /// The distinct cells that are not missing, in order of first appearance.
    pub(crate) fn tally(&self) -> Vec<Tallied<'_>> {
        let written = self.as_written();
        let texts = written.map_or(0, |cells| cells.texts().len());
        let mut values: Vec<Tallied<'_>> = Vec::with_capacity(texts);
        let (mut places, hasher) =
            (HashTable::<usize>::with_capacity(texts), RandomState::default());
        let mut place_of_text = vec![usize::MAX; texts];
        let mut place_of_number = HashMap::default();
        for row in 0..self.len() {
            let index = written.and_then(|cells| cells.word(row).text());
            let known = match index {
                Some(index) => &mut place_of_text[index],
                None => place_of_number.entry(self.number_key(row)).or_insert(usize::MAX),
            };
            if let Some(value) = values.get_mut(*known) {
                value.count += 1;
                continue;
            }
            let text = self.cell(row);
            let entry = places.entry(
                hasher.hash_one(&*text),
                |&place| values[place].text == text,
                |&place| hasher.hash_one(&*values[place].text),
            );
            let place = *entry.or_insert(values.len()).get();
            if place == values.len() {
                values.push(Tallied { text, count: 0, first_row: row });
            }
            values[place].count += 1;
            *known = place;
        }
        values.retain(|value| !is_missing(&value.text));
        values
    }
}
