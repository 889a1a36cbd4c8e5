use std::fs::{self, File};
use std::io::Write;

use serde_json::json;

use crate::Folder;

#[test]
fn describe_gives_types_missing_cells_and_findings() {
    let folder = Folder::new();
    let description = folder.json("describe penguins.csv --order island=Dream,Biscoe,Torgersen");
    let [island, bill] = [1, 2].map(|index| &description["columns"][index]);
    assert_eq!(
        (&description["rows"], &island["type"], &bill["missing"]),
        (&json!(344), &json!("ordinal"), &json!(2))
    );
    assert!((bill["mean"].as_f64().unwrap() - 43.92193).abs() < 1e-5);
    let rows: String =
        (0..60).map(|row| format!("k{row},{},{}\n", row % 2, ["a", "b"][row % 2])).collect();
    folder.write("leak.csv", format!("key,paid,y\n{rows}"));
    assert!(
        folder.text("describe leak.csv --target y").contains("\"paid\" alone gives the target")
    );
    let training = folder.json("train leak.csv --target y --model tree");
    let [warnings, notes] = ["warnings", "notes"].map(|key| training[key].to_string());
    assert!(warnings.contains("--drop paid") && notes.contains("identifiers"), "{training}");
}

#[test]
fn gzipped_standard_input_gives_the_predictions_of_the_file() {
    let folder = Folder::new();
    folder.text("train penguins.csv --target species --model tree --no-cv -o m");
    let file = File::create(folder.path("in")).unwrap();
    let mut gzip = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
    gzip.write_all(&fs::read(folder.path("penguins.csv")).unwrap()).unwrap();
    gzip.finish().unwrap();
    let piped =
        folder.command("predict m -").stdin(File::open(folder.path("in")).unwrap()).output();
    assert_eq!(piped.unwrap().stdout, folder.text("predict m penguins.csv").as_bytes());
}

#[test]
fn batches_make_one_output_that_appears_whole_or_not_at_all() {
    const ROWS: usize = 60_000;
    let folder = Folder::new();
    folder.write("train.csv", "x,y\n1,=a\n2,=a\n8,b\n9,b\n");
    folder.text("train train.csv --target y --model tree --no-cv -o m");
    let rows: String =
        (0..ROWS).map(|row| format!("{row},{},{}\n", row % 2 * 9, "z".repeat(100))).collect();
    folder.write("long.csv", format!("key,x,filler\n{rows}"));
    let expected = (0..ROWS).map(|row| format!("{row},{}\n", ["'=a", "b"][row % 2]));
    assert!(
        folder.text("predict m long.csv --keep key")
            == format!("key,prediction\n{}", expected.collect::<String>())
    );
    assert_eq!(folder.json("predict m long.csv")["rows"], ROWS);
    folder.write("long.csv", format!("key,x,filler\n{rows}0,7 or so,z\n"));
    let message = String::from_utf8(folder.run("predict m long.csv -o out").stderr).unwrap();
    assert!(message.contains("line 60002") && !folder.path("out").exists(), "{message}");
}

#[test]
fn a_wide_svmlight_file_trains_and_predicts_at_any_width() {
    let folder = Folder::new();
    let line = |row: usize| {
        let rare: String = (0..25).map(|k| format!(" {}:1", 10 + row * 25 + k)).collect();
        format!("{} {}:1{rare}\n", ["-1", "+1"][row % 2], 1 + row % 2)
    };
    folder.write("wide.svmlight", (0..2000).map(line).collect::<String>());
    folder.text("train wide.svmlight --model logistic --no-cv -o m");
    folder.write("new", "0 1:1\n0 2:1 900000:4\n");
    assert_eq!(folder.text("predict m new"), "prediction\n-1\n+1\n");
    assert!(folder.text("inspect m").lines().count() < 500);
}

