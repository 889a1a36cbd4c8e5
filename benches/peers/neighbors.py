"""Neighbour search."""

from harness import THREADS, Array, Arrays, Stopwatch, peer, scikit_learn_and_onedal

K = 10


@scikit_learn_and_onedal("knn-wide")
@scikit_learn_and_onedal("knn-narrow")
def nearest_neighbors(data: Arrays, watch: Stopwatch) -> Array:
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=K, n_jobs=THREADS)
    return watch.time(lambda: search.fit(data["x"]).kneighbors(data["queries"]))[1]


@peer("knn-wide", "faiss")
def flat_index(data: Arrays, watch: Stopwatch) -> Array:
    import faiss

    return watch.time(lambda: faiss.knn(data["queries"], data["x"], K))[1]


@peer("knn-narrow", "SciPy")
def kd_tree(data: Arrays, watch: Stopwatch) -> Array:
    from scipy.spatial import KDTree

    return watch.time(
        lambda: KDTree(data["x"]).query(data["queries"], K, workers=THREADS)
    )[1]
