//! The value of a setting when its type is known only at run time.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A setting's value, as it comes from a command line or goes into a model file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Value {
    /// Not set.
    None,
    /// Yes or no.
    Flag(bool),
    /// A count or a seed.
    Integer(u64),
    /// Any other number.
    Number(f64),
    /// A word, or numbers separated by spaces.
    Text(String),
}

impl Value {
    /// Reads `none`, `true`, `false`, a whole number, another number (`inf` too), or else a word.
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        match text.to_lowercase().as_str() {
            "none" => Self::None,
            "true" => Self::Flag(true),
            "false" => Self::Flag(false),
            _ => (text.parse().map(Self::Integer))
                .or_else(|_| text.parse().map(Self::Number))
                .unwrap_or_else(|_| Self::Text(text.to_owned())),
        }
    }

    /// The count that this is, also if it was written as `1e3` or `100.0`.
    fn whole_number(&self) -> Option<u64> {
        // From here on a float may be another whole number than the one that was written.
        const INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
        match *self {
            Self::Integer(integer) => Some(integer),
            Self::Number(number) if number.fract() == 0.0 && (0.0..INEXACT).contains(&number) => {
                Some(number as u64)
            }
            _ => None,
        }
    }

    /// Whether this is `word`, in any letter case, with `-` or `_` between its parts.
    pub fn is_word(&self, word: &str) -> bool {
        matches!(self, Self::Text(text) if same_name(text, word))
    }
}

pub(super) fn same_name(a: &str, b: &str) -> bool {
    a.replace('-', "_").eq_ignore_ascii_case(&b.replace('-', "_"))
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Flag(flag) => write!(f, "{flag}"),
            Self::Integer(integer) => write!(f, "{integer}"),
            // Keeps the ".0" that tells a share of 1.0 from a count of 1.
            Self::Number(number) => write!(f, "{number:?}"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// A type that a setting can have.
pub trait Parameter: Sized {
    /// The valid values, to finish the sentence "it must be …".
    fn expected() -> String;
    /// The value for display and saving.
    fn to_value(&self) -> Value;
    /// The inverse of [`to_value`](Self::to_value), or `None` if the value is not of this type.
    fn from_value(value: &Value) -> Option<Self>;
}

impl Parameter for bool {
    fn expected() -> String {
        "true or false".to_owned()
    }
    fn to_value(&self) -> Value {
        Value::Flag(*self)
    }
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Flag(flag) = value { Some(*flag) } else { None }
    }
}

impl Parameter for f64 {
    fn expected() -> String {
        "a number".to_owned()
    }
    fn to_value(&self) -> Value {
        Value::Number(*self)
    }
    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Number(number) => Some(*number),
            Value::Integer(integer) => Some(*integer as f64),
            _ => None,
        }
    }
}

macro_rules! whole_number {
    ($($type:ty),*) => {$(
        impl Parameter for $type {
            fn expected() -> String {
                "a whole number of at least 0".to_owned()
            }
            fn to_value(&self) -> Value {
                Value::Integer(*self as u64)
            }
            fn from_value(value: &Value) -> Option<Self> {
                value.whole_number()?.try_into().ok()
            }
        }
    )*};
}

whole_number!(usize, u32, u64);

impl<T: Parameter> Parameter for Option<T> {
    fn expected() -> String {
        format!("{}, or none", T::expected())
    }
    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::None, T::to_value)
    }
    fn from_value(value: &Value) -> Option<Self> {
        if *value == Value::None { Some(None) } else { T::from_value(value).map(Some) }
    }
}

impl<T: Parameter> Parameter for Vec<T> {
    fn expected() -> String {
        format!("a list separated by spaces, each item {}", T::expected())
    }
    fn to_value(&self) -> Value {
        let items: Vec<_> = self.iter().map(|item| item.to_value().to_string()).collect();
        Value::Text(items.join(" "))
    }
    fn from_value(value: &Value) -> Option<Self> {
        value
            .to_string()
            .split_whitespace()
            .map(|item| T::from_value(&Value::parse(item)))
            .collect()
    }
}

impl Parameter for String {
    fn expected() -> String {
        "text".to_owned()
    }
    fn to_value(&self) -> Value {
        Value::Text(self.clone())
    }
    fn from_value(value: &Value) -> Option<Self> {
        Some(value.to_string())
    }
}
