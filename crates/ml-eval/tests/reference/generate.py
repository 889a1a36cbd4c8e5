"""Writes metrics.json: scikit-learn's weighted metrics on small random predictions."""

import json
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn import metrics as m
from sklearn.calibration import _sigmoid_calibration, calibration_curve
from sklearn.isotonic import IsotonicRegression
from sklearn.manifold import trustworthiness
from statsmodels.stats import power, proportion

ROWS = 24


def main() -> None:
    random = np.random.default_rng(0)
    weights = random.integers(0, 4, ROWS).astype(float)
    w = {"sample_weight": weights}
    numbers, values = random.normal(size=(2, ROWS)).round(2)
    classes = random.integers(0, 3, ROWS)
    p = random.multinomial(8, [0.3, 0.3, 0.4], ROWS) / 8
    decisions, last = p.argmax(axis=1), classes == 2
    sets, said = random.random((2, ROWS, 3)) < 0.2
    margins = (2 * last - 1 + 2 * random.normal(size=ROWS)).round(2)
    expected = {
        "mse": m.mean_squared_error(numbers, values, **w),
        "rmse": m.root_mean_squared_error(numbers, values, **w),
        "mae": m.mean_absolute_error(numbers, values, **w),
        "r2": m.r2_score(numbers, values, **w),
        "accuracy": m.accuracy_score(classes, decisions, **w),
        "balanced_accuracy": m.balanced_accuracy_score(classes, decisions, **w),
        "log_loss": m.log_loss(classes, p, **w),
        "brier": m.brier_score_loss(classes, p, **w),
        "roc_auc": m.roc_auc_score(last, p[:, 2], **w),
        "roc_auc_ovr": m.roc_auc_score(classes, p, multi_class="ovr", **w),
        "average_precision": m.average_precision_score(last, p[:, 2], **w),
        "hamming": m.hamming_loss(sets, said, **w),
        "subset": m.accuracy_score(sets, said, **w),
    }
    for average in ["macro", "weighted", "micro"]:
        scores = m.precision_recall_fscore_support(
            classes, decisions, average=average, **w
        )
        for name, score in zip(["precision", "recall", "f1"], scores, strict=False):
            expected[f"{name}_{average}"] = score
    slope, offset = _sigmoid_calibration(margins, last.astype(int))
    points = (random.normal(size=(ROWS, 3)) + classes[:, None]).round(3)
    expected |= {
        "rand": m.adjusted_rand_score(classes, decisions),
        "mutual_information": m.normalized_mutual_info_score(classes, decisions),
        "silhouettes": m.silhouette_samples(points, classes),
        "davies_bouldin": m.davies_bouldin_score(points, classes),
        "calinski_harabasz": m.calinski_harabasz_score(points, classes),
        "trustworthiness": trustworthiness(points, points[:, :2], n_neighbors=4),
    }
    isotonic = IsotonicRegression().fit(margins, last).predict(margins)
    welch = stats.ttest_ind(3 * values[:9], numbers, equal_var=False)
    counts = (9, 40, 2, 50)
    expected |= {
        "matthews": m.matthews_corrcoef(classes, decisions, **w),
        "kappa": m.cohen_kappa_score(classes, decisions, **w),
        "f2": m.fbeta_score(classes, decisions, beta=2, average="macro", **w),
        "median_error": m.median_absolute_error(numbers, values, **w),
        "mape": m.mean_absolute_percentage_error(numbers, values, **w),
        "pinball": m.mean_pinball_loss(numbers, values, alpha=0.2, **w),
        "roc": m.roc_curve(last, p[:, 2], drop_intermediate=False)[:2],
        "reliability": calibration_curve(last, p[:, 2], n_bins=4),
        "isotonic": isotonic.clip(1 / (ROWS + 2), 1 - 1 / (ROWS + 2)),
        "welch": [*welch.confidence_interval(), welch.pvalue],
        "rates": [
            *proportion.confint_proportions_2indep(*counts, method="newcomb"),
            proportion.proportions_ztest(counts[::2], counts[1::2])[1],
        ],
        "sizes": np.ceil(
            [
                proportion.samplesize_proportions_2indep_onetail(0.02, 0.1, 0.8),
                power.tt_ind_solve_power(0.5, alpha=0.05, power=0.8),
            ]
        ),
    }
    arrays = {
        "points": points,
        "weights": weights,
        "numbers": numbers,
        "values": values,
        "classes": classes,
        "p": p,
        "sets": sets,
        "said": said,
        "margins": margins,
        "platt": 1 / (1 + np.exp(slope * margins + offset)),
        "confusion": m.confusion_matrix(classes, decisions, **w),
    }
    lists = {
        name: np.ravel(value).astype(float).tolist()
        for name, value in (arrays | expected).items()
    }
    Path(__file__).with_name("metrics.json").write_text(json.dumps(lists) + "\n")


if __name__ == "__main__":
    main()
