//! A learner of the catalog with its settings, which are changed by name.

use std::any::{Any, TypeId};
use std::sync::LazyLock;

use ml_core::random::DEFAULT_SEED;
use ml_core::settings::{Parameter, Setting, Settings, Value};
use ml_core::{Abilities, Error, Learner, Result};

use crate::any_learner::AnyLearner;
use crate::entry::{Configured, Entry, Task};
use crate::outcome::Form;

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(crate::list::entries);
static CUSTOM: LazyLock<Entry> = LazyLock::new(|| {
    let forms = |own: &dyn Any| own.downcast_ref::<AnyLearner>().cloned().into_iter().collect();
    Entry::new::<AnyLearner>(None, forms).named("custom", "")
});

/// scikit-learn's names for the settings that Rust spells otherwise.
const ALIASES: [(&str, &str); 2] = [("C", "c"), ("random_state", "seed")];

fn field_name(name: &str) -> &str {
    ALIASES.iter().find(|alias| alias.0.eq_ignore_ascii_case(name)).map_or(name, |alias| alias.1)
}

/// A learner or step of the catalog with its settings.
///
/// ```
/// use ml_catalog::{Algorithm, Form, ml_core::settings::{Settings, Value}};
///
/// let mut forest = Algorithm::for_form("forest", Form::Numbers)?;
/// forest.set("n_estimators", &Value::Integer(500))?;
/// assert_eq!(forest, Algorithm::of(ml_ensemble::RandomForestRegressor::new().n_estimators(500)));
/// # Ok::<(), ml_catalog::prelude::Error>(())
/// ```
#[derive(Debug)]
pub struct Algorithm {
    entry: &'static Entry,
    settings: Box<dyn Configured>,
}

impl Algorithm {
    /// Every learner and step, at its defaults.
    pub fn all() -> impl Iterator<Item = Self> {
        ENTRIES
            .iter()
            .filter_map(|entry| Some(Self { entry, settings: entry.defaults.as_ref()?.copy() }))
    }

    /// A learner of the catalog with the settings that it has.
    ///
    /// # Panics
    ///
    /// If its type has no line in the catalog. For such a learner there is [`custom`](Self::custom).
    pub fn of<L: Settings + std::fmt::Debug + Clone + PartialEq + Any + Send + Sync>(
        learner: L,
    ) -> Self {
        let entry = ENTRIES.iter().find(|entry| entry.type_id == TypeId::of::<L>());
        Self { entry: entry.expect("the learner is in the catalog"), settings: Box::new(learner) }
    }

    /// Any other learner or pipeline, under the name `custom` and without settings.
    pub fn custom(learner: AnyLearner) -> Self {
        Self { entry: &CUSTOM, settings: Box::new(learner) }
    }

    /// Every learner that the command line calls `name`, at its defaults.
    pub fn named(name: &str) -> Result<Vec<Self>> {
        let word = Value::parse(name);
        let found: Vec<_> =
            Self::all().filter(|own| own.entry.name.is_some_and(|n| word.is_word(n))).collect();
        if found.is_empty() {
            let names: Vec<_> = models().iter().map(|model| model.name).collect();
            return Err(Error::unknown_name("model", name, &names));
        }
        Ok(found)
    }

    /// The learner called `name` that [fits](Self::fits) a target of this form.
    pub fn for_form(name: &str, form: Form) -> Result<Self> {
        Self::among(&Self::named(name)?, form)
    }

    /// The first of some learners of one name that [fits](Self::fits) a target of this form.
    pub fn among(named: &[Self], form: Form) -> Result<Self> {
        named.iter().find(|own| own.fits(form)).cloned().ok_or_else(|| {
            let (name, task) =
                named.first().map_or(("", ""), |own| (own.name(), own.task().name()));
            Error::parameter(
                "the model",
                name,
                format!("one that fits this target; the task of {name} is {task}"),
            )
        })
    }

