//! Runs the commands of `docs/recipes.md`, and finds in their output what the page shows.

use std::fs;

use crate::Folder;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Processors differ in the last bits of sums, which a search can turn into a few percent.
fn is_alike(shown: &str, found: &str) -> bool {
    let words = |line| {
        Vec::from_iter(
            str::split(line, [' ', ',', '%', '(', ')', ';']).filter(|own| !own.is_empty()),
        )
    };
    let (shown, found) = (words(shown), words(found));
    let agree = |(a, b): (&&str, &&str)| match (a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(a), Ok(b)) => (a - b).abs() <= 0.05 * a.abs(),
        _ => a == b,
    };
    shown.len() == found.len() && shown.iter().zip(&found).all(agree)
}

#[test]
fn each_recipe_prints_what_the_page_shows() {
    let folder = Folder::new();
    fs::create_dir(folder.path("data")).unwrap();
    for file in fs::read_dir(format!("{ROOT}/data")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path("data").join(file.file_name())).unwrap();
    }
    let page = fs::read_to_string(format!("{ROOT}/docs/recipes.md")).unwrap();
    let blocks = page.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    let calls: Vec<_> = blocks.flat_map(|block| block.split("$ ml ").skip(1)).collect();
    assert!(calls.len() >= 10);
    let mut faults = Vec::new();
    for (arguments, shown) in calls.iter().map(|own| own.split_once('\n').unwrap()) {
        let output = folder.run(arguments);
        let found = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
        let mut lines = found.lines();
        let mut shown = shown.lines().filter(|&own| !["", "..."].contains(&own));
        if !output.status.success() || !shown.all(|shown| lines.any(|own| is_alike(shown, own))) {
            faults.push(format!("$ ml {arguments}\n{found}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
