//! Draws the pictures of docs/guide.md from the fits that the page describes: `cargo xtask pictures`.

use std::path::Path;

use ml_core::ClassList;
use ml_core::loss::{Hinge, Logistic, Loss, ZeroOne};
use ml_core::prelude::*;
use ml_data::{Schema, StandardScaler, examples};
use ml_eval::{
    Accuracy, Calibrated, CostMatrix, Decisions, ExpectedCost, LogLoss, MarginKind, Margins,
    Metric, complexity_curve, cross_validate, reliability_curve,
};
use ml_linear::LogisticRegression;
use ml_neighbors::KNeighborsClassifier;
use ml_report::plot::{self, GREY, Plot, Point};
use ml_tree::DecisionTreeClassifier;

type Data = Dataset<'static, Classes, ClassList<String>>;

/// A title, the two ends, and the values that are marked.
#[derive(Clone, Copy)]
struct Axis(&'static str, [f64; 2], &'static [f64]);

impl Axis {
    /// The value at a `share` of the way along.
    fn at(self, share: f64) -> f64 {
        self.1[0] + share * (self.1[1] - self.1[0])
    }
}

// These show on both white and black.
const BLUE: &str = "#2f8be6";
const ORANGE: &str = "#e07b1a";
const GREEN: &str = "#2ea36b";
const WIDTH: f64 = 520.0;
const DEPTH: Axis = Axis("bill depth, mm", [12.5, 22.0], &[14.0, 16.0, 18.0, 20.0, 22.0]);
const MASS: Axis = Axis("body mass, g", [2500.0, 6500.0], &[3000.0, 4000.0, 5000.0, 6000.0]);
const SHARES: &[f64] = &[0.0, 0.25, 0.5, 0.75, 1.0];
/// In the order of the classes.
const SEXES: [(&str, &str); 2] = [("female", ORANGE), ("male", BLUE)];

fn main() -> Result<()> {
    let table = examples::penguins();
    let data = Schema::of_columns(&table, &["bill_depth_mm", "body_mass_g"])?
        .classification(&table, "sex")?;
    for (name, plots) in [
        ("data", vec![scatter(&data)]),
        ("function-classes", function_classes(&data)?),
        ("losses", vec![losses()]),
        ("folds", vec![folds(&data)?]),
        ("overfitting", vec![overfitting(&data)?]),
        ("costs", vec![costs(&data)?]),
        ("discriminants", vec![discriminants(&data)?]),
        ("calibration", vec![calibration(&data)?]),
        ("margins", vec![margins(&data)?]),
    ] {
        let path = Path::new("docs/guide").join(name).with_extension("svg");
        std::fs::write(&path, plot::file(&plots)).map_err(|error| Error::io(&path, &error))?;
    }
    Ok(())
}

fn empty(width: f64, x: Axis, y: Axis) -> Plot {
    let [x, y] = [x, y].map(|axis| plot::Axis::new(axis.0, axis.1, axis.2.iter().copied()));
    Plot::new([width, 260.0], [56.0, 14.0, 28.0], x, y)
}

fn along(axis: Axis, steps: usize) -> impl Iterator<Item = f64> {
    (0..=steps).map(move |step| axis.at(step as f64 / steps as f64))
}

fn draw_penguins(plot: &mut Plot, data: &Data, size: f64) {
    let x = data.x().to_dense();
    for (class, (_, colour)) in SEXES.into_iter().enumerate() {
        let rows = (0..x.nrows()).filter(|&row| data.target().indices()[row] == class);
        plot.dots(colour, size, 1.0, rows.map(|row| (x[(row, 0)], x[(row, 1)])));
    }
}

fn scatter(data: &Data) -> Plot {
    let mut plot = empty(WIDTH, DEPTH, MASS);
    plot.key(&SEXES);
    draw_penguins(&mut plot, data, 5.0);
    plot
}

