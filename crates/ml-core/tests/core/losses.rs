use ml_core::loss::*;
use ml_testkit::{assert_close, config};
use proptest::prelude::*;

const STEP: f64 = 1e-6;

fn check_derivatives(loss: &dyn Loss, target: f64, score: f64) {
    let slope_of = |f: &dyn Fn(f64) -> f64| (f(score + STEP) - f(score - STEP)) / (2.0 * STEP);
    assert!(loss.value(target, score) >= 0.0);
    assert_close(&[loss.gradient(target, score)], &[slope_of(&|s| loss.value(target, s))], 1e-6);
    assert_close(&[loss.hessian(target, score)], &[slope_of(&|s| loss.gradient(target, s))], 1e-6);
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn derivatives_match_differences(target in 0.0..5.0, score in -5.0..5.0, positive: bool) {
        let (huber, quantile) = (Huber { delta: 1.5 }, Quantile { quantile: 0.2 });
        let tube = EpsilonInsensitive { epsilon: 0.5 };
        for loss in [&Squared as &dyn Loss, &Absolute, &huber, &quantile, &tube, &Poisson] {
            check_derivatives(loss, target, score);
        }
        for loss in [&Logistic as &dyn Loss, &Hinge::default(), &SquaredHinge, &Exponential, &ZeroOne] {
            check_derivatives(loss, if positive { 1.0 } else { -1.0 }, score);
        }
    }

    #[test]
    fn softmax_of_two_classes_is_logistic(score in -700.0..700.0) {
        let mut scores = [0.0, score];
        let value = Softmax.value_and_gradient(1, &mut scores);
        let expected = Logistic.value_and_gradient(1.0, score);
        assert_close(&[value, scores[1], -scores[0]], &[expected.0, expected.1, expected.1], 1e-12);
    }
}

#[test]
fn values_follow_their_definitions() {
    let found = [
        Squared.value(1.0, 4.0),
        Absolute.value(1.0, -3.0),
        Huber { delta: 1.0 }.value(0.0, 3.0),
        Quantile { quantile: 0.9 }.value(10.0, 0.0),
        Logistic.value(1.0, 0.0),
        Logistic.value(-1.0, 1000.0),
        Hinge::default().value(-1.0, 0.5),
        Exponential.value(1.0, -1.0),
        Poisson.value(3.0, 3_f64.ln()),
        ZeroOne.value(1.0, 0.0),
    ];
    let expected = [4.5, 4.0, 2.5, 9.0, 2_f64.ln(), 1000.0, 1.5, 1_f64.exp(), 0.0, 1.0];
    assert_close(&found, &expected, 1e-15);
}
