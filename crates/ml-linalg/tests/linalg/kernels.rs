use ml_linalg::{PackedRows, exp_in_place};

use super::*;

proptest! {
    #![proptest_config(config())]

    #[test]
    fn tiles_match_plain_sums_in_any_batch(n in 1..90_usize, m in 1..30_usize, d in 1..70_usize) {
        let (points, queries) = (noise(d, n, 1), noise(d, m, 2));
        let packed = PackedRows::new(points.as_slice(), d);
        let (mut dots, mut distances) = (DMatrix::zeros(n, m), DMatrix::zeros(n, m));
        packed.dot_products(queries.as_slice(), dots.as_mut_slice());
        packed.squared_distances(queries.as_slice(), distances.as_mut_slice());
        assert_close(&dots, &(points.transpose() * &queries), 1e-13);
        let plain = |p, q| (points.column(p) - queries.column(q)).norm_squared();
        assert_close(&distances, &DMatrix::from_fn(n, m, plain), 1e-13);
        for (query, expected) in queries.column_iter().zip(dots.column_iter()) {
            let mut alone = vec![0.0; n];
            packed.dot_products(query.as_slice(), &mut alone);
            prop_assert_eq!(alone, expected.as_slice());
        }
    }

    #[test]
    fn screening_misses_nothing(n in 1..200_usize, d in 1..70_usize, offset in 0..5) {
        let offset = 10_f64.powi(offset) - 1.0;
        let (points, queries) = (noise(d, n, 1).add_scalar(offset), noise(d, 11, 2).add_scalar(offset));
        let distance = |q: usize, p: usize| (points.column(p) - queries.column(q)).norm_squared();
        let limits: Vec<f64> = (0..11).map(|q| distance(q, q % n)).collect();
        let mut visited = DMatrix::from_element(11, n, false);
        let packed = PackedRows::new(points.clone().cast::<f32>().as_slice(), d);
        packed.screen(queries.clone().cast::<f32>().as_slice(), &limits, |q, p, [low, high]| {
            assert!((low..=high).contains(&distance(q, p)));
            visited[(q, p)] = true;
            limits[q]
        });
        for (q, p) in (0..11).flat_map(|q| (0..n).map(move |p| (q, p))) {
            prop_assert!(visited[(q, p)] || distance(q, p) > limits[q]);
            prop_assert!(!visited[(q, p)] || offset > 0.0 || distance(q, p) < limits[q] + 0.01);
        }
    }
}

#[test]
fn the_exponential_matches_the_standard_one() {
    let inputs: Vec<f64> = (-80_000..80_000).map(|i| f64::from(i) * 0.009_87).collect();
    let mut double = inputs.clone();
    let mut single: Vec<f32> = inputs.iter().map(|&x| x as f32).collect();
    exp_in_place(&mut double);
    exp_in_place(&mut single);
    for ((x, double), single) in inputs.into_iter().zip(double).zip(single) {
        assert!(double.to_bits().abs_diff(x.exp().to_bits()) <= 2, "{x}");
        assert!(single.to_bits().abs_diff((x as f32).exp().to_bits()) <= 2, "{x}");
    }
    let mut missing = [f64::NAN];
    exp_in_place(&mut missing);
    assert!(missing[0].is_nan());
}
