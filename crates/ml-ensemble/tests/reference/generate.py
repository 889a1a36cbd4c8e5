"""Writes ensembles.json: what scikit-learn and LightGBM make of one small table."""

import json
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from sklearn import ensemble, multiclass, multioutput
from sklearn._loss.loss import HalfTweedieLoss
from sklearn.tree import DecisionTreeClassifier

rng = np.random.default_rng(0)
# Multiples of 1/1024 survive scikit-learn's conversion to single precision.
x = np.round(rng.normal(size=(90, 3)) * 1024) / 1024
y = np.round(np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.3 * rng.normal(size=90), 4)
classes = np.digitize(y, [-0.5, 0.5])
sets = np.column_stack([y > 0, y > 0.5, x[:, 0] + y > 0]).astype(int)
BOOSTING = {"max_iter": 8, "max_leaf_nodes": 4, "min_samples_leaf": 8}


def flat(values: Any) -> list[float]:
    """Column after column."""
    return [round(float(value), 8) for value in np.ravel(values, "F")]


def boosted_values(targets: Any, **settings: Any) -> list[float]:
    model = ensemble.HistGradientBoostingRegressor(**(BOOSTING | settings))
    return flat(model.fit(x, targets).predict(x))


def boosted_shares(labels: Any) -> list[float]:
    model = ensemble.HistGradientBoostingClassifier(**BOOSTING, l2_regularization=1)
    return flat(model.fit(x, labels).predict_proba(x))


def tree(depth: int) -> Any:
    return DecisionTreeClassifier(max_depth=depth, min_samples_leaf=8, random_state=0)


def mean_over_seeds(forest: Any) -> list[float]:
    model = forest(4000, min_samples_leaf=5, bootstrap=True, oob_score=True)
    return flat(model.set_params(random_state=0).fit(x, y).oob_prediction_)


ranker = lightgbm.LGBMRanker(
    n_estimators=5,
    num_leaves=3,
    min_child_samples=0,
    min_data_in_bin=1,
    reg_lambda=1,
    lambdarank_truncation_level=4,
    verbose=-1,
)
ada = ensemble.AdaBoostClassifier(n_estimators=12, learning_rate=0.7, random_state=0)
ada.fit(x, classes)
voters = [("a", tree(1)), ("b", tree(2))]
voting = ensemble.VotingClassifier(voters, voting="soft", weights=[1, 3])
chain = multioutput.ClassifierChain(tree(2), order=[2, 0, 1])
pairs = multiclass.OneVsOneClassifier(tree(2))
rest = multiclass.OneVsRestClassifier(tree(1))
reference = {
    "x": flat(x),
    "y": flat(y),
    "classes": flat(classes),
    "sets": flat(sets),
    "squared": boosted_values(y, l2_regularization=1),
    # Below the root, scikit-learn takes a clipped leaf's gain as linear in its value.
    "monotone": boosted_values(y, monotonic_cst=[-1, 1, 0], max_leaf_nodes=2),
    "poisson": boosted_values(classes, loss="poisson"),
    "gamma": boosted_values(np.exp(y), loss="gamma"),
    "tweedie": boosted_values(classes, loss=HalfTweedieLoss(power=1.3)),
    "ranks": flat(ranker.fit(x.round(), classes, group=[9] * 10).predict(x.round())),
    "binary": boosted_shares(classes == 1),
    "multiclass": boosted_shares(classes),
    "forest_out_of_bag": mean_over_seeds(ensemble.RandomForestRegressor),
    "extra_out_of_bag": mean_over_seeds(ensemble.ExtraTreesRegressor),
    "ada_weights": flat(ada.estimator_weights_),
    "ada_classes": flat(ada.predict(x)),
    "voting": flat(voting.fit(x, classes).predict_proba(x)),
    "chain": flat(chain.fit(x, sets).predict_proba(x)),
    "one_vs_one_wins": flat(np.round(pairs.fit(x, classes).decision_function(x))),
    "one_vs_rest": flat(rest.fit(x, classes).predict_proba(x)),
}
text = json.dumps(reference, separators=(",", ":"))
Path(__file__).with_name("ensembles.json").write_text(text + "\n")
