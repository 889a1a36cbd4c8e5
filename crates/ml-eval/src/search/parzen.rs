//! The tree-structured Parzen estimator, on the unit cube of a search's axes.

use ml_core::random::Generator;
use rand::RngExt;

/// The candidates that are drawn before there is anything to model.
pub(super) const FIRST_DRAWS: usize = 10;
/// Candidates that are proposed together, so that they run in parallel whatever the number of threads.
pub(super) const BATCH: usize = 2;
const GOOD_SHARE: f64 = 0.2;
const PROPOSALS: usize = 24;
/// The chance that a kernel's draw leaves its own value of a list.
const RESTLESSNESS: f64 = 0.25;

/// An equal mixture of the uniform density and a kernel around each point.
struct Density<'a> {
    points: &'a [&'a [f64]],
    levels: &'a [Option<usize>],
}

impl Density<'_> {
    /// Half the width of the triangular kernels, which narrow as points accumulate.
    fn reach(&self) -> f64 {
        0.4 * (self.points.len() as f64).powf(-2.0 / (self.levels.len() as f64 + 4.0))
    }

    fn at(&self, position: &[f64]) -> f64 {
        let reach = self.reach();
        let triangle = |gap: f64| (1.0 - gap.abs() / reach).max(0.0) / reach;
        let along = |((&at, &centre), levels): ((&f64, &f64), &Option<usize>)| match levels
            .map(|n| n as f64)
        {
            Some(n) => {
                RESTLESSNESS
                    + (1.0 - RESTLESSNESS) * n * f64::from((at * n).floor() == (centre * n).floor())
            }
            // What would fall outside the cube is reflected back in.
            None => triangle(at - centre) + triangle(at + centre) + triangle(2.0 - at - centre),
        };
        let kernel = |point: &&[f64]| {
            position.iter().zip(*point).zip(self.levels).map(along).product::<f64>()
        };
        (1.0 + self.points.iter().map(kernel).sum::<f64>()) / (self.points.len() + 1) as f64
    }

    fn draw(&self, generator: &mut Generator) -> Vec<f64> {
        let Some(point) = self.points.get(generator.random_range(0..=self.points.len())) else {
            return self.levels.iter().map(|_| generator.random()).collect();
        };
        let along = |(&centre, levels): (&f64, &Option<usize>)| {
            let [a, b]: [f64; 2] = generator.random();
            match levels {
                Some(_) => {
                    if a < RESTLESSNESS {
                        b
                    } else {
                        centre
                    }
                }
                None => 1.0 - (1.0 - (centre + (a - b) * self.reach()).abs()).abs(),
            }
        };
        point.iter().zip(self.levels).map(along).collect()
    }
}

/// Of some draws near the best of the `ranked` points, the one most like those and least like the others.
/// `levels` has the number of values for each axis that is a list.
pub(super) fn propose(
    ranked: &[&[f64]],
    levels: &[Option<usize>],
    mut generator: Generator,
) -> Vec<f64> {
    let (good, bad) = ranked.split_at((GOOD_SHARE * ranked.len() as f64).ceil() as usize);
    let (good, bad) = (Density { points: good, levels }, Density { points: bad, levels });
    let proposals = (0..PROPOSALS)
        .map(|_| good.draw(&mut generator))
        .map(|at| (good.at(&at) / bad.at(&at), at));
    proposals.max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1).unwrap_or_default()
}
