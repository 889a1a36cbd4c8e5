use ml_catalog::codec::{self, Named};
use ml_model::internal::sealed;
use ml_testkit::with_threads;
use ml_workflow::output::write_atomically;
use ml_workflow::{Distribution, FORMAT_VERSION, Model, Result, Trainer};

use crate::penguins;

#[test]
fn the_file_is_the_same_on_any_number_of_threads() {
    let bytes = || Trainer::new("sex").train(&penguins()).unwrap().model.to_bytes().unwrap();
    assert_eq!(with_threads(1, bytes), with_threads(3, bytes));
}

fn small_file() -> Vec<u8> {
    Trainer::new("species").model("logistic").train(&penguins()).unwrap().model.to_bytes().unwrap()
}

#[test]
fn each_kind_of_damage_is_named() {
    let bytes = small_file();
    let message = |bytes: &[u8]| Model::from_bytes(bytes).unwrap_err().to_string();
    for place in 0..bytes.len() {
        assert!(message(&bytes[..place]).contains("cut short"), "cut at {place}");
        let mut changed = bytes.clone();
        changed[place] ^= 4;
        assert!(message(&changed).contains("changed"), "changed at {place}");
    }
    assert!(message(&sealed(FORMAT_VERSION + 1, &bytes[28..])).contains("newer version"));
    assert!(
        message(b"species,island,bill_length_mm,bill_depth_mm\n").contains("not an ml-rs model")
    );
}

#[test]
fn a_later_releases_section_is_passed_over_only_if_no_prediction_needs_it() -> Result<()> {
    let bytes = small_file();
    let with_section = |name| {
        let mut sections: Vec<Named<'_>> = codec::decode(&bytes[28..])?;
        sections.insert(1, Named { name, version: 1, contents: b"new" });
        Model::from_bytes(&sealed(FORMAT_VERSION, &codec::encode(&sections)?))
    };
    assert_eq!(with_section("about.author")?.to_bytes()?, bytes);
    assert!(with_section("rounding").unwrap_err().to_string().contains("a newer release"));
    assert!(with_section("schema").unwrap_err().to_string().contains("twice"));
    Ok(())
}

#[test]
fn the_file_records_its_training_and_each_column() -> Result<()> {
    let model = Model::from_bytes(&small_file())?;
    let trained = model.trained().unwrap();
    assert_eq!((&*trained.release, trained.rows), (env!("CARGO_PKG_VERSION"), Some(344)));
    assert!(trained.metric.as_deref() == Some("log_loss") && trained.estimate.unwrap() < 0.1);
    let profile = |name| {
        &model.profiles().unwrap()
            [model.fields().iter().position(|own| own.name() == name).unwrap()]
    };
    assert_eq!(
        profile("island").distribution,
        Distribution::Levels(
            [(0, 168.0), (1, 124.0), (2, 52.0)]
                .map(|(code, rows)| (code, (rows / 344.0_f64) as f32))
                .into()
        )
    );
    let (mass, Distribution::Quantities(marks)) =
        (profile("body_mass_g"), &profile("body_mass_g").distribution)
    else {
        panic!()
    };
    assert_eq!(
        (mass.missing, marks[0].0, marks[marks.len() - 1]),
        (2.0 / 344.0, 2700.0, (6300.0, 1.0))
    );
    assert!(
        marks.iter().any(|&(value, share)| value == 4050.0 && (share - 0.51).abs() < 0.01),
        "{marks:?}"
    );
    Ok(())
}

#[cfg(unix)]
#[test]
fn writing_keeps_links_and_permissions_and_leaves_no_draft() -> std::io::Result<()> {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir()?;
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    fs::write(&file, "old")?;
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640))?;
    symlink(&file, &link)?;
    write_atomically(&link, b"new").unwrap();
    assert_eq!(fs::read(&file)?, b"new");
    assert_eq!(fs::metadata(&file)?.permissions().mode() & 0o777, 0o640);
    assert!(link.is_symlink() && fs::read_dir(&folder)?.count() == 2);
    Ok(())
}
