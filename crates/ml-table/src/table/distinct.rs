//! Work that is done once for each distinct cell of a column.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Column;
use super::missing::is_missing;
use super::word::Word;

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
                let key = self.cells.number(row).to_bits();
                *out = *of_numbers.entry(key).or_insert_with(|| convert(&self.cell(row)));
            }
            return;
        };
        let of_texts: Vec<T> = cells.texts().map(&convert).collect();
        let mut of_number =
            |word: Word| *of_numbers.entry(word.0).or_insert_with(|| convert(&word.written()));
        let of_number: &mut dyn FnMut(Word) -> T = &mut of_number;
        cells.fill(
            out,
            #[inline(always)]
            |word| word.text().map_or_else(|| of_number(word), |index| of_texts[index]),
        );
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
        let mut add = |row: usize, known: &mut usize| {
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
            *known = place;
        };
        let mut counts = Vec::new();
        let mut count = |row: usize, known: &mut usize| {
            if *known == usize::MAX {
                add(row, known);
                counts.resize(counts.len().max(*known + 1), 0);
            }
            counts[*known] += 1;
        };
        match written {
            Some(cells) => cells.for_each(
                #[inline(always)]
                |row, word| {
                    let known = match word.text() {
                        Some(index) => &mut place_of_text[index],
                        None => place_of_number.entry(word.0).or_insert(usize::MAX),
                    };
                    count(row, known);
                },
            ),
            None => (0..self.len()).for_each(|row| {
                count(
                    row,
                    place_of_number.entry(self.cells.number(row).to_bits()).or_insert(usize::MAX),
                );
            }),
        }
        values.iter_mut().zip(counts).for_each(|(value, count)| value.count = count);
        values.retain(|value| !is_missing(&value.text));
        values
    }
}
