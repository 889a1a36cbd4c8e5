//! The number that a float of single precision stands for.

const TENS: [f64; 23] = {
    let (mut powers, mut at) = ([1.0; 23], 1);
    while at < powers.len() {
        powers[at] = 10.0 * powers[at - 1];
        at += 1;
    }
    powers
};

/// The number with the fewest digits that rounds to `single`. An `f32` of 18.7 is the 18.7 of a file, and not
/// 18.700000763.
#[inline]
pub fn widened(single: f32) -> f64 {
    // Adding this leaves a whole number.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    let exact = f64::from(single);
    if single == 0.0 || !single.is_finite() {
        return exact;
    } else if !(1e-13..16_777_216.0).contains(&single.abs()) {
        return by_text(single);
    }
    // The place of the first digit, or one less.
    let place = (((single.to_bits() >> 23 & 0xff) as i32 - 127) * 1233) >> 12;
    // From nine or ten digits down to five or six. A quotient of two exact numbers is rounded as a text would be.
    (4 - place..=8 - place).rev().fold(exact, |best, decimals| {
        let power = TENS[decimals.max(0) as usize];
        let rounded = (exact * power + ROUNDER - ROUNDER) / power;
        std::hint::select_unpredictable(rounded as f32 == single, rounded, best)
    })
}

fn by_text(single: f32) -> f64 {
    zmij::Buffer::new().format(single).parse().unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    use super::{by_text, widened};

    #[test]
    fn it_is_what_the_shortest_text_is_read_as() {
        let powers =
            (0..255_u32 << 23).step_by(1 << 23).flat_map(|bits| [bits.max(1) - 1, bits, bits + 1]);
        let spread = (0..=u32::MAX).step_by(9973).chain(powers).map(f32::from_bits);
        let short = (0..20_000).flat_map(|digits| {
            [1e-9, 1e-3, 0.5, 1e3].map(|unit| (f64::from(digits) * unit) as f32)
        });
        for single in spread.chain(short).filter(|own| own.is_finite()) {
            assert_eq!(widened(single).to_bits(), by_text(single).to_bits(), "{single}");
        }
    }
}