/// Where the `model` says each class.
fn regions(title: &str, model: &impl Classifier, data: &Data) -> Result<Plot> {
    const STEPS: usize = 95;
    let mut plot = empty(280.0, DEPTH, MASS);
    plot.key(&[(title, GREY)]);
    let corner = |i: f64, j: f64| (DEPTH.at(i / STEPS as f64), MASS.at(j / STEPS as f64));
    let mut strips: [Vec<[Point; 2]>; 2] = Default::default();
    for j in (0..STEPS).map(|j| j as f64) {
        let middles = DMatrix::from_fn(STEPS, 2, |i, column| {
            <[f64; 2]>::from(corner(i as f64 + 0.5, j + 0.5))[column]
        });
        let mut start = 0.0;
        for run in model.class_indices((&middles).into())?.chunk_by(|a, b| a == b) {
            let end = start + run.len() as f64;
            strips[run[0]].push([corner(start, j), corner(end, j + 1.0)]);
            start = end;
        }
    }
    SEXES.into_iter().zip(strips).for_each(|((_, colour), strips)| plot.fill(colour, 0.18, strips));
    draw_penguins(&mut plot, data, 3.0);
    Ok(plot)
}

fn function_classes(data: &Data) -> Result<Vec<Plot>> {
    let line = LogisticRegression::new().fit_dataset(data)?;
    let boxes = DecisionTreeClassifier::new().max_depth(3).fit_dataset(data)?;
    let nearest =
        StandardScaler::new().then(KNeighborsClassifier::new().n_neighbors(1)).fit_dataset(data)?;
    Ok(vec![
        regions("a line", &*line, data)?,
        regions("a tree of depth 3", &*boxes, data)?,
        regions("the nearest neighbour", &*nearest, data)?,
    ])
}

fn losses() -> Plot {
    let margin = Axis(
        "score for the true class less that for the other",
        [-3.0, 3.0],
        &[-3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0],
    );
    let mut plot = empty(WIDTH, margin, Axis("loss", [0.0, 4.0], &[0.0, 1.0, 2.0, 3.0, 4.0]));
    let losses: [(&dyn Loss, _); 3] =
        [(&ZeroOne, GREY), (&Hinge::default(), ORANGE), (&Logistic, BLUE)];
    plot.key(&[("a mistake", GREY), ("hinge loss", ORANGE), ("log loss", BLUE)]);
    for (loss, colour) in losses {
        plot.line(colour, along(margin, 150).map(|margin| (margin, loss.value(1.0, margin))));
    }
    plot
}

fn folds(data: &Data) -> Result<Plot> {
    let folds = KFold::stratified(10);
    let line = cross_validate(&LogisticRegression::new(), data, folds, Accuracy)?;
    let nearest = StandardScaler::new().then(KNeighborsClassifier::new().n_neighbors(1));
    let nearest = cross_validate(&nearest, data, folds, Accuracy)?;
    let fold = Axis("fold", [0.5, 10.5], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0]);
    let mut plot =
        empty(WIDTH, fold, Axis("accuracy on the fold", [0.6, 1.0], &[0.6, 0.7, 0.8, 0.9, 1.0]));
    plot.key(&[("a line", BLUE), ("the nearest neighbour", ORANGE)]);
    for (result, colour, shift) in [(line, BLUE, -0.1), (nearest, ORANGE, 0.1)] {
        plot.line(colour, fold.1.map(|end| (end, result.score)));
        let scores = fold.2.iter().zip(result.fold_scores);
        plot.dots(
            colour,
            8.0,
            1.0,
            scores.filter_map(|(fold, score)| Some((fold + shift, score?))),
        );
    }
    Ok(plot)
}

fn overfitting(data: &Data) -> Result<Plot> {
    let trees: Vec<_> =
        (1..=12).map(|depth| DecisionTreeClassifier::new().max_depth(depth)).collect();
    let curve = complexity_curve(&trees, data, KFold::stratified(10).repeats(5), Accuracy)?;
    let depth = Axis("depth of the tree", [1.0, 12.0], &[2.0, 4.0, 6.0, 8.0, 10.0, 12.0]);
    let mut plot = empty(WIDTH, depth, Axis("accuracy", [0.6, 1.0], &[0.6, 0.7, 0.8, 0.9, 1.0]));
    plot.key(&[("training rows", ORANGE), ("held-out rows", BLUE)]);
    plot.line(ORANGE, along(depth, 11).zip(curve.points.iter().map(|point| point.training)));
    plot.line(BLUE, along(depth, 11).zip(curve.points.iter().map(|point| point.validation)));
    Ok(plot)
}

