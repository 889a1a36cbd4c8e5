//! Gradient descent with momentum and a gain for each coordinate (Jacobs, 1988).

use ml_core::nalgebra::DMatrix;
use ml_core::simd::{each, vectorised};
use ml_core::{Context, Result, check};
use rayon::prelude::*;

use super::repulsion::Field;
use super::{Affinities, Tsne};

/// Points that are worth a task of their own.
const TASK: usize = 256;

/// The final points and their KL divergence.
pub(super) fn descend<const D: usize>(
    settings: &Tsne,
    affinities: &Affinities,
    start: &DMatrix<f64>,
    context: &Context<'_>,
) -> Result<(DMatrix<f64>, f64)> {
    let rows = start.nrows();
    let mut points: Vec<[f64; D]> =
        (0..rows).map(|i| std::array::from_fn(|j| start[(i, j)])).collect();
    // Longer steps overshoot while attraction is exaggerated (Belkina and others, 2019).
    let stable_rate = rows as f64 / (4.0 * settings.early_exaggeration);
    let early = (settings.max_iter / 4).min(250);
    // The velocity and gain of each coordinate.
    let mut motions = vec![[(0.0, 1.0); D]; rows];
    let mut field = Field::new(rows, settings.angle);
    for step in 0..settings.max_iter {
        context.report("steps", step, settings.max_iter)?;
        let (exaggeration, momentum) =
            if step < early { (settings.early_exaggeration, 0.5) } else { (1.0, 0.8) };
        let usual_rate = if step < early { stable_rate } else { stable_rate.max(50.0) };
        let rate = settings.learning_rate.unwrap_or(usual_rate);
        if step == early {
            motions.fill([(0.0, 1.0); D]);
        }
        let (pushes, total) = field.repulsion(&points);
        motions.par_iter_mut().enumerate().with_min_len(TASK).for_each(|(row, motion)| {
            let pull = attraction(&points, row, affinities.of(row));
            for (j, (velocity, gain)) in motion.iter_mut().enumerate() {
                let slope = 4.0 * (exaggeration * pull[j] - pushes[row][j] / total);
                *gain =
                    if slope * *velocity < 0.0 { *gain + 0.2 } else { f64::max(0.8 * *gain, 0.01) };
                *velocity = momentum * *velocity - rate * *gain * slope;
            }
        });
        for (point, motion) in points.iter_mut().zip(&motions) {
            (0..D).for_each(|j| point[j] += motion[j].0);
        }
        check::no_overflow(points.as_flattened())?;
    }
    let total = field.repulsion(&points).1;
    let terms = points.iter().enumerate().flat_map(|(row, point)| {
        affinities.of(row).iter().map(|&(other, p)| {
            let pairs = point.iter().zip(points[other as usize]);
            let spread = pairs.fold(1.0, |sum, (a, b)| sum + (a - b) * (a - b));
            f64::from(p) * (f64::from(p) * spread * total).ln()
        })
    });
    Ok((DMatrix::from_row_slice(rows, D, points.as_flattened()), terms.sum()))
}

fn attraction<const D: usize>(
    points: &[[f64; D]],
    row: usize,
    partners: &[(u32, f32)],
) -> [f64; D] {
    const LANES: usize = 8;
    let (point, (groups, rest)) = (points[row], partners.as_chunks::<LANES>());
    // The point itself, which does not pull, fills up the last group.
    let last = each(|lane| rest.get(lane).copied().unwrap_or((row as u32, 0.0)));
    vectorised(
        #[inline(always)]
        || {
            let mut pulls = [[0.0; LANES]; D];
            for group in groups.iter().chain([&last]) {
                let (mut gaps, mut spreads) = ([[0.0; LANES]; D], [1.0; LANES]);
                for (lane, &(other, _)) in group.iter().enumerate() {
                    (0..D).for_each(|j| gaps[j][lane] = points[other as usize][j]);
                }
                for (gaps, own) in gaps.iter_mut().zip(point) {
                    *gaps = each(|lane| own - gaps[lane]);
                    spreads = each(|lane| spreads[lane] + gaps[lane] * gaps[lane]);
                }
                let strengths: [f64; LANES] = each(|lane| f64::from(group[lane].1) / spreads[lane]);
                for (pulls, gaps) in pulls.iter_mut().zip(gaps) {
                    *pulls = each(|lane| pulls[lane] + strengths[lane] * gaps[lane]);
                }
            }
            // A copy, so that the loop above keeps its sums in registers.
            std::hint::black_box(pulls).map(|own| own.iter().sum())
        },
    )
}
