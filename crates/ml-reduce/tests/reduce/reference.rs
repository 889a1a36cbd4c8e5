//! Values from `tests/reference/generate.py`.

use super::*;

pub(crate) fn numbers(name: &str) -> Vec<f64> {
    let all: serde_json::Value = include_str!("../reference/reductions.json").parse().unwrap();
    all[name].as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

fn problem() -> (DMatrix<f64>, DMatrix<f64>) {
    let x = DMatrix::from_vec(60, 4, numbers("x"));
    (x.clone(), x.rows(0, 5) / 2.0)
}

#[test]
fn linear_projections_match_scikit_learn_with_every_solver() -> Result<()> {
    let (x, queries) = problem();
    for &solver in SvdSolver::ALL {
        let pca = Pca::new().n_components(3).svd_solver(solver);
        for (name, model) in [
            ("pca", pca.fit(&x)?),
            ("whitened", pca.whiten(true).fit(&to_sparse(&x))?),
            ("svd", TruncatedSvd::new().n_components(3).svd_solver(solver).fit(&x)?),
        ] {
            let (scores, ratios) =
                (model.transform(&queries)?.to_dense(), model.explained_variance_ratio());
            let found =
                [scores.as_slice(), model.explained_variance(), &ratios, model.singular_values()];
            assert_close(&found.concat(), &numbers(name), 1e-9);
        }
    }
    Ok(())
}

#[test]
fn kernel_pca_matches_scikit_learn() -> Result<()> {
    let (x, queries) = problem();
    for kernel in [Kernel::Linear, Kernel::Polynomial, Kernel::Rbf] {
        let gamma = (kernel != Kernel::Linear).then_some(0.1);
        let model = KernelPca::new().n_components(3).kernel(kernel).gamma(gamma).fit(&x)?;
        let found =
            [model.transform(&queries)?.to_dense().as_slice(), model.eigenvalues()].concat();
        assert_close(&found, &numbers(kernel.name()), 1e-9);
    }
    Ok(())
}

#[test]
fn tsne_reaches_about_the_divergence_of_scikit_learn() -> Result<()> {
    let (x, learner) = (problem().0, Tsne::new().perplexity(10.0));
    assert!(learner.fit(&x)?.kl_divergence() <= numbers("divergence")[0]);
    let with_their_steps = learner.learning_rate(50.0).fit(&x)?;
    assert_close(&[with_their_steps.kl_divergence()], &numbers("divergence"), 0.05);
    Ok(())
}
