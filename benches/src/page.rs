//! Putting the results of a run into `docs/performance.md`.

use std::fs;
use std::path::Path;

use ml_benches::Result;

use crate::{Options, contender};

/// The page is rewritten from this line on.
const MARK: &str = "<!-- `cargo xtask bench --write` writes all that follows. -->";
const CHART: &str = "performance.svg";

/// The command, the machine and the peers of this run.
pub(crate) fn setting(options: &Options) -> Result<String> {
    let versions = contender::versions(options)?.ok_or("--write needs the Python peers")?;
    let mut words = std::env::args().skip(1);
    let mut command = String::from("cargo xtask bench");
    while let Some(word) = words.next() {
        // `cargo xtask` adds these, each with a path.
        if ["--python", "--rust-peers"].contains(&word.as_str()) {
            words.next();
        } else {
            command = format!("{command} {word}");
        }
    }
    if std::env::var_os("ML_RS_DATA").is_some() {
        command.insert_str(0, "ML_RS_DATA=FOLDER ");
    }
    let rust = if options.rust_peers.is_some() { ", linfa and smartcore" } else { "" };
    Ok(format!(
        "- Command: `{command}`\n- Machine: {} threads on {}\n- Versions: ml-rs {}, {versions}{rust}",
        options.threads,
        processor(),
        env!("CARGO_PKG_VERSION"),
    ))
}

fn processor() -> String {
    let facts = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let fact = |name| facts.lines().find_map(|line| line.strip_prefix(name)?.split(": ").nth(1));
    let has = |flag| fact("flags").is_some_and(|flags| flags.split(' ').any(|own| own == flag));
    let widest = [("avx512f", " with AVX-512"), ("avx2", " with AVX2")];
    let vectors = widest.into_iter().find(|(flag, _)| has(*flag)).map_or("", |found| found.1);
    let name = fact("model name").unwrap_or(std::env::consts::ARCH);
    format!("{name}{vectors}, {}", std::env::consts::OS)
}

pub(crate) fn write(setting: &str, results: &str, chart: &str) -> Result<()> {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let page = fs::read_to_string(docs.join("performance.md"))?;
    let method = page.split(MARK).next().unwrap_or_default();
    let picture = format!("![The fastest peer's time over ours, by job]({CHART})");
    let page = format!("{method}{MARK}\n\n## Results\n\n{setting}\n\n{results}\n{picture}\n");
    fs::write(docs.join(CHART), chart)?;
    Ok(fs::write(docs.join("performance.md"), page)?)
}
