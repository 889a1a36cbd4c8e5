//! From the inputs of a graph to the features.

use std::collections::BTreeMap;

use ml_core::graph::{Attribute, Graph, Tensor};
use ml_core::{Error, Result};

use super::levels::OF_SPELLING;
use super::{Field, Levels, Schema};
use crate::{Column, hidden};

impl Schema {
    /// An input for each field, of texts if it has levels and else of numbers, and the features that they make.
    #[doc(hidden)]
    pub fn export<'g>(&self, graph: &'g Graph) -> Result<(Vec<Tensor<'g>>, Tensor<'g>)> {
        let refusals: Vec<_> = self.fields.iter().filter_map(refusal).collect();
        if !refusals.is_empty() {
            let (faults, remedies): (Vec<_>, Vec<_>) = refusals.into_iter().unzip();
            return Err(Error::Unsupported(format!(
                "ONNX cannot express {}; train again with {}, or use ml serve",
                faults.join(", nor "),
                remedies.join(" ")
            )));
        }
        let inputs: Vec<_> = self.fields.iter().map(|_| graph.input()).collect();
        let features =
            self.fields.iter().zip(&inputs).map(|(field, &cells)| self.feature(field, cells));
        let features = features.collect::<Result<Vec<_>>>()?;
        Ok((inputs, Tensor::beside(features)))
    }

    fn feature<'g>(&self, field: &Field, cells: Tensor<'g>) -> Result<Tensor<'g>> {
        let name = field.name();
        if let Some(levels) = field.levels() {
            return self.codes(field, levels, cells);
        }
        let named = self.missing.of(&Column::from_numbers(name, [])).numbers.into_iter();
        let blank = |cells: Tensor<'g>, code: f64| cells.equals(code).choose(f64::NAN, cells);
        Ok(named.chain(field.sentinels().iter().copied()).fold(cells, blank))
    }

    /// A graph compares texts exactly, so the field is asked beforehand about the spellings that programs write.
    fn codes<'g>(&self, field: &Field, levels: &Levels, cells: Tensor<'g>) -> Result<Tensor<'g>> {
        let capitalised = |own: &str| {
            let mut rest = own.chars();
            rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).collect()
        };
        let spellings = |name: &str| {
            let (lower, whole) = (name.to_lowercase(), name.strip_suffix(".0").unwrap_or(name));
            [
                name.to_owned(),
                name.to_uppercase(),
                capitalised(&lower),
                lower,
                format!("{whole}.0"),
                whole.to_owned(),
            ]
        };
        let flags = ["true", "false", "0", "1"];
        let texts: Vec<_> = levels.shown().chain(flags).flat_map(spellings).collect();
        let codes =
            field.values(&Column::from_text(field.name(), &texts).with_missing(&self.missing)?)?;
        let known = texts.into_iter().zip(codes).filter(|own| !own.1.is_nan());
        let known = known.map(|(text, code)| (text, code as i64)).chain([(String::new(), -1)]);
        let (texts, codes) = BTreeMap::from_iter(known).into_iter().unzip();
        let cells = trimmed(cells);
        let unknown = field.unknown_code().map_or(-1, |code| code as i64);
        let mut codes = cells.encode(("keys_strings", Attribute::Texts(texts)), codes, unknown);
        let hashes = levels.names().iter().zip(0..);
        let hashes = hashes
            .filter_map(|(name, code)| Some((hidden::hashes_in(name).next()?.cast_signed(), code)));
        let (hashes, places): (Vec<_>, Vec<_>) = hashes.unzip();
        if !hashes.is_empty() {
            codes = codes.max(cells.saved_hash(OF_SPELLING).translate(hashes, places, -1));
        }
        Ok(codes.below(0_i64).choose(f64::NAN, codes.number()))
    }
}

/// What a graph cannot read, and the option that avoids it.
fn refusal(field: &Field) -> Option<(String, String)> {
    let name = field.name();
    let (fault, remedy) = match () {
        _ if field.vocabulary().is_some() => ("holds text", format!("--drop {name:?}")),
        _ if field.spelling().is_some() => {
            ("is also read word by word", format!("--type {:?}", format!("{name}=category")))
        }
        _ if field.words().is_some() => (
            "has words among its numbers or dates",
            format!("--missing {:?}", format!("{name}=WORD")),
        ),
        _ => return None,
    };
    Some((format!("column {name:?}, which {fault}"), remedy))
}

/// Without spaces around them. Splitting them no times does that, but gives no piece at all if every cell is blank.
fn trimmed(cells: Tensor<'_>) -> Tensor<'_> {
    let [pieces, _] =
        cells.graph.add("StringSplit", &[cells], vec![("maxsplit", Attribute::Integer(0))]);
    let both =
        pieces.with("Concat", cells.reshape(&[0, 1, 1]), vec![("axis", Attribute::Integer(2))]);
    both.gather(2, 0_i64)
}
