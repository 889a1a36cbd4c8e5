"""Writes steps.json: scikit-learn's preprocessing of one small matrix, by rows."""

import json
from pathlib import Path

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def main() -> None:
    random = np.random.default_rng(0)
    x = random.integers(0, 9, size=(12, 2)) * [1.5, 100.0]
    holed = np.where(random.random(x.shape) < 0.25, np.nan, x)
    weights = random.integers(1, 4, size=12).astype(float)
    codes = np.array([[0], [1], [1], [2], [3], [3], [3], [4]], dtype=float)
    outputs = {
        "x": x,
        "holed": np.nan_to_num(holed, nan=-1),
        "weights": weights,
        "codes": codes,
        "scaled": StandardScaler().fit(x, sample_weight=weights).transform(x),
        "pooled": OneHotEncoder(max_categories=3).fit_transform(codes).toarray(),
        "dropped": OneHotEncoder(drop="first").fit_transform(codes).toarray(),
    }
    for strategy in ["mean", "median", "most_frequent"]:
        imputer = SimpleImputer(strategy=strategy, add_indicator=True)
        outputs[strategy] = imputer.fit_transform(holed)
    lists = {name: array.ravel().tolist() for name, array in outputs.items()}
    Path(__file__).with_name("steps.json").write_text(json.dumps(lists) + "\n")


if __name__ == "__main__":
    main()
