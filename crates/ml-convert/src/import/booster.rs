//! What both libraries' files hold, and how it becomes a model.

use ml_catalog::recoded::{RecodedModel, Recoding};
use ml_catalog::{IntoNode, Node};
use ml_core::{Error, Result, check};
use ml_ensemble::{BoostingClassifierModel, BoostingRegressorModel};
use ml_model::{Column, ColumnType, Field, Levels, Model, Schema, Table, TargetColumn};
use ml_tree::engine::{self, Question, Tree, TreeSum};

use super::Imported;

/// A few bytes of a file could otherwise ask for any amount of memory.
pub(super) const MOST_COLUMNS: usize = 1_000_000;
pub(super) const MOST_CLASSES: usize = 10_000;

/// What the trees add up to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sum {
    Number,
    Logarithm,
    /// The log odds of the second of two classes.
    LogOdds,
    /// A score for each class.
    Scores,
}

#[derive(Debug, Default)]
pub(super) struct Input {
    pub name: String,
    /// The names of its codes, if the file has them.
    pub levels: Option<Vec<String>>,
    /// How the splits so far have read it.
    pub recoding: Option<Recoding>,
}

#[derive(Debug)]
pub(super) struct Booster {
    pub library: &'static str,
    pub columns: Vec<Input>,
    pub has_names: bool,
    pub sum: Sum,
    pub baseline: Vec<f64>,
    /// They take the outputs in turn.
    pub trees: Vec<Tree>,
    pub gains: Vec<(usize, f64)>,
    pub notes: Vec<String>,
}

pub(super) fn damaged(fault: impl ToString) -> Error {
    Error::Damaged(fault.to_string())
}

pub(super) fn unsupported(what: &str, name: &str) -> Error {
    Error::Unsupported(format!(
        "the {what} {name:?} cannot be imported; train with another, or with ml train"
    ))
}

/// The item of a file's `list` at an `index` that the file gives too.
pub(super) fn at<T: Clone>(list: &[T], index: impl TryInto<usize>) -> Result<T> {
    let item = index.try_into().ok().and_then(|index| list.get(index));
    item.cloned().ok_or_else(|| damaged("a tree refers to something that is not there"))
}

/// The question for a column of [codes](Recoding::Codes), in which −1 stands for a missing cell.
pub(super) fn one_of(codes: impl IntoIterator<Item = i64>) -> Question {
    let mut codes: Vec<u32> =
        codes.into_iter().filter_map(|code| code.checked_add(1)?.try_into().ok()).collect();
    codes.sort_unstable();
    codes.dedup();
    Question::OneOf(codes.into())
}

impl Booster {
    pub(super) fn new(
        library: &'static str,
        names: Vec<String>,
        has_names: bool,
        sum: Sum,
        baseline: Vec<f64>,
    ) -> Self {
        let columns = names.into_iter().map(|name| Input { name, ..Input::default() }).collect();
        let (trees, gains, notes) = Default::default();
        Self { library, columns, has_names, sum, baseline, trees, gains, notes }
    }

    /// Records a split of the `feature`, which reads it by the `recoding`.
    pub(super) fn split(&mut self, feature: usize, recoding: Recoding, gain: f64) -> Result<()> {
        let column = self
            .columns
            .get_mut(feature)
            .ok_or_else(|| damaged("a split's column is not there"))?;
        if *column.recoding.get_or_insert(recoding) != recoding {
            return Err(Error::Unsupported(format!(
                "the trees read column {:?} in two different ways",
                column.name
            )));
        }
        self.gains.push((feature, if gain > 0.0 { gain.min(1e100) } else { 0.0 }));
        Ok(())
    }

    pub(super) fn finish(mut self, target: &str, classes: Option<&[String]>) -> Result<Imported> {
        let (width, outputs) = (self.columns.len(), self.baseline.len());
        let fits = (outputs > 1) == (self.sum == Sum::Scores)
            && outputs > 0
            && self.trees.len().is_multiple_of(outputs);
        check::saved(fits && width > 0, "the trees do not match the objective")?;
        let (fields, examples) = self.columns.iter().map(Input::field).collect::<Result<_>>()?;
        let schema = Schema::new(fields, &Table::new(examples)?)?;
        let is_coded = |own: &&Input| own.recoding == Some(Recoding::Codes) && own.levels.is_none();
        let coded: Vec<_> = self.columns.iter().filter(is_coded).map(|own| &own.name).collect();
        if !coded.is_empty() {
            self.notes.push(format!("the file names no categories for {coded:?}, so give the numbers that they had at training"));
        }
        if self.sum == Sum::Scores && outputs == 2 {
            // Two classes have one sum here: the second's score less the first's.
            self.trees.iter_mut().step_by(2).for_each(|tree| tree.scale(-1.0));
            self.baseline = vec![self.baseline[1] - self.baseline[0]];
        }
        let trees = TreeSum::new(width, self.baseline, self.trees)
            .map_err(|_| damaged("the trees' values are out of range"))?;
        let importances = engine::importances(width, self.gains);
        let (mut node, target) = match (self.sum, classes) {
            (Sum::Number | Sum::Logarithm, Some(_)) => {
                return Err(Error::parameter(
                    "the list of classes",
                    "given",
                    "left out, because the model predicts a number",
                ));
            }
            (Sum::Number | Sum::Logarithm, None) => {
                let model = BoostingRegressorModel::imported(
                    trees,
                    importances,
                    self.sum == Sum::Logarithm,
                );
                (model.into_node(), TargetColumn::of_numbers(target))
            }
            (Sum::LogOdds | Sum::Scores, _) => {
                let numbered = Vec::from_iter((0..outputs.max(2)).map(|class| class.to_string()));
                let classes = classes.unwrap_or(&numbered);
                check::count("names, one for each class", numbered.len(), classes.len())?;
                (
                    BoostingClassifierModel::imported(trees, importances)?.into_node(),
                    TargetColumn::of_classes(target, classes)?,
                )
            }
        };
        let recodings: Vec<_> =
            self.columns.iter().map(|own| own.recoding.unwrap_or(Recoding::Same)).collect();
        if recodings.iter().any(|&own| own != Recoding::Same) {
            node = Node::new(RecodedModel(recodings)).then(node)?;
        }
        let model = Model::from_node(schema, node, vec![target])?.with_name(self.library);
        Ok(Imported { model, notes: self.notes })
    }
}

impl Input {
    /// The field that reads it, and a column that the field takes.
    fn field(&self) -> Result<(Field, Column)> {
        let column = Column::from_text(&self.name, [""]);
        let field = match &self.levels {
            Some(names) => Field::categories(
                column.name(),
                Levels::named(names).map_err(|_| {
                    Error::Input(format!(
                        "column {:?} has two categories that differ only by spaces around them",
                        self.name
                    ))
                })?,
            ),
            None => Field::declare(&column, ColumnType::Number)?,
        };
        Ok((field, column))
    }
}
