//! What holds for every line of the catalog, and for kinds of one's own.

use ml_catalog::codec::{self, Reader};
use ml_catalog::prelude::*;
use ml_catalog::{Algorithm, IntoNode, Kind, Node, Outcome};
use ml_core::settings::{Settings, Value};
use ml_core::{Model, Samples};
use ml_testkit::Problem;
use serde::{Deserialize, Serialize};

#[test]
fn every_line_takes_some_target_and_names_are_described_once() {
    assert!(Algorithm::all().all(|algorithm| !algorithm.learners().is_empty()));
    assert!(ml_catalog::models().iter().all(|model| !model.summary.is_empty()));
}

#[test]
fn a_setting_whose_need_is_unmet_is_refused_by_every_fit() -> Result<()> {
    let problem = Problem::new(1, 40, 3, 2);
    let outcomes = [
        Outcome::Numbers(Numbers::new(problem.numbers.clone())?),
        Outcome::Classes(Classes::new(problem.classes.clone(), 2)?),
        Outcome::PartialClasses(ml_core::PartialClasses::new(
            problem.classes.iter().copied().map(Some).collect(),
            2,
        )?),
        Outcome::None(ml_core::NoTarget),
    ];
    let mut n_tried = 0;
    for algorithm in Algorithm::all() {
        for setting in algorithm.settings().iter().filter(|setting| setting.unmet_need.is_some()) {
            let mut changed = algorithm.clone();
            let value = [Value::Number(0.75), Value::Integer(7)]
                .into_iter()
                .find(|own| changed.set(setting.name, own).is_ok());
            assert!(value.is_some(), "{}", setting.name);
            let learner = &changed.learners()[0];
            let outcome = outcomes.iter().find(|own| own.form() == learner.form()).unwrap();
            let refusal = learner
                .learn(&Samples::new(&problem.x, outcome.clone())?, &Context::new())
                .unwrap_err();
            assert!(
                refusal.to_string().contains("would have no effect"),
                "{}: {refusal}",
                algorithm.name()
            );
            changed.reset_unused()?;
            assert_eq!(changed, algorithm);
            n_tried += 1;
        }
    }
    assert!(n_tried > 10);
    Ok(())
}

#[test]
fn no_output_of_a_step_moves_with_a_column_outside_its_source() -> Result<()> {
    let problem = Problem::new(2, 60, 4, 2);
    let data =
        Samples::new(&problem.x, Outcome::Classes(Classes::new(problem.classes.clone(), 2)?))?;
    for algorithm in
        Algorithm::all().filter(|own| own.entry().task.is_none() && !own.task().has_target())
    {
        let step = algorithm.learners()[0].learn(&data, &Context::new())?;
        let (before, sources) = (step.outputs(data.x())?, step.sources());
        assert_eq!(sources.len(), before.ncols(), "{}", algorithm.name());
        for column in 0..4 {
            let raised = problem.x.map_with_location(|_, j, cell| cell + f64::from(j == column));
            let change = step.outputs((&raised).into())? - &before;
            for (j, (source, change)) in sources.iter().zip(change.column_iter()).enumerate() {
                let is_true = match source.function {
                    _ if step.output_kinds().get(j).is_term() => true,
                    _ if !source.columns.contains(&column) => change.amax() == 0.0,
                    ml_core::Function::Same => {
                        change.add_scalar(-source.scale.recip()).amax() < 1e-9
                    }
                    ml_core::Function::Rising(_) => change.min() >= 0.0,
                    _ => true,
                };
                assert!(is_true, "{}: {source:?}", algorithm.name());
            }
        }
    }
    Ok(())
}

macro_rules! constant {
    ($($type:ident { $($field:ident),+ })+) => {$(
        #[derive(Serialize, Deserialize)]
        struct $type { $($field: f64),+ }

        impl Model for $type {
            fn n_features(&self) -> usize {
                1
            }
        }

        impl Regressor for $type {
            fn values(&self, x: Features<'_>) -> Result<Vec<f64>> {
                Ok(vec![0.0 $(+ self.$field)+; x.nrows()])
            }
        }
    )+};
}
constant!(Old { value } New { value, offset } Newer { value });

ml_catalog::node!(Old as "test/Constant");
ml_catalog::node!(New as "test/Constant" {
    const VERSION: u32 = 2;

    fn upgrade(_: u32, saved: &mut Reader<'_>) -> Result<Self> {
        Ok(Self { value: saved.read()?, offset: 0.0 })
    }
});
ml_catalog::node!(Newer as "test/Constant" { const VERSION: u32 = 3; });

#[test]
fn a_kind_of_ones_own_opens_once_registered_and_can_gain_a_field() -> Result<()> {
    let old = codec::encode(&Old { value: 7.0 }.into_node())?;
    assert!(
        matches!(codec::decode::<Node>(&old), Err(Error::Unsupported(why)) if why.contains(Old::NAME))
    );
    ml_catalog::register::<New>()?;
    assert!(ml_catalog::register::<Old>().is_err());
    assert_eq!(codec::decode::<Node>(&old)?.values((&dmatrix![0.0]).into())?, [7.0]);
    let newer = codec::decode::<Node>(&codec::encode(&Newer { value: 7.0 }.into_node())?);
    assert!(newer.unwrap_err().to_string().contains("a newer release"));
    Ok(())
}

#[test]
fn endless_nesting_is_an_error() -> Result<()> {
    let mut bytes =
        codec::encode(&ml_eval::DummyRegressor::new().fit(&dmatrix![0.0], &[1.0])?.into_node())?;
    for _ in 0..5000 {
        bytes = codec::encode(&codec::Named { name: "Indicators", version: 1, contents: &bytes })?;
    }
    assert!(matches!(codec::decode::<Node>(&bytes), Err(Error::Damaged(_))));
    Ok(())
}
