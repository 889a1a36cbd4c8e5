//! Options that several commands have, and the parsers of their values.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ml_workflow::{ColumnType, Model};

use crate::failure::Failure;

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

/// Declared column types.
#[derive(Args)]
pub(crate) struct Types {
    /// Declare a column's type: number, category, ordinal, date, text or id (repeatable)
    #[arg(long = "type", value_name = "COLUMN=TYPE", help_heading = "Reading", value_parser = declaration)]
    declared: Vec<(String, ColumnType)>,
    /// Declare an ordinal column's levels, from lowest to highest; quote one that has a comma (repeatable)
    #[arg(long, value_name = "COLUMN=A,B,C", help_heading = "Reading", value_parser = ordering)]
    order: Vec<(String, Vec<String>)>,
}

impl Types {
    /// Passes the declarations to the two methods of a builder.
    pub(crate) fn apply<B>(
        &self,
        builder: B,
        column_type: fn(B, &str, ColumnType) -> B,
        order: fn(B, &str, Vec<String>) -> B,
    ) -> B {
        let builder =
            self.declared.iter().fold(builder, |b, (name, kind)| column_type(b, name, *kind));
        self.order.iter().fold(builder, |b, (name, levels)| order(b, name, levels.clone()))
    }
}

/// Splits at the first `=`, because levels such as `<=50K` hold one.
fn ordering(text: &str) -> Result<(String, Vec<String>), &'static str> {
    const FORM: &str = "it needs a column, then =, then its levels between commas";
    let (column, levels) = text.split_once('=').ok_or(FORM)?;
    let mut rows = csv::ReaderBuilder::new().has_headers(false).from_reader(levels.as_bytes());
    let levels = rows.records().next().and_then(Result::ok).ok_or(FORM)?;
    Ok((column.trim().to_owned(), levels.iter().map(str::to_owned).collect()))
}

fn declaration(text: &str) -> Result<(String, ColumnType), &'static str> {
    let (column, name) = assignment(text)?;
    let found =
        ColumnType::ALL.iter().find(|column_type| column_type.name().eq_ignore_ascii_case(&name));
    Ok((column, *found.ok_or("the type must be number, category, ordinal, date, text or id")?))
}

/// Class shares that differ from those at training.
#[derive(Args)]
pub(crate) struct Priors {
    /// The share of a class where the model is used, if it differs from training; give one for each class
    #[arg(long, value_name = "CLASS=SHARE", value_parser = class_share)]
    prior: Vec<(String, f64)>,
}

fn class_share(text: &str) -> Result<(String, f64), &'static str> {
    let (class, share) = assignment(text)?;
    Ok((class, share.parse().map_err(|_| "the share must be a number")?))
}

impl Priors {
    pub(crate) fn apply(&self, model: Model) -> Result<Model, Failure> {
        Ok(if self.prior.is_empty() { model } else { model.with_priors(&self.prior)? })
    }
}
