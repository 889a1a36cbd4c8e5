//! Very long, wide and many-valued tables, with no options and under a memory cap. Each must end in a
//! right result or in a clear refusal. `cargo xtask stress` runs these.
#![cfg(target_os = "linux")]
#![allow(clippy::print_stderr)]

mod forecasting;
#[cfg(feature = "serve")]
mod shipping;

use std::fmt::Write as _;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::{Command, Output};
use std::time::Instant;

use rand::RngExt;
use serde_json::Value;
use tempfile::TempDir;

/// Address space, which is more than the memory that is really used.
const CAP_IN_KIB: usize = 2 << 20;

/// A folder with `train.csv` and `test.csv`.
struct Tables(TempDir);

impl Tables {
    /// `line` makes a row from its number and a source of uniform numbers.
    fn new(
        header: &str,
        rows: usize,
        line: impl Fn(usize, &mut dyn FnMut() -> f64) -> String,
    ) -> Self {
        let (folder, mut generator) = (tempfile::tempdir().unwrap(), ml_core::random::stream(0, 0));
        for (name, rows) in [("train.csv", 0..rows), ("test.csv", rows..rows + rows.min(2000))] {
            let mut file = BufWriter::new(File::create(folder.path().join(name)).unwrap());
            writeln!(file, "{header}").unwrap();
            rows.for_each(|row| {
                writeln!(file, "{}", line(row, &mut || generator.random())).unwrap()
            });
            file.flush().unwrap();
        }
        Self(folder)
    }

    fn command(&self, arguments: &str) -> Command {
        let script = format!("ulimit -v {CAP_IN_KIB}; exec \"$0\" --threads 2 {arguments}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_ml")]).current_dir(&self.0);
        shell
    }

    fn run(&self, arguments: &str) -> Output {
        let start = Instant::now();
        let output = self.command(arguments).output().unwrap();
        eprint!("\n  {:6.1} s  ml {arguments} ", start.elapsed().as_secs_f64());
        output
    }

    #[track_caller]
    fn text(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(
            output.status.success(),
            "{}: {}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        self.text(&format!("{arguments} --json")).parse().unwrap()
    }

    /// Trains on the first file, and gives a metric on the second.
    #[track_caller]
    fn score(&self, options: &str, metric: &str) -> f64 {
        self.text(&format!("train train.csv --target y -o model {options}"));
        self.text("inspect model");
        let score = self.json("evaluate model test.csv")["metrics"][metric].as_f64().unwrap();
        eprint!("{metric} {score:.3} ");
        score
    }

    #[track_caller]
    fn assert_refuses(&self, arguments: &str, words: &str) {
        let output = self.run(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            matches!(output.status.code(), Some(1 | 2)) && message.contains(words),
            "{message}"
        );
    }

    /// The model explains further rows by the columns that `matter`, finds no drift in those, and can be exported.
    #[track_caller]
    fn assert_follows_up(&self, matter: &[&str]) {
        let text = std::fs::read_to_string(self.0.path().join("test.csv")).unwrap();
        let few = Vec::from_iter(text.lines().take(101)).join("\n");
        std::fs::write(self.0.path().join("few.csv"), few).unwrap();
        let explained = self.json("explain model few.csv --top 1");
        let strongest =
            explained["reasons"].as_array().unwrap().iter().map(|own| &own[0]["column"]);
        assert!(strongest.filter(|&own| matter.iter().any(|name| own == name)).count() >= 80);
        let drift = self.json("drift model test.csv");
        let mut columns = drift["columns"].as_array().unwrap().iter();
        assert!(
            columns
                .all(|own| own["drifted"] == false
                    || !matter.iter().any(|name| own["name"] == *name))
        );
        assert_eq!(self.json("export model -o model.onnx")["outputs"][0]["name"], "prediction");
    }

    /// The commands without a target each give a row for each row.
    #[track_caller]
    fn assert_explores(&self, rows: usize) {
        self.text("describe train.csv --target y");
        for command in ["cluster", "reduce", "outliers"] {
            assert_eq!(
                self.text(&format!("{command} train.csv --drop y")).lines().count(),
                rows + 1
            );
        }
    }
}

