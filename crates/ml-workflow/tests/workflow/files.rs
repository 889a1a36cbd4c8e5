use ml_testkit::with_threads;
use ml_workflow::{
    Column, ColumnType, Model, Result, Table, Task, Trainer, models, write_atomically,
};
use rand::RngExt;

use crate::penguins;

#[test]
fn every_model_predicts_the_same_after_saving() -> Result<()> {
    let table = penguins();
    for info in models() {
        for (task, _) in
            info.tasks.into_iter().filter(|task| [Task::Classify, Task::Regress].contains(&task.0))
        {
            let target = if task == Task::Classify { "sex" } else { "body_mass_g" };
            let model = Trainer::new(target)
                .model(info.name)
                .without_cross_validation()
                .train(&table)?
                .model;
            let loaded = Model::from_bytes(&model.to_bytes()?)?;
            let (before, after) = (model.predict(&table)?, loaded.predict(&table)?);
            assert_eq!(before.probabilities(0), after.probabilities(0), "{}", info.name);
            assert_eq!(before.numbers(0), after.numbers(0), "{}", info.name);
        }
    }
    Ok(())
}

#[test]
fn the_file_is_the_same_on_any_number_of_threads() {
    let bytes = || Trainer::new("sex").train(&penguins()).unwrap().model.to_bytes().unwrap();
    assert_eq!(with_threads(1, bytes), with_threads(3, bytes));
}

fn small_file() -> Vec<u8> {
    Trainer::new("species").model("logistic").train(&penguins()).unwrap().model.to_bytes().unwrap()
}

/// Makes both checksums right again, as a newer version or a forger would.
fn reseal(bytes: &mut [u8]) {
    let payload = crc32fast::hash(&bytes[28..]);
    bytes[20..24].copy_from_slice(&payload.to_le_bytes());
    let header = crc32fast::hash(&bytes[..24]);
    bytes[24..28].copy_from_slice(&header.to_le_bytes());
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
    let mut newer = bytes.clone();
    newer[8] += 1;
    reseal(&mut newer);
    assert!(message(&newer).contains("newer version"));
    assert!(
        message(b"species,island,bill_length_mm,bill_depth_mm\n").contains("not an ml-rs model")
    );
}

#[test]
fn damage_behind_a_right_checksum_never_panics() {
    let (bytes, table) = (small_file(), penguins().select(&[0, 3, 200]).unwrap());
    let mut refused = 0;
    for place in 28..bytes.len() {
        for byte in [0, 1, bytes[place].wrapping_add(1), 252] {
            let mut forged = bytes.clone();
            forged[place] = byte;
            reseal(&mut forged);
            match Model::from_bytes(&forged) {
                Ok(model) => drop((model.equations(), model.evaluate(&table, None))),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 100);
}

#[test]
fn no_seeded_damage_to_any_kind_of_model_panics() {
    let column = |name, cell: fn(usize) -> String| Column::from_text(name, (0..30).map(cell));
    let table = Table::new(vec![
        column("x", |row| format!("{},5", row * 7 % 11)),
        column("day", |row| format!("{}/01/2024", row + 1)),
        column("town", |row| ["Oslo", "Lima", ""][row % 3].into()),
        column("note", |row| format!("a b{}", row % 2)),
        column("y", |row| (row % 2).to_string()),
    ])
    .unwrap();
    for (seed, info) in (0..).zip(
        models().iter().filter(|info| [Task::Classify, Task::Regress].contains(&info.tasks[0].0)),
    ) {
        let trainer = Trainer::new("y").model(info.name).without_cross_validation();
        let trainer = if info.name == "logistic" {
            trainer.column_type("note", ColumnType::Text)
        } else {
            trainer
        };
        let bytes = trainer.train(&table).unwrap().model.to_bytes().unwrap();
        let mut generator = ml_core::random::stream(seed, 0);
        for _ in 0..200 {
            let mut forged = bytes.clone();
            // Half of the damage goes to the front, where the schema and the sizes are.
            let end = if generator.random() { bytes.len() } else { bytes.len().min(600) };
            for _ in 0..generator.random_range(1..3) {
                let byte = [0, 1, 252, 253, generator.random()][generator.random_range(0..5)];
                forged[generator.random_range(28..end)] = byte;
            }
            reseal(&mut forged);
            if let Ok(model) = Model::from_bytes(&forged) {
                drop((model.equations(), model.treatments()));
                assert!(model.predict(&table).iter().all(|p| p.nrows() == 30), "{}", info.name);
            }
        }
    }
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
