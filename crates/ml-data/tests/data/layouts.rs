//! Inputs of many blocks of rows, in each way that they can be stored.

use ml_core::nalgebra_sparse::CsrMatrix;
use ml_core::{Features, NoTarget, Samples};
use ml_data::prelude::*;
use ml_data::{
    FeatureScore, KBinsDiscretizer, MinMaxScaler, Normalizer, SimpleImputer, StandardScaler,
    TfidfTransformer,
};

const ROWS: usize = 3001;
const COLUMNS: usize = 40;

/// Counts, with zeros and a few missing cells. Only every tenth column is common.
fn counts() -> DMatrix<f64> {
    DMatrix::from_fn(ROWS, COLUMNS, |row, column| match (row * (column + 3) + row / 7) % 97 {
        0 => f64::NAN,
        draw if column % 10 == 1 || draw < 9 => (draw % 5 + row / 1000) as f64,
        _ => 0.0,
    })
}

fn bits(step: &impl Step, x: Features<'_>) -> Result<Vec<u64>> {
    let model = step.learn(&Samples::new(x, NoTarget)?, &Context::new())?;
    let bits = |cell: &f64| if cell.is_nan() { u64::MAX } else { cell.to_bits() };
    Ok(model.transform(x)?.to_dense().iter().map(bits).collect())
}

fn assert_alike(step: impl Step, x: Features<'_>, other: Features<'_>) -> Result<()> {
    assert!(bits(&step, x)? == bits(&step, other)?);
    Ok(())
}

#[test]
fn steps_give_the_same_bits_for_any_storage() -> Result<()> {
    let x = counts();
    let (transposed, stored) = (x.transpose(), CsrMatrix::from(&x));
    let (x, rows) = (Features::from(&x), Features::row_major(transposed.as_slice(), COLUMNS)?);
    assert_alike(StandardScaler::new(), x, rows)?;
    assert_alike(SimpleImputer::new().add_indicator(true), x, rows)?;
    assert_alike(KBinsDiscretizer::new(), x, rows)?;
    assert_alike(MinMaxScaler::new().keep_zero(true), rows, (&stored).into())?;
    assert_alike(Normalizer::new(), rows, (&stored).into())?;
    assert_alike(TfidfTransformer::new(), rows, (&stored).into())
}

#[test]
fn dropping_rare_terms_is_as_if_they_were_never_there() -> Result<()> {
    let x = counts();
    let (all, common) = (CsrMatrix::from(&x), x.select_columns(&[1, 11, 21, 31]));
    assert_alike(TfidfTransformer::new().min_df(1000.0), (&all).into(), (&common).into())
}

#[test]
fn scores_of_dense_and_sparse_columns_agree() -> Result<()> {
    let (x, y) = (counts(), Vec::from_iter((0..ROWS as i32).map(|row| row / 700)));
    let stored = CsrMatrix::from(&x);
    let (dense, stored) = (Dataset::classification(&x, &y)?, Dataset::classification(&stored, &y)?);
    for score in [FeatureScore::F, FeatureScore::ChiSquare, FeatureScore::Correlation] {
        for (a, b) in score.of(&dense)?.into_iter().zip(score.of(&stored)?) {
            assert!((a - b).abs() < 1e-9 * b, "{a} {b}");
        }
    }
    Ok(())
}

#[test]
fn an_infinite_cell_is_named_and_an_infinite_output_refused() -> Result<()> {
    let mut cells = Vec::from_iter((0..2 * ROWS).map(|at| (at % 7) as f64 / 100.0));
    let model = StandardScaler::new().fit(Features::row_major(&cells, 2)?)?;
    cells[600] = f64::MAX;
    let error = model.transform(Features::row_major(&cells, 2)?).unwrap_err();
    assert_eq!(error.to_string(), Error::overflow().to_string());
    cells[2 * ROWS - 1] = f64::INFINITY;
    let error = model.transform(Features::row_major(&cells, 2)?).unwrap_err();
    assert!(matches!(error, Error::Feature { row: 3000, column: 1, .. }), "{error}");
    Ok(())
}
