//! Damage behind right checksums, to a file of every kind. `cargo xtask properties fuzz_` runs it for long.

use ml_core::random::{self, Generator};
use ml_testkit::{config, peak_memory};
use rand::RngExt;

use ml_model::internal::sealed;
use ml_workflow::{FORMAT_VERSION, Model, Table, Task};

use super::HEADER_BYTES;
use super::samples::{FRESH, history, queries, saved};

const MOST_MEMORY: u64 = 64 << 20;

/// Changes, adds, removes or repeats a few bytes.
fn damage(payload: &mut Vec<u8>, generator: &mut Generator) {
    const NUMBERS: [f64; 7] = [f64::NAN, f64::INFINITY, f64::MAX, f64::MIN, 5e-324, 0.0, -1.0];
    // The schema and the sizes are at the front, and the outermost model's last fields at the end.
    let (length, near) = (payload.len(), generator.random_range(0..payload.len().min(600)));
    let place =
        [near, length - 1 - near, generator.random_range(0..length)][generator.random_range(0..3)];
    let other = generator.random_range(0..length);
    // From 251 on, a byte announces an integer of two, four or eight bytes.
    let (removed, added): (usize, Vec<u8>) = match generator.random_range(0..8) {
        0 => (1, vec![[0, 1, 2, 251, 252, 253][generator.random_range(0..6)]]),
        1 => (1, vec![payload[place].wrapping_add([1, 255][generator.random_range(0..2)])]),
        2 => (1, vec![generator.random()]),
        3 => (1, [&[252][..], &(u32::MAX >> generator.random_range(0..12)).to_le_bytes()].concat()),
        4 => (1, [&[253][..], &(u64::MAX >> generator.random_range(0..34)).to_le_bytes()].concat()),
        5 => (8, NUMBERS[generator.random_range(0..NUMBERS.len())].to_le_bytes().to_vec()),
        6 => ([1, 8, 9][generator.random_range(0..3)], vec![payload[place].wrapping_sub(1)]),
        _ => (generator.random_range(0..9), payload[other..length.min(other + 8)].to_vec()),
    };
    payload.splice(place..length.min(place + removed), added);
}

/// Does all that the commands do with a model. Whether the file loaded.
fn exercise(file: &[u8], queries: &Table) -> bool {
    let Ok(model) = Model::from_bytes(file) else { return false };
    drop((model.equations(), model.treatments(), model.to_bytes()));
    drop(model.plan().map(|_| model.forecast(&history())));
    if let Ok(predictions) = model.predict(queries) {
        // A pipeline of preprocessing steps alone may give a missing cell, as any such step may.
        let is_steps = model.task() == Task::Reduce && model.name() == "custom";
        let is_sound = |output: &f64| output.is_finite() || is_steps && output.is_nan();
        assert!(predictions.outputs.iter().all(is_sound), "an output is not finite");
        assert_eq!(predictions.nrows(), queries.nrows());
        predictions.targets().for_each(|own| drop((own.labels(), own.numbers())));
        drop(predictions.structure());
    }
    true
}

#[test]
fn fuzz_model_files_never_panic_or_claim_much_memory() {
    let old = saved(1)
        .into_iter()
        .map(|(path, _)| (format!("{path:?}"), 1, std::fs::read(path).unwrap()));
    let new =
        FRESH.iter().map(|(name, model)| (name.clone(), FORMAT_VERSION, model.to_bytes().unwrap()));
    let (files, queries) = (Vec::from_iter(old.chain(new)), queries());
    let outcomes = ml_core::parallel::try_map(files.len(), |index| {
        let ((path, version, bytes), mut loaded, mut fault) = (&files[index], 0, None);
        let peak = peak_memory(|| {
            for case in 0..config(200).cases {
                let mut generator = random::stream(index as u64, case.into());
                let mut payload = bytes[HEADER_BYTES..].to_vec();
                for _ in 0..[1, 1, 2, 3][generator.random_range(0..4)] {
                    damage(&mut payload, &mut generator);
                }
                match std::panic::catch_unwind(|| exercise(&sealed(*version, &payload), &queries)) {
                    Ok(opened) => loaded += usize::from(opened),
                    Err(_) => return fault = Some(format!("{path:?}, case {case}")),
                }
            }
        });
        let greedy = (peak > MOST_MEMORY).then(|| format!("{path:?} claimed {peak} bytes"));
        let idle = (loaded == 0).then(|| format!("{path:?} never loaded"));
        Ok(fault.or(greedy).or(idle))
    });
    let faults: Vec<_> = outcomes.unwrap().into_iter().flatten().collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
