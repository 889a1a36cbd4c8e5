"""Parameter search."""

import numpy as np
from harness import THREADS, Array, Arrays, Stopwatch, scikit_learn_and_onedal


@scikit_learn_and_onedal("search")
def grid_search(data: Arrays, watch: Stopwatch) -> Array:
    from sklearn.model_selection import GridSearchCV, PredefinedSplit
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    search = GridSearchCV(
        make_pipeline(StandardScaler(), KNeighborsClassifier()),
        {"kneighborsclassifier__n_neighbors": range(1, 31)},
        cv=PredefinedSplit(np.arange(len(data["y"])) % 5),
        n_jobs=THREADS,
    )
    model = watch.time(lambda: search.fit(data["x"], data["y"]))
    return np.asarray(model.cv_results_["mean_test_score"])
