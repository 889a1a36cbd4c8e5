//! JSON values from which nothing is dropped.

use std::fmt;

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::map::Entry;
use serde_json::{Map, Value};

/// A value in which no object has a name twice. [`Value`] by itself would keep only the last.
#[derive(Debug)]
pub struct JsonValue(pub Value);

impl<'a> Deserialize<'a> for JsonValue {
    fn deserialize<D: Deserializer<'a>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(Strict).map(Self)
    }
}

struct Strict;

macro_rules! plain {
    ($($visit:ident($kind:ty)),*) => {$(
        fn $visit<E>(self, value: $kind) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'a> Visitor<'a> for Strict {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    plain!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.map(|item| item.map(|JsonValue(own)| own)).collect()
    }

    fn visit_map<A: MapAccess<'a>>(self, mut fields: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some((name, JsonValue(value))) = fields.next_entry::<String, _>()? {
            match object.entry(name) {
                Entry::Vacant(place) => place.insert(value),
                Entry::Occupied(taken) => return Err(Error::custom(Twice(taken.key().clone()))),
            };
        }
        Ok(object.into())
    }
}

/// The name for which a record has two values.
pub(crate) struct Twice(pub(super) String);

impl fmt::Display for Twice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "two values for {:?}", self.0)
    }
}

/// What an `error` says of the text, to follow its place: that it has a name twice, or else is not JSON.
pub(crate) fn json_fault(error: &serde_json::Error) -> String {
    let (text, place) =
        (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
    let why = text.strip_suffix(&place).unwrap_or(&text);
    if error.is_data() { format!("has {why}") } else { format!("is not JSON in UTF-8: {why}") }
}
