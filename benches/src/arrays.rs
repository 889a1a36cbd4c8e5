//! The named, row-major arrays that every contender gets, and their form on disk.
//!
//! Each is one file of raw native-endian values, called `NAME.ROWSxCOLUMNS.TYPE`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use bytemuck::Pod;

/// A type of cell.
pub trait Cell: Pod {
    /// numpy's name for the type.
    const TYPE: &'static str;
}

impl Cell for f32 {
    const TYPE: &'static str = "float32";
}

impl Cell for f64 {
    const TYPE: &'static str = "float64";
}

impl Cell for i32 {
    const TYPE: &'static str = "int32";
}

struct Array {
    rows: usize,
    columns: usize,
    cell_type: String,
    /// In words of eight bytes, to be aligned for every type.
    words: Vec<u64>,
}

impl Array {
    fn zeroed(rows: usize, columns: usize, cell_type: &str) -> Self {
        let mut array = Self { rows, columns, cell_type: cell_type.to_owned(), words: Vec::new() };
        array.words = vec![0; array.size().div_ceil(8)];
        array
    }

    fn size(&self) -> usize {
        self.rows * self.columns * if self.cell_type == f64::TYPE { 8 } else { 4 }
    }

    fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.size()]
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        let size = self.size();
        &mut bytemuck::cast_slice_mut(&mut self.words)[..size]
    }
}

/// Arrays by name. Asking for one that is not there, or by the wrong type, panics.
#[derive(Default)]
pub struct Arrays(BTreeMap<String, Array>);

impl Arrays {
    /// Adds an array of `columns` cells a row. Python sees a single column as a vector.
    #[must_use]
    pub fn with<C: Cell>(mut self, name: &str, cells: &[C], columns: usize) -> Self {
        let mut array = Array::zeroed(cells.len() / columns, columns, C::TYPE);
        array.bytes_mut().copy_from_slice(bytemuck::cast_slice(cells));
        self.0.insert(name.to_owned(), array);
        self
    }

    /// The cells of an array.
    pub fn cells<C: Cell>(&self, name: &str) -> &[C] {
        assert_eq!(self.0[name].cell_type, C::TYPE, "the type of {name}");
        bytemuck::cast_slice(self.0[name].bytes())
    }

    /// Whether there is an array of this name and type.
    pub fn has<C: Cell>(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|array| array.cell_type == C::TYPE)
    }

    /// The rows and columns of an array.
    pub fn shape(&self, name: &str) -> (usize, usize) {
        (self.0[name].rows, self.0[name].columns)
    }

    /// Writes each array into `folder`.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        self.0.iter().try_for_each(|(name, array)| {
            let Array { rows, columns, cell_type, .. } = array;
            fs::write(folder.join(format!("{name}.{rows}x{columns}.{cell_type}")), array.bytes())
        })
    }

    /// Reads every array in `folder`.
    pub fn read(folder: &Path) -> io::Result<Self> {
        let mut arrays = Self::default();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let file_name = entry.file_name().to_string_lossy().into_owned();
            let [name, shape, cell_type] = file_name.split('.').collect::<Vec<_>>()[..] else {
                continue;
            };
            let sizes: Vec<usize> = shape.split('x').filter_map(|size| size.parse().ok()).collect();
            let mut array = Array::zeroed(sizes[0], sizes[1], cell_type);
            File::open(entry.path())?.read_exact(array.bytes_mut())?;
            arrays.0.insert(name.to_owned(), array);
        }
        Ok(arrays)
    }
}
