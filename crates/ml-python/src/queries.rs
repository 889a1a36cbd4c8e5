//! What a model works out only when it is asked, because few need it or it takes arguments.

use ml_bayes::{DiscriminantModel, LdaProjection};
use ml_catalog::{IntoNode, Node, Parts};
use ml_cluster::HdbscanModel;
use ml_core::nalgebra::DMatrix;
use ml_core::{Features, Result};
use ml_ensemble::{AdaBoostClassifierModel, AdaBoostRegressorModel};
use ml_reduce::{KernelPcaModel, ProjectionModel};

use crate::answer::Answer;
use crate::model::{PyModel, lacks};

impl PyModel {
    pub(crate) fn work_out(
        &self,
        what: &str,
        numbers: &[f64],
        matrices: &[Features<'_>],
    ) -> Result<Answer> {
        let (pca, kernel_pca) = (self.of::<ProjectionModel>(what), self.of::<KernelPcaModel>(what));
        let normals = self.of::<DiscriminantModel>(what);
        let regressor = self.of::<AdaBoostRegressorModel<Node>>(what);
        Ok(match (what, numbers, matrices) {
            ("inner", [], []) if let Parts::Inner(inner) = self.0.parts() => inner.clone().into(),
            ("covariance", [], []) => pca?.covariance().into(),
            ("precision", [], []) => pca?.precision()?.into(),
            ("likeliest_n_components", [], []) => pca?.likeliest_n_components()?.into(),
            ("inverse_coefficients", &[alpha], []) => {
                kernel_pca?.inverse_coefficients(alpha)?.into()
            }
            ("inverse_transform", [], &[coefficients, coordinates]) => {
                kernel_pca?.inverse_transform(&coefficients.to_dense(), coordinates)?.into()
            }
            ("covariances", [], []) => Answer::list(normals?.covariances()),
            ("projection", &[count], []) => LdaProjection::new()
                .n_components(count as usize)
                .of_model(normals?)?
                .into_node()
                .into(),
            ("with_covariances", [], given) => {
                let given: Vec<DMatrix<f64>> = given.iter().map(|own| own.to_dense()).collect();
                normals?.with_covariances(&given)?.into_node().into()
            }
            ("cut_at", &[eps, min_size], []) => {
                self.of::<HdbscanModel>(what)?.cut_at(eps, min_size as usize)?[..].into()
            }
            ("after", &[rounds], []) => match self.of::<AdaBoostClassifierModel<Node>>(what) {
                Ok(own) => own.after(rounds as usize).into_node().into(),
                Err(_) => regressor?.after(rounds as usize).into_node().into(),
            },
            _ => return Err(lacks(what)),
        })
    }
}