#[test]
fn text_is_ranked_as_one_column_and_lists_its_strongest_terms() {
    let folder = Folder::new();
    let line = |row: usize| {
        let (word, class) = [("dreadful", "no"), ("splendid", "yes")][row % 2];
        format!("order {row} was really quite {word} overall,{},{class}\n", row * 7 % 13)
    };
    folder.write("t.csv", format!("review,x,y\n{}", (0..120).map(line).collect::<String>()));
    folder.text("train t.csv --target y --model logistic -o m --report r.html");
    let terms = folder.json("inspect m")["coefficients"].as_object().unwrap().len();
    assert_eq!(terms, 31);
    folder.text("train t.csv --target y --model knn -o m");
    let importances = &folder.json("inspect m")["importances"];
    assert!(importances["review"].as_f64() > importances["x"].as_f64(), "{importances}");
}

#[test]
fn a_sentinel_in_the_target_is_refused_until_it_is_named_as_missing() {
    let folder = Folder::new();
    let line = |row: i32| format!("{row},{}\n", if row % 20 == 7 { -999 } else { 2 * row - 9 });
    folder.write("t.csv", "x,y\n".to_owned() + &(0..60).map(line).collect::<String>());
    let output = folder.run("train t.csv --target y --model linear");
    assert!(
        String::from_utf8(output.stderr).unwrap().contains("line 9") && !output.status.success()
    );
    folder.text("train t.csv --target y --model linear --missing y=-999 -o m");
    let result = folder.json("evaluate m t.csv");
    assert!(result["rows"] == 57 && result["metrics"]["rmse"].as_f64().unwrap() < 1e-9);
}

#[test]
fn predictions_are_written_in_the_format_that_their_extension_names() {
    let folder = Folder::new();
    folder.write(
        "t.csv",
        format!(
            "x,memo,y\n{}",
            (0..20).map(|x| format!("{x},=A1,{}.5\n", 2 * x)).collect::<String>()
        ),
    );
    folder.text("train t.csv --target y --model linear -o m.model");
    for name in ["p.parquet", "p.jsonl"] {
        folder.text(&format!("predict m.model t.csv --keep memo -o {name}"));
        let table = ml_workflow::Table::read(folder.path(name)).unwrap();
        assert_eq!(table.column("memo").unwrap().written(19), "=A1");
        assert!((table.column("prediction").unwrap().numbers().unwrap()[19] - 38.5).abs() < 1e-9);
    }
}

#[test]
fn a_column_of_numbers_and_words_is_shown_once_and_is_only_noted() {
    let folder = Folder::new();
    let row =
        |x: usize| if x % 4 == 1 { "refused,500\n".to_owned() } else { format!("{x} kg,{x}\n") };
    folder.write("t.csv", format!("mass,y\n{}", (0..80).map(row).collect::<String>()));
    for model in ["linear", "tree"] {
        let training = folder
            .json(&format!("train t.csv --target y --model {model} -o m.model --report r.html"));
        assert!(training["estimate"].as_f64().unwrap() < 10.0, "{training}");
        assert!(training["notes"].to_string().contains("both the number and the word"));
        assert!(!training["warnings"].to_string().contains("word"));
        assert_eq!(folder.json("inspect m.model")["columns"], serde_json::json!(["mass"]));
    }
}

#[test]
fn no_table_is_replaced_by_a_model_or_by_its_own_predictions() {
    let folder = Folder::new();
    let before = std::fs::read(folder.path("penguins.csv")).unwrap();
    folder.write("other", &before);
    folder.text("train other --target species --model tree -o m.model");
    assert!(
        !folder.run("train penguins.csv --target species --model tree -o other").status.success()
    );
    let input = std::fs::File::open(folder.path("other")).unwrap();
    assert!(
        !folder
            .command("predict m.model - -o other")
            .stdin(input)
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(std::fs::read(folder.path("other")).unwrap(), before);
}

#[test]
fn times_alone_are_described_without_a_date() {
    let folder = Folder::new();
    folder.write("t.csv", "at,on\n10:30,1970-01-01\n23:59:59,1970-01-02\n09:15:10,1970-01-01\n");
    let text = folder.text("describe t.csv");
    assert!(text.contains("09:15:10 to 23:59:59") && text.contains("1970-01-01 to 1970-01-02"));
    assert_eq!(folder.json("describe t.csv")["columns"][0]["median"], "10:30:00");
}
