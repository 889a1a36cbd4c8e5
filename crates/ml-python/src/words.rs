//! The library's choices, which Python gives as words.

use ml_core::settings::{Parameter, Value};
use ml_core::{Error, Result};

pub(crate) fn choice<T: Parameter>(name: &str, word: &str) -> Result<T> {
    T::from_value(&Value::parse(word)).ok_or_else(|| Error::parameter(name, word, T::expected()))
}

/// The same for an argument that may be `None`.
pub(crate) fn any_choice<T: Parameter>(name: &str, word: &Option<String>) -> Result<Option<T>> {
    word.as_ref().map(|word| choice(name, word)).transpose()
}
