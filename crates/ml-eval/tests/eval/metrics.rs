use ml_core::scores::{argmax_rows, from_margins};
use ml_core::{ClassSets, Classes, Numbers, PartialClasses};
use ml_eval::prelude::*;
use ml_eval::*;
use ml_testkit::{assert_close, config};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::reference;

#[track_caller]
fn check<M: Metric>(name: &str, metric: M, truth: &M::Target, predicted: &M::Prediction) {
    let found = metric.measure(truth, predicted, Some(&reference("weights"))).unwrap();
    assert_close(&[found], &reference(name), 1e-12);
}

#[test]
fn weighted_metrics_match_scikit_learn() -> Result<()> {
    let (y, values) = (Numbers::new(reference("numbers"))?, Values(reference("values")));
    check("mse", MeanSquaredError, &y, &values);
    check("rmse", RootMeanSquaredError, &y, &values);
    check("mae", MeanAbsoluteError, &y, &values);
    check("r2", R2, &y, &values);
    check("median_error", MedianAbsoluteError, &y, &values);
    check("mape", MeanAbsolutePercentageError, &y, &values);
    check("pinball", PinballLoss(0.2), &y, &values);

    let matrix = |name| DMatrix::from_row_slice(24, 3, &reference(name));
    let y = Classes::new(reference("classes").iter().map(|&class| class as usize).collect(), 3)?;
    let (p, decisions) = (Probabilities(matrix("p")), Decisions(argmax_rows(&matrix("p"))));
    check("accuracy", Accuracy, &y, &decisions);
    check("balanced_accuracy", BalancedAccuracy, &y, &decisions);
    for (name, average) in
        [("macro", Average::Macro), ("weighted", Average::Weighted), ("micro", Average::Micro)]
    {
        check(&format!("precision_{name}"), Precision(average), &y, &decisions);
        check(&format!("recall_{name}"), Recall(average), &y, &decisions);
        check(&format!("f1_{name}"), F1(average), &y, &decisions);
    }
    check("matthews", MatthewsCorrelation, &y, &decisions);
    check("kappa", CohenKappa, &y, &decisions);
    check("f2", FBeta(2.0, Average::Macro), &y, &decisions);
    check("log_loss", LogLoss, &y, &p);
    check("brier", BrierScore, &y, &p);
    check("roc_auc_ovr", RocAucOneVsRest, &y, &p);
    let confusion = ConfusionMatrix::new(&y, &decisions, Some(&reference("weights")))?;
    assert_eq!(confusion.counts().transpose().as_slice(), reference("confusion"));

    let last = Classes::new(y.indices().iter().map(|class| class / 2).collect(), 2)?;
    let scores = Scores(from_margins(p.0.column(2).as_slice()));
    check("roc_auc", RocAuc, &last, &scores);
    check("average_precision", AveragePrecision, &last, &scores);

    let (false_rates, true_rates): (Vec<_>, Vec<_>) =
        ThresholdCurve::of_class(&y, 2, p.0.column(2).as_slice(), None)?.roc().into_iter().unzip();
    assert_close(&[false_rates, true_rates].concat(), &reference("roc"), 1e-12);
    let two = Probabilities(DMatrix::from_fn(24, 2, |row, class| {
        [1.0 - p.0[(row, 2)], p.0[(row, 2)]][class]
    }));
    let (observed, stated): (Vec<_>, Vec<_>) = reliability_curve(&last, &two, None, 4)?
        .iter()
        .map(|bin| (bin.observed, bin.stated))
        .unzip();
    assert_close(&[observed, stated].concat(), &reference("reliability"), 1e-12);

    let sets = ClassSets::new(matrix("sets").map(|has| has > 0.0))?;
    let said = Indicators(matrix("said").map(|has| has > 0.0));
    check("hamming", HammingLoss, &sets, &said);
    check("subset", SubsetAccuracy, &sets, &said);
    Ok(())
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn auc_counts_ordered_pairs(rows in vec((0..2_usize, (0..6).prop_map(f64::from)), 25..40)) {
        let (classes, margins): (Vec<_>, Vec<_>) = rows.iter().copied().unzip();
        let side = |class| rows.iter().filter(move |row| row.0 == class).map(|row| row.1);
        let wins: Vec<f64> = side(1).flat_map(|a| side(0).map(move |b| f64::from(a > b) + 0.5 * f64::from(a == b))).collect();
        let found = RocAuc.measure(&Classes::new(classes, 2)?, &Scores(from_margins(&margins)), None)?;
        assert_close(&[found], &[wins.iter().sum::<f64>() / wins.len() as f64], 1e-12);
    }
}

