use ml_testkit::with_threads;
use ml_workflow::output::write_atomically;
use ml_workflow::{Model, Trainer};

use crate::penguins;

#[test]
fn the_file_is_the_same_on_any_number_of_threads() {
    let bytes = || Trainer::new("sex").train(&penguins()).unwrap().model.to_bytes().unwrap();
    assert_eq!(with_threads(1, bytes), with_threads(3, bytes));
}

fn small_file() -> Vec<u8> {
    Trainer::new("species").model("logistic").train(&penguins()).unwrap().model.to_bytes().unwrap()
}

/// Makes both checksums right again, as a newer version would.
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
