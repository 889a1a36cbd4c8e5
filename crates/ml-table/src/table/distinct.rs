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
        let Some(cells) = self.as_written() else {
            return out.iter_mut().enumerate().for_each(|(row, o)| *o = convert(&self.cell(row)));
        };
        let of_texts: Vec<T> = cells.texts().map(&convert).collect();
        let mut of_decimals = HashMap::default();
        cells.fill(out, |word| match word.text() {
            Some(index) => of_texts[index],
            None => *of_decimals.entry(word).or_insert_with(|| convert(&word.written())),
        });
    }

    /// The distinct cells that are not missing, in order of first appearance.
    pub(crate) fn tally(&self) -> Vec<Tallied<'_>> {
        let written = self.as_written();
        let texts = written.map_or(0, |cells| cells.texts().len());
        let mut values: Vec<Tallied<'_>> = Vec::with_capacity(texts);
        let (mut places, hasher) =
            (HashTable::<usize>::with_capacity(texts), RandomState::default());
        let mut place_of_text = vec![usize::MAX; texts];
        for row in 0..self.len() {
            let index = written.and_then(|cells| cells.word(row).text());
            if let Some(value) = index.and_then(|index| values.get_mut(place_of_text[index])) {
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
            index.into_iter().for_each(|index| place_of_text[index] = place);
        }
        values.retain(|value| !is_missing(&value.text));
        values
    }
}
