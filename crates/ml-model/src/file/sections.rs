//! The payload of format 2: a list of named sections, to which later releases can add.

use ml_catalog::codec::{self, Named};
use ml_core::{Error, Result, check};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::Contents;

/// A section whose name starts so affects no prediction, and a release that does not know it passes over it.
const INFORMATIVE: &str = "about.";
/// The version of every section so far.
const VERSION: u32 = 1;

pub(super) fn write(contents: &Contents) -> Result<Vec<u8>> {
    fn encoded(value: Option<impl Serialize>) -> Result<Option<Vec<u8>>> {
        value.as_ref().map(codec::encode).transpose()
    }
    let sections = [
        ("schema", encoded(Some(&contents.schema))?),
        ("targets", encoded(Some((contents.task, &contents.targets)))?),
        ("costs", encoded(contents.costs.as_ref())?),
        ("class_shares", encoded(contents.class_shares.as_ref())?),
        ("prior_shift", encoded(contents.prior_shift.as_ref())?),
        ("group", encoded(contents.group.as_ref())?),
        ("forecast", encoded(contents.plan.as_ref())?),
        ("about.unit_costs", encoded(contents.unit_costs)?),
        ("about.training", encoded(contents.trained.as_ref())?),
        ("about.members", encoded(Some(&contents.members))?),
        ("about.importances", encoded(contents.importances.as_ref())?),
        ("about.columns", encoded(contents.profiles.as_ref())?),
        ("about.errors", encoded(Some(&contents.calibrations).filter(|own| !own.is_empty()))?),
        ("model", encoded(Some(&contents.node))?),
    ];
    let present = sections.iter().filter_map(|(name, bytes)| {
        Some(Named { name, version: VERSION, contents: bytes.as_ref()? })
    });
    codec::encode(&present.collect::<Vec<_>>())
}

/// The sections that have not been read yet.
struct Sections<'a>(Vec<Named<'a>>);

impl Sections<'_> {
    fn optional<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let found: Vec<_> =
            self.0.extract_if(.., |own| own.name == name && own.version == VERSION).collect();
        check::saved(found.len() < 2, "a section is there twice")?;
        found.first().map(|section| codec::decode(section.contents)).transpose()
    }

    fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let missing = |left: &Self| match left.0.iter().find(|own| own.name == name) {
            Some(newer) => unknown(newer),
            None => Error::Damaged(format!("it has no section {name:?}")),
        };
        self.optional(name)?.ok_or_else(|| missing(self))
    }
}

fn unknown(Named { name, version, .. }: &Named<'_>) -> Error {
    codec::needs(format_args!("a newer release, for version {version} of the section {name:?}"))
}

pub(super) fn read(payload: &[u8]) -> Result<Contents> {
    let mut sections = Sections(codec::decode(payload)?);
    let (task, targets) = sections.required("targets")?;
    // A build without trees can still predict.
    let calibrations = match sections.optional("about.errors") {
        Err(Error::Unsupported(_)) => Vec::new(),
        other => other?.unwrap_or_default(),
    };
    let contents = Contents {
        calibrations,
        costs: sections.optional("costs")?,
        class_shares: sections.optional("class_shares")?,
        prior_shift: sections.optional("prior_shift")?,
        group: sections.optional("group")?,
        plan: sections.optional("forecast")?,
        unit_costs: sections.optional("about.unit_costs")?,
        trained: sections.optional("about.training")?,
        members: sections.optional("about.members")?.unwrap_or_default(),
        importances: sections.optional("about.importances")?,
        profiles: sections.optional("about.columns")?,
        ..Contents::new(task, sections.required("schema")?, targets, sections.required("model")?)
    };
    let needed = sections.0.iter().find(|own| !own.name.starts_with(INFORMATIVE));
    needed.map_or(Ok(contents), |section| Err(unknown(section)))
}
