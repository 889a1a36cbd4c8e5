//! linfa and smartcore: `rust-peers list WORKLOAD`, `rust-peers run WORKLOAD NAME FOLDER RUNS`.

#[allow(dead_code)]
#[path = "../../src/arrays.rs"]
mod arrays;
mod lasso_search;
#[path = "../../src/stopwatch.rs"]
mod stopwatch;
mod with_linfa;
mod with_smartcore;

use std::path::Path;

use arrays::Arrays;
use stopwatch::Stopwatch;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
/// Times a workload and returns the output that it judges.
type Peer = fn(&Arrays, &mut Stopwatch) -> Result<Vec<f64>>;

fn main() -> Result<()> {
    let libraries = [("linfa", with_linfa::PEERS), ("smartcore", with_smartcore::PEERS)];
    let peers_of = |workload: &str| -> Vec<(&str, Peer)> {
        let find = |&(name, peers): &(&'static str, &[(&str, Peer)])| {
            Some((name, peers.iter().find(|peer| peer.0 == workload)?.1))
        };
        libraries.iter().filter_map(find).collect()
    };
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["list", workload] => peers_of(workload).iter().for_each(|peer| println!("{}", peer.0)),
        ["run", workload, name, folder, runs] => {
            let peer =
                peers_of(workload).into_iter().find(|peer| peer.0 == name).ok_or("no such peer")?.1;
            let mut watch = Stopwatch::new(runs.parse()?);
            let output = peer(&Arrays::read(Path::new(folder))?, &mut watch)?;
            watch.hand_in(&output, Path::new(folder))?;
        }
        _ => return Err("expected list or run".into()),
    }
    Ok(())
}