fn cells(values: &[f64]) -> String {
    values.iter().fold(String::new(), |mut line, value| {
        write!(line, "{value:.4},").unwrap();
        line
    })
}

#[test]
fn a_million_rows() {
    // The label is flipped in one row of ten, so nothing does better than 0.9.
    let tables = Tables::new("a,b,c,d,e,f,g,h,town,y", 1_000_000, |row, uniform| {
        let x: [f64; 8] = std::array::from_fn(|_| uniform());
        let y = (x[0] + x[1] * x[2] + 0.1 * (row % 3) as f64 > 0.85) != (uniform() < 0.1);
        format!("{}t{},{y}", cells(&x), row % 30)
    });
    assert!(tables.score("", "accuracy") > 0.87);
    assert_eq!(tables.text("predict model train.csv --proba").lines().count(), 1_000_001);
    tables.assert_follows_up(&["a", "b", "c", "town"]);
    assert_eq!(tables.json("drift model train.csv")["rows"], 1_000_000);
    let sliced = tables.json("evaluate model train.csv --by town --memory 256M");
    assert!(sliced["rows"] == 1_000_000 && sliced["coverage"].as_f64() > Some(0.88));
    tables.assert_explores(1_000_000);
    tables.assert_refuses("cluster train.csv --model agglomerative --set n_clusters=2", "limit");
    tables.assert_refuses("reduce train.csv --model kernel-pca", "limit");
    tables.assert_refuses("train train.csv --target y --leave-one-out --model lda", "limit");
}

#[test]
fn twenty_thousand_columns() {
    let header: String = (0..20_000).map(|column| format!("x{column},")).collect();
    let tables = Tables::new(&(header + "y"), 500, |_, uniform| {
        let x: Vec<f64> = (0..20_000).map(|_| uniform()).collect();
        format!("{}{}", cells(&x), x[7] + x[19_999] > 1.0)
    });
    assert!(tables.score("", "accuracy") > 0.85);
    tables.assert_follows_up(&["x7", "x19999"]);
    tables.assert_explores(500);
}

#[test]
fn a_thousand_classes() {
    // Each class is a cell of a 10 × 10 × 10 grid, and fills a part of it.
    let tables = Tables::new("a,b,c,noise,y", 50_000, |row, uniform| {
        let x = [1, 10, 100].map(|unit| (row / unit % 10) as f64 + 0.7 * uniform());
        format!("{}{:.4},class {}", cells(&x), uniform(), row % 1000)
    });
    assert!(tables.score("", "accuracy") > 0.9);
    assert_eq!(tables.text("predict model train.csv --proba -o out"), "");
    tables.assert_follows_up(&["a", "b", "c"]);
    tables.text("describe train.csv --target y");
    assert!(tables.score("--model forest --no-cv", "accuracy") > 0.9);
}

#[test]
fn one_class_too_many() {
    let tables =
        Tables::new("a,y", 5005, |row, uniform| format!("{},class {}", uniform(), row % 1001));
    tables.assert_refuses("train train.csv --target y", "limit of 1000");
}

#[test]
fn a_category_with_a_million_levels() {
    let tables = Tables::new("a,b,user,y", 1_200_000, |row, uniform| {
        let x = [uniform(), uniform()];
        format!("{}u{},{}", cells(&x), row % 1_000_000, x[0] + x[1] > 1.0)
    });
    for options in ["", "--model logistic", "--model boosting --no-cv"] {
        assert!(tables.score(&format!("--type user=category {options}"), "accuracy") > 0.97);
    }
    tables.assert_follows_up(&["a", "b"]);
    tables.assert_explores(1_200_000);
}
