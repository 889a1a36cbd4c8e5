use ml_linalg::{Cholesky, Qr, Svd, SymmetricEigen};

use super::*;

#[track_caller]
fn assert_orthonormal(q: &DMatrix<f64>) {
    assert_close(&(q.transpose() * q), &DMatrix::identity(q.ncols(), q.ncols()), 1e-13);
}

fn checked_svd(a: &DMatrix<f64>) -> DVector<f64> {
    let Svd { u, values, v, .. } = Svd::new(a).unwrap();
    assert_close(&(&u * DMatrix::from_diagonal(&values) * v.transpose()), a, 1e-12);
    assert_orthonormal(&u);
    assert_orthonormal(&v);
    assert!(values.iter().is_sorted_by(|a, b| a >= b) && values.min() >= 0.0);
    values
}

fn checked_eigen(a: &DMatrix<f64>) -> DVector<f64> {
    let SymmetricEigen { values, vectors, .. } = SymmetricEigen::new(a).unwrap();
    assert_close(&(&vectors * DMatrix::from_diagonal(&values) * vectors.transpose()), a, 1e-12);
    assert_orthonormal(&vectors);
    assert!(values.iter().is_sorted_by(|a, b| a >= b));
    values
}

fn check_qr(a: &DMatrix<f64>) {
    let qr = Qr::new(a.clone()).unwrap();
    assert_close(&(qr.q() * qr.r()), a, 1e-12);
    assert_orthonormal(&qr.q());
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn svd_multiplies_back(a in matrices()) {
        checked_svd(&a);
    }

    #[test]
    fn eigen_multiplies_back(a in matrices()) {
        checked_eigen(&(a.transpose() * &a));
        let square = a.view((0, 0), (a.nrows().min(a.ncols()), a.nrows().min(a.ncols())));
        checked_eigen(&(square + square.transpose()));
    }

    #[test]
    fn qr_multiplies_back(a in matrices()) {
        check_qr(&a);
    }

    #[test]
    fn cholesky_multiplies_back_solves_and_inverts(n in 1..150_usize, seed: u64) {
        let (root, b) = (noise(2 * n + 3, n, seed), noise(n, 3, !seed));
        let a = root.transpose() * &root;
        let cholesky = Cholesky::new(a.clone()).unwrap();
        assert_close(&(cholesky.lower() * cholesky.lower().transpose()), &a, 1e-14);
        assert_close(&(&a * cholesky.solve(b.clone())), &b, 1e-12);
        assert_close(&(&a * cholesky.inverse()), &DMatrix::identity(n, n), 1e-12);
    }
}

#[test]
fn a_triangle_that_threads_share_gives_the_same_right_answers() {
    // Odd, and cut twice.
    const SIDE: usize = 2053;
    let (root, b) = (noise(300, SIDE, 0), noise(SIDE, 2, 1));
    let answers = || {
        let a = ml_linalg::self_product(&root) + DMatrix::identity(SIDE, SIDE) * 100.0;
        let cholesky = Cholesky::new(a.clone()).unwrap();
        let inverse = cholesky.inverse_lower();
        [&a * &b, cholesky.solve(b.clone()), inverse.tr_mul(&(&inverse * &b))]
    };
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(answers)
    };
    let found = on(3);
    let times_a = |x: &DMatrix<f64>| root.tr_mul(&(&root * x)) + x * 100.0;
    assert_close(&found[0], &times_a(&b), 1e-13);
    found[1..].iter().for_each(|x| assert_close(&times_a(x), &b, 1e-12));
    assert_eq!(found, on(1));
    let mut indefinite = DMatrix::identity(SIDE, SIDE);
    indefinite[(SIDE - 1, 0)] = 1.5;
    assert!(Cholesky::new(indefinite).is_none());
}

#[test]
fn matrices_of_rank_one() {
    let outer = dmatrix![1.0; 2.0; 3.0] * dmatrix![2.0, 0.0, 1.0, 2.0, 4.0];
    assert!((checked_svd(&outer) - dvector![5.0 * 14_f64.sqrt(), 0.0, 0.0]).amax() < 1e-13);
    for (m, n) in (1..=30).flat_map(|m| (1..=30).map(move |n| (m, n))) {
        let ones = DMatrix::from_element(m, n, 1.0);
        assert!((checked_svd(&ones)[0] - ((m * n) as f64).sqrt()).abs() < 1e-12);
        check_qr(&ones);
    }
}

#[test]
fn many_equal_eigenvalues() {
    for (n, first, second) in [(30, 10.0, 5.0), (300, 100.0, 50.0)] {
        let linked = |i, j| f64::from(i % 3 == 0 && j % 3 == 0 || i % 6 == 1 && j % 6 == 1);
        let a = DMatrix::from_fn(n, n, linked);
        let expected = dvector![first, second].resize_vertically(n, 0.0);
        assert!((checked_eigen(&a) - &expected).amax() < 1e-12);
        assert!((checked_svd(&a) - expected).amax() < 1e-12);
    }
}

#[test]
fn zeros_decompose_and_other_bad_input_is_refused() {
    assert_eq!(checked_svd(&DMatrix::zeros(4, 3)), DVector::zeros(3));
    assert_eq!(checked_eigen(&DMatrix::zeros(3, 3)), DVector::zeros(3));
    let broken = dmatrix![1.0, 0.0; f64::NAN, 1.0];
    assert!(Svd::new(&broken).is_err() && SymmetricEigen::new(&broken).is_err());
    assert!(Qr::new(broken.clone()).is_err() && Cholesky::new(broken).is_none());
    assert!(Cholesky::new(dmatrix![1.0, 2.0; 2.0, 1.0]).is_none());
}

#[test]
fn singular_values_of_a_large_low_rank_matrix_come_largest_first() {
    let a = DMatrix::from_fn(300, 300, |i, j| f64::from(i % 4 == j % 4) / 300_f64.sqrt());
    let svd = Svd::new(&a).unwrap();
    assert!(svd.values.as_slice().is_sorted_by(|a, b| a >= b));
    let leading = svd.u.columns(0, 4) * svd.v.columns(0, 4).transpose() * svd.values[3];
    assert!((leading - a).amax() < 1e-12);
}
