//! The table in `docs/learners.md` is made from the catalog and from each learner's declared abilities.

use std::any::type_name;
use std::fs;

use ml_catalog::{Algorithm, Task};
use ml_core::{Abilities, Learner};
use ml_ensemble::*;
use ml_linear::Ridge;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/learners.md");
const HEADER: &str = "\
| Learner | Crate | scikit-learn | `--model` | Task | Missing | Categories | Sparse | Weights | Several targets |
|---|---|---|---|---|:-:|:-:|:-:|:-:|:-:|
";

struct Row {
    /// With its path and its type parameters.
    learner: &'static str,
    scikit_learn: &'static str,
    command: Option<&'static str>,
    task: &'static str,
    /// `None` if they are those of the learners that it is made of.
    abilities: Option<Abilities>,
    several_targets: bool,
}

impl Row {
    fn of<L: Learner>(learner: L, scikit_learn: &'static str, task: Task) -> Self {
        Self {
            learner: type_name::<L>(),
            scikit_learn,
            command: None,
            task: task.name(),
            abilities: Some(learner.abilities()),
            several_targets: false,
        }
    }

    fn several(self) -> Self {
        Self { several_targets: true, ..self }
    }

    fn wrapping(self) -> Self {
        Self { abilities: None, ..self }
    }

    fn path(&self) -> impl Iterator<Item = &'static str> {
        self.learner.split('<').next().unwrap().split("::")
    }

    fn line(&self) -> String {
        let code = |text: &str| if text.is_empty() { String::new() } else { format!("`{text}`") };
        let tick = |has: bool| if has { "✓" } else { "" };
        let takes = match &self.abilities {
            Some(own) => [own.missing_values, own.categories, own.sparse, own.weights].map(tick),
            None => ["↑"; 4],
        };
        format!(
            "| {} | `{}` | {} | {} | {} | {} | {} |\n",
            code(self.path().last().unwrap()),
            self.path().next().unwrap().replace('_', "-"),
            code(self.scikit_learn),
            code(self.command.unwrap_or_default()),
            self.task,
            takes.join(" | "),
            tick(self.several_targets),
        )
    }
}

/// Steps without a name on the command line have a page of their own.
fn in_the_catalog() -> Vec<Row> {
    let row = |algorithm: Algorithm| {
        let entry = algorithm.entry();
        let is_learner =
            entry.name.is_some() || entry.task.is_some() || algorithm.task().has_target();
        is_learner.then(|| Row {
            learner: entry.type_name,
            scikit_learn: entry.scikit_learn,
            command: entry.name,
            task: if entry.name.is_none() && entry.task.is_some() {
                "search"
            } else {
                algorithm.task().name()
            },
            abilities: (!entry.type_name.contains('<')).then(|| algorithm.abilities()),
            several_targets: algorithm.learners().len() > 1,
        })
    };
    Algorithm::all().filter_map(row).collect()
}

/// Those that are made of learners of the user's choice.
fn wrappers() -> Vec<Row> {
    use Task::{Classify, Regress};
    let (tree, line) = (DecisionTreeClassifier::new, Ridge::new);
    let bagging = Row::of(BaggingRegressor::new(line()), "Bagging…", Regress);
    let voting = Row::of(VotingRegressor::new((line(), line())), "Voting…", Regress);
    let stacking = Row::of(StackingRegressor::new((line(), line()), line()), "Stacking…", Regress);
    let wrappers = [
        Row::of(OneVsRestClassifier::new(tree()), "OneVsRestClassifier", Classify),
        Row::of(OneVsOneClassifier::new(tree()), "OneVsOneClassifier", Classify),
        Row::of(MultiOutputClassifier::new(tree()), "MultiOutputClassifier", Classify).several(),
        Row::of(MultiOutputRegressor::new(line()), "MultiOutputRegressor", Regress).several(),
        Row::of(ClassifierChain::new(tree()), "ClassifierChain", Classify).several(),
        Row::of(ml_eval::Calibrated::new(tree()), "CalibratedClassifierCV", Classify),
    ];
    let of_either_task = [bagging, voting, stacking].map(|row| Row { task: "either", ..row });
    of_either_task.into_iter().chain(wrappers).map(Row::wrapping).collect()
}

#[test]
fn the_manual_lists_every_learner() {
    let mut rows = in_the_catalog();
    rows.extend(wrappers());
    rows.sort_by_key(|row| row.path().next());
    let table = HEADER.to_owned() + &rows.iter().map(Row::line).collect::<String>();

    let page = fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let start = page.find("| Learner | Crate |").unwrap();
    let end = start + page[start..].find("\n\n").unwrap() + 1;
    if page[start..end] != table {
        assert!(std::env::var_os("ML_RS_WRITE").is_some(), "ML_RS_WRITE=1 updates {PAGE}");
        fs::write(PAGE, [&page[..start], &table, &page[end..]].concat()).unwrap();
    }
}
