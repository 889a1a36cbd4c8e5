//! Sines and cosines in a loop that vectorises.

use std::f64::consts::FRAC_2_PI;

use ml_linalg::vectorised;

/// Up to here, the multiples of the first two parts of π / 2 are exact.
const LARGEST: f64 = 1e6;
/// π / 2 in two parts of 32 bits and the rest.
const QUARTER_TURN: [f64; 3] =
    [1.570_796_326_734_125_6, 6.077_100_506_303_966e-11, 2.022_266_248_795_950_6e-21];

/// ±1 / n!, with the sign that the term has in the series of the sine or the cosine.
const TERMS: [f64; 18] = {
    let (mut table, mut factorial, mut n) = ([1.0; 18], 1.0, 1);
    while n < table.len() {
        factorial *= n as f64;
        table[n] = if n % 4 < 2 { 1.0 } else { -1.0 } / factorial;
        n += 1;
    }
    table
};

/// The cosine and the sine of each phase, times `height`.
pub(crate) fn waves_of(phases: &[f64], height: f64, cosines: &mut [f64], sines: &mut [f64]) {
    vectorised(
        #[inline(always)]
        || {
            for ((&phase, cosine), sine) in phases.iter().zip(&mut *cosines).zip(&mut *sines) {
                let wave = sin_cos(phase);
                (*sine, *cosine) = (height * wave.0, height * wave.1);
            }
        },
    );
    for (at, phase) in phases.iter().enumerate().filter(|(_, phase)| phase.abs() > LARGEST) {
        (sines[at], cosines[at]) = (height * phase.sin(), height * phase.cos());
    }
}

/// Writes the phase as n quarter turns and a rest of at most an eighth, whose Taylor series it sums.
#[inline(always)]
fn sin_cos(phase: f64) -> (f64, f64) {
    // Adding this rounds to a whole number and leaves it in the low bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    let rounded = phase * FRAC_2_PI + ROUNDER;
    let (n, quarter) = (rounded - ROUNDER, rounded.to_bits());
    let rest = phase - n * QUARTER_TURN[0] - n * QUARTER_TURN[1] - n * QUARTER_TURN[2];
    let (square, mut sine, mut cosine) = (rest * rest, TERMS[17], TERMS[16]);
    for k in (0..8).rev() {
        (sine, cosine) = (sine * square + TERMS[2 * k + 1], cosine * square + TERMS[2 * k]);
    }
    let (sine, cosine) =
        if quarter & 1 == 0 { (sine * rest, cosine) } else { (cosine, -sine * rest) };
    if quarter & 2 == 0 { (sine, cosine) } else { (-sine, -cosine) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waves_are_those_of_the_standard_library_at_any_phase() {
        let phases: Vec<f64> = (-3000..3000).map(|k| f64::from(k).powi(3) * 1.1e-4).collect();
        let (mut cosines, mut sines) = (phases.clone(), phases.clone());
        waves_of(&phases, 1.0, &mut cosines, &mut sines);
        for ((phase, cosine), sine) in phases.iter().zip(cosines).zip(sines) {
            assert!(
                (cosine - phase.cos()).abs().max((sine - phase.sin()).abs()) < 3e-16,
                "{phase}"
            );
        }
    }
}