    /// What the catalog says about it.
    pub fn entry(&self) -> &'static Entry {
        self.entry
    }

    /// Its name on the command line, or else that of its type.
    pub fn name(&self) -> &'static str {
        self.entry.name.unwrap_or(self.entry.short_name())
    }

    /// Its settings, if they have this type.
    pub fn downcast_ref<L: Any>(&self) -> Option<&L> {
        (&*self.settings as &dyn Any).downcast_ref()
    }

    /// A learner for each form of target that it takes whole, the simplest first.
    pub fn learners(&self) -> Vec<AnyLearner> {
        (self.entry.forms)(&*self.settings)
    }

    /// The learner for a target of this form, if it takes that whole.
    pub fn learner(&self, form: Form) -> Option<AnyLearner> {
        self.learners().into_iter().find(|learner| learner.form() == form)
    }

    /// Whether it takes a target of this form, whole or a [part at a time](Form::simpler).
    pub fn fits(&self, form: Form) -> bool {
        self.learners().iter().any(|learner| [form, form.simpler()].contains(&learner.form()))
    }

    /// What it does.
    pub fn task(&self) -> Task {
        self.entry.task.unwrap_or_else(|| match self.learners()[0].form().simpler() {
            Form::Numbers => Task::Regress,
            Form::Classes => Task::Classify,
            _ => Task::Reduce,
        })
    }

    /// What it takes at its current settings.
    pub fn abilities(&self) -> Abilities {
        self.learners()[0].abilities()
    }

    /// Whether it has a setting called `name`.
    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Its seed, or the default one if it draws nothing at random.
    pub fn seed(&self) -> u64 {
        self.get("seed").as_ref().and_then(u64::from_value).unwrap_or(DEFAULT_SEED)
    }

    /// Its settings as the command line spells them.
    pub fn parameters(&self) -> Vec<Setting> {
        let mut settings = self.settings();
        settings.iter_mut().filter(|own| own.name == "c").for_each(|own| own.name = "C");
        settings
    }

    /// The default of the setting called `name`.
    pub fn default_of(&self, name: &str) -> Option<Value> {
        self.entry.defaults.as_ref()?.get(field_name(name))
    }

    /// The setting called `name`.
    pub fn setting(&self, name: &str) -> Option<Setting> {
        let name = Value::parse(field_name(name));
        self.settings().into_iter().find(|setting| name.is_word(setting.name))
    }

    /// Puts the settings that the others leave without an effect back to their defaults, which a fit insists on.
    pub fn reset_unused(&mut self) -> Result<()> {
        let unused = self.settings().into_iter().filter(|setting| setting.unmet_need.is_some());
        for Setting { name, .. } in unused {
            self.default_of(name).map_or(Ok(()), |default| self.set(name, &default))?;
        }
        Ok(())
    }
}

impl Settings for Algorithm {
    fn settings(&self) -> Vec<Setting> {
        self.settings.settings()
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        self.settings.set(field_name(name), value)
    }

    fn get(&self, name: &str) -> Option<Value> {
        self.settings.get(field_name(name))
    }
}

impl Clone for Algorithm {
    fn clone(&self) -> Self {
        Self { entry: self.entry, settings: self.settings.copy() }
    }
}

impl PartialEq for Algorithm {
    fn eq(&self, other: &Self) -> bool {
        self.settings.equals(&*other.settings)
    }
}

/// A model that can be asked for by name.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ModelInfo {
    /// Its name.
    pub name: &'static str,
    /// What it is, in a line.
    pub summary: &'static str,
    /// The tasks that it does, each with its parameters at their defaults.
    pub tasks: Vec<(Task, Vec<Setting>)>,
}

/// Every model that can be asked for by name. Those with a target come first.
pub fn models() -> Vec<ModelInfo> {
    let mut models: Vec<ModelInfo> = Vec::new();
    for algorithm in Algorithm::all() {
        let &Entry { name: Some(name), summary, .. } = algorithm.entry else { continue };
        let task = (algorithm.task(), algorithm.parameters());
        match models.iter_mut().find(|model| model.name == name) {
            Some(model) => model.tasks.push(task),
            None => models.push(ModelInfo { name, summary, tasks: vec![task] }),
        }
    }
    models.sort_by_key(|model| {
        Some(model.tasks[0].0).filter(|task| !task.has_target()).map(|task| task as u8)
    });
    models
}