#[test]
fn tiny_and_tied_scores_are_ranked_exactly() -> Result<()> {
    let tiny = Scores(from_margins(&[1e-15, 3e-15, 2e-15, 4e-15]));
    assert_eq!(RocAuc.measure(&Classes::new(vec![0, 1, 0, 1], 2)?, &tiny, None)?, 1.0);
    let rare = Classes::new((0..50).map(|row| usize::from(row < 2)).collect(), 2)?;
    let tied = Scores(from_margins(&[0.3; 50]));
    assert_eq!(RocAuc.measure(&rare, &tied, None)?, 0.5);
    assert_eq!(AveragePrecision.measure(&rare, &tied, None)?, 0.04);
    Ok(())
}

#[test]
fn adapters_and_costs_measure_what_they_say() -> Result<()> {
    let partial = PartialClasses::new(vec![Some(1), None, Some(0)], 2)?;
    assert_eq!(OnLabelled(Accuracy).measure(&partial, &Decisions(vec![1, 0, 1]), None)?, 0.5);
    let (truth, said) =
        (ml_core::Vectors::new(dmatrix![0.0, 0.0])?, VectorValues(dmatrix![1.0, 3.0]));
    assert_eq!(MeanOverOutputs(MeanAbsoluteError).measure(&truth, &said, None)?, 2.0);
    let cost = ExpectedCost(CostMatrix::new(dmatrix![0.0, 1.0; 5.0, 0.0])?);
    assert_eq!(
        cost.measure(&Classes::new(vec![1, 1, 0, 0], 2)?, &Decisions(vec![0, 0, 1, 0]), None)?,
        2.75
    );
    let sets = ClassSets::new(dmatrix![true, false])?;
    let loss = LabelLogLoss.measure(&sets, &LabelProbabilities(dmatrix![0.25, 0.75]), None)?;
    assert_close(&[loss], &[4_f64.ln()], 1e-15);
    Ok(())
}

#[test]
fn mismatched_and_undefined_measurements_are_errors() -> Result<()> {
    let y = Numbers::new(vec![1.0, 1.0])?;
    assert!(matches!(R2.measure(&y, &Values(vec![1.0, 2.0]), None), Err(Error::Degenerate(_))));
    assert!(MeanSquaredError.measure(&y, &Values(vec![1.0]), None).is_err());
    assert!(MeanSquaredError.measure(&y, &Values(vec![1.0, f64::NAN]), None).is_err());
    assert!(Accuracy.measure(&Classes::new(vec![0], 2)?, &Decisions(vec![2]), None).is_err());
    Ok(())
}

#[test]
fn a_confusion_matrix_prints_with_its_labels_and_calibration_error_is_the_gap() -> Result<()> {
    let y = Classes::new(vec![0, 1, 1, 1], 2)?;
    let text =
        ConfusionMatrix::new(&y, &Decisions(vec![0, 0, 1, 1]), None)?.labelled(&["no", "yes"])?;
    let cells: Vec<Vec<_>> =
        text.lines().skip(1).map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(cells, [["no", "1", "0"], ["yes", "1", "2"]]);
    assert_eq!(
        CalibrationError.measure(&y, &Probabilities(DMatrix::repeat(4, 2, 0.5)), None)?,
        0.25
    );
    Ok(())
}

#[test]
fn precision_and_recall_of_one_found_in_four() -> Result<()> {
    let (truth, predicted) =
        (Classes::new(vec![1, 1, 1, 1, 0], 2)?, Decisions(vec![1, 0, 0, 0, 0]));
    assert_eq!(Precision::default().measure(&truth, &predicted, None)?, 1.0);
    assert_eq!(Recall::default().measure(&truth, &predicted, None)?, 0.25);
    Ok(())
}

#[test]
fn a_classifier_is_measured_by_its_labels_and_not_their_indices() -> Result<()> {
    let x = DMatrix::<f64>::zeros(4, 1);
    let model = DummyClassifier::new().fit(&x, &["a", "b", "b", "c"])?;
    let accuracy =
        |y: [&'static str; 4]| Accuracy.of_classifier(&model, &Dataset::classification(&x, &y)?);
    assert_eq!(accuracy(["b", "b", "b", "c"])?, 0.75);
    assert!(accuracy(["a", "b", "b", "d"]).unwrap_err().to_string().contains("row 3"));
    Ok(())
}
