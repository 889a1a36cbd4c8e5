//! What a saved model tells: reasons, intervals, drift and slices.

use crate::Folder;

#[test]
fn contributions_add_up_in_json_and_reasons_read_as_sentences() {
    let folder = Folder::new();
    folder.text("train penguins.csv --target body_mass_g --model forest -o m.model");
    let own = folder.json("explain m.model penguins.csv --top 2 --keep year");
    let parts =
        own["contributions"].as_object().unwrap().values().map(|list| list[7].as_f64().unwrap());
    let sum = own["base"][7].as_f64().unwrap() + parts.sum::<f64>();
    assert!((sum - own["columns"]["prediction"][7].as_f64().unwrap()).abs() < 1e-6);
    assert_eq!(
        (own["rows"].as_u64(), own["reasons"][343].as_array().unwrap().len()),
        (Some(344), 2)
    );
    let words = folder.text("explain m.model penguins.csv --top 2");
    assert!(
        words.starts_with("prediction,reason_1,reason_2\n")
            && words.contains("species = Adelie lowers body_mass_g by")
    );
    assert!(
        folder
            .text("explain m.model penguins.csv")
            .starts_with("prediction,base,contribution_species,")
    );

    let bounds = &folder.json("predict m.model penguins.csv --interval 0.9")["columns"];
    assert!(
        ["lower", "prediction", "upper"]
            .map(|name| bounds[name][0].as_f64())
            .is_sorted_by(|a, b| a < b)
    );
}

#[test]
fn an_evaluation_has_the_estimate_costs_coverage_and_slices() {
    let folder = Folder::new();
    folder.write("costs.csv", "true,female,male\nfemale,0,1\nmale,4,0\n");
    folder.text("train penguins.csv --target sex --model tree --set max_depth=2 -o m.model");
    assert!(folder.text("inspect m.model").contains("\n  if b"));
    let own = folder.json("evaluate m.model penguins.csv --costs costs.csv --by species");
    assert_eq!(
        (own["threshold"].as_f64(), &own["slices"][1]["value"]),
        (Some(0.2), &"Chinstrap".into())
    );
    assert!(
        own["metrics"]["cost"].is_f64()
            && own["trained"]["estimate"].is_f64()
            && own["coverage"].as_f64() > Some(0.85)
    );
    let slice = &own["slices"][0];
    let (right, rows) =
        (slice["metrics"]["accuracy"].as_f64().unwrap(), slice["rows"].as_f64().unwrap());
    let ratio =
        slice["std_errors"]["accuracy"].as_f64().unwrap() / (right * (1.0 - right) / rows).sqrt();
    assert!((0.8..1.25).contains(&ratio), "{ratio}");
    let text = folder.text(
        "evaluate m.model penguins.csv --costs costs.csv --by bill_length_mm --report e.html",
    );
    assert!(
        text.contains("Threshold: ")
            && text.contains("training expected")
            && text.contains("32.1 to "),
        "{text}"
    );
    assert!(
        folder.json("predict m.model penguins.csv --interval 0.95")["columns"]["set"][0].is_array()
    );
}

#[test]
fn drift_names_the_column_whose_unit_has_changed() {
    let folder = Folder::new();
    folder.text("train penguins.csv --target sex --model logistic -o m.model");
    assert!(folder.text("drift m.model penguins.csv").contains("no column differs"));
    let text = std::fs::read_to_string(folder.path("penguins.csv")).unwrap();
    folder.write(
        "new.csv",
        text.replace("bill_length_mm,bill_depth_mm", "bill_depth_mm,bill_length_mm"),
    );
    let columns = &folder.json("drift m.model new.csv --report d.html")["columns"];
    assert_eq!([0, 1, 2].map(|at| columns[at]["drifted"] == true), [true, true, false]);
    assert!(std::fs::read_to_string(folder.path("d.html")).unwrap().contains("times as large"));
}
