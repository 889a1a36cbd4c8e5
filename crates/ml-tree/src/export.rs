//! A fitted tree as readable rules and as a Graphviz graph.

use std::collections::BTreeMap;

use ml_core::scores::argmax;
use ml_core::{Model, Result, check};

use crate::DecisionTreeModel;
use crate::engine::{LeafTarget, Node, Question};

/// Rules are indented no further than this, so that the text of a chain does not grow as its square.
const MOST_INDENTS: usize = 40;

/// The names in an exported tree, and how much of it is shown. What has no name is shown by its place,
/// as `x[3]` or `classes[1]`.
///
/// ```
/// use ml_tree::{DecisionTreeClassifier, ExportOptions, prelude::*};
///
/// let x = dmatrix![1.0; 2.0; 8.0; 9.0; 9.5];
/// let model = DecisionTreeClassifier::new().fit(&x, &["cat", "cat", "dog", "dog", "dog"])?;
/// let options = ExportOptions::new().feature_names(["kg"]).class_names(model.classes());
/// assert_eq!(
///     model.export_text(&options)?,
///     "if kg <= 5:\n  cat (100%, weight 2)\nelse (kg > 5 or missing):\n  dog (100%, weight 3)\n"
/// );
/// assert!(model.export_graphviz(&options)?.starts_with("digraph"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ExportOptions {
    features: Option<Vec<String>>,
    classes: Option<Vec<String>>,
    categories: BTreeMap<usize, Vec<String>>,
    max_depth: Option<usize>,
}

/// Control characters are escaped, so that a name cannot break a line.
fn printable(names: impl IntoIterator<Item: ToString>) -> Vec<String> {
    let shown = |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    names.into_iter().map(|name| name.to_string().chars().map(shown).collect()).collect()
}

impl ExportOptions {
    /// The whole tree, without names.
    pub fn new() -> Self {
        Self::default()
    }

    /// One name for each feature column.
    #[must_use]
    pub fn feature_names(self, names: impl IntoIterator<Item: ToString>) -> Self {
        Self { features: Some(printable(names)), ..self }
    }

    /// One name for each class, or for each output of a tree that has several.
    #[must_use]
    pub fn class_names(self, names: impl IntoIterator<Item: ToString>) -> Self {
        Self { classes: Some(printable(names)), ..self }
    }

    /// The names of the codes 0, 1, 2, … of one category column.
    #[must_use]
    pub fn category_names(
        mut self,
        column: usize,
        names: impl IntoIterator<Item: ToString>,
    ) -> Self {
        self.categories.insert(column, printable(names));
        self
    }

    /// Shows the nodes at this depth as if they were leaves, marked with "…".
    #[must_use]
    pub fn max_depth(self, depth: usize) -> Self {
        Self { max_depth: Some(depth), ..self }
    }

    /// What holds for the rows that go left, and for those that go right.
    fn conditions(&self, feature: usize, question: &Question) -> [String; 2] {
        let name = self.features.as_ref().map_or(format!("x[{feature}]"), |n| n[feature].clone());
        match *question {
            Question::AtMost { threshold: f64::MAX, missing_left: false } => {
                [format!("{name} is present"), format!("{name} is missing")]
            }
            Question::AtMost { threshold, missing_left } => {
                let mut sides =
                    ["<=", ">"].map(|sign| format!("{name} {sign} {}", exact(threshold)));
                sides[usize::from(!missing_left)].push_str(" or missing");
                sides
            }
            Question::OneOf(ref codes) => {
                let named = |code: &u32| self.categories.get(&feature)?.get(*code as usize);
                let shown =
                    |code| named(code).map_or(code.to_string(), |name| format!("\"{name}\""));
                let list = codes.iter().map(shown).collect::<Vec<_>>().join(", ");
                [format!("{name} in {{{list}}}"), format!("{name} is anything else or missing")]
            }
        }
    }
}

/// The shortest text that reads back as `number`, so that the printed rules are the model's own.
fn exact(number: f64) -> String {
    let is_plain = number == 0.0 || (1e-5..1e16).contains(&number.abs());
    if is_plain { format!("{number}") } else { format!("{number:e}") }
}

/// `number` to six significant digits, but with all those before the point.
fn rounded(number: f64) -> String {
    let digits =
        if (1e5..1e16).contains(&number.abs()) { number.abs().log10() as usize + 1 } else { 5 };
    exact(format!("{number:.digits$e}").parse().unwrap_or(number))
}