fn costs(data: &Data) -> Result<Plot> {
    let result = cross_validate(&LogisticRegression::new(), data, KFold::stratified(10), LogLoss)?;
    let held_out = data.select(&result.fold_rows.concat())?;
    let cost = ExpectedCost(CostMatrix::new(dmatrix![0.0, 5.0; 1.0, 0.0])?);
    let at = |cut: f64| {
        let said = result.predictions.0.column(1).iter().map(|&p| usize::from(p > cut)).collect();
        Ok((cut, cost.measure(held_out.target(), &Decisions(said), None)?))
    };
    let cut = Axis("say “male” above this probability", [0.0, 1.0], SHARES);
    let mut plot = empty(WIDTH, cut, Axis("mean cost on held-out rows", [0.0, 1.0], SHARES));
    plot.key(&[("the most probable class", ORANGE), ("the least expected cost", GREEN)]);
    plot.line(BLUE, along(cut, 120).map(at).collect::<Result<Vec<_>>>()?);
    plot.dots(ORANGE, 10.0, 1.0, [at(0.5)?]);
    plot.dots(GREEN, 10.0, 1.0, [at(5.0 / 6.0)?]);
    Ok(plot)
}

fn discriminants(data: &Data) -> Result<Plot> {
    let model = LogisticRegression::new().fit_dataset(data)?;
    let lead = |depth: f64, mass: f64| {
        let scores = model.decision_function(&dmatrix![depth, mass])?;
        Ok::<_, Error>(scores[1] - scores[0])
    };
    let mut plot = scatter(data);
    for level in [-4.0, 0.0, 4.0] {
        // The lead is linear, so two values give the depth at which it has this level.
        let point = |mass: f64| {
            Ok(((level - lead(0.0, mass)?) / (lead(1.0, mass)? - lead(0.0, mass)?), mass))
        };
        plot.line(GREY, along(MASS, 80).map(point).collect::<Result<Vec<_>>>()?);
        let (depth, mass) = point(2600.0 + 230.0 * level.max(0.0))?;
        plot.label((depth + 0.15, mass + 80.0), &format!("{level:+}").replace("+0", "0"));
    }
    Ok(plot)
}

fn calibration(data: &Data) -> Result<Plot> {
    let (folds, timid) =
        (KFold::stratified(10), StandardScaler::new().then(LogisticRegression::new().c(0.01)));
    let raw = cross_validate(&timid, data, folds, LogLoss)?;
    let calibrated = cross_validate(&Calibrated::new(timid), data, folds, LogLoss)?;
    let stated = Axis("stated probability of “male”", [0.0, 1.0], SHARES);
    let mut plot = empty(WIDTH, stated, Axis("share that are male", [0.0, 1.0], SHARES));
    plot.key(&[("strongly penalised", ORANGE), ("calibrated", BLUE), ("ideal", GREY)]);
    plot.line(GREY, [(0.0, 0.0), (1.0, 1.0)]);
    for (result, colour) in [(raw, ORANGE), (calibrated, BLUE)] {
        let held_out = data.select(&result.fold_rows.concat())?;
        let bins = reliability_curve(held_out.target(), &result.predictions, None, 5)?;
        let points = bins.iter().map(|bin| (bin.stated, bin.observed));
        plot.line(colour, points.clone());
        points
            .zip(&bins)
            .for_each(|(at, bin)| plot.dots(colour, (3.0 + bin.weight.sqrt()).round(), 1.0, [at]));
    }
    Ok(plot)
}

fn margins(data: &Data) -> Result<Plot> {
    let margins = Margins::out_of_fold(&LogisticRegression::new(), data, KFold::stratified(10))?;
    let rank = Axis("penguins, from the lowest margin", [-5.0, 340.0], &[0.0, 100.0, 200.0, 300.0]);
    let mut plot =
        empty(WIDTH, rank, Axis("out-of-fold margin", [-7.0, 12.0], &[-4.0, 0.0, 4.0, 8.0, 12.0]));
    let kinds = [
        (MarginKind::LikelyMislabelled, "#e5534b"),
        (MarginKind::Misclassified, ORANGE),
        (MarginKind::Borderline, GREY),
        (MarginKind::Ordinary, BLUE),
        (MarginKind::Typical, GREEN),
    ];
    plot.key(&kinds.map(|(kind, colour)| (kind.name(), colour)));
    for (kind, colour) in kinds {
        let points = margins.sorted().iter().enumerate().map(|(rank, row)| (rank as f64, row.1));
        plot.dots(colour, 4.0, 1.0, points.filter(|point| margins.kind(point.1) == kind));
    }
    Ok(plot)
}
