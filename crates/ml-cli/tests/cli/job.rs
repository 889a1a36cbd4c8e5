use std::process::Stdio;

use crate::Folder;

#[test]
fn train_predict_evaluate_and_inspect() {
    let folder = Folder::new();
    let text = folder.text("train penguins.csv --target species -o m");
    for words in [
        "bill_length_mm",
        "category (3)",
        "baseline",
        "Expected log_loss on new data",
        "Saved to m",
    ] {
        assert!(text.contains(words), "{text}");
    }
    let csv = folder.text("predict m penguins.csv --proba --keep island");
    assert!(csv.starts_with("island,prediction,p_Adelie,p_Chinstrap,p_Gentoo\nTorgersen,Adelie,"));
    assert_eq!(csv.lines().count(), 345);
    let evaluation = folder.json("evaluate m penguins.csv");
    assert!(evaluation["rows"] == 344 && evaluation["metrics"]["accuracy"].as_f64() > Some(0.98));
    assert_eq!(folder.json("inspect m")["classes"][2], "Gentoo");
    assert!(folder.text("inspect m").contains("Biscoe, Dream, Torgersen"));
}

#[test]
fn json_has_the_documented_keys() {
    let folder = Folder::new();
    let training =
        folder.json("train penguins.csv --target sex --model logistic --grid C=0.1,inf -o m");
    assert!(
        training["task"] == "classify"
            && training["rows"] == 333
            && training["metric"] == "log_loss"
    );
    assert!(training["chosen"] == "logistic" && training["candidates"][1]["params"]["C"] == "inf");
    assert!(training["estimate"].as_f64() >= training["candidates"][1]["score"].as_f64());
    assert!(
        training["std_error"].is_f64() && training["warnings"][0].as_str().unwrap().contains("11")
    );
    let model = folder.json("inspect m");
    assert!(model["intercept"].is_f64() && model["coefficients"]["species=Gentoo"].is_f64());
    assert!(model["p_values"]["body_mass_g"].as_f64().unwrap() < 0.001);
    folder.text("train penguins.csv --target body_mass_g --model forest --no-cv -o m");
    assert!(folder.json("inspect m")["importances"]["sex"].as_f64() > Some(0.0));
    assert_eq!(folder.json("models knn")["models"][0]["params"]["regress"]["n_neighbors"], 5);
    assert!(folder.text("models").contains("learning_rate"));
}

#[test]
fn columns_are_matched_by_name_and_new_categories_are_counted() {
    let folder = Folder::new();
    folder.write("t.csv", "age,town,y\n1,a,2\n2,b,4.5\n3,a,6\n4,b,8.5\n5,a,10\n");
    folder.text("train t.csv --target y --model linear --no-cv -o m");
    folder.write("swapped.csv", "Town;age\na;1\nb;2\na;3\nb;4\na;5\n");
    assert_eq!(folder.text("predict m swapped.csv"), folder.text("predict m t.csv"));
    folder.write("new.csv", "age,town\n1,z\n2,z\n");
    let output = folder.run("predict m new.csv");
    assert!(
        output.status.success()
            && String::from_utf8_lossy(&output.stderr).ends_with("training: 2\n")
    );
}

#[test]
fn cells_cannot_command_a_spreadsheet_or_terminal() {
    let folder = Folder::new();
    folder.write("t.csv", "x\u{1b}[2J,note,y\n1,@cmd,=1+1\n2,-3,=1+1\n3,x,b\n");
    assert!(
        !folder.text("train t.csv --target y --drop note --model baseline -o m").contains('\u{1b}')
    );
    assert!(!folder.text("inspect m").contains('\u{1b}'));
    assert!(
        folder.text("predict m t.csv --keep note").starts_with("note,prediction\n'@cmd,'=1+1\n-3,")
    );
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        Folder::new().command("models").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}
