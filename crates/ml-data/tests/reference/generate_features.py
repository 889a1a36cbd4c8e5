"""Writes features.json: scikit-learn's steps, scores and text features on small inputs, by rows."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import feature_selection as selection
from sklearn import preprocessing
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.impute import KNNImputer
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeRegressor

TEXTS = ["The cat sat on the mat", "Le café, the café", "cat and dog and cat", "dog"]


def main() -> None:
    random = np.random.default_rng(0)
    x = np.round(random.lognormal(size=(21, 3)) * [1, 10, 3] - [1, 0, 0], 3)
    y = np.round(3 * x[:, 0] + x[:, 2] + random.normal(size=21), 3)
    classes = np.digitize(y, np.quantile(y, [0.3, 0.7]))
    codes = np.where(random.random(21) < 0.8, classes, 3)
    holed = np.where(random.random(x.shape) < 0.12, np.nan, x)
    scaler = preprocessing.StandardScaler()
    filled = KNNImputer(n_neighbors=3).fit_transform(scaler.fit_transform(holed))
    encoder = preprocessing.TargetEncoder(smooth=2.0).fit(codes[:, None], classes)
    bins = preprocessing.KBinsDiscretizer(4, encode="ordinal", strategy="uniform")
    stump = DecisionTreeRegressor(max_depth=2, random_state=0)
    outputs: dict[str, Any] = {
        "x": x,
        "y": y,
        "classes": classes,
        "codes": codes,
        "holed": np.nan_to_num(holed, nan=-99),
        "min_max": preprocessing.MinMaxScaler().fit_transform(x),
        "max_abs": preprocessing.MaxAbsScaler().fit_transform(x),
        "robust": preprocessing.RobustScaler().fit_transform(x),
        "power": preprocessing.PowerTransformer().fit_transform(x),
        # With as many quantiles as rows, the i-th value gets i / (n - 1).
        "ranks": preprocessing.QuantileTransformer(n_quantiles=21).fit_transform(x)
        * 20,
        "clipped": np.clip(
            x, *np.quantile(x, [0.1, 0.9], axis=0, method="inverted_cdf")
        ),
        "l1": preprocessing.normalize(x, "l1"),
        "bins": bins.fit_transform(x),
        "cubic": preprocessing.PolynomialFeatures(3, include_bias=False).fit_transform(
            x[:2]
        ),
        "neighbours": scaler.inverse_transform(filled),
        "target": encoder.transform(codes[:, None]),
        "f_regression": selection.f_regression(x, y)[0],
        "f_classif": selection.f_classif(x, classes)[0],
        "correlation": np.abs(selection.r_regression(x, y)),
        "chi2": selection.chi2(np.abs(x), classes)[0],
        "information": np.array([mutual_info_score(codes, classes)]),
        "rfe": selection.RFE(stump, n_features_to_select=2)
        .fit(x, y)
        .get_support(indices=True),
        "tfidf": TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(
            TEXTS
        ),
        "hashed": HashingVectorizer(
            n_features=16, alternate_sign=False, norm=None
        ).transform(TEXTS),
    }
    for name in ["tfidf", "hashed"]:
        outputs[name] = outputs[name].toarray()
    lists = {
        name: np.round(array.ravel(), 12).tolist() for name, array in outputs.items()
    }
    Path(__file__).with_name("features.json").write_text(json.dumps(lists) + "\n")


if __name__ == "__main__":
    main()
