//! Many classes, levels and columns.

use ml_data::prelude::*;
use ml_data::{Column, Describer, DropDuplicates, FeatureScore, Schema, Table, TargetEncoder};
use ml_testkit::peak_memory;

#[test]
fn nothing_needs_rows_or_levels_times_classes() -> Result<()> {
    const ROWS: usize = 20_000;
    const CLASSES: usize = 1000;
    let table = Table::new(vec![
        Column::from_text("level", (0..ROWS).map(|row| format!("c{}", row / 2))),
        Column::from_numbers("x", (0..ROWS).map(|row| (row as f64).sin())),
        Column::from_text("y", (0..ROWS).map(|row| format!("y{}", row % CLASSES))),
    ])?;
    let data = |names: &[&str]| Schema::of_columns(&table, names)?.classification(&table, "y");
    let (both, numbers, context) = (data(&["level", "x"])?, data(&["x"])?, Context::new());
    let peak = peak_memory(|| {
        Describer::new().target("y").describe(&table).unwrap();
        DropDuplicates::new().learn_and_apply(&both, &context).unwrap();
        assert_eq!(TargetEncoder::new().learn_and_apply(&both, &context).unwrap().1.ncols(), 33);
        for score in [FeatureScore::Correlation, FeatureScore::F, FeatureScore::MutualInformation] {
            score.of(&numbers).unwrap();
        }
    });
    assert!(peak < (8 * ROWS * CLASSES / 4) as u64, "{peak}");
    Ok(())
}

#[test]
fn the_commonest_classes_are_encoded_and_correlations_are_those_of_indicators() -> Result<()> {
    let (x, y) = (dmatrix![0.0; 1.0; 1.0; 3.0; 2.0; 7.0], [0, 1, 1, 2, 2, 2]);
    let data = Dataset::classification(&x, &y)?;
    let of_class = |class| {
        let indicator = y.map(|y| f64::from(y == class));
        FeatureScore::Correlation.of(&Dataset::regression(&x, &indicator).unwrap()).unwrap()[0]
    };
    let best = (0..3).map(of_class).fold(0.0, f64::max);
    assert!((FeatureScore::Correlation.of(&data)?[0] - best).abs() < 1e-12);
    let model =
        TargetEncoder::new().max_classes(2).learn(&*data.categories(&[0])?, &Context::new())?;
    assert_eq!(model.output_names(&["x".into()]), ["mean target 2 by x", "mean target 3 by x"]);
    Ok(())
}
