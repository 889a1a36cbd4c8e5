//! `ml serve`, `ml export` and `ml import`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::Folder;

struct Server {
    process: Child,
    address: String,
    messages: BufReader<ChildStderr>,
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

fn answer(mut stream: TcpStream) -> (u16, Value) {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    let (head, body) = text.rsplit_once("\r\n\r\n").unwrap();
    (head[9..12].parse().unwrap(), body.parse().unwrap())
}

fn open(address: &str, request: &str, headers: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "{request} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n\r\n").unwrap();
    stream
}

fn ask(address: &str, request: &str, body: impl ToString) -> (u16, Value) {
    let body = body.to_string();
    let mut stream =
        open(address, request, &format!("Host: {address}\r\nContent-Length: {}", body.len()));
    stream.write_all(body.as_bytes()).unwrap();
    answer(stream)
}

impl Server {
    /// Serves `p.model`, which names a penguin's species.
    fn start(folder: &Folder) -> Self {
        folder.text("train penguins.csv --target species --model boosting -o p.model");
        let mut command = folder.command("serve p.model --port 0 --allow-host model.example");
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        assert!(url.starts_with("http://127.0.0.1:"), "{url}");
        let messages = BufReader::new(process.stderr.take().unwrap());
        Self { process, address: url["http://".len()..].to_owned(), messages }
    }

    fn ask(&self, request: &str, body: impl ToString) -> (u16, Value) {
        ask(&self.address, request, body)
    }

    /// A request that has been taken up, and whose body of this `length` is still to come.
    fn begun(&self, length: usize) -> TcpStream {
        let mut stream = open(
            &self.address,
            "POST /predict",
            &format!("Expect: 100-continue\r\nContent-Length: {length}"),
        );
        let mut reply = [0; 25];
        stream.read_exact(&mut reply).unwrap();
        assert_eq!(&reply, b"HTTP/1.1 100 Continue\r\n\r\n");
        stream
    }

    fn message(&mut self) -> String {
        (&mut self.messages).lines().next().unwrap().unwrap()
    }
}

fn penguin() -> Value {
    json!({
        "island": "Dream", "bill_length_mm": 45.5, "bill_depth_mm": "17.1", "flipper_length_mm": null,
        "body_mass_g": 3500, "Sex": "female", "year": 2008, "remark": ["not", "used"],
    })
}

fn with(field: &str, cell: Value) -> Value {
    let mut row = penguin();
    row[field] = cell;
    row
}

#[test]
fn the_server_answers_as_predict_and_explain_do() {
    let folder = Folder::new();
    let (server, rows) =
        (Server::start(&folder), json!([penguin(), with("island", json!("Elba"))]));
    folder.write("new.json", rows.to_string());
    folder.text("predict p.model new.json --proba --interval 0.9 -o expected.jsonl");
    let expected = std::fs::read_to_string(folder.path("expected.jsonl")).unwrap();
    let expected: Value = expected.lines().map(|line| line.parse::<Value>().unwrap()).collect();
    let (status, both) = server.ask("POST /predict?interval=0.9", &rows);
    assert_eq!((status, &both["predictions"]), (200, &expected));
    assert!(both["warnings"][0].as_str().unwrap().contains("\"island\""));
    assert_eq!(
        server.ask("POST /predict?interval=0.9", penguin()).1["predictions"],
        json!([expected[0]])
    );

    let reasons = &server.ask("POST /predict?reasons=2", &rows).1["predictions"][1]["reasons"];
    assert_eq!(reasons, &folder.json("explain p.model new.json --top 2")["reasons"][1]);
    assert_eq!(server.ask("POST /predict", "[]").1, json!({ "predictions": [], "warnings": [] }));
    assert_eq!(
        server.ask("GET /schema", "").1["columns"][0]["levels"],
        json!(["Biscoe", "Dream", "Torgersen"])
    );
}

