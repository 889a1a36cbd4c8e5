use ml_tree::prelude::*;
use ml_tree::{DecisionTreeClassifier, DecisionTreeRegressor, ExportOptions};

#[test]
fn rules_nest_and_can_be_cut_short() -> Result<()> {
    let x = dmatrix![0.0, 1.0; 0.0, f64::NAN; 1.0, 1.0; 1.0, 1.0; 2.0, 1.0];
    let data = Dataset::regression(&x, &[10.0, 12.0, 0.5, 0.5, 0.5])?.categories(&[0])?;
    let model = DecisionTreeRegressor::new().fit_dataset(&data)?;
    let names =
        ExportOptions::new().feature_names(["port", "age"]).category_names(0, ["C", "Q", "S"]);
    let rules = "\
if port in {\"C\"}:
  if age is present:
    10 (weight 1)
  else (age is missing):
    12 (weight 1)
else (port is anything else or missing):
  0.5 (weight 3)
";
    assert_eq!(model.export_text(&names)?, rules);
    assert_eq!(model.export_text(&names.max_depth(0))?, "4.7 (weight 5) …\n");
    assert!(model.export_text(&ExportOptions::new().feature_names(["one"])).is_err());
    Ok(())
}

#[test]
fn names_cannot_break_out_of_a_graph() -> Result<()> {
    let model = DecisionTreeClassifier::new().fit(&dmatrix![1.0; 2.0], &["a\nb", "R&D"])?;
    let names = ExportOptions::new().feature_names([r#"5" \N"#]).class_names(model.classes());
    let graph = r#"digraph tree {
  node [shape=box];
  0 [label="5\" \\N <= 1.5\nweight 2\nimpurity 0.5", style=solid];
  1 [label="a\\nb (100%, weight 1)\nimpurity 0", style=rounded];
  0 -> 1 [label="yes"];
  2 [label="R&amp;D (100%, weight 1)\nimpurity 0", style=rounded];
  0 -> 2 [label="no"];
}
"#;
    assert_eq!(model.export_graphviz(&names)?, graph);
    Ok(())
}
