"""Support vector machines."""

from typing import Any

from harness import Array, Arrays, Stopwatch, peer, scikit_learn_and_onedal
from linear import parameters


def documents(data: Arrays) -> Any:
    from scipy.sparse import csr_matrix

    shape = (len(data["y"]), int(data["width"][0]))
    return csr_matrix((data["values"], data["columns"], data["starts"]), shape=shape)


def linear_svc(data: Arrays, watch: Stopwatch, **settings: Any) -> Array:
    from sklearn.svm import LinearSVC

    x = documents(data)
    return parameters(watch.time(lambda: LinearSVC(**settings).fit(x, data["y"])))


@peer("svm-linear", "scikit-learn")
def default(data: Arrays, watch: Stopwatch) -> Array:
    return linear_svc(data, watch)


@peer("svm-linear", "liblinear dual")
def dual(data: Arrays, watch: Stopwatch) -> Array:
    return linear_svc(data, watch, dual=True, tol=0.1, random_state=0)


@scikit_learn_and_onedal("svm-rbf")
def rbf(data: Arrays, watch: Stopwatch) -> Array:
    from sklearn.svm import SVC

    model = watch.time(lambda: SVC().fit(data["x"], data["y"]))
    return model.predict(data["test_x"])