/// A node that is shown, with its conditions unless it is shown as a leaf.
struct Shown {
    node: usize,
    depth: usize,
    /// Its parent, and whether it is the right child.
    parent: Option<(usize, bool)>,
    conditions: Option<[String; 2]>,
}

impl<T: LeafTarget> DecisionTreeModel<T> {
    /// The tree as nested rules, one line for each branch and leaf. Thresholds are exact.
    ///
    /// Fails if the number of feature or class names is wrong.
    pub fn export_text(&self, options: &ExportOptions) -> Result<String> {
        let (mut text, mut otherwise) = (String::new(), BTreeMap::new());
        let mut line = |depth: usize, content: String| {
            let beyond = if depth > MOST_INDENTS { format!("[{depth}] ") } else { String::new() };
            text += &format!("{}{beyond}{content}\n", "  ".repeat(depth.min(MOST_INDENTS)));
        };
        for Shown { node, depth, parent, conditions } in self.shown(options)? {
            if let Some(condition) = parent.and_then(|parent| otherwise.remove(&parent)) {
                line(depth - 1, format!("else ({condition}):"));
            }
            if let Some([left, right]) = conditions {
                line(depth, format!("if {left}:"));
                otherwise.insert((node, true), right);
            } else {
                line(depth, self.outcome(node, options));
            }
        }
        Ok(text)
    }

    /// The tree in Graphviz's DOT language.
    ///
    /// Fails if the number of feature or class names is wrong.
    pub fn export_graphviz(&self, options: &ExportOptions) -> Result<String> {
        // Graphviz reads HTML entities even in quoted labels.
        let escaped =
            |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let mut dot = String::from("digraph tree {\n  node [shape=box];\n");
        for Shown { node, parent, conditions, .. } in self.shown(options)? {
            let facts = &self.nodes[node];
            let (first_line, style) = match conditions {
                Some([left, _]) => {
                    (format!("{}\\nweight {}", escaped(&left), rounded(facts.weight)), "solid")
                }
                None => (escaped(&self.outcome(node, options)), "rounded"),
            };
            let impurity = rounded(facts.impurity);
            dot += &format!(
                "  {node} [label=\"{first_line}\\nimpurity {impurity}\", style={style}];\n"
            );
            if let Some((parent, is_right)) = parent {
                let answer = if is_right { "no" } else { "yes" };
                dot += &format!("  {parent} -> {node} [label=\"{answer}\"];\n");
            }
        }
        Ok(dot + "}\n")
    }

    /// The nodes to show, each before its left and then its right subtree.
    fn shown(&self, options: &ExportOptions) -> Result<Vec<Shown>> {
        if let Some(names) = &options.features {
            check::count("feature names", self.n_features(), names.len())?;
        }
        if let Some(names) = &options.classes {
            check::count("class names", self.tree().width(), names.len())?;
        }
        let (links, mut shown, mut stack) = (self.tree().links(), Vec::new(), vec![(0, 0, None)]);
        while let Some((node, depth, parent)) = stack.pop() {
            let mut conditions = None;
            if let Node::Split { feature, question } = &self.tree().nodes[node]
                && options.max_depth != Some(depth)
            {
                conditions = Some(options.conditions(*feature as usize, question));
                stack.extend(
                    [1, 0].map(|side| (links[node] + side, depth + 1, Some((node, side == 1)))),
                );
            }
            shown.push(Shown { node, depth, parent, conditions });
        }
        Ok(shown)
    }

    fn outcome(&self, node: usize, options: &ExportOptions) -> String {
        let (value, weight) = (&self.nodes[node].value, rounded(self.nodes[node].weight));
        let more = if self.tree().nodes[node].is_leaf() { "" } else { " …" };
        let name = |index: usize| options.classes.as_ref().map(|names| names[index].clone());
        if T::IS_CLASS {
            let class = argmax(value.iter().copied());
            let percent = (1000.0 * value[class]).round() / 10.0;
            let name = name(class).unwrap_or(format!("classes[{class}]"));
            return format!("{name} ({percent}%, weight {weight}){more}");
        }
        let output = |(index, &number): (usize, &f64)| {
            name(index).map_or(String::new(), |name| name + " = ") + &rounded(number)
        };
        let outputs: Vec<_> = value.iter().enumerate().map(output).collect();
        format!("{} (weight {weight}){more}", outputs.join(", "))
    }
}
