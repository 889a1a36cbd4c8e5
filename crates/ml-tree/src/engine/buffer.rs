//! Vectors whose contents can wait on disk.

use bytemuck::Pod;

/// A vector of plain numbers, as bytes.
pub trait Buffer {
    /// Its contents.
    fn bytes(&self) -> &[u8];
    /// Empties it and frees its memory.
    fn release(&mut self);
    /// Gives it a length of so many `bytes`, for the caller to fill.
    fn make_room(&mut self, bytes: usize) -> &mut [u8];
}

impl<T: Pod> Buffer for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }

    fn release(&mut self) {
        *self = Vec::new();
    }

    fn make_room(&mut self, bytes: usize) -> &mut [u8] {
        *self = bytemuck::zeroed_vec(bytes / size_of::<T>());
        bytemuck::cast_slice_mut(self)
    }
}
