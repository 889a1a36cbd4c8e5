use std::fs;

use crate::Folder;

#[test]
fn reports_are_self_contained_and_escape_the_tables_text() {
    let folder = Folder::new();
    let penguins = fs::read_to_string(folder.path("penguins.csv")).unwrap();
    folder.write("t.csv", penguins.replace("Adelie", "<script>").replace("bill_length", "<img>'&"));
    for (arguments, parts) in [
        (
            "train t.csv --target species --model logistic --model knn -o m",
            &[
                "baseline",
                "Confusion",
                "ROC",
                "Reliability",
                "Margins",
                "Learning curve",
                "Complexity curve",
                "standardised",
                "&lt;img&gt;",
            ][..],
        ),
        ("evaluate m t.csv", &["accuracy", "Confusion", "&lt;script&gt;"]),
        ("train t.csv --target body_mass_g --model tree", &["Residuals", "line ", "variance"]),
        (
            "train t.csv --target body_mass_g --target year --model ridge --repeats 2",
            &["first target"],
        ),
        ("cluster t.csv", &["silhouette", "cluster 1"]),
        ("reduce t.csv --keep species", &["of the variance", "&lt;script&gt;"]),
        ("outliers t.csv", &["usual"]),
    ] {
        folder.text(&format!("{arguments} --report r.html"));
        let page = fs::read_to_string(folder.path("r.html")).unwrap();
        parts
            .iter()
            .chain(&["<svg"])
            .for_each(|part| assert!(page.contains(part), "{arguments} lacks {part}"));
        ["<script", "<img", "http:", "src=", "NaN"]
            .iter()
            .for_each(|part| assert!(!page.contains(part), "{arguments} has {part}"));
    }
}
