//! `ml inspect`

use std::path::PathBuf;

use clap::Args;
use ml_workflow::{Coefficient, Equation, Field, Member, Model};
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::files::load_model;
use crate::render::{
    class_table, expected, json_members, json_params, json_trained, listed, number, percent, table,
    threshold_in_words, unit_costs_in_words,
};
use crate::terminal::{self, inert};

/// Of each text, the terms that are listed.
const MOST_TERMS: usize = 30;
/// The most rows of a printed table. JSON has them all.
const MOST_ROWS: usize = 200;
const SHOWN_DEPTH: usize = 5;

#[derive(Args)]
pub(crate) struct Inspect {
    /// A file saved by `ml train`
    model: PathBuf,
}

impl Inspect {
    pub(crate) fn run(self, json: bool) -> Result<(), Failure> {
        let model = load_model(&self.model)?;
        if json {
            terminal::print_json(&as_json(&model))
        } else {
            terminal::print(&as_text(&model))
        }
    }
}

/// The model's equations, with only the terms of each text that have the largest coefficients.
fn equations(model: &Model) -> Vec<Equation> {
    let mut equations = model.equations();
    let Some(first) = equations.first() else { return equations };
    let size = |j: usize| {
        equations
            .iter()
            .filter_map(|e| e.terms.get(j))
            .map(|term| term.1.value.abs())
            .fold(0.0, f64::max)
    };
    let (mut plain, mut strongest): (Vec<_>, Vec<_>) =
        ((0..first.terms.len()).collect(), Vec::new());
    for field in model.fields().iter().filter(|own| own.vocabulary().or(own.spelling()).is_some()) {
        let prefix = format!("{}: ", field.name());
        let mut terms: Vec<_> =
            plain.extract_if(.., |&mut j| first.terms[j].0.starts_with(&prefix)).collect();
        terms.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
        strongest.extend(terms.into_iter().take(MOST_TERMS));
    }
    for equation in &mut equations {
        equation.terms = plain
            .iter()
            .chain(&strongest)
            .filter_map(|&j| equation.terms.get(j).cloned())
            .collect();
    }
    equations
}

/// As [`table`], but cut short.
fn short_table(headings: &[&str], rows: impl ExactSizeIterator<Item = Vec<String>>) -> String {
    let more = rows.len().saturating_sub(MOST_ROWS);
    let rest = (more > 0).then(|| format!("  and {more} more; --json lists all\n"));
    table(headings, rows.take(MOST_ROWS)) + &rest.unwrap_or_default()
}

fn as_text(model: &Model) -> String {
    let mut text = format!("Model: {}\nTask: {}\n", inert(model.name()), model.task().name());
    for target in model.targets() {
        let classes = target.classes().map(|classes| format!(" ({})", listed(classes)));
        text += &format!("Target: {}{}\n", inert(target.name()), classes.unwrap_or_default());
    }
    if let Some(trained) = model.trained() {
        let rows = trained.rows.map(|rows| format!(" on {rows} rows"));
        text +=
            &format!("Trained: by ml-rs {}{}\n", inert(&trained.release), rows.unwrap_or_default());
        text += &expected(trained);
    }
    let members = |heading: &str, members: &[Member]| {
        let rows = members.iter().map(|member| vec![percent(member.weight), member.to_string()]);
        format!("\n{}", table(&[">weight", heading], rows))
    };
    if model.members().len() > 1 {
        text += &members("member", model.members());
    }
    for own in
        model.trained().iter().flat_map(|own| &own.estimates).filter(|own| !own.members.is_empty())
    {
        text += &members(&format!("member for {own}"), &own.members);
    }
    if !model.params().is_empty() {
        let rows = model.params().iter().map(|(name, value)| vec![name.clone(), value.to_string()]);
        text += &format!("\n{}", table(&["parameter", "value"], rows));
    }
    let column = |field: &Field| {
        let levels = field.levels().map(|levels| {
            let shown: Vec<_> = levels.shown().map(str::to_owned).collect();
            match (listed(&shown), levels.names().len() - shown.len()) {
                (shown, 0) if shown.is_empty() => "not used".to_owned(),
                (shown, 0) => shown,
                (shown, rare) => format!("{shown} ({rare} rare ones are hidden)"),
            }
        });
        let terms = field.vocabulary().map(|words| format!("{} terms", words.len()));
        let levels = levels.or(terms).unwrap_or_default();
        vec![field.name().to_owned(), field.column_type().name().to_owned(), levels]
    };
    text += &format!(
        "\n{}",
        short_table(&["column", "type", "levels"], model.fields().iter().map(column))
    );
    if let Some((costs, classes)) =
        model.costs().zip(model.targets().first().and_then(|t| t.classes()))
    {
        text += &format!("\nCosts\n\n{}", class_table(classes, costs));
    }
    text.extend(threshold_in_words(model).map(|own| format!("\nThreshold: {}\n", inert(&own))));
    text.extend(unit_costs_in_words(model).map(|own| format!("\nCosts: {own}\n")));
    if let Some(rules) = model.rules(None) {
        let is_long = rules.lines().count() > MOST_ROWS;
        let top = is_long.then(|| model.rules(Some(SHOWN_DEPTH))).flatten();
        text += &format!(
            "\nRules{}\n\n",
            if is_long { ", at the top of the tree; --json has all" } else { "" }
        );
        text.extend(top.unwrap_or(rules).lines().map(|line| format!("  {}\n", inert(line))));
    }
    for equation in equations(model) {
        let output = inert(&equation.output);
        text += &format!(
            "\nCoefficients for {output}, in each column's own units\n\n{}",
            terms(&equation)
        );
    }
    if let Some(importances) = model.importances() {
        let mut ranked: Vec<_> = model.fields().iter().zip(&importances.values).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(a.1));
        let rows = ranked.iter().map(|(field, rise)| vec![field.name().to_owned(), number(**rise)]);
        let metric = inert(&importances.metric);
        text +=
            &format!("\nHow much {metric} worsens on held-out rows when a column is shuffled\n\n");
        text += &short_table(&["column", ">importance"], rows);
    }
    text
}