#[test]
fn a_bad_request_names_its_fault_and_the_server_goes_on() {
    let folder = Folder::new();
    let server = Server::start(&folder);
    let mut misspelt = with("yaer", json!(2008));
    misspelt.as_object_mut().unwrap().remove("year");
    let many = |count| json!(vec![penguin(); count]).to_string();
    for (request, body, status, cause) in [
        ("POST /predict", with("year", json!("last")).to_string(), 422, "\"field\":\"year\""),
        ("POST /predict", with("year", json!([1, 2])).to_string(), 422, "\"field\":\"year\""),
        (
            "POST /predict",
            json!([penguin(), misspelt]).to_string(),
            422,
            "row 1 lacks the field \\\"year",
        ),
        ("POST /predict", "{\"year\": 1e999}".into(), 400, "at year"),
        ("POST /predict", "{\"year\": 1, \"year\": 2}".into(), 400, "two values for"),
        ("POST /predict", "[1]".into(), 422, "row 0 is not an object"),
        ("POST /predict", "[".repeat(100_000), 400, "recursion limit"),
        ("POST /predict", String::new(), 400, "not JSON"),
        ("POST /predict", many(10_001), 413, "limit of 10000"),
        ("POST /predict", " ".repeat(9 << 20), 413, "8 MiB"),
        ("POST /predict?reasons=1", many(1001), 413, "limit of 1000"),
        ("POST /predict?interval=90", many(1), 422, "\"field\":\"interval\""),
        ("POST /predict?reasons=all", many(1), 400, "reasons"),
        ("POST /predict?intervals=0.9", many(1), 400, "intervals"),
        ("GET /predict", String::new(), 405, "POST /predict"),
        ("GET /", String::new(), 404, "POST /predict"),
    ] {
        let (own, answer) = server.ask(request, body);
        assert!(own == status && answer.to_string().contains(cause), "{request}: {own} {answer}");
    }
    let status_for =
        |host: &str| answer(open(&server.address, "GET /schema", &format!("Host: {host}"))).0;
    assert_eq!(
        ["localhost:1", "[::1]:1", "Model.example", "page.example"].map(status_for),
        [200, 200, 200, 403]
    );

    let waiting: Vec<_> = (0..256).map(|_| server.begun(2)).collect();
    assert_eq!((server.ask("POST /predict", "").0, server.ask("GET /health", "").0), (429, 200));
    for mut stream in waiting {
        stream.write_all(b"[]").unwrap();
        assert_eq!(answer(stream).0, 200);
    }
    assert_eq!(server.ask("POST /predict", many(10_000)).0, 200);
}

#[test]
fn a_replaced_model_is_taken_up_and_a_damaged_one_is_not() {
    let folder = Folder::new();
    let mut server = Server::start(&folder);
    let (address, is_done) = (server.address.clone(), AtomicBool::new(false));
    let row = with("species", json!("Adelie"));
    let (damaged, replaced) = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                assert_eq!(ask(&address, "POST /predict", &row).0, 200);
            }
        });
        folder.write("damaged.model", &std::fs::read(folder.path("p.model")).unwrap()[..900]);
        std::fs::rename(folder.path("damaged.model"), folder.path("p.model")).unwrap();
        let damaged = server.message();
        folder.run("train penguins.csv --target body_mass_g --model ridge -o p.model");
        let replaced = server.message();
        is_done.store(true, Ordering::Relaxed);
        (damaged, replaced)
    });
    assert!(
        damaged.contains("is ignored") && replaced.contains("new model"),
        "{damaged}{replaced}"
    );
    assert!(server.ask("POST /predict", &row).1["predictions"][0]["prediction"].is_f64());
}

#[cfg(unix)]
#[test]
fn sigterm_lets_an_open_request_finish() {
    let (folder, body) = (Folder::new(), penguin().to_string());
    let mut server = Server::start(&folder);
    let (mut open, _idle) =
        (server.begun(body.len()), TcpStream::connect(&server.address).unwrap());
    Command::new("kill").arg(server.process.id().to_string()).status().unwrap();
    while TcpStream::connect(&server.address).is_ok() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    open.write_all(body.as_bytes()).unwrap();
    assert_eq!(answer(open).0, 200);
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn an_imported_model_is_evaluated_and_exported_like_any_other() {
    let folder = Folder::new();
    folder.write("trees.txt", include_str!("../../../ml-convert/tests/reference/lightgbm.txt"));
    folder.text("import trees.txt -o p.model --target species --classes Adelie,Chinstrap,Gentoo");
    assert!(
        folder.json("evaluate p.model penguins.csv")["metrics"]["accuracy"].as_f64() > Some(0.7)
    );
    assert_eq!(folder.json("export p.model -o p.onnx")["inputs"][0]["type"], "string");
    assert!(folder.text("inspect p.model").contains("lightgbm"));
    for arguments in [
        "export p.model -o penguins.csv",
        "import trees.txt -o penguins.csv",
        "import penguins.csv -o q.model",
    ] {
        assert!(!folder.run(arguments).status.success(), "{arguments}");
    }
    assert!(folder.text("describe penguins.csv").contains("344 rows"));
}
