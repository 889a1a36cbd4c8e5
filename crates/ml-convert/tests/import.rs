//! Files that LightGBM and XGBoost wrote, whole and damaged. The Python tests try many more kinds.

use ml_convert::{Importer, Onnx};
use ml_core::random::{self, Generator};
use ml_model::{Model, Result, Table};
use ml_testkit::{config, peak_memory};
use rand::RngExt;
use serde_json::Value;

const FILES: [(&str, &str); 2] = [
    ("lightgbm", include_str!("reference/lightgbm.txt")),
    ("xgboost", include_str!("reference/xgboost.json")),
];

fn import(text: impl AsRef<[u8]>) -> Result<Model> {
    Model::from_bytes(&Importer::new().from_bytes(text.as_ref())?.model.to_bytes()?)
}

#[test]
fn predictions_are_those_of_the_origin_however_the_file_was_saved() {
    let expected: Value = include_str!("reference/expected.json").parse().unwrap();
    let rows: Vec<usize> = serde_json::from_value(expected["rows"].clone()).unwrap();
    let table = ml_data::examples::penguins().select(&rows).unwrap();
    for (library, text) in FILES {
        let theirs: Vec<Vec<f64>> = serde_json::from_value(expected[library].clone()).unwrap();
        for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let model = import(text).unwrap();
            let ours = model.predict(&table).unwrap().probabilities().unwrap().transpose();
            assert_eq!((model.name(), model.classes().unwrap().concat()), (library, "012".into()));
            assert!(
                ours.iter().zip(theirs.concat()).all(|(a, b)| (a - b).abs() < 1e-6),
                "{library}"
            );
        }
    }
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for (library, text) in FILES {
        // A model without names of categories ends with its parameters.
        let ends = text.find("end of parameters").map_or(0..0, |at| at + 17..at + 37);
        for length in (0..text.trim_end().len()).filter(|length| !ends.contains(length)) {
            assert!(import(&text[..length]).is_err(), "{library} at {length}");
        }
    }
}

/// Changes a number, or removes or repeats a stretch.
fn damage(text: &mut Vec<u8>, generator: &mut Generator) {
    const NUMBERS: [&str; 10] =
        ["0", "1", "-1", "2", "255", "4294967295", "9223372036854775807", "1e39", "nan", "inf"];
    let place = generator.random_range(0..text.len());
    let digits = text[place..].iter().position(u8::is_ascii_digit).map_or(place, |at| place + at);
    let end = text.len().min(place + generator.random_range(1..40));
    let (removed, added) = match generator.random_range(0..6) {
        0 => (place..end, Vec::new()),
        1 => (place..place, text[place..end].to_vec()),
        2 => (place..place + 1, vec![generator.random()]),
        _ => (digits..digits + 1, NUMBERS[generator.random_range(0..NUMBERS.len())].into()),
    };
    text.splice(removed, added);
}

/// Whether it was imported.
fn exercise(text: &[u8], table: &Table) -> bool {
    let Ok(imported) = Importer::new().from_bytes(text) else { return false };
    let model = Model::from_bytes(&imported.model.to_bytes().unwrap()).unwrap();
    if let Ok(shares) = model.predict(table).and_then(|own| own.probabilities()) {
        assert!(shares.iter().all(|share| (0.0..=1.0).contains(share)));
    }
    drop((model.explain(table), Onnx::of(&model)));
    true
}

#[test]
fn fuzz_imports_never_panic_or_claim_much_memory() {
    let table = ml_data::examples::penguins().select(&[0, 3, 200]).unwrap();
    for (library, text) in FILES {
        let mut imported = 0;
        let peak = peak_memory(|| {
            for case in 0..config(1500).cases {
                let (mut text, mut generator) =
                    (text.as_bytes().to_vec(), random::stream(0, case.into()));
                (0..generator.random_range(1..4)).for_each(|_| damage(&mut text, &mut generator));
                imported += usize::from(exercise(&text, &table));
            }
        });
        assert!(imported > 0 && peak < 64 << 20, "{library}: {imported} imported, {peak} bytes");
    }
}
