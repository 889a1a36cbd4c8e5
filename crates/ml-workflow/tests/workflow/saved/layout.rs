//! Reads every sample file by nothing but the layout in `docs/model-file.md`, which keeps that page true.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Peekable;

use super::HEADER_BYTES;
use super::samples::FRESH;

enum Shape {
    Word(String),
    List(Box<Shape>),
    Optional(Box<Shape>),
    Fields(Vec<Shape>),
    Variants(Vec<(Vec<String>, Shape)>, bool),
}

type Tokens = Peekable<std::vec::IntoIter<String>>;

fn tokens() -> Tokens {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/model-file.md");
    let page = std::fs::read_to_string(page).unwrap();
    let blocks = page.split("```text").skip(1).map(|rest| rest.split("```").next().unwrap());
    let lines = blocks.flat_map(str::lines).map(|line| line.split('#').next().unwrap());
    let spaced = |c: char| if "{}[]<>()|?:,=".contains(c) { format!(" {c} ") } else { c.into() };
    let text: String = lines.flat_map(|line| line.chars().chain([' '])).map(spaced).collect();
    Vec::from_iter(text.split_whitespace().map(str::to_owned)).into_iter().peekable()
}

fn skip(tokens: &mut Tokens, token: &str) -> bool {
    tokens.next_if(|next| next == token).is_some()
}

fn closed_by(tokens: &mut Tokens, end: &str) -> Shape {
    let inner = parse(tokens);
    assert!(skip(tokens, end), "{end} is missing before {:?}", tokens.peek());
    inner
}

fn parse(tokens: &mut Tokens) -> Shape {
    let is_named = skip(tokens, "named");
    let shape = match tokens.next().unwrap().as_str() {
        "[" => Shape::List(closed_by(tokens, "]").into()),
        "{" => {
            let mut fields = Vec::new();
            while !skip(tokens, "}") {
                assert_eq!(tokens.nth(1).unwrap(), ":");
                fields.push(parse(tokens));
                skip(tokens, ",");
            }
            Shape::Fields(fields)
        }
        "<" => {
            let mut variants = Vec::new();
            while !skip(tokens, ">") {
                let names = std::iter::from_fn(|| tokens.next_if(|token| !"(|>".contains(token)));
                let names = names.collect();
                let contents = skip(tokens, "(").then(|| closed_by(tokens, ")"));
                variants.push((names, contents.unwrap_or(Shape::Fields(Vec::new()))));
                skip(tokens, "|");
            }
            Shape::Variants(variants, is_named)
        }
        word => Shape::Word(word.to_owned()),
    };
    if skip(tokens, "?") { Shape::Optional(shape.into()) } else { shape }
}

struct Reader<'a> {
    definitions: &'a BTreeMap<String, Shape>,
    rest: &'a [u8],
    names: BTreeSet<String>,
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn int(&mut self) -> Option<usize> {
        let bytes = match self.take(1)? {
            &[first @ 251..=253] => self.take(2 << (first - 251))?,
            small => small,
        };
        Some(bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
    }

    fn flag(&mut self) -> Option<bool> {
        [false, true].get(self.int()?).copied()
    }

    fn text(&mut self) -> Option<&'a str> {
        let length = self.int()?;
        str::from_utf8(self.take(length)?).ok()
    }

    fn read(&mut self, shape: &Shape) -> Option<()> {
        match shape {
            Shape::Word(word) => match word.as_str() {
                "int" => self.int().map(drop),
                "bool" => self.flag().map(drop),
                "f32" => self.take(4).map(drop),
                "f64" => self.take(8).map(drop),
                "text" => self.text().map(drop),
                name => self.read(&self.definitions[name]),
            },
            Shape::List(item) => (0..self.int()?).try_for_each(|_| self.read(item)),
            Shape::Optional(item) => (0..self.flag()?.into()).try_for_each(|_: u8| self.read(item)),
            Shape::Fields(fields) => fields.iter().try_for_each(|field| self.read(field)),
            Shape::Variants(variants, false) => {
                let variant = variants.get(self.int()?)?;
                self.read(&variant.1)
            }
            Shape::Variants(variants, true) => {
                let (name, _version, length) = (self.text()?, self.int()?, self.int()?);
                let left = self.rest.len().checked_sub(length)?;
                self.names.insert(name.to_owned());
                self.read(&variants.iter().find(|own| own.0.iter().any(|own| own == name))?.1)?;
                (self.rest.len() == left).then_some(())
            }
        }
    }
}

#[test]
fn the_manual_describes_every_byte_of_every_sample() {
    let (mut tokens, mut definitions) = (tokens(), BTreeMap::new());
    while let Some(name) = tokens.next() {
        assert!(skip(&mut tokens, "="), "{name} has no definition");
        definitions.insert(name, parse(&mut tokens));
    }
    let (mut unfit, mut names) = (Vec::new(), BTreeSet::new());
    for (name, model) in &*FRESH {
        let bytes = model.to_bytes().unwrap();
        let mut reader = Reader { definitions: &definitions, rest: &bytes[HEADER_BYTES..], names };
        if reader.read(&definitions["Payload"]).is_none() || !reader.rest.is_empty() {
            unfit.push(name);
        }
        names = reader.names;
    }
    assert!(unfit.is_empty(), "the layout does not fit {unfit:#?}");

    // Only models that cannot place new rows are in no file.
    let n_unsaved = ml_catalog::Algorithm::all().filter(|own| !own.entry().places_new_rows).count();
    let mut unseen = ml_catalog::kinds();
    unseen.retain(|kind| !names.contains(*kind) && !kind.starts_with("test/"));
    assert_eq!(unseen.len(), n_unsaved, "some of {unseen:?} have no sample");
}
