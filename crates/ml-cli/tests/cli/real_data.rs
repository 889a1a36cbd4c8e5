//! Public tables that are not in the repository. `ML_RS_DATA` names their folder.

use std::fs;
use std::io::read_to_string;
use std::path::PathBuf;

use crate::Folder;

impl Folder {
    fn with_data(names: &[&str]) -> Self {
        let source = PathBuf::from(std::env::var_os("ML_RS_DATA").expect("set ML_RS_DATA"));
        let folder = Self::new();
        for name in names {
            folder.write(name.rsplit('/').next().unwrap(), fs::read(source.join(name)).unwrap());
        }
        folder
    }

    /// Writes every fourth row of a table to `test.csv`, and the others to `train.csv`.
    fn hold_out_every_fourth(&self, name: &str) {
        let file = fs::File::open(self.path(name)).unwrap();
        let text = if name.ends_with(".gz") {
            read_to_string(flate2::read::GzDecoder::new(file))
        } else {
            read_to_string(file)
        }
        .unwrap();
        for (side, held_out) in [("train.csv", false), ("test.csv", true)] {
            let lines =
                text.lines().enumerate().filter(|(row, _)| *row == 0 || (row % 4 == 0) == held_out);
            self.write(side, lines.map(|(_, line)| line).collect::<Vec<_>>().join("\n"));
        }
    }

    fn metric(&self, data: &str, name: &str) -> f64 {
        self.json(&format!("evaluate m {data}"))["metrics"][name].as_f64().unwrap()
    }
}

#[test]
#[ignore = "needs ML_RS_DATA"]
fn unedited_tables_train_and_predict() {
    for (name, target, rows, bound) in [
        ("titanic.csv", "Survived", 891, 0.46),
        ("california_housing.csv", "median_house_value", 20_640, 50_000.0),
        ("adult_train.csv.gz", "income", 32_561, 0.29),
    ] {
        let folder = Folder::with_data(&[name]);
        let training = folder.json(&format!("train {name} --target {target} --effort quick -o m"));
        assert!(training["estimate"].as_f64().unwrap() < bound, "{name}: {}", training["estimate"]);
        assert_eq!(folder.text(&format!("predict m {name}")).lines().count(), rows + 1);
    }
}

#[test]
#[ignore = "needs ML_RS_DATA"]
fn unedited_tables_are_typed_as_a_reader_would() {
    for (name, types) in [
        (
            "titanic.csv",
            "id number number text category number number number id number category category",
        ),
        ("sms_spam.csv", "category text"),
    ] {
        let description = Folder::with_data(&[name]).json(&format!("describe {name}"));
        let found =
            description["columns"].as_array().unwrap().iter().map(|c| c["type"].as_str().unwrap());
        assert_eq!(found.collect::<Vec<_>>().join(" "), types);
    }
}

#[test]
#[ignore = "needs ML_RS_DATA"]
fn semicolons_svmlight_text_and_dotted_labels_work_unedited() {
    for (train, options, test, accuracy) in [
        ("winequality-red.csv", "--target quality", "winequality-red.csv", 0.58),
        ("heart_scale.svmlight", "", "heart_scale.svmlight", 0.83),
        ("sms_spam.csv", "--target label", "sms_spam.csv", 0.97),
        ("adult_train.csv.gz", "--target income", "adult_test.csv", 0.84),
    ] {
        let folder = Folder::with_data(&[train, test]);
        folder.text(&format!("train {train} {options} --model logistic --no-cv -o m"));
        assert!(folder.metric(test, "accuracy") > accuracy, "{test}");
    }
}

#[test]
#[ignore = "needs ML_RS_DATA"]
fn boosting_on_adult_is_near_lightgbm() {
    let folder = Folder::with_data(&["adult_train.csv.gz", "adult_test.csv"]);
    folder.hold_out_every_fourth("adult_train.csv.gz");
    folder.text("train train.csv --target income --model boosting --no-cv -o m");
    assert!(folder.metric("test.csv", "log_loss") <= 0.270);
    assert!(folder.metric("adult_test.csv", "accuracy") > 0.86);
}

#[test]
#[ignore = "needs ML_RS_DATA"]
fn multi_label_emotions_are_within_a_point_of_scikit_learn() {
    let folder = Folder::with_data(&["emotions_train.csv", "emotions_test.csv"]);
    let text = fs::read_to_string(folder.path("emotions_train.csv")).unwrap();
    let labels = text.lines().next().unwrap().rsplit(',').take(6);
    let targets: String = labels.map(|name| format!(" --target {name}")).collect();
    let expected: serde_json::Value =
        serde_json::from_str(include_str!("../reference/emotions.json")).unwrap();
    for (model, options) in [("logistic", ""), ("forest", "--set n_estimators=500")] {
        folder.text(&format!(
            "train emotions_train.csv{targets} --model {model} {options} --no-cv -o m"
        ));
        let loss = folder.metric("emotions_test.csv", "hamming_loss");
        assert!((loss - expected[model].as_f64().unwrap()).abs() <= 0.01, "{model}: {loss}");
    }
}

#[test]
#[ignore = "needs ML_RS_DATA"]
fn the_published_costs_of_german_credit_are_held_below_0_6() {
    let folder = Folder::with_data(&["german_credit.csv"]);
    folder.hold_out_every_fourth("german_credit.csv");
    folder.write("costs.csv", "true,1,2\n1,0,1\n2,5,0\n");
    let training = folder.json("train train.csv --target class --costs costs.csv -o m");
    let cost = folder.metric("test.csv", "cost");
    assert!(training["metric"] == "cost" && cost < 0.6, "{cost}");
}

#[test]
#[ignore = "needs ML_RS_DATA"]
fn spam_is_told_from_its_text_with_no_model_named() {
    let folder = Folder::with_data(&["sms_spam.csv"]);
    let training =
        folder.json("train sms_spam.csv --target label --metric accuracy --effort quick");
    assert!(training["estimate"].as_f64().unwrap() >= 0.98, "{training}");
}
