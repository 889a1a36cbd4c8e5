//! Neural networks.

use ml_catalog::Algorithm;
use ml_neural::{MlpClassifier, MlpLoss, MlpRegressor};

use super::{FEWEST_ROWS_TO_STOP_EARLY, List, MANY_CLASSES};
use crate::candidate::{NumberCoding, Preprocessing};
use crate::train::options::Effort::{Normal, Thorough};

impl List<'_> {
    pub(super) fn networks(&mut self) {
        let (shape, effort, plain) = (self.shape, self.effort, Preprocessing::new());
        // Each of several targets gets its own.
        let fits = if self.form == self.form.simpler() { 1 } else { shape.outputs };
        let is_too_large = fits > 10 || shape.columns > 2000;
        if shape.rows < FEWEST_ROWS_TO_STOP_EARLY || shape.is_all_text || is_too_large {
            return;
        }
        let regressor = match self.quantile {
            Some(quantile) => MlpRegressor::new().loss(MlpLoss::Quantile).quantile(quantile),
            None => MlpRegressor::new(),
        };
        let mut add = |place, (count, size), rate, preprocessing: &Preprocessing| {
            let count = if effort == Thorough { count + 1 } else { count };
            let networks = both!(MlpClassifier::new(), regressor.clone(), |own| {
                let own = own.n_networks(count).layer_size(size).learning_rate(rate);
                let own = own.periodic(preprocessing.numbers == NumberCoding::Auto);
                own.max_iter(effort.epochs(shape, fits, count, size)).early_stopping(true)
            });
            self.add(place, networks, preprocessing);
        };
        let is_costly = shape.is_wide() || fits > 1 || shape.outputs > MANY_CLASSES;
        let unless_costly = if is_costly { Thorough } else { Normal };
        add(
            ("network-ranks", unless_costly),
            (2, 64),
            0.06,
            &plain.clone().numbers(NumberCoding::Normal),
        );
        add(("network", unless_costly), (3, 64), 0.06, &plain);
        add(("network-wide", Normal), (2, 96), 0.1, &plain);
    }
}
