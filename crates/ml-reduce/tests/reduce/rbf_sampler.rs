use ml_testkit::{Conformance, Problem};

use super::*;

#[test]
fn conforms() {
    Conformance::step(&RbfSampler::new().n_components(12)).assert();
    Conformance::step(&RbfSampler::new().n_components(12).gamma(0.1)).assert();
}

fn kernel_of(sampler: RbfSampler, x: &DMatrix<f64>) -> Result<DMatrix<f64>> {
    let waves = sampler.fit(x)?.transform(x)?.to_dense();
    Ok(&waves * waves.transpose())
}

/// Each entry is a mean of cosines, so its standard error is below 1/√(directions).
#[test]
fn products_near_the_kernel_at_the_rate_of_a_mean() -> Result<()> {
    for width in [1, 5, 80] {
        let x = Problem::new(width as u64, 20, width, 2).x;
        let gamma = x.row_variance().sum().recip();
        let exact =
            DMatrix::from_fn(20, 20, |a, b| (-gamma * (x.row(a) - x.row(b)).norm_squared()).exp());
        for directions in [50, 5000] {
            let error = kernel_of(RbfSampler::new().n_components(2 * directions), &x)? - &exact;
            assert!(error.amax() < 3.0 / (directions as f64).sqrt(), "{width}, {directions}");
            assert!(error.diagonal().amax() < 1e-12);
        }
    }
    Ok(())
}

#[test]
fn the_kernel_is_that_of_scikit_learn() -> Result<()> {
    let x = DMatrix::from_vec(60, 4, reference::numbers("x")).rows(0, 4).into_owned();
    let kernel = kernel_of(RbfSampler::new().gamma(0.1).n_components(80_000), &x)?;
    assert_close(kernel.as_slice(), &reference::numbers("rbf_kernel"), 3.0 / 40_000_f64.sqrt());
    Ok(())
}
