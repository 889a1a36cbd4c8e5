"""Trees, forests and boosting."""

from typing import Any

import numpy as np
from harness import THREADS, Array, Arrays, Stopwatch, peer, scikit_learn_and_onedal


def booster(library: str) -> Any:
    """100 trees of 31 leaves, grown best first on 255 bins with a step of 0.1."""
    if library == "XGBoost":
        from xgboost import XGBClassifier

        return XGBClassifier(
            n_estimators=100,
            learning_rate=0.1,
            grow_policy="lossguide",
            max_leaves=31,
            max_depth=0,
            max_bin=255,
            n_jobs=THREADS,
        )
    if library == "LightGBM":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(n_jobs=THREADS, verbose=-1)
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(early_stopping=False)


def enter_boosting(library: str) -> None:
    def predictor(data: Arrays) -> Any:
        """The library's quickest call from rows to probabilities of class 1."""
        model = booster(library).fit(data["x"], data["y"])
        if library == "XGBoost":
            return model.get_booster().inplace_predict
        if library == "LightGBM":
            return model.booster_.predict
        return lambda x: model.predict_proba(x)[:, 1]

    @peer("boosting-fit", library)
    def fit(data: Arrays, watch: Stopwatch) -> Array:
        learner = booster(library)
        model = watch.time(lambda: learner.fit(data["x"], data["y"]))
        return np.asarray(model.predict_proba(data["test_x"])[:, 1])

    @peer("boosting-predict", library)
    def predict(data: Arrays, watch: Stopwatch) -> Array:
        ask = predictor(data)
        return np.asarray(watch.time(lambda: ask(data["test_x"])))

    @peer("boosting-row", library)
    def row_by_row(data: Arrays, watch: Stopwatch) -> Array:
        ask, rows = predictor(data), list(data["test_x"][:, np.newaxis])
        return np.concatenate(watch.time(lambda: [ask(row) for row in rows]))


for name in ("scikit-learn", "LightGBM", "XGBoost"):
    enter_boosting(name)


def forest() -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(n_jobs=THREADS, random_state=0)


@scikit_learn_and_onedal("forest-fit")
def forest_fit(data: Arrays, watch: Stopwatch) -> Array:
    learner = forest()
    model = watch.time(lambda: learner.fit(data["x"], data["y"]))
    return np.asarray(model.predict(data["test_x"]))


@scikit_learn_and_onedal("forest-predict")
def forest_predict(data: Arrays, watch: Stopwatch) -> Array:
    model = forest().fit(data["x"], data["y"])
    return np.asarray(watch.time(lambda: model.predict(data["test_x"])))


@peer("tree", "scikit-learn")
def tree(data: Arrays, watch: Stopwatch) -> Array:
    from sklearn.tree import DecisionTreeClassifier

    learner = DecisionTreeClassifier(random_state=0)
    model = watch.time(lambda: learner.fit(data["x"], data["y"]))
    return np.asarray(model.predict(data["test_x"]))
