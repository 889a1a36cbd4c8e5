//! What a network minimises.

use ml_core::loss::Loss;
use ml_core::scores::softmax;

pub(crate) enum Objective<'a> {
    /// The cross-entropy of each row's class.
    Classes(&'a [usize]),
    /// A loss of each row's standardised target.
    Numbers(Vec<f64>, &'a dyn Loss),
}

impl Objective<'_> {
    /// Replaces the `outputs` for these `rows` by the slopes of their mean loss, and gives `note` each row's loss.
    pub(crate) fn differentiate(
        &self,
        rows: &[u32],
        outputs: &mut [f32],
        mut note: impl FnMut(usize, f64),
    ) {
        let (width, share) = (outputs.len() / rows.len(), (rows.len() as f64).recip());
        let mut slopes = vec![0.0; width];
        for (&row, outputs) in rows.iter().zip(outputs.chunks_exact_mut(width)) {
            let row = row as usize;
            match self {
                Self::Classes(classes) => {
                    slopes.iter_mut().zip(&*outputs).for_each(|(own, &score)| *own = score.into());
                    note(row, softmax(&mut slopes) - f64::from(outputs[classes[row]]));
                    slopes[classes[row]] -= 1.0;
                }
                Self::Numbers(targets, loss) => {
                    let (value, slope) = loss.value_and_gradient(targets[row], outputs[0].into());
                    note(row, value);
                    slopes[0] = slope;
                }
            }
            let slopes = slopes.iter().map(|slope| crate::adam::flushed((share * slope) as f32));
            outputs.iter_mut().zip(slopes).for_each(|(out, slope)| *out = slope);
        }
    }
}
