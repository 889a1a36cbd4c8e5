//! One module for each command: its arguments, its call into the workflow, and its output.

pub(crate) mod ab;
pub(crate) mod describe;
pub(crate) mod drift;
pub(crate) mod evaluate;
pub(crate) mod explain;
pub(crate) mod explore;
pub(crate) mod export;
pub(crate) mod forecast;
pub(crate) mod import;
pub(crate) mod inspect;
pub(crate) mod models;
pub(crate) mod predict;
#[cfg(feature = "serve")]
pub(crate) mod serve;
pub(crate) mod train;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

/// Parses one of the library's choices by its name.
pub(crate) fn one_of<T: Copy + Send + Sync>(
    choices: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let find = move |text: String| {
        choices.iter().copied().find(|&choice| name(choice) == text).ok_or("unknown")
    };
    PossibleValuesParser::new(choices.iter().map(|&choice| name(choice))).try_map(find)
}

#[derive(Args)]
pub(crate) struct UnitCosts {
    /// What each unit that is predicted too few costs; the model then minimises the cost of its errors
    #[arg(long, value_name = "COST", requires = "surplus_cost", allow_negative_numbers = true)]
    shortage_cost: Option<f64>,
    /// What each unit that is predicted too many costs
    #[arg(long, value_name = "COST", requires = "shortage_cost", allow_negative_numbers = true)]
    surplus_cost: Option<f64>,
}

impl UnitCosts {
    pub(crate) fn apply<B>(&self, builder: B, set: fn(B, f64, f64) -> B) -> B {
        self.shortage_cost
            .zip(self.surplus_cost)
            .into_iter()
            .fold(builder, |own, costs| set(own, costs.0, costs.1))
    }
}

/// Splits `NAME=VALUE` at its last `=`, because column names may hold one.
pub(crate) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.rsplit_once('=').ok_or("it needs a name, then =, then a value")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}
