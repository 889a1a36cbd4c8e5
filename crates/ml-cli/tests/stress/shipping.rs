//! `ml import`, `ml export` and `ml serve` with a model of very many trees.

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::Tables;

const TREES: usize = 20_000;

/// LightGBM's text for stumps that add up to a + b.
fn stumps() -> String {
    let mut text = "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nmax_feature_idx=1\n\
                    objective=regression\nfeature_names=a b\nfeature_infos=[0:1] [0:1]\n"
        .to_owned();
    for tree in 0..TREES {
        let (feature, threshold, step) = (tree % 2, tree as f64 / TREES as f64, 2.0 / TREES as f64);
        write!(
            text,
            "\nTree={tree}\nnum_leaves=2\nnum_cat=0\nsplit_feature={feature}\nsplit_gain=1\n\
             threshold={threshold}\ndecision_type=2\nleft_child=-1\nright_child=-2\nleaf_value=0 {step}\n\
             leaf_weight=1 1\nleaf_count=1 1\ninternal_value=0\ninternal_weight=2\ninternal_count=2\n\
             is_linear=0\nshrinkage=1\n\n"
        )
        .unwrap();
    }
    text + "\nend of trees\n\nparameters:\n[objective: regression]\n\nend of parameters\n\npandas_categorical:null\n"
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn post(address: &str, body: &str) -> Value {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    let headers = format!("Host: {address}\r\nConnection: close\r\nContent-Length: {}", body.len());
    write!(stream, "POST /predict HTTP/1.1\r\n{headers}\r\n\r\n{body}").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer.rsplit_once("\r\n\r\n").unwrap().1.parse().unwrap()
}

#[test]
fn twenty_thousand_trees() {
    let tables = Tables::new("a,b,y", 50_000, |_, uniform| {
        let (a, b) = (uniform(), uniform());
        format!("{a},{b},{}", a + b)
    });
    std::fs::write(tables.0.path().join("trees.txt"), stumps()).unwrap();
    tables.text("import trees.txt -o model --target y");
    assert!(tables.json("evaluate model train.csv")["metrics"]["rmse"].as_f64().unwrap() < 1e-3);
    assert_eq!(tables.json("export model -o model.onnx")["outputs"][0]["name"], "prediction");

    let mut command = tables.command("serve model --port 0");
    let mut server = Server(command.stdout(Stdio::piped()).spawn().unwrap());
    let url = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    // Several clients at once, each with as many rows as a request may have.
    let rows = (0..10_000).map(|row| json!({ "a": f64::from(row) / 1e4, "b": 0.25 }));
    let body = Value::from_iter(rows).to_string();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let answer = post(url.trim_start_matches("http://"), &body);
                let last = answer["predictions"][9999]["prediction"].as_f64().unwrap();
                assert!((last - 1.25).abs() < 1e-3);
            });
        }
    });
}
