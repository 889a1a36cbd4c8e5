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
fn cluster_reduce_and_outliers_give_a_row_for_each_row() {
    let folder = Folder::new();
    for (command, header) in [
        ("cluster", "cluster"),
        ("reduce", "component_1,component_2"),
        ("outliers", "score,outlier"),
    ] {
        let csv =
            folder.text(&format!("{command} penguins.csv --drop species --keep species --save m"));
        assert!(
            csv.starts_with(&format!("species,{header}\nAdelie,")) && csv.lines().count() == 345,
            "{csv}"
        );
        assert_eq!(folder.text("predict m penguins.csv --keep species"), csv);
    }
    assert_eq!(folder.run("cluster penguins.csv --model dbscan --save m").status.code(), Some(2));
}

#[test]
fn options_of_validation_calibration_and_priors_take_effect() {
    let folder = Folder::new();
    let train = |options: &str| {
        folder.json(&format!("train penguins.csv --target sex -o m --model {options}"))
    };
    assert_eq!(train("lda --repeats 2 --stratify island")["folds"], 10);
    assert_eq!(train("lda --time year --gap 0.5")["folds"], 2);
    assert_eq!(train("logistic --grid C=3,4,5 --one-se")["params"]["C"], 3.0);
    let loss = |options: &str| train(options)["estimate"].as_f64().unwrap();
    assert!(
        loss("tree --calibrate isotonic").max(loss("tree --calibrate platt")) < 0.25 * loss("tree")
    );
    train("baseline");
    let p = folder.json("predict m penguins.csv --proba --prior female=9 --prior male=1")["columns"]["p_female"][0].as_f64();
    assert!((p.unwrap() - 0.9).abs() < 1e-12);
}

#[test]
fn ab_compares_rates_and_means() {
    let folder = Folder::new();
    folder.write("counts.csv", "arm,bought,n\nnew,yes,140\nnew,no,860\nold,yes,100\nold,no,900\n");
    let test = folder.json("ab counts.csv --group arm --outcome bought --weight n --detect 0.02");
    assert!(
        (test["difference"].as_f64().unwrap() - 0.04).abs() < 1e-12
            && test["p_value"].as_f64() < Some(0.01)
    );
    assert!(test["interval"][0].as_f64() > Some(0.0) && test["size_needed"] == 3841);
    folder.write("visits.csv", "user,arm,spent\nu,A,1\nu,A,3\nv,A,4\nw,B,5\nx,B,9\nx,B,9\n");
    let test = folder.json("ab visits.csv --group arm --outcome spent --unit user");
    assert!(test["difference"] == 4.0 && test["control"]["size"] == 2.0);
    assert!(
        folder
            .text("ab penguins.csv --group sex --outcome body_mass_g")
            .contains("male − female: 683.4")
    );
    let groups =
        folder.json("assign visits.csv --id user --groups x,y,z")["columns"]["group"].clone();
    assert!(groups[0] == groups[1] && groups[4] == groups[5] && groups[0].is_string());
}

#[test]
fn searches_thresholds_and_fold_ensembles_reach_the_command_line() {
    let folder = Folder::new();
    let train = |options: &str| folder.json(&format!("train penguins.csv -o m --target {options}"));
    let grid = "sex --model knn --grid n_neighbors=1,2,3,5,9,15,25 --grid p=1,2,3";
    let whole = train(grid);
    for search in ["halving", "tpe --effort quick"] {
        let found = train(&format!("{grid} --search {search} --report r.html"));
        assert!(found["candidates"].as_array().unwrap().len() < 21, "{search}");
        assert!(
            found["estimate"].as_f64().unwrap() < 1.2 * whole["estimate"].as_f64().unwrap(),
            "{search}"
        );
    }
    assert_eq!(train("sex --model lda --leave-one-out")["folds"], 333);

    let tuned = train("sex --model baseline --metric f1 --tune-threshold");
    assert!(tuned["estimate"].as_f64() > Some(0.6) && tuned["threshold"].as_f64() > Some(0.5));
    assert!(folder.json("evaluate m penguins.csv")["metrics"]["f1"].as_f64() > Some(0.6));

    let rmse = |options: &str| {
        train(&format!("body_mass_g --model ridge {options}"));
        folder.json("evaluate m penguins.csv")["metrics"]["rmse"].as_f64().unwrap()
    };
    let (one, averaged) = (rmse(""), rmse("--average-folds"));
    assert!(one != averaged && (one - averaged).abs() < 0.01 * one, "{one} and {averaged}");

    let high = train("body_mass_g --model quantile --set quantile=0.9 --metric pinball");
    let metrics = folder.json("evaluate m penguins.csv")["metrics"].clone();
    let [estimate, own, mae] =
        [&high["estimate"], &metrics["pinball"], &metrics["mae"]].map(|v| v.as_f64().unwrap());
    assert!(own < estimate && estimate < 0.25 * mae);
}

#[test]
fn one_of_several_targets_has_the_probability_of_its_positive_class() {
    let folder = Folder::new();
    let line = |x: i32| format!("{x},{},{}\n", if x < 10 { "fraud" } else { "ok" }, x % 2);
    folder.write("t.csv", format!("x,a,b\n{}", String::from_iter((0..60).map(line))));
    folder.text("train t.csv --target a --target b --model tree -o m");
    assert_eq!(folder.json("inspect m")["positive"]["a"], "fraud");
    let columns = &folder.json("predict m t.csv --proba")["columns"];
    assert!(columns["prediction_a"][0] == "fraud" && columns["p_a"][0].as_f64() > Some(0.5));
}

#[test]
fn new_groups_get_an_estimate_of_their_own() {
    let folder = Folder::new();
    let line = |row: i32| format!("s{},{},{}.5\n", row / 5, row * row % 19, (row / 5).pow(2) % 37);
    folder.write("t.csv", format!("shop,x,y\n{}", String::from_iter((0..300).map(line))));
    let result = folder.json("train t.csv --target y --effort quick -o m.model --report r.html");
    let [known, new] = [0, 1].map(|index| &result["estimates"][index]);
    assert!(
        known["for"] == "similar rows" && new["for"] == "new groups" && new["column"] == "shop"
    );
    assert!(result["estimate"] == new["estimate"] && result["interval"] == new["interval"]);
    assert!(known["interval"][1].as_f64() < new["interval"][0].as_f64());
    assert_eq!(folder.json("inspect m.model")["trained"]["estimates"], result["estimates"]);
    assert!(folder.text("inspect m.model").contains("rows with a new \"shop\""));
}
