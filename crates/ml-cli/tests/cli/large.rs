//! Tables that are too large for the memory that is given.

use std::fmt::Write;
use std::fs;

use serde_json::Value;

use crate::Folder;

const ROWS: usize = 30_000;
const SMALL: &str = "--memory 2M";

impl Folder {
    /// With `log.csv`, whose first column numbers the rows, and in which two rows have a class of their own.
    fn with_log() -> Self {
        let mut state = 1_u64;
        let mut uniform = move || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 40) as f64 / (1 << 24) as f64
        };
        let mut text = "row,a,b,town,w,amount,class\n".to_owned();
        for row in 0..ROWS {
            let (a, b, town) = (uniform(), uniform(), (uniform() * 5.0) as usize);
            let amount = 1.0 + 4.0 * a * b + (town % 2) as f64 + uniform();
            let class = match row {
                17 | 29_000 => "rare",
                _ if row % 50 == 3 => "",
                _ if amount > 3.0 => "high",
                _ => "low",
            };
            let (b, weight) =
                (if row % 9 == 0 { String::new() } else { format!("{b:.4}") }, 1 + row % 3);
            writeln!(text, "{row},{a:.4},{b},t{town},{weight},{amount:.3},{class}").unwrap();
        }
        let folder = Self::new();
        folder.write("log.csv", text);
        folder
    }
}

#[track_caller]
fn assert_close(small: &Value, whole: &Value, names: &[&str]) {
    for name in names {
        let [small, whole] = [small, whole].map(|own| own[name].as_f64().expect(name));
        assert!((small - whole).abs() <= 1e-9 * whole.abs(), "{name}: {small} and {whole}");
    }
}

#[test]
fn a_booster_from_disk_answers_as_one_from_memory() {
    let folder = Folder::with_log();
    for options in [
        "--target class --drop amount --weight w --weight-kind counts --set max_iter=8",
        "--target amount --drop class --set early_stopping=false --set subsample=0.5 --monotone a=up",
    ] {
        let train = format!("train log.csv --model boosting --no-cv {options}");
        let (whole, small) = (
            folder.json(&format!("{train} -o whole")),
            folder.json(&format!("{train} -o small {SMALL}")),
        );
        assert_eq!(small["rows"], whole["rows"]);
        assert_eq!(small["notes"][1], "fitted to all rows: boosting");
        let proba = if options.contains("target class") { "--proba" } else { "" };
        let [whole, small] =
            ["whole", "small"].map(|name| folder.text(&format!("predict {name} log.csv {proba}")));
        assert!(whole == small, "{options}");
    }
}

#[test]
fn the_search_runs_on_a_sample_and_says_what_learned_from_which_rows() {
    let folder = Folder::with_log();
    let notes = |options: &str| {
        let train =
            format!("train log.csv --target amount --drop class {SMALL} -o model {options}");
        folder.json(&train)["notes"].to_string()
    };
    assert!(notes("--effort quick").contains("30000 rows are too many"));
    assert!(notes("--model ridge").contains("fitted to the sample only: ridge"));
    let refused = notes("--model boosting --no-cv --set loss=absolute_error");
    assert!(refused.contains("the sample only: boosting (loss=absolute_error)"), "{refused}");
    for options in ["--set log_target=true", "--set categories=target", "--group row", "--time a"] {
        assert!(
            notes(&format!("--model boosting --no-cv {options}")).contains("all rows: boosting")
        );
        let rmse = folder.json("evaluate model log.csv")["metrics"]["rmse"].as_f64().unwrap();
        assert!(rmse < 0.55, "{options}: {rmse}");
    }
}

#[test]
fn sums_over_all_rows_describe_and_evaluate_exactly() {
    let folder = Folder::with_log();
    let both =
        |command: &str| [SMALL, ""].map(|memory| folder.json(&format!("{command} {memory}")));
    let [small, whole] = both("describe log.csv");
    assert_eq!(small["rows"], ROWS);
    assert!(small["warnings"][0].as_str().unwrap().contains("a sample"));
    assert_eq!(small["columns"][0]["type"], "id");
    assert_close(
        &small["columns"][2],
        &whole["columns"][2],
        &["missing", "min", "max", "mean", "std"],
    );
    assert_eq!(small["columns"][3], whole["columns"][3]);
    for (options, exact) in [
        (
            "class --drop amount --model lda",
            &["log_loss", "accuracy", "brier", "f1", "kappa", "recall"][..],
        ),
        ("amount --drop class --model ridge", &["rmse", "mae", "mape", "r2"]),
    ] {
        folder.text(&format!("train log.csv -o model --target {options}"));
        let [small, whole] = both("evaluate model log.csv --weight w");
        assert_close(&small["metrics"], &whole["metrics"], exact);
        assert_close(&small, &whole, &["rows", "coverage"]);
        assert_eq!(small["confusion"], whole["confusion"]);
        assert!(small["warnings"][0].as_str().unwrap().contains("a sample"));
    }
}

