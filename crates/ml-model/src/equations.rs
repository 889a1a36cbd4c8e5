//! What a model does with the table's own columns: their treatment, and a linear model's coefficients.

use std::collections::BTreeSet;

use ml_catalog::{Node, Parts};
use ml_core::{Coefficient, Function, LinearForm, Source, Transformer};
use ml_table::{Schema, is_hidden};

use crate::model::Model;

/// One linear function of a model.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Equation {
    /// The target that it predicts, or the class that it scores.
    pub output: String,
    /// Its value where every term is 0.
    pub intercept: Coefficient,
    /// The terms: a column's name, `column=level`, `column is rare` or `column is missing`. All equations of a
    /// model have the same. [Hidden](is_hidden) levels and terms are left out.
    pub terms: Vec<(String, Coefficient)>,
}

/// Where each column that the `steps` give comes from.
fn sources(schema: &Schema, steps: &[&Node]) -> Vec<Source> {
    let through = |earlier: Vec<Source>, step: &&Node| {
        step.sources().into_iter().map(|source| source.through(&earlier)).collect()
    };
    steps.iter().fold((0..schema.n_features()).map(Source::same).collect(), through)
}

/// The name and the source of each of those columns.
pub(crate) fn named_sources(schema: &Schema, steps: &[&Node]) -> Vec<(String, Source)> {
    let names = steps.iter().fold(schema.feature_names(), |names, step| step.output_names(&names));
    let mut features = schema.feature_names();
    // Terms keep the names that the steps give them.
    features.truncate(schema.n_singles() + schema.word_fields().len());
    let renamed = |(name, source): (String, Source)| {
        let feature = source.columns.start;
        let Some(own) = features.get(feature) else { return (name, source) };
        let level = |code| schema.levels(feature)?.names().get(code as usize);
        match source.function {
            Function::Level(code) if let Some(level) = level(code) => {
                (format!("{own}={level}"), source)
            }
            Function::Rising(what) | Function::Other(what) if name == *own => {
                (format!("{what} of {name}"), source)
            }
            _ => (name, source),
        }
    };
    names.into_iter().zip(sources(schema, steps)).map(renamed).collect()
}

fn equation(
    form: &LinearForm,
    row: usize,
    columns: &[(String, Source)],
    output: String,
) -> Equation {
    let term = |(j, (name, source)): (usize, &(String, Source))| {
        (name.clone(), form.coefficients[(row, j)].unscaled(source.scale))
    };
    let mut terms: Vec<_> = columns.iter().enumerate().map(term).collect();
    let shift: f64 =
        terms.iter().zip(columns).map(|(term, column)| term.1.value * column.1.center).sum();
    // The error of an intercept at the columns' means is not that of one at their zeros.
    let own = form.intercepts[row];
    let intercept = if shift == 0.0 { own } else { Coefficient::new(own.value - shift) };
    terms.retain(|term| !is_hidden(&term.0));
    Equation { output, intercept, terms }
}

/// The equations of a `node` that follows the `steps` and has these `outputs`, if it is linear.
fn equations(
    schema: &Schema,
    node: &Node,
    steps: &[&Node],
    outputs: &[String],
) -> Option<Vec<Equation>> {
    match node.parts() {
        Parts::Pipeline(step, model) => {
            equations(schema, model, &[steps, &[step]].concat(), outputs)
        }
        Parts::Inner(inner) => equations(schema, inner, steps, outputs),
        Parts::Transformed(function, inner) => {
            let function = if function.name() == "log" { "logarithm" } else { function.name() };
            equations(schema, inner, steps, &[format!("the {function} of {}", outputs.first()?)])
        }
        Parts::PerTarget(members) => {
            // A member scores the second of its own two classes.
            let of_member = |(member, name): (Option<&Node>, &String)| {
                member.map_or(Some(Vec::new()), |member| {
                    equations(schema, member, steps, &[name.clone(), name.clone()])
                })
            };
            Some(
                members
                    .into_iter()
                    .zip(outputs)
                    .map(of_member)
                    .collect::<Option<Vec<_>>>()?
                    .concat(),
            )
        }
        _ => {
            let (form, columns) = (node.as_linear()?.linear_form(), named_sources(schema, steps));
            let is_readable = columns.iter().all(|column| column.1.function != Function::Random);
            let of_row = |(row, &output): (usize, &usize)| {
                Some(equation(&form, row, &columns, outputs.get(output)?.clone()))
            };
            is_readable.then(|| form.outputs.iter().enumerate().filter_map(of_row).collect())
        }
    }
}

/// Gives every equation the terms of all, where each target has its own selection of columns.
fn align(equations: &mut [Equation]) {
    let names =
        |equation: &Equation| equation.terms.iter().map(|term| term.0.clone()).collect::<Vec<_>>();
    if equations.is_sorted_by(|a, b| names(a) == names(b)) {
        return;
    }
    let all: BTreeSet<String> = equations.iter().flat_map(names).collect();
    for equation in equations {
        let own: BTreeSet<String> = names(equation).into_iter().collect();
        equation
            .terms
            .extend(all.difference(&own).map(|name| (name.clone(), Coefficient::new(0.0))));
        equation.terms.sort_by(|a, b| a.0.cmp(&b.0));
        equation.terms.dedup_by(|a, b| a.0 == b.0);
    }
}

impl Model {
    /// The model's linear functions, or none if it is not one linear model. Two classes have one, which scores the
    /// second against the first.
    pub fn equations(&self) -> Vec<Equation> {
        let names = || self.targets().iter().map(|target| target.name().to_owned()).collect();
        let outputs = self.classes().map_or_else(names, <[_]>::to_vec);
        let mut found = equations(self.schema(), self.node(), &[], &outputs).unwrap_or_default();
        align(&mut found);
        found
    }

    /// For each of the [columns](Self::fields), what is done to it before the heaviest member sees it.
    pub fn treatments(&self) -> Vec<String> {
        let (leaves, ranges) = (self.node().leaves(), self.schema().ranges());
        let mut done: Vec<Option<Vec<&str>>> = vec![None; ranges.len()];
        for source in sources(self.schema(), leaves.first().map_or(&[], |leaf| &leaf.0)) {
            let field = |&feature: &usize| ranges.partition_point(|range| range.end <= feature);
            let hull = field(&source.columns.start)
                ..ranges.partition_point(|range| range.start < source.columns.end);
            let fields: Vec<_> = if source.few.is_empty() {
                hull.collect()
            } else {
                source.few.iter().map(field).collect()
            };
            for words in fields.into_iter().filter(|&own| own < ranges.len()) {
                let words = done[words].get_or_insert_default();
                for word in &source.treatments {
                    words.extend(Some(word).filter(|word| !words.contains(word)));
                }
            }
        }
        let describe = |words: Option<Vec<&str>>| match words {
            None => "not used".to_owned(),
            Some(words) if words.is_empty() => "used as it is".to_owned(),
            Some(words) => words.join(", "),
        };
        done.into_iter().map(describe).collect()
    }
}
