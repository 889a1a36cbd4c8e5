//! Gradient descent with momentum and a gain for each coordinate (Jacobs, 1988).

use ml_core::nalgebra::DMatrix;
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
            let spread = separation(point, &points[other as usize]).1;
            f64::from(p) * (f64::from(p) * spread * total).ln()
        })
    });
    Ok((DMatrix::from_row_slice(rows, D, points.as_flattened()), terms.sum()))
}

/// a − b, and 1 + its squared length.
#[inline(always)]
fn separation<const D: usize>(a: &[f64; D], b: &[f64; D]) -> ([f64; D], f64) {
    let gap: [f64; D] = std::array::from_fn(|j| a[j] - b[j]);
    (gap, gap.iter().fold(1.0, |sum, gap| sum + gap * gap))
}

fn attraction<const D: usize>(
    points: &[[f64; D]],
    row: usize,
    partners: &[(u32, f32)],
) -> [f64; D] {
    let (point, mut pull) = (points[row], [0.0; D]);
    for &(other, p) in partners {
        let (gap, spread) = separation(&point, &points[other as usize]);
        let strength = f64::from(p) / spread;
        (0..D).for_each(|j| pull[j] += strength * gap[j]);
    }
    pull
}