fn terms(equation: &Equation) -> String {
    let row = |name: &str, coefficient: &Coefficient| {
        let uncertainty = coefficient.significance.iter().flat_map(|s| {
            let interval = format!("{} to {}", number(s.interval.0), number(s.interval.1));
            [number(s.std_error), interval, number(s.p_value)]
        });
        [name.to_owned(), number(coefficient.value)]
            .into_iter()
            .chain(uncertainty)
            .collect::<Vec<_>>()
    };
    let mut terms: Vec<_> = equation.terms.iter().collect();
    if terms.len() >= MOST_ROWS {
        terms.sort_by(|a, b| b.1.value.abs().total_cmp(&a.1.value.abs()));
    }
    let terms = terms.into_iter().map(|(name, coefficient)| row(name, coefficient));
    let rows: Vec<_> = [row("(intercept)", &equation.intercept)].into_iter().chain(terms).collect();
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    short_table(
        &["term", ">coefficient", ">std error", ">95% interval", ">p-value"][..width],
        rows.into_iter(),
    )
}

/// The one equation's value, or an object of each equation's by its output.
fn by_output(equations: &[Equation], value: impl Fn(&Equation) -> Value) -> Value {
    match equations {
        [only] => value(only),
        _ => equations.iter().map(|equation| (&equation.output, value(equation))).collect(),
    }
}

fn as_json(model: &Model) -> Value {
    let column = |field: &Field| (field.name().to_owned(), field.column_type().name());
    let mut object = json!({
            "model": model.name(),
            "task": model.task().name(),
            "params": json_params(model.params()),
            "columns": model.fields().iter().map(Field::name).collect::<Vec<_>>(),
            "types": model.fields().iter().map(column).collect::<Value>(),
            "targets": model.targets().iter().map(|target| target.name()).collect::<Vec<_>>(),
            "classes": match model.targets() {
                [] => Value::Null,
    [only] => json!(only.classes()),
                several => several.iter().map(|target| (target.name(), json!(target.classes()))).collect(),
            },
        });
    object["format"] = json!(model.format());
    object["trained"] = json_trained(model);
    object["threshold"] = json!(model.threshold());
    object["rules"] = json!(model.rules(None));
    object["positive"] = match model.targets() {
        [only] => json!(only.positive()),
        several => several.iter().map(|target| (target.name(), target.positive())).collect(),
    };
    object["members"] = json_members(model.members());
    let equations = equations(model);
    if let Some(first) = equations.first() {
        object["coefficients_for"] = equations.iter().map(|equation| &*equation.output).collect();
        type Part = fn(&Coefficient) -> Value;
        let parts: [(&str, &str, Part); 4] = [
            ("intercept", "coefficients", |c| json!(c.value)),
            ("intercept_std_error", "std_errors", |c| json!(c.significance.map(|s| s.std_error))),
            ("intercept_interval", "intervals", |c| json!(c.significance.map(|s| s.interval))),
            ("intercept_p_value", "p_values", |c| json!(c.significance.map(|s| s.p_value))),
        ];
        let has_errors = first.terms.iter().any(|term| term.1.significance.is_some());
        for (intercept, terms, part) in parts.into_iter().take(if has_errors { 4 } else { 1 }) {
            object[intercept] = by_output(&equations, |equation| part(&equation.intercept));
            let names = first.terms.iter().map(|term| &term.0).enumerate();
            object[terms] = names
                .map(|(j, name)| (name, by_output(&equations, |e| part(&e.terms[j].1))))
                .collect();
        }
    }
    if let Some(importances) = model.importances() {
        object["importances"] =
            model.fields().iter().map(Field::name).zip(importances.values.clone()).collect();
        object["importance_metric"] = json!(importances.metric);
    }
    object
}