#[test]
fn a_bad_cell_outside_the_sample_is_named() {
    let folder = Folder::with_log();
    let text = fs::read_to_string(folder.path("log.csv")).unwrap();
    folder.write("log.csv", text.replace("\n20000,0.", "\n20000,x?"));
    assert!(folder.text(&format!("describe log.csv {SMALL}")).contains("line 20002"));
    let output =
        folder.run(&format!("train log.csv --target amount --model boosting --no-cv {SMALL}"));
    assert!(
        !output.status.success() && String::from_utf8_lossy(&output.stderr).contains("line 20002")
    );
}

#[cfg(unix)]
#[test]
fn a_full_disk_or_a_kill_leaves_no_scratch_file_and_the_earlier_model() {
    let folder = Folder::with_log();
    folder.write("out", "precious");
    fs::create_dir(folder.path("scratch")).unwrap();
    let train = format!("train log.csv --target amount --model boosting --no-cv -o out {SMALL}");
    for (trap, code) in [("trap '' XFSZ", Some(1)), ("ulimit -c 0", None)] {
        let output =
            folder.run_after(&format!("export TMPDIR=scratch; {trap}; ulimit -f 100"), &train);
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), code, "{message}");
        assert!(code.is_none() || message.contains("scratch file"), "{message}");
        assert_eq!(fs::read_dir(folder.path("scratch")).unwrap().count(), 0);
        assert_eq!(fs::read(folder.path("out")).unwrap(), b"precious");
    }
}

#[test]
fn a_size_needs_its_unit_and_a_file() {
    let folder = Folder::new();
    for arguments in [
        "describe penguins.csv --memory 2",
        "describe penguins.csv --memory nanG",
        "describe - --memory 1G",
    ] {
        assert_eq!(folder.run(arguments).status.code(), Some(2), "{arguments}");
    }
    assert_eq!(
        folder.text("describe penguins.csv --memory 1MiB"),
        folder.text("describe penguins.csv")
    );
}

#[test]
fn what_is_too_rare_for_the_sample_is_still_read_rightly() {
    let (folder, mut text) = (Folder::new(), "a,flag,shop,coded,few,claim,rare\n".to_owned());
    for row in 0..100_000_usize {
        let (a, is_rare) = ((row as f64 * 0.618_034).fract(), (5000..5060).contains(&row));
        let coded =
            if (7000..7003).contains(&row) { -9999.0 } else { a + 50.0 * f64::from(is_rare) };
        let few = if row % 500 == 0 { format!("{a:.3}") } else { String::new() };
        let claim = if is_rare { 500.5 + row as f64 } else { 100.0 * f64::from(row % 50 == 0) };
        let (flag, shop) = (u8::from(is_rare), row * row % 10_007);
        writeln!(
            text,
            "{a:.3},{flag},s{shop}x,{coded:.3},{few},{claim},{}",
            u8::from(row % 10_000 == 1)
        )
        .unwrap();
    }
    folder.write("rare.csv", text);
    let train = |target: &str, model: &str| {
        let others = ["coded", "few", "claim", "rare"].into_iter().filter(|own| *own != target);
        let dropped: String = others.map(|own| format!(" --drop {own}")).collect();
        folder.json(&format!(
            "train rare.csv --target {target} --model {model} --no-cv{dropped} -o model {SMALL}"
        ))
    };
    let answers = |options: &str, name: &str| {
        let all = folder.json(&format!("predict model rare.csv {options}"))["columns"][name].take();
        serde_json::from_value::<Vec<f64>>(all).unwrap()
    };
    let coded = train("coded", "boosting");
    assert!(
        coded["warnings"].to_string().contains("-9999")
            && coded["columns"][2]["type"] == "category"
    );
    let own = answers("", "prediction");
    assert!(own[5010] > 25.0 && own[7001] > -1.0, "{} {}", own[5010], own[7001]);
    assert_eq!(train("few", "ridge")["rows"], 200);
    assert_eq!(train("claim", "boosting")["task"], "regress");
    train("rare", "logistic");
    let expected: f64 = answers("--proba", "p_1").iter().sum();
    assert!(expected < 40.0, "{expected}");
}
